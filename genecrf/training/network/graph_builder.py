"""Builds 8-bit ONNX graphs layer by layer, with activation ranges from calibration data.

Activations are uint8 with channels last. Weights have 7 bits, which cannot saturate on a CPU without VNNI.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from genecrf.scorers.network_runtime import ZERO_POINT
from genecrf.training.network.architecture import Convolution

_CONTRIB_DOMAIN = "com.microsoft"
_MAX_WEIGHT = 63
_CLIPPED_FRACTION = 1e-6


@dataclass(frozen=True)
class Activation:
    """A uint8 tensor of the graph. Channel c stands for (byte - zero_point) * step * channel_scales[c]."""

    name: str
    values: Tensor  # its float values on the calibration data, with channels last
    channel_scales: Tensor
    step: float
    zero_point: int


def compute_channel_scales(*values: Tensor) -> Tensor:
    """Return factors that even out the channels' ranges. The square root shares the unevenness with the weights."""
    magnitudes = (
        torch.cat([rows.flatten(0, -2).pow(4).mean(0, keepdim=True) for rows in values]).mean(0) ** 0.25
    )
    return magnitudes.clamp_min(0.1 * float(magnitudes.mean()) + 1e-9) ** 0.5


def make_activation(
    name: str, values: Tensor, channel_scales: Tensor, is_rectified: bool = False
) -> Activation:
    magnitudes = (values / channel_scales).abs_().flatten()
    limit = float(magnitudes.topk(int(_CLIPPED_FRACTION * len(magnitudes)) + 1).values[-1]) + 1e-9
    zero_point = 0 if is_rectified else ZERO_POINT
    return Activation(name, values, channel_scales, limit / (255 - zero_point), zero_point)


class GraphBuilder:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def add_input(self, activation: Activation) -> Activation:
        name = f"input{len(self._inputs)}"
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.UINT8, None))
        return replace(activation, name=name)

    def add_node(self, operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """Return the name of the node's output. Each of `inputs` is a name or a constant."""
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        output = f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def _add_constant(self, value: Any) -> str:
        array = value.numpy() if isinstance(value, Tensor) else np.asarray(value)
        self._constants.append(numpy_helper.from_array(array, f"c{len(self._constants)}"))
        return self._constants[-1].name

    def add_convolution(
        self,
        source: Activation,
        layer: Convolution,
        values: Tensor,
        channel_scales: Tensor | None = None,
        modulation: Tensor | None = None,
    ) -> Activation:
        """Add `layer`, whose float output is `values`. Without `channel_scales` it ends in a ReLU.

        `modulation` maps the graph's condition vector to a shift of the bias.
        """
        is_rectified = channel_scales is None
        scales = compute_channel_scales(values) if channel_scales is None else channel_scales
        result = make_activation("", values, scales, is_rectified)
        matrix = layer.matrix * source.channel_scales.repeat(layer.size) / scales[:, None]
        # The lower bound keeps the bias of an unused channel within int32.
        weight_steps = (matrix.abs().amax(1) / _MAX_WEIGHT).clamp_min(
            1e-4 * float(matrix.abs().mean()) + 1e-12
        )
        weights = (matrix / weight_steps[:, None]).round()
        # Rounding shifts the mean output, and a shift of 0.001 per base is 100 nats over a long intron.
        mean_input = (source.values.flatten(0, -2).mean(0) / source.channel_scales).repeat(layer.size)
        bias = layer.bias / scales + (matrix - weights * weight_steps[:, None]) @ mean_input
        bias_steps = weight_steps * source.step
        bias_input: Any = (bias / bias_steps).round().int()
        if modulation is not None:  # onnxruntime folds these nodes into a constant
            shift = self.add_node("MatMul", modulation / (scales * bias_steps)[:, None], "condition")
            bias_input = self.add_node("Add", self.add_node("Cast", shift, to=TensorProto.INT32), bias_input)
        kernel = weights.view(len(weights), 1, layer.size, -1).permute(0, 3, 1, 2).to(torch.int8)
        name = self.add_node(
            "QLinearConv",
            *_get_operands(source),
            kernel,
            weight_steps,
            np.int8(0),
            *_get_operands(result)[1:],
            bias_input,
            domain=_CONTRIB_DOMAIN,
            channels_last=1,
            pads=[0, layer.dilation, 0, layer.dilation],
            dilations=[1, layer.dilation or 1],
        )
        return replace(result, name=name)

    def add_sum(self, first: Activation, second: Activation) -> Activation:
        """Both operands must have the same channel scales."""
        result = make_activation("", first.values + second.values, first.channel_scales)
        operands = (*_get_operands(first), *_get_operands(second), *_get_operands(result)[1:])
        return replace(result, name=self.add_node("QLinearAdd", *operands, domain=_CONTRIB_DOMAIN))

    def add_reshape(self, source: Activation, channel_count: int) -> Activation:
        """Join or split neighboring bins."""
        return replace(
            source,
            name=self.add_node("Reshape", source.name, np.array([0, 1, -1, channel_count])),
            values=source.values.reshape(len(source.values), -1, channel_count),
            channel_scales=source.channel_scales.repeat(-(-channel_count // len(source.channel_scales)))[
                :channel_count
            ],
        )

    def add_output_layer(self, source: Activation, weight: Tensor, bias: Tensor) -> str:
        """Add a linear layer in float32."""
        rows = self.add_node("DequantizeLinear", *_get_operands(source))
        rows = self.add_node("Reshape", rows, np.array([-1, len(source.channel_scales)]))
        return self.add_node("Gemm", rows, weight * source.channel_scales, bias, transB=1)

    def serialize(self, outputs: list[str | Activation], condition_size: int = 0) -> np.ndarray:
        """Return the model's bytes. They end in the condition vector, so that it can be replaced without onnx."""
        declared = [
            helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
            if isinstance(output, str)
            else helper.make_tensor_value_info(output.name, TensorProto.UINT8, None)
            for output in outputs
        ]
        graph = helper.make_graph(self._nodes, "genecrf", self._inputs, declared, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB_DOMAIN, 1)]
        content = helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
        if condition_size:  # Protocol Buffers merges concatenated messages
            condition = numpy_helper.from_array(np.zeros(condition_size, np.float32), "condition")
            content += onnx.ModelProto(graph=onnx.GraphProto(initializer=[condition])).SerializeToString()
        return np.frombuffer(content, np.uint8)


def _get_operands(activation: Activation) -> tuple[str, np.float32, np.uint8]:
    return activation.name, np.float32(activation.step), np.uint8(activation.zero_point)
