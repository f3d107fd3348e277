"""Refine a float32 solution until it satisfies `tol` in float64."""

import numpy as np

from kernelscale.kernels.gram import Gram
from kernelscale.solvers.dual.decomposition import merge_subproblem, solve_by_decomposition
from kernelscale.solvers.dual.optimality import (
    INNER_TOLERANCE_FACTOR,
    MAX_UNVERIFIED_ERROR,
    bound_rounding_error,
    snap_to_bounds,
)
from kernelscale.solvers.dual.state import SolverState, Subproblem


def refine_in_float64(
    float64: Gram, float32: Gram, problem: Subproblem, linear_term: np.ndarray, state: SolverState
) -> None:
    """Recompute in float64, and solve, the variables that the float32 error bound cannot prove optimal.

    A variable at a bound whose gradient is on the optimal side of the intercept by more than the error
    bound is optimal regardless of its exact gradient.
    """
    tol = state.options.tol
    error_bound = float32.bound_term_errors(problem.sample_indices, problem.coefficients).sum()
    is_verified = np.zeros(problem.size, bool)
    while True:
        snap_to_bounds(float64.error_bounds, *problem[:4], tol)
        max_up, min_low = problem.find_extreme_gradients()
        midpoint = (max_up + min_low) / 2
        coefficients, gradient = problem.coefficients, problem.gradient
        may_increase = (coefficients < problem.upper) & (gradient + error_bound >= min(midpoint, max_up))
        may_decrease = (coefficients > problem.lower) & (gradient - error_bound <= max(midpoint, min_low))
        unverified_indices = ((may_increase | may_decrease) & ~is_verified).nonzero()[0]
        if not len(unverified_indices):
            return
        recompute_gradient(float64, problem, linear_term, unverified_indices)
        is_verified[unverified_indices] = True
        indices = is_verified.nonzero()[0]
        subproblem = problem.select_variables(indices)
        if subproblem.compute_violation() > 0.99 * tol:
            solve_by_decomposition(float64, subproblem, INNER_TOLERANCE_FACTOR * tol, state)
            delta = subproblem.coefficients - coefficients[indices]
            error_bound += float32.bound_term_errors(subproblem.sample_indices, delta).sum()
            merge_subproblem(float32, problem, indices, subproblem)


def verify_rounding(float64: Gram, problem: Subproblem, linear_term: np.ndarray, state: SolverState) -> float:
    """Returns the violation plus its float64 rounding error.

    Gradients are running sums. Where their rounding is comparable to `tol`, they are recomputed.
    """
    tol = state.options.tol
    error = bound_rounding_error(float64.error_bounds, problem.sample_indices, problem.coefficients)
    snap_to_bounds(float64.error_bounds, *problem[:4], tol)
    if error > MAX_UNVERIFIED_ERROR * tol:
        for attempt in range(3):
            if attempt:
                solve_by_decomposition(float64, problem, INNER_TOLERANCE_FACTOR * tol, state)
                snap_to_bounds(float64.error_bounds, *problem[:4], tol)
            recompute_gradient(float64, problem, linear_term, np.arange(problem.size))
            if problem.compute_violation() + error <= tol:
                break
    return problem.compute_violation() + error


def recompute_gradient(gram: Gram, problem: Subproblem, linear_term: np.ndarray, indices: np.ndarray) -> None:
    """Recompute `problem.gradient[indices]` from the coefficients."""
    samples, coefficients, gradient = problem.sample_indices, problem.coefficients, problem.gradient
    is_selected, is_support = np.zeros(problem.size, bool), coefficients != 0
    is_selected[indices] = True
    # The block between selected support vectors is symmetric, which can halve the work.
    is_selected_support = is_selected & is_support
    is_unselected_support = ~is_selected & is_support
    is_selected_nonsupport = is_selected & ~is_support
    gradient[is_selected_support] = linear_term[is_selected_support] - gram.compute_symmetric_matvec(
        samples[is_selected_support], coefficients[is_selected_support]
    )
    if is_unselected_support.any():
        gradient[is_selected_support] -= gram.compute_matvec(
            samples[is_unselected_support], samples[is_selected_support], coefficients[is_unselected_support]
        )
    outputs = gram.compute_matvec(
        samples[is_support], samples[is_selected_nonsupport], coefficients[is_support]
    )
    gradient[is_selected_nonsupport] = linear_term[is_selected_nonsupport] - outputs
