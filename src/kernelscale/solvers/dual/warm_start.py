"""Make an initial point feasible."""

import numpy as np

from kernelscale.kernels.gram import Gram
from kernelscale.solvers.dual.mixed_precision import recompute_gradient
from kernelscale.solvers.dual.problem import InitialPoint
from kernelscale.solvers.dual.state import Subproblem
from kernelscale.utils.jit import compile_cached


def apply_warm_start(
    gram: Gram, problem: Subproblem, linear_term: np.ndarray, initial_point: InitialPoint
) -> None:
    """Balance the positive and negative coefficients, then scale them by the optimal feasible factor."""
    coefficients = initial_point.coefficients.copy()
    if not _balance_signs(problem.lower, problem.upper, coefficients):
        return
    problem.coefficients[:] = coefficients
    if initial_point.gradient is not None and (coefficients == initial_point.coefficients).all():
        problem.gradient[:] = initial_point.gradient
    else:
        recompute_gradient(gram, problem, linear_term, np.arange(problem.size))
    apply_exact_line_search(problem.lower, problem.upper, problem.coefficients, problem.gradient, linear_term)


def initialize_with_sum(
    gram: Gram,
    problem: Subproblem,
    linear_term: np.ndarray,
    target_sum: float,
    initial_point: InitialPoint | None,
) -> None:
    """Clip the initial point to the bounds, then restore Σ β = `target_sum` along the steepest variables."""
    if initial_point is not None:
        problem.coefficients[:] = initial_point.coefficients.clip(problem.lower, problem.upper)
        recompute_gradient(gram, problem, linear_term, np.arange(problem.size))
    previous_coefficients = problem.coefficients.copy()
    adjust_sum(problem, problem.gradient, target_sum)
    changed_indices = (problem.coefficients != previous_coefficients).nonzero()[0]
    samples, delta = problem.sample_indices, (problem.coefficients - previous_coefficients)[changed_indices]
    problem.gradient[:] -= gram.compute_matvec(samples[changed_indices], samples, delta)


def adjust_sum(problem: Subproblem, priorities: np.ndarray, target_sum: float) -> None:
    """Set Σ β to `target_sum` by saturating few variables.

    Increases the variables with the highest `priorities`, or decreases those with the lowest.
    """
    residual = target_sum - problem.coefficients.sum()
    bounds = problem.upper if residual > 0 else problem.lower
    order = np.argsort(-np.sign(residual) * priorities, kind="stable")
    saturated_count = (
        np.abs(bounds - problem.coefficients)[order].cumsum().searchsorted(abs(residual), "right")
    )
    problem.coefficients[order[:saturated_count]] = bounds[order[:saturated_count]]
    if saturated_count < problem.size:
        unsaturated_index = order[saturated_count]
        value = problem.coefficients[unsaturated_index] + target_sum - problem.coefficients.sum()
        problem.coefficients[unsaturated_index] = min(
            max(value, problem.lower[unsaturated_index]), problem.upper[unsaturated_index]
        )


@compile_cached()
def _balance_signs(lower: np.ndarray, upper: np.ndarray, coefficients: np.ndarray) -> bool:
    """Zero the coefficients whose bound is zero, then scale down the sign of larger sum. Shapes are (n,).

    Returns False if one sign has no coefficient left.
    """
    positive_sum = negative_sum = 0.0
    for i in range(len(coefficients)):
        if (upper[i] if coefficients[i] > 0 else lower[i]) == 0:
            coefficients[i] = 0.0
        positive_sum += max(coefficients[i], 0.0)
        negative_sum -= min(coefficients[i], 0.0)
    min_sum = min(positive_sum, negative_sum)
    if min_sum > 0 and abs(positive_sum - negative_sum) > 1e-13 * (positive_sum + negative_sum):
        for i in range(len(coefficients)):
            coefficients[i] *= min_sum / (positive_sum if coefficients[i] > 0 else negative_sum)
    return min_sum > 0


@compile_cached()
def apply_exact_line_search(
    lower: np.ndarray,
    upper: np.ndarray,
    coefficients: np.ndarray,
    gradient: np.ndarray,
    linear_term: np.ndarray,
) -> None:
    """An exact line search along the coefficients, within the bounds. Shapes are (n,)."""
    slope = curvature = 0.0
    scale_factor = np.inf
    for i in range(len(coefficients)):
        if coefficients[i] != 0:
            slope += linear_term[i] * coefficients[i]
            curvature += coefficients[i] * (linear_term[i] - gradient[i])
            scale_factor = min(
                scale_factor, (upper[i] if coefficients[i] > 0 else lower[i]) / coefficients[i]
            )
    if not slope > 0:
        scale_factor = 0.0
    elif curvature * scale_factor > slope:
        scale_factor = slope / curvature
    for i in range(len(coefficients)):
        bound, value = upper[i] if coefficients[i] > 0 else lower[i], scale_factor * coefficients[i]
        coefficients[i] = bound if abs(value) > abs(bound) * (1 - 1e-14) else value
        gradient[i] = linear_term[i] - scale_factor * (linear_term[i] - gradient[i])
