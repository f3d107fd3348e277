"""Points in float32, with a bound on the error of their kernel values."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit

from kernelscale.kernels.points import Points
from kernelscale.kernels.tiles import (
    COLUMN_BLOCK_SIZE,
    DOT_PRODUCT,
    EXPANDED_DISTANCE,
    L1_DISTANCE,
    SQUARED_DISTANCE,
    Rows,
)
from kernelscale.utils.arrays import as_read_only
from kernelscale.utils.jit import compile_cached

UNIT_ROUNDOFF = 2.0**-24
_MIN_EXPANDED_COLUMNS, _MAX_EXPANDED_NORM = 96, 8.0
_MAX_NORM = 1e30  # larger norms can overflow float32


@dataclass(frozen=True)
class Float32Points(Points):
    dense_norms: np.ndarray  # (n_rows,): squared, or L1 for the L1 metric, like `rows.norms`

    @classmethod
    def from_points(cls, points: Points, center: np.ndarray) -> Self:
        """Subtract `center`, of shape (n_dense_columns,), and scale by the bandwidth, to avoid overflow."""
        metric, factor = points.formula.metric, points.formula.factor
        dense, indptr, columns, values, norms, sparse_column_count = points.rows
        scale = abs(factor) if metric == L1_DISTANCE else abs(factor) ** 0.5
        dense_float32, dense_norms = np.empty(dense.shape, np.float32), np.empty(len(dense))
        _convert_rows(
            dense, center * (metric != DOT_PRODUCT), scale, metric == L1_DISTANCE, dense_float32, dense_norms
        )
        with np.errstate(over="ignore"):
            values, norms = (values * scale).astype(np.float32), (norms * abs(factor)).astype(np.float32)
        rows = Rows(as_read_only(dense_float32), indptr, columns, values, norms, sparse_column_count)
        return cls(points.formula._replace(factor=float(np.sign(factor))), rows, dense_norms)

    def expand_distance_if_safe(self) -> Self:
        is_high_dimensional = (
            self.formula.metric == SQUARED_DISTANCE and self.rows.dense.shape[1] >= _MIN_EXPANDED_COLUMNS
        )
        return self.expand_distance() if is_high_dimensional and self.max_norm <= _MAX_EXPANDED_NORM else self

    def expand_distance(self) -> Self:
        """Compute ‖x - y‖² as ‖x‖² + ‖y‖² - 2 x·y: half the instructions, for a larger error bound."""
        with np.errstate(over="ignore"):
            rows = self.rows._replace(norms=(self.dense_norms + self.rows.norms).astype(np.float32))
        return type(self)(self.formula._replace(metric=EXPANDED_DISTANCE), rows, np.zeros(len(self)))

    @cached_property
    def max_norm(self) -> float:
        return float((self.dense_norms + self.rows.norms).max(initial=0))

    def bound_errors(self, other_points: Float32Points) -> np.ndarray:
        """Shape (n_rows,): a first-order, worst-case bound on the error of each row's kernel values."""
        metric, _, shift, degree, is_tanh = self.formula
        max_norm = max(self.max_norm, other_points.max_norm)
        if not max_norm < _MAX_NORM:
            return np.full(len(self), np.inf)
        if metric != DOT_PRODUCT:
            return self._distance_error_bounds
        with np.errstate(over="ignore"):
            max_value = np.float64(max_norm + abs(shift) + is_tanh) ** degree
            return (
                UNIT_ROUNDOFF
                * max(degree, 1)
                * max_value
                * (self._dense_term_count + self._sparse_term_counts)
            )

    @property
    def _dense_term_count(self) -> int:
        """The longest chain of roundings in a dense sum."""
        column_count = self.rows.dense.shape[1]
        return min(column_count, COLUMN_BLOCK_SIZE) + column_count // COLUMN_BLOCK_SIZE + 4

    @property
    def _sparse_term_counts(self) -> np.ndarray:
        return np.diff(self.rows.indptr) + 6

    @cached_property
    def _distance_error_bounds(self) -> np.ndarray:
        """For k = 2**-s. The other row needs no term: the larger its norm, the smaller k is.

        The error of a sum of m terms is m roundings of their total magnitude, which is s for the dense
        distance, and ln 2 * s * k <= 1 / e. Rounding rows at radius r adds 4 ln 2 * r * √s * k <= 1.43 r, and
        `exp2` at most 5 k. The error of the sparse distance, a difference of norms and products, is
        proportional to the norms.
        """
        radii = self.dense_norms if self.formula.metric == L1_DISTANCE else np.sqrt(self.dense_norms)
        bounds = 5 + self._dense_term_count / math.e + 1.43 * radii
        if self.formula.metric == EXPANDED_DISTANCE:
            bounds = 8 + (self._dense_term_count + self._sparse_term_counts) * _bound_norm_sums(
                self.rows.norms
            )
        elif self.rows.sparse_column_count:
            bounds += self._sparse_term_counts * _bound_norm_sums(self.rows.norms)
        return UNIT_ROUNDOFF * bounds


def _bound_norm_sums(norms: np.ndarray) -> np.ndarray:
    """For a row of norm a, the maximum of ln 2 * (a + b) * k over rows of any norm b; k <= 2**-(√a - √b)²."""
    return math.log(2) * (2.0 * norms + 1.04 * np.sqrt(norms) + 0.54)


@compile_cached(allocates=False, fastmath={"reassoc"})
def _convert_rows(
    dense: np.ndarray, center: np.ndarray, scale: float, is_l1: bool, out: np.ndarray, norms: np.ndarray
) -> None:
    """out = (dense - center) * scale, of shape (n_rows, n_dense_columns). Fills `norms` (n_rows,)."""
    for row in range(dense.shape[0]):
        norm = 0.0
        for column in range(dense.shape[1]):
            value = _standardize_value(dense[row, column], center[column], scale)
            out[row, column] = value
            norm += abs(value) if is_l1 else value * value
        norms[row] = norm


@njit(fastmath=False)
def _standardize_value(value: float, center: float, scale: float) -> float:
    """A separate function, so that the caller's reassociation flag does not apply to this subtraction."""
    return (value - center) * scale
