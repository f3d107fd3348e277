"""Each benchmark claim holds on synthetic results, and fails when one metric is perturbed."""

import numpy as np
import pytest

from kernelscale.report.provenance import build_result
from kernelscale.report.record import Recorder
from kernelscale.report.results import Results

FAST_SECONDS, SLOW_SECONDS = [1.0, 1.01, 0.99], [100.0]
FEATURE_MAPS = ("nystroem/rbf", "nystroem/laplacian", "random/rbf", "random/laplacian")


def build_table_metrics(*cases):
    quality_metrics = {"dual": 50.0, "objective": 50.0, "accuracy": 0.9, "agreement": 1.0, "worst_pair": 9e-4}
    seconds_by_solver = {
        "subject": FAST_SECONDS,
        "baseline": SLOW_SECONDS,
        "other": SLOW_SECONDS,
        "release": [3.0],
    }
    metrics = {
        "cases": cases,
        "solvers/names": list(seconds_by_solver),
        "solvers/labels": list(seconds_by_solver),
    }
    metrics["solvers/roles"] = ["peer", "peer", "peer", "release"]
    for case in cases:
        metrics |= {
            f"{case}/shape": [40_000, 1000 if case == "high_dimensional" else 10],
            f"{case}/classes": 10,
        }
        metrics[f"{case}/distinct_models"] = 1
        for solver, seconds in seconds_by_solver.items():
            solver_metrics = quality_metrics | {"fit": seconds, "predict": seconds}
            metrics |= {f"{case}/{solver}/{name}": value for name, value in solver_metrics.items()}
    return metrics


METRICS = {
    "bench_exact_peers": build_table_metrics("a", "b"),
    "bench_exact_wide": build_table_metrics("a", "b"),
    "bench_linearized_peers": build_table_metrics("a", "b"),
    "bench_exact_extremes": build_table_metrics("moons_140", "moons_2000")
    | {"imports/process": [3], "release_compiling/process": [30, 30.3]}
    | {"compiling/process": [10, 10.1], "cached/process": FAST_SECONDS, "large/peak_bytes": 1e9},
    "bench_exact_synthetic": build_table_metrics("a", "high_dimensional"),
    "bench_exact_held_out": build_table_metrics("a", "high_dimensional"),
    "bench_exact_large": build_table_metrics("noisy"),
    "bench_regression_exact": build_table_metrics("a", "b"),
    "bench_one_class": build_table_metrics("a"),
    "bench_regression_linearized": build_table_metrics("a/plain", "a/ridge") | {"large/memory": 1e9},
    "bench_regression_maps": {
        "linear/r2": [[0.5, 0.501, 0.499]],
        "exact/r2": [[0.9, 0.902, 0.899]],
        "nystroem/r2": [[[0.7, 0.701, 0.702]], [[0.88, 0.881, 0.879]]],
        "random/r2": [[[0.6, 0.602, 0.601]], [[0.8, 0.803, 0.801]]],
    },
    "bench_linearized_edges": {
        f"transform/{batch_size}/{feature_map}/{implementation}": seconds
        for batch_size in (1, 9)
        for feature_map in FEATURE_MAPS
        for implementation, seconds in {"subject": FAST_SECONDS, "peer": SLOW_SECONDS}.items()
    },
    "bench_scale": {"linearized/seconds": np.outer([1, 10], FAST_SECONDS), "linearized/memory": [1e8, 1e9]},
    "bench_linearized_published": {
        f"{name}/error": error
        for name, error in {
            **{"hsieh/exact": 0.013, "hsieh/subsample": 0.018, "hsieh/kmeans": 0.018, "hsieh/random": 0.04},
            **{"zhang/exact": 0.013, "zhang/kmeans": 0.012, "zhang/linear": 0.078},
        }.items()
    },
}
PARAMETERS = {"tol": 1e-3, "batch_sizes": [1, 9], "n_components": 5, "row_counts": [1, 10], "datasets": ["a"]}


def build_synthetic_result(experiment, metrics):
    record = Recorder()
    for name, values in metrics.items():
        (record.timing if name.endswith("seconds") else record.exact)(name, values)
    return build_result(experiment, PARAMETERS, record, "synthetic", 0.0)


@pytest.fixture(scope="module")
def synthetic_results(study):
    results = {name: build_synthetic_result(name, metrics) for name, metrics in METRICS.items()}
    return Results(results, study.read_results().published)


@pytest.mark.parametrize(
    ("claim_id", "experiment", "metric_name", "scale_factor"),
    [
        ("E1a", "bench_exact_peers", "a/subject/fit", 60),
        ("E1a", "bench_exact_peers", "b/other/fit", 1 / 60),
        ("E1b", "bench_exact_peers", "b/subject/predict", 60),
        ("E1c", "bench_exact_wide", "b/subject/fit", 60),
        ("E2", "bench_exact_peers", "a/subject/dual", 1 - 2e-5),
        ("E2", "bench_exact_peers", "a/subject/worst_pair", 2),
        ("E2", "bench_exact_peers", "b/subject/agreement", 0.998),
        ("E2", "bench_exact_peers", "b/distinct_models", 2),
        ("E7a", "bench_exact_extremes", "moons_140/subject/fit", 250),
        ("E7a", "bench_exact_extremes", "moons_2000/subject/fit", 100),
        ("E7b", "bench_exact_extremes", "compiling/process", 1.6),
        ("E7b", "bench_exact_extremes", "cached/process", 10),
        ("E7c", "bench_exact_extremes", "large/peak_bytes", 2.1),
        ("E8a", "bench_exact_synthetic", "a/subject/fit", 1e7),
        ("E8b", "bench_exact_synthetic", "high_dimensional/subject/fit", 45),
        ("E8c", "bench_exact_wide", "a/subject/predict", 70),
        ("E8d", "bench_exact_extremes", "moons_2000/subject/fit", 110),
        ("E8e", "bench_exact_held_out", "a/subject/fit", 13),
        ("E8e", "bench_exact_held_out", "high_dimensional/subject/predict", 70),
        ("E9a", "bench_exact_large", "noisy/subject/fit", 1.6),
        ("E9b", "bench_exact_extremes", "compiling/process", 2),
        ("F2b", "bench_linearized_peers", "a/subject/fit", 13),
        ("F2c", "bench_linearized_peers", "a/subject/fit", 7),
        ("R1", "bench_regression_maps", "linear/r2", 2),
        ("R2", "bench_regression_maps", "nystroem/r2", 0.85),
        ("R3", "bench_regression_maps", "random/r2", 1.15),
        ("R4", "bench_regression_maps", "random/r2", [[[1]], [[0.7]]]),
        ("R5", "bench_regression_exact", "a/subject/fit", 40),
        ("R6", "bench_one_class", "a/subject/worst_pair", 2),
        ("R6", "bench_regression_exact", "a/subject/dual", 1 - 2e-5),
        ("R7", "bench_one_class", "a/subject/fit", 6),
        ("R8", "bench_regression_linearized", "a/plain/subject/fit", 30),
        ("R9", "bench_regression_linearized", "a/ridge/other/fit", 0.01),
        ("R9", "bench_regression_linearized", "a/ridge/subject/objective", 1.001),
        ("R10", "bench_regression_linearized", "large/memory", 2.1),
        ("F1", "bench_linearized_peers", "b/other/objective", 0.999),
        ("F2", "bench_linearized_peers", "a/subject/fit", 60),
        ("F3", "bench_linearized_peers", "b/subject/predict", 100),
        ("F4", "bench_linearized_edges", "transform/9/random/laplacian/subject", 100),
        ("F8a", "bench_linearized_published", "hsieh/exact/error", 2),
        ("F8b", "bench_linearized_published", "hsieh/random/error", 0.5),
        ("F9a", "bench_linearized_published", "zhang/kmeans/error", 2),
        ("F9b", "bench_linearized_published", "zhang/linear/error", 1.1),
        ("F11", "bench_scale", "linearized/memory", 2.1),
        ("F11", "bench_scale", "linearized/seconds", 13),
        ("F12", "bench_scale", "linearized/seconds", [[1], [1.3]]),
    ],
)
def test_claim_holds_until_metric_is_perturbed(
    synthetic_results, presentation, claim_id, experiment, metric_name, scale_factor
):
    def get_verdict(metrics):
        results = synthetic_results | {experiment: build_synthetic_result(experiment, metrics)}
        return presentation.claims[claim_id].evaluate(Results(results, synthetic_results.published)).verdict

    metrics = METRICS[experiment]
    assert get_verdict(metrics) == "holds"
    assert (
        get_verdict(metrics | {metric_name: np.multiply(metrics[metric_name], scale_factor)})
        == "does not hold"
    )
