"""How do the time and the work of a fit grow with the number of rows?

Study A asserts O(n²) to O(n³) for the exact SVM, O(n²) for the dual linear solver and O(n) once linearised,
and measures none of them. Here each is fitted on doubling numbers of rows; an exponent is the slope on
log-log axes. The linear solvers' passes over the rows are counted too: unlike times, they do not depend on
the processor's speed or cache.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from kernelscale.report.record import Recorder
from kernelscale.report.timing import measure
from scripts.common.feature_pipelines import make_sweep_map
from scripts.common.study_a import Protocol, Split, make_split_workload, record_phases, sample_splits
from scripts.growth.liblinear_log import PassCountingSVC


@dataclass(frozen=True)
class Parameters(Protocol):
    n_train: int = 32_000
    n_test: int = 1
    row_counts: tuple[int, ...] = (2000, 4000, 8000, 16_000, 32_000)
    nystroem_component_count: int = 300


def run(p: Parameters, record: Recorder) -> None:
    splits = sample_splits(p, record)
    factories: dict[str, Callable[[Split], Any]] = {
        "exact": lambda _: SVC(C=p.C, gamma=p.gamma),
        "linear": lambda _: LinearSVC(C=p.C, dual=False),
        "linear_dual": lambda _: LinearSVC(C=p.C, dual=True, random_state=0),
        "nystroem": lambda split: make_pipeline(
            make_sweep_map(p, split, "nystroem", p.nystroem_component_count),
            PassCountingSVC(C=p.C, dual=False, verbose=1),
        ),
    }
    workloads = {
        (name, row_count): make_split_workload(make_model, splits, row_count, predict=False)
        for name, make_model in factories.items()
        for row_count in p.row_counts
    }
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        measurements = measure(workloads, p.seed_count)

    def collect_counts(name: str, get_count: Callable[[Any], int]) -> list[list[int]]:
        return [
            [get_count(fit_output.model) for fit_output in measurements[name, row_count].return_values]
            for row_count in p.row_counts
        ]

    for name in factories:
        record_phases(record, name, [measurements[name, row_count] for row_count in p.row_counts])
    record.statistical("exact/support_vectors", collect_counts("exact", lambda svc: np.sum(svc.n_support_)))
    record.statistical("nystroem/passes", collect_counts("nystroem", lambda pipeline: pipeline[-1].n_passes_))
    record.statistical("linear_dual/passes", collect_counts("linear_dual", lambda svc: svc.n_iter_))
    record.exact("linear_dual/max_passes", factories["linear_dual"](splits[0]).max_iter)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
