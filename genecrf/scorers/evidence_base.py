"""The base of the evidence scorers. Their features are zero where there is no evidence."""

import copy
from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from genecrf.crf.constants import ACCEPTOR_COLUMN, COLUMNS, DONOR_COLUMN, INTRON, START_COLUMN, STOP_COLUMN
from genecrf.crf.windows import WindowLocation, Windows
from genecrf.errors import InputError
from genecrf.genes import Strand
from genecrf.kernels.evidence_features import apply_run_features
from genecrf.scorers.base import ConditionalScorer
from genecrf.util.intervals import pile_up_intervals

if TYPE_CHECKING:
    from genecrf.evidence.reading import Evidence


def _make_effect(*columns: int, scale: float = 1.0) -> np.ndarray:
    return scale * np.isin(np.arange(COLUMNS), columns)


# The score columns that one weight changes. A weight that applies at every base has a smaller scale.
IN_FRAME, OUT_OF_FRAME = _make_effect(0, scale=0.01), _make_effect(1, 2, scale=0.01)
CODING, INTRONIC = IN_FRAME + OUT_OF_FRAME, _make_effect(INTRON, scale=0.002)
STARTS, STOPS = _make_effect(START_COLUMN), _make_effect(STOP_COLUMN)
DONORS = _make_effect(*range(DONOR_COLUMN, ACCEPTOR_COLUMN))
ACCEPTORS = _make_effect(*range(ACCEPTOR_COLUMN, COLUMNS))
SITE_EFFECTS = (STARTS, STOPS, DONORS, ACCEPTORS)  # in the order of SiteType
POOLED_SITE_EFFECTS = (STARTS, STOPS, DONORS + ACCEPTORS)  # both splice sites share a weight


class ScoreWindow(NamedTuple):
    """One window's score columns, to add to; or if `is_backward`, their gradient."""

    windows: Windows
    row: int
    location: WindowLocation
    columns: np.ndarray
    dna_scores: np.ndarray
    is_backward: bool

    def get_span(self, radius: int = 0) -> tuple[str, Strand, int, int]:
        """Return the arguments of an evidence query for the window and `radius` bases on each side."""
        location = self.location
        return (
            location.name,
            location.strand,
            location.origin - radius,
            location.origin + len(self.columns) + radius,
        )


class RunFeatures:
    """Binned features of runs of bases, with a weight for each bin of `bin_counts` and each of `effects`.

    `l2_penalty` is one value, or one for each feature.
    """

    def __init__(
        self,
        bin_counts: tuple[int, ...],
        effects: tuple[np.ndarray, ...],
        l2_penalty: float | tuple[float, ...] = 2.0,
    ) -> None:
        self.l2_penalties = np.repeat(
            np.broadcast_to(l2_penalty, len(bin_counts)), np.multiply(bin_counts, len(effects))
        )
        self._bin_offsets = np.cumsum([0, *bin_counts[:-1]])[:, None]
        self.effects = np.array(effects)
        self.weight_count = sum(bin_counts) * len(effects)

    def get_weight_indices(self, bins: Any) -> np.ndarray:
        """Return the index of the first effect's weight for each of `bins`, which has a row for each feature."""
        return (self._bin_offsets + np.asarray(bins)) * len(self.effects)

    def apply_features(
        self,
        window: ScoreWindow,
        weights: np.ndarray,
        starts: np.ndarray,
        ends: np.ndarray,
        bins: Any,
        frames: Any = 0,
        scales: Any = 1.0,
    ) -> None:
        """Add the scores of the runs `starts` to `ends` to `window`, or going backward, their gradient to `weights`.

        `bins` has a row for each feature. Positions and `frames` count along the strand.
        `scales` multiplies the scores of each run.
        """
        if not len(starts):
            return
        origin = window.location.origin
        table, rows = weights.reshape(-1, len(self.effects)), self._bin_offsets + np.asarray(bins)
        values = (
            np.zeros((len(starts), COLUMNS)) if window.is_backward else table[rows].sum(axis=0) @ self.effects
        )
        scales = np.reshape(scales, (-1, 1))
        values *= scales
        frames = np.broadcast_to((frames - origin) % 3, len(starts))
        apply_run_features(window.columns, starts - origin, ends - origin, frames, values, window.is_backward)
        if window.is_backward:
            np.add.at(table, rows, scales * values @ self.effects.T)


class EvidenceScorer(ConditionalScorer):
    evidence: Evidence

    def __init__(self, weight_count: int, required: bool) -> None:
        self.weights = np.zeros(weight_count)
        self.required = required

    @abstractmethod
    def apply_features(self, window: ScoreWindow, weights: np.ndarray) -> None:
        """Apply each feature of `window` once. Going backward, `weights` accumulates the gradient."""

    def get_settings(self) -> dict[str, Any]:
        return {"required": self.required}

    def bind_evidence(self, evidence: Evidence | None) -> Self | None:
        if evidence and {*evidence.kinds, *evidence.track_names}.intersection(self.evidence_types):
            bound = copy.copy(self)
            bound.evidence = evidence
            return bound
        if self.required:
            raise InputError(
                f"This model needs {' and '.join(self.evidence_types)} evidence. Provide it with -e."
            )
        return None

    def add_conditional_scores(self, windows: Windows, dna_scores: np.ndarray, scores: np.ndarray) -> None:
        for window in self._iter_windows(windows, dna_scores, scores, is_backward=False):
            self.apply_features(window, self.weights)

    def compute_conditional_gradient(
        self, windows: Windows, dna_scores: np.ndarray, score_gradient: np.ndarray
    ) -> np.ndarray:
        gradient = np.zeros(len(self.weights))
        for window in self._iter_windows(windows, dna_scores, score_gradient, is_backward=True):
            self.apply_features(window, gradient)
        return gradient

    def _iter_windows(
        self, windows: Windows, dna_scores: np.ndarray, columns: np.ndarray, is_backward: bool
    ) -> Iterator[ScoreWindow]:
        for row, location in enumerate(windows.locations):
            if location.name in self.evidence.sequences:
                yield ScoreWindow(windows, row, location, columns[row], dna_scores[row], is_backward)


def assign_bins(values: np.ndarray, edges: tuple[float, ...]) -> np.ndarray:
    """Return, for each of `values`, the number of `edges` that are less than or equal to it."""
    return np.searchsorted(edges, values, side="right")


def compute_interval_maxima(
    starts: np.ndarray, ends: np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Turn overlapping intervals into disjoint ones. Return their starts, ends, maximum `levels` and depths."""
    rows = np.empty(len(starts), [("start", "i8"), ("end", "i8"), ("level", "f8"), ("depth", "i8")])
    rows["start"], rows["end"], rows["level"], rows["depth"] = starts, ends, levels, 1
    pileup = pile_up_intervals(rows, {"depth"}) if len(rows) else rows
    return pileup["start"], pileup["end"], pileup["level"], pileup["depth"]
