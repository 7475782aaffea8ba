"""Predictions on the benchmark splits, made through the command line and cached on disk."""

import hashlib
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from common import GENECRF

import genecrf
from genecrf import Gene, read_annotation

_PACKAGES_UNUSED_BY_PREDICT = {"adaptation", "evaluation", "mentions", "reports", "training"}


@dataclass(frozen=True)
class Split:
    """One split of one data set."""

    data_directory: Path
    name: str
    split: str

    def get_path(self, suffix: str) -> Path:
        return self.data_directory / self.name / f"{self.split}.{suffix}"

    def read_reference(self) -> list[Gene]:
        return read_annotation(self.get_path("gff3.gz"))


def predict_cached(
    genome: Path, options: Sequence[object], cache_directory: Path, threads: int
) -> list[Gene]:
    """Return the genes of `genecrf predict genome *options`.

    The cache key covers `options`, the content of each file or directory that they name, and the package.
    """
    arguments = [str(argument) for argument in (genome, *options)]
    input_digest = _hash_files(file for argument in arguments for file in _list_files(Path(argument)))
    key = hashlib.sha256(repr((arguments, input_digest, _hash_package())).encode()).hexdigest()[:16]
    output = cache_directory / f"{genome.parent.name}.{genome.name.split('.')[0]}.{key}.gff3"
    if not output.exists():
        cache_directory.mkdir(parents=True, exist_ok=True)
        subprocess.run([*GENECRF, "predict", *arguments, "-t", str(threads), "-o", output], check=True)
    return read_annotation(output, allow_empty=True)


def _list_files(path: Path) -> list[Path]:
    return sorted(file for file in (path, *path.rglob("*")) if file.is_file())


def _hash_files(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    return digest.hexdigest()


@cache
def _hash_package() -> str:
    root = Path(genecrf.__file__).parent
    return _hash_files(
        path
        for path in _list_files(root)
        if path.suffix != ".pyc" and path.relative_to(root).parts[0] not in _PACKAGES_UNUSED_BY_PREDICT
    )
