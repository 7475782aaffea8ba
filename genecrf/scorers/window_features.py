"""The inputs of the homology scorer in one window: aligned exons joined with the DNA scores."""

from typing import NamedTuple

import numpy as np

from genecrf.crf.constants import COLUMNS, INTRON, SITE_COLUMNS, SiteType
from genecrf.kernels.evidence_features import apply_run_features
from genecrf.scorers.alignment_features import (
    EXON_FEATURE_COUNT,
    SIDE_FEATURE_COUNT,
    AlignedExons,
    scale_logarithmically,
)
from genecrf.scorers.evidence_base import ScoreWindow

# A site is on the exon's boundary, or else in or out of its frame and inside or outside it.
_RELATION_COUNT = 5
SITE_HEAD_COUNT = len(SITE_COLUMNS) * _RELATION_COUNT
SITE_FEATURE_COUNT = EXON_FEATURE_COUNT + SIDE_FEATURE_COUNT + len(SITE_COLUMNS) + _RELATION_COUNT + 6
# A run is an exon, an intron, or the flank on the 5' or the 3' side of an alignment. A flank scores only the
# intron state, to separate neighbouring genes; a longer one would also affect genes that have no alignment.
RUN_TYPE_COUNT, _FLANK_LENGTH = 4, 120
RUN_FEATURE_COUNT = EXON_FEATURE_COUNT + 2 * SIDE_FEATURE_COUNT + RUN_TYPE_COUNT + 5
# The columns that a run changes, counted from its frame: every frame, its own frame, and the intron state.
RUN_EFFECTS = np.array(
    [np.isin(np.arange(COLUMNS), columns) for columns in ((0, 1, 2), (0,), (INTRON,))], float
)
BASIS_COUNT = 3

_MIN_DNA_SCORE = -7.5  # a site with a lower score is rescored only if it is on an exon's boundary
_NEAR_RADIUS, _MIN_FAR_DNA_SCORE = 150, -3.5  # the same limit for a site further outside the exon
# For each site type: its boundary's offset from the scored base, and whether it is on the 3' side of an exon.
_SITE_GEOMETRY = {
    SiteType.START: (0, False),
    SiteType.STOP: (-2, True),
    SiteType.DONOR: (0, True),
    SiteType.ACCEPTOR: (1, False),
}


class SiteInputs(NamedTuple):
    """One row for each pair of a site, in one phase, and an exon. Positions are indices into the window."""

    positions: np.ndarray
    columns: np.ndarray
    heads: np.ndarray
    weights: np.ndarray
    inputs: np.ndarray


class RunInputs(NamedTuple):
    """One row for each run. Positions and frames count from the window's origin."""

    starts: np.ndarray
    ends: np.ndarray
    frames: np.ndarray
    types: np.ndarray
    is_intact_orf: np.ndarray
    scales: np.ndarray  # [run, effect, basis]: the score per base for each unit of the network's output
    inputs: np.ndarray


def expand_ranges(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for every integer in the ranges from `starts` to `ends`, the index of its range and its value."""
    sizes = np.maximum(ends - starts, 0)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(sizes) + sizes)[owners]


def compute_site_features(exons: AlignedExons, window: ScoreWindow) -> SiteInputs:
    """Pair each candidate site of `window` with the exons of `exons` that it could start or end."""
    _, _, origin, end = window.get_span()
    nearby = np.flatnonzero(
        (exons.starts - exons.five_prime.extents <= end)
        & (exons.ends + exons.three_prime.extents >= origin - 2)
    )
    parts = []
    for site_type, candidates in enumerate(window.windows.get_row_candidates(window.row)):
        shift, is_three_prime = _SITE_GEOMETRY[SiteType(site_type)]
        sides, columns = exons.three_prime if is_three_prime else exons.five_prime, SITE_COLUMNS[site_type]
        dna_scores, boundaries = window.dna_scores[candidates, columns], origin + candidates + shift
        is_scored = dna_scores > _MIN_DNA_SCORE
        is_scored[np.isin(boundaries, sides.boundaries[nearby])] = True
        indices, phases = np.nonzero(is_scored)
        lows, highs = exons.starts[nearby] + 1, exons.ends[nearby] + sides.extents[nearby] + 1
        if not is_three_prime:
            lows, highs = exons.starts[nearby] - sides.extents[nearby], exons.ends[nearby]
        owners, pairs = expand_ranges(*(boundaries[indices].searchsorted(limits) for limits in (lows, highs)))
        owners, indices, phases = nearby[owners], indices[pairs], phases[pairs]

        offsets = (boundaries[indices] - sides.boundaries[owners]) * (1 if is_three_prime else -1)
        is_relevant = (offsets <= _NEAR_RADIUS) | (dna_scores[indices, phases] > _MIN_FAR_DNA_SCORE)
        owners, indices, phases, offsets = (
            array[is_relevant] for array in (owners, indices, phases, offsets)
        )
        is_in_frame = (boundaries[indices] - phases) % 3 == exons.frames[owners]
        relations = np.where(is_in_frame & (offsets == 0), 0, 1 + (offsets > 0) + 2 * ~is_in_frame)
        scores, missing = dna_scores[indices, phases], sides.missing_residues[owners]
        inputs = np.column_stack(
            [
                exons.features[owners],
                sides.features[owners],
                np.eye(len(SITE_COLUMNS), dtype=np.float32)[np.full(len(owners), site_type)],
                np.eye(_RELATION_COUNT, dtype=np.float32)[relations],
                scale_logarithmically(np.abs(offsets), 12),
                scale_logarithmically(offsets + (exons.ends - exons.starts)[owners], 60),
                scale_logarithmically(np.abs(offsets - 3 * missing), 12),
                offsets == 3 * missing,
                np.clip(scores, _MIN_DNA_SCORE, 8) / 4,
                np.clip(scores - _MIN_DNA_SCORE, -12, 0) / 4,
            ]
        )
        heads = site_type * _RELATION_COUNT + relations
        parts.append(
            (
                candidates[indices],
                columns.start + phases,
                heads,
                exons.weights[owners],
                inputs.astype(np.float32),
            )
        )
    return SiteInputs(*map(np.concatenate, zip(*parts, strict=True)))


def compute_run_features(exons: AlignedExons, window: ScoreWindow) -> RunInputs:
    """Describe the runs of `exons` that overlap `window`."""
    _, _, origin, end = window.get_span()
    five_prime, three_prime = exons.five_prime, exons.three_prime
    nearby = np.flatnonzero(
        (exons.starts - _FLANK_LENGTH < end)
        & (exons.ends + np.maximum(three_prime.extents, _FLANK_LENGTH) > origin)
    )
    internal, first, last = (
        nearby[flags[nearby]]
        for flags in (~three_prime.is_terminal, five_prime.is_terminal, three_prime.is_terminal)
    )
    # For each type of run: its span, and the exons whose 3' and 5' sides describe it.
    runs = [
        (exons.starts[nearby], exons.ends[nearby], nearby, nearby),
        (exons.ends[internal], exons.starts[internal + 1], internal, internal + 1),
        (exons.starts[first] - _FLANK_LENGTH, exons.starts[first], first, first),
        (exons.ends[last], exons.ends[last] + _FLANK_LENGTH, last, last),
    ]
    table = np.hstack([[*run, np.full(len(run[0]), run_type)] for run_type, run in enumerate(runs)])
    table[:2] -= origin
    starts, ends, lefts, rights, types = table[
        :, np.maximum(table[0], 0) < np.minimum(table[1], end - origin)
    ]
    frames, lengths = (exons.frames[lefts] - origin) % 3, ends - starts
    is_exon, is_intron = types == 0, types == 1

    sums = np.zeros((len(starts), COLUMNS))
    apply_run_features(window.dna_scores, starts, ends, frames, sums, True)
    means = sums / (np.minimum(ends, end - origin) - np.maximum(starts, 0))[:, None]
    coding_means, intron_means = means[:, 0] * is_exon, means[:, INTRON]
    inputs = np.column_stack(
        [
            exons.features[lefts],
            three_prime.features[lefts],
            five_prime.features[rights],
            np.eye(RUN_TYPE_COUNT)[types],
            scale_logarithmically(lengths, 100) - 1,
            exons.features[rights, -2],
            scale_logarithmically(coding_means, 0.05),
            scale_logarithmically(coding_means * lengths, 5),
            scale_logarithmically(intron_means * lengths, 3),
        ]
    )
    # Each effect is a sum of three terms: constant in total, growing with the length, and offsetting a DNA score.
    per_run, per_base = 1 / lengths, np.full(len(lengths), 0.02)
    scales = np.array(
        [
            [per_run * is_exon, per_base * is_intron, per_base * is_exon],
            [per_run * is_exon, per_base * is_exon, 0.2 * np.maximum(-coding_means, 0)],
            [per_run, 0.05 / np.sqrt(lengths), 0.3 * np.maximum(-intron_means, 0) * is_intron],
        ]
    )
    scales = (scales * exons.weights[lefts]).transpose(2, 0, 1)
    is_intact_orf = is_exon & exons.is_intact_orf[lefts]
    return RunInputs(starts, ends, frames, types, is_intact_orf, scales, inputs.astype(np.float32))
