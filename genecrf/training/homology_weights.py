"""Fits the homology scorer by stochastic gradient descent, with the DNA scores frozen.

The features and the site tables are computed once, so that a step costs two lattice passes and no per-base work.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from genecrf.crf.constants import COLUMNS, INTRON, KEEP_SITE, SITE_COLUMNS, SiteType
from genecrf.crf.grammar import Grammar
from genecrf.crf.lattice import solve_lattice
from genecrf.crf.sites import scan_sites
from genecrf.evidence.reading import Evidence
from genecrf.models.model import Model
from genecrf.scorers.base import compute_dna_scores
from genecrf.scorers.evidence_base import ScoreWindow
from genecrf.scorers.homology import HomologyScorer, run_networks
from genecrf.scorers.window_features import RunInputs, SiteInputs, expand_ranges
from genecrf.training.data.examples import Example, generate_examples
from genecrf.training.data.splits import DatasetSplit
from genecrf.training.likelihood import (
    SiteTables,
    compute_site_gradient,
    find_locus_starts,
    scan_site_tables,
    subtract_solutions,
)

log = logging.getLogger(__name__)

_MIN_POSTERIOR = 1e-5
_ONLY_FLAGGED_SITES = np.full(COLUMNS, np.inf, np.float32)
_SCORED_ON_LAST_BASE = (SiteType.STOP, SiteType.ACCEPTOR)


@dataclass(frozen=True)
class HomologyTrainingConfig:
    epoch_count: int = 6
    batch_size: int = 8
    learning_rate: float = 0.006
    weight_decay: float = 0.1
    max_gradient_norm: float = 30.0  # of one example; an annotation error can have a very large one
    # After the first epochs, a locus is weighted by this power of its probability. The loss then approaches the
    # expected number of wrong genes, and ignores the loci that no evidence could correct.
    robustness: float = 0.3
    likelihood_epoch_count: int = 2
    retention: float = 3.0  # the extra weight of a locus that the DNA scores alone get right
    run_scale: float = 0.6  # after fitting: at full strength, run scores remove exact genes of other species
    seed: int = 0


class HomologyExample(NamedTuple):
    """The site tables of some windows under the DNA scores, and where the scorer's outputs enter them."""

    tables: SiteTables
    grammar: Grammar
    length_weights: np.ndarray
    sites: SiteInputs  # `positions` are rows of the tables, and `columns` are phases
    runs: RunInputs
    overlaps: sparse.csr_array  # [table row, run]: the run's bases between that site and the previous one
    dna_errors: np.ndarray  # for each table row, the error of its posterior under the DNA scores alone


def generate_homology_examples(
    split: DatasetSplit, model: Model, evidence_sets: Sequence[Evidence]
) -> Iterator[tuple[int, HomologyExample]]:
    """Yield the examples of `split` under the DNA scores of `model`, each with its index in `evidence_sets`."""
    model = replace(model, scorers=[*model.bind_evidence(None).scorers, HomologyScorer()])
    bound_models = [model.bind_evidence(evidence) for evidence in evidence_sets]
    for example in generate_examples(replace(split, evidence=None), model):
        dna_scores = compute_dna_scores(example.model.scorers, example.windows)
        example = _keep_probable_sites(example, dna_scores)
        for index, bound_model in enumerate(bound_models):
            if homology_example := _build_example(example._replace(model=bound_model), dna_scores):
                yield index, homology_example


def _keep_probable_sites(example: Example, dna_scores: np.ndarray) -> Example:
    """Flag the sites that matter under `dna_scores`. Most that pass the model's thresholds do not."""
    windows, label_mask = example.windows, example.label_mask.copy()
    sites = scan_sites(windows, dna_scores, example.model.thresholds)
    posteriors = solve_lattice(sites, windows.grammar, example.model.lengths).marginals.sum(axis=1)
    sites = sites[(sites["type"] <= SiteType.ACCEPTOR) & (posteriors >= _MIN_POSTERIOR)]
    origins = np.array([location.origin for location in windows.locations])[sites["sequence_index"]]
    positions = sites["position"] - origins - np.isin(sites["type"], _SCORED_ON_LAST_BASE)
    label_mask[sites["sequence_index"], positions] |= KEEP_SITE
    return example._replace(label_mask=label_mask)


def _build_example(example: Example, dna_scores: np.ndarray) -> HomologyExample | None:
    windows, label_mask, scorer = example.windows, example.label_mask.copy(), example.model.scorers[-1]
    if not isinstance(scorer, HomologyScorer):
        return None
    features = {}
    for row, location in enumerate(windows.locations):
        window = ScoreWindow(windows, row, location, dna_scores[row], dna_scores[row], False)
        if (inputs := scorer.compute_features(window)) and len(inputs[1].starts):
            features[row] = inputs
            label_mask[row, inputs[0].positions] |= KEEP_SITE
    if not features:
        return None
    tables = scan_site_tables(windows, dna_scores, _ONLY_FLAGGED_SITES, label_mask)
    site_parts, run_parts, overlap_parts = [], [], []
    for row, (sites, runs) in features.items():
        table_rows = np.flatnonzero(tables.unconstrained["sequence_index"] == row)
        table = tables.unconstrained[table_rows]
        origin = windows.locations[row].origin
        positions = table["position"] - origin
        site_parts.append(_index_sites(sites, table_rows, positions, table["type"]))
        run_parts.append(runs._replace(frames=(runs.frames + origin) % 3))
        firsts = np.maximum(positions.searchsorted(runs.starts, "right"), 1)
        owners, indices = expand_ranges(
            firsts, np.minimum(positions.searchsorted(runs.ends) + 1, len(positions))
        )
        lengths = np.minimum(positions[indices], runs.ends[owners]) - np.maximum(
            positions[indices - 1], runs.starts[owners]
        )
        shape = (len(tables.unconstrained), len(runs.starts))
        overlap_parts.append(
            sparse.coo_array((lengths.astype(np.float32), (table_rows[indices], owners)), shape)
        )
    return HomologyExample(
        tables,
        windows.grammar,
        example.model.lengths,
        SiteInputs(*map(np.concatenate, zip(*site_parts, strict=True))),
        RunInputs(*map(np.concatenate, zip(*run_parts, strict=True))),
        sparse.hstack(overlap_parts, format="csr"),
        np.abs(compute_site_gradient(tables, windows.grammar, example.model.lengths).marginals).sum(axis=1),
    )


def _index_sites(
    sites: SiteInputs, table_rows: np.ndarray, positions: np.ndarray, types: np.ndarray
) -> SiteInputs:
    """Replace the positions and columns of `sites` by table rows and phases. Drop those that are not in the table."""
    first_columns = np.array([columns.start for columns in SITE_COLUMNS])
    site_types = first_columns.searchsorted(sites.columns, "right") - 1
    keys = (sites.positions + np.isin(site_types, _SCORED_ON_LAST_BASE)) * len(SiteType) + site_types
    table_keys = positions * len(SiteType) + types
    order = table_keys.argsort()
    indices = order.take(table_keys.searchsorted(keys, sorter=order), mode="clip")
    sites = sites._replace(positions=table_rows[indices], columns=sites.columns - first_columns[site_types])
    return SiteInputs(*(array[table_keys[indices] == keys] for array in sites))


def score_tables(
    example: HomologyExample, weights: np.ndarray
) -> tuple[SiteTables, Callable[[np.ndarray, np.ndarray], np.ndarray]]:
    """Add the scores under `weights` to the tables of `example`. Also return the map from their gradient to its own."""
    sites, runs = example.sites, example.runs
    output = run_networks(weights, sites, runs)
    # A run's columns 0, 1 and 2 are its own frame and the two others.
    states = np.column_stack([(runs.frames[:, None] - np.arange(3)) % 3, np.full(len(runs.frames), INTRON)])
    state_scores = np.empty(states.shape)
    np.put_along_axis(state_scores, states, output.run_scores[:, : INTRON + 1], axis=1)
    content = example.tables.unconstrained["content"] + example.overlaps @ state_scores
    scores = example.tables.unconstrained["score"].copy()
    np.add.at(scores, (sites.positions, sites.columns), output.site_scores.astype(np.float32))
    tables = SiteTables(*(table.view(np.uint8).copy().view(table.dtype) for table in example.tables))
    for table in tables:
        table["content"], table["score"] = content, scores

    def backpropagate(occupancy: np.ndarray, marginals: np.ndarray) -> np.ndarray:
        run_gradient = np.zeros((len(states), COLUMNS))
        run_gradient[:, : INTRON + 1] = np.take_along_axis(example.overlaps.T @ occupancy, states, axis=1)
        return output.backpropagate(marginals[sites.positions, sites.columns], run_gradient)

    return tables, backpropagate


def compute_example_gradient(
    example: HomologyExample, weights: np.ndarray, robustness: float = 0, retention: float = 0
) -> tuple[float, np.ndarray]:
    """Return the loss of `example` under `weights`, and its gradient with loci weighted as in the config."""
    tables, backpropagate = score_tables(example, weights)
    unconstrained, constrained = (
        solve_lattice(table, example.grammar, example.length_weights) for table in tables
    )
    gradient = subtract_solutions(unconstrained, constrained)
    # The probability of a locus is estimated by that of its worst site.
    starts = find_locus_starts(unconstrained, constrained)
    errors, dna_errors = (
        np.maximum.reduceat(values, starts)
        for values in (np.abs(gradient.marginals) @ np.ones(3), example.dna_errors)
    )
    locus_weights = np.maximum(1 - errors, 1e-6) ** robustness * (1 + retention * (dna_errors < 0.5))
    site_weights = np.repeat(locus_weights, np.diff(starts, append=len(gradient.marginals)))[:, None]
    return gradient.loss, backpropagate(gradient.occupancy * site_weights, gradient.marginals * site_weights)


def fit_homology_scorer(
    examples: Sequence[HomologyExample], config: HomologyTrainingConfig
) -> HomologyScorer:
    """Minimise the loss of `examples` with AdamW, and a learning rate that decays linearly to 0."""
    scorer, rng = HomologyScorer(seed=config.seed), np.random.default_rng(config.seed)
    weights = scorer.weights
    mean, variance = np.zeros((2, len(weights)))
    batch_count, step = -(-len(examples) // config.batch_size), 0
    for epoch in range(config.epoch_count):
        total_loss, robustness = 0.0, config.robustness * (epoch >= config.likelihood_epoch_count)
        for batch in np.array_split(rng.permutation(len(examples)), batch_count):
            gradient = np.zeros(len(weights))
            for index in batch:
                loss, example_gradient = compute_example_gradient(
                    examples[int(index)], weights, robustness, config.retention
                )
                gradient += example_gradient / max(
                    np.linalg.norm(example_gradient) / config.max_gradient_norm, 1
                )
                total_loss += loss
            rate = config.learning_rate * (1 - step / (config.epoch_count * batch_count))
            step += 1
            mean += 0.1 * (gradient - mean)
            variance += 0.01 * (gradient**2 - variance)
            update = mean / (1 - 0.9**step) / (np.sqrt(variance / (1 - 0.99**step)) + 1e-6)
            weights -= rate * (update + config.weight_decay * weights)
        log.info("Epoch %d: loss %.0f", epoch + 1, total_loss)
    scorer.scale_run_scores(config.run_scale)
    return scorer
