"""The main loop of the primal solver, for several problems on the same rows.

Reading order: problem.py (inputs and result), this file, iterations.py (Newton's method), newton.py (the
state of one problem), shard.py (the operations on rows), sources.py (their distribution), crossover.py (the
hinge's last phase). plan.py holds the choices that affect only performance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelscale.features.factorization import Factorization
from kernelscale.solvers.primal.crossover import solve_working_set
from kernelscale.solvers.primal.design_matrix import DesignMatrix
from kernelscale.solvers.primal.iterations import States, WorkingSetSolver
from kernelscale.solvers.primal.newton import NewtonState
from kernelscale.solvers.primal.plan import (
    ExecutionPlan,
    choose_dtype,
    estimate_float32_loss,
    get_max_cost,
    get_memory_budget,
    should_fold_projection,
)
from kernelscale.solvers.primal.problem import PrimalOptions, PrimalProblem, PrimalSolution
from kernelscale.solvers.primal.shard import Shard
from kernelscale.solvers.primal.sources import DataSource
from kernelscale.solvers.status import Status
from kernelscale.utils.blas_threads import limit_blas_threads
from kernelscale.utils.parallel import split_range

_SUBSAMPLE_TOL = 0.3


class PrimalSolver:
    """Solves `problems` on `source`, which it uses exclusively, for any number of multiples of their costs.

    Each solve starts from the previous solution. It also reuses the cached basis values and the Gram
    matrices, unless the dtype changes or the memory budget divides the problems into several batches.
    """

    def __init__(
        self,
        source: DataSource,
        factorization: Factorization,
        problems: Sequence[PrimalProblem],
        options: PrimalOptions,
    ):
        self._source, self._factorization = source, factorization
        self._problems, self._options = problems, options
        self._weights = np.zeros((len(problems), factorization.n_components + 1))
        self._is_warm = self._needs_float64 = False
        self._design: DesignMatrix | None = None
        self._batch: _BatchSolver | None = None

    @limit_blas_threads()
    def solve(self, cost_scale: float = 1.0) -> PrimalSolution:
        """Solve each problem, with its costs times `cost_scale`, to a relative duality gap of `tol`."""
        dtype = choose_dtype(self._source, self._factorization, self._problems, self._options, cost_scale)
        solution = None
        if dtype == np.float32 and not self._needs_float64:
            solution = self._solve_in_dtype(np.float32, cost_scale)
            self._needs_float64 = not self._is_float32_accurate(solution, cost_scale)
        if solution is None or self._needs_float64:
            self._needs_float64 = True  # so that a regularization path builds its cache twice at most
            solution = self._solve_in_dtype(np.float64, cost_scale)
        self._weights, self._is_warm = solution.weights, True
        return solution

    def _solve_in_dtype(self, dtype: type[np.floating], cost_scale: float) -> PrimalSolution:
        source, problems, options = self._source, self._problems, self._options
        if self._design is None or self._design.dtype != dtype:
            factorization, memory_budget = self._factorization, get_memory_budget(source, options)
            if should_fold_projection(source, factorization.basis_size, len(problems), memory_budget):
                factorization = factorization.fold_projection(dtype)
            self._design, self._batch = DesignMatrix(factorization, options.bias, dtype, source.density), None
        plan = ExecutionPlan(source, self._design, problems, options)
        strides = [] if self._is_warm else plan.list_subsample_strides()
        initial_weights, strides = self._solve_fetched_subsample(plan, strides, cost_scale)
        results = []
        for batch in split_range(len(problems), plan.batch_size):
            if self._batch is None or plan.batch_size < len(problems):
                source.create_shards(self._design, problems[batch], plan.cache_bytes)
                states = {
                    index: NewtonState(weights, options.loss)
                    for index, weights in enumerate(initial_weights[batch])
                }
                self._batch = _BatchSolver(source, self._design, plan, states)
            self._batch.solve(options, cost_scale, strides)
            # Only these fields are retained, so that the Hessians are freed before the next batch.
            results += [
                (
                    state.weights,
                    state.objective,
                    state.clipped_objective,
                    state.gap,
                    state.iteration_count,
                    state.get_status(options),
                )
                for state in self._batch.states.values()
            ]
        weights, objective, clipped_objective, gap, iteration_counts, statuses = map(
            np.array, zip(*results, strict=True)
        )
        return PrimalSolution(
            weights, objective, clipped_objective, gap, iteration_counts, Status(statuses.max())
        )

    def _solve_fetched_subsample(
        self, plan: ExecutionPlan, strides: list[int], cost_scale: float
    ) -> tuple[np.ndarray, list[int]]:
        """The initial weights (n_problems, n_weights), and the strides that remain to be solved.

        Most iterations are on the small subsamples, where a remote source's latency exceeds the work.
        """
        stride = min(filter(plan.can_fetch_subsample, strides), default=0)
        if not stride or (subsample := self._source.fetch_subsample(stride)) is None:
            return self._weights, strides
        solver = PrimalSolver(subsample, self._factorization, self._problems, _relax_tol(self._options))
        return solver.solve(stride * cost_scale).weights, strides[strides.index(stride) + 1 :]

    def _is_float32_accurate(self, solution: PrimalSolution, cost_scale: float) -> bool:
        assert self._design is not None
        total_cost = cost_scale * get_max_cost(self._source, self._problems) * self._source.n_samples
        basis_coef = self._design.compute_basis_coef(solution.weights)
        rounding_loss = [estimate_float32_loss(row, total_cost) for row in basis_coef]
        is_within_tol = np.all(rounding_loss <= self._options.tol * solution.objective)
        return solution.status is not Status.STALLED and bool(is_within_tol)


@dataclass
class _BatchSolver:
    """The problems that share the source's current shards."""

    source: DataSource
    design: DesignMatrix
    plan: ExecutionPlan
    states: States
    solver: WorkingSetSolver | None = None  # from the last call to `solve`

    def solve(self, options: PrimalOptions, cost_scale: float, subsample_strides: list[int]) -> None:
        """Solve on each subsample, then on all rows until no screened row can change the solution."""
        step_size = 0.0
        if self.solver is None:
            for level, stride in enumerate([*subsample_strides, 1]):
                solver = self._extend_working_set(stride, cost_scale)
                step_size = float(
                    level == 0 and self.plan.should_sample_hessian(solver.working_count, solver.cached_count)
                )
                if step_size:
                    solver.initialize_from_sample(self.states, options)
                if stride > 1:
                    solver.run_iterations(self.states, _relax_tol(options), step_size)
        else:
            solver = replace(self.solver, loss_scale=cost_scale)
            for state in self.states.values():
                state.restart(options.loss)
        while solve_working_set(solver, self.states, options, step_size) and solver.screened_count:
            solved_count, step_size = solver.working_count, 0.0
            solver = self._extend_working_set(1, cost_scale)
            if solver.working_count == solved_count:
                break
        self.solver = solver

    def _extend_working_set(self, stride: int, cost_scale: float) -> WorkingSetSolver:
        source, design, plan = self.source, self.design, self.plan
        basis_coef = design.compute_basis_coef(np.array([state.weights for state in self.states.values()]))
        sums = source.map_reduce(Shard.extend_working_set, basis_coef, stride, plan.screening_distance)
        return WorkingSetSolver(source, design, plan, stride * cost_scale, *sums["row_counts"])


def _relax_tol(options: PrimalOptions) -> PrimalOptions:
    return replace(options, tol=max(options.tol, _SUBSAMPLE_TOL))
