"""Study A's parameters and data splits. The feature maps are in feature_pipelines.py."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from kernelscale.data.catalogue import load
from kernelscale.report.record import Recorder
from kernelscale.report.timing import Measurement
from scripts.common.fits import Case, Workload, make_fit_workload

SWEEP_COMPONENT_COUNTS = tuple(range(20, 600, 50))
WARMUP_ROW_COUNT = 300


@dataclass(frozen=True)
class Protocol:
    n_train: int = 20_000
    n_test: int = 40_000
    split_seed: int = 42
    map_seed: int = 44
    gamma: float = 1 / 22
    C: float = 1.0
    # In the sweep, a Nyström map has rank = n_components - rank_reduction.
    rank_reduction: int = 10
    seed_count: int = 5


@dataclass(frozen=True)
class Split:
    """Each X has shape (n_samples, n_features). The validation set holds rows that the study did not use."""

    seed: int
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    X_validation: np.ndarray
    y_validation: np.ndarray


def sample_splits(p: Protocol, record: Recorder) -> list[Split]:
    """For each seed: shuffle ijcnn1, keep the first rows, then split and standardise as the study did."""
    dataset = record.uses(load("ijcnn1"))
    splits = []
    for seed in range(p.seed_count):
        permutation = np.random.RandomState(seed).permutation(len(dataset.y))
        sampled_indices, unused_indices = np.split(permutation, [p.n_train + p.n_test])
        train_indices, test_indices = train_test_split(
            sampled_indices, train_size=p.n_train, random_state=p.split_seed
        )
        scaler = StandardScaler().fit(dataset.X[train_indices])
        arrays = [
            array
            for indices in (train_indices, test_indices, unused_indices[: p.n_train])
            for array in (scaler.transform(dataset.X[indices]), dataset.y[indices])
        ]
        splits.append(Split(seed, *arrays))
    return splits


def make_split_workload(
    make_model: Callable[[Split], object],
    splits: list[Split],
    row_count: int | None = None,
    predict: bool = True,
    warmup_row_count: int = WARMUP_ROW_COUNT,
) -> Workload:
    """Time a fit on the first `row_count` training rows. Repeat i uses `splits[i % len(splits)]`."""

    def get_split(repeat: int) -> Split:
        return splits[repeat % len(splits)]

    def get_case(repeat: int) -> Case:
        split = get_split(repeat)
        return Case(split.X[:row_count], split.y[:row_count], split.X_test if predict else None)

    return make_fit_workload(
        lambda repeat: make_model(get_split(repeat)), get_case, warmup_row_count=warmup_row_count
    )


def record_phases(record: Recorder, name: str, measurement_or_list: Measurement | list[Measurement]) -> None:
    """Record each phase and their total. A list of measurements adds a leading axis."""
    measurements = measurement_or_list if isinstance(measurement_or_list, list) else [measurement_or_list]
    seconds = {
        phase: [measurement.phases[phase] for measurement in measurements] for phase in measurements[0].phases
    }
    if len(seconds) > 1:
        seconds["seconds"] = [measurement.total for measurement in measurements]
    for phase, values in seconds.items():
        record.timing(f"{name}/{phase}", values if isinstance(measurement_or_list, list) else values[0])
