"""Stochastic gradient descent on the network and the length scores."""

import copy
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from genecrf.crf import length_scores
from genecrf.training.config import LossConfig, OptimizerConfig
from genecrf.training.network.architecture import Level, Network
from genecrf.training.network.forward import get_device, has_native_bfloat16
from genecrf.training.network.loss import compute_batch_loss
from genecrf.training.network.muon import Muon
from genecrf.training.network.sampler import WindowSampler

_ADAM_BETAS = (0.9, 0.99)
_MAX_GRADIENT_NORM = 1.0


class NetworkOptimizer:
    """Muon for the hidden matrices and AdamW for the other parameters. Batches depend on seed and step only."""

    def __init__(
        self,
        network: Network,
        length_weights: np.ndarray,
        config: OptimizerConfig,
        loss_config: LossConfig,
        *,
        seed: int,
        threads: int,
    ) -> None:
        worker_count = min(threads, config.shard_count)
        torch.set_num_threads(threads // worker_count)
        self._map: Callable[..., Iterable[Any]] = ThreadPoolExecutor(worker_count).map if threads > 1 else map
        self.network, self.step_count = network.to(get_device()), 0
        self._config, self._loss_config, self._seed = config, loss_config, seed
        self._initial_lengths = length_weights
        self._length_adjustment = (
            torch.from_numpy(length_scores.make_zero_adjustment()).float().to(get_device())
        )
        matrices = network.get_hidden_matrices()
        assigned = {*matrices, network.hexamers}
        _freeze_coarse_matrices(network.trunk, set(matrices), config.trained_level_count)
        matrices = [matrix for matrix in matrices if matrix.requires_grad]
        self._parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        vectors = [parameter for parameter in network.parameters() if parameter not in assigned]
        adam_groups = [
            (vectors, config.vector_learning_rate, config.vector_weight_decay),
            ([network.hexamers], config.hexamer_learning_rate, config.hexamer_weight_decay),
            ([self._length_adjustment], config.length_learning_rate, 0.0),
        ]
        muon_dtype = torch.bfloat16 if has_native_bfloat16() else torch.float32
        self._optimizers = [
            Muon(matrices, config.matrix_learning_rate, config.matrix_weight_decay, muon_dtype),
            torch.optim.AdamW(
                [{"params": group, "lr": rate, "weight_decay": decay} for group, rate, decay in adam_groups],
                betas=_ADAM_BETAS,
                fused=True,
            ),
        ]
        for group in self._get_groups():
            group["peak_lr"] = group["lr"]

    @property
    def length_weights(self) -> np.ndarray:
        adjustment = self._length_adjustment.cpu().double().numpy()
        return length_scores.apply_adjustment(self._initial_lengths, adjustment)

    def copy_state(self) -> dict[str, Any]:
        """Return a snapshot for `load_state`."""
        state = {
            "network": self.network.state_dict(),
            "length_adjustment": self._length_adjustment,
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
            "step_count": self.step_count,
        }
        return copy.deepcopy(state)

    def load_state(self, state: dict[str, Any]) -> None:
        """Restore a `state` from `copy_state`."""
        self.network.load_state_dict(state["network"])
        self._length_adjustment.copy_(state["length_adjustment"])
        for optimizer, optimizer_state in zip(self._optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(optimizer_state)
        self.step_count = state["step_count"]

    def run_step(self, sampler: WindowSampler, progress: float, rate_factor: float = 1.0) -> float:
        """Update the parameters on one batch of `sampler`, and return its loss per kilobase.

        `progress`, from 0 to 1, is the position in the learning rate schedule, which `rate_factor` scales.
        """
        config = self._config
        allows_pruning = progress <= 1 - config.unpruned_fraction
        shards = self._map(
            partial(self._compute_gradients, sampler, allows_pruning, self.length_weights),
            range(config.shard_count),
        )
        losses, gradients = zip(*shards, strict=True)
        parameters = [*self._parameters, self._length_adjustment]
        for parameter, *shard_gradients in zip(parameters, *gradients, strict=True):
            parameter.grad = sum(shard_gradients[1:], shard_gradients[0]).contiguous()
        torch.nn.utils.clip_grad_norm_(parameters, _MAX_GRADIENT_NORM, foreach=True)
        warmup, decay = (
            (self.step_count + 1) / config.warmup_step_count,
            (1 - progress) / config.decay_fraction,
        )
        for group in self._get_groups():
            group["lr"] = group["peak_lr"] * (max(min(1.0, warmup, decay), 0.0) * rate_factor)
        for optimizer in self._optimizers:
            optimizer.step()
        self.step_count += 1
        return 1000 * sum(losses) / (config.shard_count * config.shard_base_count)

    def _get_groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self._optimizers for group in optimizer.param_groups]

    def _compute_gradients(
        self, sampler: WindowSampler, allows_pruning: bool, length_weights: np.ndarray, shard_index: int
    ) -> tuple[float, list[Tensor]]:
        rng = np.random.default_rng([self._seed, self.step_count, shard_index])
        window_count = max(self._config.shard_base_count // sampler.window_length, 1)
        batch = sampler.sample_batch(rng, window_count, sampler.window_length, allows_pruning)
        loss = compute_batch_loss(self.network, batch, length_weights, self._loss_config, rng)
        length_gradient = torch.from_numpy(length_scores.compute_adjustment_gradient(loss.length_gradient))
        gradients = torch.autograd.grad(loss.surrogate, self._parameters)
        return loss.crf_loss, [*gradients, length_gradient.to(self._length_adjustment)]


def _freeze_coarse_matrices(level: Level, matrices: set[Tensor], trained_level_count: int | None) -> None:
    """Coarse levels have most of the weights and the fewest bins per batch, so they overfit first."""
    if trained_level_count == 0:
        for matrix in matrices.intersection(level.parameters()):
            matrix.requires_grad_(False)
    elif trained_level_count and not level.is_coarsest:
        _freeze_coarse_matrices(level.coarser, matrices, trained_level_count - 1)
