"""Muon (Jordan and others, 2024): momentum with approximately orthogonalised updates."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
# Three polynomials of Polar Express (Amsel and others, 2025), which map singular values from 0.01 to 1.99 near 1.
_POLYNOMIALS = ((4.10706, -2.94785, 0.54484), (3.94869, -2.9089, 0.55182), (3.31842, -2.48849, 0.51005))
_MAX_SINGULAR_VALUE = 1.9


class Muon(torch.optim.Optimizer):
    """Unlike torch.optim.Muon, this orthogonalises all matrices of one shape as a batch."""

    def __init__(
        self, matrices: Iterable[Tensor], lr: float | Tensor, weight_decay: float, dtype: torch.dtype
    ) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        super().__init__(
            [{"params": group} for group in by_shape.values()], {"lr": lr, "weight_decay": weight_decay}
        )
        self._dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices = group["params"]
            gradient = torch.stack([matrix.grad for matrix in matrices])
            momentum = self.state[matrices[0]].setdefault("momentum", torch.zeros_like(gradient))
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            update = self._orthogonalize_matrices(gradient.lerp_(momentum, _MOMENTUM))
            row_count, column_count = matrices[0].shape
            torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            # Unlike `alpha`, a product accepts a tensor learning rate, which a CUDA graph requires.
            torch._foreach_sub_(
                matrices, list(update * (group["lr"] * max(1, row_count / column_count) ** 0.5))
            )

    def _orthogonalize_matrices(self, matrices: Tensor) -> Tensor:
        is_tall = matrices.shape[1] > matrices.shape[2]
        norms = matrices.norm(dim=(1, 2), keepdim=True) + 1e-12
        x = (matrices * (_MAX_SINGULAR_VALUE / norms)).to(self._dtype)
        x = x.mT if is_tall else x
        for a, b, c in _POLYNOMIALS:
            gram = _multiply_matrices(x, x.mT)
            polynomial = _multiply_matrices(gram, gram.mT).mul_(c).add_(gram, alpha=b)
            polynomial.diagonal(dim1=1, dim2=2).add_(a)
            x = _multiply_matrices(polynomial, x)
        return (x.mT if is_tall else x).float().contiguous()


def _multiply_matrices(left: Tensor, right: Tensor) -> Tensor:
    if left.is_cpu and left.dtype == torch.float32:  # see cpu_layers.py
        return torch.from_numpy(left.numpy() @ right.numpy())
    return left @ right
