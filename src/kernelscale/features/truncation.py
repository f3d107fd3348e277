"""The best approximation of a given rank (Eckart and Young, 1936)."""

import numpy as np
from scipy.linalg import svd
from scipy.sparse.linalg import svds


def compute_low_rank_approximation(matrix: np.ndarray, rank: int, *, use_arpack: bool = False) -> np.ndarray:
    """The best rank-`rank` approximation of `matrix` (m, n), in the Frobenius and the spectral norm.

    With `use_arpack`, ARPACK computes only the leading singular triplets; otherwise LAPACK computes all.
    """
    max_rank = min(matrix.shape) - use_arpack
    if not 1 <= rank <= max_rank:
        raise ValueError(f"rank must be between 1 and {max_rank} for this matrix and method; got {rank}.")
    left_vectors, singular_values, right_vectors = (
        svds(matrix, k=rank, rng=0) if use_arpack else svd(matrix, full_matrices=False)
    )
    return (left_vectors[:, :rank] * singular_values[:rank]) @ right_vectors[:rank]
