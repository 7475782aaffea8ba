"""Classification of the genes that were not predicted exactly."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from genecrf.evaluation.annotation_arrays import AnnotationArrays
from genecrf.util.intervals import merge_intervals


class Outcome(StrEnum):
    """How a reference gene was predicted. The values are the labels in the report."""

    EXACT = "Exact"
    START_DIFFERS = "Start differs"
    INTERNAL_EXONS_DIFFER = "Internal exons differ"
    STOP_DIFFERS = "Stop differs"
    BOTH_ENDS_DIFFER = "Both ends differ"
    SPLIT = "Split"
    FUSED = "Fused"
    MISSED = "Missed"


OUTCOMES = tuple(Outcome)


@dataclass(frozen=True, kw_only=True)
class PredictionErrors:
    """Flags by gene, named as in the JSON output. No exact gene is flagged.

    Two genes overlap if they share a coding base on one strand.
    """

    missed: np.ndarray  # reference genes that overlap no prediction
    wrong: np.ndarray  # predicted genes that overlap no reference gene
    split: np.ndarray  # reference genes that overlap several predicted loci
    fused: np.ndarray  # predicted genes that overlap several reference loci

    def count_genes(self) -> dict[str, int]:
        """Return the number of flagged genes by error type."""
        return {name: int(flags.sum()) for name, flags in vars(self).items()}


def find_errors(reference: AnnotationArrays, predicted: AnnotationArrays) -> PredictionErrors:
    """Flag the missed and split genes of `reference`, and the wrong and fused genes of `predicted`."""
    missed, split = _flag_overlaps(reference, predicted)
    wrong, fused = _flag_overlaps(predicted, reference)
    return PredictionErrors(
        missed=missed,
        wrong=wrong,
        split=split & ~reference.match_genes(predicted),
        fused=fused & ~predicted.match_genes(reference),
    )


def classify_genes(
    reference: AnnotationArrays, predicted: AnnotationArrays, errors: PredictionErrors
) -> np.ndarray:
    """Return the index in OUTCOMES of each gene of `reference`, given `predicted` and its `errors`."""
    has_same_start, has_same_stop = (
        reference.flag_genes(np.isin(*positions))
        for positions in zip(_get_starts_and_stops(reference), _get_starts_and_stops(predicted), strict=True)
    )
    fused_exons = merge_intervals(predicted.exons[errors.fused[predicted.gene_of_exon]])
    first_index, end_index = _find_overlapping_range(reference, fused_exons)
    conditions = {  # in order of priority
        Outcome.EXACT: reference.match_genes(predicted),
        Outcome.MISSED: errors.missed,
        Outcome.SPLIT: errors.split,
        Outcome.FUSED: first_index < end_index,
        Outcome.INTERNAL_EXONS_DIFFER: has_same_start & has_same_stop,
        Outcome.START_DIFFERS: has_same_stop,
        Outcome.STOP_DIFFERS: has_same_start,
    }
    indices = [OUTCOMES.index(outcome) for outcome in conditions]
    return np.select(list(conditions.values()), indices, OUTCOMES.index(Outcome.BOTH_ENDS_DIFFER))


def _flag_overlaps(query: AnnotationArrays, target: AnnotationArrays) -> tuple[np.ndarray, np.ndarray]:
    """Return for each gene of `query` whether it overlaps no locus of `target`, and whether several."""
    first_index, end_index = _find_overlapping_range(query, target.coding_intervals)
    overlaps = first_index < end_index
    # Count loci, not genes: isoforms that a file does not group must not count as parts of a split gene.
    locus_starts = merge_intervals(target.gene_spans)[:, 0]
    locus_of_interval = np.searchsorted(locus_starts, target.coding_intervals[:, 0], "right")
    overlaps_several = np.zeros_like(overlaps)
    overlaps_several[overlaps] = (
        locus_of_interval[first_index[overlaps]] != locus_of_interval[end_index[overlaps] - 1]
    )
    return ~overlaps, overlaps_several


def _find_overlapping_range(arrays: AnnotationArrays, intervals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return for each gene the half-open index range of the sorted `intervals` that its exons overlap."""
    first_index = np.searchsorted(intervals[:, 1], arrays.exons[:, 0], "right")
    end_index = np.searchsorted(intervals[:, 0], arrays.exons[:, 1], "left")
    overlaps = first_index < end_index
    return (
        arrays.reduce_by_gene(np.minimum, np.where(overlaps, first_index, len(intervals))),
        arrays.reduce_by_gene(np.maximum, np.where(overlaps, end_index, 0)),
    )


def _get_starts_and_stops(arrays: AnnotationArrays) -> np.ndarray:
    spans = arrays.transcript_spans
    return np.where(arrays.is_plus_strand[:, None], spans, spans[:, ::-1]).T
