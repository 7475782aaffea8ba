"""Builds each kernel of cython_ext/ into genecrf.kernels. The rest is in pyproject.toml."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
}
KERNELS = [
    Extension(f"genecrf.kernels.{source.stem}", [source.as_posix()], extra_compile_args=["-O3", "-g0"])
    for source in sorted(Path("cython_ext").rglob("*.pyx"))
]

setup(ext_modules=cythonize(KERNELS, compiler_directives=DIRECTIVES, include_path=["cython_ext"]))
