"""Class probabilities from decision values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_expit, softmax

from kernelscale.utils.jit import compile_cached

_MIN_STANDARD_DEVIATION = 1e-9  # a smaller standard deviation of the scores is rounding error
_MAX_ITERATIONS = 200
_RIDGE = 1e-12  # keeps the Hessian invertible when the scores are constant
_MIN_LOSS_DECREASE = 1e-12


@dataclass(frozen=True)
class SigmoidCalibrator:
    """Platt scaling of each class against the rest, normalized over the classes.

    `scores` are the values of `decision_function`: (n_samples,) for two classes, else (n_samples, n_classes).
    """

    slopes: np.ndarray  # (1,) for two classes, else (n_classes,)
    intercepts: np.ndarray  # same shape

    @classmethod
    def from_scores(cls, scores: np.ndarray, labels: np.ndarray, sample_weight: np.ndarray | None) -> Self:
        """`labels` (class indices) and `sample_weight` have shape (n_samples,)."""
        weights = np.ones(len(labels)) if sample_weight is None else np.array(sample_weight, float)
        columns = [(1, scores)] if scores.ndim == 1 else enumerate(scores.T)
        parameters = [
            _fit_sigmoid(np.array(column, float), labels == label, weights) for label, column in columns
        ]
        return cls(*np.array(parameters).T.copy())

    def predict_proba(self, scores: np.ndarray) -> np.ndarray:
        """Shape (n_samples, n_classes); each row sums to one."""
        logits = scores * self.slopes + self.intercepts
        return softmax(log_expit(np.column_stack([-logits, logits]) if logits.ndim == 1 else logits), axis=1)


# A search fits one sigmoid per fold, candidate and class, in threads. scikit-learn's equivalent is private,
# and its Python optimizer loop holds the GIL.
@compile_cached(error_model="numpy")
def _fit_sigmoid(scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The slope and the intercept, by damped Newton steps on Platt's smoothed targets. Shapes are (n,)."""
    total_weight = positive_weight = mean = variance = 0.0
    for i in range(len(scores)):
        total_weight += weights[i]
        positive_weight += weights[i] * is_positive[i]
        mean += weights[i] * scores[i]
    mean, negative_weight = mean / total_weight, max(total_weight - positive_weight, 0.0)
    for i in range(len(scores)):
        variance += weights[i] * (scores[i] - mean) ** 2 / total_weight
    # Standardization conditions the Hessian when a small C makes `scores` nearly constant.
    standard_deviation = max(np.sqrt(variance), _MIN_STANDARD_DEVIATION)
    positive_target = (positive_weight + 1) / (positive_weight + 2)
    negative_target = 1 / (negative_weight + 2)

    slope, intercept = 0.0, np.log((positive_weight + 1) / (negative_weight + 1))
    best_loss, slope_step, intercept_step = np.inf, 0.0, 0.0
    for _ in range(_MAX_ITERATIONS):
        loss = slope_gradient = intercept_gradient = mixed_curvature = 0.0
        slope_curvature = intercept_curvature = _RIDGE
        for i in range(len(scores)):
            x, weight = (scores[i] - mean) / standard_deviation, weights[i] / total_weight
            logit = (slope + slope_step) * x + intercept + intercept_step
            target, odds = positive_target if is_positive[i] else negative_target, np.exp(-abs(logit))
            loss += weight * (np.log1p(odds) + max(logit, 0.0) - target * logit)
            residual = weight * ((1.0 if logit > 0 else odds) / (1 + odds) - target)
            curvature = weight * odds / (1 + odds) ** 2
            slope_gradient, intercept_gradient = slope_gradient + residual * x, intercept_gradient + residual
            slope_curvature += curvature * x * x
            mixed_curvature += curvature * x
            intercept_curvature += curvature
        if not loss <= best_loss:
            slope_step, intercept_step = slope_step / 2, intercept_step / 2
            continue
        slope, intercept, best_loss = slope + slope_step, intercept + intercept_step, loss
        determinant = slope_curvature * intercept_curvature - mixed_curvature**2
        slope_step = (
            mixed_curvature * intercept_gradient - intercept_curvature * slope_gradient
        ) / determinant
        intercept_step = (
            mixed_curvature * slope_gradient - slope_curvature * intercept_gradient
        ) / determinant
        if not -(slope_step * slope_gradient + intercept_step * intercept_gradient) > _MIN_LOSS_DECREASE:
            break
    return slope / standard_deviation, intercept - slope * mean / standard_deviation
