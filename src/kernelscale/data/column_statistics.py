"""Outlier-resistant statistics of a numeric column."""

from typing import NamedTuple

import numpy as np

# The distance allowed from the central 98% of a column, as a multiple of that range.
OUTLIER_RANGE_FACTOR = 10


class ColumnStatistics(NamedTuple):
    """`mean` and `std` are computed after clipping to the bounds."""

    lower_bound: float
    upper_bound: float
    median: float
    mean: float
    std: float
    is_binary: bool


def compute_column_statistics(distinct_values: np.ndarray, counts: np.ndarray) -> ColumnStatistics:
    """`distinct_values` is sorted, and both arrays have shape (n_distinct,)."""
    total_count = counts.sum()
    tail_count = max(1, total_count // 100)
    ranks = [tail_count + 1, total_count / 2, max(total_count - tail_count, 1)]
    low, median, high = distinct_values[np.searchsorted(counts.cumsum(), ranks)]
    # Unclipped, one sentinel such as 999999 would dominate the standard deviation.
    margin = OUTLIER_RANGE_FACTOR * (high - low) if high > low else np.inf
    clipped_values = distinct_values.clip(low - margin, high + margin)
    magnitude = np.abs(clipped_values).max()  # Normalizing first prevents overflow in the squares.
    mean = np.average(clipped_values / magnitude, weights=counts)
    std = np.sqrt(np.average((clipped_values / magnitude - mean) ** 2, weights=counts))
    is_binary = list(distinct_values[:3]) == [0, 1]
    return ColumnStatistics(low - margin, high + margin, median, mean * magnitude, std * magnitude, is_binary)
