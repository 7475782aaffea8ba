"""Fits linear scorers by L-BFGS on the conditional likelihood."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genecrf.crf import length_scores
from genecrf.models.model import Model
from genecrf.scorers.base import LinearScorer
from genecrf.training.budget import Budget
from genecrf.training.config import RefitConfig
from genecrf.training.data.examples import generate_examples
from genecrf.training.data.splits import DatasetSplit
from genecrf.training.linear.objective import Objective
from genecrf.training.thresholds import fit_thresholds
from genecrf.training.validation import evaluate_model, format_accuracies
from genecrf.util.progress import create_progress_bar

log = logging.getLogger(__name__)

# Each stage is one L-BFGS run with fixed candidate sites: its maximum base count and its fraction of the steps.
# Early stages only need to approach the optimum, for which a sample of the data is sufficient.
_STAGES = ((150_000, 0.15), (700_000, 0.2), (2_000_000, 0.2), (6_000_000, 0.2), (np.inf, 0.25))
_DEFAULT_STEP_COUNT = 100
_MIN_POSTERIOR = 1e-4  # of a candidate site, under the weights of the previous stage
_RESERVED_FRACTION = 0.1  # of a time budget, for calibration


def train_linear(
    training: Sequence[DatasetSplit],
    validation: Sequence[DatasetSplit],
    scorers: Sequence[LinearScorer],
    budget: Budget,
    config: RefitConfig,
    *,
    threads: int,
    prune: int | None,
    fits_length_tables: bool,
    l2: float,
) -> Model:
    """Fit `scorers` on `training` within `budget`, and their thresholds on `validation`. See `train`."""
    grammar = training[0].grammar
    model = Model(list(scorers), genetic_code=grammar.code.table, min_intron=grammar.min_intron)
    adjustment, step_count = length_scores.make_zero_adjustment(), 0
    max_step_count = budget.step_count or _DEFAULT_STEP_COUNT
    total_base_count = sum(split.base_count for split in training)
    with create_progress_bar("Training", total=max_step_count, unit=" steps") as bar:

        def is_timed_out() -> bool:
            reserved_seconds = _RESERVED_FRACTION * 60 * budget.minutes
            return budget.step_count is None and budget.remaining_seconds < reserved_seconds

        def report_step(loss: float) -> bool:
            nonlocal step_count
            step_count += 1
            bar.set_postfix_str(f"loss {loss:.3f}/kb", refresh=False)
            bar.update()
            return is_timed_out()

        for max_base_count, step_fraction in _STAGES if max_step_count >= len(_STAGES) else _STAGES[-1:]:
            data_fraction = min(max_base_count / total_base_count, 1.0)
            samples = [split.sample_regions(data_fraction * split.base_count) for split in training]
            objective = Objective(
                scorers,
                (example for split in samples for example in generate_examples(split, model)),
                threads,
                prune=prune,
                min_posterior=_MIN_POSTERIOR if step_count else 0.0,
                fits_lengths=True,
                fits_length_tables=fits_length_tables,
            )
            stage_steps = max(round(step_fraction * max_step_count), 1)
            adjustment, loss = objective.fit(stage_steps, l2 * data_fraction**0.5, adjustment, report_step)
            model.lengths = length_scores.apply_adjustment(length_scores.make_initial_weights(), adjustment)
            validation_samples = [split.sample_regions(max_base_count) for split in validation]
            thresholded_model = fit_thresholds(model, validation_samples, threads, config)
            accuracies = evaluate_model(thresholded_model, validation_samples, threads)
            log.info("Step %d: loss %.3f/kb, validation %s", step_count, loss, format_accuracies(accuracies))
            if is_timed_out():
                break
    return replace(thresholded_model, card={"steps": step_count})
