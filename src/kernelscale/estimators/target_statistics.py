"""The location and the scale of regression targets, in memory or in a Dask array."""

from typing import NamedTuple

import numpy as np
lazy import dask

from kernelscale.features.training_set import Vector, is_dask_array

_MAX_SAMPLE_SIZE = 20_000
_OUTLIER_THRESHOLD, _MAX_VIOLATION = 10, 3  # in median absolute deviations
_MIN_RELATIVE_VIOLATION = 1e-6  # of the scale, so that rounding cannot prevent convergence


class TargetStatistics(NamedTuple):
    offset: float
    scale: float  # the mean of |y − offset| with outliers clipped, or 1 if that is 0
    max_violation: float  # see `Loss`


def compute_target_statistics(
    y: Vector, sample_weight: Vector, fit_intercept: bool, max_slope: float
) -> TargetStatistics:
    """Both arrays are (n_samples,). `max_slope` bounds the derivative of C · loss, and may be infinite.

    If it is finite, the optimum does not depend on the magnitude of outliers, so they are clipped. The offset
    is the weighted mean of y, clipped to its quartiles, or 0 without an intercept. Quantiles come from a
    fixed sample, which is all that a Dask array sends to the client.
    """
    total_weight, targets, weights = _sample_targets(y, sample_weight)
    center = offset = 0.0
    if fit_intercept:
        lower, center, upper = _compute_quantiles(targets, weights, [0.25, 0.5, 0.75])
    deviations = abs(targets - center)
    is_nonzero = deviations > 0
    # Ties are excluded, so that the median deviation is positive when most targets are equal.
    [nonzero_median_deviation] = _compute_quantiles(deviations[is_nonzero], weights[is_nonzero], [0.5])
    offset_limit = scale_limit = np.inf
    if max_slope < np.inf:
        [median_deviation] = _compute_quantiles(deviations, weights, [0.5])
        slopes = max_slope * total_weight * weights / weights.sum()
        max_prediction = _estimate_max_prediction(deviations, slopes)
        offset_limit = _OUTLIER_THRESHOLD * nonzero_median_deviation
        scale_limit = max(_OUTLIER_THRESHOLD * median_deviation, max_prediction) or max_slope
    if fit_intercept:
        shift = float((sample_weight * (y - center).clip(-offset_limit, offset_limit)).sum()) / total_weight
        offset = float(np.clip(center + shift, lower, upper))
    scale = float((sample_weight * abs(y - offset).clip(0, scale_limit)).sum()) / total_weight or 1.0
    max_violation = max(
        min(_MAX_VIOLATION * nonzero_median_deviation, scale_limit), _MIN_RELATIVE_VIOLATION * scale
    )
    return TargetStatistics(offset, scale, max_violation)


def _sample_targets(y: Vector, sample_weight: Vector) -> tuple[float, np.ndarray, np.ndarray]:
    """The total weight, and the targets and weights (sample_size,) of some rows of positive weight."""
    sample_size = min(len(y), _MAX_SAMPLE_SIZE)
    indices = np.sort(np.random.default_rng(0).choice(len(y), sample_size, replace=False))
    sample_arrays = sample_weight.sum(), y[indices], sample_weight[indices]
    total_weight, targets, weights = dask.compute(*sample_arrays) if is_dask_array(y) else sample_arrays
    if not weights.any():  # so few rows have a positive weight that all of them fit in memory
        targets, weights = np.asarray(y[sample_weight > 0]), np.asarray(sample_weight[sample_weight > 0])
    return float(total_weight), targets[weights > 0], weights[weights > 0]


def _compute_quantiles(values: np.ndarray, weights: np.ndarray, levels: list[float]) -> list[float]:
    """Weighted quantiles of `values` (sample_size,), or zeros if it is empty."""
    if not len(values):
        return [0.0] * len(levels)
    return np.quantile(values, levels, weights=weights, method="inverted_cdf").tolist()


def _estimate_max_prediction(deviations: np.ndarray, slopes: np.ndarray) -> float:
    """The largest t such that the `slopes` of the rows with `deviations` ≥ t sum to t or more.

    With features of norm 1, a row changes a prediction by at most its slope. Both arrays are (sample_size,).
    """
    order = np.argsort(-deviations)
    return float(np.minimum(deviations[order], slopes[order].cumsum()).max())
