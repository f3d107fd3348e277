"""The thread limits of the BLAS libraries, which also set this package's thread count."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the libraries are listed)
from threadpoolctl import OpenBLASController, ThreadpoolController

from kernelscale.utils.resources import get_cpu_count


class _ProcessState:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.active_count = 0  # open `limit_blas_threads` contexts
        self.saved_limits: list[int] = []


_state = _ProcessState()


def get_thread_count() -> int:
    """As many threads as BLAS may use, so `OMP_NUM_THREADS`, joblib and `threadpool_limits` all apply."""
    with _state.lock:
        limits = _state.saved_limits if _state.active_count else _get_limits(per_thread=False)
    limits = limits + _get_limits(per_thread=True)
    if not limits and (omp_thread_count := os.environ.get("OMP_NUM_THREADS", "").split(",")[0]):
        limits = [int(omp_thread_count)]
    return min([get_cpu_count(), *limits])


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. Contexts may nest and overlap; the last to exit restores the limits."""
    state, thread_limits = _state, _get_limits(per_thread=True)
    with state.lock:
        if not state.active_count:
            state.saved_limits = _get_limits(per_thread=False)
            _set_limits([1] * len(state.saved_limits), per_thread=False)
        state.active_count += 1
    try:
        _set_limits([1] * len(thread_limits), per_thread=True)
        yield
    finally:
        _set_limits(thread_limits, per_thread=True)
        with state.lock:
            state.active_count -= 1
            if not state.active_count:
                _set_limits(state.saved_limits, per_thread=False)


@cache
def _list_libraries(per_thread: bool) -> list[Any]:
    """The libraries whose limit is thread-local, or those with one limit for the whole process."""
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    return [
        library
        for library in libraries
        if per_thread == (library.internal_api == "mkl" or library.info().get("threading_layer") == "openmp")
    ]


def _get_limits(per_thread: bool) -> list[int]:
    return [library.num_threads for library in _list_libraries(per_thread)]


def _set_limits(limits: list[int], per_thread: bool) -> None:
    for library, limit in zip(_list_libraries(per_thread), limits, strict=True):
        library.set_num_threads(limit)
    # Otherwise threadpoolctl would ignore every other thread until this one exits.
    OpenBLASController.clear_controlling_thread()


def _reset_after_fork() -> None:
    """The threads that held the limit do not exist in a forked child."""
    global _state
    if _state.active_count:
        _set_limits(_state.saved_limits, per_thread=False)
    _state = _ProcessState()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
