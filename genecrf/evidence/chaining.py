"""Chains each protein's hits, and selects the chains that best explain each locus."""

from typing import NamedTuple

import numpy as np

from genecrf.evidence.alignments import (
    RAW_SCORE_PER_BIT,
    Source,
    find_group_starts,
    integrate_runs,
    summarize_alignments,
)
from genecrf.evidence.hit_filters import select_best_hits
from genecrf.evidence.schema import ALIGNED_EXONS, PARTITION_SIZE
from genecrf.kernels.protein_search import chain_hits
from genecrf.util.intervals import pile_up_intervals

MAX_INTRON_LENGTH = 200_000
_MIN_CHAIN_BITS = 32
_MIN_RELATIVE_SCORE = 0.8  # of the best chain at the same bases
_MAX_CHAINS_PER_LOCUS = 3


class Chains(NamedTuple):
    """ALIGNED_EXONS rows, whose `protein` is an index into the names and whose `alignment` is unique on the axis."""

    best: np.ndarray  # one row for each hit of the selected chains, sorted by chain and start
    others: np.ndarray  # one row for each other chain


def build_chains(hits: np.ndarray) -> Chains:
    """Chain `hits`: HIT rows of complete sequences on one strand, with positions on the axis of the store."""
    hits = hits.take(
        np.lexsort([hits["first_residue"], hits["start"], hits["protein"], hits["sequence_index"]])
    )
    protein_starts = np.maximum(hits["first_residue"] - 1, 0).astype(np.int64)
    chain_ids = chain_hits(
        hits["protein"] + (hits["sequence_index"].astype(np.int64) << 32),
        hits["start"],
        hits["end"],
        protein_starts,
        hits["last_residue"].astype(np.int64),
        hits["score"].astype(float),
        MAX_INTRON_LENGTH,
    )
    rows = ALIGNED_EXONS.make_rows(
        **{name: hits[name] for name in ("start", "end", "protein", "protein_length", "identity")},
        alignment=chain_ids,
        protein_start=protein_starts,
        protein_end=hits["last_residue"],
        score=RAW_SCORE_PER_BIT * hits["score"],
        source=Source.HITS,
    )
    chain_bits = np.bincount(chain_ids, hits["score"])[chain_ids]
    order = np.argsort(chain_ids, kind="stable")
    order = order[chain_bits[order] >= _MIN_CHAIN_BITS]
    if not len(order):
        return Chains(rows[:0], rows[:0])
    hits, rows = hits.take(order), rows.take(order)
    hits["score"] = chain_bits[order]
    firsts = find_group_starts(rows["alignment"])
    sizes = np.diff(firsts, append=len(rows))
    is_best = np.repeat(_select_chains(hits, firsts, sizes), sizes)
    is_in_shard = np.repeat(~hits["is_context"][firsts], sizes)
    return Chains(
        rows.compress(is_best & is_in_shard), summarize_alignments(rows.compress(~is_best & is_in_shard))
    )


def _select_chains(hits: np.ndarray, firsts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return a flag for each chain. The `score` of each of `hits` is that of its chain."""
    spans = np.empty(len(hits), [("start", "i8"), ("end", "i8"), ("score", "f8")])
    spans["start"], spans["end"], spans["score"] = hits["start"], hits["end"], hits["score"]
    best = pile_up_intervals(spans, ())
    relative = hits["score"] * integrate_runs(best["start"], best["end"], 1 / best["score"], spans)
    lengths = hits["end"] - hits["start"]
    is_close = np.add.reduceat(relative - _MIN_RELATIVE_SCORE * lengths, firsts) >= 0
    # The chain's index stands in for the protein, so that the retained hits name their chains.
    candidates = hits.copy()
    candidates["protein"] = np.repeat(np.arange(len(firsts)), sizes)
    candidates["start"] %= PARTITION_SIZE
    candidates["end"] %= PARTITION_SIZE
    retained = select_best_hits(candidates.compress(np.repeat(is_close, sizes)), _MAX_CHAINS_PER_LOCUS)
    retained_lengths = np.bincount(retained["protein"], retained["end"] - retained["start"], len(firsts))
    return 2 * retained_lengths >= np.add.reduceat(lengths, firsts)
