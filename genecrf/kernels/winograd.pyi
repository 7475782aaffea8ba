from enum import IntEnum

import numpy as np

class Transform(IntEnum):
    INPUT = ...  # writes the terms
    OUTPUT = ...  # writes the bins, after a ReLU
    OUTPUT_GRADIENT = ...  # clears the bins whose `outputs` are zero, and writes the terms
    INPUT_GRADIENT = ...  # adds to the bins

def count_tiles(length: int, dilation: int) -> int:
    """Return the number of tiles in a window of `length` bins."""

def transform_tiles(
    transform: Transform,
    bins: np.ndarray,
    terms: np.ndarray,
    dilation: int,
    outputs: np.ndarray | None = None,
) -> None:
    """Convert between `bins` (windows × bins × channels) and `terms` (6 × all windows' tiles × channels)."""
