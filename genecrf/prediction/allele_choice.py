"""Lets the DNA scorers choose between the alleles of an IUPAC code, where each would make a different site."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genecrf.crf.constants import SITE_COLUMNS
from genecrf.crf.windows import Windows
from genecrf.kernels.constants import ALLELE_SHIFT
from genecrf.scorers.base import Scorer, compute_dna_scores

_MOTIF_OFFSETS = ((0, 1, 2), (-2, -1, 0), (0, 1), (-1, 0))  # from the scored base, by site type
_ANY_BASE = 15
_UNSCORED = -100.0


def choose_site_alleles(scorers: Sequence[Scorer], windows: Windows, dna_scores: np.ndarray) -> Windows:
    """Return `windows` with the site allele of each IUPAC code that `scorers` prefer, and update `dna_scores`.

    This scores the windows a second time, with the second-best allele by consensus. An N is not worth that cost:
    many draft assemblies have one in every chunk.
    """
    if windows.allele_codes is None:
        return windows
    alleles = windows.allele_codes.ravel() >> ALLELE_SHIFT
    indices = np.flatnonzero((alleles != 0) & (alleles != _ANY_BASE))
    if not len(indices):
        return windows
    remaining_codes = windows.allele_codes.copy()
    remaining_codes.flat[indices] ^= 1 << windows.bases.flat[indices] + ALLELE_SHIFT
    alternative = Windows.from_allele_codes(remaining_codes, windows.locations, windows.grammar)
    alternative_scores = compute_dna_scores(scorers, alternative)
    is_better = _compute_best_site_scores(alternative, alternative_scores) > _compute_best_site_scores(
        windows, dna_scores
    )
    bases = windows.bases.copy()
    bases.flat[indices[is_better[indices]]] = alternative.bases.flat[indices[is_better[indices]]]
    chosen = replace(windows, site_bases=bases)

    rows, alternative_rows = (scores.reshape(bases.size, -1) for scores in (dna_scores, alternative_scores))
    for site_type, columns in enumerate(SITE_COLUMNS):
        new_sites = chosen.candidates[site_type][
            ~np.isin(chosen.candidates[site_type], windows.candidates[site_type], assume_unique=True)
        ]
        # False only between two adjacent codes.
        is_scored = np.isin(new_sites, alternative.candidates[site_type], assume_unique=True)
        rows[new_sites, columns] = np.where(
            is_scored[:, None], alternative_rows[new_sites, columns], _UNSCORED
        )
    return chosen


def _compute_best_site_scores(windows: Windows, scores: np.ndarray) -> np.ndarray:
    """Return, for each base, the best score of a site whose motif includes it."""
    rows = scores.reshape(windows.codes.size, -1)
    best = np.full(len(rows), _UNSCORED, np.float32)
    for sites, columns, offsets in zip(windows.candidates, SITE_COLUMNS, _MOTIF_OFFSETS, strict=True):
        site_scores = rows[sites, columns].max(axis=1)
        for offset in offsets:
            best[sites + offset] = np.maximum(best[sites + offset], site_scores)
    return best
