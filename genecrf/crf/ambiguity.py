"""Chooses alleles for IUPAC codes and short runs of N, so that they do not break genes.

An ambiguous base gets two alleles. Site motifs use the one that best fits a site's consensus, and reading frames
use the best one that makes no stop codon. The lattice can then both end a gene at YAA and read through it.
"""

from functools import cache

import numpy as np

from genecrf.crf.grammar import Grammar
from genecrf.kernels import ambiguity

# Upper case is required, and lower case is preferred; r is a or g, and y is c or t. The number is the rough odds
# that an occurrence of the required bases is a real site, with half of the preferred ones.
_SPLICE_AND_START_MOTIFS = {"agGTragt": 0.005, "AGGCrag": 0.002, "yyyyyyyy.yyAGg": 0.002, "a..ATGg": 0.005}
_STOP_ODDS = 0.003
_PREFERENCE_ODDS = 2.0
_MOTIF_WIDTH = max(map(len, _SPLICE_AND_START_MOTIFS))
_BASE_CLASSES = {"R": "AG", "Y": "CT"}


@cache
def _build_motif_odds(stop_codons: frozenset[str]) -> np.ndarray:
    motifs = _SPLICE_AND_START_MOTIFS | dict.fromkeys(sorted(stop_codons), _STOP_ODDS)
    table = np.ones((len(motifs), _MOTIF_WIDTH, 5), np.float32)
    for rows, (motif, odds) in zip(table, motifs.items(), strict=True):
        for row, letter in zip(rows, motif.rjust(_MOTIF_WIDTH, "."), strict=True):
            is_match = [base in _BASE_CLASSES.get(letter.upper(), letter.upper()) for base in "ACGTN"]
            if letter.isupper():
                row[:] = is_match
            elif letter.islower():
                row[:] = np.where(is_match, _PREFERENCE_ODDS, 1 / _PREFERENCE_ODDS) ** (
                    0.5 if letter == "y" else 1
                )
        rows[0] *= odds
    return table


def resolve_ambiguity(allele_codes: np.ndarray, grammar: Grammar) -> tuple[np.ndarray, np.ndarray]:
    """Return `codes` and `site_bases` for Windows, from the `allele_codes` of encode_strands, under `grammar`."""
    return ambiguity.resolve_ambiguity(
        allele_codes, grammar.signals, _build_motif_odds(grammar.code.stop_codons)
    )
