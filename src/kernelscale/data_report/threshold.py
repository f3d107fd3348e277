"""Tune the decision threshold of a two-class model."""

import numpy as np

from kernelscale.data_report.metric import Metric, Predictions
from kernelscale.data_report.model.decision_rule import apply_threshold


def tune_threshold(metric: Metric, y: np.ndarray, probabilities: np.ndarray) -> float:
    """The best threshold on the positive class's probability. y: (n_rows,); `probabilities`: (n_rows, 2).

    The grid is coarse, to limit overfitting. It includes the prevalence, the optimum for balanced accuracy.
    """
    index = metric.positive_index
    assert index is not None
    prevalence = np.mean(y == index)
    thresholds = {
        float(f"{value:.2g}") for value in (*np.arange(1, 10) / 10, prevalence / 2, prevalence) if value
    }

    def compute_score(threshold: float) -> float:
        predictions = Predictions(apply_threshold(probabilities, threshold, index))
        return float(np.nan_to_num(metric.threshold_metric.compute_score(y, predictions), nan=-np.inf))

    # Among equal scores, `max` returns the threshold nearest to 0.5.
    return max(sorted(thresholds, key=lambda threshold: (abs(threshold - 0.5), threshold)), key=compute_score)
