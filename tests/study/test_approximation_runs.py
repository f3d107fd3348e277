"""Each experiment on approximation and scale, with small parameters on synthetic data."""

import numpy as np
import pytest
from sklearn.datasets import make_moons

from kernelscale.data.catalogue import Dataset
from kernelscale.report.record import Recorder
from kernelscale.report.timing import PhaseTimer
from scripts.bench_scale_sources import run as scale_sources

X, y = make_moons(600, noise=0.2, random_state=0)


def load_synthetic_dataset(name):
    return Dataset(name, X + 2, y, 400, "synthetic")


@pytest.fixture
def run_experiment(study, monkeypatch):
    def record_metrics(experiment, **parameters):
        module, record = study.load_module(study.get_script_path(experiment)), Recorder()
        monkeypatch.setattr(module, "load", load_synthetic_dataset, raising=False)
        module.run(module.Parameters(**parameters), record)
        return {name: np.array(metric.values) for name, metric in record.metrics.items()}

    return record_metrics


def test_frontier_error_decreases_with_n_components(run_experiment):
    size_parameters = {
        "train_row_counts": (300,),
        "tuning_row_counts": (200,),
        "validation_row_count": 100,
        "component_counts": (3, 30),
    }
    result = run_experiment(
        "approximation_frontier",
        datasets=("a",),
        Cs=(10,),
        gamma_factors=(1,),
        seed_count=1,
        **size_parameters,
    )
    for metric in ("a/uniform/kernel_error", "a/independent/test_error"):
        assert result[metric][1] < result[metric][0]


def test_official_split_selects_best_hyperparameters(run_experiment):
    result = run_experiment(
        "approximation_official", component_counts=(20,), Cs=(1e-4, 10), gammas=(1e-4, 1), seed_count=2
    )
    assert list(result["hyperparameters"]) == [10, 1]
    assert result["support/test_error"].max() < 0.1


def test_kmeans_kernel_error_is_below_random_features(run_experiment):
    errors = run_experiment(
        "approximation_kernel_table", n_components=30, rank=15, block_row_count=100, seed_count=2
    )
    assert errors["kmeans/error"].max() < errors["random/error"].min()


@pytest.mark.slow
def test_dask_source_matches_in_memory_objective(run_experiment):
    result = run_experiment("bench_scale_sources", row_count=3000, n_components=20, repeat_count=1)
    assert result["dask/objective"] == pytest.approx(result["memory/objective"], rel=1e-5)
    with scale_sources.trace_rounds(scale_sources.LocalSource, PhaseTimer()) as byte_counts:
        scale_sources.fit_model(scale_sources.Parameters(n_components=20), X, y, PhaseTimer())
    assert result["trace/max_byte_count"] == max(byte_counts)
