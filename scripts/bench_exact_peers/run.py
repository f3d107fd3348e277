"""How does KernelSVC compare with its peers on public data sets, in time and in solution quality?"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from kernelscale.data.catalogue import Dataset, load
from kernelscale.report.record import Recorder
from scripts.common.exact_benchmark import ExactParameters, open_exact_benchmark, run_exact_case
from scripts.common.fits import Case


@dataclass(frozen=True)
class Parameters(ExactParameters):
    cases: dict[str, dict[str, Any]] = field(
        default_factory=lambda: {
            "ijcnn1": {"C": 32, "gamma": 2},
            "a9a": {"C": 1, "gamma": 0.05, "n_train": 16_000, "n_test": 5000},
            "skin": {"C": 1, "gamma": 1, "n_train": 100_000, "n_test": 45_000},
            "mnist": {"C": 10, "gamma": 0.02, "n_train": 8000},
            "letter": {"C": 16, "gamma": 4},
        }
    )


def build_case(dataset: Dataset, n_train: int, n_test: int) -> Case:
    """Train on the first `n_train` rows, and test on the next `n_test`."""
    X, y = dataset.X, dataset.y
    if dataset.name == "skin":  # Its rows are sorted by class.
        permutation = np.random.default_rng(0).permutation(len(y))
        X, y = StandardScaler().fit(X[permutation[:n_train]]).transform(X[permutation]), y[permutation]
    if dataset.name == "mnist":
        y = y % 2
    test_slice = slice(n_train, n_train + n_test)
    return Case(X[:n_train].copy(), y[:n_train].copy(), X[test_slice].copy(), y[test_slice].copy())


def run(p: Parameters, record: Recorder) -> None:
    with open_exact_benchmark(record, p) as benchmark:
        for name, settings in p.cases.items():
            with record.optional(name):
                dataset = record.uses(load(name))
                case = build_case(
                    dataset, settings.get("n_train", dataset.n_train), settings.get("n_test", len(dataset.y))
                )
                run_exact_case(benchmark, p, name, case, C=settings["C"], gamma=settings["gamma"])


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
