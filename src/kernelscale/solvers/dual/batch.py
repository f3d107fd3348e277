"""Solve many small problems in one compiled call, on one stored matrix, each from its previous solution.

With hundreds of classes, Python's overhead for each pair would exceed the solve itself.
"""

from typing import NamedTuple, Self

import numpy as np

from kernelscale.kernels import simd
from kernelscale.kernels.gram import Gram, accumulate_rows
from kernelscale.solvers.dual import optimality, smo, warm_start
from kernelscale.solvers.dual.optimality import (
    INNER_TOLERANCE_FACTOR,
    MAX_UNVERIFIED_ERROR,
    bound_rounding_error,
    compute_intercept,
    find_extreme_gradients,
    snap_to_bounds,
)
from kernelscale.solvers.dual.problem import DualProblem, DualSolution, SolverOptions
from kernelscale.solvers.dual.smo import get_row_stride, run_smo_iterations
from kernelscale.solvers.dual.warm_start import apply_exact_line_search
from kernelscale.utils.jit import compile_cached
from kernelscale.utils.parallel import map_blocks, split_range

# Problem indices, their concatenation, and the offset of each one's variables, then their total count.
type Batch = tuple[np.ndarray, DualProblem, np.ndarray]

_MAX_ITERATIONS_PER_VARIABLE = 100  # above it, a problem falls back to `solve_dual` and its Newton steps
_ENTRIES_PER_BLOCK = 1_000_000  # matrix entries per block of problems


class SolutionArrays(NamedTuple):
    """The current solutions of all the problems of a formulation. Shapes are (n_problems,) unless stated."""

    offsets: np.ndarray  # (n_problems + 1,), into `coefficients`
    coefficients: np.ndarray  # (n_variables,)
    intercepts: np.ndarray
    violations: np.ndarray
    iteration_counts: np.ndarray
    is_final: np.ndarray  # whether the solution is optimal for every larger C

    @classmethod
    def from_sizes(cls, sizes: list[int]) -> Self:
        """Zero coefficients and infinite violations, for problems with the variable counts `sizes`."""
        offsets, problem_count = np.cumsum([0, *sizes]), len(sizes)
        iteration_counts, is_final = np.zeros(problem_count, np.intp), np.zeros(problem_count, bool)
        return cls(
            offsets,
            np.zeros(offsets[-1]),
            np.zeros(problem_count),
            np.full(problem_count, np.inf),
            iteration_counts,
            is_final,
        )

    def find_unsolved(self, tol: float) -> list[int]:
        return (~(self.violations <= tol)).nonzero()[0].tolist()

    def store_solution(self, index: int, solution: DualSolution) -> None:
        self.coefficients[self.offsets[index] : self.offsets[index + 1]] = solution.coefficients
        self.intercepts[index] = solution.intercept
        self.violations[index], self.iteration_counts[index], _ = solution.stats


class StoredBatch:
    """A batch, and the Gram matrix of the samples whose bound is not zero."""

    def __init__(self, gram: Gram, batch: Batch, sample_order: np.ndarray) -> None:
        """`sample_order` lists the samples class by class, so that a problem has contiguous columns."""
        self.indices, problems, self._offsets = batch
        positions = np.full(len(gram.error_bounds), -1)
        positions[problems.sample_indices[problems.lower < problems.upper]] = 0
        samples = sample_order[positions[sample_order] == 0]
        positions[samples] = np.arange(len(samples))
        self.gram, self._samples, self._K = gram, samples, np.empty((len(samples), len(samples)), gram.dtype)
        gram.fill_symmetric(samples, self._K)
        self._variables = positions[problems.sample_indices], *problems[1:4]

    def solve_problems(
        self, C: float, arrays: SolutionArrays, error_bounds: np.ndarray, options: SolverOptions
    ) -> None:
        """Solve for the batch's bounds times C, into `arrays`. `error_bounds` is the float64 Gram's."""
        max_size = int(np.diff(self._offsets).max())
        max_iterations = _MAX_ITERATIONS_PER_VARIABLE * max_size
        if options.max_iterations is not None:
            max_iterations = min(max_iterations, options.max_iterations)
        inputs = self._K, error_bounds[self._samples], *self._variables, C, options.tol, max_iterations

        def solve_block(block: slice) -> None:
            scratch = np.zeros((max_size, get_row_stride(max_size, self._K.dtype)), self._K.dtype)
            _solve_problems(*inputs, self.indices[block], self._offsets[block.start :], scratch, *arrays)

        map_blocks(solve_block, split_range(len(self.indices), 1 + _ENTRIES_PER_BLOCK // (max_size**2 + 100)))


@compile_cached()
def is_any_at_bound(lower: np.ndarray, upper: np.ndarray, coefficients: np.ndarray) -> bool:
    """Whether a coefficient is at a nonzero bound. Shapes are (n,)."""
    is_found = False
    for i in range(len(coefficients)):
        is_found |= (coefficients[i] != 0) & ((coefficients[i] >= upper[i]) | (coefficients[i] <= lower[i]))
    return is_found


@compile_cached()
def _copy_block(K: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """out[:n, :n] = K[rows][:, rows], by runs of consecutive columns, so that the copy vectorizes."""
    start = 0
    for stop in range(1, len(rows) + 1):
        if stop == len(rows) or rows[stop] != rows[stop - 1] + 1:
            first_source, first_destination = np.uintp(rows[start]), np.uintp(start)
            for i, row in enumerate(rows):
                for j in range(np.uintp(stop - start)):
                    out[i, first_destination + j] = K[np.uintp(row), first_source + j]
            start = stop


@compile_cached(depends_on=(Gram, optimality, simd, smo, warm_start), error_model="numpy")
def _solve_problems(
    K: np.ndarray,
    error_bounds: np.ndarray,
    batch_rows: np.ndarray,
    batch_linear_terms: np.ndarray,
    batch_lower: np.ndarray,
    batch_upper: np.ndarray,
    C: float,
    tol: float,
    max_iterations: int,
    problem_indices: np.ndarray,
    batch_offsets: np.ndarray,
    scratch: np.ndarray,
    offsets: np.ndarray,
    all_coefficients: np.ndarray,
    intercepts: np.ndarray,
    violations: np.ndarray,
    iteration_counts: np.ndarray,
    is_final: np.ndarray,
) -> None:
    """Problem `problem_indices[k]` starts at `batch_offsets[k]` in the `batch_` arrays, (n_variables,)."""
    index_buffer, buffer = np.empty((3, len(scratch)), np.intp), np.empty((6, len(scratch)))
    for k, problem_index in enumerate(problem_indices):
        if is_final[problem_index]:
            continue
        size = 0
        for variable in range(batch_offsets[k], batch_offsets[k + 1]):
            position = offsets[problem_index] + variable - batch_offsets[k]
            index_buffer[0, size], index_buffer[1, size] = batch_rows[variable], position
            buffer[0, size], buffer[1, size] = C * batch_lower[variable], C * batch_upper[variable]
            buffer[2, size], buffer[3, size] = all_coefficients[position], batch_linear_terms[variable]
            size += batch_lower[variable] < batch_upper[variable]
        rows, positions = index_buffer[0, :size], index_buffer[1, :size]
        lower, upper, coefficients = buffer[0, :size], buffer[1, :size], buffer[2, :size]
        linear_term, gradient = buffer[3, :size], buffer[4, :size]
        _copy_block(K, rows, scratch)
        support, support_count = index_buffer[2], 0
        for i in range(size):
            gradient[i], support[support_count], buffer[5, support_count] = 0.0, i, coefficients[i]
            support_count += coefficients[i] != 0
        accumulate_rows(scratch, support[:support_count], buffer[5], 0, gradient)
        for i in range(size):
            gradient[i] = linear_term[i] - gradient[i]
        apply_exact_line_search(lower, upper, coefficients, gradient, linear_term)

        max_up, min_low = find_extreme_gradients(lower, upper, coefficients, gradient)
        if max_up - min_low > tol:
            scale, inner_tol = (max_up - min_low, (max_up + min_low) / 2), INNER_TOLERANCE_FACTOR * tol
            iteration_counts[problem_index] = run_smo_iterations(
                scratch, lower, upper, coefficients, gradient, *scale, inner_tol, max_iterations
            )
        snap_to_bounds(error_bounds, rows, lower, upper, coefficients, tol)
        max_up, min_low = find_extreme_gradients(lower, upper, coefficients, gradient)
        error = bound_rounding_error(error_bounds, rows, coefficients)
        violations[problem_index] = (
            max_up - min_low + error if error <= MAX_UNVERIFIED_ERROR * tol else np.inf
        )
        intercepts[problem_index] = compute_intercept(lower, upper, coefficients, gradient)
        is_final[problem_index] = violations[problem_index] <= tol and not is_any_at_bound(
            lower, upper, coefficients
        )
        for i in range(size):
            all_coefficients[positions[i]] = coefficients[i]
