"""How does KernelOneClassSVM compare with its peers, on two anomaly data sets and on many rows?"""

from dataclasses import dataclass

from sklearn.preprocessing import scale

from kernelscale.data.catalogue import load
from kernelscale.estimators.kernel_one_class_svm import KernelOneClassSVM
from kernelscale.report.record import Recorder
from scripts.common.benchmark import open_benchmark
from scripts.common.exact_benchmark import ExactParameters, run_exact_case
from scripts.common.fits import Case
from scripts.common.regression_benchmark import record_one_class_quality
from scripts.common.solver import Solver, Task

SOLVER_UNDER_TEST = Solver(
    "kernel_one_class_svm", "KernelOneClassSVM", {Task.ONE_CLASS_SVM: KernelOneClassSVM}
)


@dataclass(frozen=True)
class Parameters(ExactParameters):
    # The anomaly data sets are small, so the large case uses the columns of a regression data set.
    datasets: tuple[str, ...] = ("annthyroid", "mammography", "protein")
    nu: float = 0.1
    max_rows: int = 40_000
    n_test: int = 1000


def run(p: Parameters, record: Recorder) -> None:
    with open_benchmark(
        record, Task.ONE_CLASS_SVM, SOLVER_UNDER_TEST, p, record_one_class_quality
    ) as benchmark:
        for name in p.datasets:
            with record.optional(name):
                X = scale(record.uses(load(name)).X)
                case = Case(X[p.n_test :][: p.max_rows], None, X[: p.n_test])
                run_exact_case(benchmark, p, name, case, nu=p.nu, gamma="scale")


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
