"""The dual problem of the hinge, restricted to the rows near a kink of the loss.

Once Newton's method has reduced the quadratic region to a few hundred rows, every other dual coefficient is
at a bound, and Newton would spend dozens of factorisations identifying the active set. The dual solver does
that on the Gram matrix of those rows, at a fraction of the cost.
"""

import numpy as np

from kernelscale.kernels.gram import StoredGram
from kernelscale.solvers.dual.cache import RowCache
from kernelscale.solvers.dual.problem import SolverOptions
from kernelscale.solvers.dual.state import SolverState, Subproblem
from kernelscale.solvers.dual.stored_block import solve_stored_block
from kernelscale.solvers.primal.boundary_rows import BoundaryRows, DualUpdate
from kernelscale.solvers.primal.design_matrix import DesignMatrix
from kernelscale.solvers.primal.row_gram import RowGram

_MAX_REFINEMENT_COUNT = 8
_MAX_ITERATIONS_PER_ROW = 200
_VIOLATION_PER_GAP = 6  # the KKT violation at which the gap is about 1, if the costs sum to 1


class RestrictedDual:
    """One problem's dual on a growing set of rows. `weights` (n_weights,) is Σ dual_coef · φ over all rows.

    The dual solver keeps the sum of its coefficients constant, whereas this problem has no such constraint.
    Variable 0, whose features are zero, absorbs the changes of that sum.
    """

    def __init__(
        self, design: DesignMatrix, weights: np.ndarray, loss_scale: float, dtype: type[np.floating]
    ):
        self.weights = weights
        self.update = DualUpdate(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))
        self._design, self._loss_scale = design, loss_scale
        self._blocks: list[BoundaryRows] = []
        self._gram = RowGram(design, dtype)

    @property
    def row_count(self) -> int:
        return len(self.update.dual_coef)

    def append_rows(self, blocks: list[BoundaryRows]) -> None:
        self._blocks += blocks
        block_updates = [
            (np.full(len(rows.dual_coef), rows.shard_index), rows.working_indices, rows.dual_coef)
            for rows in blocks
        ]
        self.update = DualUpdate(*map(np.concatenate, zip(self.update, *block_updates, strict=True)))

    def solve(self, max_gap: float) -> bool:
        """Reduce these rows' part of the duality gap to `max_gap`. False if that fails.

        The slacks are recomputed in float64 before each call to the dual solver, so a rounded Gram matrix
        slows convergence but does not change the result.
        """
        signed_cost = np.hstack([rows.signed_cost for rows in self._blocks])
        margin = np.hstack([rows.margin for rows in self._blocks])
        sign, cost = np.copysign(1.0, signed_cost), np.abs(signed_cost)
        gap, tol = np.inf, np.inf
        for _ in range(_MAX_REFINEMENT_COUNT):
            slack = margin - sign * self._compute_decisions()
            alpha = np.maximum(sign * self.update.dual_coef, 0)
            previous_gap, gap = gap, self._loss_scale * np.sum(cost * np.maximum(slack, 0) - alpha * slack)
            if gap <= max_gap:
                return True
            if gap > previous_gap / 2 and self._gram.values.dtype == np.float32:
                self._gram = RowGram(self._design, np.float64)
            tol = min(tol / 4, _VIOLATION_PER_GAP * max_gap / (self._loss_scale * cost[0].sum()))
            # A row's variable is that of its active term, or else of the term nearest to its kink.
            term = np.where(alpha > 0, np.inf, slack).argmax(axis=0), np.arange(self.row_count)
            gradient = (sign * slack)[term]
            # Terms with the same kink, as with epsilon=0, form one variable.
            bounds = np.where(sign * margin == (sign * margin)[term], signed_cost, 0)
            if not self._run_dual_solver(
                bounds.min(axis=0, initial=0), bounds.max(axis=0, initial=0), gradient, tol
            ):
                return False
        return False

    def _compute_decisions(self) -> np.ndarray:
        [basis_coef] = self._design.compute_basis_coef(self.weights[None])
        return np.concatenate([rows.basis @ basis_coef[:-1] for rows in self._blocks]) + basis_coef[-1]

    def _run_dual_solver(
        self, lower: np.ndarray, upper: np.ndarray, gradient: np.ndarray, tol: float
    ) -> bool:
        """Arrays have shape (n_rows,). Returns False if the solver reaches its iteration limit."""
        self._gram.append_blocks([rows.basis for rows in self._blocks])
        size, gram, scale = self.row_count + 1, self._gram.values, self._loss_scale
        total_range, previous_coef = (upper - lower).sum(), self.update.dual_coef
        # Dividing the objective by `loss_scale` leaves the bounds, and coefficients at a bound, unrounded.
        problem = Subproblem(
            np.arange(size),
            np.append(-total_range, lower),
            np.append(total_range, upper),
            np.append(0.0, previous_coef),
            np.append(0.0, gradient / scale),
        )
        state = SolverState(SolverOptions(), RowCache(0), 2 * gram.nbytes, _MAX_ITERATIONS_PER_ROW * size)
        error_bounds = np.finfo(float).eps * gram.diagonal()[:size].astype(float)
        solve_stored_block(StoredGram(gram, error_bounds), gram, problem, tol / scale, state)
        self.update = self.update._replace(dual_coef=problem.coefficients[1:])
        coef_deltas = scale * (self.update.dual_coef - previous_coef)
        block_deltas = np.split(
            coef_deltas, np.cumsum([len(rows.dual_coef) for rows in self._blocks[:-1]], dtype=int)
        )
        sums = sum(deltas @ rows.basis for deltas, rows in zip(block_deltas, self._blocks, strict=True))
        self.weights = self.weights + self._design.project_sums(np.append(sums, coef_deltas.sum())[None])[0]
        return state.remaining_iterations > 0
