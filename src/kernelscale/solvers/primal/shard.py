"""The solver's state on the rows of one thread or worker, and the operations that it applies to them.

Each operation returns a new shard and a dictionary of sums whose size does not depend on the number of rows.
Shards are immutable, so a cluster can rebuild a lost one by replaying its operations. Dictionary arguments
are keyed by index into `Shard.problems`.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from kernelscale.features.triangular_blas import add_gram
from kernelscale.solvers.primal.line_search import tabulate_jumps
from kernelscale.solvers.primal.losses import Loss, LossStatistics, update_slacks
from kernelscale.solvers.primal.row_operations import (
    accumulate_weighted_rows,
    add_sparse_gram,
    multiply_by_rows,
)
from kernelscale.solvers.primal.shard_rows import ShardRows

type Sums = dict[int | str, Any]  # arrays, or lists, whose sum is their concatenation


class TermState(NamedTuple):
    """The loss terms of one problem on the working set. `shift` and `dual_coef` apply only to the hinge."""

    signed_cost: np.ndarray  # (n_terms, n_working)
    slack: np.ndarray  # (n_terms, n_working), including sign · shift
    shift: np.ndarray  # (n_working,), the Huber threshold times the multiplier
    dual_coef: np.ndarray  # (n_working,), Σ sign · α over the terms, at the last step
    is_in_hessian: np.ndarray  # (n_working,)
    decision_derivative: (
        np.ndarray
    )  # (n_working,), the derivative of the decision value along the search direction


@dataclass(frozen=True)
class Shard(ShardRows):
    states: dict[int, TermState] = field(default_factory=dict)
    # dual_coef @ [basis, 1]. Most of the hinge's coefficients are at a bound, so a step changes few of them.
    weighted_sums: dict[int, np.ndarray] = field(default_factory=dict)
    # For least squares, the same sums at step size 1 along the search direction.
    unit_step_sums: dict[int, np.ndarray] = field(default_factory=dict)

    def extend_working_set(
        self, basis_coef: np.ndarray, stride: int, screening_distance: float
    ) -> tuple[Shard, Sums]:
        """Add every `stride`-th row that has a slack above −`screening_distance` in some problem.

        `basis_coef` has shape (n_problems, basis_size + 1). Sums: "row_counts", the numbers of working,
        cached and screened rows.
        """
        is_candidate = np.zeros(len(self.targets), bool)
        is_candidate[::stride] = self.sample_weight[::stride] > 0
        is_candidate[self.working_set] = False
        candidates = np.flatnonzero(is_candidate)
        added_rows, slacks, cache_block = self._screen_rows(candidates, basis_coef, screening_distance)

        targets, sample_weight, states = self.targets[added_rows], self.sample_weight[added_rows], {}
        for index, (problem, slack) in enumerate(zip(self.problems, slacks, strict=True)):
            signed_cost = problem.build_terms(targets, sample_weight).signed_cost
            dtypes = self.design.dtype, self.design.dtype, bool, self.design.dtype
            state = TermState(signed_cost, slack, *(np.zeros(len(added_rows), dtype) for dtype in dtypes))
            if index in self.states:
                state = TermState(*map(np.hstack, zip(self.states[index], state, strict=True)))
            states[index] = state
        cache = (*self.cache, cache_block) if cache_block.shape[0] else self.cache
        working_set = np.r_[self.working_set, added_rows]
        shard = replace(self, working_set=working_set, cache=cache, states=states)
        row_counts = np.array([len(working_set), shard._cached_count, len(candidates) - len(added_rows)])
        return shard, {"row_counts": row_counts}

    def set_directions(self, directions: dict[int, np.ndarray]) -> Shard:
        """Each direction has shape (basis_size + 1,)."""
        basis_coef = np.array(list(directions.values()), self.design.dtype)
        derivatives = np.empty((len(basis_coef), len(self.working_set)), basis_coef.dtype)
        for working_indices, basis in self.iterate_tiles():
            derivatives[:, working_indices] = multiply_by_rows(basis_coef[:, :-1], basis)
        states = dict(self.states)
        for index, derivative, coef in zip(directions, derivatives, basis_coef, strict=True):
            states[index] = states[index]._replace(decision_derivative=derivative + coef[-1])
        return replace(self, states=states)

    def set_search_directions(
        self, directions: dict[int, np.ndarray], losses: dict[int, Loss]
    ) -> tuple[Shard, Sums]:
        """`set_directions`. Sums: each problem's line search table."""
        shard = self.set_directions(directions)
        return shard, shard.tabulate_line_searches(losses)

    def tabulate_line_searches(self, losses: dict[int, Loss]) -> Sums:
        sums: Sums = {}
        for index, loss in losses.items():
            state = self.states[index]
            tables = [
                tabulate_jumps(
                    slack, state.decision_derivative, signed_cost, loss.curvature, loss.huber_threshold
                )
                for slack, signed_cost in zip(state.slack, state.signed_cost, strict=True)
            ]
            sums[index] = sum(tables[1:], tables[0])
        return sums

    def apply_steps(
        self,
        step_sizes: dict[int, float],
        losses: dict[int, Loss],
        fixed_dual_coefs: dict[int, np.ndarray] | None = None,
    ) -> tuple[Shard, Sums]:
        """Step along the search directions of k problems.

        Sums: "loss_gradients" in the augmented basis (k, basis_size + 1), and "statistics" (k, 5).
        The dual coefficients follow from the slacks, unless `fixed_dual_coefs` (n_working,) are given.
        """
        states = dict(self.states)
        coef_deltas = np.zeros((len(step_sizes), len(self.working_set)), self.design.dtype)
        statistics = np.zeros((len(step_sizes), self.problems[0].term_count, len(LossStatistics._fields)))
        weighted_sums = np.zeros((len(step_sizes), self.design.basis_size + 1))
        for k, (index, step_size) in enumerate(step_sizes.items()):
            signed_cost, slack, shift, dual_coef, is_in_hessian, derivative = states[index]
            new_slack = np.empty_like(slack)
            fixed_coef = fixed_dual_coefs[index] if fixed_dual_coefs else dual_coef[:0]
            for term in range(len(slack)):
                term_arguments = slack[term], derivative, step_size, signed_cost[term], shift, is_in_hessian
                statistics[k, term] = update_slacks(
                    *term_arguments, *losses[index], fixed_coef, new_slack[term], coef_deltas[k]
                )
            statistics[k, 0, -1] += np.count_nonzero(is_in_hessian)
            if losses[index].is_hinge:
                weighted_sums[k] = self.weighted_sums.get(index, 0)
                previous_coef, dual_coef = dual_coef, coef_deltas[k].copy()
                coef_deltas[k] -= previous_coef
            elif index in self.unit_step_sums:
                previous_sums = self.weighted_sums.get(index, 0)
                weighted_sums[k] = (1 - step_size) * previous_sums + step_size * self.unit_step_sums[index]
                coef_deltas[k] = 0
            states[index] = TermState(signed_cost, new_slack, shift, dual_coef, is_in_hessian, derivative)
        for working_indices, basis in self.iterate_tiles(coef_deltas):
            accumulate_weighted_rows(weighted_sums, basis, coef_deltas[:, working_indices])
        updated_sums = self.weighted_sums | dict(zip(step_sizes, weighted_sums, strict=True))
        shard = replace(self, states=states, weighted_sums=updated_sums, unit_step_sums={})
        return shard, {"loss_gradients": -weighted_sums, "statistics": statistics.sum(axis=1)}

    def update_multipliers(self, step_sizes: dict[int, float], losses: dict[int, Loss]) -> tuple[Shard, Sums]:
        """Shift the slacks by the current dual variables, for the new `losses`, then call `apply_steps`."""
        states = dict(self.states)
        for index in step_sizes:
            state = states[index]
            shift = np.abs(state.signed_cost[0])
            np.divide(state.dual_coef, shift, out=shift, where=shift > 0)
            shift *= losses[index].huber_threshold
            slack = np.copysign(1.0, state.signed_cost)
            slack *= shift - state.shift
            slack += state.slack
            states[index] = state._replace(slack=slack, shift=shift)
        return replace(self, states=states).apply_steps(step_sizes, losses)

    def compute_hessian_update(
        self, needs_full_gram: dict[int, bool], losses: dict[int, Loss], dtype: type[np.floating]
    ) -> tuple[Shard, Sums]:
        """Sums: each problem's Σ cost·φφᵀ over the quadratic region, or its change since the last call.

        Each has shape (n_weights, n_weights), and only its upper triangle is filled.
        """
        states = dict(self.states)
        sums: Sums = {}
        for index, is_full in needs_full_gram.items():
            state = states[index]
            # A zero slack counts, so that the Hessian of least squares has the rows whose target is 0.
            is_quadratic = ((state.slack >= 0) & (state.slack < losses[index].huber_threshold)).any(axis=0)
            states[index] = state._replace(is_in_hessian=is_quadratic)
            update_signs = is_quadratic.astype(np.int8) - (0 if is_full else state.is_in_hessian)
            sums[index] = np.zeros((self.design.n_weights,) * 2, dtype)
            if self.design.is_sparse:
                weights = update_signs * np.abs(state.signed_cost[0])
                for tile, basis in self.iterate_tiles(weights[None]):
                    add_sparse_gram(sums[index], basis, weights[tile], self.design.bias)
                continue
            for sign in (1, -1):
                for rows in self.iterate_scaled_rows(update_signs == sign, state.signed_cost[0], dtype):
                    add_gram(sums[index], self.design.project_rows(rows), float(sign))
        return replace(self, states=states), sums
