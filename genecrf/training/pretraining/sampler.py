"""Draws augmented training windows on the device. All shapes are static, for CUDA graphs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from genecrf.training.pretraining.augmentation import (
    IN_CONSENSUS,
    NEAR_SITE,
    Mutator,
    dilate,
    draw_uniform,
    is_noncoding,
    vary_assembly,
)
from genecrf.training.pretraining.packed_dataset import (
    CLADES,
    DEVICE,
    TRUE_SITE,
    UNKNOWN_BASE,
    PackedDataset,
    to_tensor,
)

UNCONDITIONED, BY_CLADE, BY_SPECIES = range(3)
_LEVEL_BOUNDS = (0.3, 0.65)  # cumulative fractions of the windows at each level of conditioning
_RESIZE_BLOCK = 144
_RESIZED_FRACTION = 0.5
JOIN_LENGTH = 100


class Batch(NamedTuple):
    codes: Tensor  # windows × length
    label_masks: Tensor
    opposite_masks: Tensor  # the other strand's label masks at the same bases
    clades: Tensor  # by window
    species: Tensor
    levels: Tensor
    genetic_codes: Tensor


class Sampler:
    def __init__(self, datasets: Sequence[PackedDataset], weights: np.ndarray, mutation: float) -> None:
        """`weights` has each dataset's sampling weight, and `mutation` scales the substitution rates."""
        self.species_names = sorted({dataset.species for dataset in datasets})
        self.codes = torch.cat([dataset.codes for dataset in datasets])
        self.label_masks = torch.cat([_mark_site_flanks(dataset.label_masks) for dataset in datasets])
        sizes = to_tensor([len(dataset.codes) for dataset in datasets])
        self.ends, self.starts = sizes.cumsum(0), sizes.cumsum(0) - sizes
        self.cumulative_weights = to_tensor(np.cumsum(weights)[:-1] / weights.sum(), torch.float32)
        self.clades = to_tensor([CLADES.index(dataset.clade) for dataset in datasets])
        self.species = to_tensor([self.species_names.index(dataset.species) for dataset in datasets])
        self.mutator, self.mutation = Mutator(datasets), mutation

    def draw_batch(self, count: int, length: int, contig_count: int = 1) -> Batch:
        """Draw `count` windows of `length` bases, each from `contig_count` unrelated loci with gaps between."""
        # Stratified, so that each batch has the clades in proportion.
        quantiles = (torch.arange(count, device=DEVICE) + draw_uniform(count)) / count
        sources = torch.searchsorted(self.cumulative_weights, quantiles)
        contig_sources = sources[:, None].expand(-1, contig_count).flatten()
        low, high = self.starts[contig_sources, None], self.ends[contig_sources, None]
        indices = self._draw_indices(low, high, length // contig_count)
        codes = self.codes[indices]
        if contig_count > 1:
            codes[:, :JOIN_LENGTH] = UNKNOWN_BASE
        codes, label_masks, opposite_masks = (
            rows.view(count, length)
            for rows in (codes, self.label_masks[indices], self.label_masks[low + high - 1 - indices])
        )
        chance = draw_uniform(count)
        levels = (chance > _LEVEL_BOUNDS[0]).long() + (chance > _LEVEL_BOUNDS[1])
        max_strengths = self.mutation * torch.where(levels == BY_SPECIES, 0.7, 1.0)
        codes, genetic_codes = self.mutator.mutate(
            codes, label_masks, is_noncoding(label_masks & opposite_masks), sources, max_strengths
        )
        codes = vary_assembly(codes, label_masks, _is_spare(label_masks))
        return Batch(
            codes,
            label_masks,
            opposite_masks,
            self.clades[sources],
            self.species[sources],
            levels,
            genetic_codes,
        )

    def _draw_indices(self, low: Tensor, high: Tensor, length: int) -> Tensor:
        """Choose spans, and shorten or lengthen their introns and intergenic DNA by dropping or repeating blocks."""
        count, block_count = len(low), length // _RESIZE_BLOCK
        starts = low + (draw_uniform(count, 1).double() * (high - low - 2 * length)).long()
        indices = starts + torch.arange(2 * length, device=DEVICE)
        is_spare = _is_spare(self.label_masks[indices]) & _is_spare(
            self.label_masks[low + high - 1 - indices]
        )
        is_spare = is_spare.view(count, -1, _RESIZE_BLOCK).all(2)
        rate = (draw_uniform(count, 1) * 1.3 - 0.5) * (draw_uniform(count, 1) < _RESIZED_FRACTION)
        is_changed = is_spare & (draw_uniform(count, 2 * block_count) < rate.abs())
        ends = (1 + is_changed * rate.sign().long()).cumsum(1)
        slots = torch.arange(block_count, device=DEVICE).repeat(count, 1)
        blocks = torch.searchsorted(ends, slots, right=True).clamp_max(2 * block_count - 1)
        offsets = torch.arange(_RESIZE_BLOCK, device=DEVICE)
        return ((starts + blocks * _RESIZE_BLOCK)[..., None] + offsets).flatten(1)


def _is_spare(label_masks: Tensor) -> Tensor:
    return is_noncoding(label_masks) & (label_masks & NEAR_SITE == 0)


def _mark_site_flanks(label_masks: Tensor) -> Tensor:
    is_site = label_masks[None] & TRUE_SITE > 0
    flanks = IN_CONSENSUS * dilate(is_site, 6).to(torch.uint8) | NEAR_SITE * dilate(is_site, 30).to(
        torch.uint8
    )
    return label_masks | flanks[0]
