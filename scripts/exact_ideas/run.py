"""How much time does each optimization of the fast exact solver save? Disable them one at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.datasets import make_classification, make_moons

from kernelscale.data.catalogue import load
from kernelscale.estimators.certificate import certify
from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.report.record import Recorder
from kernelscale.report.timing import PhaseTimer, measure
from kernelscale.solvers.dual.problem import Optimizations
from scripts.common.fits import WARMUP_ROW_COUNT, Case, make_fit_workload


@dataclass(frozen=True)
class Parameters:
    optimizations: tuple[str, ...] = ("screening", "float32", "caching", "merging", "newton")
    C: float = 32
    gamma: float = 2
    # Three optimizations target other kinds of data than ijcnn1, so each also has a synthetic problem.
    high_dimensional_shape: tuple[int, int] = (4000, 1000)
    duplicated_row_count: int = 200_000
    duplicated_decimals: int = 1
    ill_conditioned_row_count: int = 3000
    ill_conditioned_C: float = 1e4
    path_Cs: tuple[float, ...] = (1, 2, 4, 8, 16, 32)
    path_row_count: int = 20_000
    repeat_count: int = 5


def make_ablated_svc(optimization: str, **parameters: float) -> KernelSVC:
    class AblatedSVC(KernelSVC):
        def _get_optimizations(self) -> Optimizations:
            return Optimizations(**{optimization: False})

    return AblatedSVC(**parameters)  # type: ignore[arg-type]


def make_path_workload(p: Parameters, case: Case, warm_start: bool) -> Callable[[PhaseTimer], int]:
    def fit_path(timer: PhaseTimer) -> int:
        X, y, *_ = case.truncate_rows(WARMUP_ROW_COUNT if timer.is_warmup else p.path_row_count)
        model = KernelSVC(gamma=p.gamma, warm_start=warm_start)
        with timer.phase("fit"):
            return sum(int(model.set_params(C=C).fit(X, np.asarray(y)).n_iter_[0]) for C in p.path_Cs)

    return fit_path


def run(p: Parameters, record: Recorder) -> None:
    ijcnn1_case = Case(*record.uses(load("ijcnn1")).train)
    high_dimensional_case = Case(
        *make_classification(*p.high_dimensional_shape, n_informative=20, random_state=0)
    )
    X, y = make_moons(p.duplicated_row_count, noise=0.15, random_state=0)
    ill_conditioned_case = Case(*make_moons(p.ill_conditioned_row_count, noise=0.25, random_state=0))
    problems: dict[str, tuple[Case, dict, tuple[str, ...]]] = {
        "ijcnn1": (ijcnn1_case, {"C": p.C, "gamma": p.gamma}, p.optimizations),
        "high_dimensional": (high_dimensional_case, {"C": p.C}, ("caching",)),
        "duplicated": (Case(np.round(X, p.duplicated_decimals), y), {"gamma": p.gamma}, ("merging",)),
        "ill_conditioned": (ill_conditioned_case, {"C": p.ill_conditioned_C, "gamma": p.gamma}, ("newton",)),
    }
    for name, (case, parameters, optimizations) in problems.items():
        models = {"all": KernelSVC(**parameters)} | {
            optimization: make_ablated_svc(optimization, **parameters) for optimization in optimizations
        }
        measurements = measure(
            {variant: make_fit_workload(model, case) for variant, model in models.items()}, p.repeat_count
        )
        for variant, measurement in measurements.items():
            model = measurement.return_values[0].model
            certificate = certify(model, case.X, np.asarray(case.y))
            record.timing(f"{name}/{variant}/fit", measurement.total)
            record.exact(f"{name}/{variant}/dual", certificate.dual, rtol=1e-5)
            record.exact(f"{name}/{variant}/worst_pair", certificate.worst_pair, atol=model.tol)
            # The iterates, unlike the optimum, depend on the processor's rounding.
            record.machine(f"{name}/{variant}/evaluations", float(model.n_kernel_evaluations_))
            record.machine(f"{name}/{variant}/iterations", float(model.n_iter_[0]))
    record.exact("tol", KernelSVC().tol)

    path_workloads = {
        "warm": make_path_workload(p, ijcnn1_case, warm_start=True),
        "cold": make_path_workload(p, ijcnn1_case, warm_start=False),
    }
    for variant, measurement in measure(path_workloads, p.repeat_count).items():
        record.timing(f"path/{variant}/fit", measurement.total)
        record.machine(f"path/{variant}/iterations", float(measurement.return_values[0]))


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
