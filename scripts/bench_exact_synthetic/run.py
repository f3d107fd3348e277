"""How does KernelSVC compare with its peers on many classes, small sets, indicators and embeddings?"""

from dataclasses import dataclass

from kernelscale.report.record import Recorder
from scripts.common.exact_benchmark import ExactParameters, open_exact_benchmark, run_generated_cases
from scripts.common.generated_cases import Problem


@dataclass(frozen=True)
class Parameters(ExactParameters):
    problems: tuple[Problem, ...] = (
        Problem("clusters", 500, 20, 2),
        Problem("clusters", 1000, 10, 5),
        Problem("clusters", 5600, 16, 10, C=10),
        Problem("clusters", 600, 20, 150),
        Problem("clusters", 2000, 20, 80),
        Problem("indicators", 10_000, 300, 2),
        Problem("embeddings", 6000, 384, 2),
        Problem("embeddings", 4000, 768, 10),
        Problem("embeddings", 2500, 1536, 4),
    )
    n_test: int = 1000
    seed: int = 0


def run(p: Parameters, record: Recorder) -> None:
    with open_exact_benchmark(record, p) as benchmark:
        run_generated_cases(benchmark, p, p.problems, p.n_test, p.seed)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
