"""The network's layers for training on a CPU, with their matrix products in NumPy.

PyTorch's conv2d has a slow weight gradient for so few channels, and on AMD CPUs its MKL is slower than OpenBLAS.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from genecrf.kernels.row_operations import add_bias, scatter_add_rows
from genecrf.kernels.winograd import Transform, count_tiles, transform_tiles

_KERNEL_TRANSFORM = (
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]], np.float32) / 24
)
_BIAS_TERM = 1  # adds to every output of its tile with a weight of 1

# An output, and the function from its gradient to those of the inputs. The flags say which of them are required.
type _Result = tuple[np.ndarray, Callable[[np.ndarray, Sequence[bool]], tuple[Any, ...]]]


def run_linear_on_cpu(rows: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `functional.linear`."""
    return _NumpyLayer.apply(_run_linear, rows, matrix, torch.zeros(len(matrix)) if bias is None else bias)


def run_block_on_cpu(bins: Tensor, *weights: Tensor, dilation: int) -> Tensor:
    """Add a dilated convolution, a ReLU and a pointwise one to `bins`. `weights` has each one's matrix and bias."""
    return _NumpyLayer.apply(partial(_run_block, dilation=dilation), bins, *weights)


def select_rows_on_cpu(table: Tensor, indices: Tensor) -> Tensor:
    """Compute `table[indices]`."""
    return _NumpyLayer.apply(partial(_select_rows, indices=_as_array(indices.long())), table)


class _NumpyLayer(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, layer: Callable[..., _Result], *inputs: Tensor) -> Tensor:
        output, context.backpropagate = layer(*map(_as_array, inputs))
        return torch.from_numpy(output)

    @staticmethod
    def backward(context: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        gradients = context.backpropagate(_as_array(output_gradients[0]), context.needs_input_grad[1:])
        del context.backpropagate  # so that the next layer reuses the activations' memory while it is cached
        return None, *(None if array is None else torch.from_numpy(array) for array in gradients)


def _as_array(tensor: Tensor) -> np.ndarray:
    return np.ascontiguousarray(tensor.numpy())  # autograd is disabled within a Function


def _sum_rows(rows: np.ndarray) -> np.ndarray:
    return np.ones(len(rows), np.float32) @ rows


def _select_rows(table: np.ndarray, indices: np.ndarray) -> _Result:
    def backpropagate(gradient: np.ndarray, _is_required: Sequence[bool]) -> tuple[Any, ...]:
        table_gradient = np.zeros(table.shape, np.float32)
        scatter_add_rows(table_gradient, indices, gradient)
        return (table_gradient,)

    return table.take(indices, axis=0), backpropagate


def _run_linear(
    inputs: np.ndarray, matrix: np.ndarray, bias: np.ndarray, residual: np.ndarray | None = None
) -> _Result:
    rows = inputs.reshape(-1, matrix.shape[1])
    output = rows @ matrix.T
    add_bias(output, bias, residual)

    def backpropagate(gradient: np.ndarray, is_required: Sequence[bool]) -> tuple[Any, ...]:
        gradient = gradient.reshape(len(rows), len(matrix))
        inputs_gradient = (gradient @ matrix).reshape(inputs.shape) if is_required[0] else None
        return inputs_gradient, gradient.T @ rows if is_required[1] else None, _sum_rows(gradient)

    return output.reshape(*inputs.shape[:-1], len(matrix)), backpropagate


def _run_block(
    bins: np.ndarray, matrix: np.ndarray, bias: np.ndarray, *pointwise_weights: np.ndarray, dilation: int
) -> _Result:
    """The dilated convolution uses Winograd's F(4, 3) algorithm (Lavin and Gray, 2016): half the multiplications."""
    window_count, length, width = bins.shape
    kernels = (_KERNEL_TRANSFORM @ matrix.reshape(width, 3, width)).swapaxes(0, 1)
    terms = np.empty((len(kernels), window_count * count_tiles(length, dilation), width), np.float32)
    transform_tiles(Transform.INPUT, bins, terms, dilation)
    products, hidden = terms @ kernels.mT, np.empty_like(bins)
    add_bias(products[_BIAS_TERM], bias)
    transform_tiles(Transform.OUTPUT, hidden, products, dilation)
    pointwise_matrix, pointwise_bias = pointwise_weights
    output, backpropagate_pointwise = _run_linear(
        hidden, pointwise_matrix, pointwise_bias, residual=bins.reshape(-1, width)
    )

    def backpropagate(gradient: np.ndarray, is_required: Sequence[bool]) -> tuple[Any, ...]:
        hidden_gradient, *pointwise_gradients = backpropagate_pointwise(gradient, (True, is_required[3]))
        products_gradient, matrix_gradient = np.empty_like(terms), None
        transform_tiles(Transform.OUTPUT_GRADIENT, hidden_gradient, products_gradient, dilation, hidden)
        if is_required[1]:
            kernels_gradient = (products_gradient.mT @ terms).swapaxes(0, 1)
            matrix_gradient = (_KERNEL_TRANSFORM.T @ kernels_gradient).reshape(matrix.shape)
        bins_gradient = gradient.copy()
        transform_tiles(Transform.INPUT_GRADIENT, bins_gradient, products_gradient @ kernels, dilation)
        return bins_gradient, matrix_gradient, _sum_rows(products_gradient[_BIAS_TERM]), *pointwise_gradients

    return output, backpropagate
