"""The features of observed introns, of their splice sites, and of the bases around them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genecrf.crf.constants import SiteType
from genecrf.scorers.evidence_base import (
    ACCEPTORS,
    CODING,
    DONORS,
    INTRONIC,
    STARTS,
    STOPS,
    RunFeatures,
    ScoreWindow,
    assign_bins,
    compute_interval_maxima,
)
from genecrf.scorers.run_scorer import FeatureRuns, get_dna_scores

READ_EDGES, _FRACTION_EDGES = (2, 3, 5, 10, 30, 100), (0.01, 0.04, 0.15, 0.4, 0.99)
_LENGTH_EDGES, _SITE_COUNT_EDGES = (1000, 10_000), (2, 3, 5, 9)
_DNA_SCORE_EDGES = (-20, -14, -10, -7, -4, 0)
READ_BINS, _FRACTION_BINS, _DNA_BINS = (
    len(edges) + 1 for edges in (READ_EDGES, _FRACTION_EDGES, _DNA_SCORE_EDGES)
)
_MAX_NEIGHBOUR_COUNT, _MAX_NEIGHBOUR_DISTANCE = 8, 600
_MIN_PLAUSIBLE_SCORE = -6.0  # an intron with a lower DNA score at either end does not affect its neighbours
_MAX_INTERIOR_LENGTH = 2000  # a longer intron may contain a gene
_MIN_MAJOR_FRACTION_BIN = 3
# Where few of the major introns nearby are plausible, the library is noise, and has its own site weights.
_MIN_PLAUSIBLE_FRACTION, _NOISE_SAMPLE_RADIUS = 0.45, 12
_EXON_LENGTH_EDGES, _READ_RATIO_EDGES = (150, 300, 600, 1200), (0.1, 0.3, 0.6)
MAX_EXON_LENGTH = 2500
_FLANK_BOUNDS = np.array([0, 15, 50, 150, 400])
_SPLICE_SITES = DONORS + ACCEPTORS
ALL_EFFECTS = (STARTS, STOPS, _SPLICE_SITES, CODING, INTRONIC)

# The bonus of an intron's own edge. It has one weight for each bin, and changes no column.
HINT_FEATURES = RunFeatures(
    (1, READ_BINS, _FRACTION_BINS, _FRACTION_BINS, len(_LENGTH_EDGES) + 1), (0 * CODING,)
)
_OBSERVED = RunFeatures((1, READ_BINS, _DNA_BINS), (_SPLICE_SITES,))
# Coding bases are rare inside a gene's major introns.
_INTERIOR = RunFeatures((READ_BINS, _FRACTION_BINS), (STARTS, STOPS, _SPLICE_SITES, CODING))
# Near splice sites with many reads, a site without reads is unlikely. By radius.
_EXPRESSED = {
    radius: RunFeatures((READ_BINS, len(_SITE_COUNT_EDGES) + 1), (_SPLICE_SITES,)) for radius in (40, 400)
}
# The bases between two consecutive major introns with similar read counts are probably one exon.
_EXON = RunFeatures((len(_EXON_LENGTH_EDGES) + 1, len(_READ_RATIO_EDGES) + 1, READ_BINS), ALL_EFFECTS, 10)
# The exonic flanks of major introns, by distance. A stop codon is rare upstream of a donor.
_FLANKS = [RunFeatures((len(_FLANK_BOUNDS) - 1, READ_BINS), ALL_EFFECTS, 10) for _ in range(2)]
# A site, by its intron's read fractions and by the DNA scores of both of that intron's ends.
_ENDS = [
    RunFeatures((_FRACTION_BINS, _FRACTION_BINS, _DNA_BINS, _DNA_BINS), (effect,), 10)
    for effect in (DONORS, ACCEPTORS)
]
_NOISE = RunFeatures((1, READ_BINS, _DNA_BINS), (_SPLICE_SITES,))
INTRON_GROUPS = (
    HINT_FEATURES,
    _OBSERVED,
    _INTERIOR,
    *_EXPRESSED.values(),
    _EXON,
    *_FLANKS,
    *_ENDS,
    _NOISE,
)


class StrandIntrons(NamedTuple):
    """Introns on one strand of a sequence, sorted by donor."""

    donors: np.ndarray
    acceptors: np.ndarray
    reads: np.ndarray
    read_bins: np.ndarray
    site_fraction_bins: np.ndarray  # the reads, as a fraction of the maximum at the same sites
    local_fraction_bins: np.ndarray  # and of the maximum nearby

    def select_rows(self, rows: np.ndarray) -> StrandIntrons:
        return StrandIntrons(*(column[rows] for column in self))

    def select_overlapping(self, start: int, end: int) -> StrandIntrons:
        return self.select_rows(np.flatnonzero((self.donors < end) & (self.acceptors > start)))

    def get_hint_bins(self) -> list[np.ndarray]:
        length_bins = assign_bins(self.acceptors - self.donors, _LENGTH_EDGES)
        return [
            self.reads * 0,
            self.read_bins,
            self.site_fraction_bins,
            self.local_fraction_bins,
            length_bins,
        ]


def generate_intron_runs(introns: StrandIntrons, window: ScoreWindow) -> Iterator[FeatureRuns]:
    """Yield the features of `introns`, which overlap `window`."""
    _, _, start, end = window.get_span()
    positions = np.array([introns.donors, introns.acceptors - 1])
    is_inside = (positions >= start) & (positions < end)
    scores = np.array(
        [
            get_dna_scores(window, *site)
            for site in zip((SiteType.DONOR, SiteType.ACCEPTOR), positions, strict=True)
        ]
    )
    scores[~is_inside] = 0
    is_plausible = (scores > _MIN_PLAUSIBLE_SCORE).all(axis=0)
    is_noise = _detect_noise(introns, is_plausible)
    for group, rows in ((_NOISE, is_noise), (_OBSERVED, ~is_noise)):
        yield _make_site_runs(group, positions[:, rows], introns.reads[rows], scores[:, rows])
    rows = ~is_noise
    yield from _generate_end_runs(introns.select_rows(rows), positions[:, rows], scores[:, rows])
    rows = rows & is_plausible
    yield from _generate_expression_runs(positions[:, rows], introns.reads[rows], is_inside[:, rows])
    yield from _generate_context_runs(introns.select_rows(rows))


def bin_introns(rows: np.ndarray) -> StrandIntrons:
    """Return the table `rows` of one strand with the bins of their read counts."""
    donors, acceptors, reads = (rows[name].copy() for name in ("start", "end", "reads"))
    site_maxima = np.maximum(_compute_site_maxima(donors, reads), _compute_site_maxima(acceptors, reads))
    # Read fractions separate a gene's major introns from its minor ones, at any sequencing depth.
    local_maxima = site_maxima.copy()
    for step in range(1, _MAX_NEIGHBOUR_COUNT + 1):
        is_close = donors[step:] < acceptors[:-step] + _MAX_NEIGHBOUR_DISTANCE
        local_maxima[step:] = np.maximum(local_maxima[step:], reads[:-step] * is_close)
        local_maxima[:-step] = np.maximum(local_maxima[:-step], reads[step:] * is_close)
    fraction_bins = (
        assign_bins(reads / np.maximum(maxima, 1), _FRACTION_EDGES) for maxima in (site_maxima, local_maxima)
    )
    return StrandIntrons(donors, acceptors, reads, assign_bins(reads, READ_EDGES), *fraction_bins)


def _detect_noise(introns: StrandIntrons, is_plausible: np.ndarray) -> np.ndarray:
    is_major = introns.local_fraction_bins >= _MIN_MAJOR_FRACTION_BIN
    plausible_counts = np.cumsum(np.r_[0, is_plausible[is_major]])
    centres = np.cumsum(is_major)
    first, end = (np.clip(centres + sign * _NOISE_SAMPLE_RADIUS, 0, is_major.sum()) for sign in (-1, 1))
    return (plausible_counts[end] - plausible_counts[first] + 1) / (end - first + 2) < _MIN_PLAUSIBLE_FRACTION


def _make_site_runs(
    group: RunFeatures, positions: np.ndarray, reads: np.ndarray, scores: np.ndarray
) -> FeatureRuns:
    """`positions` and their DNA `scores` have a row for the donors and a row for the acceptors."""
    sites, first_rows = np.unique(positions, return_index=True)
    max_reads = _compute_site_maxima(positions.ravel(), np.tile(reads, 2))[first_rows]
    bins = [
        sites * 0,
        assign_bins(max_reads, READ_EDGES),
        assign_bins(scores.ravel()[first_rows], _DNA_SCORE_EDGES),
    ]
    return FeatureRuns(group, sites, sites + 1, bins)


def _generate_end_runs(
    introns: StrandIntrons, positions: np.ndarray, scores: np.ndarray
) -> Iterator[FeatureRuns]:
    """Each site takes the bins of its intron with the most reads."""
    order, score_bins = np.argsort(-introns.reads, kind="stable"), assign_bins(scores, _DNA_SCORE_EDGES)
    for side, group in enumerate(_ENDS):
        sites, first_rows = np.unique(positions[side, order], return_index=True)
        bins = np.array(
            [introns.site_fraction_bins, introns.local_fraction_bins, score_bins[side], score_bins[1 - side]]
        )
        yield FeatureRuns(group, sites, sites + 1, bins[:, order[first_rows]])


def _generate_expression_runs(
    positions: np.ndarray, reads: np.ndarray, is_inside: np.ndarray
) -> Iterator[FeatureRuns]:
    sites, first_rows = np.unique(positions[is_inside], return_index=True)
    max_reads = _compute_site_maxima(positions[is_inside], np.array([reads, reads])[is_inside])[first_rows]
    for radius, group in _EXPRESSED.items():
        starts, ends, maxima, site_counts = compute_interval_maxima(
            sites - radius, sites + radius + 1, max_reads
        )
        yield FeatureRuns(
            group,
            starts,
            ends,
            [assign_bins(maxima, READ_EDGES), assign_bins(site_counts, _SITE_COUNT_EDGES)],
        )


def _generate_context_runs(introns: StrandIntrons) -> Iterator[FeatureRuns]:
    """Yield the features inside and between `introns`, which are the plausible ones."""
    short = introns.select_rows(introns.acceptors - introns.donors < _MAX_INTERIOR_LENGTH)
    levels = short.local_fraction_bins * READ_BINS + short.read_bins
    starts, ends, levels, _ = compute_interval_maxima(short.donors + 1, short.acceptors - 1, levels)
    yield FeatureRuns(_INTERIOR, starts, ends, np.divmod(levels.astype(int), READ_BINS)[::-1])

    major = _select_major_introns(introns)

    gaps = major.donors[1:] - major.acceptors[:-1]
    fewer_reads, more_reads = np.sort([major.reads[1:], major.reads[:-1]], axis=0)
    bins = np.array(
        [
            assign_bins(gaps, _EXON_LENGTH_EDGES),
            assign_bins(fewer_reads / more_reads, _READ_RATIO_EDGES),
            assign_bins(fewer_reads, READ_EDGES),
        ]
    )
    is_exon = gaps < MAX_EXON_LENGTH
    yield FeatureRuns(_EXON, major.acceptors[:-1][is_exon], major.donors[1:][is_exon], bins[:, is_exon])

    bins = np.array(
        [grid.ravel() for grid in np.meshgrid(np.arange(len(_FLANK_BOUNDS) - 1), major.read_bins)]
    )
    for group, sites, sign in zip(_FLANKS, (major.donors, major.acceptors), (-1, 1), strict=True):
        limits = np.insert(gaps, 0 if sign < 0 else len(gaps), _FLANK_BOUNDS[-1])[: len(sites)]
        bounds = sites[:, None] + sign * np.minimum(_FLANK_BOUNDS, limits[:, None])
        starts, ends = np.sort([bounds[:, :-1].ravel(), bounds[:, 1:].ravel()], axis=0)
        yield FeatureRuns(group, starts, ends, bins)


def _select_major_introns(introns: StrandIntrons) -> StrandIntrons:
    """Return the introns with a large read fraction that overlap none with more reads."""
    introns = introns.select_rows(introns.local_fraction_bins >= _MIN_MAJOR_FRACTION_BIN)
    if not len(introns.reads):
        return introns
    ranks = np.lexsort((introns.donors - introns.acceptors, introns.reads)).argsort()
    starts, ends, best_ranks, _ = compute_interval_maxima(introns.donors, introns.acceptors, ranks)
    best_lengths = np.bincount(best_ranks.astype(int), ends - starts, len(ranks))
    return introns.select_rows(best_lengths[ranks] == introns.acceptors - introns.donors)


def _compute_site_maxima(positions: np.ndarray, reads: np.ndarray) -> np.ndarray:
    """Return, for each entry, the maximum of `reads` over the entries with the same position."""
    _, groups = np.unique(positions, return_inverse=True)
    maxima = np.zeros(len(positions), np.int64)
    np.maximum.at(maxima, groups, reads)
    return maxima[groups]
