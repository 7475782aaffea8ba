"""Conversions between a Model and a trainable network with its length weights."""

from dataclasses import replace

import numpy as np
import torch

from genecrf.crf import length_scores
from genecrf.crf.grammar import Grammar
from genecrf.errors import InputError
from genecrf.models.model import Model
from genecrf.scorers.network import NetworkScorer
from genecrf.training.network.architecture import Architecture, Network
from genecrf.training.network.onnx_export import export_scorer, load_network
from genecrf.training.network.sampler import WindowSampler
from genecrf.training.thresholds import compute_rank_thresholds

_QUANTIZATION_BASE_COUNT = 220_000


def get_network_scorer(model: Model) -> NetworkScorer:
    """Return the network scorer of `model`, or raise InputError if it has none."""
    for scorer in model.scorers:
        if isinstance(scorer, NetworkScorer):
            return scorer
    names = ", ".join(scorer.name for scorer in model.scorers)
    raise InputError(f"The --from model has no network to fine-tune. Its scorers are {names}.")


def initialize_network(base_model: Model | None, grammar: Grammar, seed: int) -> tuple[Network, np.ndarray]:
    """Return the network of `base_model` for `grammar` with its length weights, or random ones from `seed`.

    The length weights are in the units of the network's outputs, before the scorer scales them.
    """
    if base_model is None:
        torch.manual_seed(seed)
        return Network(Architecture()), length_scores.make_initial_weights()
    scorer = get_network_scorer(base_model)
    return load_network(scorer, grammar), base_model.lengths / float(scorer.scale.mean())


def export_model(
    network: Network,
    length_weights: np.ndarray,
    base_model: Model | None,
    sampler: WindowSampler,
    shift_count: int,
) -> Model:
    """Return a model with `network`, quantized on windows of `sampler`, and with `length_weights`.

    The scales, thresholds, calibration and other scorers are those of `base_model`, if there is one.
    """
    window_count, grammar = _QUANTIZATION_BASE_COUNT // sampler.window_length, sampler.grammar
    windows = sampler.sample_batch(np.random.default_rng(0), window_count, sampler.window_length).windows
    scorer = export_scorer(network, [windows], shift_count=shift_count)
    if base_model is None:
        model = Model([scorer], length_weights, compute_rank_thresholds(scorer, windows))
    else:
        base_scorer = get_network_scorer(base_model)
        scorer.scale = base_scorer.scale
        scorers = [scorer, *(other for other in base_model.scorers if other is not base_scorer)]
        model = replace(base_model, scorers=scorers, lengths=length_weights * float(scorer.scale.mean()))
    return replace(model, genetic_code=grammar.code.table, min_intron=grammar.min_intron)
