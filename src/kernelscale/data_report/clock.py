"""A monotonic clock that excludes Numba's compilation and cache loading time.

A warm-up fit cannot replace it: larger inputs compile functions that a small fit never calls.
"""

import threading
import time

from numba.core import event


class _CompilationTimer(event.Listener):
    """Accumulates the time during which at least one thread holds or awaits Numba's compiler lock."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._start_time = 0.0
        self.total_seconds = 0.0

    def on_start(self, event: event.Event) -> None:
        with self._lock:
            if self._depth == 0:
                self._start_time = time.monotonic()
            self._depth += 1

    def on_end(self, event: event.Event) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self.total_seconds += time.monotonic() - self._start_time


_timer = _CompilationTimer()
event.register("numba:compiler_lock", _timer)


def get_compilation_seconds() -> float:
    """The total compilation time of this process."""
    return _timer.total_seconds


def get_work_time() -> float:
    """Monotonic time in seconds, excluding compilation."""
    return time.monotonic() - _timer.total_seconds
