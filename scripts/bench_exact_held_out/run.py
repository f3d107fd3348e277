"""Do KernelSVC's speed-ups hold on cases that were not used to tune it?

Do not profile or tune the solver on these cases. Move any case used for tuning to another benchmark.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from kernelscale.data.catalogue import load
from kernelscale.report.record import Recorder
from scripts.common.benchmark_data import sample_dataset
from scripts.common.exact_benchmark import (
    ExactParameters,
    open_exact_benchmark,
    run_exact_case,
    run_generated_cases,
)
from scripts.common.generated_cases import Problem


@dataclass(frozen=True)
class Parameters(ExactParameters):
    # The class count of each data set. A numeric target is binned at its quantiles.
    datasets: dict[str, int] = field(
        default_factory=lambda: {"mammography": 2, "annthyroid": 2, "protein": 2, "kin8nm": 6, "cpu_small": 3}
    )
    C: float = 10
    max_train_rows: int = 7000
    generated_problems: tuple[Problem, ...] = (
        Problem("clusters", 700, 48, 3, C=3),
        Problem("clusters", 900, 32, 60, C=3),
        Problem("indicators", 5000, 180, 5, C=3),
        Problem("embeddings", 4500, 512, 3, C=3),
        Problem("embeddings", 1500, 1024, 25, C=3),
    )
    n_test: int = 1000
    seed: int = 0


def run(p: Parameters, record: Recorder) -> None:
    with open_exact_benchmark(record, p) as benchmark:
        for name, class_count in p.datasets.items():
            with record.optional(name):
                dataset = record.uses(load(name))
                if dataset.y.dtype.kind == "f":
                    bin_edges = np.quantile(dataset.y, np.arange(1, class_count) / class_count)
                    dataset = replace(dataset, y=np.digitize(dataset.y, bin_edges))
                case = sample_dataset(dataset, p.max_train_rows, p.n_test, p.seed)
                run_exact_case(benchmark, p, name, case, C=p.C, gamma="scale")
        run_generated_cases(benchmark, p, p.generated_problems, p.n_test, p.seed)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
