"""Operations on half-open intervals."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np


def merge_adjacent_spans(spans: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """Sort `spans`, remove duplicates, and merge those that abut. Overlapping spans stay separate."""
    merged: list[tuple[int, int]] = []
    previous_end = None
    for span in sorted(set(spans)):
        merged.append((merged.pop()[0], span[1]) if span[0] == previous_end else span)
        previous_end = span[1]
    return tuple(merged)


def merge_intervals(intervals: np.ndarray) -> np.ndarray:
    """Sort the (start, end) rows of `intervals` and merge those that overlap. Abutting rows stay separate."""
    if not len(intervals):
        return intervals
    starts, ends = np.sort(intervals[:, 0]), np.sort(intervals[:, 1])
    is_gap = starts[1:] >= ends[:-1]
    return np.column_stack((starts[np.r_[True, is_gap]], ends[np.r_[is_gap, True]]))


def pile_up_intervals(rows: np.ndarray, summed_columns: Collection[str]) -> np.ndarray:
    """Convert overlapping intervals to sorted, disjoint ones, split at every start and end.

    `rows` is a structured array whose first fields are `start` and `end`. Where rows overlap, the fields in
    `summed_columns` are summed, and the others, which must not be negative, take their maximum.
    """
    boundaries, indices = np.unique(np.concatenate([rows["start"], rows["end"]]), return_inverse=True)
    start_indices, end_indices = np.split(indices, 2)
    size = len(boundaries)

    def compute_sums(values: np.ndarray | None) -> np.ndarray:
        return np.cumsum(np.bincount(start_indices, values, size) - np.bincount(end_indices, values, size))

    covered = np.flatnonzero(compute_sums(None))
    pileup = np.empty(len(covered), rows.dtype)
    pileup["start"], pileup["end"] = boundaries[covered], boundaries[covered + 1]
    levels = _build_levels(start_indices, end_indices)
    for name in (rows.dtype.names or ())[2:]:
        values = np.ascontiguousarray(rows[name])
        combined = compute_sums(values) if name in summed_columns else _compute_maxima(levels, values, size)
        pileup[name] = combined[covered]
    return pileup


class _Level(NamedTuple):
    """The intervals that two blocks of `width`, a power of two, cover exactly: a sparse table's level."""

    width: int
    row_indices: np.ndarray
    block_starts: tuple[np.ndarray, np.ndarray]


def _build_levels(starts: np.ndarray, ends: np.ndarray) -> list[_Level]:
    powers = (np.frexp(ends - starts)[1] - 1).astype(np.int8)
    levels = []
    for power in range(powers.max(initial=0), -1, -1):
        width, rows = 1 << power, np.flatnonzero(powers == power)
        levels.append(_Level(width, rows, (starts[rows], ends[rows] - width)))
    return levels


def _compute_maxima(levels: list[_Level], values: np.ndarray, size: int) -> np.ndarray:
    """Propagate each block's value to its halves, so that the cost is independent of interval length."""
    maxima = np.zeros(size, values.dtype)
    for width, row_indices, block_starts in levels:
        maxima[width:] = np.maximum(maxima[width:], maxima[:-width])
        for starts in block_starts:
            np.maximum.at(maxima, starts, values[row_indices])
    return maxima
