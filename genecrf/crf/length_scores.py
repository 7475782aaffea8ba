"""Length weights: one table for each exon type and for introns, then two slopes and two scores for partial ends."""

from functools import cache

import numpy as np

from genecrf.kernels.constants import CODING_SLOPE, INTRON_LENGTH, INTRON_SLOPE, SCALAR_COUNT, TABLE_COUNT

MAX_TABLE_LENGTH = 1024  # longer segments differ only by the slope
_TABLE_SIZE = TABLE_COUNT * (MAX_TABLE_LENGTH + 1)
WEIGHT_COUNT = _TABLE_SIZE + SCALAR_COUNT
_MIN_GAP_COST = 5e-5  # per N inside an intron
_SCALAR_SCALES = np.array([3e-3, 3e-4, 1, 1])  # a slope applies to every base


@cache
def _get_basis() -> np.ndarray:
    """Return coarse and fine tent functions of the log length, so that similar lengths have common parameters."""
    log_lengths = np.log(np.maximum(np.arange(MAX_TABLE_LENGTH + 1), 1))
    curves = [np.ones(MAX_TABLE_LENGTH + 1)]
    for knot_count, height in ((9, 1.0), (56, 0.5)):
        knots = np.log(np.unique(np.geomspace(1, MAX_TABLE_LENGTH, knot_count).round()))
        curves += [height * np.interp(log_lengths, knots, tent) for tent in np.eye(len(knots))]
    return np.array(curves)


def _fill_adjustment(bias: float, curve: float, scalars: float | list[float]) -> np.ndarray:
    table = [bias, *[curve] * (len(_get_basis()) - 1)]
    return np.concatenate([np.tile(table, TABLE_COUNT), np.broadcast_to(scalars, SCALAR_COUNT)])


def make_zero_adjustment() -> np.ndarray:
    """Return the adjustment that changes no weight. An adjustment is the parameter vector that training fits."""
    return _fill_adjustment(0.0, 0.0, 0.0)


def get_step_scales() -> np.ndarray:
    """Return L-BFGS scales for an adjustment, which change the likelihood of a region about equally."""
    return _fill_adjustment(0.6, 1.0, [0.7, 0.3, 1, 1])


def get_l2_penalty() -> np.ndarray:
    """Return the L2 penalty of an adjustment. A table's constant term is the sites' bias, so its penalty is small."""
    return _fill_adjustment(0.01, 1.0, 0.01)


def get_trainable_mask(has_tables: bool) -> np.ndarray:
    """Return 1 for each parameter of an adjustment to fit. Without `has_tables`, lengths are geometric."""
    return _fill_adjustment(1, has_tables, 1)


def apply_adjustment(weights: np.ndarray, adjustment: np.ndarray) -> np.ndarray:
    """Return `weights` plus the smooth curves that `adjustment` parameterises."""
    tables = adjustment[:-SCALAR_COUNT].reshape(TABLE_COUNT, -1) @ _get_basis()
    return weights + np.concatenate([tables.ravel(), adjustment[-SCALAR_COUNT:] * _SCALAR_SCALES])


def compute_adjustment_gradient(gradient: np.ndarray) -> np.ndarray:
    """Convert a `gradient` with respect to the weights into one with respect to the adjustment."""
    tables = gradient[:-SCALAR_COUNT].reshape(TABLE_COUNT, -1) @ _get_basis().T
    return np.concatenate([tables.ravel(), gradient[-SCALAR_COUNT:] * _SCALAR_SCALES])


def compute_gap_intron_score(weights: np.ndarray) -> float:
    """Return the intron score of an N. It cancels a positive slope in `weights`, which would favour long gaps."""
    return min(-weights[_TABLE_SIZE + INTRON_SLOPE] - _MIN_GAP_COST, 0.0)


def add_coding_bias(weights: np.ndarray, per_exon: float, per_base: float) -> np.ndarray:
    """Return `weights` with `per_exon` added to each exon's score and `per_base` to each coding base's."""
    biased = weights.copy()
    biased[: INTRON_LENGTH * (MAX_TABLE_LENGTH + 1)] += per_exon
    biased[_TABLE_SIZE + CODING_SLOPE] += per_base
    return biased


def add_intron_scores(weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return `weights` with `scores`, one for each length up to MAX_TABLE_LENGTH, added to the intron table."""
    result = weights.copy()
    result[:_TABLE_SIZE].reshape(TABLE_COUNT, -1)[INTRON_LENGTH] += scores
    return result


def make_initial_weights() -> np.ndarray:
    """Return untrained weights, which only penalise a split start or stop codon."""
    tables = np.zeros((TABLE_COUNT, MAX_TABLE_LENGTH + 1))
    tables[:, :3] = -10
    return np.concatenate([tables.ravel(), np.zeros(SCALAR_COUNT)])
