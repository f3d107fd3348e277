"""How does LinearizedSVC compare with its peers on public data sets, at several numbers of landmarks?"""

from dataclasses import dataclass, field

from kernelscale.data.catalogue import load
from kernelscale.report.record import Recorder
from scripts.common.benchmark_data import split_dataset
from scripts.common.generated_cases import Problem, generate_case
from scripts.common.linearized_benchmark import (
    LinearizedParameters,
    open_linearized_benchmark,
    run_linearized_case,
)


@dataclass(frozen=True)
class Parameters(LinearizedParameters):
    n_components: dict[str, tuple[int, ...]] = field(
        default_factory=lambda: {
            "ijcnn1": (100, 2000),
            "a9a": (100, 500),
            "letter": (500, 2000),
            # With three columns, further landmarks are linearly dependent and only slow the peers down.
            "skin": (100,),
        }
    )
    multiclass_problem: Problem = Problem("clusters", 5600, 16, 10)  # noqa: RUF009
    multiclass_component_count: int = 600


def run(p: Parameters, record: Recorder) -> None:
    with open_linearized_benchmark(record, p) as benchmark:
        for name, component_counts in p.n_components.items():
            with record.optional(name):
                case = split_dataset(record.uses(load(name)), p.seed)
                for n_components in component_counts:
                    run_linearized_case(benchmark, p, name, case, n_components)
        if benchmark.case_names:
            case = generate_case(p.multiclass_problem, p.multiclass_problem.row_count, p.seed)
            run_linearized_case(benchmark, p, p.multiclass_problem.kind, case, p.multiclass_component_count)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
