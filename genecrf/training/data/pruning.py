"""Removes the middle of long noncoding runs, which cost most of the time and contain no true site."""

import numpy as np

from genecrf.crf.constants import INTERGENIC
from genecrf.training.data.labels import LABEL_OF_MASK

_MIN_FLANK_LENGTH, _MAX_FLANK_LENGTH = 100, 1000
# An intergenic flank is longer, so that it contains the UTR and the promoter.
_INTERGENIC_FLANK_FACTOR, _INTERGENIC_FLANK_OFFSET = 2, 600


def find_long_runs(values: np.ndarray, max_length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts and the ends of the runs of equal `values` that are longer than `max_length`."""
    bounds = np.r_[0, np.flatnonzero(values[1:] != values[:-1]) + 1, len(values)]
    indices = np.flatnonzero(np.diff(bounds) > max_length)
    return bounds[indices], bounds[indices + 1]


def list_positions_outside(starts: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
    """Return the positions below `length` that no span from `starts` to `ends` contains."""
    is_kept = np.ones(length, bool)
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        is_kept[start : max(start, end)] = False
    return np.flatnonzero(is_kept)


def sample_kept_positions(rng: np.random.Generator, label_mask: np.ndarray) -> np.ndarray:
    """Return the positions that remain when each long run of `label_mask` keeps two flanks of random lengths."""
    starts, ends = find_long_runs(label_mask, 2 * _MIN_FLANK_LENGTH)
    log_lengths = rng.uniform(np.log(_MIN_FLANK_LENGTH), np.log(_MAX_FLANK_LENGTH), (2, len(starts)))
    flank_lengths = np.exp(log_lengths).astype(int)
    left_lengths, right_lengths = np.where(
        LABEL_OF_MASK[label_mask[starts]] == INTERGENIC,
        _INTERGENIC_FLANK_FACTOR * flank_lengths + _INTERGENIC_FLANK_OFFSET,
        flank_lengths,
    )
    return list_positions_outside(starts + left_lengths, ends - right_lengths, len(label_mask))
