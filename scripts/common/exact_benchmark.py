"""The benchmark protocol of KernelSVC: every solver receives the same dense arrays, C, gamma and tol."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.svm import NuSVC, NuSVR

from kernelscale.estimators.certificate import certify
from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.report.record import Recorder
from scripts.common.benchmark import Benchmark, RepeatParameters, open_benchmark
from scripts.common.fits import Case, FitOutput
from scripts.common.generated_cases import Problem, generate_case
from scripts.common.solver import Solver, Task

SOLVER_UNDER_TEST = Solver("kernel_svc", "KernelSVC", {Task.SVC: KernelSVC})
CERTIFICATE_ATTRIBUTES = (
    *("kernel", "gamma", "degree", "coef0", "shape_fit_"),
    *("dual_coef_", "intercept_", "support_", "support_vectors_", "n_support_"),
)


@dataclass(frozen=True)
class ExactParameters(RepeatParameters):
    tol: float = 1e-3
    peer_cache_size: int = 4000  # MB; KernelSVC uses its default


def record_accuracy(
    record: Recorder, prefix: str, case: Case, fit_output: FitOutput, baseline_output: FitOutput
) -> None:
    if fit_output.predictions is not None:
        record.exact(f"{prefix}/accuracy", np.mean(fit_output.predictions == case.y_test), atol=1e-3)
        record.exact(
            f"{prefix}/agreement", np.mean(fit_output.predictions == baseline_output.predictions), atol=1e-3
        )


def record_certificate(record: Recorder, prefix: str, case: Case, model: Any) -> None:
    """Record nothing unless the model exposes a dual solution that `certify` supports."""
    if all(hasattr(model, name) for name in CERTIFICATE_ATTRIBUTES) and not isinstance(model, NuSVC | NuSVR):
        certificate = certify(model, case.X, case.y)
        record.exact(f"{prefix}/dual", certificate.dual, rtol=1e-5)
        record.exact(f"{prefix}/relative_gap", certificate.relative_gap, atol=1e-3)
        record.exact(f"{prefix}/worst_pair", certificate.worst_pair, atol=1e-3)
        record.exact(f"{prefix}/support_vectors", len(model.support_), rtol=0.02)


def record_quality(
    record: Recorder, prefix: str, case: Case, fit_output: FitOutput, baseline_output: FitOutput
) -> None:
    record_accuracy(record, prefix, case, fit_output, baseline_output)
    record_certificate(record, prefix, case, fit_output.model)


def open_exact_benchmark(
    record: Recorder, repeat_parameters: RepeatParameters
) -> AbstractContextManager[Benchmark]:
    return open_benchmark(
        record, Task.SVC, SOLVER_UNDER_TEST, repeat_parameters, record_quality, time_single_thread=True
    )


def run_exact_case(benchmark: Benchmark, p: ExactParameters, name: str, case: Case, **settings: Any) -> None:
    """Run one case, and record the number of distinct models over our solver's repeats."""
    measurement = benchmark.run_case(
        name, case, settings | {"tol": p.tol}, peer_settings={"cache_size": p.peer_cache_size}
    )
    solutions = {
        model.dual_coef_.tobytes() + model.intercept_.tobytes() for model, _ in measurement.return_values
    }
    benchmark.record.exact(f"{name}/distinct_models", len(solutions))
    benchmark.record.exact(f"{name}/classes", len(measurement.return_values[0].model.n_support_))


def run_generated_cases(
    benchmark: Benchmark, p: ExactParameters, problems: Iterable[Problem], test_row_count: int, seed: int
) -> None:
    for problem in problems:
        case = generate_case(problem, test_row_count, seed)
        run_exact_case(benchmark, p, problem.name, case, C=problem.C, gamma="scale")
