"""Follows the coverage and the introns of short reads outward from a CDS."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from genecrf.evidence.reading import Evidence
from genecrf.genes import Span, Strand, orient_spans
from genecrf.postprocessing.loci import Locus

_REFERENCE_LENGTH = 100  # the coding bases next to the UTR whose median depth is the reference
_MIN_REFERENCE_DEPTH = 3
_MIN_DEPTH_FRACTION = 0.1  # of the reference depth; a UTR ends where the depth is lower
_MIN_INTRON_READS = 2
_SPLICE_SITE_OFFSET = 10  # the distance from a splice site at which the binned coverage is reliable
_MAX_LEADER_LENGTH, _MAX_TRAILER_LENGTH = 2000, 6000


class _Direction(NamedTuple):
    """The evidence in coordinates that increase away from the CDS. A 5' UTR is followed on the mirror image."""

    strand: Strand  # whose coordinates these are
    introns: np.ndarray  # rows of start, end and reads, sorted by start
    max_length: int


class CoverageWalker:
    """Finds UTRs on one `strand` of `sequence`. The coverage of `evidence` is unstranded, and its introns stranded."""

    def __init__(self, evidence: Evidence, sequence: str, strand: Strand) -> None:
        self._evidence, self._sequence, self._length = evidence, sequence, evidence.lengths[sequence]
        donors, acceptors, reads = evidence.rna_introns(sequence, strand, 0, self._length)
        self._downstream = _Direction(
            strand, np.column_stack([donors, acceptors, reads]), _MAX_TRAILER_LENGTH
        )
        mirrored = np.column_stack([self._length - acceptors, self._length - donors, reads])
        self._upstream = _Direction(
            "-" if strand == "+" else "+",
            mirrored[np.argsort(mirrored[:, 0], kind="stable")],
            _MAX_LEADER_LENGTH,
        )

    def find_leader(self, cds: tuple[Span, ...], locus: Locus) -> tuple[Span, ...]:
        """Return the exons of the 5' UTR of `cds`, which belongs to `locus`."""
        index = bisect_left(locus.opposite_spans, (cds[0][0], 0))
        opposite_end = locus.opposite_spans[index - 1][1] if index else 0
        limits = self._length - locus.bounds[0], self._length - opposite_end
        exons = self._walk(orient_spans(cds, "-", self._length), *limits, self._upstream)
        return orient_spans(exons, "-", self._length)

    def find_trailer(self, cds: tuple[Span, ...], locus: Locus) -> tuple[Span, ...]:
        """Return the exons of the 3' UTR of `cds`, which belongs to `locus`."""
        index = bisect_left(locus.opposite_spans, (cds[-1][1], 0))
        opposite_start = locus.opposite_spans[index][0] if index < len(locus.opposite_spans) else self._length
        return self._walk(cds, locus.bounds[1], opposite_start, self._downstream)

    def _walk(
        self, cds: tuple[Span, ...], limit: int, opposite_limit: int, direction: _Direction
    ) -> tuple[Span, ...]:
        """Return the UTR after `cds`. It ends before `limit`, and no exon of it crosses `opposite_limit`."""
        position = cds[-1][1]
        reference = np.median(
            self._get_depths(max(cds[-1][0], position - _REFERENCE_LENGTH), position, direction)
        )
        if reference < _MIN_REFERENCE_DEPTH:
            return ()
        min_depth, remaining_length = max(_MIN_DEPTH_FRACTION * reference, 1), direction.max_length
        exons: list[tuple[int, int]] = []
        while True:
            end = min(
                position + remaining_length, limit, opposite_limit if opposite_limit >= position else limit
            )
            depths = self._get_depths(position, end + _SPLICE_SITE_OFFSET + 1, direction)
            skipped_count = _SPLICE_SITE_OFFSET * bool(exons)
            low_offsets = np.flatnonzero(depths[skipped_count : end - position] < min_depth) + skipped_count
            covered_end = position + int(low_offsets[0]) if len(low_offsets) else end

            bounds = position + bool(exons), min(covered_end + _SPLICE_SITE_OFFSET, end)
            introns = direction.introns[slice(*direction.introns[:, 0].searchsorted(bounds))]
            # An intron is followed if it has more reads than there are unspliced ones.
            min_reads = np.maximum(
                depths[introns[:, 0] - position + _SPLICE_SITE_OFFSET], max(min_depth, _MIN_INTRON_READS)
            )
            introns = introns[introns[:, 2] >= min_reads]
            if len(introns):
                donor, acceptor, _ = introns[
                    introns[:, 2].argmax() if introns[0, 1] > introns[-1, 0] else 0
                ].tolist()
                if acceptor < limit:
                    exons.append((position, donor))
                    position, remaining_length = acceptor, remaining_length - (donor - position)
                    continue
                covered_end = min(covered_end, donor)
            elif not len(low_offsets) and position < end < self._length:
                # The coverage continues into a neighbour. The boundary is the middle one of the lowest bases.
                lowest = np.flatnonzero(depths[: end - position] == depths[: end - position].min())
                covered_end = position + int(lowest[len(lowest) // 2])
            return tuple((start, end) for start, end in [*exons, (position, covered_end)] if start < end)

    def _get_depths(self, start: int, end: int, direction: _Direction) -> np.ndarray:
        runs = self._evidence.get_rna_coverage(self._sequence, direction.strand, start, end)
        steps = np.zeros(end - start + 1)
        steps[runs.start - start] += runs.value
        steps[runs.end - start] -= runs.value
        return steps.cumsum()[:-1]
