"""The kernel operator injected into the solver: the Gram matrix in two precisions, and its row cache."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kernelscale.kernels.gram import ComputedGram, Gram, StoredGram
from kernelscale.kernels.operator import KernelOperator
from kernelscale.kernels.tiles import Rows
from kernelscale.solvers.dual.cache import RowCache
from kernelscale.solvers.dual.optimality import FLOAT64_EPSILON

MIN_SIZE_FOR_FLOAT32 = 300
MAX_FLOAT32_ERROR = 2e-3


@dataclass
class GramOperator:
    """Reusable across solves on the same samples. Not thread-safe: `clone` returns a copy for a thread."""

    sample_count: int
    float64: Gram
    float32: Gram | None  # None if its error bound is too large
    memory_limit: float  # bytes for stored kernel values
    rows: Rows | None = None  # the features, unless the matrix is precomputed
    cache: RowCache = field(init=False)

    def __post_init__(self) -> None:
        self.cache = RowCache(self.sample_count)

    @classmethod
    def from_matrix(cls, K: np.ndarray, memory_limit: float) -> Self:
        """K is C-ordered float64, of shape (n_samples, n_samples)."""
        return cls(
            len(K), StoredGram(K, _compute_error_bounds(np.abs(K.diagonal()) ** 0.5)), None, memory_limit
        )

    @classmethod
    def from_kernel(cls, operator: KernelOperator, memory_limit: float) -> Self:
        points, magnitudes = operator.points, operator.points.compute_magnitude_bounds()
        if magnitudes is not None and not magnitudes.max() < 1e75:
            raise ValueError(
                "The kernel's values overflow. Scale the columns of X, or decrease gamma or degree."
            )
        float64 = ComputedGram(
            points, _compute_error_bounds(np.ones(len(points)) if magnitudes is None else magnitudes)
        )
        float32 = None
        if len(points) >= MIN_SIZE_FOR_FLOAT32 and operator.float32_error <= MAX_FLOAT32_ERROR:
            float32 = ComputedGram(
                operator.points_float32, operator.points_float32.bound_errors(operator.points_float32)
            )
        return cls(len(points), float64, float32, memory_limit, points.rows)

    @property
    def evaluation_count(self) -> int:
        return self.float64.evaluation_count + (self.float32.evaluation_count if self.float32 else 0)

    def clone(self) -> Self:
        """Shares the data, with new counters and an empty cache."""
        return replace(self, float64=self.float64.clone(), float32=self.float32 and self.float32.clone())


def _compute_error_bounds(magnitudes: np.ndarray) -> np.ndarray:
    """Float64 rounding error bounds, per row, so that one outlier does not dominate every bound."""
    return FLOAT64_EPSILON * magnitudes.max() * magnitudes
