"""The shard operations for least squares, as a loss and as the starting point of the other losses."""

from dataclasses import replace

import numpy as np

from kernelscale.features.triangular_blas import add_gram
from kernelscale.solvers.primal.losses import Loss
from kernelscale.solvers.primal.row_operations import accumulate_residual_rows
from kernelscale.solvers.primal.shard import Shard, Sums

_GOLDEN_RATIO = (1 + 5**0.5) / 2


def compute_normal_equations(
    shard: Shard, fraction: float, max_target: float, dtype: type[np.floating]
) -> tuple[Shard, Sums]:
    """Sums over a sample of about `fraction` of the working set, with targets clipped to ±`max_target`.

    Sums: "gram", the upper triangle of Σ sample_weight·φφᵀ (n_weights, n_weights); "moments", each problem's
    Σ sample_weight·target·φ (n_problems, n_weights); and "row_count".
    """
    working_count, n_weights = len(shard.working_set), shard.design.n_weights
    is_sampled = np.full(working_count, fraction >= 1)
    # A low-discrepancy sequence does not alias with periodic rows.
    offsets = np.arange(np.ceil(fraction * working_count)) * _GOLDEN_RATIO % 1
    is_sampled[(offsets * working_count).astype(np.intp)] = True
    rows = shard.working_set[is_sampled]
    sample_weight = shard.sample_weight[rows]
    scaled_targets = np.zeros((len(shard.problems), len(rows)), dtype)
    for problem, out in zip(shard.problems, scaled_targets, strict=True):
        signed_cost, margin = problem.build_terms(shard.targets[rows], sample_weight)
        if np.any(margin > 0):  # otherwise w = 0 has no loss
            targets = np.mean(np.copysign(1.0, signed_cost) * margin, axis=0)
            out[:] = np.sqrt(sample_weight) * targets.clip(-max_target, max_target)
    gram, moments, start = (
        np.zeros((n_weights, n_weights), dtype),
        np.zeros((len(shard.problems), n_weights)),
        0,
    )
    for batch in shard.iterate_scaled_rows(is_sampled, shard.sample_weight[shard.working_set], dtype):
        features = shard.design.project_rows(batch)
        add_gram(gram, features, 1.0)
        moments += scaled_targets[:, start : start + len(batch)] @ features
        start += len(batch)
    return shard, {"gram": gram, "moments": moments, "row_count": np.array(len(rows))}


def set_least_squares_directions(
    shard: Shard, directions: dict[int, np.ndarray], losses: dict[int, Loss]
) -> tuple[Shard, Sums]:
    """`Shard.set_search_directions`, which also sums the gradient at step size 1 in the same pass.

    That gradient is affine in the step size, so `Shard.apply_steps` then needs no pass over the rows.
    """
    states, unit_step_sums = dict(shard.states), {}
    for index, direction in directions.items():
        state, coef = states[index], direction.astype(shard.design.dtype)
        # The first term has a positive sign, so its slack is the residual.
        residuals, weights = state.slack[0], losses[index].curvature * state.signed_cost[0]
        derivative, sums = np.empty(len(residuals), coef.dtype), np.zeros(len(coef))
        for tile, basis in shard.iterate_tiles():
            derivative[tile] = accumulate_residual_rows(sums, basis, coef, residuals[tile], weights[tile])
        states[index], unit_step_sums[index] = state._replace(decision_derivative=derivative), sums
    shard = replace(shard, states=states, unit_step_sums=unit_step_sums)
    return shard, shard.tabulate_line_searches(losses)
