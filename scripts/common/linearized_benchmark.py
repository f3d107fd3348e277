"""The benchmark protocol of LinearizedSVC.

Every solver uses the same landmarks, C and gamma="scale", so all solve the same problem, each to its default
tolerance. The fit includes the feature map. Objectives are recomputed from float64 decision values.
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.features.nystroem import Nystroem
from kernelscale.kernels.gamma import resolve_gamma
from kernelscale.report.record import Recorder
from kernelscale.utils.parallel import split_range
from scripts.common.benchmark import Benchmark, RepeatParameters, open_benchmark
from scripts.common.fits import Case, FitOutput
from scripts.common.solver import Solver, Task

WARMUP_LANDMARK_COUNT = 100
OBJECTIVE_BLOCK_SIZE = 20_000
OBJECTIVE_ATTRIBUTES = ("C", "loss", "classes_", "coef_", "intercept_", "decision_function")


@dataclass(frozen=True)
class LinearizedParameters(RepeatParameters):
    min_repeats: int = 3
    C: float = 1.0
    max_test_rows: int = 20_000
    seed: int = 0


def build_subject(landmarks: np.ndarray, gamma: float, **settings: Any) -> LinearizedSVC:
    return LinearizedSVC(Nystroem(gamma=gamma, landmarks=landmarks), **settings)


SOLVER_UNDER_TEST = Solver("linearized_svc", "LinearizedSVC", {Task.LINEARIZED_SVC: build_subject})


def compute_objective(model: Any, case: Case) -> float:
    """The primal objective with a regularized intercept, summed over the one-vs-rest problems."""
    assert case.y is not None
    objective = (np.square(model.coef_).sum() + np.square(model.intercept_).sum()) / 2
    for block in split_range(len(case.y), OBJECTIVE_BLOCK_SIZE):
        signs = np.where(case.y[block, None] == model.classes_[-len(model.coef_) :], 1, -1)
        slack = np.maximum(1 - signs * model.decision_function(case.X[block]).reshape(signs.shape), 0)
        objective += model.C * (slack ** (1 if model.loss == "hinge" else 2)).sum()
    return float(objective)


def record_quality(
    record: Recorder, prefix: str, case: Case, fit_output: FitOutput, baseline_output: FitOutput
) -> None:
    """Record the test accuracy, and the objective if the model exposes its weights."""
    model, predictions = fit_output
    record.exact(f"{prefix}/accuracy", np.mean(predictions == case.y_test), atol=2e-3)
    if all(hasattr(model, name) for name in OBJECTIVE_ATTRIBUTES):
        # A peer may stop at its iteration limit, where its objective depends on rounding.
        rtol = 2e-5 if isinstance(model, LinearizedSVC) else 1e-2
        record.exact(f"{prefix}/objective", compute_objective(model, case), rtol=rtol)


def open_linearized_benchmark(
    record: Recorder, repeat_parameters: RepeatParameters
) -> AbstractContextManager[Benchmark]:
    return open_benchmark(record, Task.LINEARIZED_SVC, SOLVER_UNDER_TEST, repeat_parameters, record_quality)


def run_linearized_case(
    benchmark: Benchmark,
    p: LinearizedParameters,
    dataset_name: str,
    case: Case,
    n_components: int,
    loss: str = "squared_hinge",
) -> None:
    """Run the case "DATASET/N_COMPONENTS", on landmarks and test rows drawn uniformly."""
    assert case.y is not None and case.X_test is not None and case.y_test is not None
    rng = np.random.default_rng(p.seed)
    landmarks = case.X[rng.permutation(len(case.X))[:n_components]]
    test_indices = rng.permutation(len(case.X_test))[: p.max_test_rows]
    benchmark.run_case(
        f"{dataset_name}/{n_components}",
        case._replace(X_test=case.X_test[test_indices], y_test=case.y_test[test_indices]),
        {"landmarks": landmarks, "gamma": resolve_gamma("scale", case.X), "C": p.C, "loss": loss},
        warmup_settings={"landmarks": landmarks[:WARMUP_LANDMARK_COUNT]},
    )
    benchmark.record.exact(f"{dataset_name}/{n_components}/classes", len(np.unique(case.y)))
