"""The metric of a run: a scikit-learn scorer that is evaluated on stored predictions."""

import difflib
import math
import re
import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from kernelscale.utils.errors import UserError

# With fewer rows, one row changes the recall of a class by 25 percentage points or more.
MIN_TEST_ROWS_PER_CLASS = 5
# Classes are imbalanced if the largest has more than this many times the rows of the smallest.
MAX_CLASS_SIZE_RATIO = 4
# Among three or more classes, a smaller one would have too few held-out rows to affect the metric.
MIN_ROWS_FOR_IMBALANCE = 20
_REGRESSION_PATTERN = re.compile(r"r2|explained_variance|_error|_deviance")
_PROBABILITY_PATTERN = re.compile(r"roc_auc|average_precision|log_loss|brier|top_k")
_POSITIVE_PREDICTION_PATTERN = re.compile(r"_log_error|_deviance")
# The smallest prediction for a metric that needs positive predictions, as a fraction of the mean target.
MIN_PREDICTION_FRACTION = 0.01


@dataclass(frozen=True)
class Predictions:
    """`values`: class indices or targets, of shape (n_rows,). `probabilities`: (n_rows, n_classes)."""

    values: np.ndarray
    probabilities: np.ndarray | None = None

    def __getitem__(self, row_indices: np.ndarray | slice) -> Predictions:
        return Predictions(
            self.values[row_indices], None if self.probabilities is None else self.probabilities[row_indices]
        )


class _StoredRegressor(BaseEstimator):
    """Returns its input as its output, so that a scorer needs no model."""

    def predict(self, X: Predictions) -> np.ndarray:
        return X.values


class _StoredClassifier(ClassifierMixin, _StoredRegressor):
    def __init__(self, classes_: np.ndarray) -> None:
        self.classes_ = classes_

    def predict_proba(self, X: Predictions) -> np.ndarray | None:
        return X.probabilities


@dataclass(frozen=True)
class Metric:
    """Higher is better. With two classes, `positive_index` is the index of the minority class."""

    name: str
    positive_index: int | None = None

    @property
    def is_for_regression(self) -> bool:
        return bool(_REGRESSION_PATTERN.search(self.name))

    @property
    def needs_probabilities(self) -> bool:
        return bool(_PROBABILITY_PATTERN.search(self.name))

    @property
    def threshold_metric(self) -> Metric:
        """The metric that the decision threshold maximizes."""
        return Metric("f1", self.positive_index) if self.needs_probabilities else self

    def get_min_prediction(self, y: np.ndarray) -> float | None:
        """A lower bound for the targets `y`, of shape (n_rows,), if the metric needs positive predictions."""
        if not _POSITIVE_PREDICTION_PATTERN.search(self.name):
            return None
        return float(max(y.min(), MIN_PREDICTION_FRACTION * y.mean()))

    def compute_score(self, y: np.ndarray, predictions: Predictions) -> float:
        """NaN if undefined. `y`, of shape (n_rows,), has -1 for a class absent from the training rows."""
        try:
            return self._call_scorer(y, predictions)
        except ValueError:
            return math.nan

    def _call_scorer(self, y: np.ndarray, predictions: Predictions) -> float:
        if self.name == "accuracy":
            return float(np.mean(predictions.values == y))
        if self.name == "balanced_accuracy":
            return compute_balanced_accuracy(y, predictions.values)
        if self.is_for_regression:
            estimator = _StoredRegressor()
        else:
            y, predictions = self._remap_classes_for_scorer(y, predictions)
            # scikit-learn returns 0, although the score is undefined without positive rows.
            if self.name == "average_precision" and not y.any():
                return math.nan
            estimator = _StoredClassifier(np.arange(2) if self.positive_index is not None else np.unique(y))
        with warnings.catch_warnings(action="ignore"):
            return float(get_scorer(self.name)(estimator, predictions, y))

    def _remap_classes_for_scorer(
        self, y: np.ndarray, predictions: Predictions
    ) -> tuple[np.ndarray, Predictions]:
        """Scorers require that class 1 is positive, and that each probability column's class occurs in y."""
        if self.positive_index is None and not self.needs_probabilities:
            return y, predictions
        y, predictions = y[y >= 0], predictions[y >= 0]
        values, probabilities = predictions.values, predictions.probabilities
        if self.positive_index == 0:
            return 1 - y, Predictions(1 - values, None if probabilities is None else probabilities[:, ::-1])
        if self.positive_index is None and probabilities is not None:
            probabilities = probabilities[:, np.unique(y)].clip(min=1e-300)
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return y, Predictions(values, probabilities)


def compute_balanced_accuracy(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    """The mean recall of the classes with `MIN_TEST_ROWS_PER_CLASS` rows, or NaN without two such classes.

    Both arguments are class indices of shape (n_rows,).
    """
    _, class_indices, counts = np.unique(y_true, return_inverse=True, return_counts=True)
    recalls = (np.bincount(class_indices, y_true == y_pred) / counts)[counts >= MIN_TEST_ROWS_PER_CLASS]
    return float(recalls.mean()) if len(recalls) > 1 else math.nan


def validate_metric_name(name: str) -> None:
    if name not in get_scorer_names():
        matches = difflib.get_close_matches(name, get_scorer_names(), cutoff=0.4) or ["accuracy", "r2"]
        raise UserError(f"--metric {name!r} is not a scikit-learn scorer name, such as {', '.join(matches)}.")


def is_imbalanced(y: np.ndarray) -> bool:
    """`y`: class indices of shape (n_rows,)."""
    counts = np.bincount(y)
    if len(counts) > 2:
        counts = counts[counts >= MIN_ROWS_FOR_IMBALANCE]
    return len(counts) > 1 and bool(counts.max() > MAX_CLASS_SIZE_RATIO * counts.min())


def select_metric(name: str | None, y: np.ndarray, class_count: int | None) -> Metric:
    """The metric `name`, or the default for the targets `y`. `class_count` is None for regression."""
    positive_index = int(np.count_nonzero(y == 1) <= np.count_nonzero(y == 0)) if class_count == 2 else None
    if name is None:
        if class_count is None:
            return Metric("r2")
        if not is_imbalanced(y):
            return Metric("accuracy", positive_index)
        return Metric("average_precision" if class_count == 2 else "balanced_accuracy", positive_index)

    metric = Metric(name, positive_index)
    if metric.is_for_regression != (class_count is None):
        task = "regression" if class_count is None else "classification"
        raise UserError(f"--metric {name} does not apply to {task}. Choose another metric, or set --task.")
    try:
        predicted_values = y if class_count else np.clip(y, metric.get_min_prediction(y), None)
        metric._call_scorer(y, Predictions(predicted_values, np.eye(class_count)[y] if class_count else None))
    except ValueError as error:
        raise UserError(
            f"--metric {name} does not apply to this label: {' '.join(str(error).split())}"
        ) from None
    return metric
