from types import SimpleNamespace

from kernelscale.report import timing


def test_measure_warms_up_then_interleaves_in_alternating_order():
    call_log = []
    workloads = {
        name: lambda timer, name=name: call_log.append(name.upper() if timer.is_warmup else name)
        for name in "abc"
    }
    timing.measure(workloads, {"a": 3, "b": 3, "c": 1})
    assert "".join(call_log) == "ABC" + "abc" + "ba" + "ab"


def test_measure_times_only_phases_of_repeats(monkeypatch):
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(timing, "time", clock)

    def run_workload(timer):
        clock.now += 100
        with timer.phase("fit"):
            clock.now += 50 if timer.is_warmup else 1 + timer.repeat
        with timer.phase("predict", call_count=10):
            clock.now += 5
        return timer.repeat

    measurement = timing.measure({"subject": run_workload}, 2)["subject"]
    assert measurement.phases == {"fit": [1, 2], "predict": [0.5, 0.5]}
    assert (measurement.total, measurement.return_values) == ([1.5, 2.5], [0, 1])


def test_budget_allows_more_repeats_for_faster_workloads():
    def make_workload(seconds):
        return lambda timer: timer.phases.update(fit=seconds)

    durations = {"fast": 0.1, "medium": 3, "slow": 60, "slow_with_minimum": 60}
    measurements = timing.measure(
        {name: make_workload(seconds) for name, seconds in durations.items()},
        dict.fromkeys(durations, 1) | {"slow_with_minimum": 2},
        timing.RepeatBudget(seconds=10, max_repeats=5),
    )
    assert [len(measurement.total) for measurement in measurements.values()] == [5, 3, 1, 2]
