"""Where is LinearizedSVC's speed-up smallest, and is `transform` alone faster than scikit-learn's?

The cases are unfavourable by design: so few rows that overhead dominates, many columns, and the hinge loss,
which suits dual coordinate descent.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn import kernel_approximation
from sklearn.datasets import make_moons

from kernelscale.data.catalogue import load
from kernelscale.features.nystroem import Nystroem
from kernelscale.features.random_features import RandomFeatures
from kernelscale.kernels.gamma import resolve_gamma
from kernelscale.report.record import Recorder
from kernelscale.report.timing import PhaseTimer, measure
from scripts.common.fits import Case
from scripts.common.linearized_benchmark import (
    LinearizedParameters,
    open_linearized_benchmark,
    run_linearized_case,
)

MIN_ROWS_PER_TIMED_RUN = 200


@dataclass(frozen=True)
class Parameters(LinearizedParameters):
    max_repeats: int = 30
    moons_row_count: int = 100
    moons_component_count: int = 10
    losses: dict[str, str] = field(
        default_factory=lambda: {"mnist": "squared_hinge", "a9a": "hinge", "letter": "hinge"}
    )
    n_train: int = 8000
    n_components: int = 500
    batch_sizes: tuple[int, ...] = (1, 20_000)
    transform_repeat_count: int = 15


def fit_feature_maps(X: np.ndarray, n_components: int, seed: int) -> dict[str, Any]:
    """scikit-learn has no Laplacian random features, so its RBFSampler uses our frequencies."""
    map_parameters: dict[str, Any] = {
        "gamma": resolve_gamma("scale", X),
        "n_components": n_components,
        "random_state": seed,
    }
    feature_maps: dict[str, Any] = {}
    for kernel in ("rbf", "laplacian"):
        random_features = RandomFeatures(kernel, **map_parameters).fit(X)
        sampler = kernel_approximation.RBFSampler(**map_parameters).fit(X)
        sampler.random_weights_ = random_features.frequencies_
        feature_maps |= {
            f"nystroem/{kernel}/subject": Nystroem(kernel, **map_parameters).fit(X),
            f"nystroem/{kernel}/peer": kernel_approximation.Nystroem(kernel, **map_parameters).fit(X),
            f"random/{kernel}/subject": random_features,
            f"random/{kernel}/peer": sampler,
        }
    return feature_maps


def time_transform(feature_map: Any, X: np.ndarray, timer: PhaseTimer) -> None:
    call_count = max(1, MIN_ROWS_PER_TIMED_RUN // len(X))
    with timer.phase("transform", call_count):
        for _ in range(call_count):
            feature_map.transform(X)


def run(p: Parameters, record: Recorder) -> None:
    with open_linearized_benchmark(record, p) as benchmark:
        X, y = make_moons(p.moons_row_count, noise=0.25, random_state=p.seed)
        run_linearized_case(benchmark, p, "moons", Case(X, y, X, y), p.moons_component_count)
        for name, loss in p.losses.items():
            with record.optional(name):
                dataset = record.uses(load(name))
                train_slice, test_slice = slice(p.n_train), slice(-p.n_train // 4, None)
                case = Case(
                    dataset.X[train_slice],
                    dataset.y[train_slice],
                    dataset.X[test_slice],
                    dataset.y[test_slice],
                )
                run_linearized_case(benchmark, p, name, case, p.n_components, loss)

    with record.optional("ijcnn1"):
        X = record.uses(load("ijcnn1")).train[0]
        feature_maps = fit_feature_maps(X, p.n_components, p.seed)
        for batch_size in p.batch_sizes:
            workloads = {
                name: partial(time_transform, feature_map, X[:batch_size])
                for name, feature_map in feature_maps.items()
            }
            for name, measurement in measure(workloads, p.transform_repeat_count).items():
                record.timing(f"transform/{batch_size}/{name}", measurement.total)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
