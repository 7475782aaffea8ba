"""The training loop of the network, with validation and checkpoints."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from genecrf.models.model import Model
from genecrf.training.budget import Budget
from genecrf.training.config import TrainingConfig
from genecrf.training.data.splits import DatasetSplit
from genecrf.training.network.checkpoint import Checkpoint
from genecrf.training.network.conversion import export_model, initialize_network
from genecrf.training.network.optimizer import NetworkOptimizer
from genecrf.training.network.sampler import WindowSampler
from genecrf.training.refit import refit_model
from genecrf.training.validation import compute_validation_score, evaluate_model, format_accuracies
from genecrf.util.progress import create_progress_bar

log = logging.getLogger(__name__)

CHECKPOINT_INTERVAL_SECONDS = 30
# Export, refitting and calibration take about this long: a constant plus a multiple of one validation pass.
_EXPORT_SECONDS, _REFIT_PASS_COUNT = 5, 9
_LOSS_SMOOTHING = 0.02
_BAR_FORMAT = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"


@dataclass
class _ValidationHistory:
    pass_count: int = 0
    pass_seconds: float = 0.0
    best_score: float = -1.0
    best_state: dict[str, Any] = field(default_factory=dict)


def train_network(
    training: Sequence[DatasetSplit],
    validation: Sequence[DatasetSplit],
    base_model: Model | None,
    budget: Budget,
    config: TrainingConfig,
    *,
    seed: int,
    threads: int,
    shift_count: int,
    checkpoint: Checkpoint | None = None,
) -> Model:
    """Train the network of `base_model`, or a new one, on `training`. Select and refit it on `validation`."""
    # A new network underfits within a typical budget, so mutation would only slow it down.
    augmentation = config.augmentation if base_model else replace(config.augmentation, max_mutation_rate=0)
    sampler, history = WindowSampler(training, augmentation), _ValidationHistory()
    optimizer_config = config.optimizer
    if base_model:
        optimizer_config = replace(optimizer_config, trained_level_count=config.fine_tuned_level_count)
    optimizer = NetworkOptimizer(
        *initialize_network(base_model, sampler.grammar, seed),
        optimizer_config,
        config.loss,
        seed=seed,
        threads=threads,
    )
    if saved := checkpoint and checkpoint.load():
        optimizer.load_state(saved["optimizer"])
        history = _ValidationHistory(**saved["history"])
        budget.start_time -= saved["elapsed_seconds"]
        log.info("Resuming after step %s.", f"{optimizer.step_count:,}")

    def export_network(shift_count: int) -> Model:
        return export_model(optimizer.network, optimizer.length_weights, base_model, sampler, shift_count)

    def validate_network() -> None:
        start_time = time.monotonic()
        accuracies = evaluate_model(export_network(1), validation, threads)
        log.info("Step %s: validation %s", f"{optimizer.step_count:,}", format_accuracies(accuracies))
        score = compute_validation_score(accuracies)
        if score > history.best_score - config.validation_tolerance:
            history.best_score, history.best_state = max(score, history.best_score), optimizer.copy_state()
        history.pass_count, history.pass_seconds = history.pass_count + 1, time.monotonic() - start_time

    def save_checkpoint() -> float:
        if checkpoint:
            state = {"optimizer": optimizer.copy_state(), "history": vars(history)}
            checkpoint.save(state | {"elapsed_seconds": budget.elapsed_seconds})
        return time.monotonic()

    # The initial weights are a candidate too, since fine-tuning can lower accuracy.
    validation_points = (0.0, *config.validation_points) if base_model else config.validation_points
    data_factor = min(sum(len(split.genes) for split in training) / config.full_rate_gene_count, 1) ** 0.5
    rate_factor = config.fine_tuning_rate_factor * data_factor if base_model else 1.0
    mean_loss, save_time = 0.0, time.monotonic()
    with create_progress_bar("Training", total=100, bar_format=_BAR_FORMAT) as bar:
        while history.pass_count < len(validation_points):
            reserved_seconds = _EXPORT_SECONDS + _REFIT_PASS_COUNT * history.pass_seconds
            progress = budget.compute_progress(optimizer.step_count, reserved_seconds)
            if progress >= validation_points[history.pass_count]:
                validate_network()
                continue
            loss = optimizer.run_step(sampler, progress, rate_factor)
            mean_loss += (loss - mean_loss) * (_LOSS_SMOOTHING if mean_loss else 1)
            bar.set_postfix_str(f"loss {mean_loss:.3f}/kb", refresh=False)
            bar.update(int(100 * progress) - bar.n)
            if time.monotonic() - save_time > CHECKPOINT_INTERVAL_SECONDS:
                save_time = save_checkpoint()
    save_checkpoint()
    optimizer.load_state(history.best_state)
    model = refit_model(export_network(shift_count), validation, threads, config.refit)
    return replace(model, card={"steps": optimizer.step_count, "shifts": shift_count})
