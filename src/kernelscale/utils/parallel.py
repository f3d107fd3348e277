"""This package's only form of parallelism: blocks of work on a thread pool.

A block runs NumPy, single-threaded BLAS or Numba functions that release the GIL. Callers size blocks by the
problem, never by the thread count, so no result depends on that count. Numba's `parallel=True` is avoided:
its threads compete with those of BLAS, and two fits cannot share them.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextvars import Context, copy_context
from queue import SimpleQueue
from typing import Any

from kernelscale.utils.blas_threads import get_thread_count, limit_blas_threads
from kernelscale.utils.deadline import check_deadline


class _ThreadPool:
    """Daemon threads: `ThreadPoolExecutor` rejects tasks once the main thread has returned."""

    def __init__(self) -> None:
        self._tasks: SimpleQueue[tuple[Future[None], Context, Callable[[], None]]] = SimpleQueue()
        self._lock = threading.Lock()
        self._thread_count = 0

    def submit(self, task: Callable[[], None], worker_count: int) -> list[Future[None]]:
        """Run `task`, which must not raise, on `worker_count` threads, in copies of the current context."""
        with self._lock:
            while self._thread_count < worker_count:
                threading.Thread(target=self._run_worker, name="kernelscale", daemon=True).start()
                self._thread_count += 1
        futures: list[Future[None]] = [Future() for _ in range(worker_count)]
        for future in futures:
            self._tasks.put((future, copy_context(), task))
        return futures

    def _run_worker(self) -> None:
        while True:
            future, context, task = self._tasks.get()
            if future.set_running_or_notify_cancel():
                try:
                    context.run(task)
                finally:
                    future.set_result(None)
            del context, task  # an idle thread must not keep the caller's arrays alive


_pool = _ThreadPool()
_thread_state = threading.local()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _ThreadPool.__init__(_pool))


def split_range(length: int, block_size: int) -> list[slice]:
    """Split `range(length)` into consecutive slices of at most `block_size`."""
    return [slice(start, min(start + block_size, length)) for start in range(0, length, block_size)]


def raise_if_cancelled() -> None:
    """The cancellation point: raises after the deadline, Ctrl-C, or a failure in a sibling block."""
    if getattr(_thread_state, "exceptions", None):
        raise CancelledError
    check_deadline()


def map_blocks[Block, Result](
    function: Callable[[Block], Result], blocks: Sequence[Block], max_threads: int | None = None
) -> list[Result]:
    """`[function(block) for block in blocks]`, on threads, with BLAS limited to one thread.

    A single block, and a call made from inside a block, run on the calling thread.
    """
    results: list[Any] = [None] * len(blocks)
    if len(blocks) <= 1 or max_threads == 1 or hasattr(_thread_state, "exceptions"):
        for index, block in enumerate(blocks):
            raise_if_cancelled()
            results[index] = function(block)
        return results

    pending_indices = iter(range(len(blocks)))
    lock = threading.Lock()
    exceptions: list[BaseException] = []

    def run_blocks() -> None:
        try:
            _thread_state.exceptions = exceptions
            while not exceptions:
                with lock:
                    index = next(pending_indices, None)
                if index is None:
                    break
                check_deadline()
                results[index] = function(blocks[index])
        except BaseException as exception:
            exceptions.append(exception)
        finally:
            del _thread_state.exceptions

    worker_count = min(get_thread_count(), len(blocks), max_threads or len(blocks)) - 1
    with limit_blas_threads():
        futures = _pool.submit(limit_blas_threads()(run_blocks), worker_count)
        try:
            run_blocks()
            for future in futures:
                if not future.cancel():
                    future.result()
        except BaseException as exception:
            exceptions.append(exception)
    if exceptions:
        raise exceptions[0]
    return results
