"""The outputs of a fitted model, and the `scoring` parameter with one metric or several."""

import warnings
from collections.abc import Callable, Collection, Mapping
from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import check_scoring, get_scorer, r2_score

from kernelscale.utils.arrays import MatrixLike
from kernelscale.utils.sklearn_compat import accepts_sample_weight, needs_probabilities

type Scoring = str | Callable | Collection[str] | Mapping[str, str | Callable] | None


class FoldScores(NamedTuple):
    scores: dict[str, float]  # by metric
    row_losses: np.ndarray | None = None  # (n_test,), such that the score is 1 minus their mean


class Scorer:
    """Candidates are ranked by the only metric, "score", or by the one that `refit` names."""

    def __init__(self, estimator: BaseEstimator, scoring: Scoring, refit: object) -> None:
        self.function, self.refit = check_scoring(estimator, scoring), refit
        self._is_classifier = is_classifier(estimator)
        metrics = scoring if isinstance(scoring, list | tuple | set) else [scoring]
        metrics = list(scoring.values() if isinstance(scoring, Mapping) else metrics)
        self.may_read_rows = any(map(callable, metrics))  # a named metric only passes X to the estimator
        # Unlike the output of `make_scorer`, a plain function does not declare the method that it calls.
        self.may_need_probabilities = self._is_classifier and any(
            needs_probabilities(scorer) or not isinstance(scorer, type(get_scorer("accuracy")))
            for scorer in map(get_scorer, filter(None, metrics))
        )
        # Accuracy and R² average a loss over the rows, and are cheaper to compute than scikit-learn's checks.
        mixin, metric_name = (ClassifierMixin, "accuracy") if self._is_classifier else (RegressorMixin, "r2")
        self.is_row_average = (
            type(estimator).score is mixin.score if scoring is None else scoring == metric_name
        )

    def score_predictions(
        self, y: np.ndarray, predictions: np.ndarray, sample_weight: np.ndarray | None
    ) -> FoldScores:
        """Requires `is_row_average`. `y`, `predictions` and `sample_weight` have shape (n_test,)."""
        if self._is_classifier:
            losses, score = y != predictions, np.average(y == predictions, weights=sample_weight)
        else:
            y = y.astype(np.float64)
            variance = np.average((y - np.average(y, weights=sample_weight)) ** 2, weights=sample_weight)
            if not variance > 0:
                return FoldScores({"score": r2_score(y, predictions, sample_weight=sample_weight)})
            losses = (y - predictions) ** 2 / variance
            score = 1 - np.average(losses, weights=sample_weight)
        if sample_weight is not None:
            losses = losses * (sample_weight / sample_weight.mean())
        return FoldScores({"score": float(score)}, losses.astype(np.float32))

    def select_metric(self, scores: Mapping[str, float]) -> str:
        if isinstance(self.refit, str) and self.refit in scores:
            return self.refit
        if len(scores) > 1:
            raise ValueError(
                f"With several metrics, refit must name the one to maximize, among {list(scores)}; "
                f"got {self.refit!r}."
            )
        return next(iter(scores))

    def select_weights(self, sample_weight: np.ndarray | None) -> np.ndarray | None:
        """`sample_weight` if the scorer accepts it; else None, with the same warning as `GridSearchCV`."""
        if sample_weight is None or accepts_sample_weight(self.function):
            return sample_weight
        warnings.warn(
            f"The scoring {self.function} does not support sample_weight, so the scores are unweighted.",
            stacklevel=2,
        )
        return None

    def compute_metrics(
        self, model: BaseEstimator, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> dict[str, float]:
        score_params = {} if sample_weight is None else {"sample_weight": sample_weight}
        scores = self.function(model, X, y, **score_params)
        return (
            {k: float(v) for k, v in scores.items()} if isinstance(scores, dict) else {"score": float(scores)}
        )


def compute_class_scores(model: BaseEstimator, X: MatrixLike, classes: np.ndarray) -> np.ndarray:
    """`compute_scores` with a column for each of `classes`, even if absent from `model.classes_`."""
    scores = compute_scores(model, X)
    if len(getattr(model, "classes_", ())) < len(classes):
        # An unseen class is beyond the margin, and scores below all the others.
        seen_class_scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        scores = np.minimum(seen_class_scores.min(axis=1, keepdims=True), -1).repeat(len(classes), axis=1)
        scores[:, classes.searchsorted(model.classes_)] = seen_class_scores
    return scores


def compute_scores(model: BaseEstimator, X: MatrixLike, decision_shape: str = "ovr") -> np.ndarray:
    """A regressor's predictions, or decision values with `decision_function_shape=decision_shape`."""
    if hasattr(model, "decision_function_shape"):
        model = copy(model)
        model.decision_function_shape = decision_shape
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)
