"""How much faster are this project's solvers than scikit-learn's on study A's three kernel models?

Timings are comparable only within one run, so this run also times scikit-learn's models, on the same splits
and with the same feature maps.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.report.record import Recorder
from kernelscale.report.timing import measure
from scripts.common.feature_pipelines import (
    MainTableProtocol,
    MapFactory,
    make_main_table_maps,
    make_main_table_workloads,
)
from scripts.common.study_a import Split, make_split_workload, sample_splits


@dataclass(frozen=True)
class Parameters(MainTableProtocol):
    # The speedups are far larger than the timing noise, and no verdict depends on them.
    seed_count: int = 3


def run(p: Parameters, record: Recorder) -> None:
    def make_linearized_svc(make_map: MapFactory, split: Split) -> LinearizedSVC:
        return LinearizedSVC(make_map(split), C=p.C)

    splits = sample_splits(p, record)
    workloads = make_main_table_workloads(p, splits)
    workloads["fast_exact"] = make_split_workload(lambda _: KernelSVC(C=p.C, gamma=p.gamma), splits)
    for name, make_map in make_main_table_maps(p).items():
        workloads[f"fast_{name}"] = make_split_workload(partial(make_linearized_svc, make_map), splits)

    for name, measurement in measure(workloads, p.seed_count).items():
        is_correct = np.equal(
            [fit_output.predictions for fit_output in measurement.return_values],
            [split.y_test for split in splits],
        )
        record.timing(f"{name}/seconds", measurement.total)
        record.statistical(f"{name}/accuracy", is_correct.mean(axis=-1))


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
