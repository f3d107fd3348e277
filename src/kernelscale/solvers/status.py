"""Why a solver stopped. Solvers print nothing: `estimators/convergence.py` formats the warning."""

from enum import IntEnum


class Status(IntEnum):
    """Ordered by severity, so that `max` summarises several solves."""

    CONVERGED = 0
    STALLED = 1  # float64 rounding prevents further progress
    ITERATION_LIMIT = 2
