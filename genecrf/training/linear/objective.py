"""The conditional likelihood of a fixed set of examples, as a function of the weights of linear scorers."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from genecrf.crf import length_scores
from genecrf.crf.constants import COLUMNS, INTRON, KEEP_SITE, NO_INTRON_HINTS, SiteType
from genecrf.crf.lattice import solve_lattice
from genecrf.crf.sites import scan_sites
from genecrf.crf.windows import Windows
from genecrf.scorers.base import (
    LinearScorer,
    Scorer,
    add_evidence_scores,
    collect_intron_hints,
    compute_dna_scores,
    compute_weight_gradient,
)
from genecrf.training.data.examples import Example
from genecrf.training.data.labels import LABEL_OF_MASK
from genecrf.training.data.pruning import find_long_runs, list_positions_outside
from genecrf.training.likelihood import ColumnGradient, compute_column_gradient
from genecrf.util.lbfgs import minimize_lbfgs
from genecrf.util.parallel import map_in_order

_FLAGGED_SITES_ONLY = np.full(COLUMNS, np.inf, np.float32)  # thresholds that only KEEP_SITE passes


class _ArraySpool:
    """Arrays of any shape in one temporary file, mapped only while they are in use."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the spool)

    def __del__(self) -> None:
        self._file.close()

    def append(self, array: np.ndarray) -> Callable[[], np.ndarray]:
        """Store `array`, and return a function that maps it."""
        file, dtype, shape, offset = self._file, array.dtype, array.shape, self._file.seek(0, 2)
        file.write(array.tobytes())
        file.flush()
        return lambda: np.asarray(np.memmap(file, dtype, "r", offset, shape))


@dataclass
class _SpooledExample:
    example: Example  # without its arrays
    load_codes_and_mask: Callable[[], np.ndarray]
    load_frozen_scores: Callable[[], np.ndarray] | None  # the sum of the DNA scorers that are not trained


class Objective:
    """The loss and its gradient, for the scorers' weights followed by an adjustment of the length scores."""

    def __init__(
        self,
        scorers: Sequence[LinearScorer],
        examples: Iterable[Example],
        threads: int,
        *,
        prune: int | None = None,
        min_posterior: float = 0.0,
        fits_lengths: bool = False,
        fits_length_tables: bool = True,
    ) -> None:
        """Select the candidate sites of the examples, and store the examples on disk.

        Args:
            scorers: The scorers to train. Those of an example's model with other names are frozen.
            examples: The training data.
            threads: The thread count.
            prune: The length to which introns and intergenic runs are shortened.
            min_posterior: The initial posterior below which a site is not a candidate.
            fits_lengths: Whether to train shared length scores. Otherwise each example uses its model's.
            fits_length_tables: If False, the trained length distributions are geometric.
        """
        self.scorers, self._threads, self._prune = scorers, threads, prune
        self._min_posterior, self._fits_lengths = min_posterior, fits_lengths
        self._slices, self._weight_count = {}, 0
        for scorer in scorers:
            self._slices[scorer.name] = slice(self._weight_count, self._weight_count + len(scorer.weights))
            self._weight_count += len(scorer.weights)
        trainable_lengths = length_scores.get_trainable_mask(fits_length_tables) * fits_lengths
        self._trainable_mask = np.concatenate([np.ones(self._weight_count), trainable_lengths])
        self._spool, self._examples, self.base_count = _ArraySpool(), [], 0
        for example, frozen_scores in map_in_order(self._flag_candidates, examples, threads):
            windows = example.windows
            header = example._replace(
                windows=Windows(np.empty(0), windows.locations, windows.grammar), label_mask=np.empty(0)
            )
            load_codes_and_mask = self._spool.append(np.stack([windows.codes, example.label_mask]))
            load_frozen_scores = None if frozen_scores is None else self._spool.append(frozen_scores)
            self._examples.append(_SpooledExample(header, load_codes_and_mask, load_frozen_scores))
            self.base_count += sum(location.end for location in windows.locations)

    def fit(
        self,
        steps: int,
        l2: float = 1.0,
        adjustment: np.ndarray | None = None,
        callback: Callable[[float], bool] = lambda loss: False,
    ) -> tuple[np.ndarray, float]:
        """Set the scorers' weights, and return the length adjustment and the loss per kilobase.

        Args:
            steps: The maximum number of L-BFGS steps.
            l2: A factor on the scorers' L2 penalties.
            adjustment: The initial length adjustment.
            callback: Receives the loss per kilobase after each step, and returns True to stop.
        """
        adjustment = length_scores.make_zero_adjustment() if adjustment is None else adjustment
        initial_weights = np.concatenate([*(scorer.weights for scorer in self.scorers), adjustment])
        penalties = [
            np.broadcast_to(scorer.get_l2_penalty(), scorer.weights.shape) * l2 for scorer in self.scorers
        ]
        penalty = np.concatenate([*penalties, length_scores.get_l2_penalty()])
        # The variance of a weight's gradient over the examples estimates its curvature, and so its step size.
        gradient_sum, square_sum = np.zeros(len(initial_weights)), np.zeros(len(initial_weights))
        for _, gradient in self._compute_gradients(initial_weights):
            gradient_sum, square_sum = gradient_sum + gradient, square_sum + gradient**2
        curvature = penalty + square_sum - 0.9 * gradient_sum**2 / len(self._examples)
        losses = [0.0]

        def report_step(_: np.ndarray, loss: float) -> bool:
            losses.append(1000 * loss / self.base_count)
            return callback(losses[-1])

        weights = minimize_lbfgs(
            self,
            initial_weights,
            l2=penalty,
            max_steps=steps,
            scale=curvature**-0.5,
            tolerance=2e-5,
            history_size=25,
            callback=report_step,
        )
        for scorer in self.scorers:  # rounded as in the model file
            scorer.weights = weights[self._slices[scorer.name]].astype(np.float32).astype(float)
        return weights[self._weight_count :], losses[-1]

    def __call__(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = 0.0, np.zeros(len(weights))
        for example_loss, example_gradient in self._compute_gradients(weights):
            loss += example_loss
            gradient += example_gradient
        return loss, gradient * self._trainable_mask

    def _get_trained_scorers(self, example: Example) -> list[LinearScorer]:
        return [
            scorer
            for scorer in example.model.scorers
            if isinstance(scorer, LinearScorer) and scorer.name in self._slices
        ]

    def _flag_candidates(self, example: Example) -> tuple[Example, np.ndarray | None]:
        """Fix the set of sites with KEEP_SITE, since L-BFGS requires a continuous loss."""
        model, windows, trained = example.model, example.windows, self._get_trained_scorers(example)
        frozen: list[Scorer] = [scorer for scorer in model.scorers if scorer not in trained]
        frozen_scores = compute_dna_scores(frozen, windows)
        scores = add_evidence_scores(
            model.scorers, windows, compute_dna_scores(trained, windows, frozen_scores)
        )
        label_mask = example.label_mask.copy()
        sites = scan_sites(windows, scores, model.thresholds, label_mask, apply_labels=False)
        is_candidate = sites["type"] <= SiteType.ACCEPTOR
        if self._min_posterior:
            marginals = solve_lattice(sites, windows.grammar, model.lengths).marginals
            is_candidate &= marginals.sum(axis=1) >= self._min_posterior
        rows, site_types = sites["sequence_index"][is_candidate], sites["type"][is_candidate]
        origins = np.array([location.origin for location in windows.locations])
        is_scored_before = (site_types == SiteType.STOP) | (site_types == SiteType.ACCEPTOR)
        label_mask[rows, sites["position"][is_candidate] - origins[rows] - is_scored_before] |= KEEP_SITE
        return example._replace(label_mask=label_mask), frozen_scores if frozen else None

    def _compute_gradients(self, weights: np.ndarray) -> Iterable[tuple[float, np.ndarray]]:
        """Yield the loss and the gradient of each example at `weights`."""
        weights_by_name = {name: weights[indices] for name, indices in self._slices.items()}
        for spooled in self._examples:
            for scorer in self._get_trained_scorers(spooled.example):
                scorer.weights = weights_by_name[scorer.name]
        length_weights = None
        if self._fits_lengths:
            length_weights = length_scores.apply_adjustment(
                length_scores.make_initial_weights(), weights[self._weight_count :]
            )
        return map_in_order(
            lambda spooled: self._compute_gradient(spooled, length_weights), self._examples, self._threads
        )

    def _compute_gradient(
        self, spooled: _SpooledExample, length_weights: np.ndarray | None
    ) -> tuple[float, np.ndarray]:
        example = spooled.example
        model, trained = example.model, self._get_trained_scorers(example)
        codes, label_mask = spooled.load_codes_and_mask()
        windows = Windows(codes, example.windows.locations, example.windows.grammar, label_mask >= KEEP_SITE)
        frozen_scores = spooled.load_frozen_scores() if spooled.load_frozen_scores else None
        dna_scores = compute_dna_scores(trained, windows, frozen_scores)
        has_evidence = any(scorer.evidence_types for scorer in model.scorers)
        scores = add_evidence_scores(model.scorers, windows, dna_scores) if has_evidence else dna_scores
        length_weights = model.lengths if length_weights is None else length_weights
        if self._prune:
            hints = NO_INTRON_HINTS
            result = _compute_pruned_gradient(windows, scores, label_mask, length_weights, self._prune)
        else:
            hints = collect_intron_hints(model.scorers, example.strand_regions)
            result = compute_column_gradient(
                windows, scores, label_mask, _FLAGGED_SITES_ONLY, length_weights, hints
            )
            hints["bonus"] = result.hints
        length_gradient = length_scores.compute_adjustment_gradient(result.lengths)
        gradient = np.concatenate([np.zeros(self._weight_count), length_gradient])
        for scorer in trained:
            column_part = compute_weight_gradient(scorer, windows, dna_scores, result.columns)
            gradient[self._slices[scorer.name]] = column_part + scorer.compute_hint_gradient(windows, hints)
        return result.loss, gradient


def _compute_pruned_gradient(
    windows: Windows, scores: np.ndarray, label_mask: np.ndarray, length_weights: np.ndarray, max_length: int
) -> ColumnGradient:
    """Apply `compute_column_gradient` with introns and intergenic runs shortened to `max_length`."""
    loss, columns, length_gradient = 0.0, np.zeros_like(scores), np.zeros(len(length_weights))
    for row, location in enumerate(windows.locations):
        labels = LABEL_OF_MASK[label_mask[row, : location.end]]
        starts, ends = find_long_runs(labels, max_length)
        is_noncoding = labels[starts] >= INTRON
        kept = list_positions_outside(
            starts[is_noncoding] + max_length // 2, ends[is_noncoding] - (max_length + 1) // 2, location.end
        )
        pruned = Windows.from_rows(windows.codes[row, kept][None], windows.grammar)
        result = compute_column_gradient(
            pruned, scores[row, kept][None], label_mask[row, kept][None], _FLAGGED_SITES_ONLY, length_weights
        )
        loss, length_gradient = loss + result.loss, length_gradient + result.lengths
        columns[row, kept] = result.columns[0]
    return ColumnGradient(loss, columns, length_gradient, np.empty(0))
