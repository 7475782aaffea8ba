"""Trains several networks on the same batches. The first is the teacher of the others.

On a GPU, each step is one CUDA graph, with a stream for each network, so the CPU does no work in the loop.
"""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from genecrf.scorers.network_constants import BIN_SIZE
from genecrf.training.pretraining.augmentation import is_labeled
from genecrf.training.pretraining.dense_crf import compute_marginals
from genecrf.training.pretraining.learner import IS_CUDA, Learner, LearnerConfig, Targets
from genecrf.training.pretraining.packed_dataset import (
    ALL_LABELS,
    TRUE_SITE,
    PackedDataset,
    load_dataset,
    to_tensor,
)
from genecrf.training.pretraining.sampler import BY_SPECIES, JOIN_LENGTH, UNCONDITIONED, Batch, Sampler
from genecrf.training.pretraining.scoring import prepare_inputs
from genecrf.training.pretraining.validation import compute_f1_scores

log = logging.getLogger(__name__)

# For successive steps: the contigs in a window, and whether the network sees them joined by gaps or apart.
_LAYOUTS = (*[(1, True)] * 5, (16, True), *[(1, True)] * 4, (8, False), *[(1, True)] * 4, (64, False))
_SITE_MARGIN = 1.5
_WARMUP_STEPS = 150
_UNLABELED_EDGE = 6  # a site this close to a contig's end may lack its consensus
_FORBIDS_SITES = 32  # the flag of dense_crf.cu
_LABEL_BY_MASK = to_tensor([{30: 0, 29: 1, 27: 2, 23: 3, 15: 4}.get(mask, -1) for mask in range(32)])


@dataclass(frozen=True)
class PretrainingConfig:
    learners: Mapping[str, LearnerConfig]
    seconds: float
    clade_weights: Mapping[str, float]
    species_weights: Mapping[str, float] = field(default_factory=dict)  # within a clade; the default is 1
    size_exponent: float = 0.6  # a species' weight grows with this power of its base count
    window_count: int = 24
    window_length: int = 576 * 128
    mutation: float = 1.0
    decay_fraction: float = 0.8  # of the time, over which the learning rate falls to zero
    report_count: int = 1


def compute_sampling_weights(datasets: Sequence[PackedDataset], config: PretrainingConfig) -> np.ndarray:
    sizes = np.array([len(dataset.codes) for dataset in datasets], float)
    species, clades = np.array([(dataset.species, dataset.clade) for dataset in datasets]).T
    weights = sizes * ((species == species[:, None]) @ sizes) ** (config.size_exponent - 1)
    weights *= [config.species_weights.get(name, 1) for name in species]
    return (
        weights / ((clades == clades[:, None]) @ weights) * [config.clade_weights[clade] for clade in clades]
    )


class Trainer:
    def __init__(self, datasets: Sequence[PackedDataset], config: PretrainingConfig) -> None:
        self.config, self.step_count = config, 0
        self.sampler = Sampler(datasets, compute_sampling_weights(datasets, config), config.mutation)
        self.learners = [
            Learner(learner, len(self.sampler.species_names)) for learner in config.learners.values()
        ]
        self.streams = [torch.cuda.Stream() if IS_CUDA else None for _ in self.learners]
        self.steps = {layout: self._compile_step(*layout) for layout in set(_LAYOUTS)}

    def run_step(self, progress: float) -> None:
        """`progress` is the fraction of the training time that has passed."""
        factor = min(1, (self.step_count + 1) / _WARMUP_STEPS, (1 - progress) / self.config.decay_fraction)
        for learner in self.learners:
            learner.set_learning_rate(factor)
        self.steps[_LAYOUTS[self.step_count % len(_LAYOUTS)]]()
        self.step_count += 1

    def _compile_step(self, contig_count: int, is_joined: bool) -> Callable[[], None]:
        if not IS_CUDA:
            return lambda: self._compute_step(contig_count, is_joined)
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            self._compute_step(
                contig_count, is_joined
            )  # at a learning rate of 0, to initialize the libraries
        torch.cuda.synchronize()
        with torch.cuda.graph(graph, stream=stream):
            self._compute_step(contig_count, is_joined)
        return graph.replay

    def _fork_streams(self) -> Iterator[tuple[int, Learner]]:
        """Yield each learner with its own stream current. The streams join when the loop ends."""
        for index, (learner, stream) in enumerate(zip(self.learners, self.streams, strict=True)):
            if stream:
                stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                yield index, learner
        for stream in filter(None, self.streams):
            torch.cuda.current_stream().wait_stream(stream)

    def _compute_step(self, contig_count: int, is_joined: bool) -> None:
        length = self.config.window_length // contig_count
        if is_joined:
            batch = self.sampler.draw_batch(self.config.window_count, self.config.window_length, contig_count)
        else:
            batch = self.sampler.draw_batch(self.config.window_count * contig_count, length)
        inputs = prepare_inputs(batch.codes, batch.genetic_codes)
        flags = inputs.flags.view(-1, length)
        join_length = JOIN_LENGTH if is_joined and contig_count > 1 else 0
        flags[:, :join_length] = 0  # a gene may enter a contig in any state
        forward = [learner.run_forward(batch, inputs) for _, learner in self._fork_streams()]
        targets = _compute_targets(batch, forward[0][1], flags, join_length)
        posteriors = [
            learner.compute_posteriors(forward[index][1], flags, targets)
            for index, learner in self._fork_streams()
        ]
        for index, learner in self._fork_streams():
            learner.run_backward(inputs, forward[index][0], targets, posteriors[index], posteriors[0])
            learner.update_weights()

    def save_weights(self, output_directory: Path) -> None:
        for name, learner in zip(self.config.learners, self.learners, strict=True):
            checkpoint: dict[str, Any] = {
                "state": {key: value.cpu().half() for key, value in learner.average.state_dict().items()},
                "architecture": asdict(learner.config.architecture),
                "species": self.sampler.species_names,
                "step_count": self.step_count,
                "config": asdict(self.config),
            }
            torch.save(checkpoint, output_directory / f"{name}.partial")
            (output_directory / f"{name}.partial").replace(output_directory / f"{name}.pt")

    def report_accuracy(self, datasets: Sequence[PackedDataset]) -> None:
        species_names = self.sampler.species_names
        is_seen = np.array([dataset.species in species_names for dataset in datasets])
        for name, learner in zip(self.config.learners, self.learners, strict=True):
            for label, level in (("unconditioned", UNCONDITIONED), ("conditioned", BY_SPECIES)):
                f1_scores = compute_f1_scores(learner.average, datasets, species_names, level)
                means = (f1_scores[rows].mean(0).round(1) for rows in (is_seen, ~is_seen))
                log.info(
                    "%s, %s: mean exon and gene F1 %s on seen species, %s on unseen", name, label, *means
                )
                log.info(
                    "  %s",
                    {
                        dataset.species: round(f1)
                        for dataset, (_, f1) in zip(datasets, f1_scores, strict=True)
                    },
                )


@torch.no_grad()
def _compute_targets(batch: Batch, scores: Tensor, flags: Tensor, join_length: int) -> Targets:
    """Where the labels allow several paths, the teacher's `scores` weigh them for all learners."""
    label_masks = batch.label_masks.view(flags.shape).clone()
    label_masks[:, : join_length + _UNLABELED_EDGE] = label_masks[:, -_UNLABELED_EDGE:] = 0
    has_label = is_labeled(label_masks)
    forbids_sites = _FORBIDS_SITES * (has_label & (label_masks & TRUE_SITE == 0)).to(torch.uint8)
    log_z, marginals = compute_marginals(scores, flags | label_masks & ALL_LABELS | forbids_sites)
    has_label = has_label.view(-1, 1)
    center_masks = torch.stack([batch.label_masks, batch.opposite_masks], -1)[:, BIN_SIZE // 2 :: BIN_SIZE]
    return Targets(
        marginals=marginals.nan_to_num_(),
        log_z=log_z,
        margins=_SITE_MARGIN * ((marginals[:, 4:] > 0.99) & has_label),
        is_labeled=has_label,
        bin_labels=_LABEL_BY_MASK[(center_masks & ALL_LABELS).long()].flatten(),
    )


def pretrain(data_directory: Path, config: PretrainingConfig, output_directory: Path) -> None:
    """Train on the SPECIES.train*.npz files of `data_directory`, and write NAME.pt for each learner."""
    trainer = Trainer([load_dataset(path) for path in sorted(data_directory.glob("*.train*.npz"))], config)
    validation_datasets = [load_dataset(path) for path in sorted(data_directory.glob("*.dev.npz"))]
    started = time.monotonic()
    log.info("Training for %.0f s.", config.seconds)
    for report in range(1, config.report_count + 1):
        while (progress := (time.monotonic() - started) / config.seconds) < report / config.report_count:
            for _ in range(len(_LAYOUTS) if IS_CUDA else 1):
                trainer.run_step(progress)
            losses = [round(float(learner.loss), 3) for learner in trainer.learners]  # waits for the device
            if trainer.step_count % (32 * len(_LAYOUTS)) == len(_LAYOUTS):
                log.info("Step %d: losses per kb %s", trainer.step_count, losses)
        trainer.save_weights(output_directory)
        trainer.report_accuracy(validation_datasets)
