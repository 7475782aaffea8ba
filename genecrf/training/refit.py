"""Refits score scales and length scores on complete regions, with the network frozen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from genecrf.crf import length_scores
from genecrf.crf.constants import INTRON, SITE_COLUMNS, START_COLUMN, SiteType
from genecrf.crf.grammar import Grammar
from genecrf.models.model import Model
from genecrf.scorers.network import UNIT_SCALE, NetworkScorer
from genecrf.scorers.start_context import StartContextScorer
from genecrf.training.config import DEFAULT_CONFIG, RefitConfig
from genecrf.training.data.examples import Example, generate_examples
from genecrf.training.data.splits import DatasetSplit
from genecrf.training.likelihood import SiteTables, compute_site_gradient, drop_outlier_loci
from genecrf.training.linear.objective import Objective
from genecrf.training.thresholds import compute_posterior_thresholds
from genecrf.util.lbfgs import minimize_lbfgs
from genecrf.util.parallel import map_in_order

# The columns that share a scale: coding, intron, start, stop, donor and acceptor.
_SCALE_GROUPS = (slice(0, INTRON), slice(INTRON, INTRON + 1), *SITE_COLUMNS)
# A global scale, which also multiplies the length scores, precedes the scales of the groups.
_SCALE_COUNT = 1 + len(_SCALE_GROUPS)
_SCALE_STEP_SIZES = (0.4, *[0.15] * len(_SCALE_GROUPS))
# The groups' penalty is high, because the network was trained with equal scales.
_SCALE_PENALTIES = (4.0, *[200.0] * len(_SCALE_GROUPS))
_MEAN_SCALE = 0.5  # about calibrated on new DNA, and what the evidence weights expect
_LENGTH_PENALTY = 4.0
_THRESHOLD_HEADROOM = 2.0  # so that the fit also sees the sites just below the previous thresholds


def refit_model(
    model: Model, splits: Sequence[DatasetSplit], threads: int, config: RefitConfig = DEFAULT_CONFIG.refit
) -> Model:
    """Return `model` with its network's scales, length scores, thresholds and start context fitted on `splits`."""
    network, grammar = model.scorers[0], splits[0].grammar
    assert isinstance(network, NetworkScorer)
    model = replace(
        model,
        scorers=[initial_network := replace(network, scale=_MEAN_SCALE * UNIT_SCALE)],
        lengths=model.lengths * _MEAN_SCALE / float(network.scale.mean()),
        thresholds=model.thresholds * _MEAN_SCALE / network.scale - _THRESHOLD_HEADROOM,
    )
    tables = list(map_in_order(Example.scan_sites, _sample_examples(splits, model, config), threads))
    inliers = [drop_outlier_loci(pair, grammar, model.lengths, config.max_site_error) for pair in tables]
    scales, length_weights = _fit_scales_and_lengths(inliers, grammar, model.lengths, config, threads)
    # Without outliers, the fit is overconfident. A common factor does not change the best path.
    scales, length_weights = scales / scales.mean(), length_weights / scales.mean()
    scaled_tables = (_scale_sites(pair.unconstrained, scales) for pair in tables)
    column_scales = np.repeat(scales, [group.stop - group.start for group in _SCALE_GROUPS])
    start_context = StartContextScorer()
    model = replace(
        model,
        scorers=[
            replace(network, scale=initial_network.scale * column_scales.astype(np.float32)),
            start_context,
        ],
        lengths=length_weights,
        thresholds=compute_posterior_thresholds(scaled_tables, grammar, length_weights, config, threads),
    )
    Objective([start_context], _sample_examples(splits, model, config), threads).fit(config.step_count)
    model.thresholds[START_COLUMN] += start_context.weights.min()  # so that the new scorer drops no start
    return model


def _sample_examples(splits: Sequence[DatasetSplit], model: Model, config: RefitConfig) -> Iterator[Example]:
    for split in splits:
        yield from generate_examples(split.sample_regions(config.max_base_count / len(splits)), model)


def _scale_sites(sites: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return a copy of `sites` with each group of scores multiplied by its entry of `scales`."""
    scale_by_type = np.ones(len(SiteType), np.float32)
    scale_by_type[:4] = scales[2:]
    scaled = sites.view(np.uint8).copy().view(sites.dtype)  # faster than a copy field by field
    scaled["content"] *= scales[[0, 0, 0, 1]].astype(np.float32)
    scaled["score"] *= scale_by_type[sites["type"], None]
    return scaled


def _fit_scales_and_lengths(
    tables: Sequence[SiteTables],
    grammar: Grammar,
    initial_lengths: np.ndarray,
    config: RefitConfig,
    threads: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the scale of each group and the length weights that maximise the likelihood of `tables`."""

    def unpack_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        global_scale = np.exp(weights[0])
        return (
            global_scale * np.exp(weights[1:_SCALE_COUNT]),
            length_scores.apply_adjustment(global_scale * initial_lengths, weights[_SCALE_COUNT:]),
        )

    def compute_objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scales, length_weights = unpack_weights(weights)

        def compute_gradient(pair: SiteTables) -> tuple[float, np.ndarray]:
            scaled_pair = SiteTables(*(_scale_sites(sites, scales) for sites in pair))
            gradient, sites = compute_site_gradient(scaled_pair, grammar, length_weights), pair.unconstrained
            by_state = np.einsum("sk,sk->k", gradient.occupancy, sites["content"])
            by_site = np.einsum("sk,sk->s", gradient.marginals, sites["score"])
            by_type = np.bincount(sites["type"], by_site, len(SiteType))
            by_group = scales * np.array([by_state[:3].sum(), by_state[3], *by_type[:4]])
            global_gradient = by_group.sum() + np.exp(weights[0]) * gradient.lengths @ initial_lengths
            scale_gradient = np.array([global_gradient, *by_group])
            length_gradient = length_scores.compute_adjustment_gradient(gradient.lengths)
            return gradient.loss, np.concatenate([scale_gradient, length_gradient])

        losses, gradients = zip(*map_in_order(compute_gradient, tables, threads), strict=True)
        return sum(losses), np.sum(gradients, axis=0)

    length_step_sizes = length_scores.get_step_scales()
    weights = minimize_lbfgs(
        compute_objective,
        np.zeros(_SCALE_COUNT + len(length_step_sizes)),
        l2=np.concatenate([_SCALE_PENALTIES, np.full(len(length_step_sizes), _LENGTH_PENALTY)]),
        max_steps=config.step_count,
        scale=np.concatenate([_SCALE_STEP_SIZES, length_step_sizes]),
        tolerance=1e-4,
    )
    return unpack_weights(weights)
