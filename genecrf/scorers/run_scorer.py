"""Evidence scorers whose features are all binned features of runs of bases."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np

from genecrf.crf.constants import SITE_COLUMNS, SiteType
from genecrf.scorers.evidence_base import EvidenceScorer, RunFeatures, ScoreWindow


class FeatureRuns(NamedTuple):
    """The arguments of `RunFeatures.apply_features` for one group of features."""

    features: RunFeatures
    starts: np.ndarray
    ends: np.ndarray
    bins: Any
    frames: Any = 0
    scales: Any = 1.0


class RunScorer(EvidenceScorer):
    """Its weights are those of `groups`, in order. New groups go last, so that older model files still load."""

    def __init__(self, groups: Sequence[RunFeatures], required: bool) -> None:
        ends = list(accumulate(group.weight_count for group in groups))
        self.weight_slices = {
            group: slice(end - group.weight_count, end) for group, end in zip(groups, ends, strict=True)
        }
        super().__init__(ends[-1], required)

    @abstractmethod
    def generate_runs(self, window: ScoreWindow) -> Iterator[FeatureRuns]:
        """Yield the features of `window`, which must not depend on the weights."""

    def apply_features(self, window: ScoreWindow, weights: np.ndarray) -> None:
        for features, *runs in self.generate_runs(window):
            group_weights = weights[self.weight_slices[features]]
            if window.is_backward or group_weights.any():
                features.apply_features(window, group_weights, *runs)

    def get_l2_penalty(self) -> np.ndarray:
        return np.concatenate([group.l2_penalties for group in self.weight_slices])

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        scorer, weights = cls(**settings), arrays["weights"]
        if len(weights) not in [indices.stop for indices in scorer.weight_slices.values()]:
            raise ValueError(f"{cls.name} has {len(weights)} weights, expected {len(scorer.weights)}")
        scorer.weights[: len(weights)] = weights
        return scorer


def get_dna_scores(window: ScoreWindow, site_type: SiteType, positions: np.ndarray) -> np.ndarray:
    """Return the DNA scores of the sites of `site_type` at `positions`, which are clipped to `window`."""
    rows = np.clip(positions - window.location.origin, 0, len(window.dna_scores) - 1)
    return window.dna_scores[rows, SITE_COLUMNS[site_type]].max(axis=1)
