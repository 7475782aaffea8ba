"""Best paths through site tables of any length, in bounded memory."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from genecrf.crf.constants import INTRON, SITE, SiteType
from genecrf.crf.grammar import Grammar
from genecrf.crf.lattice import Call, solve_lattice
from genecrf.genes import Span

BLOCK_SIZE = 50_000  # sites solved at a time
_CUT_RANGE = (0.7, 0.9)  # the part of a block in which the next block may start


@dataclass
class BlockSolver:
    """Solves a stream of site tables, and keeps them on disk so that a locus can be solved again."""

    grammar: Grammar
    length_weights: np.ndarray
    intron_hints: np.ndarray
    min_alternative_probability: float  # 0 lists no alternative transcripts

    def __enter__(self) -> Self:
        self._store = tempfile.SpooledTemporaryFile(1 << 23)
        self.site_count = 0
        self.alternatives: list[Call] = []
        return self

    def __exit__(self, *_: object) -> None:
        self._store.close()

    def generate_best_calls(self, tables: Iterable[np.ndarray]) -> Iterator[list[Call]]:
        """Yield the calls of the best path through the consecutive site `tables`, block by block."""
        solved_count, block_size = 0, BLOCK_SIZE
        for table in tables:
            self._store.seek(0, 2)
            self._store.write(table.view(np.uint8).data)
            self.site_count += len(table)
            is_sequence_end = table["type"][-1] == SiteType.SEQUENCE_END
            if is_sequence_end or self.site_count - solved_count >= block_size:
                sites = self._read_sites(solved_count, self.site_count)
                sites["type"][-1] = SiteType.SEQUENCE_END
                calls, cut = self._solve_sites(sites, solved_count, is_cut=not is_sequence_end)
                yield calls
                solved_count, block_size = solved_count + cut, BLOCK_SIZE if cut else 2 * block_size

    def solve_locus(
        self, sequence_index: int, first_site: int, last_site: int, forbidden: Sequence[Span]
    ) -> list[Call]:
        """Solve a sequence from `first_site` to `last_site` again, with no coding base in the `forbidden` spans."""
        sites = self._read_sites(first_site, last_site + 1)
        low, high = np.searchsorted(sites["sequence_index"], (sequence_index, sequence_index + 1))
        sites = sites[low:high]
        for start, end in forbidden:
            first, last = np.searchsorted(sites["position"], (start, end), side="right")
            affected_sites = sites[first : last + 1]
            run_lengths = np.maximum(affected_sites["position"] - end, 0)[:, None]
            limits = affected_sites["max_run_length"][:, :INTRON]
            limits[:] = np.where(limits < 0, run_lengths, np.minimum(limits, run_lengths))
        return self._solve_sites(sites, first_site + int(low))[0]

    def _read_sites(self, first: int, last: int) -> np.ndarray:
        sites = np.empty(last - first, SITE)
        self._store.seek(first * SITE.itemsize)
        self._store.readinto(sites.view(np.uint8).data)
        return sites

    def _solve_sites(self, sites: np.ndarray, offset: int, is_cut: bool = False) -> tuple[list[Call], int]:
        """Return the best calls, with `offset` added to their site indices, and the number of `sites` they cover.

        If `is_cut`, the sequence continues, so the calls near the end are left to the next block.
        """
        solution = solve_lattice(
            sites, self.grammar, self.length_weights, self.intron_hints, self.min_alternative_probability
        )
        calls = solution.list_best_calls()
        end = _find_cut_site(solution.occupancy, calls) if is_cut else len(sites)
        self.alternatives += [call for call in solution.list_alternative_calls() if call.last_site < end]
        return [
            call._replace(first_site=call.first_site + offset, last_site=call.last_site + offset)
            for call in calls
            if call.last_site < end
        ], end


def _find_cut_site(occupancy: np.ndarray, calls: Sequence[Call]) -> int:
    """Return the site, well before the block's end, with the highest intergenic posterior; or 0 if all are in genes."""
    genic_posterior = occupancy.sum(axis=1)
    for call in calls:
        genic_posterior[call.first_site + 1 : call.last_site + 1] = np.inf
    first, last = (int(fraction * len(genic_posterior)) for fraction in _CUT_RANGE)
    cut = first + int(np.argmin(genic_posterior[first:last]))
    return cut if np.isfinite(genic_posterior[cut]) else 0
