"""The single wrapper that times a fit, as a workload for `timing.measure`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from kernelscale.report.timing import PhaseTimer

WARMUP_ROW_COUNT = 2000


class Case(NamedTuple):
    """X: (n_samples, n_features). y: (n_samples,), or None if unsupervised. The test set is optional."""

    X: np.ndarray
    y: np.ndarray | None
    X_test: np.ndarray | None = None
    y_test: np.ndarray | None = None

    def truncate_rows(self, row_count: int) -> Case:
        """Keep the first `row_count` rows of the training set and of the test set."""
        return Case._make(None if array is None else array[:row_count] for array in self)


class FitOutput(NamedTuple):
    """predictions: (n_test_samples,), or None if the case has no test set."""

    model: Any
    predictions: np.ndarray | None


type Workload = Callable[[PhaseTimer], FitOutput]


def make_fit_workload(
    model: Any | Callable[[int], Any],
    case: Case | Callable[[int], Case],
    call_count: int = 1,
    warmup_row_count: int = WARMUP_ROW_COUNT,
) -> Workload:
    """Time the phase "fit", as the mean of `call_count` fits, then "predict" if the case has a test set.

    `model` is an estimator, cloned for each fit, or a function from the repeat index to a new estimator.
    `case` is a `Case`, or a function from the repeat index to one. Neither function is timed.
    """

    def run_fit(timer: PhaseTimer) -> FitOutput:
        current_case = case(timer.repeat) if callable(case) else case
        if timer.is_warmup:
            current_case = current_case.truncate_rows(warmup_row_count)
        estimators = [model(timer.repeat) if callable(model) else clone(model) for _ in range(call_count)]
        with timer.phase("fit", call_count):
            for estimator in estimators:
                estimator.fit(current_case.X, current_case.y)
        if current_case.X_test is None:
            return FitOutput(estimator, None)
        with timer.phase("predict"):
            return FitOutput(estimator, estimator.predict(current_case.X_test))

    return run_fit
