"""scikit-learn's Nystroem followed by LinearSVC or LinearSVR, with LIBLINEAR's default and dual solvers."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC, LinearSVR

from scripts.common.solver import Solver, Task


@dataclass
class BaseNystroemPipeline:
    """landmarks: (n_components, n_features). X: (n_samples, n_features). y: (n_samples,)."""

    landmarks: np.ndarray
    gamma: float
    C: float
    loss: str
    dual: bool | str = "auto"

    def fit_features(self, X: np.ndarray) -> np.ndarray:
        self.features_ = Nystroem(gamma=self.gamma, n_components=len(self.landmarks), random_state=0)
        return self.features_.fit(self.landmarks).transform(X)

    def fit_solver[Model: (LinearSVC, LinearSVR)](self, model: Model, X: np.ndarray, y: np.ndarray) -> Model:
        # A fit that reaches max_iter is not discarded: its recorded objective shows the suboptimality.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(self.fit_features(X), y)
        self.coef_, self.intercept_ = model.coef_, model.intercept_
        return model


@dataclass
class NystroemRegression(BaseNystroemPipeline):
    epsilon: float = 0.0

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        # LinearSVR's default for the squared loss is its primal solver.
        self.fit_solver(LinearSVR(C=self.C, epsilon=self.epsilon, loss=self.loss, random_state=0), X, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.features_.transform(X) @ self.coef_ + self.intercept_


class NystroemPipeline(BaseNystroemPipeline):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        classifier = LinearSVC(C=self.C, loss=self.loss, dual=self.dual, random_state=0)
        self.classifier_ = self.fit_solver(classifier, X, y)
        self.classes_ = classifier.classes_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classifier_.predict(self.features_.transform(X))

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Untimed, for the objective. Multiplying the weights first avoids a second feature map."""
        weights = self.features_.normalization_.T @ self.coef_.T
        return rbf_kernel(X, self.features_.components_, gamma=self.gamma) @ weights + self.intercept_


def build_dual_pipeline(loss: str, **settings: Any) -> NystroemPipeline | None:
    """Return None for the hinge loss, whose default solver is already the dual one."""
    return None if loss == "hinge" else NystroemPipeline(loss=loss, dual=True, **settings)


SOLVERS = [
    Solver("liblinear", "LinearSVC", {Task.LINEARIZED_SVC: NystroemPipeline}, is_baseline=True),
    Solver("liblinear_dual", "LinearSVC, dual", {Task.LINEARIZED_SVC: build_dual_pipeline}),
    Solver("liblinear_svr", "LinearSVR", {Task.LINEARIZED_SVR: NystroemRegression}, is_baseline=True),
]
