"""95% confidence intervals from resampled loci. Genes that overlap, in any annotation, are sampled together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genecrf.evaluation.annotation_arrays import AnnotationArrays, encode_annotations
from genecrf.evaluation.metrics import LEVELS, compute_rates, count_by_level
from genecrf.genes import Gene
from genecrf.util.intervals import merge_intervals

_REPLICATE_COUNT = 2000
_MAX_BLOCK_COUNT = 1000  # with more loci than this, adjacent loci share a block, which bounds the cost


class Interval(NamedTuple):
    """An observed value and its 95% confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def from_samples(cls, samples: np.ndarray) -> Interval:
        """Summarise `samples`: the observed value, followed by its replicates."""
        return cls(float(samples[0]), *np.percentile(samples[1:], (2.5, 97.5)).tolist())


class Bootstrap:
    """One seeded set of replicates, shared by all predictions so that their differences are paired."""

    def __init__(self, reference: AnnotationArrays, predictions: Sequence[AnnotationArrays]) -> None:
        self._reference = reference
        loci = merge_intervals(np.concatenate([arrays.gene_spans for arrays in (reference, *predictions)]))
        block_count = max(1, min(len(loci), _MAX_BLOCK_COUNT))
        self.block_starts = np.r_[0, loci[np.arange(1, block_count) * len(loci) // block_count, 0]]
        probabilities = np.full(block_count, 1 / block_count)
        replicates = np.random.default_rng(0).multinomial(block_count, probabilities, _REPLICATE_COUNT)
        self._weights = np.vstack((np.ones(block_count), replicates))

    def resample_counts(self, counts: np.ndarray) -> np.ndarray:
        """Convert `counts` by block to rates: first the observed ones, then those of each replicate."""
        return compute_rates(np.tensordot(self._weights, counts, axes=1))

    def resample_levels(self, predicted: AnnotationArrays) -> np.ndarray:
        """Return the rates of `predicted` by sample, level and (sn, sp, f1)."""
        return self.resample_counts(count_by_level(self._reference, predicted, self.block_starts))


def paired_interval(
    reference: Sequence[Gene], first: Sequence[Gene], second: Sequence[Gene], level: str = "gene"
) -> Interval:
    """Return the F1 of `second` minus that of `first` at `level`, in points, both against `reference`."""
    reference_arrays, *predictions = encode_annotations(reference, first, second)
    first_samples, second_samples = map(Bootstrap(reference_arrays, predictions).resample_levels, predictions)
    return Interval.from_samples((second_samples - first_samples)[:, LEVELS.index(level), -1])
