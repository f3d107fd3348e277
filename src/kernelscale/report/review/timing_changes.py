"""Detect timings that changed between two runs, relative to the other timings of the same result.

Durations depend on the machine and its load, so the log shift common to all timings is subtracted first.
Each metric, each slice and each cell is then tested, with a Bonferroni correction. Repeats do not measure
between-run variance (memory layout, other load), so a change must also exceed `MIN_CHANGE_FACTOR`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from kernelscale.report.claims import MIN_SPEEDUP

MIN_CHANGE_FACTOR = 1.5
FAMILYWISE_ERROR_RATE = 0.01
# Standard deviations of log seconds: the lower bound, and the value assumed for a single repeat.
MIN_LOG_STD, DEFAULT_LOG_STD = 0.03, 0.15

type ArrayIndex = tuple[int | slice, ...]


@dataclass(frozen=True)
class TimingChange:
    """`factor` is the ratio of the new duration to the old one at `index`; below 1 is a speedup."""

    index: ArrayIndex
    factor: float


def detect_timing_changes(timings: dict[str, tuple[np.ndarray, np.ndarray]]) -> dict[str, TimingChange]:
    """Return each metric's largest changed slice. `timings` holds (old, new) of shape (..., n_repeats)."""
    shifts, variances = {}, {}
    for name, (old_seconds, new_seconds) in timings.items():
        (old_mean, old_variance), (new_mean, new_variance) = (
            _compute_log_moments(old_seconds),
            _compute_log_moments(new_seconds),
        )
        if (shift := new_mean - old_mean).count():
            shifts[name], variances[name] = shift, np.ma.array(old_variance + new_variance, mask=shift.mask)
    if not shifts:
        return {}
    common_shift = _select_median(np.array([_select_median(shift.compressed()) for shift in shifts.values()]))
    slices = [
        (name, index) for name, shift in shifts.items() for index in _enumerate_slices(shift.shape[:-1])
    ]
    quantile = -ndtri(FAMILYWISE_ERROR_RATE / 2 / len(slices))

    changes: dict[str, TimingChange] = {}
    for name, index in slices:
        if name in changes or not (cell_count := shifts[name][index].count()):
            continue
        shift = _select_median(shifts[name][index].compressed() - common_shift)
        standard_error = np.sqrt(variances[name][index].sum()) / cell_count
        if abs(shift) > max(np.log(MIN_CHANGE_FACTOR), np.log(MIN_SPEEDUP) + quantile * standard_error):
            changes[name] = TimingChange(index, float(np.exp(shift)))
    return changes


def _compute_log_moments(seconds: np.ndarray) -> tuple[np.ma.MaskedArray, np.ma.MaskedArray]:
    """Return the mean log duration and its variance, of shape (..., 1), from (..., n_repeats)."""
    # Interference only adds time, so the slowest quarter of the repeats is discarded.
    repeat_count = seconds.shape[-1]
    log_seconds = np.ma.log(np.ma.masked_invalid(np.sort(seconds)[..., : repeat_count - repeat_count // 4]))
    valid_count = log_seconds.count(axis=-1, keepdims=True)
    deviations = log_seconds - (mean := log_seconds.mean(axis=-1, keepdims=True))
    cell_variance = np.ma.divide((deviations**2).sum(axis=-1, keepdims=True), valid_count - 1)
    # Few repeats can underestimate a variance, so the metric's mean variance is a lower bound.
    min_variance = max(cell_variance.mean() if cell_variance.count() else 0, MIN_LOG_STD**2)
    return mean, np.ma.divide(np.maximum(cell_variance.filled(DEFAULT_LOG_STD**2), min_variance), valid_count)


def _select_median(shifts: np.ndarray) -> float:
    """Return the median; for an even count, the middle element with the smaller magnitude."""
    sorted_shifts = np.sort(shifts)
    return min(sorted_shifts[(len(sorted_shifts) - 1) // 2], sorted_shifts[len(sorted_shifts) // 2], key=abs)


def _enumerate_slices(shape: tuple[int, ...]) -> Iterator[ArrayIndex]:
    """Yield the index of the whole array, then of its slices along each axis, then of its cells."""
    full_index: ArrayIndex = (slice(None),) * len(shape)
    yield full_index
    if len(shape) > 1:
        for axis, length in enumerate(shape):
            yield from ((*full_index[:axis], offset, *full_index[axis + 1 :]) for offset in range(length))
    if shape:
        yield from np.ndindex(shape)
