"""Turns training windows into those of a simulated species and assembly. All shapes are static, for CUDA graphs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from genecrf.training.pretraining.packed_dataset import (
    ALL_LABELS,
    DEVICE,
    MASKED,
    TRUE_SITE,
    UNKNOWN_BASE,
    PackedDataset,
    to_tensor,
)

# Extra bits of a label mask: within 6 and within 30 bases of a true site.
IN_CONSENSUS, NEAR_SITE = 64, 128
CODING_LABELS = 7
# The stop codons of each simulated genetic code, and the fraction of windows that have it.
STOP_CODONS = (("TAA", "TAG", "TGA"), ("TGA",), ("TAA", "TAG"))
_CODE_FRACTIONS = (0.94, 0.04, 0.02)
_QUANTILE_COUNT = 512
_GAP_LENGTH = 100


def draw_uniform(*shape: int) -> Tensor:
    return torch.rand(shape, device=DEVICE)


def dilate(flags: Tensor, radius: int) -> Tensor:
    return functional.max_pool1d(flags.half()[:, None], 2 * radius + 1, 1, radius)[:, 0] > 0


def encode_codon(codon: str) -> int:
    return sum("ACGT".index(base) << 4 - 2 * position for position, base in enumerate(codon))


def _compute_quantiles(weights: np.ndarray) -> Tensor:
    """Turn each row of weights into a table that a uniform random index samples from."""
    cumulative = np.cumsum(weights / weights.sum(-1, keepdims=True), -1)
    levels = (np.arange(_QUANTILE_COUNT) + 0.5) / _QUANTILE_COUNT
    return to_tensor((cumulative[..., None, :] < levels[:, None]).sum(-1), torch.int32).flatten()


def _draw_runs(like: Tensor, run_length: int, density: Tensor | float, period: int | None = None) -> Tensor:
    """Return random runs of True, which start on a grid of `period` bases with a random offset."""
    (count, length), period = like.shape, period or run_length
    is_chosen = draw_uniform(count, length // period + 2) < density
    positions = torch.arange(length, device=DEVICE) + (draw_uniform(count, 1) * period).long()
    return is_chosen.gather(1, positions // period) & (positions % period < run_length)


def _get_codons(bases: Tensor) -> Tensor:
    return bases * 16 + bases.roll(-1, 1) * 4 + bases.roll(-2, 1)


def _write_codons(bases: Tensor, is_replaced: Tensor, codons: Tensor) -> Tensor:
    for position in range(3):
        shifted = (codons >> 4 - 2 * position & 3).roll(position, 1)
        bases = torch.where(is_replaced.roll(position, 1), shifted, bases)
    return bases


class Mutator:
    """Substitutions that drift towards the GC content and codon usage of one of the datasets."""

    def __init__(self, datasets: Sequence[PackedDataset]) -> None:
        amino_acids, blosum = datasets[0].arrays["amino_acids"], datasets[0].arrays["blosum62"]
        counts = np.array([dataset.arrays["codon_counts"] for dataset in datasets]) + 1.0
        is_synonym = amino_acids == np.arange(20)[:, None]
        frequencies = (counts / counts.sum(1, keepdims=True)).mean(0) @ is_synonym.T
        self.amino_acids = to_tensor(amino_acids, torch.int32)
        self.synonyms = _compute_quantiles(counts[:, None] * is_synonym)
        self.substitutions = _compute_quantiles(frequencies * 2.0 ** (blosum / 2) * (1 - np.eye(20)))
        self.gc_contents = torch.stack([((dataset.codes & 3) % 3 > 0).float().mean() for dataset in datasets])
        self.code_quantiles = _compute_quantiles(np.array(_CODE_FRACTIONS))
        # By genetic code: what a sense codon may become, and what a stop codon must become.
        recoded = np.tile(np.arange(64), (2, len(STOP_CODONS), 1))
        for is_stop, code, old, new in (
            (0, 1, "CAA", "TAA"), (0, 1, "CAG", "TAG"), (1, 1, "TAA", "TGA"), (1, 1, "TAG", "TGA"),
            (0, 2, "TGG", "TGA"), (1, 2, "TGA", "TAA"),
        ):  # fmt: skip
            recoded[is_stop, code, encode_codon(old)] = encode_codon(new)
        self.recoded_senses, self.recoded_stops = to_tensor(recoded, torch.int32).flatten(1)

    def mutate(
        self, codes: Tensor, label_masks: Tensor, is_noncoding: Tensor, sources: Tensor, max_strengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the mutated codes, and each window's index into STOP_CODONS.

        `is_noncoding` holds for both strands. `sources` has each window's dataset index.
        """
        count, length = codes.shape
        strength = (draw_uniform(count, 1) * 1.25 - 0.25).clamp_min(0) * max_strengths[:, None]
        others = (draw_uniform(count) * len(self.gc_contents)).long()
        targets = torch.where(draw_uniform(count) < 0.5, sources, others)[:, None]
        is_free = (label_masks & IN_CONSENSUS == 0) & (codes & UNKNOWN_BASE == 0)
        noise = torch.randint(1 << 30, (count, length), dtype=torch.int32, device=DEVICE)
        bases, chance = (codes & 3).int(), draw_uniform(count, length)

        is_gc = (noise & 255) < 256 * self.gc_contents[targets]
        drawn = torch.where(is_gc, 1 + (noise >> 8 & 1), 3 * (noise >> 8 & 1))
        nearby = (torch.arange(length, device=DEVICE) + (noise >> 9 & 31) - 16).clamp(0, length - 1)
        drawn = torch.where(noise >> 14 & 3 > 0, drawn, bases.gather(1, nearby))
        rate = strength * torch.where(label_masks & NEAR_SITE > 0, 0.08, 0.25)
        bases = torch.where(is_free & is_noncoding & (chance < rate), drawn, bases)

        # A codon qualifies if no isoform reads it in another frame.
        coding_masks = label_masks & CODING_LABELS
        amino_acids = self.amino_acids[_get_codons(bases)]
        is_codon = (coding_masks == 6) & (coding_masks.roll(-1, 1) == 5) & (coding_masks.roll(-2, 1) == 3)
        is_codon[:, -2:] = False
        is_stop = is_codon & (amino_acids < 0) & (label_masks.roll(-2, 1) & TRUE_SITE > 0)
        is_codon &= (amino_acids >= 0) & is_free & is_free.roll(-1, 1) & is_free.roll(-2, 1)
        amino_acids = amino_acids.clamp_min(0)
        substituted = self.substitutions[amino_acids * _QUANTILE_COUNT + (noise >> 16) % _QUANTILE_COUNT]
        amino_acids = torch.where(chance < 0.2 * strength, substituted, amino_acids)
        synonyms = self.synonyms[(targets * 20 + amino_acids) * _QUANTILE_COUNT + noise % _QUANTILE_COUNT]
        codons = torch.where(chance < 0.7 * strength, synonyms, _get_codons(bases))

        genetic_codes = self.code_quantiles[(draw_uniform(count) * (_QUANTILE_COUNT - 1)).long()]
        rows = genetic_codes[:, None] * 64 + codons
        is_recoded = draw_uniform(count, length) < 0.1 + 0.8 * draw_uniform(count, 1)
        codons = torch.where(is_recoded, self.recoded_senses[rows], codons)
        codons = torch.where(
            is_stop, self.recoded_stops[genetic_codes[:, None] * 64 + _get_codons(bases)], codons
        )
        bases = _write_codons(bases, is_codon | is_stop, codons)
        return codes & (UNKNOWN_BASE | MASKED) | bases.to(torch.uint8), genetic_codes.long()


def vary_assembly(codes: Tensor, label_masks: Tensor, is_spare: Tensor) -> Tensor:
    """Simulate unmasked, soft-masked, over-masked and hard-masked genomes, gaps and isolated unknown bases.

    `is_spare` marks the bases that are neither coding nor near a site.
    """
    count = len(codes)
    chance, density = draw_uniform(count, 1), draw_uniform(count, 1)
    is_masked = codes & MASKED > 0
    repeats = (_draw_runs(codes, 197, 0.25 * density) | _draw_runs(codes, 911, 0.2 * density)) & is_spare
    invented = repeats | _draw_runs(codes, 41, 0.02 * density)
    is_masked |= invented & (chance < 0.56) & ~is_masked.any(1, keepdim=True)
    is_masked |= _draw_runs(codes, 997, 0.7 * density) & (draw_uniform(count, 1) < 0.12)
    is_masked &= chance > 0.4
    is_hard = draw_uniform(count, 1) < 0.05
    is_unknown = (codes & UNKNOWN_BASE > 0) | is_hard & is_masked & is_spare
    is_unknown |= _draw_runs(codes, _GAP_LENGTH, density * (draw_uniform(count, 1) < 0.08), 1499) & is_spare
    is_isolated = draw_uniform(*codes.shape) < 0.004 * density * (draw_uniform(count, 1) < 0.06)
    is_unknown |= is_isolated & (label_masks & IN_CONSENSUS == 0)
    return torch.where(is_unknown, UNKNOWN_BASE, codes & 3 | MASKED * (is_masked & ~is_hard).to(torch.uint8))


def is_noncoding(label_masks: Tensor) -> Tensor:
    return label_masks & CODING_LABELS == CODING_LABELS


def is_labeled(label_masks: Tensor) -> Tensor:
    return label_masks & ALL_LABELS > 0
