"""Checks the gradients of linear scorers against finite differences of the training loss."""

import copy
from collections.abc import Sequence

import numpy as np

from genecrf.crf import length_scores
from genecrf.crf.grammar import Grammar
from genecrf.models.model import Model
from genecrf.scorers.base import LinearScorer
from genecrf.training.data.dataset import DatasetLike, as_dataset
from genecrf.training.data.examples import generate_examples
from genecrf.training.data.splits import build_labels
from genecrf.training.linear.objective import Objective

_BASE_COUNT = 10_000
_STEP_SIZE = 1e-3


def gradient_error(
    scorers: Sequence[LinearScorer], dataset: DatasetLike, prune: int | None = None, seed: int = 0
) -> float:
    """Return the maximum relative error of the gradients of the scorers and the length scores.

    A correct gradient has an error under 0.01.

    Args:
        scorers: The scorers to check. They are not modified.
        dataset: A Dataset, a GenBank or EMBL path, or (genome, annotation). About 10 kb of it is used.
        prune: As for `train`.
        seed: The seed of the random weights and directions.
    """
    scorers, rng = [copy.copy(scorer) for scorer in scorers], np.random.default_rng(seed)
    split = build_labels(as_dataset(dataset), Grammar()).sample_regions(_BASE_COUNT)
    examples = generate_examples(split, Model(list(scorers)))
    objective = Objective(scorers, examples, threads=1, prune=prune, fits_lengths=True)
    sizes = [*(len(scorer.weights) for scorer in scorers), len(length_scores.make_zero_adjustment())]
    weights = rng.normal(0, 0.01, sum(sizes))
    gradient, errors = objective(weights)[1], []
    for indices in np.split(np.arange(len(weights)), np.cumsum(sizes)[:-1]):
        # The analytic gradient gives a large signal, and the random part detects terms that it omits.
        direction = np.zeros(len(weights))
        direction[indices] = _normalize_vector(gradient[indices]) + _normalize_vector(
            rng.normal(size=len(indices))
        )
        upper, lower = (objective(weights + sign * _STEP_SIZE * direction)[0] for sign in (1, -1))
        numeric = (upper - lower) / (2 * _STEP_SIZE)
        errors.append(abs(numeric - gradient @ direction) / max(abs(numeric), 1e-9))
    return float(max(errors))


def _normalize_vector(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or 1)
