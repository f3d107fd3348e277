"""Newton steps on the free variables, for ill-conditioned problems.

With a large C or unscaled columns, SMO finds most of the free variables early, then needs millions of
iterations. This is the active-set method. Each round frees the maximal violators, then steps to the optimum
over the free variables, fixing those that reach a bound. `factor` is upper triangular, and is updated so that
factorᵀ·factor stays the Hessian of the free variables.
"""

import numpy as np

from kernelscale.kernels.gram import accumulate_rows
from kernelscale.solvers.dual.state import Subproblem
from kernelscale.utils.blas_threads import limit_blas_threads
from kernelscale.utils.jit import compile_cached
from kernelscale.utils.parallel import raise_if_cancelled

MAX_NEWTON_SIZE = 1500  # free variables
_MAX_ENTERING_COUNT, _MAX_ROUND_COUNT = 16, 30
_FIXED_ITERATION_COST, _CUBIC_COST_DIVISOR = 3000, 60_000
_FASTMATH = {"reassoc", "contract"}


def estimate_newton_cost(free_count: int) -> int:
    """The run time of `run_newton_steps` on `free_count` variables, in SMO iterations."""
    return _FIXED_ITERATION_COST + free_count**3 // _CUBIC_COST_DIVISOR


@limit_blas_threads()
def run_newton_steps(K: np.ndarray, problem: Subproblem, tol: float) -> None:
    """The leading block of K is the matrix of `problem`. The objective never decreases."""
    _, lower, upper, coefficients, gradient = problem
    free_indices = problem.is_free.nonzero()[0]
    if len(free_indices) < 2:
        return
    # The ridge makes steps along zero-curvature directions finite; they are clipped at a bound.
    diagonal = K.diagonal()[: problem.size].astype(np.float64)
    diagonal_shifts = (
        4
        * float(np.finfo(K.dtype).eps)
        * len(free_indices) ** 0.5
        * np.maximum(diagonal, np.median(diagonal))
    )
    hessian = K[free_indices].take(free_indices, axis=1).astype(np.float64)
    hessian.flat[:: len(free_indices) + 1] += diagonal_shifts[free_indices]
    factor = np.empty((min(len(free_indices) + _MAX_ENTERING_COUNT * _MAX_ROUND_COUNT, problem.size),) * 2)
    try:
        factor[: len(free_indices), : len(free_indices)] = np.linalg.cholesky(hessian.T).T
    except np.linalg.LinAlgError:  # an indefinite kernel falls back to SMO
        return

    for _ in range(_MAX_ROUND_COUNT):
        raise_if_cancelled()
        deviations = gradient - gradient[free_indices].mean()
        violations = np.where(coefficients == np.where(deviations > 0, upper, lower), 0, np.abs(deviations))
        if violations.max() <= tol / 2:
            return
        violations[free_indices] = 0
        entering_indices = np.argsort(-violations, kind="stable")[:_MAX_ENTERING_COUNT]
        indices = _extend_factor(
            factor, K, diagonal_shifts, free_indices, entering_indices[violations[entering_indices] > tol / 4]
        )
        previous_coefficients, free_indices = coefficients[indices], indices.copy()
        free_count = _step_to_optimum(factor, free_indices, lower, upper, coefficients, deviations[indices])
        # The new gradient shows whether rounding has made the factor inaccurate.
        delta, new_gradient = coefficients[indices] - previous_coefficients, gradient.copy()
        accumulate_rows(K, indices, -delta, 0, new_gradient)
        if not delta @ (deviations[indices] + (new_gradient[indices] - gradient[indices]) / 2) > 0:
            coefficients[indices] = previous_coefficients
            return
        gradient[:], free_indices = new_gradient, free_indices[:free_count]


@compile_cached(fastmath=_FASTMATH, error_model="numpy")
def _solve_transposed(factor: np.ndarray, values: np.ndarray) -> None:
    """values = factor[:n, :n]⁻ᵀ · values, of shape (n,)."""
    for i in range(len(values)):
        row = factor[i]
        values[i] = value = values[i] / row[i]
        for j in range(np.uintp(i + 1), np.uintp(len(values))):
            values[j] -= value * row[j]


@compile_cached(fastmath=_FASTMATH, error_model="numpy")
def _extend_factor(
    factor: np.ndarray,
    K: np.ndarray,
    diagonal_shifts: np.ndarray,
    free_indices: np.ndarray,
    entering_indices: np.ndarray,
) -> np.ndarray:
    """Returns `free_indices`, then the `entering_indices` that keep the Hessian positive definite."""
    indices, count = np.concatenate((free_indices, entering_indices)), len(free_indices)
    for variable in entering_indices:
        column, pivot = np.empty(count), K[variable, variable] + diagonal_shifts[variable]
        for j in range(count):
            column[j] = K[variable, indices[j]]
        _solve_transposed(factor, column)
        for j in range(count):
            factor[j, count], pivot = column[j], pivot - column[j] ** 2
        if pivot > diagonal_shifts[variable] / 2:
            factor[count, count], indices[count] = np.sqrt(pivot), variable
            count += 1
    return indices[:count]


@compile_cached(fastmath=_FASTMATH, error_model="numpy")
def _step_to_optimum(
    factor: np.ndarray,
    free_indices: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    coefficients: np.ndarray,
    slopes: np.ndarray,
) -> int:
    """`slopes` is the gradient at `free_indices`, (n,); both are overwritten. Returns the new free count."""
    free_count, normal, direction = len(free_indices), np.ones(len(free_indices)), np.empty(len(free_indices))
    # In the basis of the factor, the Newton step is the gradient, projected on the equality constraint.
    _solve_transposed(factor, normal)
    _solve_transposed(factor, slopes)
    while free_count > 1:
        dot_product = squared_norm = direction_sum = 0.0
        for j in range(free_count):
            dot_product, squared_norm = dot_product + normal[j] * slopes[j], squared_norm + normal[j] ** 2
        for i in range(free_count - 1, -1, -1):
            row = factor[i]
            slopes[i] = value = slopes[i] - dot_product / squared_norm * normal[i]
            for j in range(np.uintp(i + 1), np.uintp(free_count)):
                value -= row[j] * direction[j]
            direction[i] = value / row[i]
            direction_sum += direction[i]
        step, blocking_index = 1.0, -1
        for j in range(free_count):
            direction[j] -= direction_sum / free_count
            slack = (upper if direction[j] > 0 else lower)[free_indices[j]] - coefficients[free_indices[j]]
            if abs(slack) < step * abs(direction[j]):
                step, blocking_index = abs(slack / direction[j]), j
        for j in range(free_count):
            i, slopes[j] = free_indices[j], (1 - step) * slopes[j]
            value = np.inf * direction[j] if j == blocking_index else coefficients[i] + step * direction[j]
            coefficients[i] = min(max(value, lower[i]), upper[i])
        if blocking_index < 0:
            break
        _remove_column(factor, free_count, blocking_index, normal, slopes)
        free_count -= 1
        for j in range(blocking_index, free_count):
            free_indices[j] = free_indices[j + 1]
    return free_count


@compile_cached(fastmath=_FASTMATH, error_model="numpy")
def _remove_column(
    factor: np.ndarray, size: int, column: int, normal: np.ndarray, slopes: np.ndarray
) -> None:
    """Retriangularize factor[:size, :size] by Givens rotations, also applied to `normal` and `slopes`."""
    remainder = np.empty(size)
    for i in range(column + 1):
        source, destination = factor[i, 1:], factor[i] if i < column else remainder
        for j in range(np.uintp(column), np.uintp(size - 1)):
            destination[j] = source[j]
    for i in range(column, size - 1):
        source, destination = factor[i + 1, 1:], factor[i]
        norm = np.hypot(remainder[i], source[i])
        cosine, sine = remainder[i] / norm, source[i] / norm
        for j in range(np.uintp(i), np.uintp(size - 1)):
            first, second = remainder[j], source[j]
            destination[j], remainder[j] = cosine * first + sine * second, cosine * second - sine * first
        for values in (normal, slopes):
            first, second = values[i], values[i + 1]
            values[i], values[i + 1] = cosine * first + sine * second, cosine * second - sine * first
