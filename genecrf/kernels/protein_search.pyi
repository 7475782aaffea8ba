import numpy as np

def scan_orfs(residues: np.ndarray, scores: np.ndarray, min_length: int, min_score: float) -> np.ndarray:
    """Return the (start, end) rows of the runs of `residues` without `*` that have at least `min_length` residues
    and a segment whose `scores` sum to at least `min_score`."""

def chain_hits(
    groups: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    protein_starts: np.ndarray,
    protein_ends: np.ndarray,
    scores: np.ndarray,
    max_gap: int,
) -> np.ndarray:
    """Partition hits, sorted by group and start, into colinear chains. Return the index of each one's last hit.

    A chain stays in one of `groups`, and its hits are at most `max_gap` bases apart. `scores` are in bits.
    """
