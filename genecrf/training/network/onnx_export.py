"""Converts between the PyTorch network and the 8-bit scorer that onnxruntime runs."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from genecrf.crf.grammar import Grammar
from genecrf.crf.windows import Windows
from genecrf.scorers.network import UNIT_SCALE, NetworkScorer
from genecrf.scorers.network_runtime import ONE_HOT_VALUE, ZERO_POINT, build_network_inputs, get_code_index
from genecrf.training.network.architecture import (
    BIN_SIZE,
    POOLING,
    SITE_WIDTH,
    Architecture,
    Block,
    Convolution,
    Head,
    Level,
    Network,
)
from genecrf.training.network.graph_builder import (
    Activation,
    GraphBuilder,
    compute_channel_scales,
    make_activation,
)


def load_network(scorer: NetworkScorer, grammar: Grammar | None = None) -> Network:
    """Return the float network of `scorer`, conditioned on the genetic code of `grammar`."""
    network = Network(Architecture(**scorer.architecture))
    state = {name: torch.tensor(array) for name, array in scorer.parameters.items()}
    if network.condition is not None and grammar:
        offset = state["code_offsets"][get_code_index(grammar)]
        state |= {"condition": state["condition"] + offset, "code_offsets": state["code_offsets"] - offset}
    network.load_state_dict({name: state[name] for name in network.state_dict()})
    return network


@torch.no_grad()
def export_scorer(
    network: Network,
    calibration_windows: Iterable[Windows],
    *,
    scale: np.ndarray = UNIT_SCALE,
    shift_count: int = 1,
    conditions: Tensor | None = None,
) -> NetworkScorer:
    """Quantize `network`, with activation ranges that cover `calibration_windows`, which have equal widths.

    `scale` and `shift_count` go to the scorer. `conditions` has a condition vector for each window; the default
    is the network's own.
    """
    network = copy.deepcopy(network).cpu().eval()
    batches = list(calibration_windows)
    windows = Windows.from_rows(np.concatenate([batch.codes for batch in batches]), batches[0].grammar)
    exporter = _Exporter(network, network.condition if conditions is None else conditions)
    return NetworkScorer(
        runtime_arrays=exporter.export(*map(torch.from_numpy, build_network_inputs(windows))),
        margin=network.architecture.margin,
        scale=scale,
        parameters={name: tensor.half().numpy() for name, tensor in network.state_dict().items()},
        shift_count=shift_count,
        architecture=asdict(network.architecture),
    )


class _Exporter:
    """Mirrors Network.forward in three graphs: the trunk, the gated fine level, and the heads."""

    def __init__(self, network: Network, conditions: Tensor | None) -> None:
        self.network, self.conditions, self.graph = network, conditions, GraphBuilder()

    def export(self, hexamers: Tensor, *sites: Tensor) -> dict[str, np.ndarray]:
        network, trunk = self.network, self.network.trunk
        condition_size = network.architecture.condition_size
        table, direct_scores = network.build_embedding_tables()
        table_range = make_activation("", table, table.abs().amax(0))
        embedded = replace(
            table_range,
            values=table[hexamers].view(len(hexamers), -1, network.stem.matrix.shape[1]),
            channel_scales=table_range.channel_scales.repeat(BIN_SIZE),
        )
        quantized_table = table / (table_range.channel_scales * table_range.step) + ZERO_POINT
        arrays = {
            "embeddings": quantized_table.round().byte().numpy(),
            "direct_scores": direct_scores.numpy(),
        }

        stem_values = network.stem(embedded.values)
        scales = [compute_channel_scales(bins) for bins in trunk(stem_values, self.conditions)]
        bins = self.graph.add_convolution(
            self.graph.add_input(embedded), network.stem, stem_values, scales[0]
        )
        bins = self._add_blocks(bins, trunk.before)
        coarse, coarsest = self._add_coarser_level(bins, trunk, scales[1:])
        if network.coarse_scores:
            coarse_layer = network.coarse_scores.get_scaled_parameters()
        else:  # no intron score, and an open gate
            coarse_layer = torch.zeros(2, len(scales[1])), torch.zeros(2)
        summary = self.graph.add_node(
            "DequantizeLinear", coarsest.name, np.float32(coarsest.step), np.uint8(ZERO_POINT)
        )
        summary = self.graph.add_node("ReduceMean", summary, axes=[1, 2], keepdims=0)
        summary = self.graph.add_node("Mul", summary, coarsest.channel_scales)
        outputs: list[str | Activation] = [
            bins,
            coarse,
            self.graph.add_output_layer(coarse, *coarse_layer),
            summary,
        ]
        arrays["trunk"] = self.graph.serialize(outputs, condition_size)

        self.graph = GraphBuilder()
        bins = self._add_up_path(self.graph.add_input(bins), self.graph.add_input(coarse), trunk)
        projection = network.base_projection(bins.values)
        fine_size = network.architecture.fine_size
        fine_scales = compute_channel_scales(projection.view(-1, fine_size)).repeat(BIN_SIZE)
        fine = self.graph.add_convolution(bins, network.base_projection, projection, fine_scales)
        scores = [
            self.graph.add_output_layer(bins, *layer.get_scaled_parameters())
            for layer in (network.scores, network.prefilter)
        ]
        arrays["fine"] = self.graph.serialize([*scores, bins, fine], condition_size)

        self.graph = GraphBuilder()
        context_scales = torch.cat([bins.channel_scales * bins.step, fine_scales[:fine_size] * fine.step])
        site_scores: list[str | Activation] = []
        for head, positions, flanks in zip(network.heads, sites[::2], sites[1::2], strict=True):
            context = (
                bins.values.flatten(0, 1)[positions // BIN_SIZE],
                projection.view(-1, fine_size)[positions],
            )
            site_scores.append(
                self._add_head(cast(Head, head), torch.cat([flanks, *context], dim=1)[None], context_scales)
            )
        arrays["heads"] = self.graph.serialize(site_scores)
        return arrays

    def _add_blocks(self, bins: Activation, blocks: nn.ModuleList) -> Activation:
        for block in cast(Iterable[Block], blocks):
            values = block.dilated(bins.values, block.compute_bias_shift(self.conditions)).relu_()
            hidden = self.graph.add_convolution(bins, block.dilated, values, modulation=block.modulation)
            update = self.graph.add_convolution(
                hidden, block.pointwise, block.pointwise(values), bins.channel_scales
            )
            bins = self.graph.add_sum(bins, update)
        return bins

    def _add_coarser_level(
        self, bins: Activation, level: Level, scales: Sequence[Tensor]
    ) -> tuple[Activation, Activation]:
        """Return the outputs of the level below `level`, and of the coarsest."""
        pooled = self.graph.add_reshape(bins, POOLING * level.width)
        coarse = self.graph.add_convolution(pooled, level.down, level.down(pooled.values), scales[0])
        coarse = self._add_blocks(coarse, level.coarser.before)
        if level.coarser.is_coarsest:
            return coarse, coarse
        coarser, coarsest = self._add_coarser_level(coarse, level.coarser, scales[1:])
        return self._add_up_path(coarse, coarser, level.coarser), coarsest

    def _add_up_path(self, bins: Activation, coarse: Activation, level: Level) -> Activation:
        update = self.graph.add_convolution(
            coarse, level.up, level.up(coarse.values), bins.channel_scales.repeat(POOLING)
        )
        return self._add_blocks(
            self.graph.add_sum(bins, self.graph.add_reshape(update, level.width)), level.after
        )

    def _add_head(self, head: Head, rows: Tensor, context_scales: Tensor) -> str:
        scales = torch.cat([torch.full((4 * SITE_WIDTH,), 1 / ONE_HOT_VALUE), context_scales])
        hidden = self.graph.add_input(Activation("", rows, scales, 1.0, ZERO_POINT))
        first_matrix = torch.cat([head.bases.weight, head.context.weight], dim=1)
        for matrix, bias in ((first_matrix, head.bases.bias), (head.hidden.weight, head.hidden.bias)):
            layer = Convolution(matrix.shape[1], len(matrix))
            layer.matrix.data, layer.bias.data = matrix, bias
            hidden = self.graph.add_convolution(hidden, layer, layer(hidden.values).relu_())
        return self.graph.add_output_layer(hidden, *head.scores.get_scaled_parameters())
