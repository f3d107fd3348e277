"""How does LinearizedSVR compare with its peers, and how much memory does it need on ten million rows?

Each data set is fitted with the epsilon-insensitive loss ("DATASET/plain") and as ridge regression
("DATASET/ridge").
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from kernelscale.data.catalogue import load
from kernelscale.estimators.linearized_svr import LinearizedSVR
from kernelscale.features.nystroem import Nystroem
from kernelscale.kernels.gamma import resolve_gamma
from kernelscale.report.record import Recorder
from kernelscale.report.timing import measure
from scripts.common.benchmark import open_benchmark
from scripts.common.benchmark_data import sample_dataset, standardize_targets
from scripts.common.fits import Case, FitOutput, make_fit_workload
from scripts.common.linearized_benchmark import LinearizedParameters
from scripts.common.peak_memory import track_peak_memory
from scripts.common.solver import Solver, Task

RIDGE_SETTINGS: dict[str, Any] = {"loss": "squared_epsilon_insensitive", "epsilon": 0}
OBJECTIVE_ATTRIBUTES = ("C", "epsilon", "loss", "coef_", "intercept_")


@dataclass(frozen=True)
class Parameters(LinearizedParameters):
    datasets: tuple[str, ...] = ("abalone", "cpu_small", "kin8nm", "protein")
    n_components: int = 500
    epsilon: float = 0.1
    max_train_rows: int = 20_000
    large_row_count: int = 10_000_000
    large_component_count: int = 300


def build_subject(landmarks: np.ndarray, gamma: float, **settings: Any) -> LinearizedSVR:
    return LinearizedSVR(Nystroem(gamma=gamma, landmarks=landmarks), **settings)


def record_quality(
    record: Recorder, prefix: str, case: Case, fit_output: FitOutput, baseline_output: FitOutput
) -> None:
    """Record the test R², and the primal objective if the model exposes its weights."""
    model, predictions = fit_output
    record.exact(f"{prefix}/r2", r2_score(case.y_test, predictions), atol=2e-3)
    if all(hasattr(model, name) for name in OBJECTIVE_ATTRIBUTES):
        slack = np.maximum(np.abs(case.y - model.predict(case.X)) - model.epsilon, 0)
        loss = np.sum(slack if model.loss == "epsilon_insensitive" else slack**2)
        squared_norm = np.square(model.coef_).sum() + np.square(model.intercept_).sum()
        rtol = 2e-5 if isinstance(model, LinearizedSVR) else 1e-2
        record.exact(f"{prefix}/objective", squared_norm / 2 + model.C * loss, rtol=rtol)


def record_large_fit(p: Parameters, record: Recorder) -> None:
    """Ridge regression of a noisy sinusoid of two features. Every row has a nonzero loss."""
    rng = np.random.default_rng(p.seed)
    X = rng.uniform(-3, 3, (p.large_row_count, 2))
    y = np.sin(2 * X[:, 0]) * np.cos(2 * X[:, 1]) + rng.normal(0, 0.1, p.large_row_count)
    features = Nystroem(gamma=2, n_components=p.large_component_count)
    model = LinearizedSVR(features, random_state=p.seed, **RIDGE_SETTINGS)
    measurement = measure({"large": track_peak_memory(make_fit_workload(model, Case(X, y)))}, 1)["large"]
    [(fit_output, peak_bytes)] = measurement.return_values
    record.timing("large/fit", measurement.total)
    record.machine("large/memory", peak_bytes)
    record.exact("large/r2", fit_output.model.score(X[: p.max_test_rows], y[: p.max_test_rows]), atol=1e-3)


def run(p: Parameters, record: Recorder) -> None:
    subject = Solver("linearized_svr", "LinearizedSVR", {Task.LINEARIZED_SVR: build_subject})
    settings_by_loss = {
        "plain": {"loss": "epsilon_insensitive", "epsilon": p.epsilon},
        "ridge": RIDGE_SETTINGS,
    }
    with open_benchmark(record, Task.LINEARIZED_SVR, subject, p, record_quality) as benchmark:
        for name in p.datasets:
            with record.optional(name):
                dataset = record.uses(load(name))
                case = standardize_targets(sample_dataset(dataset, p.max_train_rows, p.max_test_rows, p.seed))
                # The rows are shuffled, so a prefix is a uniform sample.
                settings = {
                    "landmarks": case.X[: p.n_components],
                    "gamma": resolve_gamma("scale", case.X),
                    "C": p.C,
                }
                for loss_name, loss_settings in settings_by_loss.items():
                    benchmark.run_case(f"{name}/{loss_name}", case, settings | loss_settings)
    if benchmark.case_names:
        record_large_fit(p, record)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
