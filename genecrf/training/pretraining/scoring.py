"""From encoded bases to the network's inputs, and from its outputs to the CRF's 12 score columns."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from genecrf.scorers.network_constants import SITE_WIDTH, UNKNOWN_HEXAMER, UPSTREAM_BASE_COUNTS
from genecrf.training.pretraining.augmentation import STOP_CODONS
from genecrf.training.pretraining.dense_crf import IMPOSSIBLE
from genecrf.training.pretraining.packed_dataset import DEVICE, MASKED, UNKNOWN_BASE, to_tensor

SITE_COLUMNS = (slice(4, 5), slice(5, 6), slice(6, 9), slice(9, 12))
_SITE_CAPACITIES = (0.023, 0.062, 0.12, 0.074)  # candidates per base; any excess gets _OVERFLOW_SCORE
_OVERFLOW_SCORE = -12.0
_ENDS_FRAME = 64  # the flag of dense_crf.cu
_ONE_HOT = torch.eye(5, 4, dtype=torch.bfloat16 if DEVICE.type == "cuda" else torch.float32, device=DEVICE)
_IS_STOP = to_tensor(
    ["".join(codon) in stops for stops in STOP_CODONS for codon in product("ACGTN", repeat=3)]
)


class Inputs(NamedTuple):
    hexamers: Tensor
    sites: list[Tensor]  # for each site type: flat positions, then the one-hot bases around them
    is_valid: list[Tensor]  # False for the padding of `sites`
    is_known: Tensor  # bases × 1
    flags: Tensor
    default_scores: Tensor  # one row more than there are bases, which takes the scores of the padding


def prepare_inputs(codes: Tensor, genetic_codes: Tensor, is_static: bool = True) -> Inputs:
    """Encode windows as the kernels do. With `is_static`, site arrays are padded to fixed sizes."""
    length = codes.shape[1]
    padded = functional.pad((codes & 7).int(), (SITE_WIDTH, SITE_WIDTH), value=UNKNOWN_BASE)
    bases = {shift: padded[:, SITE_WIDTH + shift : SITE_WIDTH + shift + length] for shift in range(-2, 4)}
    hexamers = sum((bases[shift] & 3) << 2 * (3 - shift) for shift in bases)
    has_unknown = (bases[-2] | bases[-1] | bases[0] | bases[1] | bases[2] | bases[3]) & UNKNOWN_BASE > 0
    hexamers = torch.where(has_unknown, UNKNOWN_HEXAMER, hexamers) + (UNKNOWN_HEXAMER + 1) * (
        codes & MASKED > 0
    )
    is_stop = _IS_STOP[genetic_codes[:, None] * 125 + (bases[-2] * 25 + bases[-1] * 5 + bases[0])]
    is_gap = bases[-2] & bases[-1] & bases[0] & UNKNOWN_BASE > 0
    candidates = (
        bases[0] * 25 + bases[1] * 5 + bases[2] == 17,  # ATG
        is_stop,
        (bases[0] == 2) & (bases[1] & 5 == 1),  # GT or GC
        (bases[-1] == 0) & (bases[0] == 2),  # AG
    )
    one_hot = _ONE_HOT[padded.flatten()].flatten().unfold(0, 4 * SITE_WIDTH, 4)
    default_scores = torch.zeros(codes.numel() + 1, 12, device=DEVICE)
    sites, is_valid = [], []
    for is_candidate, before, capacity, columns in zip(
        candidates, UPSTREAM_BASE_COUNTS, _SITE_CAPACITIES, SITE_COLUMNS, strict=True
    ):
        flat = is_candidate.flatten()
        default_scores[:-1, columns] = torch.where(flat[:, None], _OVERFLOW_SCORE, IMPOSSIBLE)
        if is_static:
            slots = torch.arange(int(capacity * len(flat)) // 64 * 64, device=DEVICE)
            positions = torch.searchsorted(flat.cumsum(0, dtype=torch.int32), slots.int() + 1)
            is_valid.append(positions < len(flat))
            positions = torch.where(
                is_valid[-1], positions, slots * 7
            )  # spread out, to avoid contended atomics
        else:
            positions = flat.nonzero()[:, 0]
            is_valid.append(torch.ones_like(positions, dtype=torch.bool))
        sites += [positions, one_hot[positions + (2 * (positions // length) + 1) * SITE_WIDTH - before]]
    flags = _ENDS_FRAME * (is_stop | is_gap).to(torch.uint8)
    return Inputs(hexamers, sites, is_valid, (bases[0] != UNKNOWN_BASE).reshape(-1, 1), flags, default_scores)


def assemble_scores(inputs: Inputs, content: Tensor, site_scores: Sequence[Tensor]) -> Tensor:
    """Return the score columns, bases × 12."""
    scores = inputs.default_scores.clone()
    scores[:-1, :4] = content * inputs.is_known
    for columns, positions, is_valid, values in zip(
        SITE_COLUMNS, inputs.sites[::2], inputs.is_valid, site_scores, strict=True
    ):
        scores[:, columns][torch.where(is_valid, positions, len(content))] = values
    return scores[:-1]
