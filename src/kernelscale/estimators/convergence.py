"""The convergence warning and the `verbose` output of every estimator."""

import warnings
from pathlib import Path

from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from kernelscale.solvers.status import Status

_HINTS_BY_STATUS = {
    Status.STALLED: "The problem is too ill-conditioned for float64. Scale",
    Status.ITERATION_LIMIT: "The iteration limit was reached. Increase max_iter, or scale",
}


def warn_if_not_converged(estimator: BaseEstimator, status: Status, criterion: str, value: float) -> None:
    """`criterion` names the quantity that `estimator.tol` bounds, and `value` is its final value."""
    if status is not Status.CONVERGED:
        warnings.warn(
            f"{type(estimator).__name__} stopped at {criterion} {value:.3g} > tol={estimator.tol:g}. "
            f"{_HINTS_BY_STATUS[status]} the columns of X (for instance with StandardScaler), decrease C, "
            "or increase tol.",
            ConvergenceWarning,
            skip_file_prefixes=(str(Path(__file__).parents[1]),),
        )


def print_progress(estimator: BaseEstimator, message: str) -> None:
    print(f"[{type(estimator).__name__}] {message}", flush=True)
