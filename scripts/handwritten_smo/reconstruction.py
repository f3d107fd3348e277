"""Our reconstruction of the simplified Platt loop of "2.7b SMO From Scratch". It is not that notebook's code.

We worked from a description: sweep all points in order; for a violator try the free point with the largest
error difference, then every other point; stop after `max_unchanged_sweeps` sweeps without change.
The rest is our choice: errors are computed when needed, and the pair's update, its bias and its minimum step
follow Platt's paper.
"""

import numpy as np


class SimplifiedPlatt:
    """K: (n_samples, n_samples). y: (n_samples,), -1 or +1."""

    def __init__(self, K: np.ndarray, y: np.ndarray, C: float, tol: float, min_step: float) -> None:
        self.K, self.y, self.C, self.tol, self.min_step = K, y, C, tol, min_step
        self.alpha, self.bias = np.zeros(len(y)), 0.0
        self.examination_count = self.attempt_count = self.update_count = 0

    def solve(self, max_unchanged_sweeps: int) -> None:
        unchanged_sweep_count = 0
        while unchanged_sweep_count < max_unchanged_sweeps:
            changed_count = sum(self.examine_row(i) for i in range(len(self.y)))
            unchanged_sweep_count = 0 if changed_count else unchanged_sweep_count + 1

    def compute_error(self, indices: int | np.ndarray) -> np.ndarray:
        return (self.K[indices] * (self.alpha * self.y)).sum(axis=-1) + self.bias - self.y[indices]

    def examine_row(self, i: int) -> bool:
        self.examination_count += 1
        error = self.compute_error(i)
        margin_residual = self.y[i] * error
        if not (
            (margin_residual < -self.tol and self.alpha[i] < self.C)
            or (margin_residual > self.tol and self.alpha[i] > 0)
        ):
            return False
        free_indices = np.flatnonzero((self.alpha > 0) & (self.alpha < self.C))
        if len(free_indices) and self.update_pair(
            i, int(free_indices[np.abs(self.compute_error(free_indices) - error).argmax()])
        ):
            return True
        return any(self.update_pair(i, j) for j in range(len(self.y)))

    def update_pair(self, i: int, j: int) -> bool:
        self.attempt_count += 1
        K, y, C, alpha = self.K, self.y, self.C, self.alpha
        if y[i] == y[j]:
            lower, upper = max(0, alpha[i] + alpha[j] - C), min(C, alpha[i] + alpha[j])
        else:
            lower, upper = max(0, alpha[j] - alpha[i]), min(C, C + alpha[j] - alpha[i])
        curvature = K[i, i] + K[j, j] - 2 * K[i, j]
        if lower >= upper or curvature <= 0:
            return False
        error_i, error_j = self.compute_error(i), self.compute_error(j)
        new_alpha_j = min(max(alpha[j] + y[j] * (error_i - error_j) / curvature, lower), upper)
        if abs(new_alpha_j - alpha[j]) < self.min_step * (new_alpha_j + alpha[j] + self.min_step):
            return False
        new_alpha_i = alpha[i] + y[i] * y[j] * (alpha[j] - new_alpha_j)
        for k, new_alpha in ((i, new_alpha_i), (j, new_alpha_j)):
            alpha[k] = 0 if new_alpha < 1e-8 else C if new_alpha > C - 1e-8 else new_alpha
        free_indices = [k for k in (i, j) if 0 < alpha[k] < C]
        self.bias -= float(np.mean([self.compute_error(k) for k in free_indices[:1] or (i, j)]))
        self.update_count += 1
        return True
