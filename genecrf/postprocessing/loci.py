"""Genes with their neighbours, in coordinates along their strand."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from genecrf.genes import STRANDS, Gene, Span, Strand, Transcript, orient_spans


class Locus(NamedTuple):
    gene: Gene
    sequence_length: int
    bounds: Span  # the extent between the neighbouring CDS on the gene's strand
    opposite_spans: list[Span]  # the sorted CDS extents of the genes on the other strand

    def orient_spans(self, spans: tuple[Span, ...]) -> tuple[Span, ...]:
        """Convert `spans` from plus-strand coordinates to those of the gene's strand, or back."""
        return orient_spans(spans, self.gene.strand, self.sequence_length)

    def get_exons(self, transcript: Transcript) -> tuple[Span, ...]:
        return self.orient_spans(transcript.exons)


def map_loci(
    genes: Iterable[Gene],
    lengths: Mapping[str, int],
    make_step: Callable[[str, Strand], Callable[[Locus], Gene]],
    fixed_ids: Collection[str],
) -> Iterator[Gene]:
    """Yield `genes` in their order, each changed by the step that `make_step` returns for its sequence and strand.

    `lengths` has the length of each sequence. The genes of `fixed_ids` serve only as neighbours.
    """
    for name, group in groupby(genes, lambda gene: gene.sequence):
        results, length = list(group), lengths[name]
        for strand in STRANDS:
            spans = [orient_spans(((gene.start, gene.end),), strand, length)[0] for gene in results]
            indices = [index for index, gene in enumerate(results) if gene.strand == strand]
            if not indices:
                continue
            opposite_spans = sorted(
                span for span, gene in zip(spans, results, strict=True) if gene.strand != strand
            )
            transcripts = (transcript for index in indices for transcript in results[index].transcripts)
            exons = [exon for item in transcripts for exon in orient_spans(item.exons, strand, length)]
            find_bounds, step = _make_bounds_function(exons, length), make_step(name, strand)
            for index in indices:
                if results[index].id not in fixed_ids:
                    bounds = find_bounds(*spans[index])
                    results[index] = step(Locus(results[index], length, bounds, opposite_spans))
        yield from results


def _make_bounds_function(exons: list[Span], length: int) -> Callable[[int, int], Span]:
    """The function widens a gene's span up to the nearest of `exons`, since a gene may lie in another's intron."""
    starts, ends = sorted(start for start, _ in exons), sorted(end for _, end in exons)

    def find_bounds(start: int, end: int) -> Span:
        # If an exon covers `start` or `end`, its far boundary is found, and the span is not widened there.
        left_count, right_count = bisect_left(starts, start), bisect_right(ends, end)
        previous_end = ends[left_count - 1] if left_count else 0
        next_start = starts[right_count] if right_count < len(starts) else length
        return min(previous_end, start), max(next_start, end)

    return find_bounds
