from collections.abc import Sequence

import numpy as np

HIT_FEATURES: int
HIT_SITE_FEATURES: int  # these come first; the rest join a hit's class with a codon
HIT_MARGIN: int

def apply_run_features(
    columns: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    frames: np.ndarray,
    values: np.ndarray,
    is_backward: bool,
) -> None:
    """Add a row of `values` at every base of each run. Its first three are for the run's frame and the two others."""

def apply_hit_features(
    columns: np.ndarray,
    bases: np.ndarray,
    candidates: Sequence[np.ndarray],
    segments: np.ndarray,
    points: Sequence[tuple[np.ndarray, np.ndarray]],
    weights: np.ndarray,
    is_backward: bool,
) -> None:
    """`segments` has rows of starts, ends, frames and classes. `points` are the ends and the begins, with tiers."""
