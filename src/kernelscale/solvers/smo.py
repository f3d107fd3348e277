"""Sequential minimal optimisation (SMO), as a reference implementation in NumPy on a precomputed Gram matrix.

It maximises  D(α) = Σ α - ½ Σ α α y y K  subject to  0 ≤ α ≤ C  and  Σ α y = 0,  two variables at a time.
The residuals r = y - K (α y) are the gradient in β = α y: r[i] is the bias that puts row i on its margin.

Platt, "Sequential Minimal Optimization", 1998; Keerthi, Shevade, Bhattacharyya and Murthy, Neural
Computation, 2001; Fan, Chen and Lin, JMLR, 2005. The three rules share the stopping test of the last two
papers, so their update counts are comparable. The report shows this code at a width of 80 columns.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kernelscale.solvers.status import Status

# Replaces the zero curvature between duplicate rows, as in LIBSVM.
MIN_CURVATURE = 1e-12
# A step within rounding error of a bound sets the variable to that bound exactly.
BOUND_SNAP_RATIO = 1 - 1e-12


class DualState:
    """A feasible point: β = α y, with lower ≤ β ≤ upper and Σ β = 0."""

    def __init__(self, K: np.ndarray, y: np.ndarray, C: ArrayLike) -> None:
        self.K, self.diagonal = K, K.diagonal().copy()
        self.lower, self.upper = np.minimum(0, y * C), np.maximum(0, y * C)
        self.beta, self.r = np.zeros(len(y)), y.astype(float)
        self.objective = 0.0
        self.can_increase, self.can_decrease = y > 0, y < 0

    def find_maximal_violating_pair(self) -> tuple[int, int]:
        i = np.where(self.can_increase, self.r, -np.inf).argmax()
        j = np.where(self.can_decrease, self.r, np.inf).argmin()
        return int(i), int(j)

    def update_pair(self, i: int, j: int) -> None:
        """Increase β[i] and decrease β[j] by the optimal feasible step."""
        K, beta = self.K, self.beta
        slope = self.r[i] - self.r[j]
        curvature = max(K[i, i] + K[j, j] - 2 * K[i, j], MIN_CURVATURE)
        slack_i, slack_j = self.upper[i] - beta[i], beta[j] - self.lower[j]
        t = min(slope / curvature, slack_i, slack_j)

        clip_i = t > BOUND_SNAP_RATIO * slack_i
        clip_j = t > BOUND_SNAP_RATIO * slack_j
        beta[i] = self.upper[i] if clip_i else beta[i] + t
        beta[j] = self.lower[j] if clip_j else beta[j] - t
        for k in (i, j):
            self.can_increase[k] = beta[k] < self.upper[k]
            self.can_decrease[k] = beta[k] > self.lower[k]
        self.r -= t * (K[i] - K[j])
        self.objective += t * slope - t * t * curvature / 2


# The solver requests a pair only while the maximal violation exceeds tol.
type PairIterator = Iterator[tuple[int, int]]


def select_steepest_pairs(state: DualState, tol: float) -> PairIterator:
    """The maximal violating pair, which has the steepest slope."""
    while True:
        yield state.find_maximal_violating_pair()


def select_second_order_pairs(state: DualState, tol: float) -> PairIterator:
    """The same i, and the j with the largest slope² / curvature."""
    while True:
        i, _ = state.find_maximal_violating_pair()
        slope = np.maximum(state.r[i] - state.r, 0) * state.can_decrease
        curvature = state.diagonal[i] + state.diagonal - 2 * state.K[i]
        gain = slope * slope / np.maximum(curvature, MIN_CURVATURE)
        yield i, int(gain.argmax())


def select_platt_pairs(state: DualState, tol: float) -> PairIterator:
    """Examine all rows once, then the free rows until none changes."""
    r, is_up, is_low = state.r, state.can_increase, state.can_decrease
    bias, examine_all = 0.0, True
    while True:
        has_changed = False
        for i in np.flatnonzero(examine_all | is_up & is_low).tolist():
            is_increasing = r[i] > bias
            can_move = is_up[i] if is_increasing else is_low[i]
            if not can_move or abs(r[i] - bias) <= tol / 2:
                continue
            slope = (r[i] - r) * is_low if is_increasing else (r - r[i]) * is_up
            j = int((slope * (is_up & is_low)).argmax())
            if slope[j] <= tol / 2:
                # No free row violates with i: take the next row that does.
                # Platt starts this search at a random row.
                candidates = np.flatnonzero(slope > tol / 2)
                if not len(candidates):
                    continue
                position = np.searchsorted(candidates, i) % len(candidates)
                j = int(candidates[position])
            yield (i, j) if is_increasing else (j, i)
            free_indices = [k for k in (i, j) if is_up[k] and is_low[k]]
            bias = r[free_indices[0]] if free_indices else (r[i] + r[j]) / 2
            has_changed = True
        examine_all = not has_changed


RULES: dict[str, Callable[[DualState, float], PairIterator]] = {
    "platt": select_platt_pairs,
    "maximal_violating_pair": select_steepest_pairs,
    "second_order": select_second_order_pairs,
}


@dataclass(frozen=True)
class SMOSolution:
    """alpha: (n,). objectives, violations: (update_count + 1,), by update."""

    alpha: np.ndarray
    bias: float
    status: Status
    objectives: np.ndarray
    violations: np.ndarray

    @property
    def update_count(self) -> int:
        return len(self.objectives) - 1


def solve_dual(
    K: np.ndarray,
    y: np.ndarray,
    C: ArrayLike,
    rule: str = "second_order",
    tol: float = 1e-3,
    max_updates: int = 1_000_000,
) -> SMOSolution:
    """K: (n, n). y: (n,), with both -1 and +1. C > 0: a scalar or (n,)."""
    state = DualState(K, y, C)
    pairs = RULES[rule](state, tol)
    history = []
    while True:
        i, j = state.find_maximal_violating_pair()
        violation = state.r[i] - state.r[j]
        history.append((state.objective, violation))
        if violation <= tol or len(history) > max_updates:
            break
        state.update_pair(*next(pairs))

    is_free = state.can_increase & state.can_decrease
    bias = state.r[is_free if is_free.any() else [i, j]].mean()
    objectives, violations = np.transpose(history)
    status = Status.CONVERGED if violation <= tol else Status.ITERATION_LIMIT
    return SMOSolution(abs(state.beta), bias, status, objectives, violations)
