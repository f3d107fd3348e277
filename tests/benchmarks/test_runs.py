"""Every benchmark runs at reduced size, and records the metrics that its page reads."""

import time
from contextlib import suppress

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline

from kernelscale.report.timing import PhaseTimer
from kernelscale.utils.errors import DataUnavailable
from scripts.bench_exact_extremes.run import make_process_workload
from scripts.common.benchmark_table import BenchmarkTable
from scripts.common.fits import Case, make_fit_workload
from scripts.common.linearized_benchmark import compute_objective
from scripts.common.peak_memory import track_peak_memory
from scripts.common.release_source import extract_release
from scripts.common.solver import SolverUnavailable
from scripts.peers.liblinear import NystroemPipeline

pytestmark = pytest.mark.usefixtures("peers_directory")


def test_exact_benchmark_skips_unavailable_data(run_benchmark):
    cases = {name: {"C": 1, "gamma": 1, "n_train": 400} for name in ("unavailable", "skin")}
    table = BenchmarkTable(run_benchmark("bench_exact_peers", cases=cases))
    assert (table.cases, table.skipped_cases, table.skipped_solvers) == (["skin"], ["unavailable"], [])


def test_benchmark_without_any_data_records_no_metric(run_benchmark):
    result = run_benchmark("bench_linearized_peers", n_components={"unavailable": (10,)})
    assert (result.metrics, result.skipped) == ({}, ["unavailable"])


def test_high_dimensional_problems_have_requested_shapes(run_benchmark):
    result = run_benchmark("bench_exact_wide")
    assert list(result["90x80/shape"]) == [90, 80]
    assert result["90x80/kernel_svc/dual"] == pytest.approx(result["90x80/libsvm/dual"], rel=1e-5)


def test_hinge_cases_omit_duplicate_dual_solver(run_benchmark):
    result = run_benchmark("bench_linearized_edges")
    assert "mnist/10/liblinear_dual/fit" in result and "a9a/10/liblinear_dual/fit" not in result
    assert abs(BenchmarkTable(result).compute_objective_excess("a9a/10")) < 1e-3


@pytest.mark.parametrize(("loss", "power"), [("hinge", 1), ("squared_hinge", 2)])
def test_objective_matches_definition_on_explicit_features(loss, power):
    X, y = make_blobs(60, centers=3, cluster_std=4, random_state=0)
    model = NystroemPipeline(X[:8], gamma=0.1, C=2, loss=loss).fit(X, y)
    scores = make_pipeline(model.features_, model.classifier_).decision_function(X)
    expected = sum(
        (np.sum(model.coef_[k] ** 2) + model.intercept_[k] ** 2) / 2
        + 2
        * sum(
            max(0, 1 - (1 if label == k else -1) * row[k]) ** power
            for row, label in zip(scores, y, strict=True)
        )
        for k in range(3)
    )
    assert compute_objective(model, Case(X, y)) == pytest.approx(expected, rel=1e-9)


def test_published_benchmark_records_every_error_rate(run_benchmark):
    result = run_benchmark("bench_linearized_published")
    assert len(result.metrics) == 7
    assert result["zhang/kmeans/error"].shape == (2,) and result["zhang/kmeans/error"].max() < 0.1


def test_scale_benchmark_error_rate_decreases_with_row_count(run_benchmark):
    result = run_benchmark("bench_scale")
    assert result["linearized/error"][1] < result["linearized/error"][0]
    assert result["linearized/seconds"].shape == (2, 2) and result["linearized/memory"].shape == (2,)


def test_real_data_benchmark_counts_no_duplicates_in_distinct_rows(run_benchmark):
    result = run_benchmark("bench_scale_real")
    assert result["skin/duplicate_test_fraction"] == 0 and result["kddcup/rpcholesky/error"].max() < 0.1


@pytest.mark.slow
def test_extremes_benchmark_records_process_peak_memory(run_benchmark):
    result = run_benchmark("bench_exact_extremes")
    assert BenchmarkTable(result).cases[-3:] == ["moons_2000", "iris", "blobs"]
    assert result["compiling/peak_bytes"] > result["imports/peak_bytes"]
    with suppress(SolverUnavailable):
        extract_release()
        assert result["release_compiling/peak_bytes"] > result["imports/peak_bytes"]


@pytest.mark.slow
def test_process_workload_reports_child_peak_memory():
    programs = ("", "import time; buffer = b'x' * 300_000_000; time.sleep(0.2)")
    baseline_bytes, allocating_bytes = (make_process_workload(program)(PhaseTimer()) for program in programs)
    assert 250e6 < allocating_bytes - baseline_bytes < 350e6


def test_peak_memory_includes_released_allocation():
    def allocate_buffer(timer):
        buffer = np.ones(100_000_000, np.uint8)
        time.sleep(0.2)
        return buffer.size

    buffer_bytes, peak_bytes = track_peak_memory(allocate_buffer)(PhaseTimer())
    assert 0.8 * buffer_bytes < peak_bytes < 1.2 * buffer_bytes


def test_fit_workload_builds_model_and_case_per_repeat():
    class RecordingModel:
        def __init__(self, repeat):
            self.repeat = repeat

        def fit(self, X, y):
            self.row_count = len(X)

    workload = make_fit_workload(
        RecordingModel, lambda repeat: Case(np.zeros((10 + repeat, 1)), None), warmup_row_count=4
    )
    warmup_model, measured_model = (
        workload(timer).model for timer in (PhaseTimer(is_warmup=True), PhaseTimer(3))
    )
    assert (warmup_model.row_count, measured_model.row_count, measured_model.repeat) == (4, 13, 3)


@pytest.mark.parametrize(
    "benchmark_name",
    ["bench_exact_synthetic", "bench_exact_held_out", "bench_regression_exact", "bench_one_class"],
)
def test_exact_benchmarks_match_baseline_dual_objective(run_benchmark, benchmark_name):
    table = BenchmarkTable(run_benchmark(benchmark_name))
    dual_objectives = [table.collect_values(solver, "dual") for solver in (table.subject, table.baseline)]
    assert len(table.cases) >= 3 and table.peers == ["libsvm"]
    np.testing.assert_allclose(*dual_objectives, rtol=1e-4)


def test_large_benchmark_runs_no_peer_on_noisy_rows(run_benchmark):
    table = BenchmarkTable(run_benchmark("bench_exact_large"))
    assert {case: table.has_peer(case) for case in table.cases} == {"fashion": True, "noisy": False}
    assert table.estimate_reference_speedup("fashion", "single_thread").value > 0
    assert table.estimate_reference_speedup("noisy", "release") is None


def test_linearized_regression_solvers_have_equal_objectives(run_benchmark):
    result = run_benchmark("bench_regression_linearized")
    expected = result["abalone/ridge/ridge/objective"]
    for solver in ("linearized_svr", "liblinear_svr"):
        assert result[f"abalone/ridge/{solver}/objective"] == pytest.approx(expected, rel=1e-4)
    assert "abalone/plain/ridge/fit" not in result and result["large/r2"] > 0.9


def test_regression_map_scores_have_component_dataset_and_seed_axes(run_benchmark):
    result = run_benchmark("bench_regression_maps", datasets=("abalone",), seed_count=3)
    assert result["nystroem/r2"].shape == (2, 1, 3) and result["exact/r2"].shape == (1, 3)
    assert (result["nystroem/r2"][1] > result["nystroem/r2"][0]).all()
    with pytest.raises(DataUnavailable):
        run_benchmark("bench_regression_maps", datasets=("abalone", "unavailable"))
