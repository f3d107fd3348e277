"""The time budget of a run, its division into stages, and its enforcement."""

import math
from collections.abc import Callable

from kernelscale.data_report.clock import get_compilation_seconds, get_work_time
from kernelscale.utils.deadline import DeadlineExceeded, check_deadline, limit_time

# Compilation cannot be cancelled, and large inputs call functions that the first fits do not. This factor on
# the compilation time adds a machine-dependent margin for a compilation that starts near the deadline.
COMPILATION_COST_FACTOR = 1.15


class Budget:
    """`seconds` of time from now, capped by `parent`.

    Compilation is deducted only up to `max_compilation_seconds` seconds, so it cannot exhaust a stage.
    """

    def __init__(
        self, seconds: float, parent: Budget | None = None, *, max_compilation_seconds: float = 0.0
    ) -> None:
        self._deadline = get_work_time() + seconds
        self._parent = parent
        self._reserved_seconds = 0.0
        self._max_compilation_seconds = max_compilation_seconds
        self._initial_compilation_seconds = get_compilation_seconds()

    @property
    def root(self) -> Budget:
        return self._parent.root if self._parent else self

    @property
    def compilation_seconds(self) -> float:
        return get_compilation_seconds() - self._initial_compilation_seconds

    @property
    def remaining_seconds(self) -> float:
        compilation_cost = COMPILATION_COST_FACTOR * self.compilation_seconds
        deducted_seconds = self._reserved_seconds + min(compilation_cost, self._max_compilation_seconds)
        remaining_seconds = max(0.0, self._deadline - get_work_time() - deducted_seconds)
        return min(remaining_seconds, self._parent.remaining_seconds) if self._parent else remaining_seconds

    def allocate_fraction(self, fraction: float) -> Budget:
        """Return a child budget of `fraction * remaining_seconds`. Unused time remains in the parent."""
        return Budget(fraction * self.remaining_seconds, self)

    def add_grace_period(self) -> Budget:
        """Return a budget of up to `2 * remaining_seconds`, since a cancelled fit has no partial result."""
        remaining_seconds, root = self.remaining_seconds, self.root
        return Budget(max(remaining_seconds, min(2 * remaining_seconds, root.remaining_seconds / 2)), root)

    def reserve_seconds(self, seconds: float) -> None:
        """Deduct `seconds` from this budget and its ancestors, for mandatory work that runs later."""
        self._reserved_seconds += seconds
        if self._parent:
            self._parent.reserve_seconds(seconds)

    def release_reservations(self) -> None:
        self._reserved_seconds = 0.0

    def run_with_deadline[T](self, function: Callable[[], T], timeout: float = math.inf) -> T:
        """Call `function`, which raises `DeadlineExceeded` after `timeout` or the remaining time.

        `limit_time` counts wall time, so a call that compiled before it timed out is retried.
        """
        while True:
            attempt_budget = Budget(timeout, self)
            try:
                with limit_time(attempt_budget.remaining_seconds):
                    check_deadline()
                    return function()
            except DeadlineExceeded:
                if not (attempt_budget.compilation_seconds and attempt_budget.remaining_seconds):
                    raise
