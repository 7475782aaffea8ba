"""How genes are scored at runs of N."""

import math
from typing import NamedTuple

import numpy as np

from genecrf.crf.constants import MIN_GAP_LENGTH, SITE_COLUMNS, UNKNOWN_BASE, SiteType

_FLANK_LENGTH = 100


class GapScores(NamedTuple):
    """Log scores that the lattice adds at a gap."""

    partial_end: float  # for a gene that ends or begins there, relative to one at a sequence's end
    crossing: float  # for an intron that crosses it
    near_splice_site: float  # for a donor just before it or an acceptor just after it


# A gap may lie in an intron or join unrelated contigs. Most false introns across a join use a weak splice site
# next to the gap, to complete an exon that the join truncates.
ASSEMBLY_GAPS = GapScores(partial_end=-0.5, crossing=0.0, near_splice_site=-4.0)
CONTIG_JOINS = GapScores(partial_end=0.0, crossing=-math.inf, near_splice_site=0.0)
MASKED_REPEATS = GapScores(partial_end=-3.0, crossing=0.0, near_splice_site=0.0)


def contains_gap(bases: bytes) -> bool:
    """Return whether the ASCII sequence `bases` contains a run of at least MIN_GAP_LENGTH N."""
    return (b"N" in bases or b"n" in bases) and b"N" * MIN_GAP_LENGTH in bases.upper()


def add_gap_flank_score(bases: np.ndarray, scores: np.ndarray, score: float) -> None:
    """Add `score` to the `scores` of donors just before and acceptors just after each gap in one row of `bases`."""
    if not score:  # as in a hard-masked genome, which has many gaps
        return
    is_unknown = bases == UNKNOWN_BASE
    for edge in (np.flatnonzero(is_unknown[1:] != is_unknown[:-1]) + 1).tolist():
        if is_unknown[edge]:
            scores[max(edge - _FLANK_LENGTH, 0) : edge, SITE_COLUMNS[SiteType.DONOR]] += score
        else:
            scores[edge : edge + _FLANK_LENGTH, SITE_COLUMNS[SiteType.ACCEPTOR]] += score
