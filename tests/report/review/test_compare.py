import numpy as np
import pytest

from kernelscale.report.provenance import build_result
from kernelscale.report.record import Recorder
from kernelscale.report.review.compare import compare_results
from kernelscale.report.review.first_run import select_fastest_experiments


def create_result(kind, options=None, **metrics):
    record = Recorder()
    for name, values in metrics.items():
        getattr(record, kind)(name, values, **(options or {}))
    return build_result("example", {}, record, "", 0.0)


def get_changed_indices(kind, old_values, new_values, **options):
    return [
        change.index
        for change in compare_results(
            create_result(kind, options, metric_value=old_values),
            create_result(kind, options, metric_value=new_values),
        )
    ]


@pytest.mark.parametrize(
    ("old_values", "new_values", "options", "expected"),
    [
        (1.0, 1.0 + 1e-7, {}, []),
        (1.0, 1.0 + 1e-5, {}, [""]),
        ([1e-15, 5.0], [3e-15, 5.0], {"atol": 1e-10}, []),
        ([[100, 200], [300, 400]], [[101, 200], [330, 400]], {"rtol": 0.02}, ["[1, 0]"]),
        ([1.0, np.nan], [1.0 + 1e-9, np.nan], {}, []),
        ([1.0, np.nan], [1.0, 2.0], {}, ["[1]"]),
        (["a", "b"], ["a", "c"], {}, ["[1]"]),
        ([True, False], [True, True], {}, ["[1]"]),
        ([1, 2], [1, 2, 3], {}, [""]),
    ],
)
def test_exact_metrics_use_tolerance(old_values, new_values, options, expected):
    assert get_changed_indices("exact", old_values, new_values, **options) == expected


def test_increased_tolerance_is_ignored():
    assert compare_results(
        create_result("exact", metric_value=1.0), create_result("exact", {"rtol": 1.0}, metric_value=1.5)
    )


def test_statistical_metrics_use_confidence_intervals():
    samples = np.array([0.90, 0.91, 0.92, 0.93, 0.94])
    assert get_changed_indices("statistical", [samples, samples], [samples + 0.02, samples + 0.05]) == ["[1]"]
    assert get_changed_indices("statistical", samples, np.tile(samples, 2)) == []
    assert get_changed_indices("statistical", [0.5] * 5, [0.501] * 5) == [""]
    assert get_changed_indices("statistical", [0.5] * 5, [0.501] * 5, atol=0.002) == []
    assert get_changed_indices("statistical", samples, samples * np.nan) == [""]


def test_machine_metrics_are_not_compared():
    assert get_changed_indices("machine", 1, [100, 200]) == []


def test_added_and_removed_metrics_are_reported():
    changes = compare_results(create_result("exact", removed=1), create_result("exact", added=[1, 2]))
    assert [(change.old_text, change.new_text) for change in changes] == [
        ("exact, one value", "absent"),
        ("absent", "exact, 2 values"),
    ]


def simulate_timings(rng, shape, machine_factor):
    """Simulate between-run drift per cell, jitter per repeat, and interference in 10% of repeats."""
    drift = rng.lognormal(0, 0.06, (*shape[:-1], 1))
    interference = np.where(rng.random(shape) < 0.1, rng.uniform(1.2, 4, shape), 1)
    return machine_factor * drift * rng.lognormal(0, 0.05, shape) * interference


def simulate_result(rng, machine_factor=1.0, slower_index=None):
    timings = {
        name: simulate_timings(rng, (4, 25, 5), machine_factor) for name in ("subject", "peer", "other")
    }
    if slower_index is not None:
        timings["subject"][slower_index] *= 2
    return create_result("timing", **timings, single=simulate_timings(rng, (5,), machine_factor))


@pytest.mark.parametrize("seed", range(8))
def test_timing_noise_and_machine_speed_are_not_reported(seed):
    rng = np.random.default_rng(seed)
    assert compare_results(simulate_result(rng), simulate_result(rng, machine_factor=3.0)) == []


@pytest.mark.parametrize(("cell_index", "expected_index"), [(np.s_[:], ""), (np.s_[2], "[2, :]")])
def test_twofold_slowdown_is_detected_in_noise(cell_index, expected_index):
    rng = np.random.default_rng(0)
    changes = compare_results(
        simulate_result(rng), simulate_result(rng, machine_factor=0.4, slower_index=cell_index)
    )
    assert [(change.metric, change.index) for change in changes] == [("subject", expected_index)]


def test_slowdown_is_attributed_to_changed_workload():
    seconds = np.array([[1.0, 1.04, 0.97, 1.02, 1.3], [5.0, 5.1, 4.9, 5.3, 5.0]])
    assert get_changed_indices("timing", seconds, seconds * [[2], [1]]) == ["[0]"]
    assert get_changed_indices("timing", seconds, seconds * 2) == []


def test_missing_timings_are_ignored_and_single_timings_require_large_ratio():
    old_values = [[1.0, 1.0, np.nan], [np.nan] * 3, [2.0, np.nan, np.nan], [0.0] * 3, [4.0] * 3]
    assert get_changed_indices("timing", old_values, np.array(old_values) * [[1], [1], [1.6], [1], [1]]) == []
    assert get_changed_indices("timing", old_values, np.array(old_values) * [[1], [1], [5], [1], [1]]) == [
        "[2]"
    ]
    assert get_changed_indices("timing", [np.nan] * 3, [1.0] * 3) == []


def test_first_run_selects_fastest_experiments_without_data():
    results = []
    for name, seconds, fingerprints in [
        ("long", 9, {}),
        ("b", 4, {}),
        ("a", 1, {}),
        ("with_data", 0.1, {"set": "hash"}),
    ]:
        record = Recorder()
        record.data = fingerprints
        results.append(build_result(name, {}, record, "", seconds))
    assert select_fastest_experiments(results) == ["a", "b"]
