"""Does a hand-written SMO find LIBSVM's classifier, and why is it slower?

Three solvers fit study B's moons in one interleaved run: LIBSVM, our reconstruction of the companion
notebook's loop, and this project's textbook SMO. Each time includes the kernel values. As in the study,
one timing of LIBSVM is the mean of `fit_count` fits.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelscale.estimators.certificate import certify
from kernelscale.kernels.kernel import Kernel
from kernelscale.report.record import Recorder
from kernelscale.report.timing import measure
from kernelscale.solvers.smo import SMOSolution, solve_dual
from scripts.common.fits import Case, make_fit_workload
from scripts.common.kernel_products import compute_rounded_gram
from scripts.common.moons import MoonsProtocol
from scripts.handwritten_smo.reconstruction import SimplifiedPlatt


@dataclass(frozen=True)
class Parameters(MoonsProtocol):
    max_unchanged_sweeps: int = 20
    min_step: float = 1e-3
    fit_count: int = 50
    textbook_fit_count: int = 10
    repeat_count: int = 9


@dataclass
class SolverEstimator:
    """Adapts a function of (X, y) to the `fit` method that `make_fit_workload` times."""

    solver: Callable[[np.ndarray, np.ndarray], Any]

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.solution_ = self.solver(X, y)


def copy_with_solution(fitted_svc: Any, X: np.ndarray, y: np.ndarray, alpha: np.ndarray, bias: float) -> Any:
    """A copy of a fitted `SVC` that holds another solver's solution, for `certify` to read."""
    model, class_order = copy.copy(fitted_svc), np.argsort(y, kind="stable")
    support_indices = model.support_ = class_order[alpha[class_order] > 0]
    model.support_vectors_, model._n_support = X[support_indices], np.bincount(y[support_indices] > 0)
    model.dual_coef_, model.intercept_ = (alpha * y)[None, support_indices], np.array([bias])
    return model


def run(p: Parameters, record: Recorder) -> None:
    (X, y), (X_test, y_test) = p.generate_split()

    def solve_reconstruction(X: np.ndarray, y: np.ndarray) -> SimplifiedPlatt:
        reconstruction = SimplifiedPlatt(compute_rounded_gram(X, p.gamma), y, p.C, p.tol, p.min_step)
        reconstruction.solve(p.max_unchanged_sweeps)
        return reconstruction

    def solve_textbook(X: np.ndarray, y: np.ndarray) -> SMOSolution:
        return solve_dual(compute_rounded_gram(X, p.gamma), y, p.C, tol=p.tol)

    case = Case(X, y)
    workloads = {
        "libsvm": make_fit_workload(p.make_svc(), case, p.fit_count),
        "reconstruction": make_fit_workload(lambda _: SolverEstimator(solve_reconstruction), case),
        "textbook": make_fit_workload(lambda _: SolverEstimator(solve_textbook), case, p.textbook_fit_count),
    }
    measurements = measure(workloads, p.repeat_count)
    libsvm_model, *estimators = (measurements[name].return_values[0].model for name in workloads)
    reconstruction, textbook_solution = (estimator.solution_ for estimator in estimators)
    solutions = {
        "libsvm": (certify(libsvm_model, X, y).alpha, libsvm_model.intercept_[0], libsvm_model.n_iter_[0]),
        "reconstruction": (reconstruction.alpha, reconstruction.bias, reconstruction.update_count),
        "textbook": (textbook_solution.alpha, textbook_solution.bias, textbook_solution.update_count),
    }
    for name, (alpha, bias, update_count) in solutions.items():
        certificate = certify(copy_with_solution(libsvm_model, X, y, alpha, bias), X, y)
        decision_values = Kernel("rbf", p.gamma).compute_matvec(X_test, X, alpha * y) + bias
        for field in ("dual", "gap", "kkt_sum"):
            record.exact(f"{name}/{field}", getattr(certificate, field), atol=1e-8)
        record.exact(f"{name}/vectors", np.count_nonzero(alpha))
        record.exact(f"{name}/scores", decision_values.round(6), atol=1e-5)
        record.exact(f"{name}/accuracy", np.mean(np.sign(decision_values) == y_test))
        record.exact(f"{name}/updates", update_count)
        record.timing(f"{name}/seconds", measurements[name].total)
    record.exact("reconstruction/examinations", reconstruction.examination_count)
    record.exact("reconstruction/attempts", reconstruction.attempt_count)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
