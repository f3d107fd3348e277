"""The solver's choices of precision, memory and scheduling. They affect the run time, not the optimum."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kernelscale.features.factorization import Factorization
from kernelscale.solvers.primal.design_matrix import DesignMatrix
from kernelscale.solvers.primal.lbfgs import HISTORY_SIZE
from kernelscale.solvers.primal.losses import SQUARED_HINGE
from kernelscale.solvers.primal.problem import PrimalOptions, PrimalProblem
from kernelscale.solvers.primal.shard_rows import TILE_BYTES
from kernelscale.solvers.primal.sources import DataSource
from kernelscale.utils.resources import MEGABYTE

_MAX_MEMORY_FRACTION = 0.5  # of a process's limit; the rest is for the input and the interpreter
_FLOAT32_BASIS_ERROR = 2e-7
_MIN_FLOAT32_ELEMENT_COUNT = 100_000
_FLOAT32_RANGE = 1e-9, 1e9  # of costs, targets and the bias, whose products must not overflow or underflow
_FLOAT32_GRAM_ERROR = 2e-7  # per row
_MAX_HESSIAN_ERROR = 10.0  # a bound on its trace, whereas the smallest eigenvalue is 1
_SUBSAMPLING_FACTOR = 7  # a prime, so that a strided subsample is unlikely to alias with periodic rows
_MIN_SUBSAMPLE_ELEMENT_COUNT = 250_000  # below this, an iteration's time is overhead
_MAX_FETCHED_ELEMENT_COUNT = 2**24
_GRAM_GROUP_BYTES = 32 * MEGABYTE  # of the Gram matrices that a shard returns at once
_SCREENING_DISTANCE = 0.7  # in margin widths; rows with all slacks below minus this leave the working set
_SAMPLE_ROWS_PER_WEIGHT, _SAMPLE_FRACTION = 1.6, 0.12
_SAMPLED_EXTRA_ITERATION_COUNT = 2  # about eight in fact, but each reads the rows once and has less overhead
_MAX_FIRST_ORDER_ITERATION_COUNT = 1000  # before the first Hessian, however large it is
_MIN_CROSSOVER_SAMPLE_COUNT = 128  # with fewer rows, Newton's method converges to the exact optimum as fast
_CROSSOVER_ROWS_PER_WEIGHT, _SPARSE_CROSSOVER_ROWS_PER_WEIGHT, _MIN_CROSSOVER_SIZE = 1.25, 0.5, 400
_CROSSOVER_GROWTH_FACTOR, _MAX_CROSSOVER_ROW_COUNT = 3.5, 4096
_SMALL_CACHE_BYTES = 250 * MEGABYTE
# Per row: indices, sample weights and heap fragmentation; and each problem's temporaries for the hinge.
_SHARED_ROW_BYTES, _HINGE_ROW_BYTES = 48, 16

# Costs, in floating-point operations of a matrix product of equal duration.
_ITERATION_OVERHEAD, _SPARSE_ITERATION_OVERHEAD = 1e8, 2.5e7
_READ_COST = 40  # one value from memory
_RECOMPUTE_COST = 300  # one basis value, excluding its distance


def choose_dtype(
    source: DataSource,
    factorization: Factorization,
    problems: Sequence[PrimalProblem],
    options: PrimalOptions,
    cost_scale: float,
) -> type[np.floating]:
    """float32 if rounding the basis values changes the objective by a relative amount below `tol`.

    Rounding acts like noise of variance σ² on the features, which can lower the loss by a fraction 2·C·σ².
    The projection amplifies that noise, strongly if the landmarks are nearly dependent. The error of the
    reported objective is proportional to σ, hence the second bound.
    """
    if options.loss != SQUARED_HINGE or not _is_float32_eligible(source, factorization, problems, options):
        return np.float64
    max_cost = cost_scale * get_max_cost(source, problems)
    relative_error = 2 * max_cost * factorization.noise_amplification * _FLOAT32_BASIS_ERROR**2
    return np.float32 if relative_error < min(options.tol, (100 * options.tol) ** 2) else np.float64


def _is_float32_eligible(
    source: DataSource,
    factorization: Factorization,
    problems: Sequence[PrimalProblem],
    options: PrimalOptions,
) -> bool:
    """Whether the problem is large enough to gain from float32, and its values are within range."""
    scales = get_max_cost(source, problems), problems[0].target_scale, max(options.bias, 1)
    is_in_range = all(_FLOAT32_RANGE[0] < scale < _FLOAT32_RANGE[1] for scale in scales)
    is_large = source.n_samples * factorization.basis_size >= _MIN_FLOAT32_ELEMENT_COUNT
    return factorization.is_bounded and is_in_range and is_large


def get_max_cost(source: DataSource, problems: Sequence[PrimalProblem]) -> float:
    return source.max_sample_weight * max(problem.max_cost for problem in problems)


def estimate_float32_loss(basis_coef: np.ndarray, total_cost: float) -> float:
    """The squared loss that rounding adds to the decision values of `basis_coef` (basis_size + 1,).

    It matters for regression targets that are large relative to their residuals.
    """
    return total_cost * _FLOAT32_BASIS_ERROR**2 * float(basis_coef @ basis_coef)


def is_least_squares(problems: Sequence[PrimalProblem], options: PrimalOptions) -> bool:
    """Whether the Hessian is constant, so that one Newton step from any point is exact."""
    return options.loss == SQUARED_HINGE and all(problem.margin_width == 0 for problem in problems)


def get_memory_budget(source: DataSource, options: PrimalOptions) -> float:
    """The working memory of each process, in bytes."""
    return min(options.max_memory_bytes, _MAX_MEMORY_FRACTION * source.resources.memory_limit)


def should_fold_projection(
    source: DataSource, basis_size: int, problem_count: int, memory_budget: float
) -> bool:
    """Whether projecting every row once is cheaper than projecting rows for each problem's Hessian."""
    basis_bytes = 8 * source.n_samples / source.resources.process_count * basis_size
    fits_in_cache = basis_bytes <= min(memory_budget / 2, 2 * _SMALL_CACHE_BYTES)
    return fits_in_cache and source.n_samples <= 3 * (problem_count - 1) * basis_size


class CrossoverPlan(NamedTuple):
    max_quadratic_count: int  # crossover starts once the quadratic region has fewer rows
    max_row_count: int  # of a restricted dual
    group_size: int  # problems whose crossovers run together
    byte_count: float


def plan_crossover(
    design: DesignMatrix, source: DataSource, problem_count: int, memory_budget: float
) -> CrossoverPlan:
    """The restricted duals take up to `memory_budget` bytes."""
    if max(source.n_samples, design.n_weights / 4) < _MIN_CROSSOVER_SAMPLE_COUNT:
        return CrossoverPlan(0, 0, 1, 0)
    # A sparse Hessian is cheap to form, so the dual is faster only while it is far from singular.
    rows_per_weight = _SPARSE_CROSSOVER_ROWS_PER_WEIGHT if design.is_sparse else _CROSSOVER_ROWS_PER_WEIGHT
    quadratic_count = max(rows_per_weight * design.n_weights, _MIN_CROSSOVER_SIZE)
    row_counts = np.arange(min(_CROSSOVER_GROWTH_FACTOR * quadratic_count, _MAX_CROSSOVER_ROW_COUNT))
    # Basis values, features and two Gram matrices, in float64, the last three with spare capacity.
    stored_counts = np.minimum(row_counts, source.n_samples)
    byte_counts = (
        8 * stored_counts * (2.3 * design.basis_size * min(2 * design.density, 1) + 3.4 * stored_counts)
    )
    row_count = int(np.searchsorted(byte_counts, memory_budget, side="right")) - 1
    problem_bytes = max(float(byte_counts[row_count]), 1)
    group_size = max(
        min(problem_count, source.resources.thread_count, int(memory_budget // problem_bytes)), 1
    )
    return CrossoverPlan(
        int(min(quadratic_count, row_count // 2)), row_count, group_size, group_size * problem_bytes
    )


class ExecutionPlan:
    """Divides a process's memory budget between the Hessians of a batch of problems and a basis cache."""

    def __init__(
        self,
        source: DataSource,
        design: DesignMatrix,
        problems: Sequence[PrimalProblem],
        options: PrimalOptions,
    ):
        problem_count, memory_budget = len(problems), get_memory_budget(source, options)
        self.is_least_squares = is_least_squares(problems, options)
        self.max_cost = max(problem.max_cost for problem in problems)
        self._is_hinge = options.loss.is_hinge
        self._n_samples, self._n_features = source.n_samples, source.n_features
        self._basis_size, self._n_weights = design.basis_size, design.n_weights
        self._is_sparse, self._density = design.is_sparse, design.density
        self._has_projection = design.factorization.projection is not None
        self._max_float32_curvature = np.inf if design.dtype == np.float32 else -np.inf
        if design.dtype == np.float64 and _is_float32_eligible(
            source, design.factorization, problems, options
        ):
            row_error = (
                design.factorization.noise_amplification * _FLOAT32_BASIS_ERROR**2 + _FLOAT32_GRAM_ERROR
            )
            self._max_float32_curvature = _MAX_HESSIAN_ERROR / (row_error * get_max_cost(source, problems))
        self._itemsize = np.dtype(design.dtype).itemsize
        process_count, thread_count, _ = source.resources
        rows_per_process = source.n_samples / process_count
        hessian_bytes, basis_bytes = design.n_weights**2 * self._itemsize, rows_per_process * design.row_bytes
        # Shards are immutable, so an operation holds two copies of a `TermState`.
        row_bytes = 2 * (16 * problems[0].term_count + 3 * self._itemsize + 1)
        state_bytes = (row_bytes + _HINGE_ROW_BYTES * options.loss.is_hinge) * rows_per_process
        history_bytes = 2 * 8 * HISTORY_SIZE * design.n_weights
        problem_bytes = 2 * hessian_bytes + state_bytes + history_bytes
        # A group is factorised in parallel, but every thread returns a Gram matrix for each of its problems.
        group_bytes = min(_GRAM_GROUP_BYTES, memory_budget / 16)
        self.gram_group_size = min(
            max(min(thread_count, 4), int(group_bytes // hessian_bytes)), problem_count
        )
        thread_bytes = self.gram_group_size * hessian_bytes + 4 * TILE_BYTES
        available_bytes = memory_budget - 4 * hessian_bytes - thread_count * thread_bytes
        available_bytes -= _SHARED_ROW_BYTES * rows_per_process
        unallocated_bytes = available_bytes - basis_bytes - problem_count * problem_bytes
        crossover_bytes = min(max(unallocated_bytes, memory_budget / 16), memory_budget / 4) * self._is_hinge
        self.crossover = plan_crossover(design, source, problem_count, crossover_bytes)
        available_bytes -= self.crossover.byte_count
        batch_bytes = max(available_bytes / 2, available_bytes - basis_bytes)
        batch_count = np.ceil(problem_count / max(batch_bytes // problem_bytes, 1))
        self.batch_size = int(np.ceil(problem_count / batch_count))
        self.cache_bytes = max(available_bytes - self.batch_size * problem_bytes, 0)
        # Screened rows need an extra verification pass, which is amortized only if passes are expensive.
        is_basis_cached = basis_bytes <= min(self.cache_bytes, _SMALL_CACHE_BYTES)
        margin_width = max(problem.margin_width for problem in problems)
        self.screening_distance = (
            np.inf if is_basis_cached or not margin_width else _SCREENING_DISTANCE * margin_width
        )

    def list_subsample_strides(self) -> list[int]:
        """The strides of the subsamples that are solved before the full data, in decreasing order."""
        if self.is_least_squares or self._is_sparse:
            return []
        strides, stride = [], _SUBSAMPLING_FACTOR
        rows_per_column = 20 if self._is_hinge else 2  # the hinge starts from least squares on a sample
        min_size = max(
            rows_per_column * self._basis_size,
            _MIN_SUBSAMPLE_ELEMENT_COUNT / (self._basis_size * self.batch_size),
        )
        while self._n_samples / stride >= min_size:
            strides.append(stride)
            stride *= _SUBSAMPLING_FACTOR
        return strides[::-1]

    def should_sample_hessian(self, working_count: int, cached_count: int) -> bool:
        """Whether to sample the first Hessian; for least squares, if that saves more than it adds."""
        if self._is_sparse:
            return False
        if not self.is_least_squares:
            # With fewer rows than half the weights, the crossover's matrix is the smaller one.
            min_row_count = min(self._n_weights / 2, self.crossover.max_quadratic_count)
            return self._is_hinge and working_count >= max(_MIN_CROSSOVER_SAMPLE_COUNT, min_row_count)
        dtype = self.choose_hessian_dtype(SQUARED_HINGE.curvature * working_count)
        sample_cost = self.estimate_hessian_cost(self.choose_sample_size(working_count), dtype)
        cost_reduction = self.estimate_hessian_cost(working_count, dtype) - sample_cost
        return cost_reduction > _SAMPLED_EXTRA_ITERATION_COUNT * self.estimate_iteration_cost(
            working_count, cached_count, 1
        )

    def choose_sample_size(self, working_count: int) -> int:
        """The number of rows in a sampled Hessian."""
        return min(
            working_count, int(_SAMPLE_ROWS_PER_WEIGHT * self._n_weights + _SAMPLE_FRACTION * working_count)
        )

    def can_fetch_subsample(self, stride: int) -> bool:
        """Whether the subsample with this `stride` is small enough to copy to the client and solve."""
        element_count = self._n_samples / stride * (self._n_features + self._basis_size)
        return element_count <= min(_MAX_FETCHED_ELEMENT_COUNT, self.cache_bytes / 8)

    def choose_hessian_dtype(self, total_curvature: float) -> type[np.floating]:
        """float32 if the Hessian remains a good preconditioner. The gradient alone determines the optimum.

        `total_curvature` is the sum of the loss's second derivative over the rows, for a cost scale of 1.
        """
        return np.float32 if total_curvature < self._max_float32_curvature else np.float64

    def estimate_iteration_cost(
        self, working_count: int, cached_count: int, problem_count: int, has_hessian: bool = True
    ) -> float:
        """The cost per problem of an iteration that `problem_count` problems run together."""
        if self._is_sparse:
            stored_count = self._density * self._basis_size * working_count
            cost = _SPARSE_ITERATION_OVERHEAD / problem_count + 2 * _READ_COST * stored_count
            if has_hessian:
                return cost + _READ_COST * self._n_weights**2
            return max(cost, self.estimate_hessian_cost(0, np.float64) / _MAX_FIRST_ORDER_ITERATION_COUNT)
        recomputation_cost = (_RECOMPUTE_COST + 2 * self._n_features) * (working_count - cached_count)
        projection_cost = self._has_projection * 4 * _READ_COST * self._n_weights
        column_cost = _READ_COST * working_count + recomputation_cost + projection_cost
        shared_cost = _ITERATION_OVERHEAD + self._basis_size * column_cost
        return shared_cost / problem_count + self._basis_size * (
            6 * working_count + _READ_COST * self._n_weights
        )

    def estimate_hessian_cost(self, row_count: int, dtype: type[np.floating]) -> float:
        """The cost of projecting `row_count` rows, adding them to the Gram matrix, and factorising it."""
        row_cost = _READ_COST * self._density**2 if self._is_sparse else 1 + self._has_projection
        column_cost = row_cost * row_count + self._n_weights + 300
        relative_size = np.dtype(dtype).itemsize / self._itemsize
        return self._basis_size * self._n_weights * column_cost * relative_size
