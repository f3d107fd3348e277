"""Study A's feature maps, and its pipelines as workloads for `timing.measure`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.svm import SVC, LinearSVC

from kernelscale.features.base import FeatureMap
from kernelscale.features.nystroem import Nystroem
from kernelscale.features.random_features import RandomFeatures
from kernelscale.features.stack import Stack
from kernelscale.report.timing import PhaseTimer
from scripts.common.fits import FitOutput, Workload
from scripts.common.study_a import WARMUP_ROW_COUNT, Protocol, Split, make_split_workload

type MapFactory = Callable[[Split], FeatureMap]


@dataclass(frozen=True)
class MainTableProtocol(Protocol):
    """The feature maps of the study's main table."""

    rff_component_count: int = 300
    nystroem_component_count: int = 500
    nystroem_rank: int = 300


def make_nystroem(p: Protocol, split: Split, kernel: str, n_components: int, rank: int) -> Nystroem:
    """The study's Nyström map: landmarks sampled with replacement, and their leading eigenpairs."""
    indices = np.random.RandomState(p.map_seed + split.seed).choice(len(split.X), n_components)
    return Nystroem(kernel, gamma=p.gamma, rank=rank, landmarks=split.X[indices])


def make_sweep_map(p: Protocol, split: Split, method: str, n_components: int) -> FeatureMap:
    """The unfitted feature map for one point of the sweep."""
    rank, stacked_kernels = n_components - p.rank_reduction, ("rbf", "laplacian")
    kernel = "laplacian" if "laplacian" in method else "rbf"
    match method:
        case "rff" | "rff_laplacian" | "rff_laplacian_as_run":
            # The study sampled its Cauchy frequencies without γ, which is equivalent to γ = 1.
            gamma = 1.0 if method.endswith("as_run") else p.gamma
            seed = p.map_seed + split.seed
            return RandomFeatures(
                kernel, gamma=gamma, n_components=n_components, sampling="independent", random_state=seed
            )
        case "nystroem" | "nystroem_laplacian":
            return make_nystroem(p, split, kernel, n_components, rank)
        case "stack_as_run":
            maps = [make_nystroem(p, split, name, n_components, rank) for name in stacked_kernels]
            return Stack(maps, average=False)
        case "stack":
            maps = [make_nystroem(p, split, name, n_components // 2, rank // 2) for name in stacked_kernels]
            return Stack(maps, average=True)
    raise ValueError(f"unknown method {method!r}")


def make_main_table_maps(p: MainTableProtocol) -> dict[str, MapFactory]:
    return {
        "rff": partial(make_sweep_map, p, method="rff", n_components=p.rff_component_count),
        "nystroem": partial(
            make_nystroem, p, kernel="rbf", n_components=p.nystroem_component_count, rank=p.nystroem_rank
        ),
    }


def make_main_table_workloads(p: MainTableProtocol, splits: list[Split]) -> dict[str, Workload]:
    """The four models of the study's main table, fitted by scikit-learn's solvers."""
    return {
        "exact": make_split_workload(lambda _: SVC(C=p.C, gamma=p.gamma), splits),
        "linear": make_split_workload(lambda _: LinearSVC(C=p.C, dual=False), splits),
        **{
            name: make_pipeline_workload(p, make_map, splits)
            for name, make_map in make_main_table_maps(p).items()
        },
    }


def _select_split(splits: list[Split], timer: PhaseTimer) -> Split:
    split, row_slice = splits[timer.repeat], slice(WARMUP_ROW_COUNT if timer.is_warmup else None)
    return replace(split, X=split.X[row_slice], y=split.y[row_slice], X_test=split.X_test[row_slice])


def make_pipeline_workload(p: Protocol, make_map: MapFactory, splits: list[Split]) -> Workload:
    """Time the transform of the training and test sets as the phase "map", then `LinearSVC`."""

    def run_pipeline(timer: PhaseTimer) -> FitOutput:
        split = _select_split(splits, timer)
        with timer.phase("map"):
            feature_map = make_map(split).fit(split.X)
            X, X_test = (np.asarray(feature_map.transform(inputs)) for inputs in (split.X, split.X_test))
        mapped_split = replace(split, X=X, X_test=X_test)
        return make_split_workload(lambda _: LinearSVC(C=p.C, dual=False), [mapped_split])(timer)

    return run_pipeline


def make_row_loop_workload(make_map: MapFactory, splits: list[Split]) -> Callable[[PhaseTimer], np.ndarray]:
    """Time random features computed in a Python loop, as in the study. The workload returns row 0."""

    def run_row_loop(timer: PhaseTimer) -> np.ndarray:
        split = _select_split(splits, timer)
        with timer.phase("map"):
            feature_map = make_map(split).fit(split.X)
            X, n_components = np.vstack([split.X, split.X_test]), feature_map.n_components
            features = np.empty((len(X), n_components))
            for index, row in enumerate(X):
                features[index] = np.sqrt(2 / n_components) * np.cos(
                    row @ feature_map.frequencies_ + feature_map.phases_
                )
        return features[0].copy()

    return run_row_loop
