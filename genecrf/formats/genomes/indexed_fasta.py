"""Random access to a FASTA file through its `.fai` index, and its `.gzi` index if it is bgzip-compressed.

pyfaidx reads the index. It cannot read the bytes between sequences, which show whether the index matches the file,
so the bytes are read here.
"""

import bisect
import logging
import os
import struct
import warnings
from pathlib import Path
from typing import NamedTuple

from genecrf.errors import InputError
from genecrf.formats.genomes.fasta import normalize_dna, parse_genetic_code
from genecrf.formats.streams import MAX_LINE_BYTES, decompress_stream
from genecrf.genome import Genome, SequenceBlock
from genecrf.util.atomic_files import FilePath

log = logging.getLogger(__name__)

_GZIP_MAGIC = b"\x1f\x8b"
# Checking the index takes a seek per sequence. For many short sequences, reading the whole file is faster.
_MAX_CHEAP_SEEK_COUNT = 1000
_BASES_READ_PER_SEEK = 50_000
_CASE_PROBE_COUNT = 256
_CASE_PROBE_SIZE = 1000


class _IndexEntry(NamedTuple):
    length: int
    offset: int
    line_bases: int
    line_bytes: int

    def get_offset(self, position: int) -> int:
        """Return the offset in the decompressed file of the base at `position`."""
        line_index, column = divmod(position, max(self.line_bases, 1))
        return self.offset + line_index * self.line_bytes + column

    def get_end_offset(self, end: int) -> int:
        """Return the offset that follows the base before `end`."""
        return self.get_offset(end - 1) + 1 if end else self.offset


class _RandomAccessFile:
    """Reads a plain or bgzip file by decompressed offset, from any thread."""

    def __init__(self, path: FilePath) -> None:
        self._path = path
        self._blocks: list[tuple[int, int]] = []  # compressed and decompressed offset of each bgzip block
        if self.read(0, len(_GZIP_MAGIC)) == _GZIP_MAGIC:
            self._blocks = [(0, 0), *struct.iter_unpack("<QQ", Path(f"{path}.gzi").read_bytes()[8:])]

    def read(self, start: int, end: int) -> bytes:
        with open(self._path, "rb") as file:
            if not self._blocks:
                return os.pread(file.fileno(), end - start, start)
            block_index = bisect.bisect(self._blocks, start, key=lambda block: block[1]) - 1
            compressed_offset, block_start = self._blocks[block_index]
            file.seek(compressed_offset)
            with decompress_stream(file, os.fspath(self._path)) as decompressed:
                return decompressed.read(end - block_start)[start - block_start :]


class IndexedGenome(Genome):
    """A genome whose bases stay in the FASTA file at `path` until they are fetched."""

    def __init__(self, path: FilePath, entries: dict[str, _IndexEntry]) -> None:
        """Raise ValueError if the index `entries` do not match the file."""
        super().__init__((), os.fspath(path))
        self._file, self._entries = _RandomAccessFile(path), entries
        self._read_headers()
        self.lengths = {name: entry.length for name, entry in entries.items()}
        step = sum(self.lengths.values()) // _CASE_PROBE_COUNT + 1
        probes = (
            self.fetch(name, start, start + _CASE_PROBE_SIZE)
            for name, length in self.lengths.items()
            for start in range(0, length, max(step, _CASE_PROBE_SIZE))
        )
        self.is_soft_masked = Genome([SequenceBlock(b"".join(probes), [""])]).is_soft_masked

    def fetch(self, name: str, start: int, end: int) -> bytes:
        entry = self._entries[name]
        start, end = max(start, 0), min(end, entry.length)
        if start >= end:
            return b""
        text = self._file.read(entry.get_offset(start), entry.get_end_offset(end))
        # The line number counts from the header, since the preceding lines are not read.
        bases = normalize_dna(text, f"{self.source}, sequence {name}", 1 + start // entry.line_bases)
        if len(bases) != end - start:
            raise InputError(
                f"{self.source}.fai does not match the line lengths of {name}. Delete the index."
            )
        return bases

    def _read_headers(self) -> None:
        """Check that exactly the indexed header precedes each sequence, and that nothing follows the last."""
        previous_end = 0
        for name, entry in self._entries.items():
            if min(entry) < 0 or not 0 < entry.offset - previous_end < MAX_LINE_BYTES:
                raise ValueError(f"{name} has offset {entry.offset}")
            header = self._file.read(previous_end, entry.offset).lstrip()
            words = header[1:].split(None, 1)
            if header[:1] != b">" or header.find(b"\n") != len(header) - 1 or words[:1] != [name.encode()]:
                raise ValueError(f"the header of {name} does not end at byte {entry.offset}")
            if table := parse_genetic_code(header):
                self.genetic_codes[name] = table
            previous_end = entry.get_end_offset(entry.length)
        tail = self._file.read(max(previous_end - 1, 0), previous_end + MAX_LINE_BYTES // 256)
        if not self._entries or len(tail.rstrip()) > 1 or not tail:
            raise ValueError(f"the last sequence does not end at byte {previous_end}")


def _read_index(path: FilePath) -> dict[str, _IndexEntry]:
    import pyfaidx  # slow to import, and only --region needs it

    try:
        # Its warning about modification times is moot, since IndexedGenome checks the content.
        with (
            warnings.catch_warnings(action="ignore"),
            pyfaidx.Faidx(path, build_index=False, rebuild=False) as faidx,
        ):
            return {
                name: _IndexEntry(row.rlen, row.offset, row.lenc, row.lenb)
                for name, row in faidx.index.items()
            }
    except (pyfaidx.FastaIndexingError, pyfaidx.UnsupportedCompressionFormat) as error:
        raise ValueError(error) from error


def open_indexed_fasta(path: FilePath) -> Genome | None:
    """Open the FASTA file at `path` for random access, or return None if it has no usable index."""
    if not (os.path.isfile(path) and os.path.isfile(f"{path}.fai")):
        return None
    try:
        entries = _read_index(path)
        base_count = sum(entry.length for entry in entries.values())
        if len(entries) > max(_MAX_CHEAP_SEEK_COUNT, base_count / _BASES_READ_PER_SEEK):
            return None
        return IndexedGenome(path, entries)
    except (InputError, OSError, OverflowError, TypeError, ValueError, struct.error) as error:
        # Reading the whole file gives the right result, or reports the file's own defect.
        log.warning("Ignoring %s.fai, which does not match the file: %s", path, error)
        return None
