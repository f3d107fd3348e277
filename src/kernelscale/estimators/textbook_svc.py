"""The textbook SMO as a scikit-learn classifier."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kernelscale.estimators.convergence import warn_if_not_converged
from kernelscale.estimators.inputs import encode_targets
from kernelscale.kernels.gamma import resolve_gamma
from kernelscale.kernels.kernel import KERNELS, Kernel
from kernelscale.solvers.smo import RULES, solve_dual
from kernelscale.utils.arrays import Matrix
from kernelscale.utils.sklearn_compat import Interval, StrOptions

MAX_ROW_COUNT = 15_000  # a Gram matrix of 1.8 GB


class TextbookSVC(ClassifierMixin, BaseEstimator):
    """A two-class SVM for studying SMO, on at most 15,000 rows. For larger problems, use `KernelSVC`.

    Parameters and fitted attributes are `SVC`'s, with these additions.

    Parameters
    ----------
    rule : {"second_order", "maximal_violating_pair", "platt"}
        The working set selection rule.

    Attributes
    ----------
    gamma_ : float
        The kernel's γ, as a number.
    duals_, violations_ : ndarray of shape (n_iter_[0] + 1,)
        The dual objective and the maximal KKT violation, at the start and after each update.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "C": [Interval(Real, 0, None, closed="neither")],
        "kernel": [StrOptions(set(KERNELS))],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "rule": [StrOptions(set(RULES))],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        class_weight: dict | str | None = None,
        rule: str = "second_order",
        max_iter: int = 1_000_000,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.class_weight = class_weight
        self.rule = rule
        self.max_iter = max_iter

    def fit(self, X: Matrix, y: ArrayLike) -> Self:
        """X: (n_samples, n_features). y: (n_samples,), with two classes."""
        self._validate_params()
        X, labels = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        targets = encode_targets(labels, self.class_weight)
        if len(targets.classes) > 2:
            raise ValueError(
                f"Only binary classification is supported. For {len(targets.classes)} classes, use KernelSVC."
            )
        if len(labels) > MAX_ROW_COUNT:
            raise MemoryError(
                f"TextbookSVC stores the Gram matrix, which for {len(labels):,} rows takes "
                f"{8e-9 * len(labels) ** 2:.1f} GB. Its limit is {MAX_ROW_COUNT:,} rows: use KernelSVC."
            )
        self.gamma_ = resolve_gamma(self.gamma, X)
        gram, signs = self._build_kernel().compute_matrix(X, X), 2.0 * targets.labels - 1
        if not np.isfinite(gram).all():
            raise ValueError(
                "The Gram matrix has non-finite values: the kernel overflows. Scale the columns of X."
            )
        solution = solve_dual(gram, signs, self.C * targets.weights, self.rule, self.tol, self.max_iter)
        warn_if_not_converged(self, solution.status, "KKT violation", solution.violations[-1])

        class_order = np.argsort(signs, kind="stable")
        self.support_ = class_order[solution.alpha[class_order] > 0]
        self.support_vectors_ = X[self.support_]
        self.n_support_ = np.bincount(targets.labels[self.support_], minlength=2)
        self.dual_coef_ = (solution.alpha * signs)[None, self.support_]
        self.intercept_, self.n_iter_ = np.array([solution.bias]), np.array([solution.update_count])
        self.classes_, self.class_weight_, self.shape_fit_ = targets.classes, targets.class_weight, X.shape
        self.duals_, self.violations_ = solution.objectives, solution.violations
        return self

    def decision_function(self, X: Matrix) -> np.ndarray:
        """Scores of shape (n_samples,), positive for `classes_[1]`."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return (
            self._build_kernel().compute_matvec(X, self.support_vectors_, self.dual_coef_[0])
            + self.intercept_[0]
        )

    def predict(self, X: Matrix) -> np.ndarray:
        is_positive = self.decision_function(X) > 0
        return self.classes_[is_positive.astype(int)]

    def _build_kernel(self) -> Kernel:
        return Kernel(self.kernel, self.gamma_, self.degree, self.coef0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class, tags.input_tags.sparse = False, True
        return tags
