"""L-BFGS with an L2 penalty, for every model that is linear in its weights."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import OptimizeResult, minimize


def minimize_lbfgs(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    initial_weights: np.ndarray,
    *,
    l2: float | np.ndarray,
    max_steps: int,
    scale: float | np.ndarray = 1.0,
    tolerance: float = 1e-6,
    history_size: int = 10,
    callback: Callable[[np.ndarray, float], bool | None] = lambda weights, loss: False,
) -> np.ndarray:
    """Return the weights w that minimise objective(w) + l2 · w² / 2.

    Args:
        objective: Returns the loss and its gradient.
        initial_weights: The starting point.
        l2: The penalty coefficient, for all weights or for each.
        max_steps: The maximum number of iterations.
        scale: A diagonal preconditioner. It affects convergence speed, not the optimum.
        tolerance: The relative decrease in loss below which iteration stops.
        history_size: The number of updates that approximate the Hessian.
        callback: Receives the weights and the loss after each iteration, and returns True to stop.
    """

    def compute_penalised_loss(scaled_weights: np.ndarray) -> tuple[float, np.ndarray]:
        weights = scaled_weights * scale
        loss, gradient = objective(weights)
        penalty_gradient = l2 * weights
        return loss + float(np.sum(penalty_gradient * weights)) / 2, (gradient + penalty_gradient) * scale

    def run_callback(intermediate_result: OptimizeResult) -> None:
        if callback(intermediate_result.x * scale, intermediate_result.fun):
            raise StopIteration

    result = minimize(
        compute_penalised_loss,
        initial_weights / scale,
        jac=True,
        method="L-BFGS-B",
        callback=run_callback,
        options={"maxiter": max_steps, "ftol": tolerance, "maxcor": history_size},
    )
    return result.x * scale
