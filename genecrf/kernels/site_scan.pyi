import numpy as np

def scan_sites(
    bases: np.ndarray,
    codes: np.ndarray,
    locations: np.ndarray,
    scores: np.ndarray,
    thresholds: np.ndarray,
    label_mask: np.ndarray | None,
    *,
    signals: np.ndarray,
    completes_stop: np.ndarray,
    apply_labels: bool,
    find_gaps: bool,
    gap_intron_score: float,
) -> np.ndarray: ...
def expand_to_columns(
    bases: np.ndarray, locations: np.ndarray, sites: np.ndarray, occupancy: np.ndarray, marginals: np.ndarray
) -> np.ndarray: ...
def find_candidates(bases: np.ndarray, signals: np.ndarray) -> tuple[np.ndarray, ...]: ...
def scan_upstream(bases: np.ndarray, indices: np.ndarray, signals: np.ndarray, max_codons: int) -> np.ndarray:
    """Scan upstream in frame from each flat index to an ATG or a possible stop, for at most `max_codons`.

    Return two rows: the number of codons scanned, and whether the last is an ATG.
    """
