"""Solve a formulation for increasing values of C, each time from the previous solution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelscale.kernels.gram import Gram
from kernelscale.kernels.simd import MAX_TAG_COUNT
from kernelscale.solvers.dual.active_set import ActiveSet
from kernelscale.solvers.dual.batch import SolutionArrays, StoredBatch, is_any_at_bound
from kernelscale.solvers.dual.buffer_pool import BufferPool
from kernelscale.solvers.dual.formulation import Formulation, SvmSolution
from kernelscale.solvers.dual.gram_operator import MIN_SIZE_FOR_FLOAT32, GramOperator
from kernelscale.solvers.dual.mixed_precision import refine_in_float64, verify_rounding
from kernelscale.solvers.dual.optimality import INNER_TOLERANCE_FACTOR
from kernelscale.solvers.dual.problem import (
    DualProblem,
    DualSolution,
    InitialPoint,
    SolverOptions,
    SolverStats,
)
from kernelscale.solvers.dual.scheduling import solve_problems
from kernelscale.solvers.dual.smo import get_row_stride
from kernelscale.solvers.dual.state import ALIGNMENT, SolverState, Subproblem
from kernelscale.solvers.dual.warm_start import apply_warm_start
from kernelscale.solvers.status import Status

_MAX_FLOAT32_TERM_ERROR = 0.25  # of `tol`
_ROW_MEMORY_FRACTION = 0.8  # the remainder is for shrunk copies and the float64 refinement
_MIN_ROW_CAPACITY_FRACTION = 0.4  # of the variable count; below it, screening is faster than storing rows
_ACTIVE_SET_GROWTH_FACTOR = 0.4
_MAX_ITERATIONS = 10**7


@dataclass(frozen=True)
class PathSolution:
    C: float
    coefficients: np.ndarray  # (n_variables,), concatenated over the problems
    intercepts: np.ndarray  # (n_problems,)
    iteration_counts: np.ndarray  # (n_problems,)
    status: Status
    stats: SolverStats


class IncreasingPath:
    """The solutions of `formulation` for the bounds C * `weights`, of shape (n_samples,).

    A solution with no coefficient at a nonzero bound is optimal for every larger C, so its problem is not
    solved again. With many classes, most pairs meet this condition at a much smaller C than the last pair.
    """

    def __init__(self, formulation: Formulation, weights: np.ndarray) -> None:
        self.formulation, self._weights = formulation, weights
        self.sample_order = np.concatenate([groups.representatives for groups in formulation.groups])
        self._group_bounds = [groups.sum_by_group(weights) for groups in formulation.groups]
        self._arrays = SolutionArrays.from_sizes(formulation.problem_sizes)
        self._restart_points: dict[int, InitialPoint] = {}
        self.solution: PathSolution | None = None
        # With one problem: its gradient, in the precision of `select_gram`, if the last solve provides it.
        self._gradient: np.ndarray | None = None

    def iterate_solutions(
        self, operator: GramOperator, Cs: Sequence[float], options: SolverOptions, pool: BufferPool
    ) -> Iterator[PathSolution]:
        """`Cs` increases from the last C solved. An unchanged solution is yielded as the same object."""
        arrays, float32_operator = self._arrays, _use_float32_as_kernel(operator)
        batch, (active_set, buffer) = None, self._allocate_active_set(operator, options, pool)
        for C in Cs:
            if self.solution is not None and arrays.is_final.all():
                yield self.solution
                continue
            gram = self.select_gram(operator, C, options.tol)
            initial_evaluation_count = operator.evaluation_count
            arrays.iteration_counts[:] = 0
            arrays.violations[~arrays.is_final] = np.inf
            batch = self._solve_batches(operator, gram, C, options, batch)
            use_float32 = gram is operator.float32 and self._has_large_problems
            selected_operator = float32_operator if use_float32 else operator
            if selected_operator is operator:
                float32_operator.cache.clear()
            if active_set is not None and not self._solve_by_active_set(
                selected_operator, active_set, C, options
            ):
                active_set = buffer = None
            status = self._solve_remaining_problems(selected_operator, C, options)
            if float32_operator is not operator:
                operator.float64.evaluation_count += float32_operator.float64.evaluation_count
                float32_operator.float64.evaluation_count = 0
            counts = int(arrays.iteration_counts.sum()), operator.evaluation_count - initial_evaluation_count
            self.solution = PathSolution(
                C,
                arrays.coefficients.copy(),
                arrays.intercepts + self.formulation.intercept_offset,
                arrays.iteration_counts.copy(),
                status,
                SolverStats(float(arrays.violations.max()), *counts),
            )
            yield self.solution
        if buffer is not None:
            pool.release_buffer(buffer)

    def select_gram(self, operator: GramOperator, C: float, tol: float) -> Gram:
        """As in LIBSVM, float32 values serve as the kernel, provided their error is well below `tol`."""
        if operator.float32 is None:
            return operator.float64
        error = C * self._weights.max() * operator.float32.error_bounds.max()
        return operator.float32 if error <= _MAX_FLOAT32_TERM_ERROR * tol else operator.float64

    def compute_outputs(self, gram: Gram, samples: np.ndarray) -> np.ndarray:
        """For a single problem: the last solution's decision values on `samples`, of shape (n,).

        A sample with a zero bound also has a gradient, so its decision value needs no kernel evaluation.
        """
        assert self.solution is not None
        problem, coefficients = self._build_problem(0, 1.0), self.solution.coefficients
        outputs = np.full(len(self._weights), np.nan)
        if self._gradient is not None:
            outputs[problem.sample_indices] = problem.linear_term - self._gradient
            for groups in self.formulation.groups:
                outputs[groups.members] = outputs[groups.representatives[groups.group_indices]]
        outputs = outputs[samples]
        if (is_missing := np.isnan(outputs)).any():
            support = coefficients.nonzero()[0]
            outputs[is_missing] = gram.compute_matvec(
                problem.sample_indices[support], samples[is_missing], coefficients[support]
            )
        return outputs + self.solution.intercepts[0]

    @property
    def _has_large_problems(self) -> bool:
        """`solve_dual` solves smaller problems in float64, whose gradients must not mix with float32's."""
        return min(self.formulation.problem_sizes) >= MIN_SIZE_FOR_FLOAT32

    def _get_search_gram(self, operator: GramOperator) -> Gram:
        return (operator.float32 if self._has_large_problems else None) or operator.float64

    def _build_problem(self, index: int, C: float) -> DualProblem:
        problem = self.formulation.build_problem(index, self._group_bounds)
        return problem._replace(lower=C * problem.lower, upper=C * problem.upper)

    def _allocate_active_set(
        self, operator: GramOperator, options: SolverOptions, pool: BufferPool
    ) -> tuple[ActiveSet, np.ndarray] | tuple[None, None]:
        """An active set for a single problem, and the buffer that holds its rows."""
        sizes, gram = self.formulation.problem_sizes, self._get_search_gram(operator)
        if len(sizes) > 1 or options.max_iterations is not None:
            return None, None
        stride = get_row_stride(sizes[0], gram.dtype)
        row_bytes = stride * gram.dtype.itemsize
        capacity = min(int(_ROW_MEMORY_FRACTION * operator.memory_limit / row_bytes), sizes[0], MAX_TAG_COUNT)
        if capacity < _MIN_ROW_CAPACITY_FRACTION * sizes[0]:
            return None, None
        buffer = pool.acquire_buffer(capacity * row_bytes + ALIGNMENT)
        K = np.ndarray((capacity, stride), gram.dtype, buffer, -buffer.ctypes.data % ALIGNMENT)
        return ActiveSet(gram, K, sizes[0], _ACTIVE_SET_GROWTH_FACTOR, stores_rows=True), buffer

    def _solve_batches(
        self,
        operator: GramOperator,
        gram: Gram,
        C: float,
        options: SolverOptions,
        stored_batch: StoredBatch | None,
    ) -> StoredBatch | None:
        """Solve the small problems. Returns their matrix, for the next call, if one batch has them all."""
        if stored_batch is not None and stored_batch.gram is gram:
            stored_batch.solve_problems(C, self._arrays, operator.float64.error_bounds, options)
            return stored_batch
        for batch in self.formulation.iterate_batches(operator, self._group_bounds):
            if not self._arrays.is_final[batch[0]].all():
                stored_batch = StoredBatch(gram, batch, self.sample_order)
                stored_batch.solve_problems(C, self._arrays, operator.float64.error_bounds, options)
                if len(stored_batch.indices) == len(self._arrays.is_final):
                    return stored_batch
                stored_batch = None
        return None

    def _solve_by_active_set(
        self, operator: GramOperator, active_set: ActiveSet, C: float, options: SolverOptions
    ) -> bool:
        """Solve the single problem. Returns False if it is left unsolved, for lack of memory or precision."""
        search_gram, problem = self._get_search_gram(operator), self._build_problem(0, C)
        samples, linear_term, lower, upper, _ = problem
        subproblem = Subproblem(samples, lower, upper, np.zeros(len(samples)), linear_term.copy())
        state = SolverState(options, operator.cache, operator.memory_limit, _MAX_ITERATIONS)
        if 0 in self._restart_points:
            apply_warm_start(search_gram, subproblem, linear_term, self._restart_points[0])
        has_capacity = active_set.solve(subproblem, INNER_TOLERANCE_FACTOR * options.tol, state)
        self._restart_points[0] = warm_start = InitialPoint(
            subproblem.coefficients.copy(), subproblem.gradient.copy()
        )
        if not has_capacity:
            return False
        state.memory_limit -= active_set.nbytes
        if search_gram is not operator.float64:
            refine_in_float64(operator.float64, search_gram, subproblem, linear_term, state)
        violation = verify_rounding(operator.float64, subproblem, linear_term, state)
        if not violation <= options.tol:
            return False
        stats = SolverStats(violation, state.iteration_count, 0)
        solution = DualSolution(
            *subproblem[3:], subproblem.compute_intercept(), Status.CONVERGED, stats, warm_start
        )
        self._store_solution(0, problem, solution, operator)
        return True

    def _solve_remaining_problems(self, operator: GramOperator, C: float, options: SolverOptions) -> Status:
        """Run `solve_dual` on every problem whose violation is still above `tol`."""
        arrays = self._arrays
        indices = arrays.find_unsolved(options.tol)
        if not indices:
            return Status.CONVERGED
        initial_points = [
            self._restart_points.get(index)
            or InitialPoint(arrays.coefficients[slice(*arrays.offsets[index : index + 2])])
            for index in indices
        ]
        solutions = solve_problems(
            operator,
            lambda k: self._build_problem(indices[k], C),
            {k: self.formulation.problem_sizes[index] for k, index in enumerate(indices)},
            options,
            initial_points,
            self.sample_order,
        )
        for k, solution in solutions.items():
            self._store_solution(indices[k], self._build_problem(indices[k], C), solution, operator)
        return max(solution.status for solution in solutions.values())

    def _store_solution(
        self, index: int, problem: DualProblem, solution: DualSolution, operator: GramOperator
    ) -> None:
        arrays, is_converged = self._arrays, solution.status is Status.CONVERGED
        arrays.store_solution(index, solution)
        self._restart_points[index] = solution.warm_start
        arrays.is_final[index] = is_converged and not is_any_at_bound(
            problem.lower, problem.upper, solution.coefficients
        )
        # After a float64 refinement, the gradient is exact only where optimality depends on it.
        self._gradient = solution.gradient if self._get_search_gram(operator) is operator.float64 else None


def expand_solution(formulation: Formulation, weights: np.ndarray, solution: PathSolution) -> SvmSolution:
    """From the variables of a path to its samples. `weights`, of shape (n_samples,), are the path's."""
    support = formulation.collect_support(solution.coefficients, solution.C * weights)
    return SvmSolution(
        *support, solution.intercepts, solution.iteration_counts, solution.status, solution.stats
    )


def _use_float32_as_kernel(operator: GramOperator) -> GramOperator:
    """An operator whose exact kernel is the float32 one, so that the solver skips its float64 refinement."""
    if operator.float32 is None:
        return operator
    float32_operator = replace(operator, float64=operator.float32.clone(), float32=None)
    float32_operator.float64.error_bounds = operator.float64.error_bounds
    return float32_operator
