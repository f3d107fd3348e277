"""Partition columns into dense and sparse ones by their content, whatever the container type."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from kernelscale.kernels.tiles import DOT_PRODUCT, L1_DISTANCE, Formula, Rows
from kernelscale.utils.arrays import Matrix, as_read_only, is_sparse, to_dense
from kernelscale.utils.jit import compile_cached

MIN_DENSE_FILL_RATIO = 0.35  # fraction of non-zeros above which the dense loop is faster
MIN_SPARSE_COLUMNS = 16
MAX_DENSIFIED_COLUMNS = 256


@dataclass(frozen=True)
class ColumnPartition:
    dense_columns: np.ndarray
    sparse_columns: np.ndarray

    @classmethod
    def from_matrix(cls, X: Matrix, formula: Formula) -> Self:
        """X has shape (n_rows, n_features), in the form that `as_matrix` returns."""
        row_count, column_count = X.shape
        is_dense = np.ones(column_count, bool)
        if column_count >= MIN_SPARSE_COLUMNS:
            nonzero_counts, max_magnitudes = np.zeros(column_count), np.zeros(column_count)
            if is_sparse(X):
                np.add.at(nonzero_counts, X.indices, 1.0)
                np.maximum.at(max_magnitudes, X.indices, np.abs(X.data))
            else:
                _compute_column_statistics(as_read_only(X), nonzero_counts, max_magnitudes)
            is_dense = nonzero_counts > MIN_DENSE_FILL_RATIO * row_count
            # Large values in sparse columns trigger the slow, cancellation-free path, so densify them.
            large_value_columns = np.flatnonzero(
                ~is_dense & (max_magnitudes > _get_large_value_threshold(formula))
            )
            max_densified_count = MAX_DENSIFIED_COLUMNS if is_sparse(X) else column_count
            is_dense[
                large_value_columns[
                    np.argsort(-max_magnitudes[large_value_columns], kind="stable")[:max_densified_count]
                ]
            ] = True
            if column_count - np.count_nonzero(is_dense) < MIN_SPARSE_COLUMNS:
                is_dense[:] = True
        return cls(is_dense.nonzero()[0], (~is_dense).nonzero()[0])

    @cached_property
    def column_indices(self) -> np.ndarray:
        """Each column's index among the sparse ones, or -1 minus its index among the dense ones."""
        indices = np.empty(len(self.dense_columns) + len(self.sparse_columns), np.int32)
        indices[self.dense_columns] = -1 - np.arange(len(self.dense_columns))
        indices[self.sparse_columns] = np.arange(len(self.sparse_columns))
        return indices

    def split_rows(self, X: Matrix, metric: int) -> Rows:
        """X has shape (n_rows, n_features), in the form that `as_matrix` returns."""
        row_count, sparse_count = X.shape[0], len(self.sparse_columns)
        indptr = np.zeros(row_count + 1, np.intp)
        if not sparse_count:
            dense = as_read_only(to_dense(X))
            return Rows(dense, indptr, np.empty(0, np.uint32), np.empty(0), np.zeros(row_count), 0)
        capacity = X.nnz if is_sparse(X) else _count_nonzeros(as_read_only(X))
        dense = np.zeros((row_count, len(self.dense_columns)))
        columns, values = np.empty(capacity, np.uint32), np.empty(capacity)
        if is_sparse(X):
            csr = X.indptr.astype(np.intp), X.indices.astype(np.uint32), as_read_only(X.data)
            _split_csr(*csr, self.column_indices, dense, indptr, columns, values)
        else:
            _split_dense(
                as_read_only(X), self.dense_columns, self.column_indices, dense, indptr, columns, values
            )
        columns, values = columns[: indptr[-1]], values[: indptr[-1]]
        norms = _compute_norms(indptr, values, metric == L1_DISTANCE)
        return Rows(as_read_only(dense), indptr, columns, values, norms, sparse_count)


def _get_large_value_threshold(formula: Formula) -> float:
    if formula.metric == DOT_PRODUCT or not formula.factor:
        return math.inf
    distance = 1e6 / abs(formula.factor)
    return distance if formula.metric == L1_DISTANCE else distance**0.5


# These functions fill output arrays: while it builds a returned tuple, Numba raises SystemError on Ctrl-C.
@compile_cached(allocates=False)
def _compute_column_statistics(X: np.ndarray, nonzero_counts: np.ndarray, max_magnitudes: np.ndarray) -> None:
    """X has shape (n_rows, n_features), and the outputs (n_features,)."""
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            magnitude = abs(X[row, column])
            nonzero_counts[column] += magnitude > 0
            max_magnitudes[column] = (
                magnitude if magnitude > max_magnitudes[column] else max_magnitudes[column]
            )


@compile_cached(allocates=False)
def _count_nonzeros(X: np.ndarray) -> int:
    count = 0
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            count += X[row, column] != 0
    return count


@compile_cached(allocates=False)
def _split_dense(
    X: np.ndarray,
    dense_columns: np.ndarray,
    column_indices: np.ndarray,
    dense: np.ndarray,
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """The last four arguments are outputs, shaped as the fields of `Rows`."""
    end = np.uintp(0)
    for row in range(len(X)):
        for index in range(len(dense_columns)):
            dense[row, index] = X[row, np.uintp(dense_columns[index])]
        for start in range(0, X.shape[1], 64):
            # A bit mask of the non-zeros is vectorised, whereas a branch per value is unpredictable.
            mask = np.uint64(0)
            for bit in range(min(64, X.shape[1] - start)):
                column = np.uintp(start + bit)
                mask |= np.uint64((X[row, column] != 0) & (column_indices[column] >= 0)) << np.uint64(bit)
            while mask:
                column = np.uintp(start) + trailing_zeros(mask)
                columns[end], values[end] = column_indices[column], X[row, column]
                end += np.uintp(1)
                mask &= mask - np.uint64(1)
        indptr[row + 1] = end


@compile_cached(allocates=False)
def _split_csr(
    csr_indptr: np.ndarray,
    csr_indices: np.ndarray,
    csr_data: np.ndarray,
    column_indices: np.ndarray,
    dense: np.ndarray,
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """The last four arguments are outputs, shaped as the fields of `Rows`."""
    end = 0
    for row in range(len(dense)):
        for entry in range(csr_indptr[row], csr_indptr[row + 1]):
            index = column_indices[csr_indices[entry]]
            if index < 0:
                dense[row, -1 - index] = csr_data[entry]
            else:
                columns[end], values[end] = index, csr_data[entry]
                end += 1
        indptr[row + 1] = end


@compile_cached(fastmath={"contract"})
def _compute_norms(indptr: np.ndarray, values: np.ndarray, is_l1: bool) -> np.ndarray:
    """Shape (n_rows,). Same rounding as the inner loops, so that each row's self-distance is zero."""
    norms = np.zeros(len(indptr) - 1)
    for row in range(len(norms)):
        total = 0.0
        for value in values[indptr[row] : indptr[row + 1]]:
            total += abs(value) * (1.0 if is_l1 else abs(value))
        norms[row] = total
    return norms
