"""The shard operations of the crossover, which exchange the rows near a kink of the hinge with the client."""

from typing import NamedTuple

import numpy as np

from kernelscale.solvers.primal.losses import Loss
from kernelscale.solvers.primal.shard import Shard, Sums, TermState
from kernelscale.utils.arrays import Matrix, as_matrix
from kernelscale.utils.jit import compile_cached


class BoundaryRows(NamedTuple):
    """Rows of one shard, for one problem."""

    shard_index: int
    working_indices: np.ndarray  # (n_rows,), into the shard's working set
    basis: Matrix  # (n_rows, basis_size)
    signed_cost: np.ndarray  # (n_terms, n_rows)
    margin: np.ndarray  # (n_terms, n_rows)
    dual_coef: np.ndarray  # (n_rows,)


class DualUpdate(NamedTuple):
    """The new dual coefficients of the rows that the client holds. Arrays have shape (n_rows,)."""

    shard_indices: np.ndarray
    working_indices: np.ndarray
    dual_coef: np.ndarray


def select_boundary_rows(
    shard: Shard, max_distances: dict[int, float], fetched_rows: dict[int, DualUpdate], max_fraction: float
) -> tuple[Shard, Sums]:
    """Sums: for each problem, a list of the rows within its `max_distances` that are not yet `fetched_rows`.

    At most `max_fraction` of the working set is returned, nearest first.
    """
    sums: Sums = {}
    max_count = int(np.ceil(max_fraction * len(shard.working_set)))
    for index, max_distance in max_distances.items():
        state, update = shard.states[index], fetched_rows[index]
        distances = _compute_distances(state)
        distances[update.working_indices[update.shard_indices == shard.index]] = np.inf
        selected_indices = np.flatnonzero(distances < max_distance)
        if len(selected_indices) > max_count:
            selected_indices = np.sort(
                selected_indices[np.argpartition(distances[selected_indices], max_count)[:max_count]]
            )
        rows = shard.working_set[selected_indices]
        signed_cost, margin = shard.problems[index].build_terms(
            shard.targets[rows], shard.sample_weight[rows]
        )
        margin, basis = np.broadcast_to(margin, signed_cost.shape), _gather_basis(shard, selected_indices)
        sums[index] = [
            BoundaryRows(
                shard.index, selected_indices, basis, signed_cost, margin, state.dual_coef[selected_indices]
            )
        ]
    return shard, sums


def step_to_dual_point(
    shard: Shard,
    step_sizes: dict[int, float],
    losses: dict[int, Loss],
    directions: dict[int, np.ndarray],
    updates: dict[int, DualUpdate],
) -> tuple[Shard, Sums]:
    """`Shard.apply_steps` along `directions`, with `updates` applied to the current dual coefficients."""
    dual_coefs = {}
    for index, update in updates.items():
        is_local = update.shard_indices == shard.index
        dual_coefs[index] = shard.states[index].dual_coef.copy()
        dual_coefs[index][update.working_indices[is_local]] = update.dual_coef[is_local]
    return shard.set_directions(directions).apply_steps(step_sizes, losses, dual_coefs)


def _gather_basis(shard: Shard, selected_indices: np.ndarray) -> Matrix:
    """The basis values (k, basis_size) of the sorted indices `selected_indices` (k,) into the working set."""
    if shard.design.is_sparse:
        return as_matrix(shard.X[shard.working_set[selected_indices]])
    gathered_basis = np.empty((len(selected_indices), shard.design.basis_size), shard.design.dtype)
    is_selected, start = np.zeros(len(shard.working_set), bool), 0
    is_selected[selected_indices] = True
    for working_indices, basis in shard.iterate_tiles(is_selected[None]):
        rows = np.flatnonzero(is_selected[working_indices])
        np.take(basis, rows, axis=0, out=gathered_basis[start : start + len(rows)], mode="clip")
        start += len(rows)
    return gathered_basis


def _compute_distances(state: TermState) -> np.ndarray:
    """The largest change of each row's decision value for which its dual coefficient remains optimal.

    The shape is (n_working,). A row that violates the KKT conditions, or whose coefficient is not at a bound,
    has a negative or zero distance.
    """
    distances = np.full(len(state.shift), np.inf)
    _fill_distances(state.slack, state.signed_cost, state.shift, state.dual_coef, distances)
    return distances


@compile_cached(allocates=False)
def _fill_distances(
    slack: np.ndarray, signed_cost: np.ndarray, shift: np.ndarray, dual_coef: np.ndarray, out: np.ndarray
) -> None:
    for term in range(len(slack)):
        for i in range(len(out)):
            sign = 1.0 if signed_cost[term, i] > 0 else -1.0
            z, alpha = slack[term, i] - sign * shift[i], sign * dual_coef[i]
            increase_distance = -z if alpha < sign * signed_cost[term, i] else np.inf
            decrease_distance = z if alpha > 0 else np.inf
            out[i] = min(out[i], increase_distance, decrease_distance)
