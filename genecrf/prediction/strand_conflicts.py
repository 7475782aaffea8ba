"""Resolves conflicts in which both strands call the same bases coding."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from genecrf.crf.batching import StrandRegion
from genecrf.crf.lattice import Call
from genecrf.genes import Span, orient_spans
from genecrf.genome import Genome
from genecrf.prediction.block_solver import BlockSolver

MAX_OVERLAP = 45  # coding bases that genes on opposite strands may have in common
_FLANK_SITE_COUNT = 1000  # sites to either side of a rejected call that are solved again
_FLANK_EXON_COUNT = 30  # opposite-strand exons to either side of it that are forbidden


class ConflictResolver:
    """Resolves conflicts among calls on `strand_regions` of `genome`."""

    def __init__(self, strand_regions: Sequence[StrandRegion], genome: Genome) -> None:
        self._regions, self._lengths = strand_regions, genome.lengths

    def resolve_conflicts(self, calls: list[Call], solver: BlockSolver) -> list[Call]:
        """Keep the better of two conflicting `calls`, and have `solver` decode the other's locus without its bases."""
        rejected = self._select_rejected(calls)
        if not rejected:
            return calls
        accepted = sorted(call for call in calls if call not in rejected)
        mirrored_exons: dict[tuple[int, str], list[Span]] = defaultdict(list)
        for call in accepted:
            region = self._regions[call.sequence_index]
            mirrored_exons[region.region_index, region.strand] += orient_spans(
                call.exons, "-", self._lengths[region.name]
            )
        for spans in mirrored_exons.values():
            spans.sort()
        replacements: list[Call] = []
        for (sequence_index, index), group in groupby(
            sorted(rejected), lambda call: (call.sequence_index, bisect_left(accepted, call))
        ):
            locus, region = list(group), self._regions[sequence_index]
            first_site = max(
                locus[0].first_site - _FLANK_SITE_COUNT, accepted[index - 1].last_site if index else 0
            )
            last_site = min(
                locus[-1].last_site + _FLANK_SITE_COUNT,
                accepted[index].first_site if index < len(accepted) else solver.site_count - 1,
            )
            opposite = mirrored_exons[region.region_index, "-" if region.strand == "+" else "+"]
            low = max(bisect_left(opposite, locus[0].exons[0]) - _FLANK_EXON_COUNT, 0)
            high = bisect_left(opposite, locus[-1].exons[-1]) + _FLANK_EXON_COUNT
            replacements += solver.solve_locus(sequence_index, first_site, last_site, opposite[low:high])
        return self.add_compatible_calls(accepted, replacements)

    def add_compatible_calls(self, accepted: list[Call], candidates: list[Call]) -> list[Call]:
        """Return the `accepted` calls, and the `candidates` that lose no conflict with them or with each other."""
        if not candidates:
            return accepted
        rejected = self._select_rejected(accepted + candidates, preferred=frozenset(accepted))
        return [call for call in accepted + candidates if call not in rejected]

    def _select_rejected(self, calls: Sequence[Call], preferred: frozenset[Call] = frozenset()) -> set[Call]:
        def get_rank(call: Call) -> tuple[bool, float, tuple[Span, ...]]:
            # Positions count along the call's own strand, so the tie-break prefers neither strand.
            return call in preferred, round(call.log_odds, 3), call.exons

        conflicts = self._find_conflicts(calls)
        rejected: set[Call] = set()
        for call in sorted(conflicts, key=get_rank, reverse=True):
            if any(
                get_rank(opponent) == get_rank(call)
                or (get_rank(opponent) > get_rank(call) and opponent not in rejected)
                for opponent in conflicts[call]
            ):
                rejected.add(call)
        return rejected

    def _find_conflicts(self, calls: Sequence[Call]) -> dict[Call, list[Call]]:
        exons = []
        for index, call in enumerate(calls):
            region = self._regions[call.sequence_index]
            exons += [
                (region.region_index, *exon, index)
                for exon in orient_spans(call.exons, region.strand, self._lengths[region.name])
            ]
        overlaps: dict[tuple[int, int], int] = defaultdict(int)
        # Exons of one strand never overlap, so only the one with the greatest end can overlap the next.
        open_region, open_end, open_index = -1, 0, 0
        for region_index, start, end, index in sorted(exons):
            if region_index == open_region and start < open_end:
                overlaps[min(index, open_index), max(index, open_index)] += min(end, open_end) - start
            if region_index != open_region or end > open_end:
                open_region, open_end, open_index = region_index, end, index
        conflicts = defaultdict(list)
        for (first, second), base_count in overlaps.items():
            if base_count > MAX_OVERLAP:
                conflicts[calls[first]].append(calls[second])
                conflicts[calls[second]].append(calls[first])
        return conflicts
