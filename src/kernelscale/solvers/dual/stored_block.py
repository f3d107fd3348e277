"""Solve variables whose kernel rows are stored: SMO in batches, then shrinking, deflation or Newton steps."""

import math

import numpy as np

from kernelscale.kernels.gram import Gram, StoredGram, accumulate_rows
from kernelscale.solvers.dual.deflation import choose_pivot_count, run_deflated_smo
from kernelscale.solvers.dual.newton import MAX_NEWTON_SIZE, estimate_newton_cost, run_newton_steps
from kernelscale.solvers.dual.optimality import find_max_term_error
from kernelscale.solvers.dual.smo import get_row_stride, run_smo_iterations
from kernelscale.solvers.dual.state import SolverState, Subproblem
from kernelscale.solvers.dual.working_set import select_working_set
from kernelscale.utils.parallel import raise_if_cancelled

VIOLATION_REDUCTION = 0.1  # a subproblem is solved until its violation is this fraction of its parent's
_MAX_BATCH_WORK = 2e8  # variables visited between two cancellation points
_MIN_BATCH_REDUCTIONS = {4: 1e-5, 8: 1e-9}  # of the violation, by the matrix's item size
_MIN_SIZE_TO_SHRINK, _MAX_SHRUNK_FRACTION = 400, 0.7
_MIN_LOG_REDUCTION, _MAX_LOG_REDUCTION = 0.25, 40.0


def solve_stored_block(
    gram: Gram, K: np.ndarray, problem: Subproblem, tol: float, state: SolverState
) -> bool:
    """Solve the variables of `problem`, whose matrix is the leading block of K.

    Returns whether the coefficients changed and the violation is at most `tol`. Rounding error can stall it.
    """
    size = problem.size
    batch_size, max_batch_size = 2 * size + 1000, int(_MAX_BATCH_WORK / (size + 200))
    previous_violation, is_batch_complete, has_changed = np.inf, False, False
    total_iterations = iterations_at_newton = 0
    # A problem that is known to need deflation gets only a short batch first, to update the new variables.
    if choose_pivot_count(_predict_iterations(problem, tol, state), size, size):
        batch_size = size // 2
    while True:
        raise_if_cancelled()
        max_up, min_low = problem.find_extreme_gradients()
        violation, clamped_tol = max_up - min_low, clamp_tolerance(gram, problem, tol)
        if not violation > clamped_tol:
            return has_changed
        if state.remaining_iterations <= 0 or not (is_batch_complete or violation < previous_violation / 2):
            return False
        batch_size = min(batch_size, state.remaining_iterations, max_batch_size)
        # SMO's copy of the gradient has limited precision, and is refreshed after each batch.
        batch_tol = max(0.99 * clamped_tol, _MIN_BATCH_REDUCTIONS[K.itemsize] * violation)
        violation_and_center = violation, (max_up + min_low) / 2
        batch_iterations = run_smo_iterations(K, *problem[1:], *violation_and_center, batch_tol, batch_size)
        state.iteration_count += batch_iterations
        total_iterations += batch_iterations
        previous_violation, is_batch_complete, has_changed = violation, batch_iterations == batch_size, True
        if not is_batch_complete or state.remaining_iterations <= 0:
            continue
        free_indices = problem.is_free.nonzero()[0]
        if _solve_shrunk_block(gram, K, problem, free_indices, tol, state):
            batch_size = size // 4
            continue
        if not state.options.optimizations.newton:
            batch_size *= 2
            continue
        # Newton steps start once SMO has cost as much as they do, so at worst the time doubles.
        newton_cost = min(estimate_newton_cost(len(free_indices)), max_batch_size)
        if len(free_indices) <= MAX_NEWTON_SIZE and total_iterations - iterations_at_newton >= newton_cost:
            run_newton_steps(K, problem, clamped_tol)
            batch_size, iterations_at_newton = size, total_iterations
            continue
        if total_iterations > size:
            # The lower limit keeps the prediction within a few times `total_iterations`.
            log_reduction = math.log(violation / max(problem.compute_violation(), clamped_tol))
            state.convergence_rate = size * max(
                log_reduction / batch_iterations, _MIN_LOG_REDUCTION / total_iterations
            )
        expected_iterations = _predict_iterations(problem, clamped_tol, state)
        pivot_count, batch_iterations = choose_pivot_count(expected_iterations, len(free_indices), size), 0
        if pivot_count and _fits_in_memory(K, size, size, state):
            max_iterations = min(expected_iterations, max_batch_size, state.remaining_iterations)
            batch_iterations = run_deflated_smo(K, problem, pivot_count, 0.9 * batch_tol, max_iterations)
            state.iteration_count += batch_iterations
            total_iterations += batch_iterations
        batch_size = max(size, batch_iterations // 4) if batch_iterations else 2 * batch_size


def clamp_tolerance(gram: Gram, problem: Subproblem, tol: float) -> float:
    """`tol`, or the rounding error of one gradient term if larger: a smaller violation is noise."""
    return max(tol, find_max_term_error(gram.error_bounds, problem.sample_indices, problem.coefficients))


def _predict_iterations(problem: Subproblem, tol: float, state: SolverState) -> int:
    """The estimated iteration count for SMO without deflation to reach `tol`."""
    if state.convergence_rate == np.inf:
        return 0
    log_reduction = min(math.log(max(1.0, problem.compute_violation() / tol)), _MAX_LOG_REDUCTION)
    return int(problem.size * log_reduction / state.convergence_rate)


def _fits_in_memory(K: np.ndarray, size: int, copy_size: int, state: SolverState) -> bool:
    """Nested copies shrink geometrically, so twice the size of the first bounds their total."""
    copy_bytes = copy_size * get_row_stride(copy_size, K.dtype) * K.itemsize
    return K[:size].nbytes + 2 * copy_bytes <= state.memory_limit - state.cache.nbytes


def _solve_shrunk_block(
    gram: Gram,
    K: np.ndarray,
    problem: Subproblem,
    free_indices: np.ndarray,
    tol: float,
    state: SolverState,
) -> bool:
    """Solve the free and the most violating variables on a compact copy of K, if they are few enough."""
    shrunk_size = len(free_indices) + max(len(free_indices) // 16, problem.size // 20)
    should_shrink = problem.size >= _MIN_SIZE_TO_SHRINK and shrunk_size <= _MAX_SHRUNK_FRACTION * problem.size
    if not (
        state.options.optimizations.screening
        and should_shrink
        and _fits_in_memory(K, problem.size, shrunk_size, state)
    ):
        return False
    indices = select_working_set(problem, free_indices, shrunk_size - len(free_indices))
    shrunk_problem, shrunk_K = (
        problem.select_variables(indices),
        np.zeros((len(indices), get_row_stride(shrunk_size, K.dtype)), K.dtype),
    )
    StoredGram(K, gram.error_bounds).fill_symmetric(indices, shrunk_K)
    solve_stored_block(
        gram,
        shrunk_K,
        shrunk_problem,
        max(tol, VIOLATION_REDUCTION * shrunk_problem.compute_violation()),
        state,
    )
    accumulate_rows(
        K, indices, problem.coefficients[indices] - shrunk_problem.coefficients, 0, problem.gradient
    )
    problem.coefficients[indices] = shrunk_problem.coefficients
    return True
