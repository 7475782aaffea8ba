"""Named tracks, such as coverage or conservation, as features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from genecrf.scorers.evidence_base import (
    ACCEPTORS,
    CODING,
    DONORS,
    INTRONIC,
    STARTS,
    STOPS,
    EvidenceScorer,
    RunFeatures,
    ScoreWindow,
    assign_bins,
)

_POWERS = tuple(2.0**power for power in range(-3, 11))
_EDGES = (*(-power for power in reversed(_POWERS[:7])), 0.0, *_POWERS)
_VALUES = RunFeatures((3, len(_EDGES) + 1), (CODING, INTRONIC, STARTS, STOPS, DONORS + ACCEPTORS))


class TrackScorer(EvidenceScorer):
    """Bins the value of each of `tracks` by its sign, and by its magnitude in powers of two."""

    name = "tracks"
    margin = 0

    def __init__(self, tracks: Sequence[str]) -> None:
        super().__init__(len(tracks) * _VALUES.weight_count, required=False)
        self.evidence_types = tuple(tracks)

    def get_settings(self) -> dict[str, Any]:
        return {"tracks": self.evidence_types}

    def apply_features(self, window: ScoreWindow, weights: np.ndarray) -> None:
        for track, track_weights in zip(
            self.evidence_types, weights.reshape(len(self.evidence_types), -1), strict=True
        ):
            start, end, value = self.evidence.track(track, *window.get_span())
            _VALUES.apply_features(
                window,
                track_weights,
                start,
                end,
                [np.sign(value).astype(int) + 1, assign_bins(value, _EDGES)],
            )
