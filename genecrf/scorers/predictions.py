"""Other gene finders' predictions, which are less reliable than observed transcripts."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Self

import numpy as np

from genecrf.crf.constants import SiteType
from genecrf.genes import Strand
from genecrf.scorers.evidence_base import (
    CODING,
    IN_FRAME,
    INTRONIC,
    OUT_OF_FRAME,
    POOLED_SITE_EFFECTS,
    SITE_EFFECTS,
    RunFeatures,
    ScoreWindow,
    assign_bins,
    compute_interval_maxima,
)
from genecrf.scorers.run_scorer import FeatureRuns, RunScorer, get_dna_scores

if TYPE_CHECKING:
    from genecrf.evidence.reading import Evidence

_DNA_SCORE_EDGES, _LENGTH_EDGES = (-10, -6, -3, 0), (150, 600, 2500)
_SITES = [RunFeatures((1, len(_DNA_SCORE_EDGES) + 1), (effect,), (1, 10)) for effect in SITE_EFFECTS]
_EXON, _INTRON = (
    RunFeatures((1, len(_LENGTH_EDGES) + 1), (*effects, *POOLED_SITE_EFFECTS), (2, 10))
    for effects in ((IN_FRAME, OUT_OF_FRAME), (CODING, INTRONIC))
)


class PredictionScorer(RunScorer):
    """A feature counts once, however many isoforms or programs share it."""

    name = "predictions"
    evidence_types = ("predicted_exons",)
    margin = 0
    _get_rows: Callable[[str, str, Strand], np.ndarray]

    def __init__(self, required: bool = False) -> None:
        super().__init__([*_SITES, _EXON, _INTRON], required)

    def bind_evidence(self, evidence: Evidence | None) -> Self | None:
        if bound := super().bind_evidence(evidence):
            bound._get_rows = lru_cache(maxsize=1024)(bound.evidence.get_strand_rows)
        return bound

    def generate_runs(self, window: ScoreWindow) -> Iterator[FeatureRuns]:
        name, strand, start, end = window.get_span()
        starts, stops, introns, exons = (
            rows[(rows["start"] < end) & (rows["end"] > start)]
            for feature in ("starts", "stops", "introns", "exons")
            for rows in [self._get_rows(f"predicted_{feature}", name, strand)]
        )
        sites = starts["start"], stops["end"] - 1, introns["start"], introns["end"] - 1
        for site_type, group, positions in zip(SiteType, _SITES, map(np.unique, sites), strict=False):
            score_bins = assign_bins(get_dna_scores(window, site_type, positions), _DNA_SCORE_EDGES)
            yield FeatureRuns(group, positions, positions + 1, [score_bins * 0, score_bins])
        yield _make_interior_runs(_INTRON, introns, 0)
        for frame in range(3):
            yield _make_interior_runs(_EXON, exons[exons["start"] % 3 == frame], frame)


def _make_interior_runs(group: RunFeatures, rows: np.ndarray, frame: int) -> FeatureRuns:
    """Return disjoint runs that cover `rows` without their first and last base, which carry the sites."""
    length_bins = assign_bins(rows["end"] - rows["start"], _LENGTH_EDGES)
    is_long = rows["end"] - rows["start"] > 2
    starts, ends, levels, _ = compute_interval_maxima(
        rows["start"][is_long] + 1, rows["end"][is_long] - 1, length_bins[is_long]
    )
    return FeatureRuns(group, starts, ends, [starts * 0, levels.astype(int)], frame)
