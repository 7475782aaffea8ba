"""The likelihood of run features' weights on fixed site tables. It reads no per-base scores while it is optimized."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from genecrf.crf.constants import COLUMNS, INTRON, KEEP_SITE, SITE_COLUMNS, UNKNOWN_BASE, SiteType
from genecrf.crf.grammar import Grammar
from genecrf.crf.lattice import solve_lattice
from genecrf.crf.sites import scan_sites
from genecrf.scorers.base import add_evidence_scores, collect_intron_hints
from genecrf.scorers.evidence_base import ScoreWindow
from genecrf.scorers.introns import IntronScorer
from genecrf.scorers.run_scorer import FeatureRuns, RunScorer
from genecrf.training.data.examples import Example
from genecrf.training.likelihood import SiteTables, compute_site_gradient, scan_site_tables
from genecrf.util.lbfgs import minimize_lbfgs

_CONTENT_SLOTS, _SLOTS = 4, 7  # a site has four content sums and three scores
_MIN_POSTERIOR, _TRUE_HINT_BONUS = 1e-4, 10.0
# An example's loss counts logarithmically above this, since one wrong label can cost hundreds of nats.
_OUTLIER_LOSS = 50.0
_SCORED_TYPES = {
    **{site_type: site_type for site_type in map(SiteType, range(4))},
    SiteType.HINTED_DONOR: SiteType.DONOR,
    SiteType.HINTED_ACCEPTOR: SiteType.ACCEPTOR,
}


class SiteExample(NamedTuple):
    """Site tables and intron hints without one scorer, and that scorer's features as sparse matrices."""

    tables: SiteTables
    hints: np.ndarray
    site_features: sparse.csr_array  # [site × slot, weight]
    hint_features: sparse.csr_array  # [hint, weight]; the bonus is the softplus of the product
    grammar: Grammar
    length_weights: np.ndarray

    def apply_weights(self, weights: np.ndarray) -> tuple[SiteTables, np.ndarray]:
        """Return the tables and hints with the scores of `weights` added."""
        values = (self.site_features @ weights).reshape(-1, _SLOTS)
        tables, hints = SiteTables(*(sites.copy() for sites in self.tables)), self.hints.copy()
        for sites in tables:
            sites["content"] += values[:, :_CONTENT_SLOTS]
            sites["score"] += values[:, _CONTENT_SLOTS:]
        hints["bonus"] += np.logaddexp(0, self.hint_features @ weights) * (
            np.diff(self.hint_features.indptr) > 0
        )
        return tables, hints

    def compute_loss(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the robust loss at `weights`, and its gradient."""
        tables, hints = self.apply_weights(weights)
        result = compute_site_gradient(tables, self.grammar, self.length_weights, hints)
        gradient = np.hstack([result.occupancy, result.marginals]).ravel() @ self.site_features
        gradient += (result.hints * expit(self.hint_features @ weights)) @ self.hint_features
        ratio = result.loss / _OUTLIER_LOSS
        return _OUTLIER_LOSS * np.log1p(ratio), gradient / (1 + ratio)


def build_site_example(example: Example, dna_scores: np.ndarray, scorer_name: str) -> SiteExample:
    """Reduce `example`, with its `dna_scores`, to the features of its RunScorer `scorer_name`."""
    model, windows = example.model, example.windows
    scorer = next(scorer for scorer in model.scorers if scorer.name == scorer_name)
    assert isinstance(scorer, RunScorer)
    hints = collect_intron_hints(model.scorers, example.strand_regions)
    scores = add_evidence_scores(
        [other for other in model.scorers if other is not scorer], windows, dna_scores
    )
    label_mask = _flag_likely_sites(example, dna_scores, hints)
    runs_by_row: list[list[FeatureRuns]] = []
    for row, location in enumerate(windows.locations):
        window = ScoreWindow(windows, row, location, scores[row], dna_scores[row], is_backward=False)
        runs_by_row.append(
            list(scorer.generate_runs(window)) if location.name in scorer.evidence.sequences else []
        )
        for runs in runs_by_row[-1]:
            # A site with a feature of its own is a candidate at any DNA score.
            positions = runs.starts[runs.ends == runs.starts + 1] - location.origin
            label_mask[row, positions[(positions >= 0) & (positions < location.end)]] |= KEEP_SITE
    tables = scan_site_tables(windows, scores, np.full(COLUMNS, np.inf, np.float32), label_mask)

    site_blocks, hint_blocks = [], []
    for row, location in enumerate(windows.locations):
        sites = tables.unconstrained[tables.unconstrained["sequence_index"] == row]
        site_blocks.append(
            _build_site_features(scorer, runs_by_row[row], sites, windows.bases[row], location.origin)
        )
        row_hints = hints[hints["sequence_index"] == row]
        hint_blocks.append(sparse.csr_array((len(row_hints), len(scorer.weights))))
        if isinstance(scorer, IntronScorer):
            hint_rows, indices = scorer.match_hints(location.name, location.strand, row_hints)
            coordinates = np.broadcast_to(hint_rows, indices.shape).ravel(), indices.ravel()
            hint_blocks[-1] = sparse.csr_array((np.ones(indices.size), coordinates), hint_blocks[-1].shape)
    hint_features = sparse.vstack(hint_blocks, "csr")
    hints["bonus"] -= np.logaddexp(0, hint_features @ scorer.weights) * (np.diff(hint_features.indptr) > 0)
    return SiteExample(
        tables, hints, sparse.vstack(site_blocks, "csr"), hint_features, windows.grammar, model.lengths
    )


def fit_site_weights(
    examples: Iterable[SiteExample], initial_weights: np.ndarray, l2: float | np.ndarray, max_steps: int
) -> np.ndarray:
    """Return the weights that minimize the loss of `examples` plus the penalty `l2`, starting at `initial_weights`."""
    examples = list(examples)

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        losses, gradients = zip(*(example.compute_loss(weights) for example in examples), strict=True)
        return sum(losses), np.sum(gradients, axis=0)

    # The variance of a weight's gradient over the examples estimates its curvature, and so its step size.
    gradients = np.array([example.compute_loss(initial_weights)[1] for example in examples])
    scale = (l2 + len(examples) * gradients.var(axis=0)) ** -0.5
    return minimize_lbfgs(
        compute_loss,
        initial_weights,
        l2=l2,
        max_steps=max_steps,
        scale=scale,
        tolerance=2e-5,
        history_size=25,
    )


def _get_scored_positions(sites: np.ndarray) -> np.ndarray:
    return sites["position"] - np.isin(
        sites["type"], (SiteType.STOP, SiteType.ACCEPTOR, SiteType.HINTED_ACCEPTOR)
    )


def _flag_likely_sites(example: Example, dna_scores: np.ndarray, hints: np.ndarray) -> np.ndarray:
    """Return the label mask of `example`, with KEEP_SITE on the sites that are likely if `hints` are false or true."""
    model, windows, label_mask = example.model, example.windows, example.label_mask.copy()
    sites = scan_sites(windows, dna_scores, model.thresholds, label_mask, apply_labels=False)
    hints, is_likely = hints.copy(), np.zeros(len(sites), bool)
    for bonus in (0, _TRUE_HINT_BONUS):
        hints["bonus"] = bonus
        is_likely |= (
            solve_lattice(sites, windows.grammar, model.lengths, hints).marginals.sum(axis=1)
            >= _MIN_POSTERIOR
        )
    sites = sites[is_likely & (sites["type"] <= SiteType.ACCEPTOR)]
    rows, origins = sites["sequence_index"], np.array([location.origin for location in windows.locations])
    label_mask[rows, _get_scored_positions(sites) - origins[rows]] |= KEEP_SITE
    return label_mask


def _build_site_features(
    scorer: RunScorer, all_runs: Iterable[FeatureRuns], sites: np.ndarray, bases: np.ndarray, origin: int
) -> sparse.csr_array:
    shape = len(sites) * _SLOTS, len(scorer.weights)
    matrix = sparse.csr_array(shape)
    known_counts = np.cumsum(np.r_[0, bases != UNKNOWN_BASE])
    for runs in all_runs:
        if not len(runs.starts):
            continue
        weight_indices = scorer.weight_slices[runs.features].start + runs.features.get_weight_indices(
            runs.bins
        )
        entries = list(_generate_entries(runs, sites, origin, known_counts))
        slots, run_indices, columns, counts = map(np.concatenate, zip(*entries, strict=True))
        for effect_index, effect in enumerate(runs.features.effects):
            values = effect[columns] * counts * np.broadcast_to(runs.scales, len(runs.starts))[run_indices]
            used = np.flatnonzero(values)
            indices = weight_indices[:, run_indices[used]] + effect_index
            rows, values = np.broadcast_arrays(slots[used], values[used], indices)[:2]
            matrix += sparse.csr_array((values.ravel(), (rows.ravel(), indices.ravel())), shape)
    return matrix


def _generate_entries(
    runs: FeatureRuns, sites: np.ndarray, origin: int, known_counts: np.ndarray
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield slots of `sites`, the runs that affect them, their score columns, and the numbers of bases."""
    positions = sites["position"]
    first_sites = np.maximum(positions.searchsorted(runs.starts), 1)
    site_counts = np.maximum(
        np.minimum(positions.searchsorted(runs.ends, "right") + 1, len(sites)) - first_sites, 0
    )
    run_indices = np.repeat(np.arange(len(site_counts)), site_counts)
    site_indices = (first_sites - site_counts.cumsum() + site_counts)[run_indices] + np.arange(
        len(run_indices)
    )
    starts, ends = runs.starts[run_indices], runs.ends[run_indices]

    # A site's content is the sum since the previous site.
    left, right = (
        np.clip(bound, positions[site_indices - 1], positions[site_indices]) - origin
        for bound in (starts, ends)
    )
    frames = np.broadcast_to(runs.frames, len(runs.starts))[run_indices]
    for column in range(_CONTENT_SLOTS):
        slot = column if column == INTRON else (frames - column) % 3
        yield (
            site_indices * _SLOTS + slot,
            run_indices,
            np.full(len(frames), column),
            known_counts[right] - known_counts[left],
        )

    scored_positions, site_types = _get_scored_positions(sites)[site_indices], sites["type"][site_indices]
    is_inside = (starts <= scored_positions) & (scored_positions < ends)
    for site_type, scored_type in _SCORED_TYPES.items():
        rows = np.flatnonzero(is_inside & (site_types == site_type))
        for phase, column in enumerate(range(COLUMNS)[SITE_COLUMNS[scored_type]]):
            slots = site_indices[rows] * _SLOTS + _CONTENT_SLOTS + phase
            yield slots, run_indices[rows], np.full(len(rows), column), np.ones(len(rows))
