"""Nyström landmark selection.

Each strategy returns at most `landmark_count` rows of n_features, computed from a sample of bounded size.
"""

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.utils.multiclass import type_of_target

from kernelscale.features.base import MEMORY_ERROR_HINT
from kernelscale.features.kmeans import compute_centroids
from kernelscale.features.training_set import TrainingSet
from kernelscale.kernels.kernel import Kernel
from kernelscale.utils.arrays import Matrix
from kernelscale.utils.blas_threads import limit_blas_threads
from kernelscale.utils.parallel import map_blocks, split_range
from kernelscale.utils.resources import require_memory
lazy from kernelscale.features.support_vectors import find_support_vectors

_KMEANS_ITERATION_COUNT = 5
_PROPOSAL_COUNT = 128
_MIN_RESIDUAL_VARIANCE = 1e-10
_ELIMINATION_BLOCK_SIZE = 640


def select_uniform_landmarks(
    data: TrainingSet, landmark_count: int, kernel: Kernel, rng: np.random.RandomState
) -> Matrix:
    return data.draw_sample(landmark_count, rng).X


def select_kmeans_landmarks(
    data: TrainingSet, landmark_count: int, kernel: Kernel, rng: np.random.RandomState
) -> Matrix:
    """Centroids after a few iterations of Lloyd's algorithm (Zhang, Tsang and Kwok, 2008)."""
    sample = data.draw_sample(max(10_000, 10 * landmark_count), rng)
    sample_size, n_features = sample.X.shape
    if sample_size <= landmark_count:
        return sample.X
    allocation_name = f"{landmark_count:,} dense centroids of {n_features:,} columns"
    require_memory(4 * 8 * landmark_count * n_features, allocation_name, MEMORY_ERROR_HINT)
    return compute_centroids(sample.X, sample.sample_weight, landmark_count, _KMEANS_ITERATION_COUNT)


@limit_blas_threads()  # NumPy's and SciPy's BLAS thread pools would busy-wait against each other
def select_rpcholesky_landmarks(
    data: TrainingSet, landmark_count: int, kernel: Kernel, rng: np.random.RandomState
) -> Matrix:
    """Draw each landmark with probability proportional to its residual variance given the previous pivots.

    Randomly pivoted Cholesky (Chen, Epperly, Tropp and Webber, 2022). Pivots are proposed in batches and
    filtered by rejection sampling, which preserves their distribution and allows blocked matrix products
    (Epperly, Tropp and Webber, 2024).
    """
    X = data.draw_sample(max(5_000, 5 * landmark_count), rng).X
    sample_size = X.shape[0]
    allocation_name = f"Selecting {landmark_count:,} pivots among {sample_size:,} rows"
    require_memory(8 * sample_size * landmark_count, allocation_name, MEMORY_ERROR_HINT)
    operator, factor, residual_variances = (
        kernel.prepare(X),
        np.empty((landmark_count, sample_size)),
        np.ones(sample_size),
    )
    pivots: list[int] = []
    while len(pivots) < landmark_count and residual_variances.max() > _MIN_RESIDUAL_VARIANCE:
        factor_rows = factor[: len(pivots)]
        proposal_indices = rng.choice(
            sample_size, _PROPOSAL_COUNT, p=residual_variances / residual_variances.sum()
        )
        residual = kernel.compute_matrix(X[proposal_indices], X[proposal_indices])
        residual -= factor_rows[:, proposal_indices].T @ factor_rows[:, proposal_indices]
        accepted_indices, cholesky_factor = _filter_proposals(residual, landmark_count - len(pivots), rng)
        new_pivots = proposal_indices[accepted_indices]
        if len(new_pivots):
            rows = operator.compute_matrix(X[new_pivots])
            _eliminate_in_place(rows, factor_rows[:, new_pivots].T, factor_rows, cholesky_factor)
            factor[len(pivots) : len(pivots) + len(new_pivots)] = rows
            residual_variances -= np.einsum("ij,ij->j", rows, rows)
            pivots.extend(new_pivots)
        residual_variances[proposal_indices[residual.diagonal() <= _MIN_RESIDUAL_VARIANCE]] = 0
        residual_variances[residual_variances <= _MIN_RESIDUAL_VARIANCE] = 0
    return X[pivots]


def _eliminate_in_place(
    rows: np.ndarray, multipliers: np.ndarray, factor_rows: np.ndarray, cholesky_factor: np.ndarray
) -> None:
    """Replace kernel rows by rows of the factor: cholesky_factor⁻¹ (rows − multipliers @ factor_rows).

    Shapes: rows (n_new, sample_size), multipliers (n_new, n_pivots), factor_rows (n_pivots, sample_size),
    cholesky_factor (n_new, n_new).
    """

    def eliminate_block(block: slice) -> None:
        residual = rows[:, block] - multipliers @ factor_rows[:, block]
        rows[:, block] = solve_triangular(cholesky_factor, residual, lower=True)

    map_blocks(eliminate_block, split_range(rows.shape[1], _ELIMINATION_BLOCK_SIZE))


def _filter_proposals(
    residual: np.ndarray, max_count: int, rng: np.random.RandomState
) -> tuple[list[int], np.ndarray]:
    """The accepted indices into `residual` (n_proposals, n_proposals), and their block's Cholesky factor."""
    thresholds = np.maximum(rng.random(len(residual)) * residual.diagonal(), _MIN_RESIDUAL_VARIANCE)
    cholesky_factor = np.zeros_like(residual)
    accepted_indices: list[int] = []
    for i, threshold in enumerate(thresholds):
        column = residual[i:, i] - cholesky_factor[i:] @ cholesky_factor[i]
        if column[0] > threshold and len(accepted_indices) < max_count:
            cholesky_factor[i:, i] = column / np.sqrt(column[0])
            accepted_indices.append(i)
    return accepted_indices, cholesky_factor[np.ix_(accepted_indices, accepted_indices)]


def select_support_landmarks(
    data: TrainingSet, landmark_count: int, kernel: Kernel, rng: np.random.RandomState
) -> Matrix:
    """k-means centroids of the support vectors of an exact fit on a sample."""
    if data.is_regression:
        raise ValueError(
            'landmarks="support" needs class labels, but y is a regression target. Use landmarks="kmeans".'
        )
    has_labels = data.y is not None and len(data.y) == data.X.shape[0]
    sample = data.draw_sample(max(10_000, 20 * landmark_count), rng) if has_labels else None
    if sample is None or sample.y is None:
        raise ValueError('landmarks="support" needs one label per row: call fit(X, y).')
    if type_of_target(np.repeat(np.unique(sample.y), 2)) == "continuous":
        raise ValueError(
            'landmarks="support" needs class labels, but y is continuous. Use landmarks="kmeans".'
        )
    if len(np.unique(sample.y)) < 2:
        return sample.X[:landmark_count]
    is_support = np.zeros(len(sample.y), bool)
    is_support[find_support_vectors(sample.X, sample.y, sample.sample_weight, kernel, data.C)] = True
    if is_support.sum() <= landmark_count:
        return sample.X[np.argsort(~is_support, kind="stable")[:landmark_count]]
    return select_kmeans_landmarks(TrainingSet(sample.X[is_support]), landmark_count, kernel, rng)


STRATEGIES = {
    "uniform": select_uniform_landmarks,
    "kmeans": select_kmeans_landmarks,
    "rpcholesky": select_rpcholesky_landmarks,
    "support": select_support_landmarks,
}
