"""Run benchmarks at reduced size on generated data. These tests read no committed result."""

import importlib
import shutil
import sys
from pathlib import Path

import pytest
from sklearn.datasets import make_classification

from kernelscale.data.catalogue import Dataset
from kernelscale.report.presentation import Presentation
from kernelscale.report.provenance import build_result
from kernelscale.report.record import Recorder
from kernelscale.report.study import Study
from kernelscale.utils.errors import DataUnavailable
from scripts.common.generated_cases import Problem

ROOT = Path(__file__).parents[2]
REPEAT_PARAMETERS = {"min_repeats": 2, "max_repeats": 2}
PROBLEMS = (
    Problem("clusters", 500, 5, 3),
    Problem("indicators", 100, 100, 2),
    Problem("embeddings", 60, 320, 4),
)
REDUCED_PARAMETERS = {
    "bench_exact_peers": REPEAT_PARAMETERS
    | {
        "cases": {
            name: {"C": 1, "gamma": 1, "n_train": 400} for name in ("ijcnn1", "skin", "mnist", "letter")
        }
    },
    "bench_exact_wide": REPEAT_PARAMETERS | {"shapes": ((90, 80, 3), (120, 40, 2)), "n_test": 50},
    "bench_linearized_peers": REPEAT_PARAMETERS
    | {"n_components": {"skin": (10, 20), "letter": (10,)}}
    | {"multiclass_problem": Problem("clusters", 100, 4, 10), "multiclass_component_count": 10},
    "bench_exact_synthetic": REPEAT_PARAMETERS | {"problems": PROBLEMS, "n_test": 50},
    "bench_exact_held_out": REPEAT_PARAMETERS
    | {
        "generated_problems": PROBLEMS[:1],
        "n_test": 50,
        "max_train_rows": 500,
        "datasets": {"annthyroid": 2, "kin8nm": 3},
    },
    "bench_exact_large": REPEAT_PARAMETERS
    | {"fashion_row_count": 300, "fashion_repeat_count": 2, "noisy_row_count": 300, "n_test": 50},
    "bench_regression_exact": REPEAT_PARAMETERS | {"max_train_rows": 200, "max_test_rows": 50},
    "bench_one_class": REPEAT_PARAMETERS | {"max_rows": 200, "n_test": 50},
    "bench_regression_linearized": REPEAT_PARAMETERS
    | {
        "datasets": ("abalone",),
        "n_components": 20,
        "max_train_rows": 200,
        "large_row_count": 3000,
        "large_component_count": 100,
    },
    "bench_regression_maps": {
        "max_train_rows": 150,
        "n_components": (5, 40),
        "seed_count": 2,
        "datasets": ("abalone", "kin8nm"),
    },
    "bench_linearized_edges": REPEAT_PARAMETERS
    | {"n_train": 400, "n_components": 10, "batch_sizes": (50, 100), "transform_repeat_count": 2},
    "bench_linearized_published": {"n_components": 40, "seed_count": 2},
    "bench_scale": {
        "row_counts": (200, 2000),
        "exact_row_counts": (200,),
        "n_components": 60,
        "n_test": 1000,
        "repeat_count": 2,
    },
    "bench_scale_real": {"n_components": 30, "seed_count": 2},
    "bench_exact_extremes": REPEAT_PARAMETERS
    | {"blobs_row_count": 200, "call_count": 1, "large_row_count": 4000}
    | {"process_repeat_count": 1},
}


def load_generated_dataset(name):
    if name == "unavailable":
        raise DataUnavailable(f"data set {name!r} is unavailable")
    class_count = 3 if name == "letter" else 2
    X, y = make_classification(600, 6, n_informative=3, n_classes=class_count, class_sep=2, random_state=0)
    if name in ("abalone", "cpu_small", "kin8nm", "protein"):
        return Dataset(name, X, abs(X[:, 0]) + X[:, 1] / 2, 600, "generated")
    return Dataset(name, (X - X.min()) / 4, y, 600 if name in ("skin", "kddcup") else 400, "generated")


@pytest.fixture(scope="session")
def study():
    return Study(ROOT)


@pytest.fixture(scope="session")
def presentation(study):
    return Presentation.from_study(study)


@pytest.fixture
def peers_directory(tmp_path, monkeypatch):
    """A replacement for scripts/peers/ that holds only the peers that need no worker process."""
    for file_name in ("libsvm.py", "liblinear.py", "ridge.py"):
        shutil.copy(ROOT / "scripts/peers" / file_name, tmp_path)
    monkeypatch.setattr(importlib.import_module("scripts.peers"), "__path__", [str(tmp_path)])
    yield tmp_path
    sys.modules.pop("scripts.peers.extra", None)


@pytest.fixture
def run_benchmark(study, monkeypatch):
    def run_reduced_benchmark(benchmark_name, **overrides):
        module, record = study.load_module(study.get_script_path(benchmark_name)), Recorder()
        monkeypatch.setattr(module, "load", load_generated_dataset, raising=False)
        parameters = module.Parameters(**REDUCED_PARAMETERS[benchmark_name] | overrides)
        module.run(parameters, record)
        return build_result(benchmark_name, parameters, record, "reduced", 0.0)

    return run_reduced_benchmark
