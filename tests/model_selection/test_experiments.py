"""The search's experiment and benchmark run at reduced size, and their claims can be evaluated."""

import pytest
from sklearn.datasets import make_classification

from kernelscale.data.catalogue import Dataset
from kernelscale.report.provenance import build_result
from kernelscale.report.record import Recorder
from kernelscale.report.results import Results
from scripts.bench_search import present
from scripts.bench_search import run as bench_search
from scripts.search_grid import run as search_grid


def run_on_generated_data(module, monkeypatch, **parameters):
    X, y = make_classification(200, 6, class_sep=2, random_state=0)
    monkeypatch.setattr(module, "load", lambda name: Dataset(name, X, y, 120, "generated"))
    record, parameters = Recorder(), module.Parameters(**parameters)
    module.run(parameters, record)
    return build_result("reduced", parameters, record, "reduced", 0.0)


def test_grid_experiment_records_both_searches(monkeypatch):
    result = run_on_generated_data(search_grid, monkeypatch, fold_count=2, row_count=100)
    assert result["scores"].shape == result["fold_counts"].shape == (7, 5)


@pytest.mark.slow
def test_benchmark_claims_depend_on_the_result(monkeypatch):
    result = run_on_generated_data(
        bench_search,
        monkeypatch,
        classification_row_counts={"classification": 100},
        regression_row_counts={"regression": 60},
        Cs=(1, 4),
        seed_count=2,
        repeat_count=2,
        torchkm_datasets=("task",),
        fold_count=2,
        torchkm_fold_count=2,
        torchkm_C_count=4,
        landmark_count=20,
        rank=10,
        kmeans_landmark_count=15,
    )

    def evaluate_claim(claim, accuracy, seconds=1e6):
        published = {"torchkm": {"accuracy": {"task": accuracy}, "seconds": {"task": seconds}}}
        return claim.evaluate(Results({"bench_search": result}, published)).verdict

    assert evaluate_claim(present.check_exhaustive_scores, 0.5) == "holds"
    assert evaluate_claim(present.check_torchkm_accuracy, 0.5) == "holds"
    assert evaluate_claim(present.check_torchkm_accuracy, 1.1) == "does not hold"
    assert evaluate_claim(present.check_kmeans_time_to_accuracy, 0.5) == "holds"
    assert evaluate_claim(present.check_kmeans_time_to_accuracy, 1.1) == "does not hold"
    assert evaluate_claim(present.check_kmeans_time_to_accuracy, 0.5, seconds=1e-9) == "does not hold"
