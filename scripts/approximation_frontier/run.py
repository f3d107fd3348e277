"""Which approximation gives the lowest error for its `n_components`, and for its fit time?

Every method uses the same rows and the same tuning: a grid search over C and γ on `tuning_row_counts` rows,
scored on validation rows, at the median `n_components`. It is then fitted on all the training rows, for each
`n_components` and seed. All maps, including scikit-learn's, use the same solver. The kernel error is measured
on test rows, with the exact SVM's γ for every map.
"""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn import kernel_approximation
from sklearn.svm import SVC

from kernelscale.data.catalogue import Dataset, LabelledArrays, load
from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.features.frequencies import SAMPLINGS
from kernelscale.features.landmarks import STRATEGIES
from kernelscale.features.nystroem import Nystroem
from kernelscale.features.random_features import RandomFeatures
from kernelscale.kernels.gamma import resolve_gamma
from kernelscale.kernels.kernel import Kernel
from kernelscale.report.progress import track
from kernelscale.report.record import Recorder
from kernelscale.report.timing import PhaseTimer, measure
from kernelscale.utils.blas_threads import limit_blas_threads
from scripts.common.fits import Case, make_fit_workload

MAP_FACTORIES: dict[str, Any] = {
    **{name: partial(Nystroem, landmarks=name) for name in STRATEGIES},
    **{name: partial(RandomFeatures, sampling=name) for name in SAMPLINGS},
    "sklearn_nystroem": kernel_approximation.Nystroem,
    "sklearn_random": kernel_approximation.RBFSampler,
}
# Support landmarks do not minimise the kernel error, and scikit-learn's maps duplicate our samplers.
KERNEL_ERROR_METHODS = [
    name for name in MAP_FACTORIES if name != "support" and not name.startswith("sklearn")
]
WARMUP_ROW_COUNT = 300
MIN_SUBSAMPLE_SIZE = 100


@dataclass(frozen=True)
class Parameters:
    datasets: tuple[str, ...] = ("ijcnn1", "a9a", "letter")
    train_row_counts: tuple[int, ...] = (20_000, 20_000, 15_000)
    tuning_row_counts: tuple[int, ...] = (5000, 4000, 3000)
    validation_row_count: int = 5000
    test_row_count: int = 10_000
    kernel_row_count: int = 500
    component_counts: tuple[int, ...] = (40, 120, 360)
    subsample_fractions: tuple[float, ...] = (0.1, 0.2, 0.4)  # of the rows, for the exact SVM on a subsample
    Cs: tuple[float, ...] = (1, 10, 100)
    gamma_factors: tuple[float, ...] = (0.25, 1, 4)  # times "scale"
    seed_count: int = 5


def make_model(method: str, size: float, C: float, gamma: float, seed: int) -> LinearizedSVC | KernelSVC:
    """`size` is `n_components` for a feature map, and a fraction of the rows for the exact SVM."""
    if method in MAP_FACTORIES:
        return LinearizedSVC(MAP_FACTORIES[method](gamma=gamma, n_components=size, random_state=seed), C=C)
    return KernelSVC(C=C, gamma=gamma)


def select_training_rows(method: str, size: float, seed: int, X: np.ndarray, y: np.ndarray) -> LabelledArrays:
    """All of X, (n_samples, n_features), for a feature map; a random fraction `size` for the exact SVM."""
    if method in MAP_FACTORIES:
        return X, y
    indices = np.random.default_rng(seed).permutation(len(y))[: max(round(size * len(y)), MIN_SUBSAMPLE_SIZE)]
    return X[indices], y[indices]


def tune_hyperparameters(
    p: Parameters,
    method: str,
    size: float,
    gamma_scale: float,
    train_set: LabelledArrays,
    validation_set: LabelledArrays,
) -> tuple[float, float]:
    grid = list(product(p.Cs, [factor * gamma_scale for factor in p.gamma_factors]))
    X, y = select_training_rows(method, size, 0, *train_set)
    return max(
        grid, key=lambda pair: make_model(method, size, pair[0], pair[1], 0).fit(X, y).score(*validation_set)
    )


def compare_methods(p: Parameters, record: Recorder, dataset: Dataset, n_train: int, n_tuning: int) -> None:
    rng = np.random.default_rng(0)
    permutation, test_indices = (
        rng.permutation(dataset.n_train),
        rng.permutation(len(dataset.test[1]))[: p.test_row_count],
    )
    (X, y), tuning_set, validation_set = (
        (dataset.X[row_indices], dataset.y[row_indices])
        for row_indices in (
            permutation[:n_train],
            permutation[:n_tuning],
            permutation[-p.validation_row_count :],
        )
    )
    test_set = dataset.test[0][test_indices], dataset.test[1][test_indices]
    sizes_by_method: dict[str, tuple] = {
        **dict.fromkeys(MAP_FACTORIES, p.component_counts),
        "subsample": p.subsample_fractions,
        "exact": (1.0,),
    }
    gamma_scale = resolve_gamma("scale", X)
    hyperparameters = {
        method: tune_hyperparameters(
            p, method, method_sizes[len(method_sizes) // 2], gamma_scale, tuning_set, validation_set
        )
        for method, method_sizes in track(sizes_by_method.items(), f"tuning on {dataset.name}")
    }
    gamma, X_kernel = hyperparameters["exact"][1], test_set[0][: p.kernel_row_count]
    exact_gram = Kernel("rbf", gamma).compute_matrix(X_kernel, X_kernel)

    def time_classifier(method: str, size: float, timer: PhaseTimer) -> float:
        size = sizes_by_method[method][0] if timer.is_warmup else size
        model = make_model(method, size, *hyperparameters[method], timer.repeat)
        case = Case(*select_training_rows(method, size, timer.repeat, X, y))
        fit_output = make_fit_workload(model, case, warmup_row_count=WARMUP_ROW_COUNT)(timer)
        return np.nan if timer.is_warmup else 1 - fit_output.model.score(*test_set)

    def time_feature_map(method: str, n_components: float, timer: PhaseTimer) -> float:
        row_slice = slice(WARMUP_ROW_COUNT if timer.is_warmup else None)
        feature_map = MAP_FACTORIES[method](
            gamma=gamma,
            n_components=p.component_counts[0] if timer.is_warmup else n_components,
            random_state=timer.repeat,
        )
        with timer.phase("map"):
            features = feature_map.fit(X[row_slice], y[row_slice]).transform(X_kernel)
        with limit_blas_threads():
            return float(np.linalg.norm(features @ features.T - exact_gram) / np.linalg.norm(exact_gram))

    for metric_prefix, workload, methods in [
        ("test", time_classifier, list(sizes_by_method)),
        ("kernel", time_feature_map, KERNEL_ERROR_METHODS),
    ]:
        measurements = measure(
            {
                (method, size): partial(workload, method, size)
                for method in methods
                for size in sizes_by_method[method]
            },
            p.seed_count,
        )
        for method in methods:
            runs = [measurements[method, size] for size in sizes_by_method[method]]
            record.statistical(
                f"{dataset.name}/{method}/{metric_prefix}_error",
                [run.return_values for run in runs],
                atol=1e-3,
            )
            record.timing(f"{dataset.name}/{method}/{metric_prefix}_seconds", [run.total for run in runs])

    libsvm_workload = make_fit_workload(
        SVC(C=hyperparameters["exact"][0], gamma=gamma), Case(X, y), warmup_row_count=WARMUP_ROW_COUNT
    )
    record.timing(f"{dataset.name}/svc/test_seconds", measure({"svc": libsvm_workload}, 1)["svc"].total)
    for method, selected_hyperparameters in hyperparameters.items():
        # Rounding can break a near tie in validation accuracy differently on another processor.
        record.machine(f"{dataset.name}/{method}/hyperparameters", selected_hyperparameters)


def run(p: Parameters, record: Recorder) -> None:
    for name, n_train, n_tuning in zip(p.datasets, p.train_row_counts, p.tuning_row_counts, strict=True):
        compare_methods(p, record, record.uses(load(name)), n_train, n_tuning)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
