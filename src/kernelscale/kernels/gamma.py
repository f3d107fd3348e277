"""The value of gamma for "scale" and "auto"."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
lazy import dask.array as da

from kernelscale.utils.arrays import Matrix, as_matrix, as_sliceable
from kernelscale.utils.parallel import split_range

type Weights = np.ndarray | da.Array  # (n_samples,)
type BlockStatistic = Callable[[Matrix, np.ndarray], float]  # of a block of rows and their weights

_BLOCK_ELEMENT_COUNT = 2**16


def sum_over_blocks(statistic: BlockStatistic, X: Matrix, weights: np.ndarray) -> float:
    """Sum `statistic` over row blocks of X (n_samples, n_features) and `weights` (n_samples,)."""
    X = as_sliceable(X)
    if sparse.issparse(X):
        return statistic(X, weights)
    total = 0.0
    for block in split_range(X.shape[0], 1 + _BLOCK_ELEMENT_COUNT // X.shape[1]):
        total += statistic(as_matrix(X[block]), weights[block])
    return total


def resolve_gamma(
    gamma: float | str,
    X: Matrix,
    sample_weight: Weights | None = None,
    reduce_blocks: Callable[..., float] = sum_over_blocks,
) -> float:
    """`gamma` as a float, with `SVC`'s "scale" and "auto" for X of shape (n_samples, n_features).

    `sample_weight`, of shape (n_samples,), counts as repeated rows. A distributed X needs its own
    `reduce_blocks`, with the signature of `sum_over_blocks`.
    """
    if not isinstance(gamma, str):
        return float(gamma)
    n_samples, n_features = X.shape
    if gamma == "auto":
        return 1 / n_features
    if gamma != "scale":
        raise ValueError(f"gamma must be a number, 'scale' or 'auto', not {gamma!r}.")
    weights = np.broadcast_to(1.0, n_samples) if sample_weight is None else sample_weight
    weights = weights / (weights.sum() * n_features)
    mean = reduce_blocks(_sum_values, X, weights)
    variance = reduce_blocks(partial(_sum_squared_deviations, mean), X, weights)
    if not math.isfinite(variance):
        raise ValueError("The values of X are too large: their variance overflows. Rescale them.")
    is_constant = math.sqrt(variance) <= 1e-15 * abs(mean)
    return 1.0 if is_constant else float(1 / (n_features * variance))


def _sum_values(X: Matrix, weights: np.ndarray) -> float:
    if not isinstance(X, np.ndarray):
        return (np.repeat(weights, np.diff(X.indptr)) * X.data).sum()
    return np.einsum("ij,i->", X, weights)


def _sum_squared_deviations(mean: float, X: Matrix, weights: np.ndarray) -> float:
    if not isinstance(X, np.ndarray):
        nonzero_counts = np.diff(X.indptr)
        zero_weight = (weights * (X.shape[1] - nonzero_counts)).sum()
        return (np.repeat(weights, nonzero_counts) * (X.data - mean) ** 2).sum() + zero_weight * mean**2
    deviations = X - mean
    return (np.einsum("ij,ij->i", deviations, deviations) * weights).sum()
