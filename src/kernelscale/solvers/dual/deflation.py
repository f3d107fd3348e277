"""SMO on a Schur complement, for ill-conditioned problems with too many free variables for Newton steps.

Each SMO step perturbs the smooth part of the decision function, and most later steps only correct it. Here a
few *pivots*, the variables farthest from their bounds, are reoptimized at every step. Eliminating them
removes the matrix's largest eigenvalues, and SMO then needs 4 to 40 times fewer iterations. A pivot that
leaves its bounds becomes an ordinary variable again.
"""

import numpy as np
from scipy.linalg import lapack

from kernelscale.kernels.gram import accumulate_rows
from kernelscale.kernels.symmetry import mirror_block
from kernelscale.solvers.dual.smo import get_row_stride, run_smo_iterations
from kernelscale.solvers.dual.state import Subproblem
from kernelscale.utils.blas_threads import limit_blas_threads
from kernelscale.utils.parallel import map_blocks, raise_if_cancelled, split_range

_MIN_PIVOT_COUNT, _MAX_PIVOT_COUNT = 48, 512
_PIVOTS_PER_SWEEP = 6  # a sweep is one iteration per variable; eliminating 6 pivots costs 1/3 sweep
_ROWS_PER_BLOCK = 128  # for `map_blocks`
_BATCH_VIOLATION_REDUCTION = 0.1  # applied to the violation between two checks of the pivots' bounds
# A pivot below this fraction of its initial slack is released together with the infeasible pivots.
_MIN_SLACK_FRACTION = 0.2
_RIDGE = 1e-4  # relative to the diagonal
_DAMPING = 0.3  # times violation / slack: a trust region, which keeps most pivots within their bounds


def choose_pivot_count(iteration_count: int, free_count: int, size: int) -> int:
    """For `size` variables that plain SMO solves in `iteration_count` iterations; 0 below the minimum."""
    pivot_count = min(_PIVOTS_PER_SWEEP * iteration_count // size, free_count // 4, _MAX_PIVOT_COUNT)
    return pivot_count if pivot_count >= _MIN_PIVOT_COUNT else 0


@limit_blas_threads()
def run_deflated_smo(
    K: np.ndarray, problem: Subproblem, pivot_count: int, tol: float, max_iterations: int
) -> int:
    """The leading block of K is the matrix of `problem`. Returns the iteration count.

    The objective never decreases.
    """
    try:
        deflated_problem = _DeflatedProblem(K, problem, pivot_count)
    except np.linalg.LinAlgError:  # an indefinite kernel falls back to plain SMO
        return 0
    iteration_count, batch_tol = 0, problem.compute_violation()
    while True:
        raise_if_cancelled()
        batch_tol = max(tol, _BATCH_VIOLATION_REDUCTION * batch_tol)
        iteration_count += deflated_problem.run_smo(batch_tol, max_iterations - iteration_count)
        target_coefficients = deflated_problem.compute_coefficients()
        is_feasible = ((problem.lower <= target_coefficients) & (target_coefficients <= problem.upper)).all()
        if (is_feasible and batch_tol == tol) or iteration_count >= max_iterations:
            break
        if not (is_feasible or deflated_problem.release_pivots(target_coefficients)):
            break
    _apply_clipped_step(K, problem, target_coefficients)
    return iteration_count


class _DeflatedProblem:
    """The problem that remains when the pivots, without their bounds, are optimal for the other variables.

    For a transform T, the pivots' step is TᵀT times their gradient. They also remain variables of SMO, which
    compensates for the ridge in T.
    """

    def __init__(self, K: np.ndarray, problem: Subproblem, pivot_count: int) -> None:
        self._problem, stride = problem, get_row_stride(problem.size, K.dtype)
        slacks = _compute_slacks(problem, problem.coefficients)
        self._pivots = pivots = np.argsort(-slacks, kind="stable")[:pivot_count]
        self._pivot_rows, self._min_slacks = K[pivots, :stride], _MIN_SLACK_FRACTION * slacks[pivots]
        damping = _DAMPING * problem.compute_violation() / slacks[pivots].mean()
        self._pivot_transform = _invert_factor(
            self._pivot_rows.take(pivots, axis=1).astype(np.float64), damping
        )
        self._constrain_steps(self._pivot_transform.sum(axis=1, keepdims=True))  # to sum to zero
        self._complement = np.empty((problem.size, stride), K.dtype)
        self._reduced_problem = reduced_problem = problem.select_variables(np.arange(problem.size))
        reduced_problem.lower[pivots], reduced_problem.upper[pivots] = -np.inf, np.inf
        self._update_complement(K, self._pivot_transform, -1)

    def run_smo(self, tol: float, max_iterations: int) -> int:
        max_up, min_low = self._reduced_problem.find_extreme_gradients()
        if not max_up - min_low > tol:
            return 0
        scale = max_up - min_low, (max_up + min_low) / 2
        return run_smo_iterations(self._complement, *self._reduced_problem[1:], *scale, tol, max_iterations)

    def compute_coefficients(self) -> np.ndarray:
        """Shape (n,), with the pivots' steps. They may be out of bounds."""
        coefficients, steps = (
            self._reduced_problem.coefficients.copy(),
            self._compute_steps(self._pivot_transform),
        )
        coefficients[self._pivots] += steps - steps.mean()
        return coefficients

    def release_pivots(self, coefficients: np.ndarray) -> bool:
        """Restore the bounds of the pivots whose `coefficients` (n,) are near or beyond a bound.

        Returns False, and does nothing, if fewer than two pivots would remain.
        """
        problem, reduced_problem = self._problem, self._reduced_problem
        is_retained = _compute_slacks(problem, coefficients)[self._pivots] >= self._min_slacks
        if np.count_nonzero(is_retained) < 2:
            return False
        self._update_complement(
            self._complement, self._constrain_steps(self._pivot_transform[:, ~is_retained]), 1
        )
        released_indices, self._pivots = self._pivots[~is_retained], self._pivots[is_retained]
        self._pivot_rows, self._min_slacks = self._pivot_rows[is_retained], self._min_slacks[is_retained]
        self._pivot_transform = self._pivot_transform[:, is_retained]

        reduced_problem.lower[released_indices], reduced_problem.upper[released_indices] = (
            problem.lower[released_indices],
            problem.upper[released_indices],
        )
        clipped_coefficients = coefficients.clip(problem.lower, problem.upper)[released_indices]
        delta = clipped_coefficients - reduced_problem.coefficients[released_indices]
        reduced_problem.coefficients[released_indices] = clipped_coefficients
        reduced_problem.coefficients[self._pivots[0]] -= delta.sum()  # restores the sum
        changed_indices = np.append(released_indices, self._pivots[0])
        accumulate_rows(
            self._complement, changed_indices, np.append(-delta, delta.sum()), 0, reduced_problem.gradient
        )
        return True

    def _compute_steps(self, transform: np.ndarray) -> np.ndarray:
        delta = self._reduced_problem.coefficients - self._problem.coefficients
        products = np.einsum("ij,j->i", self._pivot_rows[:, : len(delta)], delta)
        return transform @ (self._problem.gradient[self._pivots] - products) @ transform

    def _constrain_steps(self, directions: np.ndarray) -> np.ndarray:
        """Project k `directions` out of the columns of T. Returns R of k rows: TᵀT decreases by RᵀR."""
        orthonormal_basis = np.linalg.qr(directions).Q
        removed_rows = orthonormal_basis.T @ self._pivot_transform
        self._pivot_transform -= orthonormal_basis @ removed_rows
        return removed_rows

    def _update_complement(self, source: np.ndarray, transform: np.ndarray, sign: int) -> None:
        """complement = source + sign * BᵀB, for B = transform @ pivot_rows; and its gradient likewise."""
        out, pivot_rows, size = self._complement, self._pivot_rows, self._problem.size
        steps = sign * self._compute_steps(transform)
        accumulate_rows(pivot_rows, np.arange(len(steps)), steps, 0, self._reduced_problem.gradient)
        basis, transform = np.empty((size, len(transform)), out.dtype), transform.T.astype(out.dtype)
        blocks = split_range(size, _ROWS_PER_BLOCK)
        map_blocks(lambda block: np.matmul(pivot_rows[:, block].T, transform, out=basis[block]), blocks)

        def update_block(block: slice) -> None:
            trailing_columns = slice(block.start, size)
            np.add(
                source[block, trailing_columns],
                sign * basis[block] @ basis[trailing_columns].T,
                out=out[block, trailing_columns],
            )
            out[block, size:] = 0
            mirror_block(out, np.arange(block.start, block.stop), block.stop, size)

        map_blocks(update_block, blocks)


def _compute_slacks(problem: Subproblem, coefficients: np.ndarray) -> np.ndarray:
    """Shape (n,): the distance to the nearest bound, negative beyond it."""
    return np.minimum(coefficients - problem.lower, problem.upper - coefficients)


def _invert_factor(hessian: np.ndarray, damping: float) -> np.ndarray:
    """T, such that TᵀT inverts `hessian` (n, n) plus a ridge."""
    hessian.flat[:: len(hessian) + 1] += _RIDGE * hessian.diagonal() + damping
    return lapack.dtrtri(np.linalg.cholesky(hessian).T, overwrite_c=True)[0].T


def _apply_clipped_step(K: np.ndarray, problem: Subproblem, target_coefficients: np.ndarray) -> None:
    """Take the longest feasible step towards `target_coefficients` (n,), unless the objective decreases."""
    _, lower, upper, coefficients, gradient = problem
    direction, clipped_coefficients = (
        target_coefficients - coefficients,
        target_coefficients.clip(lower, upper),
    )
    if (is_outside := clipped_coefficients != target_coefficients).any():
        fraction = ((clipped_coefficients - coefficients)[is_outside] / direction[is_outside]).min()
        clipped_coefficients = (coefficients + fraction * direction).clip(lower, upper)
    delta, product = clipped_coefficients - coefficients, np.zeros(problem.size)
    changed_indices = delta.nonzero()[0]
    accumulate_rows(K, changed_indices, delta[changed_indices], 0, product)
    slopes = gradient[changed_indices] - product[changed_indices] / 2
    if len(changed_indices) and delta[changed_indices] @ (slopes - slopes.mean()) > 0:
        coefficients[:] = clipped_coefficients
        gradient[:] -= product
