"""The network: a U-Net over bins of nine bases, and a small head for each site type.

Only table look-ups run at every base. Convolutions run once per bin or less often. In `predict`, the last
fine-level layers run only where the gate finds coding potential, and the heads only where the prefilter passes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from genecrf.scorers.network_constants import (
    BIN_SIZE,
    CLOSED_GATE_SCORES,
    COARSE_BIN_SIZE,
    MIN_GATE_LOGIT,
    POOLING,
    SITE_WIDTH,
)
from genecrf.training.network.cpu_layers import run_block_on_cpu, run_linear_on_cpu, select_rows_on_cpu

LABEL_COUNT = 5
GENETIC_CODE_COUNT = 3
PHASE_COUNTS = (1, 1, 3, 3)  # start, stop, donor, acceptor
# Introns are long, so a small score per base adds up to a large one.
_CODING_SCALE, _INTRON_SCALE = 0.05, 0.015


@dataclass(frozen=True)
class Architecture:
    """The sizes of a network. The defaults are those of model format 1, whose files state none."""

    widths: tuple[int, ...] = (64, 96, 96)  # channels in bins of 9, 36, 144, ... bases
    dilations: tuple[tuple[int, ...], ...] = ((1, 2), (1, 2), (1, 2, 4, 8), (4, 1), (3, 1))  # down, then up
    embedding_size: int = 16
    fine_size: int = 16
    head_size: int = 64
    condition_size: int = 0
    has_gate: bool = False
    margin: int = 3024  # bases of context that `predict` gives to either side of a chunk

    @property
    def stride(self) -> int:
        """The bin size of the coarsest level. A window's width must be a multiple of it."""
        return BIN_SIZE * POOLING ** (len(self.widths) - 1)


class Features(NamedTuple):
    content: Tensor  # bases × 4: the three codon positions and intron
    bins: Tensor  # the finest level's output: bins × channels
    label_logits: Tensor  # bins × (2 × LABEL_COUNT): the label of both strands, an auxiliary task
    prefilter_logits: Tensor  # bins × site types
    gate_logits: Tensor | None  # by coarse bin: whether it holds a coding base


class Convolution(nn.Module):
    """Operates on windows × bins × channels. The weights are one matrix, as Muon requires."""

    def __init__(
        self, input_size: int, output_size: int, size: int = 1, dilation: int = 0, gain: float = 1.0
    ) -> None:
        super().__init__()
        self.size, self.dilation = size, dilation
        fan_in = size * input_size
        self.matrix = nn.Parameter(torch.randn(output_size, fan_in) * gain / fan_in**0.5)
        self.bias = nn.Parameter(torch.zeros(output_size))

    def shift_bias(self, bias_shift: Tensor | None) -> Tensor:
        """`bias_shift` is one vector, or one for each window."""
        return self.bias if bias_shift is None else self.bias + bias_shift

    def forward(self, bins: Tensor, bias_shift: Tensor | None = None) -> Tensor:
        bias = self.shift_bias(bias_shift)
        if self.size == 1:
            return _run_linear(bins, self.matrix, bias)
        # With channels last in memory, the permutations move no data.
        result = functional.conv2d(
            bins[:, None].permute(0, 3, 1, 2),
            self.matrix.view(len(self.bias), 1, self.size, -1).permute(0, 3, 1, 2),
            bias if bias.ndim == 1 else None,
            padding=(0, self.dilation),
            dilation=(1, self.dilation),
        )
        result = result.permute(0, 2, 3, 1).squeeze(1)
        return result if bias.ndim == 1 else result + bias.to(result.dtype)[:, None]


class Block(nn.Module):
    """A residual block whose hidden bias depends on the condition vector."""

    def __init__(self, width: int, dilation: int, condition_size: int) -> None:
        super().__init__()
        self.dilated = Convolution(width, width, 3, dilation)
        self.pointwise = Convolution(width, width, gain=0.2)
        self.modulation = nn.Parameter(torch.zeros(width, condition_size)) if condition_size else None
        self.dropout = nn.Dropout(0.0)

    def compute_bias_shift(self, condition: Tensor | None) -> Tensor | None:
        if self.modulation is None or condition is None:
            return None
        return functional.linear(condition, self.modulation)

    def forward(self, bins: Tensor, condition: Tensor | None) -> Tensor:
        bias_shift = self.compute_bias_shift(condition)
        if _is_numpy_faster(bins) and not self.dropout.p and (bias_shift is None or bias_shift.ndim == 1):
            bias = self.dilated.shift_bias(bias_shift)
            weights = self.dilated.matrix, bias, self.pointwise.matrix, self.pointwise.bias
            return run_block_on_cpu(bins, *weights, dilation=self.dilated.dilation)
        hidden = self.dilated(bins, bias_shift).relu_()
        return bins + self.pointwise(self.dropout(hidden))


class Level(nn.Module):
    """The blocks of one resolution, around the next coarser level."""

    def __init__(
        self, widths: tuple[int, ...], dilations: tuple[tuple[int, ...], ...], condition_size: int
    ) -> None:
        super().__init__()
        self.width, self.is_coarsest = widths[0], len(widths) == 1
        self.before = nn.ModuleList(Block(self.width, dilation, condition_size) for dilation in dilations[0])
        if not self.is_coarsest:
            self.down = Convolution(POOLING * self.width, widths[1])
            self.coarser = Level(widths[1:], dilations[1:-1], condition_size)
            self.up = Convolution(widths[1], POOLING * self.width, gain=0.3)
            self.after = nn.ModuleList(
                Block(self.width, dilation, condition_size) for dilation in dilations[-1]
            )

    def forward(self, bins: Tensor, condition: Tensor | None) -> list[Tensor]:
        """Return the output of this level and of each coarser one."""
        for block in self.before:
            bins = block(bins, condition)
        if self.is_coarsest:
            return [bins]
        coarser = self.coarser(self.down(bins.reshape(len(bins), -1, POOLING * self.width)), condition)
        bins = bins + self.up(coarser[0]).reshape(bins.shape)
        for block in self.after:
            bins = block(bins, condition)
        return [bins, *coarser]


class OutputLayer(nn.Linear):
    """A last layer in float32, with a fixed scale and offset for each output."""

    scale: Tensor

    def __init__(self, input_size: int, scale: list[float], offset: float = 0.0) -> None:
        super().__init__(input_size, len(scale))
        self.register_buffer("scale", torch.tensor(scale), persistent=False)
        self.offset = offset
        nn.init.zeros_(self.bias)

    def get_scaled_parameters(self) -> tuple[Tensor, Tensor]:
        return self.weight * self.scale[:, None], self.bias * self.scale + self.offset

    def forward(self, rows: Tensor) -> Tensor:
        weight, bias = self.get_scaled_parameters()
        if _is_numpy_faster(rows):
            return run_linear_on_cpu(rows, weight, bias)
        if rows.is_cuda:  # tensor cores need an output width that is a multiple of 8
            weight = functional.pad(weight, (0, 0, 0, -len(weight) % 8))
        return functional.linear(rows, weight)[..., : len(bias)].float() + bias


class Head(nn.Module):
    """Scores one site type from the bases around a candidate and the U-Net's output at its position."""

    def __init__(self, phase_count: int, architecture: Architecture) -> None:
        super().__init__()
        size = architecture.head_size
        self.bases = nn.Linear(4 * SITE_WIDTH, size)
        self.context = nn.Linear(architecture.widths[0] + architecture.fine_size, size, bias=False)
        self.hidden = nn.Linear(size, size // 2)
        self.scores = OutputLayer(size // 2, [3.0] * phase_count, offset=-5)

    def forward(self, context: Tensor, bases: Tensor) -> Tensor:
        hidden = _run_linear(bases.to(context.dtype), self.bases.weight, self.bases.bias)
        hidden = (hidden + _run_linear(context, self.context.weight)).relu_()
        return self.scores(_run_linear(hidden, self.hidden.weight, self.hidden.bias).relu_())


class Network(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        size, width = architecture.embedding_size, architecture.widths[0]
        # A hexamer's row is the sum of its two triplets' rows and its own, which stays small for a rare one.
        # The last four columns add directly to the content scores.
        self.triplets = nn.Parameter(torch.randn(2, 64, size + 4) * 0.6)
        self.triplets.data[..., size:] = 0
        self.hexamers = nn.Parameter(torch.zeros(4096, size + 4))
        self.unknown = nn.Parameter(torch.zeros(1, size + 4))
        self.masked = nn.Parameter(torch.zeros(size + 4))
        self.stem = Convolution(BIN_SIZE * size, width)
        self.trunk = Level(architecture.widths, architecture.dilations, architecture.condition_size)
        self.base_projection = Convolution(width, BIN_SIZE * architecture.fine_size)
        self.scores = OutputLayer(width, ([_CODING_SCALE] * 3 + [_INTRON_SCALE]) * BIN_SIZE)
        self.label_classifier = OutputLayer(width, [1.0] * 2 * LABEL_COUNT)
        self.heads = nn.ModuleList(Head(phase_count, architecture) for phase_count in PHASE_COUNTS)
        self.prefilter = OutputLayer(width, [1.0] * len(self.heads), offset=-5)
        self.coarse_scores = None
        if architecture.has_gate:
            self.coarse_scores = OutputLayer(architecture.widths[1], [_INTRON_SCALE, 1.0])  # intron, gate
            self.register_buffer("closed_gate_scores", torch.tensor(CLOSED_GATE_SCORES), persistent=False)
        self.condition = None
        if architecture.condition_size:
            self.condition = nn.Parameter(torch.zeros(architecture.condition_size))
            # What to add to the condition for each set of stop codons.
            self.register_buffer("code_offsets", torch.zeros(GENETIC_CODE_COUNT, architecture.condition_size))
        for layer in filter(None, (self.scores, self.prefilter, self.coarse_scores)):
            nn.init.zeros_(layer.weight)

    def get_hidden_matrices(self) -> list[Tensor]:
        """Return the weights that Muon optimizes."""
        convolutions = [module.matrix for module in self.modules() if isinstance(module, Convolution)]
        return [*convolutions, *(layer.weight for layer in self.heads.modules() if type(layer) is nn.Linear)]

    def build_embedding_tables(self) -> tuple[Tensor, Tensor]:
        """Return the embedding and the four direct content scores of each hexamer index."""
        known = (self.triplets[0][:, None] + self.triplets[1][None]).flatten(0, 1) + self.hexamers
        unmasked = torch.cat([known, self.unknown])
        table, size = torch.cat([unmasked, unmasked + self.masked]), self.architecture.embedding_size
        return table[:, :size].contiguous(), table[:, size:] * self.scores.scale[:4]

    def compute_features(self, hexamers: Tensor, conditions: Tensor | None = None) -> Features:
        """Run all but the site heads on `hexamers` (windows × width).

        `conditions` has a condition vector for each window, in place of the network's own.
        """
        embeddings, direct_scores = self.build_embedding_tables()
        indices = hexamers.reshape(-1)
        embedded = _select_rows(embeddings, indices).reshape(len(hexamers), -1, self.stem.matrix.shape[1])
        levels = self.trunk(self.stem(embedded), self.condition if conditions is None else conditions)
        bins = levels[0].flatten(0, 1)
        content = self.scores(bins).reshape(-1, 4) + _select_rows(direct_scores, indices)
        gate_logits = None
        if self.coarse_scores:
            intron_scores, gate_logits = self.coarse_scores(levels[1].flatten(0, 1)).unbind(1)
            closed_content = intron_scores[:, None, None] + self.closed_gate_scores
            is_open = gate_logits[:, None, None] > MIN_GATE_LOGIT
            content = torch.where(is_open, content.view(-1, COARSE_BIN_SIZE, 4), closed_content).view(-1, 4)
        return Features(
            content=content,
            bins=bins,
            label_logits=self.label_classifier(bins),
            prefilter_logits=self.prefilter(bins.detach()),
            gate_logits=gate_logits,
        )

    def score_sites(self, bins: Tensor, *sites: Tensor) -> list[Tensor]:
        """Return each site type's scores, candidates × phases, from the `bins` of compute_features.

        `sites` has, for each site type, the flat positions of its candidates and the one-hot bases around them.
        """
        positions = torch.cat(sites[::2])
        site_bins = _select_rows(bins, positions // BIN_SIZE)
        if len(positions) < len(bins):  # a sample of the sites needs few of the bins
            bins, positions = (
                site_bins,
                torch.arange(len(positions), device=bins.device) * BIN_SIZE + positions % BIN_SIZE,
            )
        base_vectors = self.base_projection(bins[None]).reshape(-1, self.architecture.fine_size)
        contexts = torch.cat([site_bins, _select_rows(base_vectors, positions)], 1)
        by_type = zip(self.heads, contexts.split([*map(len, sites[::2])]), sites[1::2], strict=True)
        return [head(context, flanks) for head, context, flanks in by_type]


def _is_numpy_faster(inputs: Tensor) -> bool:
    return inputs.is_cpu and not torch.is_autocast_enabled("cpu")


def _run_linear(rows: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    return (run_linear_on_cpu if _is_numpy_faster(rows) else functional.linear)(rows, matrix, bias)


def _select_rows(table: Tensor, indices: Tensor) -> Tensor:
    if table.is_cpu and table.dtype == torch.float32:
        return select_rows_on_cpu(table, indices)
    return table.index_select(0, indices)
