"""Newton iterations on a fixed working set. The problems of a batch share each pass over the rows."""

from dataclasses import dataclass

import numpy as np

from kernelscale.solvers.primal.design_matrix import DesignMatrix
from kernelscale.solvers.primal.least_squares import compute_normal_equations, set_least_squares_directions
from kernelscale.solvers.primal.line_search import find_step_size
from kernelscale.solvers.primal.losses import Loss, LossStatistics
from kernelscale.solvers.primal.newton import NewtonState
from kernelscale.solvers.primal.plan import ExecutionPlan
from kernelscale.solvers.primal.problem import PrimalOptions
from kernelscale.solvers.primal.shard import Shard, Sums
from kernelscale.solvers.primal.sources import DataSource, ShardOperation
from kernelscale.utils.parallel import map_blocks, split_range

type States = dict[int, NewtonState]  # keyed by the index of the problem in its batch

_MAX_TARGET_FACTOR = 3  # of the least squares start, in multiples of `Loss.max_violation`
_SAMPLED_HESSIAN_COST_FACTOR = 5  # an exact Hessian must amortize this multiple of its cost to replace it
_MAX_CROSSOVER_TOL = 0.1  # Newton's method reaches a larger `tol` in a few iterations


@dataclass(frozen=True)
class WorkingSetSolver:
    """Newton's method on the current working set."""

    source: DataSource
    design: DesignMatrix
    plan: ExecutionPlan
    loss_scale: float  # the stride of the subsample, times the cost scale
    working_count: int
    cached_count: int
    screened_count: int

    def initialize_from_sample(self, states: States, options: PrimalOptions) -> None:
        """Set the Hessians from a sample of the rows, and the directions to its least squares solutions.

        A warm-started problem gets a zero direction. The caller takes a step of size 1.
        """
        fraction = self.plan.choose_sample_size(self.working_count) / self.working_count
        dtype = self.plan.choose_hessian_dtype(self.loss_scale * options.loss.curvature * self.working_count)
        max_target = _MAX_TARGET_FACTOR * options.loss.max_violation
        sums = self.source.map_reduce(compute_normal_equations, fraction, max_target, dtype)
        row_count, row_cost = int(sums["row_count"]), self.loss_scale * self.plan.max_cost
        mean_gram = sums["gram"] / row_count

        def initialize_state(index: int) -> None:
            state = states[index]
            state.set_sampled_hessian(mean_gram, row_cost * self.working_count)
            if not state.weights.any():
                state.direction = (
                    state.hessian.scale / row_count * state.hessian.solve(sums["moments"][index])
                )

        map_blocks(initialize_state, list(states))
        self.set_search_directions(states)

    def run_iterations(self, states: States, options: PrimalOptions, initial_step_size: float = 0.0) -> int:
        """Iterate until each problem has a status or is ready for crossover. Returns the iteration count."""
        for state in states.values():
            state.is_stalled = False
        self.apply_steps(states, dict.fromkeys(states, initial_step_size))
        iteration_count = int(initial_step_size > 0)
        while active_states := {
            index: state
            for index, state in states.items()
            if state.get_status(options) is None and not self._can_run_crossover(state, options)
        }:
            oversmoothed_indices = [
                index for index, state in active_states.items() if state.is_limited_by_smoothing
            ]
            for index in oversmoothed_indices:
                active_states[index].reduce_smoothing()
            if oversmoothed_indices:
                self.apply_steps(
                    active_states, dict.fromkeys(oversmoothed_indices, 0.0), Shard.update_multipliers
                )
            self._update_hessians(active_states, options.tol)
            self.apply_steps(active_states, self._run_line_searches(active_states))
            iteration_count += 1
        return iteration_count

    def choose_hessian_dtype(self, states: States) -> type[np.floating]:
        if any(state.hessian.needs_float64 for state in states.values()):
            return np.float64
        total_curvature = max(state.loss.curvature * state.quadratic_count for state in states.values())
        return self.plan.choose_hessian_dtype(self.loss_scale * total_curvature)

    def compute_basis_directions(self, states: States) -> dict[int, np.ndarray]:
        """Each problem's direction in the augmented basis, of shape (basis_size + 1,)."""
        basis_coef = self.design.compute_basis_coef(np.array([state.direction for state in states.values()]))
        return dict(zip(states, basis_coef, strict=True))

    def set_search_directions(self, states: States) -> Sums:
        """Send each problem's direction to the shards, and return its line search table."""
        operation = (
            set_least_squares_directions if self.plan.is_least_squares else Shard.set_search_directions
        )
        return self.source.map_reduce(operation, self.compute_basis_directions(states), _get_losses(states))

    def apply_steps(
        self,
        states: States,
        step_sizes: dict[int, float],
        operation: ShardOperation = Shard.apply_steps,
        *arguments: object,
    ) -> None:
        sums = self.source.map_reduce(operation, step_sizes, _get_losses(states), *arguments)
        gradients = self.design.project_sums(sums["loss_gradients"])
        for index, gradient, statistics in zip(
            step_sizes, gradients, sums["statistics"].tolist(), strict=True
        ):
            states[index].record_step(
                step_sizes[index], gradient, LossStatistics(*statistics), self.loss_scale
            )

    def _can_run_crossover(self, state: NewtonState, options: PrimalOptions) -> bool:
        """Whether the rows near a kink are few, and the iterate is accurate enough to identify them."""
        max_size = min(self.plan.crossover.max_quadratic_count, state.failed_crossover_size / 2)
        if not state.loss.is_hinge or options.tol >= _MAX_CROSSOVER_TOL:
            return False
        return state.quadratic_count < max_size and state.is_limited_by_smoothing

    def _update_hessians(self, active_states: States, tol: float) -> None:
        """Update a Hessian once both the past and the projected iterations without it cost as much."""
        dtype = self.choose_hessian_dtype(active_states)
        stale_indices = []
        for index, state in active_states.items():
            iteration_cost = self.plan.estimate_iteration_cost(
                self.working_count, self.cached_count, len(active_states), state.hessian.gram is not None
            )
            state.cost_since_factorization += iteration_cost
            remaining_cost = iteration_cost * state.estimate_remaining_iterations(tol)
            hessian_cost = self.plan.estimate_hessian_cost(
                min(state.changed_count, state.quadratic_count), dtype
            )
            if state.hessian.is_sampled:
                hessian_cost *= _SAMPLED_HESSIAN_COST_FACTOR
            is_first_step = (
                self.plan.is_least_squares and state.iteration_count == 0 and not state.hessian.is_sampled
            )
            if is_first_step or min(state.cost_since_factorization, remaining_cost) >= hessian_cost:
                stale_indices.append(index)
            elif state.hessian.is_sampled:
                state.rescale_sampled_hessian(self.loss_scale * self.plan.max_cost)
        for group in split_range(len(stale_indices), self.plan.gram_group_size):
            self._factorize_hessians({index: active_states[index] for index in stale_indices[group]}, dtype)

    def _factorize_hessians(self, states: States, dtype: type[np.floating]) -> None:
        needs_full_gram = {index: state.needs_full_gram(dtype) for index, state in states.items()}
        grams = self.source.map_reduce(
            Shard.compute_hessian_update, needs_full_gram, _get_losses(states), dtype
        )
        map_blocks(lambda index: states[index].update_hessian(grams[index], self.loss_scale), list(states))
        indefinite_states = {index: state for index, state in states.items() if state.hessian.needs_float64}
        if indefinite_states and dtype == np.float32:
            self._factorize_hessians(indefinite_states, np.float64)

    def _run_line_searches(self, active_states: States) -> dict[int, float]:
        for state in active_states.values():
            state.update_direction()
        curvature_jumps = self.set_search_directions(active_states)
        step_sizes = {}
        for index, state in active_states.items():
            slope, curvature = (
                float(state.gradient @ state.direction),
                float(state.direction @ state.direction),
            )
            step_sizes[index] = find_step_size(
                slope, curvature, curvature_jumps[index], float(self.loss_scale)
            )
            state.iteration_count += 1
            if step_sizes[index] == 0:
                # With a stale Hessian, force an update and retry. With a current one, stop.
                is_current = state.cost_since_factorization == 0
                state.is_stalled = is_current and not state.is_limited_by_smoothing
                state.cost_since_factorization = np.inf
        return step_sizes


def _get_losses(states: States) -> dict[int, Loss]:
    return {index: state.loss for index, state in states.items()}
