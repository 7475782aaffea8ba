"""Splits the strands of regions into batches of windows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from genecrf.crf.constants import HINT_ACCEPTOR, HINT_DONOR
from genecrf.crf.grammar import Grammar
from genecrf.crf.windows import GRID, StrandSpan, WindowLocation, Windows, encode_strands, round_up_to_grid
from genecrf.genes import Strand
from genecrf.genome import Genome, Region

CHUNK_SIZE = 175 * GRID  # the minimum; it grows with the margin
_MARGINS_PER_CHUNK = 100  # so that the two margins add 2% to a chunk


class StrandRegion(NamedTuple):
    """One strand of a region, which the lattice solves as a sequence. Its span counts from the strand's 5' end."""

    region_index: int
    name: str
    strand: Strand
    start: int
    end: int


class Batch(NamedTuple):
    """Windows of one width, before their bases are read."""

    width: int
    locations: list[WindowLocation]
    spans: list[StrandSpan]  # of each window's bases; the rest is padding

    def read_windows(self, genome: Genome, grammar: Grammar) -> Windows:
        codes = encode_strands(genome, self.spans, self.width, has_alleles=True)
        return Windows.from_allele_codes(codes, self.locations, grammar)


def group_regions(regions: Iterable[Region]) -> Iterator[list[Region]]:
    """Group adjacent short `regions`, to amortise the fixed cost of a batch. A long region forms its own group."""
    group: list[Region] = []
    size = 0
    for region in regions:
        width = round_up_to_grid(region.end - region.start)
        if group and size + width > CHUNK_SIZE:
            yield group
            group, size = [], 0
        if width:
            group.append(region)
            size += width
    if group:
        yield group


def list_strand_regions(
    group: Sequence[Region], strands: Sequence[Strand], genome: Genome
) -> list[StrandRegion]:
    """List the `strands` of each region of `group`, by length. A list index is the sequence_index of its sites."""
    strand_regions = [
        StrandRegion(index, region.name, strand, *region.get_strand_span(strand, genome))
        for index, region in enumerate(group)
        for strand in strands
    ]
    return sorted(strand_regions, key=lambda region: region.end - region.start)


def generate_tasks(strand_regions: Sequence[StrandRegion], margin: int) -> Iterator[list[Batch]]:
    """Yield one task per chunk of a long strand region, with `margin` bases of context, and one for all short ones.

    `strand_regions` are sorted by length.
    """
    batches: list[Batch] = []
    for index, region in enumerate(strand_regions):
        _, name, strand, start, end = region
        if end - start > CHUNK_SIZE:
            yield from ([batch] for batch in _generate_chunks(index, region, margin))
            continue
        if not batches or end - start > batches[-1].width:
            batches.append(Batch(round_up_to_grid(end - start), [], []))
        batches[-1].locations.append(WindowLocation(index, start, 0, end - start, True, True, name, strand))
        batches[-1].spans.append(region[1:])
    if batches:
        yield batches


def _generate_chunks(sequence_index: int, region: StrandRegion, margin: int) -> Iterator[Batch]:
    length = region.end - region.start
    chunk_count = -(-length // max(CHUNK_SIZE, _MARGINS_PER_CHUNK * margin))
    chunk_size = round_up_to_grid(-(-length // chunk_count))
    for start in range(region.start, region.end, chunk_size):
        end = min(start + chunk_size, region.end)
        origin, padding_start = max(start - margin, region.start), min(end + margin, region.end)
        location = WindowLocation(
            sequence_index=sequence_index,
            origin=origin,
            start=start - origin,
            end=end - origin,
            is_sequence_start=start == region.start,
            is_sequence_end=end == region.end,
            name=region.name,
            strand=region.strand,
        )
        yield Batch(
            round_up_to_grid(padding_start - origin),
            [location],
            [(region.name, region.strand, origin, padding_start)],
        )


def flag_hinted_sites(label_mask: np.ndarray, windows: Windows, intron_hints: np.ndarray) -> np.ndarray:
    """Flag both ends of `intron_hints` in `label_mask`, in place, so that they are sites whatever their score."""
    for row, location in zip(label_mask, windows.locations, strict=True):
        index = location.sequence_index
        hints = intron_hints[slice(*np.searchsorted(intron_hints["sequence_index"], (index, index + 1)))]
        for positions, flag in ((hints["donor"], HINT_DONOR), (hints["acceptor"] - 1, HINT_ACCEPTOR)):
            columns = positions - location.origin
            row[columns[(columns >= 0) & (columns < len(row))]] |= flag
    return label_mask
