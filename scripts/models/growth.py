"""Enlarges a trained network without changing its outputs, so that training continues from its accuracy."""

import torch
from torch import Tensor

from genecrf.scorers.network_constants import POOLING
from genecrf.training.network.architecture import Architecture, Network

# The layers whose rows or columns hold the channels of several bins.
_ROW_GROUP_COUNTS, _COLUMN_GROUP_COUNTS = {"up": POOLING}, {"dilated": 3, "down": POOLING}


def _map_channels(old_count: int, new_count: int, group_count: int) -> Tensor:
    return torch.arange(new_count).view(group_count, -1)[:, : old_count // group_count].flatten()


@torch.no_grad()
def grow_network(network: Network, architecture: Architecture) -> Network:
    """Return a network of `architecture`, which adds channels, blocks or levels to that of `network`.

    New units get random weights, and no old unit reads them yet.
    """
    grown, old_weights = Network(architecture), network.state_dict()
    for name, new in grown.state_dict().items():
        layer, old = ["", *name.split(".")][-2], old_weights.get(name)
        if old is None:
            if layer in ("pointwise", "up"):
                new.zero_()
            continue
        rows = _map_channels(len(old), len(new), _ROW_GROUP_COUNTS.get(layer, 1))
        if old.shape[1:] == new.shape[1:]:
            new[rows] = old
            continue
        columns = _map_channels(old.shape[1], new.shape[1], _COLUMN_GROUP_COUNTS.get(layer, 1))
        if layer == "context":  # the base vector follows the bin's channels
            columns[-architecture.fine_size :] += new.shape[1] - old.shape[1]
        new[rows] = 0
        new[rows[:, None], columns] = old
    return grown
