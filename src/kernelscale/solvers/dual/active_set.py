"""Solve a problem whose matrix fits in memory, computing only the rows of the variables that change.

The active variables are permuted to the front, so SMO runs on the leading block of the matrix. The set grows
with the most violating variables until no inactive variable violates the KKT conditions.
"""

import numpy as np

from kernelscale.kernels.gram import Gram, accumulate_rows_in_parallel
from kernelscale.kernels.symmetry import mirror_block
from kernelscale.solvers.dual import working_set
from kernelscale.solvers.dual.smo import get_row_stride
from kernelscale.solvers.dual.state import SolverState, Subproblem
from kernelscale.solvers.dual.stored_block import VIOLATION_REDUCTION, clamp_tolerance, solve_stored_block
from kernelscale.solvers.dual.working_set import mark_most_violating
from kernelscale.utils.jit import compile_cached

# Below either limit, computing the full matrix is faster than growing an active set.
_MIN_SIZE_TO_GROW, _MIN_WORK_TO_GROW = 256, 4.5e7
_INITIAL_ACTIVE_COUNT = 64
_MIN_COST_TO_STORE_ROWS, _MIN_COST_FOR_SMALL_GROWTH_FACTOR = 60, 100
# A round that grows the active set by at most this fraction is probably the last, and is solved to `tol`.
_MAX_FINAL_ROUND_GROWTH = 0.1


def solve_by_active_set(gram: Gram, problem: Subproblem, tol: float, state: SolverState) -> None:
    """Reduce the violation to `tol`, or as far as the precision and the remaining iterations allow."""
    size, K = problem.size, state.allocate_matrix(problem.size, gram.dtype)
    is_small = size < _MIN_SIZE_TO_GROW or size**2 * gram.cost < _MIN_WORK_TO_GROW
    if is_small or 2 * np.count_nonzero(problem.is_free) > size:
        gram.fill_symmetric(problem.sample_indices, K)
        K[:, size:] = 0
        solve_stored_block(gram, K, problem, tol, state)
    else:
        stores_rows = gram.cost > _MIN_COST_TO_STORE_ROWS
        growth_factor = 0.15 if gram.cost > _MIN_COST_FOR_SMALL_GROWTH_FACTOR else 1.0 if stores_rows else 4.0
        ActiveSet(gram, K, size, growth_factor, stores_rows).solve(problem, tol, state)


class ActiveSet:
    """The matrix of every variable that has been active so far. Later solves with other bounds reuse it."""

    def __init__(self, gram: Gram, K: np.ndarray, size: int, growth_factor: float, stores_rows: bool) -> None:
        """K is uninitialized, of shape (capacity, get_row_stride(size)).

        A round adds up to `growth_factor` times the active count: a lower value computes fewer rows, in more
        rounds. If `stores_rows` is False, the columns of the inactive variables are recomputed in each round.
        """
        self._gram, self._K, self._growth_factor, self._stores_rows = gram, K, growth_factor, stores_rows
        self._order, self._active_count = np.arange(size), 0

    @property
    def nbytes(self) -> int:
        return self._K[: self._active_count].nbytes

    def solve(self, problem: Subproblem, tol: float, state: SolverState) -> bool:
        """As `solve_by_active_set`. Returns False if it stopped because K has too few rows."""
        gram, K, order = self._gram, self._K, self._order
        permuted_problem, has_capacity = problem.select_variables(order), True
        while state.remaining_iterations > 0:
            if not (violation := permuted_problem.compute_violation()) > clamp_tolerance(
                gram, permuted_problem, tol
            ):
                break
            start = self._active_count
            required_count = start or np.count_nonzero(permuted_problem.is_free)
            stop = _activate_variables(
                K, order, *permuted_problem, start, self._growth_factor, self._stores_rows
            )
            if not (has_capacity := stop <= len(K)):
                break
            if stop > start:
                self._append_rows(permuted_problem.sample_indices, stop)
            is_final_round = stop == problem.size or stop <= (1 + _MAX_FINAL_ROUND_GROWTH) * required_count
            inner_tol = tol if is_final_round else max(tol, VIOLATION_REDUCTION * violation)
            if not self._solve_active_problem(permuted_problem, inner_tol, state) and stop == start:
                break
        problem.coefficients[order], problem.gradient[order] = (
            permuted_problem.coefficients,
            permuted_problem.gradient,
        )
        return has_capacity

    def _solve_active_problem(self, problem: Subproblem, tol: float, state: SolverState) -> bool:
        """`solve_stored_block` on the active variables; then the other gradients are updated."""
        active_count, samples = self._active_count, problem.sample_indices
        active_problem = Subproblem(*(array[:active_count] for array in problem))
        initial_coefficients, inactive_gradient = (
            active_problem.coefficients.copy(),
            problem.gradient[active_count:],
        )
        is_solved = solve_stored_block(self._gram, self._K, active_problem, tol, state)
        changed_indices = (decrements := initial_coefficients - active_problem.coefficients).nonzero()[0]
        if self._stores_rows:
            accumulate_rows_in_parallel(
                self._K, changed_indices, decrements[changed_indices], active_count, inactive_gradient
            )
        else:
            inactive_gradient += self._gram.compute_matvec(
                samples[changed_indices], samples[active_count:], decrements[changed_indices]
            )
        return is_solved

    def _append_rows(self, samples: np.ndarray, stop: int) -> None:
        gram, K, start = self._gram, self._K, self._active_count
        column_count = len(samples) if self._stores_rows else stop
        if start:
            first_row = start if self._stores_rows else 0
            rows = np.arange(first_row, stop)
            gram.fill_block(samples[first_row:stop], samples[start:column_count], K, rows, start)
            mirror_block(K, np.arange(start), start, stop)
        else:
            gram.fill_symmetric(samples[:stop], K)
            gram.fill_block(samples[:stop], samples[stop:column_count], K, np.arange(stop), stop)
        K[:stop, column_count : get_row_stride(column_count, K.dtype)] = 0
        self._active_count = stop


@compile_cached(depends_on=working_set)
def _activate_variables(
    K: np.ndarray,
    order: np.ndarray,
    sample_indices: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    coefficients: np.ndarray,
    gradient: np.ndarray,
    active_count: int,
    growth_factor: float,
    stores_rows: bool,
) -> int:
    """Swap the free and the most violating inactive variables after the active ones; returns the new count.

    The 1-D arrays have shape (n,), and are permuted like the columns of K[:active_count] if `stores_rows`.
    No array is modified if the new count exceeds len(K).
    """
    size = len(order)
    is_selected = np.empty(size, np.bool_)
    max_up, min_low, selected_count = -np.inf, np.inf, 0
    for i in range(size):
        is_selected[i] = i < active_count or lower[i] < coefficients[i] < upper[i]
        if is_selected[i]:
            selected_count += 1
            max_up = gradient[i] if coefficients[i] < upper[i] and gradient[i] > max_up else max_up
            min_low = gradient[i] if coefficients[i] > lower[i] and gradient[i] < min_low else min_low
    center, up_count, low_count = (max_up + min_low) / 2, 0, 0
    for i in range(active_count, size):
        up_count += (coefficients[i] < upper[i]) & (not (is_selected[i] or gradient[i] < center))
        low_count += (coefficients[i] > lower[i]) & (not (is_selected[i] or gradient[i] > center))
    if up_count + low_count or not np.isfinite(center):
        # Variables close to violating are added too, since each round has a fixed cost.
        new_count = min(
            up_count + low_count + 16, max(_INITIAL_ACTIVE_COUNT, int(growth_factor * selected_count))
        )
        mark_most_violating(lower, upper, coefficients, gradient, new_count, is_selected)

    selected_count = 0
    for i in range(size):
        selected_count += is_selected[i]
    if selected_count > len(K):
        return selected_count

    source_indices, end = np.empty(size, np.uintp), active_count
    for i in range(active_count, size):
        if is_selected[i]:
            order[i], order[end], sample_indices[i], sample_indices[end] = (
                order[end],
                order[i],
                sample_indices[end],
                sample_indices[i],
            )
            for values in (lower, upper, coefficients, gradient):
                values[i], values[end] = values[end], values[i]
            source_indices[end] = i
            end += 1
    for row in range(active_count if stores_rows else 0):
        for i in range(np.uintp(active_count), np.uintp(end)):
            K[row, i], K[row, source_indices[i]] = K[row, source_indices[i]], K[row, i]
    return end
