"""The thresholds and tests that define the two studies' qualitative terms, shared by their claims."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernelscale.report.claims import Verdict, check_above, within
from kernelscale.report.estimates import Estimate, estimate_mean
from kernelscale.report.results import Results

# Fractions of the accuracy gap between the linear and the exact SVM.
MIN_RECOVERED_GAIN, MIN_CONVERGED_GAIN = 0.75, 0.95
# Accuracies count as equal within 0.005: the study calls a loss of 0.004 "comparable".
ACCURACY_TOLERANCE = 0.005


def estimate_difference(accuracy: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The mean paired difference. Both arrays have shape (..., n_seeds), and one split per seed."""
    return estimate_mean(np.subtract(accuracy, baseline))


def check_more_accurate(accuracy: ArrayLike, than: ArrayLike) -> Verdict:
    return check_above(estimate_difference(accuracy, than), 0)


def estimate_recovered_gain(results: Results, accuracy: np.ndarray) -> Estimate:
    """The fraction of the exact SVM's gain over the linear one that `accuracy`, (n_seeds,), recovers."""
    linear_accuracy, exact_accuracy = (
        results["headline"][f"{name}/accuracy"] for name in ("linear", "exact")
    )
    return estimate_mean((accuracy - linear_accuracy) / (exact_accuracy - linear_accuracy))


def check_order(exponent: Estimate, min_order: float, max_order: float, step: float = 1.0) -> Verdict:
    """Holds if `exponent` is in [`min_order` - `step` / 2, `max_order` + `step` / 2]."""
    return within(exponent, min_order - step / 2, max_order + step / 2)


def matches_published_digits(value: Any, published: Any, format_spec: str) -> bool:
    """Whether `value` and `published` format to the same strings under `format_spec`."""
    pairs = zip(np.ravel(value), np.ravel(published), strict=True)
    return all(f"{actual:{format_spec}}" == f"{expected:{format_spec}}" for actual, expected in pairs)


def check_order_of_magnitude(gain: Estimate, min_exponent: int) -> Verdict:
    """Holds if the power of ten nearest to the gain is at least 10 ** `min_exponent`."""
    return check_above(gain, 10 ** (min_exponent - 0.5))
