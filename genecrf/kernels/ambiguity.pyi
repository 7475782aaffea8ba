import numpy as np

def resolve_ambiguity(
    allele_codes: np.ndarray, signals: np.ndarray, motif_odds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `codes` and `site_bases` for crf.windows.Windows, given the `signals` of a Grammar.

    `motif_odds` has a factor for each motif, column and base ACGTN. A run of MIN_GAP_LENGTH or more N stays unknown.
    """
