"""Decision functions as plain arrays, independent of the estimator that fitted them.

`compute_scores` maps X of shape (n_rows, n_features) to shape (n_rows, n_outputs). There is one output for
regression, one for two classes (positive for the second), and otherwise one per class.
The field names and the `kind` of each class are part of the model file format.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
lazy from scipy.special import logit
lazy from sklearn.dummy import DummyClassifier, DummyRegressor
lazy from sklearn.svm import LinearSVC, LinearSVR

from kernelscale.kernels.kernel import Kernel
from kernelscale.kernels.operator import KernelOperator
from kernelscale.utils.arrays import Matrix, as_matrix, to_dense
from kernelscale.utils.parallel import map_blocks
lazy from kernelscale.estimators.kernel_expansion import KernelExpansion
lazy from kernelscale.estimators.kernel_svc import KernelSVC
lazy from kernelscale.estimators.kernel_svr import KernelSVR
lazy from kernelscale.estimators.linearized_base import BaseLinearizedSVM
lazy from kernelscale.features.base import split_rows
lazy from kernelscale.features.cosine import fill_scaled_cosine
lazy from kernelscale.features.nystroem import Nystroem
lazy from kernelscale.features.random_features import RandomFeatures

type DecisionFunction = LinearFunction | KernelFunction | CosineFunction | OneVsOneFunction


def require_shape(name: str, array: Matrix, *shape: int) -> None:
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, expected {shape}")


@dataclass(frozen=True)
class LinearFunction:
    """X @ weights + intercepts."""

    kind: ClassVar[str] = "linear"
    weights: np.ndarray  # (n_features, n_outputs)
    intercepts: np.ndarray  # (n_outputs,)

    def compute_scores(self, X: Matrix) -> np.ndarray:
        return as_matrix(X) @ self.weights + self.intercepts

    def check_shapes(self, feature_count: int, output_count: int) -> None:
        require_shape("weights", self.weights, feature_count, output_count)
        require_shape("intercepts", self.intercepts, output_count)


@dataclass(frozen=True)
class KernelFunction:
    """K(X, vectors) @ weights + intercepts. The vectors are support vectors or Nyström landmarks."""

    kind: ClassVar[str] = "kernel"
    kernel: Kernel
    vectors: Matrix  # (n_vectors, n_features)
    weights: np.ndarray  # (n_vectors, n_outputs)
    intercepts: np.ndarray  # (n_outputs,)

    def compute_scores(self, X: Matrix) -> np.ndarray:
        weights = self.weights[:, 0] if len(self.intercepts) == 1 else self.weights
        return self._operator.compute_matvec(X, weights).reshape(X.shape[0], -1) + self.intercepts

    def check_shapes(self, feature_count: int, output_count: int) -> None:
        require_shape("vectors", self.vectors, len(self.weights), feature_count)
        require_shape("weights", self.weights, len(self.weights), output_count)
        require_shape("intercepts", self.intercepts, output_count)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_operator"}

    @cached_property
    def _operator(self) -> KernelOperator:
        return self.kernel.prepare(self.vectors)


@dataclass(frozen=True)
class CosineFunction:
    """√(2/c)·cos(X @ frequencies + phases) @ weights + intercepts, for c random features."""

    kind: ClassVar[str] = "cosine"
    frequencies: np.ndarray  # (n_features, c)
    phases: np.ndarray  # (c,)
    weights: np.ndarray  # (c, n_outputs)
    intercepts: np.ndarray  # (n_outputs,)

    def compute_scores(self, X: Matrix) -> np.ndarray:
        def compute_block(block: slice) -> np.ndarray:
            angles = as_matrix(X[block]) @ self.frequencies
            features = np.empty_like(angles)
            fill_scaled_cosine(angles, self.phases, np.sqrt(2 / len(self.phases)), features)
            return features @ self.weights

        blocks = split_rows(X.shape[0], len(self.phases))
        return np.concatenate(map_blocks(compute_block, blocks)) + self.intercepts

    def check_shapes(self, feature_count: int, output_count: int) -> None:
        require_shape("frequencies", self.frequencies, feature_count, len(self.weights))
        require_shape("phases", self.phases, len(self.weights))
        require_shape("weights", self.weights, len(self.weights), output_count)
        require_shape("intercepts", self.intercepts, output_count)


@dataclass(frozen=True)
class OneVsOneFunction:
    """An exact SVM of three classes or more, in LIBSVM's layout.

    The score of a class is its number of votes, plus a confidence in (-1/3, 1/3).
    """

    kind: ClassVar[str] = "one_vs_one"
    kernel: Kernel
    vectors: Matrix  # (n_vectors, n_features), grouped by class
    vector_counts: np.ndarray  # (n_classes,)
    coefficients: np.ndarray  # (n_classes - 1, n_vectors)
    intercepts: np.ndarray  # (n_pairs,)
    break_ties: bool  # whether confidence decides a tied vote, rather than the order of the classes

    def compute_scores(self, X: Matrix) -> np.ndarray:
        return self._expansion.compute_ovr_scores(X)

    def check_shapes(self, feature_count: int, output_count: int) -> None:
        if self.vector_counts.dtype.kind != "i" or (self.vector_counts < 0).any():
            raise ValueError("vector_counts must hold non-negative integers")
        vector_count = int(self.vector_counts.sum())
        require_shape("vector_counts", self.vector_counts, output_count)
        require_shape("vectors", self.vectors, vector_count, feature_count)
        require_shape("coefficients", self.coefficients, output_count - 1, vector_count)
        require_shape("intercepts", self.intercepts, output_count * (output_count - 1) // 2)

    @cached_property
    def _expansion(self) -> KernelExpansion:
        return KernelExpansion(
            self.kernel, self.vectors, self.vector_counts, self.coefficients, self.intercepts
        )


def extract_decision_function(estimator: BaseEstimator, feature_count: int) -> DecisionFunction:
    """The decision function of a fitted `estimator`, from its public attributes."""
    if isinstance(estimator, KernelSVC | KernelSVR):
        return _extract_kernel_expansion(estimator)
    if isinstance(estimator, DummyClassifier | DummyRegressor):
        intercepts = _compute_constant_scores(estimator)
        return LinearFunction(np.zeros((feature_count, len(intercepts))), intercepts)
    is_linear = isinstance(estimator, LinearSVC | LinearSVR) or "linear_model" in type(estimator).__module__
    if not (is_linear or isinstance(estimator, BaseLinearizedSVM)):
        raise TypeError(f"A model file cannot store a {type(estimator).__name__}.")
    weights = np.ascontiguousarray(np.atleast_2d(estimator.coef_).T, np.float64)
    intercepts = np.zeros(weights.shape[1]) + estimator.intercept_
    match getattr(estimator, "features_", "passthrough"):
        case "passthrough":
            return LinearFunction(weights, intercepts)
        case Nystroem() as features:
            kernel = Kernel(features.kernel, float(features.gamma_))
            return KernelFunction(kernel, features.components_, features.whitening_ @ weights, intercepts)
        case RandomFeatures() as features:
            return CosineFunction(features.frequencies_, features.phases_, weights, intercepts)
        case features:
            raise TypeError(f"A model file cannot store the feature map {type(features).__name__}.")


def _extract_kernel_expansion(estimator: KernelSVC | KernelSVR) -> DecisionFunction:
    if callable(estimator.kernel) or estimator.kernel == "precomputed":
        raise TypeError("A model file cannot store a callable or precomputed kernel.")
    kernel = Kernel(estimator.kernel, float(estimator.gamma_), int(estimator.degree), float(estimator.coef0))
    vectors, intercepts = as_matrix(estimator.support_vectors_), np.array(estimator.intercept_)
    coefficients = np.array(to_dense(estimator.dual_coef_))
    if is_classifier(estimator) and len(estimator.classes_) > 2:
        counts, break_ties = estimator.n_support_.astype(np.int64), bool(estimator.break_ties)
        return OneVsOneFunction(kernel, vectors, counts, coefficients, intercepts, break_ties)
    return KernelFunction(kernel, vectors, coefficients.T.copy(), intercepts)


def _compute_constant_scores(estimator: DummyClassifier | DummyRegressor) -> np.ndarray:
    """The constant prediction, or the log-odds of the class frequencies."""
    if isinstance(estimator, DummyRegressor):
        return np.ravel(estimator.constant_).astype(np.float64)
    if estimator.strategy not in ("prior", "most_frequent"):
        raise TypeError(f"A model file cannot store a DummyClassifier with strategy={estimator.strategy!r}.")
    log_odds = logit(estimator.class_prior_)
    return log_odds[1:] if len(log_odds) == 2 else log_odds
