"""Rounds of self-training: label a sample, train on it, and accept the result if it appears better."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from genecrf.adaptation.config import AdaptationConfig
from genecrf.adaptation.consensus import Consensus
from genecrf.adaptation.genome_sample import GenomeSample
from genecrf.adaptation.pseudo_labels import build_pseudo_labels
from genecrf.crf.grammar import Grammar
from genecrf.errors import InputError
from genecrf.genes import Transcript
from genecrf.models.model import Model
from genecrf.prediction.markov_estimation import add_markov_models, is_compact
from genecrf.training.config import MIN_GENE_COUNT
from genecrf.training.data.splits import DatasetSplit
from genecrf.training.network.conversion import export_model, get_network_scorer, initialize_network
from genecrf.training.network.optimizer import NetworkOptimizer
from genecrf.training.network.sampler import WindowSampler
from genecrf.util.progress import create_progress_bar

log = logging.getLogger(__name__)


class SelfTrainingResult(NamedTuple):
    model: Model
    round_count: int  # up to the last accepted round; 0 if `model` is the base model
    step_count: int  # of those rounds
    label_count: int  # the genes that labelled the last round


def run_self_training(
    base_model: Model, sample: GenomeSample, config: AdaptationConfig, *, max_step_count: int, seed: int
) -> SelfTrainingResult:
    """Adapt `base_model` to `sample`, with at most `max_step_count` steps of fine-tuning seeded by `seed`."""
    network, length_weights = initialize_network(base_model, Grammar(base_model.genetic_code), seed)
    optimizer = NetworkOptimizer(
        network, length_weights, config.optimizer, config.loss, seed=seed, threads=sample.threads
    )

    def fine_tune_network(split: DatasetSplit, step_count: int) -> Model:
        sampler = WindowSampler([split], config.augmentation)
        with create_progress_bar("Fine-tuning", total=step_count, unit=" steps") as bar:
            for step_index in range(step_count):
                optimizer.run_step(sampler, step_index / step_count, config.rate_factor)
                bar.update()
        shift_count = get_network_scorer(base_model).shift_count
        return export_model(network, optimizer.length_weights, base_model, sampler, shift_count)

    model, round_count, step_count = base_model, 0, 0
    transcripts = base_transcripts = sample.predict_transcripts(base_model)
    # The first round only estimates the Markov models, which gives the network better labels than its own.
    for round_number, round_length in enumerate(
        [0, *_divide_steps(max_step_count, sample.base_count, config)], 1
    ):
        split = build_pseudo_labels(sample, model, transcripts, config.labels)
        label_count = len(split.encoded.transcripts)
        if label_count < MIN_GENE_COUNT:
            raise InputError(
                f"{sample.genome.source}: {label_count} predicted genes have an exon posterior of at least "
                f"{config.labels.min_exon_posterior}, and adapt requires {MIN_GENE_COUNT}. "
                "Provide more DNA, or evidence."
            )
        if label_count < config.min_label_count:
            log.info(
                "%d genes are too few to learn from; %d are needed.", label_count, config.min_label_count
            )
            break
        network_model = fine_tune_network(split, round_length) if round_length else base_model
        candidate = replace(
            add_markov_models(network_model, sample.genome, sample.regions, transcripts, config.markov),
            min_confidence=config.min_confidence,
        )
        candidate_transcripts = sample.predict_transcripts(candidate)
        gain = _estimate_gain(transcripts, candidate_transcripts, config)
        intron_count = fmean(len(transcript.introns) for transcript in transcripts) if round_length else 0
        min_gain = max(config.min_estimated_gain, config.min_estimated_gain_per_intron * intron_count)
        is_accepted = gain >= min_gain * (config.later_gain_factor if step_count else 1)
        verdict = "accepted" if is_accepted else "rejected"
        log.info(
            "Round %d: %s genes as labels; the new model is %s.", round_number, f"{label_count:,}", verdict
        )
        if is_accepted:
            model, transcripts = candidate, candidate_transcripts
            round_count, step_count = round_number, optimizer.step_count
        elif round_length:
            break
        if config.requires_compact_genome and not is_compact(transcripts, sample.regions, config.markov):
            log.info("The genes are too sparse and their introns too long, so the network is not fine-tuned.")
            break
    if round_count:
        model = Consensus(base_transcripts, transcripts, config.consensus).calibrate_model(model)
    return SelfTrainingResult(model, round_count, step_count, label_count)


def _divide_steps(max_step_count: int, base_count: int, config: AdaptationConfig) -> list[int]:
    """Return the step count of each fine-tuning round on a sample of `base_count` bases."""
    limit = math.ceil(config.max_round_steps_per_megabase * base_count / 1e6)
    length = min(max(max_step_count // config.round_count, config.min_round_steps), limit, max_step_count)
    return [length] * min(config.round_count, max_step_count // length)


def _estimate_gain(
    before: Sequence[Transcript], after: Sequence[Transcript], config: AdaptationConfig
) -> float:
    consensus = Consensus(before, after, config.consensus)
    old_f1, new_f1 = (
        consensus.estimate_gene_f1(transcripts, config.min_confidence) for transcripts in (before, after)
    )
    return new_f1 - old_f1
