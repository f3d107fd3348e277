"""Support vector regression on an explicit feature map, solved in the primal."""

from numbers import Real
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
lazy import dask.array as da

from kernelscale.estimators.inputs import convert_regression_targets
from kernelscale.estimators.linearized_base import BaseLinearizedSVM, Features
from kernelscale.estimators.target_statistics import compute_target_statistics
from kernelscale.features.training_set import DaskArray, Vector, is_dask_array
from kernelscale.solvers.primal.formulations import EpsilonInsensitiveProblem
from kernelscale.solvers.primal.losses import SQUARED_HINGE, Loss, build_smoothed_hinge
from kernelscale.solvers.primal.problem import PrimalSolution
from kernelscale.utils.arrays import MatrixLike, RandomStateLike
from kernelscale.utils.sklearn_compat import Interval, StrOptions, check_sample_weight

_INITIAL_SMOOTHING = 1 / 4  # of the target scale; the first Huber threshold


class LinearizedSVR(RegressorMixin, BaseLinearizedSVM):
    """Minimises `LinearSVR`'s objective on mapped features and centred targets, in bounded memory.

    X may be dense, sparse, memory-mapped or a Dask array. With `epsilon=0` and the squared loss, this is
    kernel ridge regression on the map, with `alpha` = 1 / (2 C).

    Parameters
    ----------
    features : Nystroem, RandomFeatures, Stack, another transformer, "passthrough" or None
        As in `LinearizedSVC`, except that `landmarks="support"` is not supported.
    C, epsilon, loss, fit_intercept, intercept_scaling
        As in `LinearSVR`, except that the penalty is on `intercept_ - target_offset_`. Adding a constant to
        y therefore adds it to the predictions.
    tol, max_iter, max_memory, random_state
        As in `LinearizedSVC`. With the default loss, `tol` is relative to the objective with large residuals
        clipped, so that outliers in y do not loosen it.

    Attributes
    ----------
    features_ : the fitted map
    coef_ : array of shape (n_features_out,)
    intercept_, objective_, gap_ : arrays of shape (1,)
    target_offset_ : float
        The weighted mean of y, with the effect of outliers bounded; 0 if `fit_intercept` is false.
    n_iter_ : int
    """

    _parameter_constraints: ClassVar[dict] = {
        **BaseLinearizedSVM._parameter_constraints,
        "epsilon": [Interval(Real, 0, None, closed="left")],
        "loss": [StrOptions({"epsilon_insensitive", "squared_epsilon_insensitive"})],
    }

    def __init__(
        self,
        features: Features = None,
        *,
        C: float = 1.0,
        epsilon: float = 0.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        tol: float = 1e-5,
        max_iter: int = 2000,
        max_memory: float = 1500,
        random_state: RandomStateLike = None,
    ):
        self.features = features
        self.C = C
        self.epsilon = epsilon
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.tol = tol
        self.max_iter = max_iter
        self.max_memory = max_memory
        self.random_state = random_state

    def predict(self, X: MatrixLike) -> np.ndarray | DaskArray:
        """The prediction for each row of X, of shape (n_samples,). Lazy for a Dask array."""
        return self._compute_decisions(X)[:, 0]

    def _encode_targets(self, y: Vector, sample_weight: ArrayLike | None) -> tuple[Vector, Vector]:
        weights: Vector
        if is_dask_array(y):
            if y.dtype.kind == "c":
                raise ValueError(f"y must be real for regression, but its dtype is {y.dtype}.")
            y, weights = y.map_blocks(convert_regression_targets, meta=np.empty(0)), da.asarray(sample_weight)
        else:
            y = convert_regression_targets(y)
            weights = check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
        max_slope = float(self.C) if self.loss == "epsilon_insensitive" else np.inf
        self.target_offset_, self._target_scale, self._max_violation = compute_target_statistics(
            y, weights, self.fit_intercept, max_slope
        )
        return y, weights

    def _build_problems(self) -> list[EpsilonInsensitiveProblem]:
        return [
            EpsilonInsensitiveProblem(
                float(self.C), float(self.epsilon), self._target_scale, self.target_offset_
            )
        ]

    def _get_loss(self) -> Loss:
        return (
            build_smoothed_hinge(_INITIAL_SMOOTHING * self._target_scale, self._max_violation)
            if self.loss == "epsilon_insensitive"
            else SQUARED_HINGE
        )

    def _store_solution(self, solution: PrimalSolution) -> None:
        super()._store_solution(solution)
        self.coef_, self.intercept_ = self.coef_[0], self.intercept_ + self.target_offset_
