"""Find the metrics that differ between two results, with one comparison rule per metric kind."""

from dataclasses import dataclass

import numpy as np

from kernelscale.report.estimates import estimate_mean
from kernelscale.report.record import Metric, MetricKind
from kernelscale.report.results import Result
from kernelscale.report.review.timing_changes import ArrayIndex, detect_timing_changes

# Statistical values are stored to six digits.
STORAGE_RELATIVE_TOLERANCE = 1e-5


@dataclass(frozen=True)
class MetricChange:
    """A changed metric. `old_text` and `new_text` are its values at the `index` of maximum difference."""

    metric: str
    kind: MetricKind
    old_text: str
    new_text: str
    index: str = ""
    magnitude_text: str = ""


def compare_results(old_result: Result, new_result: Result) -> list[MetricChange]:
    """Return the changed metrics. Tolerances come from `old_result`, so increasing one masks no change."""
    changes, timings = [], {}
    for name, metric in (old_result.metrics | new_result.metrics).items():
        old_metric, new_metric = old_result.metrics.get(name), new_result.metrics.get(name)
        if (old_metric or metric).kind == metric.kind == "machine":
            continue
        if (
            old_metric is None
            or new_metric is None
            or _describe_shape(old_metric) != _describe_shape(new_metric)
        ):
            changes.append(
                MetricChange(
                    name,
                    (old_metric or metric).kind,
                    _describe_shape(old_metric),
                    _describe_shape(new_metric),
                )
            )
        elif metric.kind == "timing":
            timings[name] = (old_result[name].astype(float), new_result[name].astype(float))
        elif old_metric.values != new_metric.values:
            compare_values = _compare_exact if metric.kind == "exact" else _compare_statistical
            changes += compare_values(name, old_metric, old_result[name], new_result[name])
    for name, timing_change in detect_timing_changes(timings).items():
        old_summary, new_summary = (
            f"{np.nanmedian(sample[timing_change.index]):.3g} s" for sample in timings[name]
        )
        magnitude_text = f"{timing_change.factor:.2f}× relative to the other timings"
        changes.append(
            MetricChange(
                name, "timing", old_summary, new_summary, _format_index(timing_change.index), magnitude_text
            )
        )
    return changes


def _describe_shape(metric: Metric | None) -> str:
    """Describe the kind and shape, excluding the axis of seeds or repeats, whose length may differ."""
    if metric is None:
        return "absent"
    shape = np.shape(metric.values)[: -1 if metric.kind in ("statistical", "timing") else None]
    return f"{metric.kind}, {'×'.join(map(str, shape)) or 'one'} value{'s' * bool(shape)}"


def _compare_exact(
    name: str, metric: Metric, old_values: np.ndarray, new_values: np.ndarray
) -> list[MetricChange]:
    if "U" in (old_values.dtype.kind, new_values.dtype.kind):
        is_changed = distance = old_values.astype(str) != new_values.astype(str)
    else:
        is_changed = ~np.isclose(new_values, old_values, metric.rtol, metric.atol, equal_nan=True)
        distance = np.abs(new_values.astype(float) - old_values)
    if not is_changed.any():
        return []
    max_change_index = _find_largest_change(is_changed, distance)
    return [
        MetricChange(
            name,
            "exact",
            str(old_values[max_change_index]),
            str(new_values[max_change_index]),
            _format_index(max_change_index),
            _format_extent(is_changed),
        )
    ]


def _compare_statistical(
    name: str, metric: Metric, old_values: np.ndarray, new_values: np.ndarray
) -> list[MetricChange]:
    old_mean, new_mean = estimate_mean(old_values), estimate_mean(new_values)
    old_half_width, new_half_width = (
        np.nan_to_num(estimate.high - estimate.value) for estimate in (old_mean, new_mean)
    )
    tolerance = (
        old_half_width + new_half_width + metric.atol + STORAGE_RELATIVE_TOLERANCE * np.abs(old_mean.value)
    )
    distance = np.abs(new_mean.value - old_mean.value)
    is_changed = (distance > tolerance) | (np.isnan(old_mean.value) != np.isnan(new_mean.value))
    if not is_changed.any():
        return []
    max_change_index = _find_largest_change(is_changed, distance)
    old_text, new_text = (
        f"{estimate.value[max_change_index]:.6g} ± {half_width[max_change_index]:.2g}"
        for estimate, half_width in ((old_mean, old_half_width), (new_mean, new_half_width))
    )
    return [
        MetricChange(
            name,
            "statistical",
            old_text,
            new_text,
            _format_index(max_change_index),
            _format_extent(is_changed),
        )
    ]


def _find_largest_change(is_changed: np.ndarray, distance: np.ndarray) -> ArrayIndex:
    return tuple(map(int, np.unravel_index(np.argmax(np.where(is_changed, distance, -1)), is_changed.shape)))


def _format_index(array_index: ArrayIndex) -> str:
    if all(isinstance(component, slice) for component in array_index):
        return ""
    return (
        "["
        + ", ".join(":" if isinstance(component, slice) else str(component) for component in array_index)
        + "]"
    )


def _format_extent(is_changed: np.ndarray) -> str:
    return f"{is_changed.sum()} of {is_changed.size} values" if is_changed.size > 1 else ""
