"""Two-level decomposition, in one precision.

Screening (LIBSVM's shrinking, applied recursively) solves the free and the most violating variables as a
subproblem, and updates the other gradients afterwards. When it can discard no more, a problem whose matrix
fits in memory goes to `solve_by_active_set`. In a larger one, working sets of a few hundred variables
are solved in turn by SMO, on a matrix that fits in the processor's cache.
"""

import numpy as np

from kernelscale.kernels.gram import Gram
from kernelscale.kernels.simd import MAX_TAG_COUNT
from kernelscale.solvers.dual.active_set import solve_by_active_set
from kernelscale.solvers.dual.cache import MIN_COST_TO_CACHE
from kernelscale.solvers.dual.problem import Progress
from kernelscale.solvers.dual.state import SolverState, Subproblem
from kernelscale.solvers.dual.stored_block import VIOLATION_REDUCTION, clamp_tolerance, solve_stored_block
from kernelscale.solvers.dual.working_set import select_working_set
from kernelscale.utils.parallel import raise_if_cancelled

MAX_DIRECT_SIZE = 1400  # larger problems are screened first, unless their kernel is expensive
MIN_WORKING_SET_SIZE, MAX_WORKING_SET_SIZE = 192, 1024
MIN_SCREENED_SIZE = 1024
SCREENED_FRACTION = 1 / 6
_MAX_VIOLATION_GROWTH = 3
_MIN_SIZE_TO_PARTITION, _PARTITION_COUNT = 3000, 4
_MIN_SUPPORT_FRACTION = 0.1
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # a low-discrepancy sequence, so periodic row orders do not bias partitions


def solve_by_decomposition(gram: Gram, problem: Subproblem, tol: float, state: SolverState) -> None:
    """Reduce the violation to `tol`, or as far as the precision and the remaining iterations allow."""
    size, optimizations = problem.size, state.options.optimizations
    max_stored_size = max(int((state.memory_limit / gram.dtype.itemsize) ** 0.5), 64)
    is_cached = optimizations.caching and gram.cost > MIN_COST_TO_CACHE
    max_direct_size = (
        min(MAX_TAG_COUNT, max_stored_size)
        if optimizations.caching
        else min(MAX_DIRECT_SIZE, max_stored_size)
    )
    if size <= (max_direct_size if is_cached else min(MAX_DIRECT_SIZE, max_direct_size)):
        state.cache.trim_rows(state.memory_limit - size**2 * gram.dtype.itemsize)
        solve_by_active_set(gram, problem, tol, state)
        return

    max_working_set_size = min(MAX_WORKING_SET_SIZE, max_stored_size)
    cache_bytes = state.memory_limit - max_working_set_size**2 * gram.dtype.itemsize
    state.cache.trim_rows(cache_bytes)
    cache_capacity = int(cache_bytes / gram.dtype.itemsize / size) if is_cached else 0
    if optimizations.screening and size > max(_MIN_SIZE_TO_PARTITION, _PARTITION_COUNT * cache_capacity):
        _initialize_by_partition(gram, problem, tol, state)
    added_indices, inner_tol = np.empty(0, np.intp), 0.0
    while state.remaining_iterations > 0:
        if not (violation := problem.compute_violation()) > clamp_tolerance(gram, problem, tol):
            return
        raise_if_cancelled()
        if state.options.on_progress:
            state.options.on_progress(Progress(state.iteration_count, violation, size))
        # Once a subproblem contains nearly every violator, another pass over the others is rarely needed.
        is_near_inner_tol = violation <= _MAX_VIOLATION_GROWTH * inner_tol
        inner_tol, is_free = max(tol, VIOLATION_REDUCTION * violation), problem.is_free
        free_indices = is_free.nonzero()[0]
        new_count = max(MIN_SCREENED_SIZE, len(free_indices) // 2, int(size * SCREENED_FRACTION))
        if optimizations.screening and cache_capacity < len(free_indices) + new_count < size / 2:
            indices = select_working_set(problem, free_indices, new_count)
            has_changed = _solve_subproblem(
                gram, problem, indices, tol if is_near_inner_tol else inner_tol, state
            )
        elif size <= max_direct_size:
            solve_by_active_set(gram, problem, tol, state)
            return
        else:
            working_set_size = min(
                max(MIN_WORKING_SET_SIZE, 3 * len(free_indices), size // 10), max_working_set_size
            )
            # Retaining the last working set's free variables prevents two sets from oscillating.
            max_retained_count = working_set_size // 2
            retained_indices = (
                free_indices
                if len(free_indices) <= max_retained_count
                else added_indices[is_free[added_indices]][:max_retained_count]
            )
            indices = select_working_set(problem, retained_indices, working_set_size - len(retained_indices))
            is_new = np.ones(len(indices), bool)
            is_new[indices.searchsorted(retained_indices)] = False
            added_indices = indices[is_new]
            if cache_capacity > 0 and state.cache.bind_columns(gram, problem.sample_indices, cache_bytes):
                state.release_buffer()
            has_changed = _solve_working_set(gram, problem, indices, inner_tol, state, cache_capacity > 0)
        if not has_changed:
            return


def merge_subproblem(gram: Gram, problem: Subproblem, indices: np.ndarray, subproblem: Subproblem) -> bool:
    """Copy `subproblem` back to the variables `indices`. Returns whether a coefficient changed."""
    delta = subproblem.coefficients - problem.coefficients[indices]
    changed_indices = delta.nonzero()[0]
    if len(changed_indices):
        # Indexed by sample: the two variables of a regression sample have the same change of gradient.
        samples, decrements = problem.sample_indices, np.empty(len(gram.error_bounds))
        is_outside = np.zeros(len(decrements), bool)
        is_outside[samples], is_outside[subproblem.sample_indices] = True, False
        decrements[subproblem.sample_indices] = problem.gradient[indices] - subproblem.gradient
        rows, columns = subproblem.sample_indices[changed_indices], is_outside.nonzero()[0]
        decrements[columns] = gram.compute_matvec(rows, columns, delta[changed_indices])
        problem.gradient[:] -= decrements[samples]
    problem.coefficients[indices], problem.gradient[indices] = subproblem.coefficients, subproblem.gradient
    return len(changed_indices) > 0


def _solve_subproblem(
    gram: Gram, problem: Subproblem, indices: np.ndarray, tol: float, state: SolverState
) -> bool:
    subproblem = problem.select_variables(indices)
    solve_by_decomposition(gram, subproblem, tol, state)
    return merge_subproblem(gram, problem, indices, subproblem)


def _initialize_by_partition(gram: Gram, problem: Subproblem, tol: float, state: SolverState) -> None:
    """From zero coefficients, solve each uniform partition, plus the free variables, to a loose `tol`.

    With many support vectors, the most violating variables are clustered outliers, and solving for them
    overshoots. A uniform partition is unbiased, but with imbalanced signs it has too few minority samples.
    """
    if problem.coefficients.any() or not 0.2 < (problem.upper > 0).mean() < 0.8:
        return
    ranks = np.diff(problem.sample_indices, prepend=-1).astype(bool).cumsum()
    partition_indices = (ranks * _GOLDEN_RATIO % 1 * _PARTITION_COUNT).astype(np.intp)
    tol, is_free = max(tol, 2 * VIOLATION_REDUCTION * problem.compute_violation()), problem.is_free
    for partition_index in range(_PARTITION_COUNT):
        _solve_subproblem(
            gram, problem, ((partition_indices == partition_index) | is_free).nonzero()[0], tol, state
        )
        min_support_count = _MIN_SUPPORT_FRACTION * np.count_nonzero(partition_indices <= partition_index)
        is_free = problem.is_free
        if np.count_nonzero(problem.coefficients) < min_support_count or is_free.mean() > 1 / 3:
            return


def _solve_working_set(
    gram: Gram, problem: Subproblem, indices: np.ndarray, tol: float, state: SolverState, use_cache: bool
) -> bool:
    cache, samples = state.cache, problem.sample_indices
    if use_cache:
        indices = indices[cache.argsort_misses_first(samples[indices])]
    subproblem = problem.select_variables(indices)
    K = state.allocate_matrix(subproblem.size, gram.dtype)
    K[:, subproblem.size :] = 0
    (cache if use_cache else gram).fill_symmetric(subproblem.sample_indices, K)
    solve_stored_block(gram, K, subproblem, tol, state)
    delta = subproblem.coefficients - problem.coefficients[indices]
    changed_indices = delta.nonzero()[0]
    problem.coefficients[indices] = subproblem.coefficients
    if len(changed_indices):
        operands = subproblem.sample_indices[changed_indices], samples, delta[changed_indices]
        if use_cache:
            problem.gradient[:] -= cache.compute_matvec(*operands, lambda: samples[problem.is_free])
        else:
            problem.gradient[:] -= gram.compute_matvec(*operands)
    return len(changed_indices) > 0
