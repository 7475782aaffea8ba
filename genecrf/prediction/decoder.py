"""Decodes regions of a genome into calls on both strands, using threads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from genecrf.crf.batching import (
    Batch,
    StrandRegion,
    flag_hinted_sites,
    generate_tasks,
    group_regions,
    list_strand_regions,
)
from genecrf.crf.constants import UNKNOWN_BASE
from genecrf.crf.gaps import add_gap_flank_score
from genecrf.crf.grammar import Grammar
from genecrf.crf.lattice import Call
from genecrf.crf.length_scores import compute_gap_intron_score
from genecrf.crf.sites import scan_sites
from genecrf.genes import STRANDS, Strand
from genecrf.genome import Genome, Region, count_bases
from genecrf.models.model import Model
from genecrf.prediction.allele_choice import choose_site_alleles
from genecrf.prediction.block_solver import BlockSolver
from genecrf.prediction.segments import generate_segments
from genecrf.prediction.strand_conflicts import ConflictResolver
from genecrf.scorers.base import (
    add_evidence_scores,
    collect_intron_hints,
    compute_dna_scores,
    get_max_margin,
    is_dna_scorer,
)
from genecrf.util.parallel import map_in_order
from genecrf.util.progress import create_progress_bar

if TYPE_CHECKING:
    from genecrf.prediction.kept_genes import KeptGenes


@dataclass(eq=False)
class _Group:
    strand_regions: list[StrandRegion]
    intron_hints: np.ndarray


class _Task(NamedTuple):
    group: _Group
    batches: list[Batch]


class DecodedGroup(NamedTuple):
    """A segment of a long region, or several short regions. A call's sequence_index indexes `strand_regions`."""

    strand_regions: list[StrandRegion]
    calls: list[Call]
    alternatives: list[Call]


@dataclass
class Decoder:
    """Finds the best path of `model`, which is already bound to its evidence, on `strands` of `genome`."""

    model: Model
    genome: Genome
    grammar: Grammar
    threads: int = 1
    strands: Sequence[Strand] = STRANDS
    min_alternative_probability: float = 0.0
    kept_genes: KeptGenes | None = None

    def decode(self, regions: Sequence[Region]) -> Iterator[DecodedGroup]:
        """Yield the calls of `regions`, in order."""
        base_count = len(self.strands) * count_bases(regions)
        with create_progress_bar("Predicting", total=base_count, unit="b", unit_scale=True) as progress_bar:

            def track_progress(results: Iterable[tuple[_Task, np.ndarray]]) -> Iterator[np.ndarray]:
                for task, sites in results:
                    locations = (location for batch in task.batches for location in batch.locations)
                    progress_bar.update(sum(location.end - location.start for location in locations))
                    yield sites

            all_results = map_in_order(self._scan_task, self._generate_tasks(regions), self.threads)
            for group, results in groupby(all_results, lambda result: result[0].group):
                with BlockSolver(
                    self.grammar, self.model.lengths, group.intron_hints, self.min_alternative_probability
                ) as solver:
                    resolver = ConflictResolver(group.strand_regions, self.genome)
                    blocks = solver.generate_best_calls(track_progress(results))
                    for calls in self._regroup_calls(blocks, group.strand_regions):
                        resolved_calls = resolver.resolve_conflicts(calls, solver)
                        yield DecodedGroup(group.strand_regions, resolved_calls, solver.alternatives)

    def _regroup_calls(
        self, blocks: Iterable[list[Call]], strand_regions: list[StrandRegion]
    ) -> Iterable[list[Call]]:
        is_single_region = [region.strand for region in strand_regions] == ["-", "+"]
        # An alternative transcript could reach into the next segment.
        if is_single_region and not self.min_alternative_probability:
            return generate_segments(blocks, strand_regions, self.genome)
        return [[*chain.from_iterable(blocks)]]

    def _generate_tasks(self, regions: Sequence[Region]) -> Iterator[_Task]:
        margin = get_max_margin(self.model.scorers)
        for members in group_regions(regions):
            # The minus strand is first, so that genes are complete from the region's start on.
            strand_regions = list_strand_regions(members, sorted(self.strands, reverse=True), self.genome)
            group = _Group(strand_regions, collect_intron_hints(self.model.scorers, strand_regions))
            for batches in generate_tasks(strand_regions, margin):
                yield _Task(group, batches)

    def _scan_task(self, task: _Task) -> tuple[_Task, np.ndarray]:
        tables = [self._scan_batch(batch, task.group.intron_hints) for batch in task.batches]
        return task, tables[0] if len(tables) == 1 else np.concatenate(tables)

    def _scan_batch(self, batch: Batch, intron_hints: np.ndarray) -> np.ndarray:
        windows = batch.read_windows(self.genome, self.grammar)
        label_mask = None
        if len(intron_hints) or self.kept_genes:
            label_mask = flag_hinted_sites(np.zeros_like(windows.codes), windows, intron_hints)
            if self.kept_genes:
                self.kept_genes.constrain_labels(label_mask, windows)
        scorers = self.model.scorers
        scores = compute_dna_scores(scorers, windows)
        windows = choose_site_alleles(scorers, windows, scores)
        if not all(map(is_dna_scorer, scorers)):
            scores = add_evidence_scores(scorers, windows, scores)
        lengths = [end - start for _, _, start, end in batch.spans]
        for row in np.flatnonzero((windows.bases != UNKNOWN_BASE).sum(axis=1, dtype=np.int32) < lengths):
            bases = windows.bases[row, : lengths[row]]
            add_gap_flank_score(bases, scores[row], self.grammar.gap_scores.near_splice_site)
        return scan_sites(
            windows,
            scores,
            self.model.thresholds,
            label_mask,
            find_gaps=True,
            gap_intron_score=compute_gap_intron_score(self.model.lengths),
        )
