"""The records of GenBank and EMBL files: their names and bases. The sequence is streamed, unlike in Bio.SeqIO."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from genecrf.errors import InputError
from genecrf.formats.genomes.fasta import MAX_NAME_LENGTH, normalize_dna
from genecrf.genome import SequenceBlock

NumberedLines = Iterator[tuple[int, str]]

_CHUNK_LINE_COUNT = 1 << 14
_IGNORED_BYTES = b" \t\n0123456789"
_LOCUS_LINE = re.compile(r"LOCUS\s+(\S+)(?:\s+([0-9]{1,15})\s+(bp|aa))?")
_VERSION_LINE = re.compile(r"VERSION\s+(\S+\.[0-9]+)\s")
_TRANSL_TABLE = re.compile(r'\s*/transl_table="?([0-9]{1,2})"?')


class RecordHeader(NamedTuple):
    """What precedes the bases of a record."""

    name: str
    alias: str  # from the LOCUS or ID line
    length: int  # as stated, or 0
    is_circular: bool
    feature_lines: list[tuple[int, str]]  # with line numbers, without the first two characters

    def find_genetic_code(self) -> int | None:
        """Return the last /transl_table, or None."""
        matches = (_TRANSL_TABLE.fullmatch(line) for _, line in reversed(self.feature_lines))
        return next((int(match[1]) for match in matches if match), None)


def read_records(
    lines: Iterable[str], source: str, on_header: Callable[[RecordHeader], None]
) -> Iterator[SequenceBlock]:
    """Yield the bases of the records in `lines`, and call `on_header` for each. `source` is for messages."""
    numbered_lines = enumerate(lines, 1)
    for line_number, line in numbered_lines:
        if line.startswith(("LOCUS ", "LOCUS\t", "ID   ")):
            header, has_bases = _read_header(line, line_number, numbered_lines, source)
            on_header(header)
            if has_bases:
                yield from _read_bases(header.name, numbered_lines, source)


def _read_header(
    title: str, line_number: int, lines: NumberedLines, source: str
) -> tuple[RecordHeader, bool]:
    if locus := _LOCUS_LINE.match(title):
        if locus[3] == "aa":
            raise InputError(
                f"{source}, line {line_number}: this record is a protein, not DNA. Give the genome."
            )
        name, length = locus[1], locus[2]
    else:
        name = next(iter(title[5:].split()), "").removesuffix(";")
        length = (match := re.search(r"\b([0-9]{1,15}) BP", title)) and match[1]
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(
            f"{source}, line {line_number}: a record needs a name of 1 to {MAX_NAME_LENGTH} characters."
        )
    alias = name
    feature_lines = []
    is_in_features = False
    for line_number, line in lines:
        if line.startswith("FT") or (is_in_features and line[0].isspace()):
            feature_lines.append((line_number, line[2:].rstrip()))
        elif line.startswith(("ORIGIN", "SQ ", "//")):
            if name == alias and title.split()[2:3] == ["bp"]:
                name = _remove_length_suffix(name, feature_lines)
            is_circular = "circular" in title.replace(";", " ").split()[2:]
            return RecordHeader(
                name, alias, int(length or 0), is_circular, feature_lines
            ), not line.startswith("//")
        elif line.startswith(("LOCUS ", "ID   ")):
            break
        else:
            is_in_features = line.startswith("FEATURES")
            if version := _VERSION_LINE.match(line):
                name = version[1]
            elif line.startswith("AC * _") and name == "XXX":  # has no accession yet
                name = line[6:].strip()
    raise _make_truncation_error(name, source, line_number)


def _remove_length_suffix(name: str, feature_lines: list[tuple[int, str]]) -> str:
    """A long name runs into the length on a LOCUS line. The source feature shows where the name ends."""
    match = re.fullmatch(r"\s*source\s+1\.\.([0-9]+)", feature_lines[0][1]) if feature_lines else None
    return (match and name.removesuffix(match[1])) or name


def _read_bases(name: str, lines: NumberedLines, source: str) -> Iterator[SequenceBlock]:
    pending: list[str] = []
    line_number = 0
    names = [name]
    for line_number, line in lines:
        if line.startswith(("LOCUS ", "ID   ")):
            break
        is_terminator = line.startswith("//")
        if is_terminator or len(pending) == _CHUNK_LINE_COUNT:
            if bases := normalize_dna(
                "".join(pending).encode(), source, line_number - len(pending), _IGNORED_BYTES
            ):
                yield SequenceBlock(bases, names)
                names = []
            if is_terminator:
                return
            pending = []
        pending.append(line)
    raise _make_truncation_error(name, source, line_number)


def _make_truncation_error(name: str, source: str, line_number: int) -> InputError:
    return InputError(
        f"{source}, line {line_number}: the record {name} ends without `//`. The file is truncated."
    )
