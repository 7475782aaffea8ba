"""The geometry of diagrams of mispredicted loci, with the reference above the predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genecrf.evaluation.annotation_arrays import AnnotationArrays
from genecrf.evaluation.comparison import Comparison
from genecrf.evaluation.error_analysis import OUTCOMES
from genecrf.genes import Gene, Span, Transcript
from genecrf.util.intervals import merge_intervals

_DIAGRAMS_PER_OUTCOME = 3
_MAX_ROWS_PER_TRACK = 4
_MAX_LINEAR_GAP = 80  # the width of a longer gap between exons is logarithmic in its length


class ExonBox(NamedTuple):
    left: float  # in percent of the diagram's width
    right: float
    span: Span
    is_matched: bool  # in the reference or, for a reference exon, in any prediction


class TranscriptGlyph(NamedTuple):
    transcript: Transcript
    left: float
    right: float
    boxes: list[ExonBox]


class DiagramTrack(NamedTuple):
    rows: list[list[TranscriptGlyph]]
    omitted_count: int
    outcome: str


@dataclass(frozen=True)
class LocusDiagram:
    gene: Gene
    start: int
    end: int
    highlight: list[float]  # the ends of `gene`, in percent
    tracks: list[DiagramTrack]  # the reference, then each prediction


def sample_error_diagrams(
    comparison: Comparison, outcome_codes: Sequence[np.ndarray]
) -> dict[str, list[LocusDiagram]]:
    """Return a seeded sample of each error type. `outcome_codes` has `classify_genes` for each prediction."""
    annotations = [comparison.reference, *(prediction.arrays for prediction in comparison.predictions)]
    codes = np.array(outcome_codes)
    rng = np.random.default_rng(0)
    diagrams: dict[str, list[LocusDiagram]] = {}
    for code, outcome in enumerate(OUTCOMES[1:], 1):
        candidates = np.flatnonzero((codes == code).any(axis=0))
        diagrams[outcome] = [
            _build_diagram(annotations, annotations[0], index, ["", *(OUTCOMES[i] for i in codes[:, index])])
            for index in rng.permutation(candidates)[:_DIAGRAMS_PER_OUTCOME].tolist()
        ]
    wrong_genes = [
        (prediction.arrays, index)
        for prediction in comparison.predictions
        for index in np.flatnonzero(prediction.errors.wrong).tolist()
    ]
    diagrams["Wrong"] = [
        _build_diagram(
            annotations, source, index, ["Wrong" if arrays is source else "" for arrays in annotations]
        )
        for source, index in (
            wrong_genes[i] for i in rng.permutation(len(wrong_genes))[:_DIAGRAMS_PER_OUTCOME]
        )
    ]
    return {outcome: sample for outcome, sample in diagrams.items() if sample}


def _build_diagram(
    annotations: Sequence[AnnotationArrays], source: AnnotationArrays, index: int, outcomes: Sequence[str]
) -> LocusDiagram:
    """Lay out the strand of gene `index` of `source`, over the span of the transcripts that overlap it."""
    gene, axis_span = source.genes[index], source.gene_spans[index]
    overlapping = [
        transcript for arrays in annotations for transcript in _find_overlapping(arrays, *axis_span)
    ]
    start = min(transcript.start for transcript in overlapping)
    end = max(transcript.end for transcript in overlapping)
    axis_offset = axis_span[0] - gene.start
    track_transcripts = [
        _find_overlapping(arrays, start + axis_offset, end + axis_offset) for arrays in annotations
    ]
    reference_exons, *exons_by_prediction = (
        {exon for transcript in transcripts for exon in transcript.exons if exon[0] < end and exon[1] > start}
        for transcripts in track_transcripts
    )
    predicted_exons = set().union(*exons_by_prediction)
    visible_exons = reference_exons | predicted_exons
    positions, percents = _compute_scale(merge_intervals(np.clip(list(visible_exons), start, end)))

    def build_glyph(transcript: Transcript, matching_exons: set[Span]) -> TranscriptGlyph:
        extents = np.interp(transcript.exons, positions, percents).round(2).tolist()
        boxes = [
            ExonBox(left, right, exon, exon in matching_exons)
            for (left, right), exon in zip(extents, transcript.exons, strict=True)
            if exon in visible_exons
        ]
        return TranscriptGlyph(transcript, extents[0][0], extents[-1][1], boxes)

    tracks = []
    for track_index, (transcripts, outcome) in enumerate(zip(track_transcripts, outcomes, strict=True)):
        matching_exons = reference_exons if track_index else predicted_exons
        rows = [
            [build_glyph(transcript, matching_exons) for transcript in row] for row in _pack_rows(transcripts)
        ]
        tracks.append(DiagramTrack(rows, len(transcripts) - sum(map(len, rows)), outcome))
    return LocusDiagram(
        gene, start, end, np.interp((gene.start, gene.end), positions, percents).tolist(), tracks
    )


def _find_overlapping(arrays: AnnotationArrays, start: int, end: int) -> list[Transcript]:
    spans = arrays.transcript_spans
    return [arrays.transcripts[i] for i in np.flatnonzero((spans[:, 0] < end) & (spans[:, 1] > start))]


def _compute_scale(coding_intervals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return positions and their offsets in percent. On a linear scale, mammalian exons would be invisible."""
    positions = coding_intervals.ravel()
    widths = np.diff(positions).astype(float)
    gaps = widths[1::2]
    is_long = gaps > _MAX_LINEAR_GAP
    gaps[is_long] = _MAX_LINEAR_GAP * (1 + np.log(gaps[is_long] / _MAX_LINEAR_GAP))
    return positions, 100 * np.r_[0, np.cumsum(widths)] / widths.sum()


def _pack_rows(transcripts: Sequence[Transcript]) -> list[list[Transcript]]:
    rows: list[list[Transcript]] = [[] for _ in range(_MAX_ROWS_PER_TRACK)]
    for transcript in sorted(transcripts, key=lambda transcript: transcript.start):
        for row in rows:
            if not row or row[-1].end < transcript.start:
                row.append(transcript)
                break
    return [row for row in rows if row]
