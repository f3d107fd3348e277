"""The iterate, the Hessian and the search direction of one problem.

The objective is piecewise quadratic, so Newton's method with a line search terminates finitely (Keerthi and
DeCoste, "A Modified Finite Newton Method for Fast Solution of Large Scale Linear SVMs", 2005). Unlike in that
paper, the Hessian is stored, and updated with the rows that entered or left the quadratic region only when
the update is amortized. Between updates, L-BFGS corrects the stale Hessian, or one estimated from a sample.

The hinge is minimised by the augmented Lagrangian method (Rockafellar, "Augmented Lagrangians and
Applications of the Proximal Point Algorithm in Convex Programming", 1976): a sequence of smoothed problems,
each with its slacks shifted by the dual variables of the previous one. crossover.py is used once
few rows remain in the quadratic region.
"""

import math
from collections import deque

import numpy as np

from kernelscale.solvers.primal.hessian import Hessian
from kernelscale.solvers.primal.lbfgs import LbfgsHistory
from kernelscale.solvers.primal.losses import Loss, LossStatistics, build_smoothed_hinge
from kernelscale.solvers.primal.problem import PrimalOptions, require_finite
from kernelscale.solvers.status import Status

_RATE_WINDOW = 20  # gaps from which the rate of convergence is estimated; those of L-BFGS are not monotonic
_SMOOTHING_REDUCTION = 1.5  # of the Huber threshold, at each update of the multipliers
# The fraction of the gap due to smoothing above which the multipliers are updated. With a sampled Hessian,
# the gap overestimates the error more.
_MIN_SMOOTHING_FRACTION, _MIN_SAMPLED_SMOOTHING_FRACTION = 0.1, 0.01
_INITIAL_QUADRATIC_FRACTION = 0.3  # of the rows, before their slacks are known
_MAX_SCALE_DRIFT = 2.0


class NewtonState:
    """Vectors have shape (n_weights,). `loss_scale` multiplies the loss, for subsamples and paths of C."""

    def __init__(self, weights: np.ndarray, loss: Loss):
        self.loss = loss
        self.weights = weights
        self.direction = np.zeros(len(weights))
        self.gradient = np.zeros(len(weights))
        self.objective = self.clipped_objective = self.gap = np.inf
        self.iteration_count = self.quadratic_count = self.changed_count = 0
        # Without a Hessian, the first steps would lose the benefit of a warm start.
        self.cost_since_factorization = np.inf if weights.any() else 0.0
        self.is_stalled, self.is_cold_start = False, not weights.any()
        self.failed_crossover_size = np.inf  # the value of `quadratic_count` at the last failure
        self.hessian = Hessian()
        self._smoothing_gap = 0.0
        self._recent_gaps: deque[float] = deque(maxlen=_RATE_WINDOW)
        self._history = LbfgsHistory(len(weights))

    def restart(self, loss: Loss) -> None:
        """Begin a solve with another loss scale. The weights and the Gram matrix remain valid."""
        self.iteration_count, self.is_cold_start, self.failed_crossover_size = 0, False, np.inf
        self._set_loss(loss)

    def record_step(
        self, step_size: float, loss_gradient: np.ndarray, statistics: LossStatistics, loss_scale: float
    ) -> None:
        """Take a step, given the sums at its end. A step size of zero re-evaluates a changed objective."""
        step = step_size * self.direction
        self.weights = self.weights + step
        gradient = self.weights + loss_scale * loss_gradient
        if step_size:
            self._history.append_pair(step, gradient - self.gradient)
        else:
            self._history.clear()
            self._recent_gaps.clear()
        self.gradient = gradient
        penalty = self.weights @ self.weights / 2
        self.objective = penalty + loss_scale * statistics.loss
        self.clipped_objective = penalty + loss_scale * statistics.clipped_loss
        self._smoothing_gap = loss_scale * statistics.smoothing_gap
        # The exact duality gap between w and the α that its slacks imply.
        self.gap = gradient @ gradient / 2 + self._smoothing_gap
        self._recent_gaps.append(self.gap)
        require_finite("duality gap", self.gap)
        self.quadratic_count, self.changed_count = (
            int(statistics.quadratic_count),
            int(statistics.changed_count),
        )

    def get_status(self, options: PrimalOptions) -> Status | None:
        """None while the iterations should continue."""
        # Large targets add a constant to the objective, so that even a cold start has a small relative gap.
        is_at_cold_start = not self.weights.any() or (self.is_cold_start and self.iteration_count == 0)
        if self.gap <= (0 if is_at_cold_start else options.tol * self.clipped_objective):
            return Status.CONVERGED
        if self.iteration_count >= options.max_iter:
            return Status.ITERATION_LIMIT
        return Status.STALLED if self.is_stalled else None

    def estimate_remaining_iterations(self, tol: float) -> float:
        """Extrapolate the recent rate of convergence."""
        initial_gap, step_count = self._recent_gaps[0], len(self._recent_gaps) - 1
        if not 0 < self.gap < 0.99 * initial_gap:
            return np.inf
        return math.ceil(
            step_count
            * math.log(self.gap / (tol * self.clipped_objective))
            / math.log(initial_gap / self.gap)
        )

    @property
    def is_limited_by_smoothing(self) -> bool:
        min_fraction = _MIN_SAMPLED_SMOOTHING_FRACTION if self.hessian.is_sampled else _MIN_SMOOTHING_FRACTION
        return self._smoothing_gap > min_fraction * self.gap

    def reduce_smoothing(self) -> None:
        """Begin the next smoothed problem. The caller updates the shards' multipliers."""
        self._set_loss(
            build_smoothed_hinge(self.loss.huber_threshold / _SMOOTHING_REDUCTION, self.loss.max_violation)
        )

    def needs_full_gram(self, dtype: type[np.floating]) -> bool:
        """Whether the exact Gram matrix is absent or too imprecise, or an update would read as many rows."""
        gram = self.hessian.gram
        if gram is None or self.hessian.is_sampled or not np.can_cast(dtype, gram.dtype):
            return True
        return self.quadratic_count <= self.changed_count

    def update_hessian(self, gram: np.ndarray, loss_scale: float) -> None:
        """Factorise the Hessian, given `Shard.compute_hessian_update`'s sum (n_weights, n_weights)."""
        if not self.needs_full_gram(gram.dtype.type):
            gram += self.hessian.gram
        self.cost_since_factorization, self.changed_count = 0.0, 0
        self.hessian.factorize_matrix(gram, loss_scale * self.loss.curvature, is_sampled=False)
        self._clear_history()

    def set_sampled_hessian(self, mean_gram: np.ndarray, total_cost: float) -> None:
        """`mean_gram` is (n_weights, n_weights), and `total_cost` is summed over the working set."""
        expected_fraction = _INITIAL_QUADRATIC_FRACTION if self.loss.is_hinge else 1.0
        self.hessian.factorize_matrix(
            mean_gram, expected_fraction * total_cost * self.loss.curvature, is_sampled=True
        )
        self.cost_since_factorization = 0.0

    def rescale_sampled_hessian(self, row_cost: float) -> None:
        """Scale to the total curvature, which changes little when the quadratic region shrinks."""
        hessian, scale = self.hessian, row_cost * max(self.quadratic_count, 1) * self.loss.curvature
        if hessian.gram is not None and max(scale, hessian.scale) > _MAX_SCALE_DRIFT * min(
            scale, hessian.scale
        ):
            hessian.factorize_matrix(hessian.gram, scale, is_sampled=True)
            self._clear_history()

    def update_direction(self) -> None:
        """The L-BFGS direction around the last Hessian: the Newton direction if that is current."""
        solve_initial = None if self.hessian.gram is None else self.hessian.solve
        self.direction = self._history.apply_inverse_hessian(-self.gradient, solve_initial)

    def _set_loss(self, loss: Loss) -> None:
        """Force an exact Hessian, unless the hinge has none, or a sampled one: valid for any smoothing."""
        self.loss = loss
        if not loss.is_hinge or self.hessian.gram is not None:
            self.cost_since_factorization = 0.0 if loss.is_hinge and self.hessian.is_sampled else np.inf

    def _clear_history(self) -> None:
        self._history.clear()
        self._recent_gaps = deque([self.gap], _RATE_WINDOW)
