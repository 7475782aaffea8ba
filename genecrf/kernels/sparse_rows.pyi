import numpy as np

def add_rows(
    target: np.ndarray, target_rows: np.ndarray, source: np.ndarray, source_rows: np.ndarray
) -> None: ...
def apply_adagrad(
    weights: np.ndarray,
    squares: np.ndarray,
    target_rows: np.ndarray,
    gradient: np.ndarray,
    source_rows: np.ndarray,
    learning_rate: float,
) -> None: ...
