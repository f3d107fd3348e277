"""Validation and reduction of Dask arrays, chunk by chunk. Import it lazily: Dask is optional."""

from collections.abc import Callable

import dask
import dask.array as da
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

from kernelscale.kernels.gamma import BlockStatistic, sum_over_blocks


def validate_matrix(X: da.Array) -> da.Array:
    """X (n_samples, n_features) in chunks of whole rows, each checked for NaN and infinity when computed."""
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, not {X.ndim}.")
    _require_dense(da.utils.meta_from_array(X))
    X = _compute_chunk_sizes(X)
    if 0 in X.shape:
        raise ValueError(f"X needs at least one row and one column, but its shape is {X.shape}.")
    return X.map_blocks(_validate_chunk, meta=np.empty((0, 0), X.dtype)).rechunk({1: -1})


def validate_sample_weight(sample_weight: ArrayLike, X: da.Array) -> da.Array:
    """Float64 weights of shape (n_samples,), chunked like the rows of X."""
    weights = align_with_rows(sample_weight, X, "sample_weight").astype(float)
    is_valid, has_positive = dask.compute((da.isfinite(weights) & (weights >= 0)).all(), (weights > 0).any())
    if not (is_valid and has_positive):
        raise ValueError("sample_weight must be finite, not negative, and not all zero.")
    return weights


def align_with_rows(values: ArrayLike, X: da.Array, input_name: str) -> da.Array:
    """`values`, of shape (n_samples,) and of any dtype, chunked like the rows of X."""
    array = as_array(values)
    if array.shape != X.shape[:1]:
        raise ValueError(
            f"{input_name} must have one value per row of X: shape {X.shape[:1]}, not {array.shape}."
        )
    # Explicit chunks: Dask cannot choose them for the object dtype.
    return array.rechunk(X.chunks[:1]) if isinstance(array, da.Array) else da.from_array(array, X.chunks[:1])


def as_array(values: ArrayLike) -> np.ndarray | da.Array:
    """A Dask array of NumPy chunks for a Dask array or series, and a NumPy array for other `values`."""
    if not dask.is_dask_collection(values):
        return np.asarray(values)
    array = _compute_chunk_sizes(da.asarray(values))
    # The chunks of a categorical or string series are pandas extension arrays.
    return array.map_blocks(np.asarray, meta=np.empty((0,) * array.ndim, array.dtype))


def map_chunks[Result](function: Callable[..., Result], *arrays: da.Array) -> list[Result]:
    """Compute `function` on each row chunk of `arrays`, which must have the same row chunks."""
    chunks = zip(*(array.to_delayed().ravel() for array in arrays), strict=True)
    return list(dask.compute(*(dask.delayed(function)(*chunk) for chunk in chunks)))


def sum_over_chunks(statistic: BlockStatistic, X: da.Array, weights: ArrayLike) -> float:
    """`sum_over_blocks` for X (n_samples, n_features) in a Dask array; `weights` is (n_samples,)."""
    aligned_weights = align_with_rows(weights, X, "sample_weight")
    return sum(map_chunks(lambda *chunk: sum_over_blocks(statistic, *chunk), X, aligned_weights))


def _validate_chunk(chunk: np.ndarray) -> np.ndarray:
    _require_dense(chunk)
    return check_array(chunk, input_name="X", ensure_min_samples=0, ensure_min_features=0)


def _require_dense(chunk: object) -> None:
    if sparse.issparse(chunk):
        raise ValueError(
            "X is a Dask array with sparse chunks, which is not supported. Pass a SciPy sparse matrix, or "
            "convert the chunks with X.map_blocks(lambda chunk: chunk.toarray())."
        )


def _compute_chunk_sizes(array: da.Array) -> da.Array:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array
