"""`KernelSearchCV` against `GridSearchCV` over the same estimator, and on TorchKM's published task.

Each repeat draws its own training and test rows, which all the workloads share. Every time includes the
refit. a9a and protein are held out from the development of the search.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from kernelscale.data.catalogue import Dataset, load
from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.estimators.kernel_svr import KernelSVR
from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.features.nystroem import Nystroem
from kernelscale.model_selection.search import KernelSearchCV
from kernelscale.report.record import Recorder
from kernelscale.report.timing import PhaseTimer, measure
from scripts.common.fits import Case
from scripts.common.search_cases import sample_case

WARMUP_ROW_COUNT = 600


@dataclass(frozen=True)
class Parameters:
    classification_row_counts: dict[str, int] = field(
        default_factory=lambda: {"ijcnn1": 5000, "a9a": 3000, "letter": 1500, "mammography": 5000}
    )
    regression_row_counts: dict[str, int] = field(
        default_factory=lambda: {"kin8nm": 1500, "cpu_small": 1500, "protein": 1500}
    )
    Cs: tuple[float, ...] = (2**-3, 2**-1, 2, 2**3, 2**5, 2**7, 2**9)
    gamma_factors: tuple[float, ...] = (2**-4, 2**-2, 1, 2**2, 2**4)
    fold_count: int = 5
    seed_count: int = 5
    repeat_count: int = 3  # of GridSearchCV, and of TorchKM's task
    torchkm_datasets: tuple[str, ...] = ("ijcnn1", "a9a")
    torchkm_row_limit: int = 50_000  # above the size of both training sets
    torchkm_fold_count: int = 10
    torchkm_C_count: int = 50
    landmark_count: int = 2000
    rank: int = 300
    kmeans_landmark_count: int = 1000  # chosen by cross-validation accuracy on the training rows


def run(p: Parameters, record: Recorder) -> None:
    for name, row_count in (p.classification_row_counts | p.regression_row_counts).items():
        with record.optional(name):
            dataset, is_regression = record.uses(load(name)), name in p.regression_row_counts
            cases = [
                sample_case(dataset, row_count, seed, is_regression=is_regression)
                for seed in range(p.seed_count)
            ]
            compare_searches(p, record, name, KernelSVR() if is_regression else KernelSVC(), cases)
    for name in p.torchkm_datasets:
        with record.optional(f"torchkm/{name}"):
            run_torchkm_task(p, record, record.uses(load(name)))


def compare_searches(
    p: Parameters, record: Recorder, name: str, estimator: KernelSVC | KernelSVR, cases: list[Case]
) -> None:
    def build_search(strategy: str, X: np.ndarray, is_warmup: bool) -> BaseEstimator:
        if strategy == "adaptive":
            return KernelSearchCV(estimator, cv=p.fold_count)
        step = 3 if is_warmup else 1
        Cs, gammas = p.Cs[::step], np.array(p.gamma_factors[::step]) / (X.shape[1] * X.var())
        if strategy == "exhaustive":
            return KernelSearchCV(estimator, Cs=Cs, gammas=gammas, cv=p.fold_count, search=strategy)
        return GridSearchCV(estimator, {"C": Cs, "gamma": gammas}, cv=p.fold_count)

    def time_search(strategy: str, timer: PhaseTimer) -> BaseEstimator:
        X, y, *_ = cases[timer.repeat]
        assert y is not None
        row_slice = slice(WARMUP_ROW_COUNT if timer.is_warmup else None)
        search = build_search(strategy, X, timer.is_warmup)
        with timer.phase("fit"):
            return search.fit(X[row_slice], y[row_slice])

    repeat_counts = {"grid": p.repeat_count, "exhaustive": p.seed_count, "adaptive": p.seed_count}
    workloads: dict[str, Callable] = {strategy: partial(time_search, strategy) for strategy in repeat_counts}
    measurements = measure(workloads, repeat_counts)
    for strategy, measurement in measurements.items():
        record.timing(f"{name}/{strategy}/fit", measurement.total[: p.repeat_count])
    for strategy in ("exhaustive", "adaptive"):
        scores = [
            search.score(case.X_test, case.y_test)
            for search, case in zip(measurements[strategy].return_values, cases, strict=True)
        ]
        record.statistical(f"{name}/{strategy}/test_score", scores, atol=1e-3)
    mean_scores = [
        [
            search.cv_results_["mean_test_score"]
            for search in measurements[strategy].return_values[: p.repeat_count]
        ]
        for strategy in ("grid", "exhaustive")
    ]
    record.exact(f"{name}/score_difference", np.abs(np.diff(mean_scores, axis=0)).max(), atol=1e-3)
    if isinstance(estimator, KernelSVC):
        pairs = zip(measurements["adaptive"].return_values, cases, strict=True)
        losses = np.array([compute_log_losses(search, case) for search, case in pairs])
        record.statistical(f"{name}/adaptive/log_loss", losses[:, 0], atol=1e-3)
        record.statistical(f"{name}/calibrated/log_loss", losses[:, 1], atol=1e-3)


def compute_log_losses(search: KernelSearchCV, case: Case) -> list[float]:
    """The test log loss of `search`, then of scikit-learn's calibration of the same estimator."""
    calibrated_model = CalibratedClassifierCV(clone(search.best_estimator_), cv=search.cv, ensemble=False)
    models = search, calibrated_model.fit(case.X, case.y)
    return [
        log_loss(case.y_test, model.predict_proba(case.X_test), labels=model.classes_) for model in models
    ]


def estimate_torchkm_gamma(X: np.ndarray, seed: int) -> float:
    """TorchKM's default: the sum of the inverse first and ninth deciles of the squared distances."""
    squared_distances = ((X - np.random.default_rng(seed).permutation(X)) ** 2).sum(axis=1)
    return float((1 / np.quantile(squared_distances[squared_distances > 0], [0.1, 0.9])).sum())


def build_torchkm_task_estimator(p: Parameters, model_name: str, X: np.ndarray, seed: int) -> LinearizedSVC:
    """`model_name` is "torchkm" or "kmeans". As in TorchKM, all folds share unsupervised landmarks."""
    if model_name == "torchkm":
        return LinearizedSVC(Nystroem(n_components=p.landmark_count, rank=p.rank), loss="hinge")
    feature_map = Nystroem(n_components=p.kmeans_landmark_count, landmarks="kmeans", random_state=seed)
    return LinearizedSVC(Nystroem(landmarks=feature_map.fit(X).components_))


def run_torchkm_task(p: Parameters, record: Recorder, dataset: Dataset) -> None:
    """The official split, with C from 0.001 to 1,000: on TorchKM's model, and on k-means landmarks."""

    def time_search(model_name: str, timer: PhaseTimer) -> float:
        row_count = WARMUP_ROW_COUNT if timer.is_warmup else p.torchkm_row_limit
        X, y = (array[:row_count] for array in dataset.train)
        with timer.phase("fit"):
            search = KernelSearchCV(
                build_torchkm_task_estimator(p, model_name, X, timer.repeat),
                Cs=np.logspace(-3, 3, 2 if timer.is_warmup else p.torchkm_C_count),
                gammas=[estimate_torchkm_gamma(X, timer.repeat)],
                cv=StratifiedKFold(p.torchkm_fold_count, shuffle=True, random_state=timer.repeat),
                random_state=timer.repeat,
            ).fit(X, y)
        return search.score(*dataset.test)

    workloads = {model_name: partial(time_search, model_name) for model_name in ("torchkm", "kmeans")}
    for model_name, measurement in measure(workloads, p.repeat_count).items():
        record.timing(f"{model_name}/{dataset.name}/fit", measurement.total)
        record.exact(f"{model_name}/{dataset.name}/accuracy", measurement.return_values, atol=2e-3)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
