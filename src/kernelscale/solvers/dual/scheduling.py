"""Solve many problems on one operator: which share a stored matrix, and which run concurrently."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from kernelscale.solvers.dual.cache import MIN_COST_TO_CACHE
from kernelscale.solvers.dual.decomposition import MAX_DIRECT_SIZE
from kernelscale.solvers.dual.gram_operator import GramOperator
from kernelscale.solvers.dual.problem import DualProblem, DualSolution, InitialPoint, SolverOptions
from kernelscale.solvers.dual.solve import solve_dual
from kernelscale.utils.parallel import map_blocks

_MAX_SINGLE_THREAD_SIZE = 20_000
_MIN_SIZE_FOR_THREADS = 200  # smaller problems spend their time in Python, contending for the GIL
_MEMORY_PARTITION_COUNT = 8  # concurrent problems with a cheap kernel
_MIN_SPLIT_BYTES = _MEMORY_PARTITION_COUNT * 8 * MAX_DIRECT_SIZE**2
_GATHER_COST = 60  # of reading one value from a large stored matrix, in the unit of `Gram.cost`


def solve_problems(
    operator: GramOperator,
    build_problem: Callable[[int], DualProblem],
    sizes: dict[int, int],
    options: SolverOptions,
    initial_points: Sequence[InitialPoint] | None,
    sample_order: np.ndarray,
) -> dict[int, DualSolution]:
    """Solve `build_problem(index)`, which has `sizes[index]` variables, for each index in `sizes`.

    `sample_order` lists the samples in use, such that those of one problem form few contiguous runs.
    """

    def solve_problem(index: int, thread_operator: GramOperator) -> DualSolution:
        initial_point = initial_points[index] if initial_points else None
        return solve_dual(thread_operator, build_problem(index), options, initial_point)

    solutions, shared_operator = {}, operator
    if (
        len(sizes) > 2
        and options.optimizations.caching
        and (operator.float32 or operator.float64).cost > MIN_COST_TO_CACHE
    ):
        # The problem of median size predicts the kernel evaluation count of the others.
        probe_index, probe_operator = sorted(sizes, key=sizes.__getitem__)[len(sizes) // 2], operator.clone()
        solutions[probe_index] = solve_problem(probe_index, probe_operator)
        probe_operator.cache.clear()
        evaluation_ratio = sum(size**2 for size in sizes.values()) / max(sizes[probe_index], 1) ** 2 - 1
        shared_operator = _share_matrix(
            operator, probe_operator, evaluation_ratio, sample_order, max(sizes.values())
        )

    # Small problems get one thread each. Large ones run in sequence, with all the threads and memory. A
    # problem's memory limit affects its iterates, so it must not depend on the thread count.
    should_split_cache = (
        shared_operator.float64.cost <= MIN_COST_TO_CACHE and shared_operator.memory_limit >= _MIN_SPLIT_BYTES
    )
    concurrent_operator = (
        replace(shared_operator, memory_limit=shared_operator.memory_limit / _MEMORY_PARTITION_COUNT)
        if should_split_cache
        else shared_operator
    )
    max_size = _MAX_SINGLE_THREAD_SIZE if should_split_cache else (shared_operator.memory_limit / 16) ** 0.5
    small_indices = [
        index
        for index, size in sizes.items()
        if size <= max_size and index not in solutions and len(sizes) > 1
    ]
    max_threads = 1
    if small_indices and sum(sizes.values()) >= _MIN_SIZE_FOR_THREADS * len(sizes):
        problem_bytes = min(
            8 * max(sizes[index] for index in small_indices) ** 2 + 1, concurrent_operator.memory_limit
        )
        max_threads = round(shared_operator.memory_limit / problem_bytes)
    small_solutions = map_blocks(
        lambda index: solve_problem(index, concurrent_operator.clone()), small_indices, max_threads
    )
    solutions |= zip(small_indices, small_solutions, strict=True)
    large_indices = [index for index in sizes if index not in solutions]
    if shared_operator is not operator:
        solutions |= {index: solve_problem(index, shared_operator) for index in large_indices}
    # Clones have their own counters, so that no counter is shared between threads.
    operator.float64.evaluation_count += sum(
        solution.stats.evaluation_count for solution in solutions.values()
    )
    return solutions | {
        index: solve_problem(index, operator) for index in large_indices if index not in solutions
    }


def _share_matrix(
    operator: GramOperator,
    probe_operator: GramOperator,
    evaluation_ratio: float,
    sample_order: np.ndarray,
    max_size: int,
) -> GramOperator:
    """Store the whole matrix in the precision that saves the most work, if one does and fits in memory.

    The remaining problems are expected to need `evaluation_ratio` times the evaluations of `probe_operator`.
    """
    best_gram, max_cost_reduction, value_count = None, 0.0, len(sample_order) ** 2
    shareable_costs = [
        (gram.cost - _GATHER_COST) * gram.evaluation_count * evaluation_ratio if gram else 0
        for gram in (probe_operator.float32, probe_operator.float64)
    ]
    for gram, shared_cost in (
        (operator.float32, shareable_costs[0]),
        (operator.float64, sum(shareable_costs)),
    ):
        if gram is not None:
            byte_count = (value_count + 2 * min(max_size, MAX_DIRECT_SIZE) ** 2) * gram.dtype.itemsize
            cost_reduction = shared_cost - gram.cost * value_count / 2
            if byte_count <= operator.memory_limit and cost_reduction > max_cost_reduction:
                best_gram, max_cost_reduction = gram, cost_reduction
    if best_gram is None:
        return operator
    stored_gram = best_gram.materialize(sample_order)
    memory_limit = operator.memory_limit - stored_gram.values.nbytes
    if best_gram is operator.float32:
        return replace(operator.clone(), float32=stored_gram, memory_limit=memory_limit)
    return replace(operator, float64=stored_gram, float32=None, memory_limit=memory_limit)
