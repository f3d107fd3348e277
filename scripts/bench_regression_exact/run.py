"""How does KernelSVR compare with its peers on public data sets, with standardized columns and targets?"""

from dataclasses import dataclass, field

from kernelscale.data.catalogue import load
from kernelscale.estimators.kernel_svr import KernelSVR
from kernelscale.report.record import Recorder
from scripts.common.benchmark import open_benchmark
from scripts.common.benchmark_data import sample_dataset, standardize_targets
from scripts.common.exact_benchmark import ExactParameters, run_exact_case
from scripts.common.regression_benchmark import record_regression_quality
from scripts.common.solver import Solver, Task

SOLVER_UNDER_TEST = Solver("kernel_svr", "KernelSVR", {Task.SVR: KernelSVR})


@dataclass(frozen=True)
class Parameters(ExactParameters):
    gammas: dict[str, float | str] = field(
        default_factory=lambda: {"abalone": "scale", "cpu_small": "scale", "kin8nm": "scale", "protein": 0.5}
    )
    C: float = 10
    epsilon: float = 0.1
    max_train_rows: int = 12_000
    max_test_rows: int = 2000
    seed: int = 0


def run(p: Parameters, record: Recorder) -> None:
    with open_benchmark(record, Task.SVR, SOLVER_UNDER_TEST, p, record_regression_quality) as benchmark:
        for name, gamma in p.gammas.items():
            with record.optional(name):
                case = sample_dataset(record.uses(load(name)), p.max_train_rows, p.max_test_rows, p.seed)
                run_exact_case(
                    benchmark, p, name, standardize_targets(case), C=p.C, epsilon=p.epsilon, gamma=gamma
                )


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
