"""The dual solver's input and output types.

With signed coefficients β (α y in a classifier) and K the Gram matrix of `sample_indices`:

    maximize  linear_term·β - βᵀKβ / 2   subject to   Σ β = total,  lower <= β <= upper.

The gradient is linear_term - Kβ. The violation is the largest gradient among the variables that can increase
(LIBSVM's I_up) minus the smallest among those that can decrease (I_low); `tol` bounds it, as in LIBSVM.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kernelscale.solvers.status import Status


class DualProblem(NamedTuple):
    """Arrays have shape (n_variables,), with lower <= 0 <= upper.

    Adjacent variables of the same sample share their kernel values.
    """

    sample_indices: np.ndarray
    linear_term: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    total: float = 0.0


class InitialPoint(NamedTuple):
    """A warm start, feasible or not. Arrays have shape (n_variables,)."""

    coefficients: np.ndarray
    gradient: np.ndarray | None = None  # from `DualSolution.warm_start`, for the same linear term


@dataclass(frozen=True)
class Optimizations:
    """None of these changes the optimum; the report measures each one by disabling it."""

    screening: bool = True  # solve subproblems of the free and the most violating variables
    float32: bool = True  # search in float32, then verify in float64
    caching: bool = True  # store the rows of an expensive kernel
    merging: bool = True  # give duplicate samples one variable
    newton: bool = True  # Newton steps and deflation, when SMO converges slowly


class Progress(NamedTuple):
    iteration_count: int
    violation: float
    variable_count: int


@dataclass(frozen=True)
class SolverOptions:
    tol: float = 1e-3
    max_iterations: int | None = None  # None: 1,000 per variable, and at least ten million
    optimizations: Optimizations = field(default_factory=Optimizations)
    on_progress: Callable[[Progress], None] | None = None


class SolverStats(NamedTuple):
    violation: float  # in float64, rounding error included
    iteration_count: int
    evaluation_count: int  # kernel values computed


class DualSolution(NamedTuple):
    coefficients: np.ndarray  # (n_variables,)
    # Shape (n_variables,). From float32 kernel values, except within their error bound of the intercept.
    gradient: np.ndarray
    intercept: float
    status: Status
    stats: SolverStats
    warm_start: InitialPoint  # the warm start for a related problem on the same operator
