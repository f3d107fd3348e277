"""The design matrix [basis(X) @ projection, bias], which is never materialised."""

import numpy as np

from kernelscale.features.factorization import Factorization, apply_projection

_MAX_SPARSE_DENSITY = 0.15


class DesignMatrix:
    """A feature map with a last, constant feature equal to `bias`, and the dtype of its basis values.

    An augmented basis row is [basis(x), 1], of length basis_size + 1. A feature row has length n_weights.
    """

    def __init__(
        self, factorization: Factorization, bias: float, dtype: type[np.floating], density: float = 1.0
    ):
        """`density` is the fraction of X that is stored."""
        self.factorization, self.bias, self.dtype = factorization, bias, dtype
        self.basis_size, self.n_weights = factorization.basis_size, factorization.n_components + 1
        # If `is_sparse`, tiles of basis values are CSR arrays.
        self.is_sparse = factorization.is_identity and density < _MAX_SPARSE_DENSITY
        self.density = density if self.is_sparse else 1.0
        self.row_bytes = self.basis_size * np.dtype(dtype).itemsize
        if self.is_sparse:
            self.row_bytes = 8 + int(16 * density * self.basis_size)  # values and indices
        self._augmented_projections: dict[np.dtype, np.ndarray] = {}

    def compute_basis_coef(self, weights: np.ndarray) -> np.ndarray:
        """Weights (k, n_weights) → coefficients of the augmented basis (k, basis_size + 1)."""
        return np.hstack(
            [self.factorization.compute_basis_coef(weights[:, :-1]), self.bias * weights[:, -1:]]
        )

    def project_sums(self, sums: np.ndarray) -> np.ndarray:
        """Sums of augmented basis rows (k, basis_size + 1) → sums of features (k, n_weights), in float64."""
        projection = self.factorization.projection
        projected_sums = sums[:, :-1] if projection is None else sums[:, :-1] @ projection
        return np.hstack([projected_sums, self.bias * sums[:, -1:]])

    def project_rows(self, rows: np.ndarray) -> np.ndarray:
        """Augmented basis rows (n_rows, basis_size + 1) → features (n_rows, n_weights). Overwrites `rows`."""
        rows[:, -1] *= self.bias
        projection = self.factorization.projection
        if projection is not None and rows.dtype not in self._augmented_projections:
            augmented_projection = np.zeros((self.basis_size + 1, self.n_weights), rows.dtype)
            augmented_projection[:-1, :-1], augmented_projection[-1, -1] = projection, 1
            self._augmented_projections[rows.dtype] = augmented_projection
        return apply_projection(rows, self._augmented_projections.get(rows.dtype))
