"""The exact one-class SVM, as a drop-in for `sklearn.svm.OneClassSVM`."""

from functools import partial
from numbers import Real
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from kernelscale.estimators.kernel_base import BaseKernelSVM
from kernelscale.estimators.user_kernel import KernelFunction
from kernelscale.solvers.dual.single_output import OneClassEstimation
from kernelscale.utils.arrays import MatrixLike, as_read_only
from kernelscale.utils.sklearn_compat import Interval, check_sample_weight, count_samples


class KernelOneClassSVM(OutlierMixin, BaseKernelSVM):
    """Outlier detection with the problem, parameters and fitted attributes of `OneClassSVM`.

    The solution meets `tol` when checked in float64, which `certify` does independently.

    Parameters
    ----------
    nu : float in (0, 1], default=0.5
        An upper bound on the fraction of training outliers, and a lower bound on that of support vectors.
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
    offset_ : ndarray of shape (1,)
        `score_samples` minus `decision_function`.
    n_iter_, fit_status_, gamma_, n_kernel_evaluations_
        As in `KernelSVC`, but `n_iter_` is an int.
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = BaseKernelSVM._parameter_constraints | {
        "nu": [Interval(Real, 0, 1, closed="right")],
    }

    def __init__(
        self,
        *,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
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
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.warm_start = warm_start

    @property
    def offset_(self) -> np.ndarray:
        return as_read_only(-self.intercept_)

    def fit(self, X: MatrixLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit on X of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed.

        y is ignored.
        """
        X, ones = self._validate_training_data(X, np.ones(count_samples(X)))
        weights = check_sample_weight(sample_weight, ones, dtype=np.float64, ensure_non_negative=True)
        build_formulation = partial(OneClassEstimation, float(self.nu), weights)
        self._report_status(self._fit_formulation(X, weights, weights, build_formulation))
        return self

    def decision_function(self, X: MatrixLike) -> np.ndarray:
        """Shape (n_samples,): positive for inliers, negative for outliers."""
        X = self._validate_input(X)
        return self._expansion.compute_decisions(X)[:, 0]

    def score_samples(self, X: MatrixLike) -> np.ndarray:
        """Shape (n_samples,): the decision function without its offset."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Shape (n_samples,): 1 for inliers and -1 for outliers, from the float64 decision values."""
        X = self._validate_input(X)
        return 1 - 2 * self._expansion.predict_class_indices(X)
