"""Timed fits: in this process, or in a worker process if the estimator has no cancellation point."""

import signal
import time
import warnings
from typing import NamedTuple
lazy import multiprocessing
lazy from multiprocessing.pool import AsyncResult, Pool

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from kernelscale.data_report.clock import get_work_time
from kernelscale.utils.arrays import Matrix
from kernelscale.utils.deadline import check_deadline

POLL_INTERVAL_SECONDS = 0.02


class FitResult(NamedTuple):
    model: BaseEstimator
    seconds: float
    converged: bool


def fit_model(model: BaseEstimator, X: Matrix, y: np.ndarray) -> FitResult:
    """Fit on X of shape (n_samples, n_features) and y of shape (n_samples,)."""
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        start_time = get_work_time()
        model.fit(X, y)
        seconds = get_work_time() - start_time
    converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught_warnings)
    return FitResult(model, seconds, converged)


class FitWorker:
    """A process that is terminated at the deadline. A thread cannot be, and would bias later timings."""

    def __init__(self) -> None:
        self._pool: Pool | None = None

    def close(self) -> None:
        if self._pool is not None:
            self._pool.terminate()
            self._pool = None

    def submit_fit(self, model: BaseEstimator, X: Matrix, y: np.ndarray) -> AsyncResult[FitResult]:
        """Start a fit in the background, and the process if it is not running."""
        if self._pool is None:
            # The parent handles Ctrl-C, and stops the worker.
            self._pool = multiprocessing.get_context("spawn").Pool(
                1, signal.signal, (signal.SIGINT, signal.SIG_IGN)
            )
        return self._pool.apply_async(_fit_on_one_thread, (model, X, y))

    def wait_for_fit(self, async_result: AsyncResult[FitResult]) -> FitResult:
        try:
            while not async_result.ready():
                check_deadline()
                async_result.wait(POLL_INTERVAL_SECONDS)
        except BaseException:
            self.close()
            raise
        return async_result.get()

    def fit_model(self, model: BaseEstimator, X: Matrix, y: np.ndarray) -> FitResult:
        """As the function `fit_model`. The timing excludes start-up and the transfer of X and the model."""
        return self.wait_for_fit(self.submit_fit(model, X, y))


def _fit_on_one_thread(model: BaseEstimator, X: Matrix, y: np.ndarray) -> FitResult:
    """Timed in CPU seconds, since the parent may be running. OpenMP stalls under CPU oversubscription."""
    with threadpool_limits(1):
        start_time = time.process_time()
        return fit_model(model, X, y)._replace(seconds=time.process_time() - start_time)
