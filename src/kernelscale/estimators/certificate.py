"""Check a fitted SVM against its own optimisation problem, in float64, independently of its solver.

Each dual variable α in [0, C] (weights included) has a sign s and a required margin p. With
f(x) = Σ α s k(·, x) + b and margins m = s f(x):

    dual    D = Σ α p - ‖w‖²/2
    primal  P = ‖w‖²/2 + Σ C max(0, p - m) + b T,  where Σ α s = T is the equality constraint

    classification  s = y = ±1             p = 1        T = 0
    regression      s = +1 and -1 per row  p = s y - ε  T = 0
    one-class       s = 1                  p = 0        T = nu Σ C

For a feasible α and a positive semi-definite kernel, the optimum lies between D and P.
"""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y, column_or_1d

from kernelscale.estimators.user_kernel import call_kernel, get_input_shape
from kernelscale.kernels.gamma import resolve_gamma
from kernelscale.kernels.kernel import Kernel
from kernelscale.utils.arrays import Matrix, MatrixLike, to_dense
from kernelscale.utils.parallel import split_range
lazy from kernelscale.estimators.linearized_certificate import compute_duality_bounds


@dataclass(frozen=True)
class Certificate:
    """With three or more classes, sums and counts aggregate all the one-against-one problems.

    `alpha` and `margins` then have shape (n_classes - 1, n_samples), laid out like `dual_coef_`;
    with two classes or one their shape is (n_samples,). For regression it is (2, n_samples): the variables
    of targets above the prediction, then below it, with `margins` equal to f(x) - y and y - f(x).

    The sigmoid kernel is indefinite, so no duality bound holds: `primal` and `gap` are NaN, and a small
    `worst_pair` certifies a stationary point only.

    For `LinearizedSVR`, the bounds apply to its problem on the fitted map, not the exact kernel's. Its `tol`
    bounds `relative_gap`; the fields on the equality constraint and on KKT violations are NaN.
    """

    primal: float
    dual: float
    gap: float
    sum_alpha: float
    sum_alpha_y: float  # the equality constraint's residual; the largest in magnitude over the problems
    squared_norm: float  # ‖w‖²
    kkt_sum: float  # a row violates by max(0, p - m) if α < C, plus max(0, m - p) if α > 0
    kkt_worst: float
    worst_pair: float  # the KKT violation of the maximal violating pair, which `tol` bounds
    n_zero: int
    n_free: int
    n_at_bound: int
    alpha: np.ndarray = field(repr=False)
    margins: np.ndarray = field(repr=False)

    @property
    def relative_gap(self) -> float:
        return self.gap / abs(self.primal) if self.primal else self.gap


class _Variables(NamedTuple):
    """The dual variables. Arrays broadcast to (n_variables_per_sample, n_samples)."""

    alpha: np.ndarray
    signs: np.ndarray
    bounds: np.ndarray
    required_margins: np.ndarray | float
    outputs: np.ndarray  # f(x) - b
    problem_indices: np.ndarray
    intercepts: np.ndarray  # (n_problems,)
    constraint_total: float = 0.0


def certify(
    model: BaseEstimator, X: MatrixLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
) -> Certificate:
    """The certificate of a fitted SVM, given the arguments of its `fit`.

    `model` is a `KernelSVC`, `KernelSVR`, `KernelOneClassSVM` or `LinearizedSVR`, or scikit-learn's `SVC`,
    `SVR` or `OneClassSVM`. One-class models ignore y.
    """
    check_is_fitted(model)
    is_one_class = hasattr(model, "offset_")
    if y is None and not is_one_class:
        raise ValueError(f"certify needs y for {type(model).__name__}, got y=None.")
    if hasattr(model, "features_") and hasattr(model, "epsilon"):
        return _certify_linearized_regressor(model, X, y, sample_weight)
    # NuSVC and NuSVR have all the attributes, but solve other problems.
    if not (hasattr(model, "dual_coef_") and hasattr(model, "support_")) or (
        getattr(model, "nu", 0) > 0 and not is_one_class
    ):
        raise TypeError(
            "certify needs a fitted SVC or KernelSVC, SVR or KernelSVR, OneClassSVM or KernelOneClassSVM, "
            f"or LinearizedSVR, not {type(model).__name__}."
        )
    if not callable(model.kernel):
        X = check_array(X, accept_sparse="csr", dtype=np.float64)
    targets = np.zeros(model.shape_fit_[0]) if is_one_class else np.asarray(column_or_1d(y))
    is_classifier = hasattr(model, "classes_")
    if (
        get_input_shape(X) != tuple(model.shape_fit_)
        or len(targets) != model.shape_fit_[0]
        or (is_classifier and not np.isin(targets, model.classes_).all())
    ):
        raise ValueError(f"certify needs the rows and labels the model was fitted on: {model.shape_fit_}.")
    weights = _broadcast_weights(sample_weight, len(targets))
    if is_classifier:
        certificate = _certify_classifier(model, X, targets, weights)
    elif is_one_class:
        certificate = _certify_one_class(model, X, weights)
    else:
        certificate = _certify_regressor(model, X, targets.astype(float), weights)
    return replace(certificate, primal=math.nan, gap=math.nan) if model.kernel == "sigmoid" else certificate


def _certify_classifier(model: BaseEstimator, X: Matrix, y: np.ndarray, weights: np.ndarray) -> Certificate:
    labels, n_classes = np.searchsorted(model.classes_, y), len(model.classes_)
    bounds = _scale_weights(model.C, model.class_weight_[labels] * weights)
    support_indices = _find_support_rows(model, X, labels, weights)

    # scikit-learn flips LIBSVM's signs for two classes. In LIBSVM, each pair's first class is positive.
    output_sign = -1.0 if n_classes == 2 else 1.0
    coefficients, intercepts = (
        output_sign * to_dense(model.dual_coef_).astype(float),
        output_sign * model.intercept_,
    )
    # Row r of a sample's column corresponds to the r-th class other than its own.
    other_classes = np.arange(n_classes - 1)[:, None] + (np.arange(n_classes - 1)[:, None] >= labels)
    signs = np.where(labels < other_classes, 1.0, -1.0)
    pair_indices = np.zeros((n_classes, n_classes), int)
    pair_indices[np.triu_indices(n_classes, 1)] = np.arange(len(intercepts))
    problem_indices = (pair_indices + pair_indices.T)[labels, other_classes]

    alpha = np.zeros(signs.shape)
    alpha[:, support_indices] = coefficients * signs[:, support_indices]
    outputs = _compute_outputs(model, _apply_user_kernel(model, X), labels, support_indices, coefficients)
    certificate = _evaluate_variables(
        _Variables(alpha, signs, bounds, 1.0, outputs, problem_indices, intercepts)
    )
    return replace(certificate, sum_alpha_y=output_sign * certificate.sum_alpha_y)


def _certify_regressor(model: BaseEstimator, X: Matrix, y: np.ndarray, weights: np.ndarray) -> Certificate:
    coefficients, outputs = _evaluate_expansion(model, X, weights)
    signs = np.repeat([[1.0], [-1.0]], len(y), axis=1)
    # Subtracting the intercept from y gives the same problem, and avoids cancellation in large targets.
    signed_targets = signs * (y - float(model.intercept_[0]))
    alpha, bounds = np.maximum(signs * coefficients, 0), _scale_weights(model.C, weights)
    problem_indices, required_margins = np.zeros(signs.shape, int), signed_targets - model.epsilon
    certificate = _evaluate_variables(
        _Variables(alpha, signs, bounds, required_margins, outputs, problem_indices, np.zeros(1))
    )
    return replace(
        certificate, n_zero=certificate.n_zero - len(y), margins=certificate.margins - signed_targets
    )


def _certify_one_class(model: BaseEstimator, X: Matrix, weights: np.ndarray) -> Certificate:
    coefficients, outputs = _evaluate_expansion(model, X, weights)
    alpha, constraint_total = coefficients[None], model.nu * weights.sum()
    signs, problem_indices = np.ones(alpha.shape), np.zeros(alpha.shape, int)
    return _evaluate_variables(
        _Variables(alpha, signs, weights, 0.0, outputs, problem_indices, model.intercept_, constraint_total)
    )


def _certify_linearized_regressor(
    model: BaseEstimator, X: MatrixLike, y: ArrayLike | None, sample_weight: ArrayLike | None
) -> Certificate:
    rows, targets = check_X_y(X, y, accept_sparse="csr", dtype=np.float64, y_numeric=True)
    costs = model.C * _broadcast_weights(sample_weight, len(targets))
    primal, dual, squared_norm, beta, residuals = compute_duality_bounds(model, rows, targets, costs)
    is_at_bound = (beta != 0) & (np.abs(beta) >= costs) & (model.loss == "epsilon_insensitive")
    return Certificate(
        primal=primal,
        dual=dual,
        gap=primal - dual,
        sum_alpha=float(np.abs(beta).sum()),
        sum_alpha_y=math.nan,
        squared_norm=squared_norm,
        kkt_sum=math.nan,
        kkt_worst=math.nan,
        worst_pair=math.nan,
        n_zero=int((beta == 0).sum()),
        n_free=int(((beta != 0) & ~is_at_bound).sum()),
        n_at_bound=int(is_at_bound.sum()),
        alpha=np.maximum([beta, -beta], 0),
        margins=np.array([-residuals, residuals]),
    )


def _broadcast_weights(sample_weight: ArrayLike | None, row_count: int) -> np.ndarray:
    return np.broadcast_to(np.asarray(1 if sample_weight is None else sample_weight, float), row_count)


def _evaluate_variables(variables: _Variables) -> Certificate:
    alpha, signs, bounds, required_margins, outputs, problem_indices, intercepts, total = variables
    if np.any(alpha < 0) or np.any(alpha > bounds * (1 + 1e-6)):
        raise ValueError("The model's α lies outside [0, C]. Pass the sample_weight it was fitted with.")
    margins = signs * (outputs + intercepts[problem_indices])
    slack, gradient = required_margins - margins, signs * required_margins - outputs

    is_positive, is_below_bound = alpha > 0, alpha < bounds * (1 - 1e-12)
    violations = is_below_bound * np.maximum(0, slack) + is_positive * np.maximum(0, -slack)
    max_up, min_low = np.full(len(intercepts), -np.inf), np.full(len(intercepts), np.inf)
    is_up, is_low = (np.where(signs == sign, is_below_bound, is_positive) for sign in (1, -1))
    np.maximum.at(max_up, problem_indices[is_up], gradient[is_up])
    np.minimum.at(min_low, problem_indices[is_low], gradient[is_low])

    has_loss = slack > 0
    squared_norm = float((alpha * signs * outputs).sum())
    dual = float((alpha * required_margins).sum()) - squared_norm / 2
    loss = (np.broadcast_to(bounds, slack.shape)[has_loss] * slack[has_loss]).sum()
    primal = squared_norm / 2 + float(loss + total * intercepts[0])
    return Certificate(
        primal=primal,
        dual=dual,
        gap=primal - dual,
        sum_alpha=float(alpha.sum()),
        sum_alpha_y=float(
            max(np.bincount(problem_indices.ravel(), (alpha * signs).ravel()) - total, key=abs)
        ),
        squared_norm=squared_norm,
        kkt_sum=float(violations.sum()),
        kkt_worst=float(violations.max()),
        worst_pair=float((max_up - min_low).max(initial=0)),
        n_zero=int((~is_positive).sum()),
        n_free=int((is_positive & is_below_bound).sum()),
        n_at_bound=int((is_positive & ~is_below_bound).sum()),
        alpha=alpha[0] if len(alpha) == 1 else alpha,
        margins=margins[0] if len(alpha) == 1 else margins,
    )


def _scale_weights(C: float, weights: np.ndarray) -> np.ndarray:
    """C * weights, with zero for a zero weight even if C is infinite."""
    return np.multiply(C, weights, out=np.zeros(len(weights)), where=weights > 0)


def _apply_user_kernel(model: BaseEstimator, X: Matrix) -> Matrix:
    return call_kernel(model.kernel, X, X) if callable(model.kernel) else X


def _evaluate_expansion(
    model: BaseEstimator, X: Matrix, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficient and f(x) - b of each sample, for a model without classes. Shapes: (n_samples,)."""
    support_indices = _find_support_rows(model, X, np.zeros(len(weights), int), weights)
    coefficients = np.zeros(len(weights))
    coefficients[support_indices] = to_dense(model.dual_coef_).ravel()
    outputs = _compute_kernel_matmul(
        model, _apply_user_kernel(model, X), support_indices, coefficients[support_indices, None]
    )
    return coefficients, outputs[:, 0]


def _find_support_rows(
    model: BaseEstimator, X: Matrix, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The support vectors' rows in X. `SVC` indexes them after dropping the rows of zero weight."""
    weighted_indices = np.flatnonzero(weights > 0)
    for row_indices in (np.arange(len(labels)), weighted_indices):
        if model.support_.max(initial=0) >= len(row_indices):
            continue
        rows = row_indices[model.support_]
        class_counts = np.bincount(labels[rows], minlength=len(model.n_support_))
        if np.array_equal(class_counts, model.n_support_) and np.all(weights[rows] > 0):
            if not model.support_vectors_.shape[0]:  # precomputed and callable kernels store none
                return rows
            support_vectors = sparse.csr_array(model.support_vectors_)
            if not (sparse.csr_array(X[rows]).astype(support_vectors.dtype) != support_vectors).nnz:
                return rows
    raise ValueError("The support vectors are not among these rows. Pass the X, y and sample_weight of fit.")


def _compute_outputs(
    model: BaseEstimator, X: Matrix, labels: np.ndarray, support_indices: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    """f(x) - b of each sample against each other class: shape (n_classes - 1, n_samples)."""
    n_classes = len(model.classes_)
    outputs = np.zeros((n_classes - 1, len(labels)))
    for label in range(n_classes):
        is_in_class = labels[support_indices] == label
        class_outputs = _compute_kernel_matmul(
            model, X, support_indices[is_in_class], coefficients[:, is_in_class].T
        )
        member_indices, other_indices = np.flatnonzero(labels == label), np.flatnonzero(labels != label)
        outputs[:, member_indices] += class_outputs[member_indices].T
        has_higher_label = labels[other_indices] > label
        outputs[label - 1 + has_higher_label, other_indices] += class_outputs[
            other_indices, labels[other_indices] - has_higher_label
        ]
    return outputs


def _compute_kernel_matmul(
    model: BaseEstimator, X: Matrix, rows: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """K(X, X[rows]) @ weights, for weights of shape (len(rows), k).

    For a precomputed or callable kernel, X is the Gram matrix.
    """
    blocks = split_range(X.shape[0], 1 + 2**22 // (1 + len(rows)))
    if not len(rows):
        return np.zeros((X.shape[0], weights.shape[1]))
    if model.kernel == "precomputed" or callable(model.kernel):
        return np.vstack([X[block][:, rows] @ weights for block in blocks])
    gamma = model.gamma_ if hasattr(model, "gamma_") else resolve_gamma(model.gamma, X)
    kernel = Kernel(model.kernel, gamma, model.degree, model.coef0)
    if weights.shape[1] == 1:
        return kernel.compute_matvec(X, X[rows], weights[:, 0])[:, None]
    return kernel.compute_matvec(X, X[rows], weights)
