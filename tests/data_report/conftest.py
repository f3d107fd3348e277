from types import SimpleNamespace

import numpy as np
import pytest
from numba.core import event

from kernelscale.data_report import clock
from kernelscale.data_report.metric import Metric, Predictions
from kernelscale.data_report.scores import Score
from kernelscale.data_report.trials import Trial
from kernelscale.utils import deadline


class FakeClock:
    def __init__(self):
        self.now = 0.0

    def simulate_compilation(self, seconds):
        with event.trigger_event("numba:compiler_lock"):
            self.now += seconds


@pytest.fixture
def fake_clock(monkeypatch):
    """Replaces the clock of budgets, timings and deadlines."""
    fake_clock_instance = FakeClock()
    monkeypatch.setattr(clock._timer, "total_seconds", 0.0)
    for module in (clock, deadline):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: fake_clock_instance.now))
    return fake_clock_instance


@pytest.fixture
def make_trial():
    """A trial with `error_count` errors in 1,000 validation rows."""

    def build_trial(config, error_count, seconds, positive_count=500):
        y = (np.arange(1000) < positive_count) * 1
        score = Score(Metric("accuracy"), y, Predictions(y ^ (np.arange(1000) < error_count)))
        return Trial(config, None, None, score, seconds, 0.0, seconds, True)

    return build_trial
