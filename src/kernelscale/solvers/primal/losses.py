"""The loss as a function of the slack z, and the compiled loop that evaluates it.

A loss is zero for z ≤ 0, quadratic up to `huber_threshold`, then linear with slope 1. The squared hinge has
an infinite threshold. A finite one smooths the hinge (Chapelle, "Training a Support Vector Machine in the
Primal", 2007), and z then includes the augmented Lagrangian's shift.
"""

import math
from typing import NamedTuple

import numpy as np

from kernelscale.utils.jit import compile_cached


class Loss(NamedTuple):
    curvature: float  # the second derivative in the quadratic region
    huber_threshold: float
    # The hinge's optimum does not depend on how large a positive slack is, so `tol` must not either:
    # it is relative to the objective with the slacks clipped to this value.
    max_violation: float = math.inf

    @property
    def is_hinge(self) -> bool:
        return self.huber_threshold < math.inf


def build_smoothed_hinge(huber_threshold: float, max_violation: float = math.inf) -> Loss:
    return Loss(1 / huber_threshold, huber_threshold, max_violation)


SQUARED_HINGE = Loss(2.0, math.inf)
HINGE = build_smoothed_hinge(1.0)  # the initial smoothing, which the solver reduces


class LossStatistics(NamedTuple):
    """Sums over loss terms."""

    loss: float  # without smoothing
    clipped_loss: float  # with the slacks clipped to `Loss.max_violation`
    smoothing_gap: float  # the part of the duality gap that is due to smoothing
    quadratic_count: float  # terms in the quadratic region
    changed_count: float  # rows that entered or left that region since the last Hessian update


@compile_cached(error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
def update_slacks(
    slack: np.ndarray,
    decision_derivative: np.ndarray,
    step_size: float,
    signed_cost: np.ndarray,
    shift: np.ndarray,
    is_in_hessian: np.ndarray,
    curvature: float,
    huber_threshold: float,
    max_violation: float,
    fixed_dual_coef: np.ndarray,
    new_slack: np.ndarray,
    dual_coef: np.ndarray,
) -> tuple[float, float, float, float, float]:
    """Add step_size · decision_derivative to the decision values. Every array argument has shape (n_rows,).

    Writes `new_slack`, adds sign · α to `dual_coef`, and returns the fields of `LossStatistics`.
    `changed_count` lacks the number of rows in the Hessian, which the caller adds once for all terms.
    α follows from the slack, unless `fixed_dual_coef` is not empty.
    """
    is_hinge, is_fixed = huber_threshold < np.inf, len(fixed_dual_coef) > 0
    loss = clipped_loss = smoothing_gap = quadratic_count = changed_count = 0.0
    for i in range(len(slack)):
        z = slack[i] - step_size * (decision_derivative[i] if signed_cost[i] > 0 else -decision_derivative[i])
        violation = z if z > 0 else 0.0
        slope = curvature * violation if z < huber_threshold else 1.0
        if is_fixed:
            slope = fixed_dual_coef[i] / signed_cost[i] if fixed_dual_coef[i] != 0 else 0.0
            slope = slope if slope > 0 else 0.0
        new_slack[i] = z
        dual_coef[i] += signed_cost[i] * slope
        if is_hinge:
            unshifted_slack = z - (shift[i] if signed_cost[i] > 0 else -shift[i])
            hinge = unshifted_slack if unshifted_slack > 0 else 0.0
            loss += abs(signed_cost[i]) * hinge
            clipped_loss += abs(signed_cost[i]) * (hinge if hinge < max_violation else max_violation)
            smoothing_gap += (
                abs(signed_cost[i]) * unshifted_slack * ((1.0 if unshifted_slack > 0 else 0.0) - slope)
            )
        else:
            loss += abs(signed_cost[i]) * violation * violation
        is_quadratic = (z > 0) & (z < huber_threshold)
        quadratic_count += is_quadratic
        changed_count += is_quadratic * (-1.0 if is_in_hessian[i] else 1.0)
    return loss, clipped_loss if is_hinge else loss, smoothing_gap, quadratic_count, changed_count
