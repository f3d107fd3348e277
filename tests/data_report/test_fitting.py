import multiprocessing
from contextlib import closing

import numba
import numpy as np
import pytest
from sklearn.svm import LinearSVC

from kernelscale.data_report.clock import get_compilation_seconds
from kernelscale.data_report.fitting import FitWorker, fit_model
from kernelscale.utils.deadline import DeadlineExceeded, limit_time


def test_clock_measures_numba_compilation():
    initial_seconds = get_compilation_seconds()
    numba.njit(lambda: 1)()
    assert get_compilation_seconds() > initial_seconds


def test_fit_time_excludes_compilation(fake_clock):
    class CompilingModel:
        def fit(self, X, y):
            fake_clock.simulate_compilation(20)
            fake_clock.now += 0.5

    assert fit_model(CompilingModel(), None, None).seconds == 0.5


def test_worker_returns_same_model_and_is_terminated_at_deadline():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 50)), rng.integers(2, size=2000)
    other_children = set(multiprocessing.active_children())
    with closing(FitWorker()) as worker:
        result = worker.fit_model(LinearSVC(random_state=0), X, y)
        np.testing.assert_allclose(result.model.coef_, LinearSVC(random_state=0).fit(X, y).coef_)
        (process,) = set(multiprocessing.active_children()) - other_children
        nonterminating_model = LinearSVC(C=1e6, dual=True, tol=1e-300, max_iter=2**31 - 1)
        with pytest.raises(DeadlineExceeded), limit_time(0.2):
            worker.fit_model(nonterminating_model, X, y)
        assert not process.is_alive()
