"""Tables with one alignment or junction in each row: STAR's table, BED and PSL."""

from collections.abc import Iterator

from genecrf.formats.evidence.lines import parse_count
from genecrf.formats.evidence.records import Alignment, AlignmentType, Hint
from genecrf.genes import Span

_STAR_STRANDS = {"0": ".", "1": "+", "2": "-"}
_MIN_PSL_INTRON_LENGTH = 30  # PSL does not distinguish deletions from introns
_MIN_CHAIN_LENGTH = 200  # a shorter alignment is a short read, which is evidence for its introns only


def parse_star_row(line_number: int, fields: list[str]) -> Iterator[Hint]:
    name, first, last, strand, _, _, unique_reads, _, _ = fields
    yield Hint(line_number, name, int(first) - 1, int(last), int(unique_reads), _STAR_STRANDS[strand])


def parse_intron_row(line_number: int, fields: list[str]) -> Iterator[Hint]:
    name, first, last, strand, reads = fields
    yield Hint(line_number, name, int(first) - 1, int(last), int(reads), strand)


def parse_bed_row(line_number: int, fields: list[str], is_junction_file: bool) -> Iterator[Hint | Alignment]:
    """Parse a BED6 or BED12 row. Unless `is_junction_file`, a BED12 row is a transcript, and its score no count."""
    if len(fields) == 9:
        fields = [*fields[:8], *fields[8].split()]  # spaces instead of tabs
    name, start, end, _, score, strand = fields[:6]
    reads = parse_count(score) if is_junction_file else 1
    if len(fields) == 6:
        yield Hint(line_number, name, int(start), int(end), reads, strand)
        return
    blocks = zip(_parse_integers(fields[11]), _parse_integers(fields[10]), strict=True)
    exons = [(int(start) + offset, int(start) + offset + size) for offset, size in blocks]
    alignment = Alignment(line_number, name, strand, exons, AlignmentType.TRANSCRIPT, reads)
    yield from alignment.generate_intron_hints()
    if not is_junction_file and _is_long(exons):
        yield alignment


def parse_psl_row(line_number: int, fields: list[str]) -> Iterator[Hint | Alignment]:
    strand, _, _, _, _, name, _, _, _, _, *lists = fields[-13:]  # UCSC's tables have an extra first column
    if strand not in ("+", "-"):
        raise ValueError("a translated alignment")
    chains: list[list[Span]] = []
    query_end = None
    for size, query, target in zip(*map(_parse_integers, lists), strict=True):
        if chains and target - chains[-1][-1][1] < _MIN_PSL_INTRON_LENGTH:
            chains[-1][-1] = (chains[-1][-1][0], target + size)
        elif query == query_end:
            chains[-1].append((target, target + size))
        else:  # the splice sites of a gap in both sequences are unknown
            chains.append([(target, target + size)])
        query_end = query + size
    for exons in chains:
        alignment = Alignment(line_number, name, ".", exons, AlignmentType.READ)
        yield from alignment.generate_intron_hints()
        if _is_long(exons):
            yield alignment


def _is_long(exons: list[Span]) -> bool:
    return sum(end - start for start, end in exons) >= _MIN_CHAIN_LENGTH


def _parse_integers(text: str) -> list[int]:
    return list(map(int, text.strip('"').rstrip(",").split(",")))
