"""How long does KernelSVC take on the whole of Fashion-MNIST, and on many rows with label noise?

A certificate would cost more than these fits, so only accuracies are recorded. The peers are too slow on
the "noisy" case, so it compares our solver with its previous release, in one run each.
"""

from dataclasses import dataclass, replace

from kernelscale.data.catalogue import load
from kernelscale.report.record import Recorder
from scripts.common.benchmark import open_benchmark
from scripts.common.benchmark_data import sample_dataset
from scripts.common.exact_benchmark import SOLVER_UNDER_TEST, ExactParameters, record_accuracy, run_exact_case
from scripts.common.generated_cases import generate_noisy_case
from scripts.common.solver import Role, Task


@dataclass(frozen=True)
class Parameters(ExactParameters):
    fashion_repeat_count: int = 3
    fashion_row_count: int = 60_000
    fashion_C: float = 10
    noisy_row_count: int = 200_000
    noise: float = 0.1
    n_test: int = 1000
    seed: int = 0


def run(p: Parameters, record: Recorder) -> None:
    repeat_parameters = replace(p, min_repeats=p.fashion_repeat_count)
    with open_benchmark(
        record, Task.SVC, SOLVER_UNDER_TEST, repeat_parameters, record_accuracy, time_single_thread=True
    ) as benchmark:
        with record.optional("fashion"):
            case = sample_dataset(record.uses(load("fashion")), p.fashion_row_count, p.n_test, p.seed)
            run_exact_case(benchmark, p, "fashion", case, C=p.fashion_C, gamma="scale")
        subject, *other_solvers = benchmark.solvers
        solvers = [subject, *(solver for solver in other_solvers if solver.role is Role.RELEASE)]
        # The copy shares its list of case names with `benchmark`.
        release_benchmark = replace(benchmark, solvers=solvers, repeat_parameters=replace(p, min_repeats=1))
        case = generate_noisy_case(p.noisy_row_count, p.n_test, p.noise, p.seed)
        run_exact_case(release_benchmark, p, "noisy", case, C=1, gamma="scale")


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
