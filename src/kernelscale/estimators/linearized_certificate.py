"""Bound the optimum of a fitted LinearizedSVR from its weights alone, on its fitted feature map.

With features Z (the intercept's constant column included) and y minus `target_offset_`, any β gives the
lower bound

    D = β·y - ε‖β‖₁ - ‖Zᵀβ‖²/2               with |β| <= C, for the L1 loss
    D = β·y - ε‖β‖₁ - ‖Zᵀβ‖²/2 - Σ β²/(4C)   for the squared loss

β is derived from the residuals. A suboptimal β can only increase the gap.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from kernelscale.estimators.linearized_svr import LinearizedSVR
from kernelscale.utils.arrays import Matrix, to_dense
from kernelscale.utils.parallel import split_range

BLOCK_ELEMENT_COUNT = 2**22
# At the optimum, about one row per feature lies at the breakpoint of the loss, |residual| = ε.
BREAKPOINT_ROWS_PER_FEATURE = 3


class DualityBounds(NamedTuple):
    """`coefficients` is β, and `residuals` is y - f(x). Shapes: (n_samples,)."""

    primal: float
    dual: float
    squared_norm: float
    coefficients: np.ndarray
    residuals: np.ndarray


def compute_duality_bounds(
    model: LinearizedSVR, X: Matrix, y: np.ndarray, costs: np.ndarray
) -> DualityBounds:
    """X: (n_samples, n_features). y and `costs`, C times the sample weights: (n_samples,)."""
    y = y - model.target_offset_
    weights = np.append(model.coef_, (model.intercept_ - model.target_offset_) / model.intercept_scaling)
    blocks = split_range(len(y), 1 + BLOCK_ELEMENT_COUNT // len(weights))
    residuals = y - np.concatenate([_compute_features(model, X[block]) @ weights for block in blocks])
    slack = np.maximum(np.abs(residuals) - model.epsilon, 0)
    is_squared = model.loss == "squared_epsilon_insensitive"
    loss = costs @ slack**2 if is_squared else costs @ slack
    beta = np.sign(residuals) * costs * (2 * slack if is_squared else slack > 0)
    dual_weights = np.sum([beta[block] @ _compute_features(model, X[block]) for block in blocks], axis=0)
    if not is_squared:
        distances = np.where(costs > 0, np.abs(np.abs(residuals) - model.epsilon), np.inf)
        rows = np.argsort(distances)[: BREAKPOINT_ROWS_PER_FEATURE * len(weights)]
        Z = _compute_features(model, X[rows])
        dual_weights -= beta[rows] @ Z
        beta[rows] = _maximize_dual(Z, dual_weights - weights, residuals[rows], model.epsilon, costs[rows])
        dual_weights += beta[rows] @ Z
    dual = beta @ y - model.epsilon * np.abs(beta).sum() - dual_weights @ dual_weights / 2
    primal = weights @ weights / 2 + loss
    # For the squared loss, Σ β²/(4C) equals the loss.
    return DualityBounds(
        float(primal), float(dual - is_squared * loss), float(weights @ weights), beta, residuals
    )


def _compute_features(model: LinearizedSVR, X: Matrix) -> np.ndarray:
    """Shape (n_rows, n_components + 1)."""
    features = to_dense(X if isinstance(model.features_, str) else model.features_.transform(X))
    return np.column_stack(
        [features, np.full(X.shape[0], float(model.fit_intercept * model.intercept_scaling))]
    )


def _maximize_dual(
    Z: np.ndarray, offset: np.ndarray, residuals: np.ndarray, epsilon: float, costs: np.ndarray
) -> np.ndarray:
    """β for the rows of Z, with the other rows fixed. `offset` is their Zᵀβ minus the model's weights."""

    def compute_negative_dual(alpha: np.ndarray) -> tuple[float, np.ndarray]:
        beta = np.subtract(*alpha.reshape(2, -1))
        error = offset + beta @ Z
        gradient = Z @ error - residuals
        value = error @ error / 2 - beta @ residuals + epsilon * alpha.sum()
        return value, np.concatenate([gradient, -gradient]) + epsilon

    upper_bounds = np.tile(costs, 2)
    # L-BFGS-B's test on the decrease of the objective would terminate it after one short step.
    options = {"ftol": 0, "gtol": 1e-12}
    solution = minimize(
        compute_negative_dual,
        upper_bounds / 2,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(0, upper_bounds),
        options=options,
    )
    return np.subtract(*solution.x.reshape(2, -1))
