"""The L-BFGS correction of an approximate inverse Hessian.

The two-loop recursion is written as matrix products (Byrd, Nocedal and Schnabel, "Representations of
Quasi-Newton Matrices and Their Use in Limited Memory Methods", 1994), so it has no Python loop.
"""

from collections.abc import Callable

import numpy as np

HISTORY_SIZE = 60


class LbfgsHistory:
    """A ring buffer of steps s and gradient changes y. Vectors have shape (n_weights,)."""

    def __init__(self, n_weights: int):
        self._steps, self._gradient_changes = np.empty((2, HISTORY_SIZE, n_weights))
        self._products = np.empty(HISTORY_SIZE)  # sᵀy
        # The inverse of R, where R[i, j] = sᵢᵀyⱼ if pair i is not newer than pair j, and 0 otherwise.
        self._inverse = np.empty((HISTORY_SIZE, HISTORY_SIZE))
        self._pair_count = 0

    def clear(self) -> None:
        self._pair_count = 0

    def append_pair(self, step: np.ndarray, gradient_change: np.ndarray) -> None:
        """Replace the oldest pair if the buffer is full. A pair without positive curvature is ignored."""
        product = step @ gradient_change
        if not product > np.finfo(float).tiny:
            return
        index = self._pair_count % HISTORY_SIZE
        self._pair_count += 1
        used_slots = slice(min(self._pair_count, HISTORY_SIZE))
        self._steps[index], self._gradient_changes[index] = step, gradient_change
        inverse = self._inverse[used_slots, used_slots]
        inverse[index] = inverse[:, index] = 0
        inverse[:, index] = inverse @ (self._steps[used_slots] @ gradient_change) / -product
        self._products[index], inverse[index, index] = product, 1 / product

    def apply_inverse_hessian(
        self, vector: np.ndarray, solve_initial: Callable[[np.ndarray], np.ndarray] | None
    ) -> np.ndarray:
        """`solve_initial` applies the inverse Hessian to correct. None is a scaled identity."""
        if not self._pair_count:
            return solve_initial(vector) if solve_initial else vector
        used_slots = slice(min(self._pair_count, HISTORY_SIZE))
        steps, gradient_changes, inverse = (
            self._steps[used_slots],
            self._gradient_changes[used_slots],
            self._inverse[used_slots, used_slots],
        )
        alphas = inverse @ (steps @ vector)
        result = vector - alphas @ gradient_changes
        if solve_initial:
            result = solve_initial(result)
        else:
            newest_index = (self._pair_count - 1) % HISTORY_SIZE
            y = gradient_changes[newest_index]
            result *= self._products[newest_index] / (y @ y)
        return result + (self._products[used_slots] * alphas - gradient_changes @ result) @ inverse @ steps
