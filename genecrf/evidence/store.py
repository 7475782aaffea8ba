"""The evidence directory on disk: one .npy file for each table, and an index."""

import json
import logging
import os
import re
import shutil
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from genecrf import __version__
from genecrf.errors import InputError, format_name_list
from genecrf.evidence.schema import TRACK_PREFIX, TableSchema, get_schema
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath, name_write_errors
from genecrf.util.external_sort import concatenate_rows

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
INDEX_NAME = "evidence.json"
_TABLE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,99}")
_FILE_TYPE = "genecrf evidence"
_HEADER_BLOCK_SIZE = 256


@dataclass(frozen=True)
class EvidenceDirectory:
    path: FilePath
    lengths: dict[str, int]  # in the order of the sequences on the tables' axis
    checksums: dict[str, int]
    tables: dict[str, np.ndarray]
    attachments: dict[str, bytes]  # JSON, which is parsed only when it is needed
    provenance: dict[str, Any]  # the inputs and options
    fingerprint: str  # equal for directories with equal content


def read_directory(path: FilePath) -> EvidenceDirectory:
    """Verify the directory at `path` against its index, and memory-map its tables."""
    if not Path(path, INDEX_NAME).is_file():
        raise InputError(
            f"{path} is not an evidence directory: it has no {INDEX_NAME}. "
            "Create one with genecrf blastx-features or genecrf rna-features."
        )
    file_name = INDEX_NAME
    try:
        index = json.loads(Path(path, INDEX_NAME).read_bytes())
        if index["version"] > FORMAT_VERSION:
            raise InputError(f"{path} has the newer evidence format {index['version']}. Upgrade genecrf.")
        names, lengths, checksums = (index["sequences"][key] for key in ("names", "lengths", "checksums"))
        if index["sequences"]["layout"] != _compute_layout_checksum(lengths):
            raise ValueError("wrong checksum of the sequence lengths")
        directory = EvidenceDirectory(
            path=path,
            lengths=dict(zip(map(str, names), lengths, strict=True)),
            checksums=dict(zip(map(str, names), checksums, strict=True)),
            tables={},
            attachments={},
            provenance=dict(index["made"]),
            fingerprint=json.dumps([index["tables"], index["sequences"]], sort_keys=True),
        )
        for name, checksum in index["tables"].items():
            if not _TABLE_NAME.fullmatch(name):
                raise ValueError(f"invalid table name {name!r}")
            file_name = f"{name}.npy"
            directory.tables[name] = _map_table(Path(path, file_name), get_schema(name), checksum)
        for name, checksum in index.get("attachments", {}).items():
            if not _TABLE_NAME.fullmatch(name):
                raise ValueError(f"invalid attachment name {name!r}")
            file_name = f"{name}.json"
            directory.attachments[name] = Path(path, file_name).read_bytes()
            if zlib.crc32(directory.attachments[name]) != checksum:
                raise ValueError("wrong checksum")
    except (FileNotFoundError, RecursionError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is corrupt, in {file_name}. Copy or create the directory again.") from error
    return directory


def _map_table(path: Path, schema: TableSchema, expected_checksum: int) -> np.ndarray:
    header_size = len(_format_header(schema, 0))
    row_count = (path.stat().st_size - header_size) // schema.dtype.itemsize
    with open(path, "rb") as file:
        if file.read(header_size) != _format_header(schema, row_count):
            raise ValueError("wrong header")
        checksum = 0
        for chunk in iter(partial(file.read, 1 << 20), b""):
            checksum = zlib.crc32(chunk, checksum)
    if checksum != expected_checksum:
        raise ValueError("wrong checksum")
    if not row_count:
        return np.empty(0, schema.dtype)
    return np.asarray(np.memmap(path, schema.dtype, "r", header_size, row_count))


def _format_header(schema: TableSchema, row_count: int) -> bytes:
    """Return a .npy header of fixed size, which can be overwritten once `row_count` is known."""
    text = f"{{'descr': {schema.dtype.descr}, 'fortran_order': False, 'shape': ({row_count},), }}"
    size = _HEADER_BLOCK_SIZE * (1 + len(schema.dtype.descr) // 8) - 10
    return np.lib.format.magic(1, 0) + size.to_bytes(2, "little") + text.ljust(size - 1).encode() + b"\n"


def _compute_layout_checksum(lengths: Iterable[int]) -> int:
    """One wrong length would shift the evidence of every later sequence."""
    return zlib.crc32(json.dumps(list(lengths)).encode())


def _clear_padding(rows: np.ndarray) -> np.ndarray:
    """Padding bytes are uninitialized, and would make equal tables differ."""
    names = rows.dtype.names or ()
    if sum(rows.dtype[name].itemsize for name in names) == rows.dtype.itemsize:
        return rows
    cleared = np.zeros(len(rows), rows.dtype)
    for name in names:
        cleared[name] = rows[name]
    return cleared


class TableWriter:
    """Sums rows that arrive in axis order, and writes those that can no longer change."""

    def __init__(self, file: BinaryIO, schema: TableSchema) -> None:
        self._file, self._schema = file, schema
        self._pending = np.empty(0, schema.dtype)
        self.row_count = self.checksum = 0
        file.write(_format_header(schema, 0))

    def add_rows(self, rows: np.ndarray, min_future_start: int) -> None:
        """Add `rows`. No row of a later call may start before `min_future_start`."""
        rows = self._schema.sum_rows(concatenate_rows([self._pending, rows], self._schema.dtype))
        # The last row that starts before min_future_start may extend past it.
        final_count = max(int(rows["start"].searchsorted(min_future_start)) - 1, 0)
        self._write_rows(rows[:final_count])
        self._pending = rows[final_count:]

    def finish_table(self) -> None:
        self._write_rows(self._pending)
        self._file.seek(0)
        self._file.write(_format_header(self._schema, self.row_count))

    def _write_rows(self, rows: np.ndarray) -> None:
        rows = _clear_padding(rows)
        self._file.write(rows.view(np.uint8).data)
        self.checksum = zlib.crc32(rows.view(np.uint8).data, self.checksum)
        self.row_count += len(rows)


class DirectoryWriter:
    def __init__(self, path: Path, open_files: ExitStack) -> None:
        self._path, self._open_files = path, open_files
        self.tables: dict[str, TableWriter] = {}
        self.attachment_checksums: dict[str, int] = {}

    def add_attachment(self, name: str, value: Any) -> None:
        """Store `value` as the JSON file `name`."""
        content = json.dumps(value).encode()
        (self._path / f"{name}.json").write_bytes(content)
        self.attachment_checksums[name] = zlib.crc32(content)

    def get_table(self, name: str) -> TableWriter:
        """Return the writer of the table `name`, creating the table at the first call."""
        if name not in self.tables:
            file = self._open_files.enter_context((self._path / f"{name}.npy").open("xb"))
            self.tables[name] = TableWriter(file, get_schema(name))
        return self.tables[name]


@contextmanager
def write_directory(
    path: FilePath, genome: Genome, provenance: Mapping[str, Any]
) -> Iterator[DirectoryWriter]:
    """Yield a writer of evidence for `genome`. Its directory is renamed to `path` if the block succeeds.

    `provenance` holds the command, inputs and options, for the index.
    """
    _check_replaceable(path, provenance.get("command"))
    final_path = Path(path).resolve()
    temporary_path, backup_path = (
        final_path.with_name(f".{final_path.name[:50]}.{os.urandom(4).hex()}.{suffix}")
        for suffix in ("part", "old")
    )
    try:
        temporary_path.mkdir()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        with name_write_errors(path), ExitStack() as open_files:
            yield (writer := DirectoryWriter(temporary_path, open_files))
            for table in writer.tables.values():
                table.finish_table()
        index = {
            "kind": _FILE_TYPE,
            "version": FORMAT_VERSION,
            "made": {"genecrf": __version__, "genome": genome.source, **provenance},
            "tables": {name: table.checksum for name, table in writer.tables.items()},
            "attachments": writer.attachment_checksums,
            "sequences": {
                "names": list(genome.lengths),
                "lengths": list(genome.lengths.values()),
                "checksums": list(map(genome.compute_checksum, genome.lengths)),
                "layout": _compute_layout_checksum(genome.lengths.values()),
            },
        }
        (temporary_path / INDEX_NAME).write_text(json.dumps(index) + "\n")
        _check_replaceable(path, provenance.get("command"), writer.tables)
        if final_path.exists():
            if (final_path / INDEX_NAME).exists():
                log.info("Replacing the earlier evidence in %s.", path)
            shutil.copymode(final_path, temporary_path)
            final_path.rename(backup_path)
        temporary_path.rename(final_path)
    finally:
        if backup_path.exists() and not final_path.exists():
            backup_path.rename(final_path)
        for leftover in (temporary_path, backup_path):
            shutil.rmtree(leftover, ignore_errors=True)


def _check_replaceable(
    path: FilePath, command: str | None, new_tables: Collection[str] | None = None
) -> None:
    """Raise unless `path` is absent, empty, or evidence of the types that `command` replaces with `new_tables`."""
    if not Path(path).exists():
        return
    if not Path(path).is_dir():
        raise InputError(f"{path} exists and is not a directory. Choose another output name.")
    if not (file_names := {file.name for file in Path(path).iterdir()} - {".snakemake_timestamp"}):
        return
    try:
        index = json.loads(Path(path, INDEX_NAME).read_bytes())
        own_names = {INDEX_NAME, *(f"{name}.npy" for name in index["tables"])}
        own_names |= {f"{name}.json" for name in index.get("attachments", ())}
        is_evidence = index["kind"] == _FILE_TYPE and file_names <= own_names
        old_command, old_types = index["made"].get("command"), set(map(_get_evidence_type, index["tables"]))
    except OSError, RecursionError, ValueError, LookupError, TypeError, AttributeError:
        is_evidence = False
    if not is_evidence:
        raise InputError(
            f"{path} exists and contains more than genecrf's evidence. Choose another output name."
        )
    if old_command == command:
        old_types = set() if new_tables is None else old_types - set(map(_get_evidence_type, new_tables))
    if old_types:
        raise InputError(
            f"{path} contains {format_name_list(sorted(old_types))} evidence from {old_command}, which would be lost. "
            "Choose another output name and give both directories to -e, or delete it first."
        )


def _get_evidence_type(table_name: str) -> str:
    if table_name.startswith(TRACK_PREFIX):
        return table_name
    return {"protein": "protein", "predicted": "prediction"}.get(table_name.partition("_")[0], "RNA")
