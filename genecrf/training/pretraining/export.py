"""Turns a pretrained checkpoint into an uncalibrated model."""

from pathlib import Path

import torch

from genecrf.crf.length_scores import make_initial_weights
from genecrf.models.model import Model
from genecrf.training.network.architecture import Architecture
from genecrf.training.network.conversion import export_model
from genecrf.training.network.sampler import WindowSampler
from genecrf.training.pretraining.learner import ConditionedNetwork
from genecrf.training.pretraining.packed_dataset import CLADES


@torch.no_grad()
def export_checkpoint(
    path: Path, sampler: WindowSampler, clade: str | None, species: str | None = None
) -> Model:
    """Return the network at `path`, conditioned on `clade` and `species`, and quantized on windows of `sampler`."""
    checkpoint = torch.load(path)
    model = ConditionedNetwork(Architecture(**checkpoint["architecture"]), len(checkpoint["species"]))
    model.load_state_dict(checkpoint["state"])
    network = model.network
    assert network.condition is not None
    if clade:
        network.condition.add_(model.clade_embeddings[CLADES.index(clade)])
    if species:
        network.condition.add_(model.species_embeddings[checkpoint["species"].index(species)])
    network.get_buffer("code_offsets")[1:] = model.code_embeddings[1:]
    exported = export_model(network, make_initial_weights(), None, sampler, shift_count=1)
    exported.card = {"training species": checkpoint["species"]}
    return exported
