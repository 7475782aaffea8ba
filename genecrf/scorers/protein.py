"""Protein hits as features: the paper's `blastx`."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from genecrf.genes import Span, Transcript
from genecrf.kernels.evidence_features import HIT_FEATURES, HIT_MARGIN, HIT_SITE_FEATURES, apply_hit_features
from genecrf.scorers.evidence_base import (
    ACCEPTORS,
    CODING,
    DONORS,
    IN_FRAME,
    INTRONIC,
    OUT_OF_FRAME,
    STARTS,
    STOPS,
    EvidenceScorer,
    RunFeatures,
    ScoreWindow,
    assign_bins,
    compute_interval_maxima,
)

if TYPE_CHECKING:
    from genecrf.evidence.reading import Points, Segments

_BITS, _IDENTITY = (32, 50), (45, 65, 85)
_CLASS_COUNT = (len(_BITS) + 1) * (len(_IDENTITY) + 1) + 1
_HITS, _BEST, _TOTAL = (2, 4, 10, 30), (30, 40, 60, 100, 200, 500), (40, 100, 300, 1000, 5000)
_UNDER_HITS = RunFeatures(
    (1, _CLASS_COUNT, len(_HITS) + 1, len(_BEST) + 1, len(_TOTAL) + 1), (IN_FRAME, OUT_OF_FRAME, INTRONIC)
)
_OPPOSITE_HITS = RunFeatures((_CLASS_COUNT,), (CODING,))
# Near a close relative's protein, an exon with no hit is less probable. Elsewhere, a missing hit is uninformative.
_NEAR_HITS = RunFeatures((len(_IDENTITY) + 1,), (STARTS, STOPS, DONORS + ACCEPTORS, INTRONIC))
_NEAR_RADIUS = 2500
_WEIGHT_OFFSETS = np.cumsum(
    [HIT_FEATURES, _UNDER_HITS.weight_count, _OPPOSITE_HITS.weight_count, _NEAR_HITS.weight_count]
)


class ProteinScorer(EvidenceScorer):
    name = "blastx"
    evidence_types = ("protein",)
    margin = HIT_MARGIN

    def __init__(self, required: bool = False) -> None:
        super().__init__(_WEIGHT_OFFSETS[-1], required)

    def get_l2_penalty(self) -> np.ndarray:
        penalties = np.full(len(self.weights), 2.0)
        penalties[HIT_SITE_FEATURES:HIT_FEATURES] = 1000
        return penalties

    def apply_features(self, window: ScoreWindow, weights: np.ndarray) -> None:
        at_sites, under, opposite, near = np.split(weights, _WEIGHT_OFFSETS[:-1])
        name, strand, start, end = window.get_span()
        segments = self.evidence.protein_segments(name, strand, start, end)
        if len(segments.start):
            classes = _classify_segments(segments)
            bins = [
                classes * 0,
                classes,
                assign_bins(segments.hits, _HITS),
                assign_bins(segments.best_score, _BEST),
                assign_bins(segments.total_score, _TOTAL),
            ]
            _UNDER_HITS.apply_features(window, under, segments.start, segments.end, bins, segments.frame)
            points = [
                _classify_points(find(name, strand, start, end), start)
                for find in (self.evidence.protein_ends, self.evidence.protein_begins)
            ]
            table = np.array(
                [segments.start - start, segments.end - start, (segments.frame - start) % 3, classes]
            )
            windows = window.windows
            apply_hit_features(
                window.columns,
                windows.bases[window.row],
                windows.get_row_candidates(window.row),
                table,
                points,
                at_sites,
                window.is_backward,
            )

        length = self.evidence.lengths[name]
        opposite_segments = self.evidence.protein_segments(
            name, "-" if strand == "+" else "+", length - end, length - start
        )
        _OPPOSITE_HITS.apply_features(
            window,
            opposite,
            length - opposite_segments.end,
            length - opposite_segments.start,
            [_classify_segments(opposite_segments)],
        )

        around = self.evidence.protein_segments(*window.get_span(_NEAR_RADIUS))
        is_strong = around.best_score >= _BITS[-1]
        starts, ends, identity, _ = compute_interval_maxima(
            around.start[is_strong] - _NEAR_RADIUS,
            around.end[is_strong] + _NEAR_RADIUS,
            around.identity[is_strong],
        )
        _NEAR_HITS.apply_features(window, near, starts, ends, [assign_bins(identity, _IDENTITY)])

    def annotate_support(self, transcript: Transcript, exons: tuple[Span, ...]) -> Transcript:
        segments = self.evidence.protein_segments(
            transcript.sequence, transcript.strand, exons[0][0], exons[-1][1]
        )
        starts, ends = np.array(exons).T[:, :, None]
        frames = (ends - np.cumsum(ends - starts, axis=0) + transcript.phase) % 3
        overlaps = np.minimum(ends, segments.end) - np.maximum(starts, segments.start)
        covered = overlaps[(overlaps > 0) & (frames == segments.frame)].sum()
        return replace(transcript, protein_share=int(covered) / transcript.length)


def _classify_segments(segments: Segments) -> np.ndarray:
    return (
        1
        + assign_bins(segments.best_score, _BITS) * (len(_IDENTITY) + 1)
        + assign_bins(segments.identity, _IDENTITY)
    )


def _classify_points(points: Points, origin: int) -> tuple[np.ndarray, np.ndarray]:
    return points.position - origin, 1 + assign_bins(points.identity, (55, 80)) + 4 * (
        points.terminal_score > 0
    )
