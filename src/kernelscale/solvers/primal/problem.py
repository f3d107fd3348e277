"""The inputs and the result of the primal solver.

It minimises  ½‖w‖² + Σᵢ Σₜ costₜᵢ · loss(marginₜᵢ − signₜᵢ · wᵀφ(xᵢ)),  where t indexes the loss terms of
row i. The argument of the loss is the slack. Classification has one term per row, with margin 1 and the label
as its sign. An ε-insensitive loss has two, with signs ±1 and margins ±y − ε.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from kernelscale.solvers.primal.losses import Loss
from kernelscale.solvers.status import Status


class LossTerms(NamedTuple):
    signed_cost: np.ndarray  # (n_terms, n_rows), sign · cost
    margin: np.ndarray | float  # broadcasts to (n_terms, n_rows)


class PrimalProblem(Protocol):
    """A formulation. It is evaluated tile by tile, so no array of shape (n_problems, n_samples) is needed."""

    @property
    def max_cost(self) -> float:
        """The largest cost of a row of weight 1."""

    @property
    def term_count(self) -> int:
        """The terms of a row must have equal costs, and at most one of them a positive slack."""

    @property
    def margin_width(self) -> float:
        """The scale of the negative slacks. Zero if every row has a loss unless it is fitted exactly."""

    @property
    def target_scale(self) -> float:
        """The typical magnitude of a decision value."""

    def build_terms(self, targets: np.ndarray, sample_weight: np.ndarray) -> LossTerms:
        """The loss terms of some rows. Both arguments have shape (n_rows,)."""


@dataclass(frozen=True)
class PrimalOptions:
    loss: Loss
    bias: float  # the value of the constant feature; 0 for no intercept
    tol: float  # on the duality gap, relative to the objective as clipped by `loss.max_violation`
    max_iter: int  # for each problem
    max_memory_bytes: float  # for each process


@dataclass(frozen=True)
class PrimalSolution:
    weights: np.ndarray  # (n_problems, n_components + 1); the last column is for the constant feature
    objective: np.ndarray  # (n_problems,)
    clipped_objective: np.ndarray  # (n_problems,), to which `tol` is relative
    gap: np.ndarray  # (n_problems,), the absolute duality gap
    iteration_counts: np.ndarray  # (n_problems,)
    status: Status  # the most severe of all problems


def require_finite(quantity_name: str, value: float) -> None:
    if not math.isfinite(value):
        raise ValueError(f"The {quantity_name} is {value}: X, sample_weight or C is too large. Rescale them.")
