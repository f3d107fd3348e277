"""Point estimates with intervals. Samples have shape (..., n_repeats), and estimates shape (...)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

CONFIDENCE_LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """Scalars, or arrays of equal shape. The bounds are NaN if the interval is undefined."""

    value: Any
    low: Any
    high: Any

    def __getitem__(self, index: Any) -> Estimate:
        return Estimate(self.value[index], self.low[index], self.high[index])


def estimate_mean(samples: ArrayLike) -> Estimate:
    """Return the mean, with Student's t confidence interval."""
    samples = np.asarray(samples, dtype=float)
    sample_count, mean = samples.shape[-1], samples.mean(axis=-1)
    standard_error = samples.std(axis=-1, ddof=1) / np.sqrt(sample_count) if sample_count > 1 else np.nan
    half_width = stdtrit(sample_count - 1, (1 + CONFIDENCE_LEVEL) / 2) * standard_error
    return Estimate(mean, mean - half_width, mean + half_width)


def estimate_median(samples: ArrayLike) -> Estimate:
    """Return the median, with the minimum and maximum as its interval."""
    samples = np.asarray(samples, dtype=float)
    return Estimate(np.median(samples, axis=-1), samples.min(axis=-1), samples.max(axis=-1))


def estimate_ratio(numerator: ArrayLike, denominator: ArrayLike) -> Estimate:
    """Return the geometric mean of paired ratios. An operand with fewer repeats uses its median."""
    operands = [np.asarray(operand, dtype=float) for operand in (numerator, denominator)]
    repeat_count = max(operand.shape[-1] for operand in operands)
    numerators, denominators = (
        operand if operand.shape[-1] == repeat_count else np.median(operand, axis=-1, keepdims=True)
        for operand in operands
    )
    log_ratio = estimate_mean(np.log(numerators / denominators))
    return Estimate(np.exp(log_ratio.value), np.exp(log_ratio.low), np.exp(log_ratio.high))


def exponent(x: ArrayLike, samples: ArrayLike) -> Estimate:
    """Estimate p in samples ∝ x^p from one log-log slope per seed. `samples`: (len(x), n_seeds)."""
    log_x = np.log(np.asarray(x, dtype=float))
    log_x -= log_x.mean()
    return estimate_mean((log_x[:, None] * np.log(samples)).sum(axis=0) / (log_x**2).sum())
