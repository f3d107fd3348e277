"""Lloyd's algorithm on this package's thread pool.

scikit-learn's `KMeans` runs on OpenMP, which deadlocks in a forked child and ignores the deadline.
"""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from kernelscale.utils.arrays import Matrix, to_dense
from kernelscale.utils.parallel import map_blocks, split_range

_BLOCK_SIZE = 256


def compute_centroids(
    X: Matrix, sample_weight: np.ndarray | None, cluster_count: int, iteration_count: int
) -> np.ndarray:
    """Centroids (cluster_count, n_features) of X (n_samples, n_features), initialised at its first rows.

    `sample_weight`, of shape (n_samples,), must be positive.
    """
    n_samples = X.shape[0]
    weights = np.ones(n_samples) if sample_weight is None else sample_weight
    # Centring limits cancellation in the expanded squared distance.
    column_means = 0.0 if sparse.issparse(X) else X.mean(axis=0)
    X = X if sparse.issparse(X) else X - column_means
    centroids = to_dense(X[:cluster_count]).copy()
    for _ in range(iteration_count):
        assignments, squared_distances = _assign_clusters(X, centroids)
        # An empty cluster is assigned one of the rows farthest from their centroids.
        empty_clusters = np.setdiff1d(np.arange(cluster_count), assignments)
        assignments[np.argsort(-squared_distances, kind="stable")[: len(empty_clusters)]] = empty_clusters
        cluster_weights = np.bincount(assignments, weights, cluster_count)
        averaging_entries = weights / cluster_weights[assignments], (assignments, np.arange(n_samples))
        cluster_means = to_dense(sparse.csr_array(averaging_entries, shape=(cluster_count, n_samples)) @ X)
        np.copyto(centroids, cluster_means, where=cluster_weights[:, None] > 0)
    return centroids + column_means


def _assign_clusters(X: Matrix, centroids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index of each row's nearest centroid and the squared distance to it, both (n_samples,)."""
    scaled_centroids, squared_norms = (
        np.multiply(centroids.T, -2, order="C"),
        row_norms(centroids, squared=True),
    )
    assignments, squared_distances = np.empty(X.shape[0], np.intp), row_norms(X, squared=True)

    def assign_block(block: slice) -> None:
        partial_distances = X[block] @ scaled_centroids
        partial_distances += squared_norms
        assignments[block] = nearest_indices = partial_distances.argmin(axis=1)
        squared_distances[block] += partial_distances[np.arange(len(nearest_indices)), nearest_indices]

    map_blocks(assign_block, split_range(X.shape[0], _BLOCK_SIZE))
    return assignments, squared_distances
