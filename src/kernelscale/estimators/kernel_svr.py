"""The exact kernel SVM regressor, as a drop-in for `sklearn.svm.SVR`."""

from functools import partial
from numbers import Real
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array

from kernelscale.estimators.kernel_base import HARD_MARGIN_C, BaseKernelSVM
from kernelscale.estimators.user_kernel import KernelFunction
from kernelscale.solvers.dual.single_output import EpsilonRegression
from kernelscale.utils.arrays import MatrixLike
from kernelscale.utils.sklearn_compat import Interval, check_sample_weight


class KernelSVR(RegressorMixin, BaseKernelSVM):
    """Epsilon-support vector regression with the problem, parameters and fitted attributes of `SVR`.

    The solution meets `tol` when checked in float64, which `certify` does independently.

    Parameters
    ----------
    C : float, default=1.0
        Inverse regularization strength; must be positive.
    epsilon : float, default=0.1
        Residuals smaller than this have no loss. Like `tol`, it is in the units of y.
    kernel, degree, gamma, coef0, shrinking, tol, cache_size, verbose, max_iter, warm_start
        As in `KernelSVC`.

    Attributes
    ----------
    support_ : ndarray of shape (n_support,)
        Indexes the rows given to `fit`.
    support_vectors_ : array of shape (n_support, n_features)
    dual_coef_ : array of shape (1, n_support)
        Read-only, as are `intercept_` and `coef_`.
    intercept_, n_support_ : ndarray of shape (1,)
    coef_ : array of shape (1, n_features)
        With the linear kernel only.
    n_iter_, fit_status_, gamma_, n_kernel_evaluations_
        As in `KernelSVC`, but `n_iter_` is an int.
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = BaseKernelSVM._parameter_constraints | {
        "C": [Interval(Real, 0, None, closed="right")],
        "epsilon": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        warm_start: bool = False,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.warm_start = warm_start

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit on X of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed."""
        X, y = self._validate_training_data(X, y)
        targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        weights = check_sample_weight(sample_weight, targets, dtype=np.float64, ensure_non_negative=True)
        build_formulation = partial(EpsilonRegression, targets, float(self.epsilon), weights)
        self._report_status(
            self._fit_formulation(X, weights, min(self.C, HARD_MARGIN_C) * weights, build_formulation)
        )
        return self

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Shape (n_samples,), in float64."""
        X = self._validate_input(X)
        return self._expansion.compute_decisions(X)[:, 0]
