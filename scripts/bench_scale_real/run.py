"""What are the time, memory and error of LinearizedSVC on the two largest real data sets?

A random fifth of the rows is held out. Columns are standardized; KDD Cup 99's counts, which span nine
orders of magnitude, are first mapped to log(1 + x). C = 1 and gamma = "scale". Both sets have duplicate rows,
so uniform landmarks are compared with randomly pivoted Cholesky, which never selects a duplicate.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kernelscale.data.catalogue import Dataset, load
from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.features.nystroem import Nystroem
from kernelscale.report.record import Recorder
from kernelscale.report.timing import measure
from scripts.common.benchmark_data import split_dataset
from scripts.common.fits import Case, make_fit_workload
from scripts.common.peak_memory import track_peak_memory


@dataclass(frozen=True)
class Parameters:
    datasets: tuple[str, ...] = ("skin", "kddcup")
    landmarks: tuple[str, ...] = ("uniform", "rpcholesky")
    n_components: int = 300
    seed_count: int = 3


def build_model(p: Parameters, landmarks: str, seed: int) -> LinearizedSVC:
    return LinearizedSVC(Nystroem(n_components=p.n_components, landmarks=landmarks, random_state=seed))


def compare_landmarks(p: Parameters, record: Recorder, dataset: Dataset) -> None:
    if dataset.name == "kddcup":
        dataset = replace(dataset, X=np.log1p(dataset.X))
    X, y, X_test, y_test = split_dataset(dataset, seed=0)
    assert y is not None and X_test is not None
    train_row_bytes = set(map(bytes, X))
    is_duplicate = [bytes(row) in train_row_bytes for row in X_test]
    record.exact(f"{dataset.name}/shape", [*X.shape, len(np.unique(y))])
    record.exact(f"{dataset.name}/duplicate_test_fraction", np.mean(is_duplicate), atol=1e-3)

    workloads = {
        landmarks: track_peak_memory(make_fit_workload(partial(build_model, p, landmarks), Case(X, y)))
        for landmarks in p.landmarks
    }
    for landmarks, measurement in measure(workloads, p.seed_count).items():
        prefix, models = (
            f"{dataset.name}/{landmarks}",
            [fit_output.model for fit_output, _ in measurement.return_values],
        )
        record.timing(f"{prefix}/seconds", measurement.total)
        record.statistical(
            f"{prefix}/error", [1 - model.score(X_test, y_test) for model in models], atol=1e-4
        )
        record.statistical(f"{prefix}/features", [model.coef_.shape[1] for model in models], atol=5)
        record.machine(f"{prefix}/memory", max(peak_bytes for _, peak_bytes in measurement.return_values))


def run(p: Parameters, record: Recorder) -> None:
    for name in p.datasets:
        with record.optional(name):
            compare_landmarks(p, record, record.uses(load(name)))


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
