import numpy as np

def solve(
    sites: np.ndarray,
    weights: np.ndarray,
    hints: np.ndarray,
    min_alternative_probability: float,
    *,
    may_be_stop: np.ndarray,
    class_phase: np.ndarray,
    junction: np.ndarray,
    intron_class: np.ndarray,
    split_start_class: np.ndarray,
    min_intron: int,
    max_intron: int,
    min_partial_intron: int,
    gap_end_score: float,
    gap_crossing_score: float,
) -> dict[str, np.ndarray]:
    """Return the fields of crf.lattice.Solution. The keywords are those of Grammar; max_intron 0 is no limit."""
