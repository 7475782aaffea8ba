"""Selects the exon bonus and the confidence threshold on validation genes, and calibrates probabilities."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from genecrf.crf import length_scores
from genecrf.evaluation.metrics import Accuracy, evaluate
from genecrf.genes import Gene
from genecrf.models.model import Model
from genecrf.prediction.gene_builder import compute_confidence, compute_log_odds
from genecrf.training.config import DEFAULT_CONFIG, RefitConfig
from genecrf.training.data.splits import DatasetSplit
from genecrf.training.validation import compute_validation_score, predict_labelled_genes
from genecrf.util.lbfgs import minimize_lbfgs

_CONFIDENCE_GRID = np.linspace(0.05, 0.55, 11)
_LOGISTIC_PENALTIES = np.array([10.0, 2.0])  # on the slope's distance from 1, and on the intercept


class _Candidate(NamedTuple):
    """A model, with its predictions and its accuracy on each validation split."""

    model: Model
    predictions: list[list[Gene]]
    accuracies: list[Accuracy]


def calibrate_model(
    model: Model, splits: Sequence[DatasetSplit], threads: int, config: RefitConfig = DEFAULT_CONFIG.refit
) -> tuple[Model, list[Accuracy]]:
    """Return `model` with its exon bonus, confidence threshold and calibration fitted on `splits`.

    The accuracies that are also returned come from the same genes, so they are slightly optimistic.
    """
    biased_models = (
        replace(model, lengths=length_scores.add_coding_bias(model.lengths, bonus, 0))
        for bonus in config.exon_bonuses
    )
    best = max(
        (_select_min_confidence(biased_model, splits, config, threads) for biased_model in biased_models),
        key=lambda candidate: compute_validation_score(candidate.accuracies),
    )
    probabilities, targets = [], []
    for split, genes in zip(splits, best.predictions, strict=True):
        reference_keys = {transcript.key for gene in split.genes for transcript in gene.transcripts}
        probabilities += [gene.transcripts[0].probability or 0 for gene in genes]
        targets += [gene.transcripts[0].key in reference_keys for gene in genes]
    return replace(best.model, calibration=fit_calibration(probabilities, targets)), best.accuracies


def _select_min_confidence(
    model: Model, splits: Sequence[DatasetSplit], config: RefitConfig, threads: int
) -> _Candidate:
    unfiltered_model = replace(model, calibration=(1.0, 0.0), min_confidence=0.0)
    unfiltered = [predict_labelled_genes(unfiltered_model, split, threads) for split in splits]

    def apply_threshold(min_confidence: float) -> _Candidate:
        predictions = [
            [gene for gene in genes if compute_confidence(gene.transcripts[0]) >= min_confidence]
            for genes in unfiltered
        ]
        accuracies = [evaluate(split.genes, genes) for split, genes in zip(splits, predictions, strict=True)]
        return _Candidate(replace(model, min_confidence=min_confidence), predictions, accuracies)

    if model.min_confidence and sum(len(split.genes) for split in splits) < config.min_gene_count:
        return apply_threshold(model.min_confidence)
    # The maximum of a fitted parabola is more stable than the best grid point, which depends on few genes.
    scores = [compute_validation_score(apply_threshold(value).accuracies) for value in _CONFIDENCE_GRID]
    parabola = np.polynomial.Polynomial.fit(_CONFIDENCE_GRID, scores, 2)
    return apply_threshold(round(float(_CONFIDENCE_GRID[np.argmax(parabola(_CONFIDENCE_GRID))]), 2))


def fit_calibration(probabilities: Sequence[float], targets: Sequence[float]) -> tuple[float, float]:
    """Return the slope and intercept of a logistic regression of `targets` on the log odds of `probabilities`."""
    log_odds, outcomes = np.array(list(map(compute_log_odds, probabilities))), np.array(targets, float)

    def compute_objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (1 + weights[0]) * log_odds + weights[1]
        errors = expit(logits) - outcomes
        loss = np.sum(np.logaddexp(0, logits) - outcomes * logits)
        return float(loss), np.array([errors @ log_odds, errors.sum()])

    slope, intercept = minimize_lbfgs(compute_objective, np.zeros(2), l2=_LOGISTIC_PENALTIES, max_steps=50)
    return round(1 + float(slope), 4), round(float(intercept), 4)
