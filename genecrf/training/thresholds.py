"""Score thresholds, below which candidate sites do not enter the lattice."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from genecrf.crf.constants import COLUMNS, KEEP_ALL_SITES, SITE_COLUMNS
from genecrf.crf.grammar import Grammar
from genecrf.crf.lattice import solve_lattice
from genecrf.crf.windows import Windows
from genecrf.models.model import Model
from genecrf.scorers.base import Scorer, compute_scores
from genecrf.training.config import DEFAULT_CONFIG, RefitConfig
from genecrf.training.data.examples import generate_examples
from genecrf.training.data.splits import DatasetSplit
from genecrf.util.parallel import map_in_order

_RETAINED_FRACTIONS = (0.24, 0.24, 0.12, 0.12)  # of starts, stops, donors and acceptors
_MIN_MARGINAL = 1e-7


def compute_rank_thresholds(scorer: Scorer, windows: Windows) -> np.ndarray:
    """Return loose thresholds, which retain the sites of `windows` that `scorer` ranks highest."""
    scores = compute_scores([scorer], windows).reshape(-1, COLUMNS)
    thresholds = KEEP_ALL_SITES.copy()
    for indices, columns, fraction in zip(windows.candidates, SITE_COLUMNS, _RETAINED_FRACTIONS, strict=True):
        if len(indices):
            thresholds[columns] = np.quantile(scores[indices, columns].max(axis=1), 1 - fraction)
    return thresholds


def compute_posterior_thresholds(
    tables: Iterable[np.ndarray],
    grammar: Grammar,
    length_weights: np.ndarray,
    config: RefitConfig,
    threads: int,
) -> np.ndarray:
    """Return the scores below which the sites of `tables` have `config.dropped_posterior_fraction` of the posterior."""

    def list_probable_sites(sites: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        marginals = solve_lattice(sites, grammar, length_weights).marginals
        rows, phases = np.nonzero(marginals > _MIN_MARGINAL)
        return sites["type"][rows], sites["score"][rows, phases], marginals[rows, phases]

    results = map_in_order(list_probable_sites, tables, threads)
    site_types, scores, posteriors = map(np.concatenate, zip(*results, strict=True))
    thresholds = KEEP_ALL_SITES.copy()
    for site_type, columns in enumerate(SITE_COLUMNS):
        if (has_type := site_types == site_type).any():
            thresholds[columns] = np.quantile(
                scores[has_type],
                config.dropped_posterior_fraction,
                weights=posteriors[has_type],
                method="inverted_cdf",
            )
    return thresholds


def fit_thresholds(
    model: Model, splits: Sequence[DatasetSplit], threads: int, config: RefitConfig = DEFAULT_CONFIG.refit
) -> Model:
    """Return `model` with thresholds computed from its posteriors on `splits`."""
    tables = (
        example.scan_sites().unconstrained for split in splits for example in generate_examples(split, model)
    )
    thresholds = compute_posterior_thresholds(tables, splits[0].grammar, model.lengths, config, threads)
    return replace(model, thresholds=thresholds)
