"""Describes the exons of protein alignments, independently of the DNA scores."""

from typing import NamedTuple

import numpy as np

from genecrf.evidence.alignments import Source, find_group_starts, integrate_runs, summarize_alignments
from genecrf.util.intervals import pile_up_intervals

EXON_FEATURE_COUNT, SIDE_FEATURE_COUNT = 16, 17
# Alignments at one locus are averaged with weights proportional to this power of their scores.
_SCORE_EXPONENT = 6
_MIN_WEIGHT = 0.08
_MIN_INTACT_COVERAGE = 0.8
_MIN_NEIGHBOR_WEIGHT = 0.3
_MAX_NEIGHBOR_DISTANCE = 50_000
_MIN_FLANK, _MAX_FLANK = 200, 600  # bases beyond an alignment in which sites are scored


class Sides(NamedTuple):
    """The 5' or the 3' side of each exon."""

    boundaries: np.ndarray
    features: np.ndarray
    is_terminal: np.ndarray
    # Before the next exon of the alignment, or before the terminus of the protein. Negative for an overlap.
    missing_residues: np.ndarray
    extents: np.ndarray  # bases outside the exon in which sites are scored


class AlignedExons(NamedTuple):
    """The exons of all alignments on one strand, sorted by alignment and start."""

    starts: np.ndarray
    ends: np.ndarray
    frames: np.ndarray  # where the codons start, modulo 3
    weights: np.ndarray  # of the alignment among those at its locus
    is_intact_orf: (
        np.ndarray
    )  # the one exon of a nearly complete alignment without a frameshift or stop codon
    features: np.ndarray
    five_prime: Sides
    three_prime: Sides


def scale_logarithmically(values: np.ndarray, unit: float) -> np.ndarray:
    """Compress `values` to a few units. The result is linear below `unit`, and keeps the sign."""
    return np.arcsinh(values / unit) / 2


def describe_exons(exons: np.ndarray) -> AlignedExons:
    """Weigh the alignments of `exons`, ALIGNED_EXONS rows of one strand, and compute their features."""
    exons = exons.take(np.lexsort([exons["start"], exons["alignment"]]))
    lengths = exons["end"] - exons["start"]
    # Some aligners report no exon scores. This approximates BLOSUM62.
    estimates = (
        lengths / 3 * np.maximum(np.where(exons["identity"] > 0, exons["identity"], 50) / 16 - 0.8, 0.3)
    )
    exons["score"] = np.where(exons["score"] == 0, estimates, exons["score"])
    weights, relative_scores = _weigh_alignments(exons)
    is_kept = weights >= _MIN_WEIGHT
    exons, lengths, weights, relative_scores = (
        array[is_kept] for array in (exons, lengths, weights, relative_scores)
    )
    sizes = np.diff(find_group_starts(exons["alignment"]), append=len(exons))
    alignments = summarize_alignments(exons).repeat(sizes)
    residue_counts = alignments["protein_end"] - alignments["protein_start"]
    features = [
        *(exons["source"] == source for source in (Source.EXTERNAL, Source.HITS, Source.SEGMENTS)),
        scale_logarithmically(alignments["score"], 100) - 1,
        (alignments["identity"] - 55) / 25,
        2
        * residue_counts
        / np.maximum(alignments["protein_length"], residue_counts + 1)
        * (alignments["protein_length"] > 0),
        np.log(sizes).repeat(sizes) / 2,
        (sizes == 1).repeat(sizes),
        np.minimum(alignments["disruption_count"], 2),
        3 * (1 - relative_scores),
        1 - weights,
        scale_logarithmically(lengths, 30) - 1,
        scale_logarithmically(exons["score"], 20) - 1,
        np.clip(1.5 * exons["score"] / lengths - 1.5, -3, 3),
        (exons["identity"] - 55) / 25,
        np.minimum(exons["disruption_count"], 2),
    ]
    return AlignedExons(
        starts=exons["start"].copy(),
        ends=exons["end"].copy(),
        frames=(exons["start"] + exons["phase"]) % 3,
        weights=weights,
        is_intact_orf=(sizes == 1).repeat(sizes)
        & (alignments["disruption_count"] == 0)
        & (
            residue_counts
            > _MIN_INTACT_COVERAGE * np.maximum(alignments["protein_length"], alignments["protein_end"])
        ),
        features=np.array(features, np.float32).T.copy(),
        five_prime=_describe_sides(exons, alignments, weights, is_three_prime=False),
        three_prime=_describe_sides(exons, alignments, weights, is_three_prime=True),
    )


def _weigh_alignments(exons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each exon, its alignment's weight and its score relative to the best, averaged over its bases."""
    firsts = find_group_starts(exons["alignment"])
    sizes = np.diff(firsts, append=len(exons))
    scores = np.maximum(np.add.reduceat(exons["score"], firsts, dtype=float), 1).repeat(sizes)
    lengths = exons["end"] - exons["start"]
    rows = np.empty(len(exons), [("start", "i8"), ("end", "i8"), ("value", "f8")])
    rows["start"], rows["end"], rows["value"] = exons["start"], exons["end"], scores

    def divide_by_pileup(summed_columns: tuple[str, ...]) -> np.ndarray:
        pileup = pile_up_intervals(rows, summed_columns)
        ratios = rows["value"] * integrate_runs(pileup["start"], pileup["end"], 1 / pileup["value"], rows)
        return (np.add.reduceat(ratios, firsts) / np.add.reduceat(lengths, firsts)).repeat(sizes)

    relative_scores = divide_by_pileup(())
    rows["value"] = np.maximum(relative_scores**_SCORE_EXPONENT, 1e-4)
    return divide_by_pileup(("value",)) * np.minimum(relative_scores * 2, 1), relative_scores


def _describe_sides(
    exons: np.ndarray, alignments: np.ndarray, weights: np.ndarray, is_three_prime: bool
) -> Sides:
    """Describe one side of each exon. `alignments` has the summary of each exon's alignment."""
    step, outer, inner = (1, "end", "start") if is_three_prime else (-1, "start", "end")
    indices = np.arange(len(exons))
    adjacent = np.clip(indices + step, 0, len(exons) - 1)
    is_terminal = (adjacent == indices) | (exons["alignment"][adjacent] != exons["alignment"])
    is_internal = ~is_terminal
    intron_lengths = step * (exons[inner][adjacent] - exons[outer]) * is_internal
    unaligned = {
        "start": np.where(alignments["protein_end"] > 0, alignments["protein_start"], -1),
        "end": np.where(
            alignments["protein_length"] > 0, alignments["protein_length"] - alignments["protein_end"], -1
        ),
    }
    skipped = step * (exons[f"protein_{inner}"][adjacent] - exons[f"protein_{outer}"]) * is_internal
    cumulative_scores = np.cumsum(exons["score"], dtype=float)
    terminals = np.flatnonzero(is_terminal)
    terminal_of = terminals[
        terminals.searchsorted(indices, "left" if is_three_prime else "right") - (step < 0)
    ]
    cumulative_scores -= exons["score"] * (step < 0)
    scores_beyond = step * (cumulative_scores[terminal_of] - cumulative_scores)

    # The nearest other alignment that starts beyond this side.
    entries = np.flatnonzero((exons[inner] == alignments[inner]) & (weights >= _MIN_NEIGHBOR_WEIGHT))
    entries = entries[np.argsort(step * exons[inner][entries], kind="stable")]
    neighbors = np.append(entries, -1)[(step * exons[inner][entries]).searchsorted(step * exons[outer])]
    distances = step * (exons[inner][neighbors] - exons[outer])
    has_neighbor = (neighbors >= 0) & (
        distances < np.where(is_terminal, _MAX_NEIGHBOR_DISTANCE, intron_lengths)
    )

    features = [
        np.clip(exons[f"{outer}_score"] / 20, -2, 3),
        is_terminal,
        scale_logarithmically(np.maximum(unaligned[outer], 0), 5) * np.where(is_terminal, 1, 0.3),
        is_terminal & (unaligned[outer] == 0),
        unaligned[outer] < 0,
        scale_logarithmically(scores_beyond, 30),
        scale_logarithmically(intron_lengths, 100),
        is_internal & (intron_lengths < 45),
        is_internal & (intron_lengths % 3 == 0),
        scale_logarithmically(exons["score"][adjacent], 20) * is_internal,
        np.clip(exons[f"{inner}_score"][adjacent] / 20, -2, 3) * is_internal,
        scale_logarithmically(skipped, 3),
        has_neighbor,
        scale_logarithmically(distances, 300) * has_neighbor,
        scale_logarithmically(alignments["score"][neighbors], 100) * has_neighbor,
        scale_logarithmically(np.maximum(unaligned[inner][neighbors], 0), 5) * has_neighbor,
        has_neighbor & (exons["protein"][neighbors] == exons["protein"]) & (exons["protein"] != 0),
    ]
    return Sides(
        boundaries=exons[outer].copy(),
        features=np.array(features, np.float32).T.copy(),
        is_terminal=is_terminal,
        missing_residues=np.where(is_terminal, np.maximum(unaligned[outer], 0), skipped),
        extents=np.where(
            is_terminal,
            np.clip(_MIN_FLANK + 3 * unaligned[outer], _MIN_FLANK, _MAX_FLANK),
            np.maximum(intron_lengths, 0),
        ),
    )
