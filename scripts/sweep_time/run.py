"""How does time grow with the map's `n_components`, and from which value is the exact SVM faster?

Study A's pipelines, with its solvers (`LinearSVC`, `SVC`), at three sizes of its grid and one much larger.
Each has its own timer, which covers the feature map, the fit and the prediction. The study's row-by-row loop
is timed too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.svm import SVC

from kernelscale.report.record import Recorder
from kernelscale.report.timing import PhaseTimer, measure
from scripts.common import study_a
from scripts.common.feature_pipelines import make_pipeline_workload, make_row_loop_workload, make_sweep_map

METHODS = ("rff", "nystroem", "nystroem_laplacian", "rff_laplacian", "stack_as_run")
# Their timings are close to each other or to a published ratio, so they need every seed.
ALL_SEED_METHODS = ("exact", "rff", "rff_row_by_row", "nystroem", "nystroem_laplacian")


@dataclass(frozen=True)
class Parameters(study_a.Protocol):
    # LinearSVC copies the features at 16 bytes a value. With fewer components they can fit in a shared
    # 32 MB processor cache, and the fit time then varies threefold with the machine's load.
    component_counts: tuple[int, ...] = (170, 270, 520)
    large_map_component_count: int = 2000
    seed_count: int = 10
    default_seed_count: int = 5
    large_map_seed_count: int = 3


def run(p: Parameters, record: Recorder) -> None:
    splits = study_a.sample_splits(p, record)
    cases = [(method, n_components) for n_components in p.component_counts for method in METHODS]
    cases += [("stack", p.component_counts[-1]), ("nystroem", p.large_map_component_count)]
    map_factories = {
        (method, n_components): partial(make_sweep_map, p, method=method, n_components=n_components)
        for method, n_components in cases
    }

    workloads: dict[Any, Callable[[PhaseTimer], Any]] = {
        case: make_pipeline_workload(p, map_factories[case], splits) for case in cases
    }
    workloads["exact", None] = study_a.make_split_workload(lambda _: SVC(C=p.C, gamma=p.gamma), splits)
    workloads |= {
        ("rff_row_by_row", n_components): make_row_loop_workload(map_factories["rff", n_components], splits)
        for n_components in p.component_counts
    }
    repeat_counts = {
        case: p.seed_count if case[0] in ALL_SEED_METHODS else p.default_seed_count for case in workloads
    }
    measurements = measure(
        workloads, repeat_counts | {("nystroem", p.large_map_component_count): p.large_map_seed_count}
    )

    for method in (*METHODS, "rff_row_by_row"):
        study_a.record_phases(
            record, method, [measurements[method, n_components] for n_components in p.component_counts]
        )
    study_a.record_phases(record, "stack", measurements["stack", p.component_counts[-1]])
    study_a.record_phases(record, "large_map", measurements["nystroem", p.large_map_component_count])
    study_a.record_phases(record, "exact", measurements["exact", None])


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
