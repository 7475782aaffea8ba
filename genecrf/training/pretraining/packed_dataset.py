"""Loads the datasets that scripts/models/pack_datasets.py writes onto the training device."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
CLADES = ("vertebrate", "invertebrate", "plant", "fungus", "protist", "alga")
# Encoded bases and label masks have the bits of genecrf/crf/constants.py.
UNKNOWN_BASE, MASKED, ALL_LABELS, TRUE_SITE = 4, 8, 31, 32


def to_tensor(values: Any, dtype: torch.dtype | None = None) -> Tensor:
    return torch.as_tensor(np.asarray(values), dtype=dtype).to(DEVICE)


def swap_frames_and_codon_positions(label_masks: Any, convert: Any = np.asarray) -> None:
    """Exchange codon position bits for reading frame bits, which are constant along an exon, or back, in place."""
    values = np.arange(256)
    for offset in range(3):
        table = values & ~7 | sum((values >> bit & 1) << (offset - bit) % 3 for bit in range(3))
        label_masks[offset::3] = convert(table.astype(np.uint8))[label_masks[offset::3] + convert([0])]


@dataclass
class PackedDataset:
    """`codes` and `label_masks` hold the plus strand, then the minus strand."""

    species: str
    clade: str
    codes: Tensor
    label_masks: Tensor
    arrays: dict[str, np.ndarray]


def load_dataset(path: Path) -> PackedDataset:
    """Read the file SPECIES.SPLIT.npz at `path`."""
    arrays = dict(np.load(path))

    def decode_runs(name: str) -> Tensor:
        return to_tensor(arrays[f"{name}_values"]).repeat_interleave(to_tensor(arrays[f"{name}_lengths"]))

    bases = (to_tensor(arrays["bases"])[:, None] >> to_tensor([0, 2, 4, 6], torch.uint8) & 3).flatten()
    plus = bases[: int(arrays["length"])] | decode_runs("flags")
    minus = torch.where(plus & UNKNOWN_BASE > 0, plus, plus ^ 3).flip(0)
    label_masks = [decode_runs(strand) for strand in ("plus", "minus")]
    for strand_masks in label_masks:
        swap_frames_and_codon_positions(strand_masks, to_tensor)
    return PackedDataset(
        path.name.split(".")[0],
        str(arrays["clade"]),
        torch.cat([plus, minus]),
        torch.cat(label_masks),
        arrays,
    )
