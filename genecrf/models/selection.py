"""Scores the bundled models on a genome, from the `general` network's summary of a sample."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import cast

import numpy as np

from genecrf.crf.constants import UNKNOWN_BASE
from genecrf.crf.windows import MASKED, encode_strand
from genecrf.genes import STRANDS
from genecrf.genome import Genome
from genecrf.models.archive import read_model_archive
from genecrf.models.model import BUNDLED_DIRECTORY, DEFAULT_MODEL, Model, load_model
from genecrf.scorers.network import NetworkScorer
from genecrf.scorers.network_runtime import GatedRuntime, Summary
from genecrf.util.parallel import map_in_order

CLADE_MODELS = ("vertebrate", "invertebrate", "plant", "fungus", "protist", "alga")
# The models that `predict` self-trains. A sample of a vertebrate has too few genes for that.
SELF_TRAINED_MODELS = (DEFAULT_MODEL, *(name for name in CLADE_MODELS if name != "vertebrate"))
SELECTOR_PATH = BUNDLED_DIRECTORY / "selector.model"
WINDOW_LENGTH = 9216
WINDOW_COUNT = 64
MIN_BASE_COUNT = 50_000  # the scores of a smaller sample are too noisy
_PSEUDOCOUNT = 5
MIN_SPECIES_SCORE = 0.5  # at the radius of a species' cluster


def rank_models(genome: Genome, thread_count: int = 1) -> dict[str, float]:
    """Score the bundled models on `genome`, best first: about 1 for its clade or species, and about 0 otherwise.

    A clade's score is a linear regression. A species' score falls with the Mahalanobis distance, so that it is
    low for a genome that is unlike all training species. The result is empty if the sample has fewer than
    MIN_BASE_COUNT known bases.
    """
    windows = [window for window in sample_windows(genome, WINDOW_COUNT) if len(window)]
    if sum(map(len, windows)) < MIN_BASE_COUNT:
        return {}
    features = compute_features(map_in_order(get_feature_runtime().summarize_codes, windows, thread_count))
    with read_model_archive(SELECTOR_PATH, "selector", 1) as (header, arrays):
        whitened = (features - arrays["mean"]) / arrays["deviation"] @ arrays["whitening"]
        distances = np.square(whitened - arrays["centroids"]).sum(axis=1) / arrays["radii"]
        scores = [*whitened @ arrays["weights"] + arrays["bias"], *MIN_SPECIES_SCORE**distances]
        return dict(sorted(zip(header["names"], map(float, scores), strict=True), key=lambda item: -item[1]))


def compute_features(summaries: Iterable[Summary]) -> np.ndarray:
    """Return the means of the pooled `summaries`. Those in and around exons do not depend on the gene density."""
    coarsest_sum, sums, counts = (np.sum(parts, axis=0) for parts in zip(*summaries, strict=True))
    return np.concatenate(
        [coarsest_sum / counts[:2].sum(), sums / (counts[:, None] + _PSEUDOCOUNT)], axis=None
    )


@cache
def load_default_model() -> Model:
    """Return a shared instance of the default model, without evidence scorers."""
    return load_model(DEFAULT_MODEL, with_evidence=False)


def get_feature_runtime() -> GatedRuntime:
    return cast(GatedRuntime, cast(NetworkScorer, load_default_model().scorers[0]).get_runtime())


def sample_windows(genome: Genome, count: int) -> Iterator[np.ndarray]:
    """Yield the codes of at most `count` evenly spaced windows of `genome`, without mask and unknown bases.

    The sequences are taken in the order of their names, so their order in the file has no effect.
    """
    names = sorted(genome.lengths)
    offsets = np.cumsum([0, *map(genome.lengths.__getitem__, names)])
    for index, start in enumerate(range(0, offsets[-1], max(-(-offsets[-1] // count), WINDOW_LENGTH))):
        first, last = np.searchsorted(offsets, (start + 1, start + WINDOW_LENGTH))
        parts = (
            encode_strand(
                genome, name, STRANDS[index % 2], max(start - offset, 0), start + WINDOW_LENGTH - offset
            )
            for name, offset in zip(names[first - 1 : last], offsets[first - 1 : last].tolist(), strict=False)
        )
        codes = np.concatenate(list(parts)) & (MASKED - 1)
        yield codes[codes < UNKNOWN_BASE]
