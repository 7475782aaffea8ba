"""The arguments that all format writers share."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from genecrf.formats.destination import Destination
from genecrf.genes import Feature, Gene, Span, Transcript
from genecrf.genome import Genome, Region

DEFAULT_PRODUCT = "hypothetical protein"


@dataclass(frozen=True)
class Context:
    """What a writer needs beside the entries."""

    destination: Destination
    genome: Genome | None
    header_comments: list[str]
    lengths: Mapping[str, int]
    region: Region | None
    is_sorted: bool = False  # the genes arrive in the order of their starts
    omitted_counts: Counter[str] = field(default_factory=Counter)  # what the format cannot represent


class Entry(NamedTuple):
    """A top-level feature with its final IDs."""

    item: Gene | Feature
    span: Span  # of all its rows
    id_prefix: str  # for the IDs of the rows that are copied from the input
    source: str | None  # replaces column 2


def get_row_span(transcript: Transcript) -> Span:
    """Return the span of the mRNA row of `transcript`. The input's can be wider than the exons."""
    start, end = transcript.span
    origin = transcript.origin
    return (min(start, origin.start), max(end, origin.end)) if origin and origin.type else (start, end)


def get_item_span(item: Gene | Feature) -> Span:
    """Return the extent of all rows of `item`."""
    if isinstance(item, Feature):
        return item.span
    start, end = (item.origin.start, item.origin.end) if item.origin else item.transcripts[0].exons[0]
    for low, high in [*map(get_row_span, item.transcripts), *[child.span for child in item.children]]:
        if low < start:
            start = low
        if high > end:
            end = high
    return start, end


def get_partial_ends(transcript: Transcript) -> tuple[bool, bool]:
    """Return whether the CDS of `transcript` is partial on the left and on the right."""
    ends = not transcript.has_start, not transcript.has_stop
    return ends if transcript.strand == "+" else (ends[1], ends[0])


def list_partial_tags(transcript: Transcript) -> list[str]:
    """Return GENCODE's tags for the partial ends of `transcript`."""
    return ["cds_start_NF"] * (not transcript.has_start) + ["cds_end_NF"] * (not transcript.has_stop)
