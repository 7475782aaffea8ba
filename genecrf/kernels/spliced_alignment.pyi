import numpy as np

MATCH: int
MISMATCH: int
GAP: int
DISRUPTION: int  # a frameshift or a stop codon
SPLICE: int  # an intron, with the codon that it splits
ORIGIN: int
STOP_RESIDUE: int

def align_protein(
    bases: np.ndarray,
    codons: np.ndarray,
    protein: np.ndarray,
    profile: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    is_anchored: np.ndarray,
) -> np.ndarray:
    """Return the best local alignment: rows of operation, bases and residues consumed, score so far, and donor.

    `bases` are 0 to 3 for ACGT. `codons[i]` is the residue of the codon that starts at base i, and
    `profile[residue, j]` its score against `protein[j]`. After i bases, from `lows[i]` up to but excluding `highs[i]`
    residues may be consumed; `lows` never decreases. Disruptions are allowed only where `is_anchored`.
    `codons`, `lows`, `highs` and `is_anchored` have one more element than `bases`.
    """

def find_ungapped_matches(
    codons: np.ndarray,
    protein: np.ndarray,
    profile: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    min_score: int,
) -> np.ndarray:
    """Flag the codons at which three identical residues in the band extend, without gaps, to `min_score`."""
