"""The model file format: a ZIP archive of one JSON header and NumPy arrays. Reading one executes no code."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from genecrf.errors import InputError
from genecrf.util.atomic_files import FilePath, write_atomically

MAX_UNCOMPRESSED_BYTES = 1 << 30
MAX_HEADER_BYTES = 4 << 20  # parsed JSON can take 30 times the memory of its text
_HEADER_NAME = "header.json"
_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError),
)


def write_model_archive(
    path: FilePath, model_type: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write `header` and `arrays` to `path`, tagged with `model_type` and the format `version`.

    Equal arguments give equal bytes.
    """
    members = {
        _HEADER_NAME: json.dumps({"kind": model_type, "version": version, **header}, indent=1).encode()
    }
    for name, array in arrays.items():
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        for name, content in members.items():
            # A network's 16-bit weights barely compress, and decompressing them slows start-up.
            is_stored = name != _HEADER_NAME and arrays[name.removesuffix(".npy")].dtype == np.float16
            archive.writestr(
                zipfile.ZipInfo(name), content, zipfile.ZIP_STORED if is_stored else zipfile.ZIP_DEFLATED
            )


@contextmanager
def read_model_archive(
    path: FilePath, model_type: str, version: int
) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield the header and arrays of `path`, which must hold a `model_type` model of at most this `version`.

    A missing key or an invalid value inside the `with` block is reported as a corrupt file.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            _check_sizes(archive, path)
            header = json.loads(_read_member(archive, _HEADER_NAME))
            if header["kind"] != model_type:
                raise InputError(f"{path} is a model for {header['kind']}, not for {model_type}.")
            if header["version"] > version:
                raise InputError(f"{path} has the newer model format {header['version']}. Upgrade genecrf.")
            arrays = {
                name.removesuffix(".npy"): _parse_array(_read_member(archive, name))
                for name in archive.namelist()
                if name != _HEADER_NAME
            }
        yield header, arrays
    except _CORRUPTION_ERRORS as error:
        raise InputError(f"{path} is corrupt or is not a genecrf model. Copy or train it again.") from error


def _check_sizes(archive: zipfile.ZipFile, path: FilePath) -> None:
    for description, byte_count, limit in (
        ("header", archive.getinfo(_HEADER_NAME).file_size, MAX_HEADER_BYTES),
        ("content", sum(member.file_size for member in archive.infolist()), MAX_UNCOMPRESSED_BYTES),
    ):
        if byte_count > limit:
            raise InputError(
                f"{path}: the {description} decompresses to {byte_count:,} bytes; "
                f"the limit for a model is {limit:,}."
            )


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Decompress no more than the declared size. ZipFile.read decompresses first and truncates afterwards."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has the unsupported compression method {member.compress_type}")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _parse_array(content: bytes) -> np.ndarray:
    """Parse a .npy file. np.load would allocate the size that its header declares before checking it."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    values = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
    return values.reshape(shape, order="F" if fortran_order else "C").copy()
