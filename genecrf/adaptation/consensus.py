"""Estimates without reference genes how accurate two models are, from the agreement of their predictions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from genecrf.adaptation.config import ConsensusConfig
from genecrf.genes import Transcript
from genecrf.models.model import Model
from genecrf.prediction.gene_builder import compute_confidence
from genecrf.training.calibration import fit_calibration


class Consensus:
    """The probability that a transcript is exact, as a weighted sum of two models' probabilities.

    Self-training makes a model confident of its errors too, so its own probabilities are no measure of it.
    """

    def __init__(
        self, base: Sequence[Transcript], adapted: Sequence[Transcript], config: ConsensusConfig
    ) -> None:
        """Combine the unfiltered predictions `base` and `adapted` of the same regions."""
        self._adapted = adapted
        self._probabilities: dict[tuple, float] = defaultdict(float)
        for transcript in base:
            self._probabilities[transcript.key] += (
                config.base_weight * (transcript.probability or 0) ** config.base_exponent
            )
        for transcript in adapted:
            self._probabilities[transcript.key] += config.adapted_weight * (transcript.probability or 0)
        # Each model's confidences sum to an estimate of the number of true genes.
        self._gene_count = (sum(map(compute_confidence, base)) + sum(map(compute_confidence, adapted))) / 2

    def estimate_gene_f1(self, transcripts: Sequence[Transcript], min_confidence: float) -> float:
        """Return the expected gene F1, in percent, of the `transcripts` that reach `min_confidence`."""
        retained = [
            transcript for transcript in transcripts if compute_confidence(transcript) >= min_confidence
        ]
        exact_count = sum(self._probabilities[transcript.key] for transcript in retained)
        return 200 * exact_count / max(len(retained) + self._gene_count, 1)

    def calibrate_model(self, model: Model) -> Model:
        """Return `model`, which made the adapted predictions, with its probabilities fitted to the consensus."""
        retained = [
            transcript
            for transcript in self._adapted
            if compute_confidence(transcript) >= model.min_confidence
        ]
        slope, intercept = fit_calibration(
            [transcript.probability or 0 for transcript in retained],
            [self._probabilities[transcript.key] for transcript in retained],
        )
        old_slope, old_intercept = model.calibration
        return replace(model, calibration=(slope * old_slope, slope * old_intercept + intercept))
