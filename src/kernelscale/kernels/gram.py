"""The Gram matrix of the training samples: computed on demand, or stored."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Self

import numpy as np

from kernelscale.kernels.points import Points
from kernelscale.utils.arrays import as_read_only
from kernelscale.utils.jit import compile_cached
from kernelscale.utils.parallel import map_blocks, split_range


class Gram(ABC):
    """`rows` and `columns` are 1-D arrays of sample indices; `weights` has the shape of `rows`."""

    dtype: np.dtype
    cost: float  # the work of one value, in the unit of `Points.cost`
    error_bounds: np.ndarray  # (n_samples,): bounds the error of every kernel value in each row
    evaluation_count = 0

    @abstractmethod
    def fill_block(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        out: np.ndarray,
        out_rows: np.ndarray,
        first_column: int = 0,
    ) -> None:
        """out[out_rows, first_column : first_column + len(columns)] = K[rows, columns]."""

    @abstractmethod
    def compute_matvec(self, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """weights @ K[rows, columns], in float64."""

    def fill_symmetric(self, rows: np.ndarray, out: np.ndarray) -> None:
        """out[:len(rows), :len(rows)] = K[rows, rows]."""
        self.fill_block(rows, rows, out, np.arange(len(rows)))

    def compute_symmetric_matvec(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """weights @ K[rows, rows], in float64."""
        return self.compute_matvec(rows, rows, weights)

    def clone(self) -> Self:
        """A shallow copy whose `evaluation_count` is reset to 0."""
        cloned_gram = copy(self)
        cloned_gram.evaluation_count = 0
        return cloned_gram

    def materialize(self, samples: np.ndarray) -> StoredGram:
        """Store the matrix of `samples`, in that order.

        The result takes the same sample indices as `self`.
        """
        values, positions = (
            np.empty((len(samples), len(samples)), self.dtype),
            np.zeros(len(self.error_bounds), np.intp),
        )
        self.fill_symmetric(samples, values)
        positions[samples] = np.arange(len(samples))
        return StoredGram(values, self.error_bounds, positions)

    def bound_term_errors(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The error that each row can contribute to any entry of `compute_matvec`."""
        return np.abs(weights) * self.error_bounds[rows]


class ComputedGram(Gram):
    """Computed on demand. Adjacent duplicate indices, such as the two variables of a regression sample, are
    evaluated once.
    """

    def __init__(self, points: Points, error_bounds: np.ndarray) -> None:
        self.points, self.dtype, self.cost, self.error_bounds = (
            points,
            points.dtype,
            points.cost,
            error_bounds,
        )

    def fill_block(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        out: np.ndarray,
        out_rows: np.ndarray,
        first_column: int = 0,
    ) -> None:
        self.evaluation_count += len(rows) * len(columns)
        self.points.fill_block(rows, self.points, columns, out, out_rows, first_column)

    def compute_matvec(self, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        columns, inverse = collapse_duplicates(columns)
        self.evaluation_count += len(rows) * len(columns)
        products = self.points.compute_matvec(columns, self.points, rows, weights)
        return products if inverse is None else products[inverse]

    def fill_symmetric(self, rows: np.ndarray, out: np.ndarray) -> None:
        distinct_rows, inverse = collapse_duplicates(rows)
        # Expanding the matrix costs more than recomputing a few duplicates.
        if len(distinct_rows) > 0.75 * len(rows):
            distinct_rows, inverse = rows, None
        self.evaluation_count += self.points.count_symmetric_evaluations(len(distinct_rows))
        self.points.fill_symmetric(distinct_rows, out)
        if inverse is not None:
            _expand_duplicates(out, inverse)

    def compute_symmetric_matvec(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        self.evaluation_count += self.points.count_symmetric_evaluations(len(rows))
        return self.points.compute_symmetric_matvec(rows, weights)


class StoredGram(Gram):
    """A C-ordered matrix: a precomputed kernel, or the rows of a cache. `positions` maps indices to it."""

    def __init__(
        self, values: np.ndarray, error_bounds: np.ndarray, positions: np.ndarray | None = None
    ) -> None:
        self._positions = positions
        self.values, self.dtype, self.cost, self.error_bounds = values, values.dtype, 0.0, error_bounds

    def fill_block(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        out: np.ndarray,
        out_rows: np.ndarray,
        first_column: int = 0,
    ) -> None:
        values, rows, columns = (
            as_read_only(self.values),
            self._get_positions(rows),
            self._get_positions(columns),
        )
        map_blocks(
            lambda block: _gather_block(values, rows[block], columns, out, out_rows[block], first_column),
            split_range(len(rows), 1 + 2**16 // (len(columns) + 1)),
        )

    def compute_matvec(self, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        products = np.zeros(self.values.shape[1])
        accumulate_rows_in_parallel(
            as_read_only(self.values), self._get_positions(rows), weights, 0, products
        )
        return products[self._get_positions(columns)]

    def _get_positions(self, indices: np.ndarray) -> np.ndarray:
        return indices if self._positions is None else self._positions[indices]


def collapse_duplicates(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """`indices` without adjacent duplicates, and the inverse index array (None if no index repeats)."""
    is_run_start = indices[1:] != indices[:-1]
    if is_run_start.all():
        return indices, None
    is_run_start = np.concatenate([[True], is_run_start])
    return indices[is_run_start], is_run_start.cumsum() - 1


def accumulate_rows_in_parallel(
    values: np.ndarray, rows: np.ndarray, weights: np.ndarray, first_column: int, out: np.ndarray
) -> None:
    """`accumulate_rows`, with the columns split over threads."""
    map_blocks(
        lambda block: accumulate_rows(values, rows, weights, first_column + block.start, out[block]),
        split_range(len(out), max(2048, 2**20 // (len(rows) + 1))),
    )


@compile_cached(allocates=False)
def _expand_duplicates(K: np.ndarray, inverse: np.ndarray) -> None:
    """K[:n, :n] = K[inverse][:, inverse], in place: backwards, since inverse[i] <= i."""
    for row in range(len(inverse) - 1, -1, -1):
        source, destination = K[inverse[row]], K[row]
        for column in range(len(inverse) - 1, -1, -1):
            destination[np.uintp(column)] = source[np.uintp(inverse[np.uintp(column)])]


@compile_cached(allocates=False)
def _gather_block(
    values: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
    out_rows: np.ndarray,
    first_column: int,
) -> None:
    """out[out_rows, first_column:][:, :len(columns)] = values[rows][:, columns]."""
    for index in range(len(rows)):
        source, destination = values[rows[index]], out[out_rows[index], first_column:]
        for column in range(len(columns)):
            destination[column] = source[np.uintp(columns[column])]


@compile_cached(allocates=False)
def accumulate_rows(
    values: np.ndarray, rows: np.ndarray, weights: np.ndarray, first_column: int, out: np.ndarray
) -> None:
    """out += weights @ values[rows, first_column : first_column + len(out)], as four memory streams."""
    for index in range(0, len(rows) - 3, 4):
        a, b = values[rows[index], first_column:], values[rows[index + 1], first_column:]
        c, d = values[rows[index + 2], first_column:], values[rows[index + 3], first_column:]
        weight_a, weight_b = weights[index], weights[index + 1]
        weight_c, weight_d = weights[index + 2], weights[index + 3]
        for k in range(len(out)):
            out[k] += (weight_a * a[k] + weight_b * b[k]) + (weight_c * c[k] + weight_d * d[k])
    for index in range(len(rows) // 4 * 4, len(rows)):
        a, weight_a = values[rows[index], first_column:], weights[index]
        for k in range(len(out)):
            out[k] += weight_a * a[k]
