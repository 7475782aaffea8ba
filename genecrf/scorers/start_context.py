"""Features of the reading frame upstream of a start codon, which the network cannot track codon by codon."""

import numpy as np

from genecrf.crf.constants import COLUMNS, START_COLUMN, SiteType
from genecrf.crf.windows import Windows
from genecrf.kernels.site_scan import scan_upstream
from genecrf.scorers.base import LinearScorer

_DISTANCE_BINS = (3, 10, 30, 100)


class StartContextScorer(LinearScorer):
    """A weight for each range of distance to the nearest stop codon or, if that is nearer, to another ATG."""

    name = "upstream"
    margin = 3 * _DISTANCE_BINS[-1]

    def __init__(self) -> None:
        self.weights = np.zeros(2 * (len(_DISTANCE_BINS) + 1))

    def add_scores(self, windows: Windows, scores: np.ndarray) -> None:
        start_scores = scores.reshape(-1, COLUMNS)[:, START_COLUMN]
        start_scores[windows.candidates[SiteType.START]] += self.weights[_compute_features(windows)]

    def gradient(self, windows: Windows, score_gradient: np.ndarray) -> np.ndarray:
        start_gradient = score_gradient[..., START_COLUMN].flat[windows.candidates[SiteType.START]]
        return np.bincount(_compute_features(windows), start_gradient, len(self.weights))


def _compute_features(windows: Windows) -> np.ndarray:
    codon_counts, is_start = scan_upstream(
        windows.bases, windows.candidates[SiteType.START], windows.grammar.signals, _DISTANCE_BINS[-1]
    )
    return 2 * np.digitize(codon_counts, _DISTANCE_BINS) + is_start
