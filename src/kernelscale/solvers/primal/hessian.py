"""The factorised approximation of one problem's Hessian."""

import numpy as np

from kernelscale.features.triangular_blas import factorize_cholesky, solve_cholesky
from kernelscale.solvers.primal.problem import require_finite

# A sampled Hessian underestimates the curvature in some directions, where a ridge of 1 would overshoot.
_SAMPLED_RIDGE = 2.0


class Hessian:
    """ridge · I + scale · gram. Only the upper triangle of `gram` (n_weights, n_weights) is read.

    `gram` is either exact, the sum over the rows in the quadratic region of the loss, or sampled, the mean
    over a sample of all rows.
    """

    def __init__(self) -> None:
        self.gram: np.ndarray | None = None
        self.is_sampled = False
        self.scale = 0.0
        self.needs_float64 = False  # set once rounding has made the matrix indefinite
        self._factor = np.empty((0, 0))

    def factorize_matrix(self, gram: np.ndarray, scale: float, is_sampled: bool) -> None:
        self.gram, self.scale, self.is_sampled = gram, scale, is_sampled
        if self._factor.shape != gram.shape or self._factor.dtype != gram.dtype:
            self._factor = np.empty_like(gram)
        factor, ridge = self._factor, _SAMPLED_RIDGE if is_sampled else 1.0
        while True:
            np.multiply(gram, scale, out=factor)
            rounding_error = float(np.finfo(gram.dtype).eps * factor.diagonal().max())
            require_finite("Hessian diagonal", rounding_error)
            factor.flat[:: len(factor) + 1] += ridge
            if factorize_cholesky(factor):
                return
            # The rounding error exceeds the ridge. A larger ridge still gives a descent direction.
            self.needs_float64 = True
            ridge = 10 * max(ridge, rounding_error)

    def solve(self, vector: np.ndarray) -> np.ndarray:
        """The inverse Hessian times `vector` (n_weights,)."""
        return solve_cholesky(self._factor, vector)
