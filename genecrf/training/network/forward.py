"""Runs the PyTorch network on the best available device."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from genecrf.training.network.architecture import Features, Network

_SITE_COUNT_MULTIPLE = 128  # PyTorch selects a kernel for each new shape, so site counts are rounded up


@cache
def get_device() -> torch.device:
    """Return the CUDA device if there is one, or else the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def has_native_bfloat16() -> bool:
    """Return whether the device has bfloat16 instructions. Emulation is slower than float32."""
    if get_device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def convert_to_tensor(array: np.ndarray) -> Tensor:
    """Return `array` on the training device."""
    return torch.from_numpy(array).to(get_device())


def convert_to_array(tensor: Tensor) -> np.ndarray:
    """Return `tensor` on the CPU, detached from the autograd graph."""
    return tensor.detach().cpu().numpy()


def compute_features(network: Network, hexamers: np.ndarray) -> Features:
    """Run all layers of `network` but the site heads on `hexamers`."""
    with _enable_bfloat16():
        return network.compute_features(convert_to_tensor(hexamers))


def score_sites(network: Network, features: Features, site_inputs: Sequence[np.ndarray]) -> list[Tensor]:
    """Return the scores of each site type, whose positions and flanks alternate in `site_inputs`."""
    with _enable_bfloat16():
        scores = network.score_sites(
            features.bins, *(convert_to_tensor(_pad_rows(rows)) for rows in site_inputs)
        )
    return [rows[: len(positions)] for rows, positions in zip(scores, site_inputs[::2], strict=True)]


def _enable_bfloat16() -> torch.autocast:
    return torch.autocast(get_device().type, torch.bfloat16, enabled=has_native_bfloat16())


def _pad_rows(rows: np.ndarray) -> np.ndarray:
    padding_count = _SITE_COUNT_MULTIPLE - len(rows) % _SITE_COUNT_MULTIPLE
    return np.concatenate([rows, np.zeros((padding_count, *rows.shape[1:]), rows.dtype)])
