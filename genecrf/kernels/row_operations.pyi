import numpy as np

def add_bias(rows: np.ndarray, bias: np.ndarray, residual: np.ndarray | None = None) -> None:
    """Add `bias`, and the same row of `residual`, to each of `rows`."""

def scatter_add_rows(table: np.ndarray, indices: np.ndarray, rows: np.ndarray) -> None:
    """Add each of `rows` to the row of `table` that `indices` gives for it. The indices are not checked."""
