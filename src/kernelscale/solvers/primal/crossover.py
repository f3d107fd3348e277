"""The crossover of the hinge: from Newton's method on all rows to the dual solver on those near a kink."""

from itertools import compress

from kernelscale.solvers.primal.boundary_rows import select_boundary_rows, step_to_dual_point
from kernelscale.solvers.primal.iterations import States, WorkingSetSolver
from kernelscale.solvers.primal.problem import PrimalOptions
from kernelscale.utils.parallel import map_blocks, split_range
lazy from kernelscale.solvers.primal.restricted_dual import RestrictedDual

_MAX_DISTANCE = 0.25  # from a kink, in Huber thresholds
_GAP_REDUCTION = 0.003  # in one round; a more accurate solution would be wasted if rows are missing
_MAX_ROUND_COUNT = 12


def solve_working_set(
    solver: WorkingSetSolver, states: States, options: PrimalOptions, initial_step_size: float = 0.0
) -> int:
    """Iterate until every problem has a status, and return the number of iterations."""
    iteration_count = solver.run_iterations(states, options, initial_step_size)
    while pending_states := _select_pending_states(states, options):
        groups = [
            dict(list(pending_states.items())[group])
            for group in split_range(len(pending_states), solver.plan.crossover.group_size)
        ]
        failed_states = {
            index: states[index] for group in groups for index in _run_crossover(solver, group, options)
        }
        iteration_count += 1
        if failed_states:
            solver.set_search_directions(failed_states)
            iteration_count += solver.run_iterations(failed_states, options, 1.0)
    return iteration_count


def _run_crossover(solver: WorkingSetSolver, states: States, options: PrimalOptions) -> list[int]:
    """Solve the restricted duals in rounds, each of which adds the rows that violate the KKT conditions.

    Returns the indices of the failed problems, whose `direction` is the step to their initial iterate.
    """
    initial_iterates = {index: (state.weights, state.quadratic_count) for index, state in states.items()}
    dtype, max_row_count = solver.choose_hessian_dtype(states), solver.plan.crossover.max_row_count
    duals = {
        index: RestrictedDual(solver.design, state.weights - state.gradient, solver.loss_scale, dtype)
        for index, state in states.items()
    }
    max_fraction = max_row_count / 2 / max(solver.working_count, 1)

    def solve_dual(index: int) -> bool:
        dual, state = duals[index], states[index]
        max_gap = max(options.tol * state.clipped_objective / 2, _GAP_REDUCTION * state.gap)
        if dual.row_count > max_row_count or not dual.solve(max_gap):
            return False
        state.direction = dual.weights - state.weights
        state.iteration_count += 1
        return True

    active_states = states
    for _ in range(_MAX_ROUND_COUNT):
        distances = {index: _MAX_DISTANCE * states[index].loss.huber_threshold for index in active_states}
        updates = {index: duals[index].update for index in active_states}
        for index, blocks in solver.source.map_reduce(
            select_boundary_rows, distances, updates, max_fraction
        ).items():
            duals[int(index)].append_rows(blocks)
        is_solved = map_blocks(solve_dual, list(active_states))
        if not (active_states := dict(compress(active_states.items(), is_solved))):
            break
        arguments = (
            solver.compute_basis_directions(active_states),
            {index: duals[index].update for index in active_states},
        )
        solver.apply_steps(active_states, dict.fromkeys(active_states, 1.0), step_to_dual_point, *arguments)
        if not (active_states := _select_pending_states(active_states, options)):
            break
    failed_states = _select_pending_states(states, options)
    for index, state in failed_states.items():
        weights, state.failed_crossover_size = initial_iterates[index]
        state.direction = weights - state.weights
    return list(failed_states)


def _select_pending_states(states: States, options: PrimalOptions) -> States:
    return {index: state for index, state in states.items() if state.get_status(options) is None}
