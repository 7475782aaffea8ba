"""Accuracy by exon type, by CDS length and by maximum intron length."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from genecrf.evaluation.annotation_arrays import AnnotationArrays
from genecrf.evaluation.bootstrap import Interval
from genecrf.evaluation.comparison import Comparison
from genecrf.evaluation.metrics import MatchFlags, count_matches, flag_exons, flag_genes
from genecrf.genes import Transcript

_EXON_TYPES = ("single", "first", "last", "internal")
_MIN_CDS_LENGTHS = {"< 300": 0, "300–1k": 300, "1–2k": 1000, "2–4k": 2000, "≥ 4k": 4000}
_MIN_INTRON_LENGTHS = {"none": 0, "< 200": 1, "200–1k": 200, "1–10k": 1000, "≥ 10k": 10_000}


@dataclass(frozen=True)
class Stratum:
    """One class of exons or genes, with the rates of each prediction."""

    label: str
    reference_count: int
    sn: list[float]
    sp: list[float]
    f1: list[Interval]


def stratify_by_exon_type(comparison: Comparison) -> list[Stratum]:
    """Return the exon accuracy of `comparison` for single, first, last and internal exons."""
    return _evaluate_strata(comparison, _EXON_TYPES, flag_exons, _classify_exons)


def stratify_by_cds_length(comparison: Comparison) -> list[Stratum]:
    """Return the gene accuracy of `comparison` by the CDS length of the primary transcript."""
    return _stratify_genes(comparison, _MIN_CDS_LENGTHS, lambda transcript: transcript.length)


def stratify_by_intron_length(comparison: Comparison) -> list[Stratum]:
    """Return the gene accuracy of `comparison` by the longest intron of the primary transcript."""
    return _stratify_genes(comparison, _MIN_INTRON_LENGTHS, _get_max_intron_length)


def _get_max_intron_length(transcript: Transcript) -> int:
    return max((end - start for start, end in transcript.introns), default=0)


def _classify_exons(arrays: AnnotationArrays) -> np.ndarray:
    """Return each distinct exon's index in _EXON_TYPES, in the first transcript that has it."""
    exons = arrays.exons[arrays.distinct_exon_indices]
    parents = arrays.transcript_of_exon[arrays.distinct_exon_indices]
    has_left_intron, has_right_intron = (exons != arrays.transcript_spans[parents]).T
    return np.where(
        arrays.is_plus_strand[parents],
        has_right_intron + 2 * has_left_intron,
        has_left_intron + 2 * has_right_intron,
    )


def _stratify_genes(
    comparison: Comparison, min_sizes: dict[str, int], get_size: Callable[[Transcript], int]
) -> list[Stratum]:
    def classify_genes(arrays: AnnotationArrays) -> np.ndarray:
        sizes = [get_size(gene.primary_transcript) for gene in arrays.genes]
        return np.searchsorted(list(min_sizes.values()), sizes, "right") - 1

    return _evaluate_strata(comparison, list(min_sizes), flag_genes, classify_genes)


def _evaluate_strata(
    comparison: Comparison,
    labels: Sequence[str],
    flag_features: Callable[[AnnotationArrays, AnnotationArrays], MatchFlags],
    classify_features: Callable[[AnnotationArrays], np.ndarray],
) -> list[Stratum]:
    """Evaluate each class that the reference has. `classify_features` returns indices in `labels`."""
    reference, bootstrap = comparison.reference, comparison.bootstrap
    reference_classes = classify_features(reference)
    predictions = [
        (flag_features(reference, arrays), flag_features(arrays, reference), classify_features(arrays))
        for arrays in (prediction.arrays for prediction in comparison.predictions)
    ]
    strata = []
    for index, reference_count in zip(*np.unique(reference_classes, return_counts=True), strict=True):
        samples = [
            bootstrap.resample_counts(
                count_matches(
                    reference_flags.select_rows(reference_classes == index),
                    predicted_flags.select_rows(predicted_classes == index),
                    bootstrap.block_starts,
                )
            )
            for reference_flags, predicted_flags, predicted_classes in predictions
        ]
        sn, sp, _ = np.array([rates[0] for rates in samples]).T.tolist()
        f1 = [Interval.from_samples(rates[:, -1]) for rates in samples]
        strata.append(Stratum(labels[index], int(reference_count), sn, sp, f1))
    return strata
