"""Spliced alignment of a protein in a band around a chain of its hits."""

import numpy as np
from Bio.Align import substitution_matrices

from genecrf.evidence.orfs import TRIPLET_BASE_CODES, encode_triplets
from genecrf.evidence.schema import ALIGNED_EXONS
from genecrf.genes import Strand
from genecrf.genome import Genome, reverse_complement
from genecrf.kernels.spliced_alignment import (
    DISRUPTION,
    MATCH,
    SPLICE,
    STOP_RESIDUE,
    align_protein,
    find_ungapped_matches,
)
from genecrf.util.intervals import merge_intervals

_BLOSUM62 = substitution_matrices.load("BLOSUM62")
_RESIDUE_CODES = bytes(
    _BLOSUM62.alphabet.index(c if c in _BLOSUM62.alphabet else "X") for c in map(chr, range(256))
)
_SUBSTITUTION_SCORES = np.array(_BLOSUM62, np.int32)
_SUBSTITUTION_SCORES[STOP_RESIDUE] = -25

_BAND_RADIUS = 12  # residues
_HIT_OVERHANG = 20  # residues by which a hit may extend into an intron
_MAX_FLANK_RESIDUES = 400
_MIN_FLANK, _MAX_FLANK = 6000, 60_000
# Within this distance of a hit every base is aligned. Further away, only the surroundings of ungapped matches are.
_EXHAUSTIVE_RADIUS = 1000
_MATCH_RADIUS, _MIN_MATCH_SCORE = 100, 36
_MAX_CELL_COUNT = 100_000_000
_EDGE_STEP_COUNT = 8


def realign_chain(
    genome: Genome, name: str, strand: Strand, chain: np.ndarray, protein: bytes, codon_table: bytes
) -> np.ndarray:
    """Align `protein` around `chain`, the ALIGNED_EXONS rows of its hits on `strand` of sequence `name`.

    Positions count along the strand. `codon_table` translates plus-strand triplets. Return ALIGNED_EXONS rows,
    or none if the band is too large.
    """
    length = genome.lengths[name]
    start = max(chain["start"][0] - _compute_flank(chain, chain["protein_start"][0]), 0)
    end = min(chain["end"][-1] + _compute_flank(chain, len(protein) - chain["protein_end"][-1]), length)
    if strand == "+":
        sequence = genome.fetch(name, start, end)
    else:
        sequence = reverse_complement(genome.fetch(name, length - end, length - start))
    bases = np.frombuffer(sequence.translate(TRIPLET_BASE_CODES), np.uint8)
    codons = np.frombuffer(
        encode_triplets(sequence + b"AAA").translate(codon_table.translate(_RESIDUE_CODES)), np.uint8
    )
    residues = np.frombuffer(protein.translate(_RESIDUE_CODES), np.uint8)
    profile = np.ascontiguousarray(_SUBSTITUTION_SCORES[:, residues])

    hit_spans = np.column_stack([chain["start"], chain["end"]]) - start
    lows, highs = _build_band(chain, hit_spans, len(codons), len(protein))
    matches = np.flatnonzero(find_ungapped_matches(codons, residues, profile, lows, highs, _MIN_MATCH_SCORE))
    is_aligned = _flag_surroundings(hit_spans, _EXHAUSTIVE_RADIUS, len(codons))
    is_aligned |= _flag_surroundings(np.column_stack([matches, matches]), _MATCH_RADIUS, len(codons))
    np.copyto(highs, lows, where=~is_aligned)
    if highs.sum() - lows.sum() > _MAX_CELL_COUNT:
        return chain[:0]
    is_anchored = _flag_surroundings(hit_spans, 3 * _BAND_RADIUS, len(codons)).view(np.uint8)
    exons = _convert_path(align_protein(bases, codons, residues, profile, lows, highs, is_anchored))
    exons["start"] += start
    exons["end"] += start
    return exons


def _compute_flank(chain: np.ndarray, unaligned_count: int) -> int:
    """Return how many bases to search for the `unaligned_count` residues beyond one end of `chain`."""
    if not unaligned_count:
        return 3 * _HIT_OVERHANG
    mean_gap = (chain["start"][1:] - chain["end"][:-1]).sum() / max(len(chain) - 1, 1)
    return int(min(_MIN_FLANK + 10 * max(mean_gap, 0), _MAX_FLANK))


def _build_band(
    chain: np.ndarray, hit_spans: np.ndarray, row_count: int, protein_length: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the range of residues at each position: along the diagonal within a hit, and a rectangle between hits."""
    lows = np.full(row_count, max(chain["protein_start"][0] - _MAX_FLANK_RESIDUES, 0), np.int64)
    highs = np.full(
        row_count, min(chain["protein_end"][-1] + _MAX_FLANK_RESIDUES, protein_length + 1), np.int64
    )
    for (left, right), (first, last) in zip(
        hit_spans.tolist(), chain[["protein_start", "protein_end"]].tolist(), strict=True
    ):
        trim = min(_HIT_OVERHANG, (right - left) // 7)
        rows = np.arange(left + 3 * trim, right - 3 * trim)
        # With gaps, the hit lies near the diagonals through its two ends.
        diagonals = first + (rows - left) // 3, last - (right - rows) // 3
        lows[rows] = np.minimum(np.minimum(*diagonals), last - trim) - _BAND_RADIUS
        highs[rows] = np.maximum(np.maximum(*diagonals), first + trim) + _BAND_RADIUS
    lows = np.clip(np.maximum.accumulate(lows), 0, protein_length)
    return lows, np.clip(np.minimum.accumulate(highs[::-1])[::-1], lows, protein_length + 1)


def _flag_surroundings(spans: np.ndarray, radius: int, length: int) -> np.ndarray:
    is_near = np.zeros(length, bool)
    for start, end in merge_intervals(spans + np.array([-radius, radius])).tolist():
        is_near[max(start, 0) : end] = True
    return is_near


def _convert_path(path: np.ndarray) -> np.ndarray:
    """Convert a path of `align_protein` to exons."""
    operations, positions, residue_counts, scores, donors = path.T
    splices = np.flatnonzero(operations == SPLICE)
    firsts, lasts = np.r_[0, splices], np.r_[splices - 1, len(path) - 1]
    phases = np.r_[0, -(donors[splices] - positions[splices - 1]) % 3]
    match_counts, disruption_counts = (
        np.add.reduceat(operations == code, firsts, dtype=int) for code in (MATCH, DISRUPTION)
    )
    exons = ALIGNED_EXONS.make_rows(
        start=positions[firsts] - phases,
        end=np.r_[donors[splices], positions[-1]],
        phase=phases,
        protein_start=residue_counts[firsts],
        protein_end=np.r_[residue_counts[splices], residue_counts[-1]],
        score=scores[lasts] - scores[firsts],
        identity=100 * match_counts / np.maximum(lasts - firsts, 1),
        start_score=scores[np.minimum(firsts + _EDGE_STEP_COUNT, lasts)] - scores[firsts],
        end_score=scores[lasts] - scores[np.maximum(lasts - _EDGE_STEP_COUNT, firsts)],
        disruption_count=np.minimum(disruption_counts, 255),
    )
    return exons[exons["end"] > exons["start"]]
