"""FASTA, read in blocks, so that neither a line nor a sequence has to fit in memory."""

import io
import re
from collections.abc import Iterator
from typing import TextIO

from genecrf.errors import InputError
from genecrf.formats.streams import MAX_LINE_BYTES
from genecrf.genome import SequenceBlock
from genecrf.kernels.sequence_text import split_fasta

MAX_NAME_LENGTH = 1000
_BLOCK_SIZE = 1 << 20
_LINE_WIDTH = 60
_BASES = dict(zip(b"ACGTRYKMSWBDHVNUXacgtrykmswbdhvnux", b"ACGTRYKMSWBDHVNTNacgtrykmswbdhvntn", strict=True))
_BASE_TABLE = bytes(_BASES.get(byte, 0) for byte in range(256))
_GENETIC_CODE = re.compile(rb"\[gcode *= *([0-9]{1,2}) *\]", re.IGNORECASE)  # NCBI's source modifier
_HEADER = re.compile(rb"(?<=\n)>.*")
_WHITESPACE = b" \t\r\n"


def normalize_dna(text: bytes, source: str, line_number: int, ignored_bytes: bytes = _WHITESPACE) -> bytes:
    """Return the IUPAC codes in `text`, with U as T and X as N, and without `ignored_bytes`.

    `source` and the `line_number` on which `text` starts locate an invalid character in the InputError.
    """
    bases = text.translate(_BASE_TABLE, ignored_bytes)
    if 0 in bases:
        raise _make_character_error(text, source, line_number, ignored_bytes)
    return bases


def _make_character_error(text: bytes, source: str, line_number: int, ignored_bytes: bytes) -> InputError:
    offset = min(text.index(byte) for byte in set(text) - set(ignored_bytes) - _BASES.keys())
    location = f"{source}, line {line_number + text.count(b'\n', 0, offset)}"
    context = text[offset : offset + 1000].upper()
    if sum(map(context.count, b"EFILPQ")) > len(context) / 8:
        return InputError(f"{location}: this looks like protein, not DNA. Give the genome.")
    character = text[offset : offset + 4].decode(errors="replace")[0]
    return InputError(f"{location}: {character!r} is not an IUPAC nucleotide code. Remove it or write N.")


def parse_genetic_code(header: bytes) -> int | None:
    """Return N if the FASTA `header` contains `[gcode=N]`."""
    match = _GENETIC_CODE.search(header)
    return int(match[1]) if match else None


def read_fasta(
    stream: io.BufferedReader, source: str, genetic_codes: dict[str, int]
) -> Iterator[SequenceBlock]:
    """Yield the sequences of `stream` in blocks, and add the codes that headers state to `genetic_codes`.

    `source` names the input in messages.
    """
    line_number = 0  # of the block's first byte
    has_header = False
    for block in _read_blocks(stream, source):
        headers, starts, bases, newline_count = split_fasta(block, _BASE_TABLE)
        if 0 in bases:
            raise _make_character_error(_HEADER.sub(b"", block), source, line_number, _WHITESPACE)
        if not has_header and (starts[0] if headers else bases):
            raise InputError(f"{source} has bases before its first `>` line.")
        has_header |= bool(headers)
        names = []
        for index, header in enumerate(headers):
            words = header.split(None, 1)
            if not words or len(words[0]) > MAX_NAME_LENGTH:
                cause = f"a name longer than {MAX_NAME_LENGTH} characters" if words else "no name"
                line_number += block.count(b"\n", 0, [*_HEADER.finditer(block)][index].start())
                raise InputError(f"{source}, line {line_number}: this sequence has {cause}.")
            names.append(words[0].decode(errors="replace"))
            if len(words) > 1 and (table := parse_genetic_code(words[1])):
                genetic_codes[names[-1]] = table
        yield SequenceBlock(bases, names, starts)
        line_number += newline_count


def _read_blocks(stream: io.BufferedReader, source: str) -> Iterator[bytes]:
    """Split `stream` anywhere except inside a header or between it and the preceding newline."""
    pending = b"\n"
    while block := stream.read(_BLOCK_SIZE):
        if b"\r" in block:
            block += stream.read(1) if block.endswith(b"\r") else b""
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        block, pending = pending + block, b""
        last_newline = block.rfind(b"\n")
        if last_newline >= 0 and block[last_newline : last_newline + 2] in (b"\n", b"\n>"):
            block, pending = block[:last_newline], block[last_newline:]
        if len(pending) > MAX_LINE_BYTES:
            raise InputError(f"{source} has a header line longer than 16 MiB, the limit.")
        yield block
    yield pending


def write_fasta(stream: TextIO, name: str, sequence: str) -> None:
    """Write `sequence` to `stream` as one record with the header `name`."""
    lines = [sequence[start : start + _LINE_WIDTH] for start in range(0, len(sequence), _LINE_WIDTH)]
    stream.write("\n".join([f">{name}", *lines, ""]))
