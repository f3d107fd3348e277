"""A score on held-out rows, its confidence interval, and the paired test between two scores."""

import math
from functools import cached_property

import numpy as np
from scipy.special import stdtr
from scipy.stats import binomtest

from kernelscale.data_report.folds import assign_groups
from kernelscale.data_report.metric import Metric, Predictions
from kernelscale.report.estimates import estimate_mean
from kernelscale.report.paired_tests import compute_mcnemar_p_value, count_discordant_pairs

# A grouped jackknife works for any metric, at this many evaluations. A bootstrap needs hundreds.
JACKKNIFE_GROUP_COUNT = 10


class Score:
    """Accuracy has Wilson's interval and McNemar's test. Other metrics use the jackknife."""

    def __init__(self, metric: Metric, y: np.ndarray, predictions: Predictions) -> None:
        self.metric, self.y, self.predictions = metric, y, predictions
        self.value = metric.compute_score(y, predictions)

    @property
    def sort_value(self) -> float:
        return -math.inf if math.isnan(self.value) else self.value

    @property
    def is_correct(self) -> np.ndarray:
        """Of shape (n_rows,). Classification only."""
        return self.predictions.values == self.y

    def take_rows(self, row_count: int) -> Score:
        """The score of the first `row_count` rows."""
        return Score(self.metric, self.y[:row_count], self.predictions[:row_count])

    def compute_interval(self) -> tuple[float, float] | None:
        """The 95% interval, or None if the rows do not determine one."""
        if self.metric.name == "accuracy":
            return compute_wilson_interval(self.value, len(self.y))
        estimate = estimate_mean(self._pseudovalues)
        half_width = float(estimate.high - estimate.value)
        if not half_width > 1e-12 * abs(self.value):
            return None
        maximum = self.metric.compute_score(self.y, self._build_oracle_predictions())
        return self.value - half_width, float(np.fmin(self.value + half_width, maximum))

    def compute_p_value(self, other: Score) -> float:
        """The two-sided p-value of the difference from `other`, which has the same rows. 1 if undefined."""
        if self.metric.name == "accuracy":
            return compute_mcnemar_p_value(*count_discordant_pairs(self.is_correct, other.is_correct))
        differences = self._pseudovalues - other._pseudovalues
        standard_error = differences.std(ddof=1) / math.sqrt(len(differences))
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = abs(self.value - other.value) / standard_error
        return 1.0 if np.isnan(statistic) else float(2 * stdtr(len(differences) - 1, -statistic))

    @cached_property
    def _pseudovalues(self) -> np.ndarray:
        """Of shape (n_groups,)."""
        group_count = min(JACKKNIFE_GROUP_COUNT, len(self.y))
        groups = assign_groups(self.y, group_count, stratify=not self.metric.is_for_regression)
        masks = (groups != group for group in range(group_count))
        scores = np.array([self.metric.compute_score(self.y[mask], self.predictions[mask]) for mask in masks])
        return group_count * self.value - (group_count - 1) * scores

    def _build_oracle_predictions(self) -> Predictions:
        if self.predictions.probabilities is None:
            return Predictions(self.y)
        return Predictions(self.y, np.eye(self.predictions.probabilities.shape[1])[self.y])


def compute_wilson_interval(proportion: float, row_count: int) -> tuple[float, float]:
    low, high = binomtest(round(proportion * row_count), row_count).proportion_ci(method="wilson")
    return float(low), float(high)
