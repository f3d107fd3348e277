"""The recommended model's errors on the test rows, as aggregates that reveal no single row."""

import numpy as np
from matplotlib.ticker import MaxNLocator
from sklearn import metrics
from sklearn.calibration import calibration_curve

from kernelscale.data_report.metric import MIN_TEST_ROWS_PER_CLASS
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.records import (
    BinaryEvaluation,
    ClassEvaluation,
    ClassRecord,
    Curve,
    RegressionEvaluation,
)
from kernelscale.data_report.scores import Score

MAX_CURVE_POINTS = 200
MAX_CALIBRATION_BINS, MIN_ROWS_PER_CALIBRATION_BIN = 10, 10
HISTOGRAM_BIN_COUNT = 40


def evaluate_classes(data: PreparedData, score: Score, threshold: float | None) -> ClassEvaluation:
    """Classes that are absent from the training rows are listed last."""
    is_unseen, y_true = score.y < 0, score.y.copy()
    unseen_names, unseen_indices = np.unique(data.split.test.y[is_unseen].astype(str), return_inverse=True)
    y_true[is_unseen] = len(data.class_names) + unseen_indices
    class_names = data.class_names + unseen_names.tolist()
    matrix = metrics.confusion_matrix(y_true, score.predictions.values, labels=np.arange(len(class_names)))
    records = [
        ClassRecord(name, int(matrix[index].sum()), int(matrix[index, index]))
        for index, name in enumerate(class_names)
    ]
    return ClassEvaluation(
        classes=class_names,
        confusion_matrix=matrix.tolist(),
        measured_classes=[record for record in records if record.row_count >= MIN_TEST_ROWS_PER_CLASS],
        unmeasured_classes=[record for record in records if record.row_count < MIN_TEST_ROWS_PER_CLASS],
        binary=_evaluate_binary(data, score, threshold),
    )


def evaluate_regression(y_true: np.ndarray, y_pred: np.ndarray) -> RegressionEvaluation:
    """Both arguments have shape (n_test,). The bin edges are rounded, so they disclose no target value."""
    values = np.concatenate([y_true, y_pred])
    edges = np.asarray(MaxNLocator(HISTOGRAM_BIN_COUNT).tick_values(values.min(), values.max()))
    observed_values, predicted_values = np.split(values.clip(edges[0], edges[-1]), 2)
    counts = np.histogram2d(observed_values, predicted_values, bins=[edges, edges])[0]
    return RegressionEvaluation(
        mean_absolute_error=float(metrics.mean_absolute_error(y_true, y_pred)),
        root_mean_squared_error=float(metrics.root_mean_squared_error(y_true, y_pred)),
        bin_edges=edges.tolist(),
        counts=counts.astype(int).tolist(),
    )


def _evaluate_binary(data: PreparedData, score: Score, threshold: float | None) -> BinaryEvaluation | None:
    """None unless training has two classes, and both occur in the test rows."""
    positive_index, y, predictions = score.metric.positive_index, score.y, score.predictions
    if positive_index is None or not np.isin([0, 1], y).all():
        return None
    predictions, is_positive = predictions[y >= 0], y[y >= 0] == positive_index
    assert predictions.probabilities is not None
    positive_probabilities, is_predicted_positive = (
        predictions.probabilities[:, positive_index],
        predictions.values == positive_index,
    )
    precision, recall, _ = metrics.precision_recall_curve(is_positive, positive_probabilities)
    false_positive_rate, true_positive_rate, _ = metrics.roc_curve(is_positive, positive_probabilities)
    bin_count = np.clip(is_positive.sum() // MIN_ROWS_PER_CALIBRATION_BIN, 2, MAX_CALIBRATION_BINS)
    observed_values, predicted_values = calibration_curve(
        is_positive, positive_probabilities, n_bins=int(bin_count), strategy="uniform"
    )
    return BinaryEvaluation(
        positive_class=data.class_names[positive_index],
        threshold=threshold,
        prevalence=float(is_positive.mean()),
        precision=float(metrics.precision_score(is_positive, is_predicted_positive, zero_division=0)),
        recall=float(is_predicted_positive[is_positive].mean()),
        false_positive_rate=float(is_predicted_positive[~is_positive].mean()),
        average_precision=float(metrics.average_precision_score(is_positive, positive_probabilities)),
        roc_auc=float(metrics.auc(false_positive_rate, true_positive_rate)),
        precision_recall_curve=_subsample_curve(recall, precision),
        roc_curve=_subsample_curve(false_positive_rate, true_positive_rate),
        calibration_curve=_subsample_curve(predicted_values, observed_values),
    )


def _subsample_curve(x: np.ndarray, y: np.ndarray) -> Curve:
    """Select up to `MAX_CURVE_POINTS` points, evenly spaced by arc length. x and y: shape (n_points,)."""
    arc_lengths = np.concatenate([[0], np.hypot(np.diff(x), np.diff(y)).cumsum()])
    indices = np.unique(np.searchsorted(arc_lengths, np.linspace(0, arc_lengths[-1], MAX_CURVE_POINTS)))
    return Curve(x[indices].round(4).tolist(), y[indices].round(4).tolist())
