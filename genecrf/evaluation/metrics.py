"""Sensitivity, precision and F1 of coding bases, exons, transcripts and genes."""

from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np

from genecrf.evaluation.annotation_arrays import AnnotationArrays, encode_annotations
from genecrf.evaluation.input_checks import AnnotationLike, load_annotations
from genecrf.formats.annotations import disable_gc
from genecrf.formats.genomes import GenomeLike
from genecrf.util.intervals import merge_intervals

LEVELS = ("base", "exon", "transcript", "gene")


@dataclass(frozen=True)
class Rates:
    """Sensitivity (`sn`), precision (`sp`, which gene finders call specificity) and F1, in percent."""

    sn: float
    sp: float
    f1: float


@dataclass(frozen=True)
class Accuracy:
    """The rates at each level."""

    base: Rates
    exon: Rates
    transcript: Rates
    gene: Rates

    def as_dict(self) -> dict[str, dict[str, float]]:
        """Return the rates by level, rounded to two decimals."""
        return {
            level: {name: round(rate, 2) for name, rate in rates.items()}
            for level, rates in asdict(self).items()
        }


class MatchFlags(NamedTuple):
    """Axis positions of exons, transcripts or genes, and whether the other annotation has each."""

    positions: np.ndarray
    is_matched: np.ndarray

    def select_rows(self, selection: np.ndarray) -> MatchFlags:
        return MatchFlags(self.positions[selection], self.is_matched[selection])


@disable_gc()
def evaluate(
    reference: AnnotationLike, predicted: AnnotationLike, genome: GenomeLike | None = None
) -> Accuracy:
    """Return the accuracy of `predicted` against `reference`, each an annotation file or an iterable of genes.

    Files are checked as `genecrf eval` checks them: against `genome` (a `Genome` or a path) if it is given,
    and otherwise against each other.
    """
    return compute_accuracy(*encode_annotations(*load_annotations(reference, [predicted], genome)))


def compute_accuracy(reference: AnnotationArrays, predicted: AnnotationArrays) -> Accuracy:
    """Return the accuracy of `predicted` against `reference`."""
    (counts,) = count_by_level(reference, predicted, block_starts=np.zeros(1, int))
    rates = compute_rates(counts).tolist()
    return Accuracy(**{level: Rates(*row) for level, row in zip(LEVELS, rates, strict=True)})


def compute_rates(counts: np.ndarray) -> np.ndarray:
    """Convert the last axis of `counts` from the four columns of `count_matches` to (sn, sp, f1)."""
    matched_reference, reference_total, matched_predicted, predicted_total = np.moveaxis(counts, -1, 0)
    sn = _divide_or_zero(100 * matched_reference, reference_total)
    sp = _divide_or_zero(100 * matched_predicted, predicted_total)
    return np.stack((sn, sp, _divide_or_zero(2 * sn * sp, sn + sp)), axis=-1)


def count_by_level(
    reference: AnnotationArrays, predicted: AnnotationArrays, block_starts: np.ndarray
) -> np.ndarray:
    """Return `count_matches` by block and level. No value of `block_starts` may lie inside a gene."""

    def count_bases(intervals: np.ndarray) -> np.ndarray:
        return _sum_by_block(intervals[:, 0], intervals[:, 1] - intervals[:, 0], block_starts)

    intervals = reference.coding_intervals, predicted.coding_intervals
    reference_bases, predicted_bases = map(count_bases, intervals)
    shared_bases = reference_bases + predicted_bases - count_bases(merge_intervals(np.concatenate(intervals)))
    base = np.column_stack((shared_bases, reference_bases, shared_bases, predicted_bases))
    exon, transcript = (
        count_matches(flag(reference, predicted), flag(predicted, reference), block_starts)
        for flag in (flag_exons, flag_transcripts)
    )
    # A predicted gene that only repeats the transcripts of other genes must not raise precision.
    is_distinct = predicted.flag_genes(predicted.distinct_transcript_indices)
    predicted_genes = flag_genes(predicted, reference).select_rows(is_distinct)
    gene = count_matches(flag_genes(reference, predicted), predicted_genes, block_starts)
    return np.stack((base, exon, transcript, gene), axis=1)


def count_matches(reference: MatchFlags, predicted: MatchFlags, block_starts: np.ndarray) -> np.ndarray:
    """Return for each block the matched and total counts of `reference`, then those of `predicted`."""
    return np.column_stack(
        [
            _sum_by_block(flags.positions, weights, block_starts)
            for flags in (reference, predicted)
            for weights in (flags.is_matched, None)
        ]
    )


def flag_exons(query: AnnotationArrays, target: AnnotationArrays) -> MatchFlags:
    """Flag the distinct exons of `query` that `target` has."""
    return MatchFlags(query.exons[:, 0], query.match_exons(target)).select_rows(query.distinct_exon_indices)


def flag_transcripts(query: AnnotationArrays, target: AnnotationArrays) -> MatchFlags:
    """Flag the distinct transcripts of `query` that `target` has."""
    flags = MatchFlags(query.transcript_spans[:, 0], query.match_transcripts(target))
    return flags.select_rows(query.distinct_transcript_indices)


def flag_genes(query: AnnotationArrays, target: AnnotationArrays) -> MatchFlags:
    """Flag the genes of `query` of which `target` has an isoform."""
    return MatchFlags(query.gene_spans[:, 0], query.match_genes(target))


def _sum_by_block(positions: np.ndarray, weights: np.ndarray | None, block_starts: np.ndarray) -> np.ndarray:
    return np.bincount(np.searchsorted(block_starts, positions, "right") - 1, weights, len(block_starts))


def _divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros(np.shape(numerator)), where=denominator > 0)
