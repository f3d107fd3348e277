"""The exact kernel SVM classifier, as a drop-in for `sklearn.svm.SVC`."""

from collections.abc import Hashable, Mapping
from functools import partial
from numbers import Integral, Real
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from kernelscale.estimators.inputs import encode_targets
from kernelscale.estimators.kernel_base import HARD_MARGIN_C, BaseKernelSVM
from kernelscale.estimators.user_kernel import KernelFunction
from kernelscale.solvers.dual.one_vs_one import OneVsOneClassification
from kernelscale.utils.arrays import MatrixLike, RandomStateLike
from kernelscale.utils.sklearn_compat import Interval, StrOptions


class KernelSVC(ClassifierMixin, BaseKernelSVM):
    """Support vector classifier with the problem, parameters and fitted attributes of `SVC`.

    The solution meets `tol` when checked in float64, which `certify` does independently.

    Parameters
    ----------
    C : float, default=1.0
        Inverse regularization strength; must be positive.
    kernel : {"rbf", "laplacian", "poly", "linear", "sigmoid", "precomputed"} or callable, default="rbf"
        A callable receives X unchanged, as in `SVC`, and returns a kernel matrix, which is stored in full.
    degree : int, default=3
        Degree of the polynomial kernel.
    gamma : float, "scale" or "auto", default="scale"
        "scale" is 1 / (n_features * X.var()), where sample weights count as repeated rows.
        "auto" is 1 / n_features.
    coef0 : float, default=0.0
        Constant term of the polynomial and sigmoid kernels.
    shrinking : bool, default=True
        Whether to exclude temporarily the variables that are likely to stay at a bound.
    tol : float, default=1e-3
        Tolerance on the maximal KKT violation, as in LIBSVM.
    cache_size : float, default=200
        Megabytes for stored kernel values.
    class_weight : dict or "balanced", default=None
        Multiplies C for each class.
    verbose : bool, default=False
        Print progress about once a second, and a summary.
    max_iter : int, default=-1
        SMO iteration limit per pair of classes. -1 allows 1,000 per row, and at least ten million.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        One column for each class, or for each pair of classes.
    break_ties : bool, default=False
        Break tied votes by decision value instead of choosing the first class.
    random_state : default=None
        Accepted for compatibility with `SVC`. The solver is deterministic.
    warm_start : bool, default=False
        Start from the last solution, rescaled. Intended for a path of C on the same rows.

    Attributes
    ----------
    support_ : ndarray of shape (n_support,)
        Indexes the rows given to `fit`, class by class.
    support_vectors_ : array of shape (n_support, n_features)
    n_support_ : ndarray of shape (n_classes,)
    dual_coef_ : array of shape (n_classes - 1, n_support)
        Read-only, as are `intercept_` and `coef_`.
    intercept_, n_iter_ : ndarray of shape (n_pairs,)
    coef_ : array of shape (n_pairs, n_features)
        With the linear kernel only.
    classes_, class_weight_ : ndarray of shape (n_classes,)
    fit_status_ : int
        0 if `tol` was met, 1 otherwise.
    gamma_ : float
        The value of gamma used.
    n_kernel_evaluations_ : int
        Kernel values computed by `fit`.
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = BaseKernelSVM._parameter_constraints | {
        "C": [Interval(Real, 0, None, closed="right")],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "random_state": [None, Integral, np.random.RandomState],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Mapping[Hashable, float] | str | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: RandomStateLike = None,
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.warm_start = warm_start

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit on X of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed."""
        X, y = self._validate_training_data(X, y)
        targets = encode_targets(y, self.class_weight, sample_weight)
        bounds = min(self.C, HARD_MARGIN_C) * targets.weights
        build_formulation = partial(OneVsOneClassification, targets.labels, bounds)
        solution = self._fit_formulation(X, targets.sample_weight, bounds, build_formulation)
        self.classes_, self.class_weight_ = targets.classes, targets.class_weight
        self._report_status(solution)
        return self

    def decision_function(self, X: MatrixLike) -> np.ndarray:
        """Shape (n_samples,) for two classes, positive for the second; else see `decision_function_shape`."""
        X = self._validate_input(X)
        if len(self.classes_) == 2:
            return -self._expansion.compute_decisions(X)[:, 0]
        if self.decision_function_shape == "ovo":
            return self._expansion.compute_decisions(X)
        return self._expansion.compute_ovr_scores(X)

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Shape (n_samples,): the class determined by the float64 decision values."""
        X = self._validate_input(X)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
        if self.break_ties and len(self.classes_) > 2:
            return self.classes_[self._expansion.compute_ovr_scores(X).argmax(axis=1)]
        return self.classes_[self._expansion.predict_class_indices(X)]

    @property
    def _output_sign(self) -> int:
        return -1 if len(self.classes_) == 2 else 1
