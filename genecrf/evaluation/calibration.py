"""Agreement between the probabilities of transcripts and the fraction of them that is exact."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from genecrf.evaluation.annotation_arrays import AnnotationArrays, encode_annotations
from genecrf.genes import Gene

_BIN_COUNT = 10


@dataclass(frozen=True, eq=False)
class Calibration:
    """Totals in equal-width probability bins. Pool data sets with `+`, or `sum(calibrations, Calibration())`."""

    transcript_counts: np.ndarray = field(default_factory=lambda: np.zeros(_BIN_COUNT))
    probability_sums: np.ndarray = field(default_factory=lambda: np.zeros(_BIN_COUNT))
    exact_counts: np.ndarray = field(default_factory=lambda: np.zeros(_BIN_COUNT))

    @classmethod
    def from_arrays(cls, reference: AnnotationArrays, predicted: AnnotationArrays) -> Calibration:
        """Bin the distinct transcripts of `predicted` that have a probability."""
        probabilities = np.array([transcript.probability for transcript in predicted.transcripts], float)
        indices = predicted.distinct_transcript_indices
        indices = indices[~np.isnan(probabilities[indices])]
        bins = np.minimum((probabilities[indices] * _BIN_COUNT).astype(int), _BIN_COUNT - 1)
        return cls(
            transcript_counts=np.bincount(bins, None, _BIN_COUNT),
            probability_sums=np.bincount(bins, probabilities[indices], _BIN_COUNT),
            exact_counts=np.bincount(bins, predicted.match_transcripts(reference)[indices], _BIN_COUNT),
        )

    def __add__(self, other: Calibration) -> Calibration:
        return Calibration(**{name: totals + getattr(other, name) for name, totals in vars(self).items()})

    @property
    def error(self) -> float | None:
        """The expected calibration error, from 0 to 1, or None if no transcript has a probability."""
        total = self.transcript_counts.sum()
        return float(np.abs(self.probability_sums - self.exact_counts).sum() / total) if total else None


def calibration(reference: Sequence[Gene], predicted: Sequence[Gene]) -> Calibration:
    """Bin the distinct transcripts of `predicted` by probability, and count those that `reference` has."""
    return Calibration.from_arrays(*encode_annotations(reference, predicted))
