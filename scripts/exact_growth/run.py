"""How does the fast exact solver grow with n, and from which n is study A's approximation faster?"""

import time
from dataclasses import dataclass

import numpy as np

from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.features.nystroem import Nystroem
from kernelscale.report.record import Recorder
from kernelscale.report.timing import measure
from scripts.common.fits import WARMUP_ROW_COUNT, Workload
from scripts.common.study_a import Protocol, Split, make_split_workload, sample_splits


@dataclass(frozen=True)
class Parameters(Protocol):
    n_train: int = 100_000
    row_counts: tuple[int, ...] = (2500, 5000, 10_000, 20_000, 50_000, 100_000)
    n_components: int = 500
    seed_count: int = 15  # the crossover of the two methods is near max(row_counts)
    # After a threaded call, BLAS's idle threads busy-wait, which would slow the next workload.
    pause_seconds: float = 0.12


def make_workload(p: Parameters, method: str, splits: list[Split], row_count: int) -> Workload:
    """Repeat i uses the rows and the landmarks of seed i."""

    def make_model(split: Split) -> KernelSVC | LinearizedSVC:
        time.sleep(p.pause_seconds)
        if method == "exact":
            return KernelSVC(C=p.C, gamma=p.gamma)
        seed = p.map_seed + split.seed
        return LinearizedSVC(Nystroem(gamma=p.gamma, n_components=p.n_components, random_state=seed), C=p.C)

    return make_split_workload(make_model, splits, row_count, warmup_row_count=WARMUP_ROW_COUNT)


def run(p: Parameters, record: Recorder) -> None:
    splits, methods = sample_splits(p, record), ("exact", "linearized")
    measurements = measure(
        {
            (method, row_count): make_workload(p, method, splits, row_count)
            for row_count in p.row_counts
            for method in methods
        },
        p.seed_count,
    )
    for method in methods:
        size_measurements = [measurements[method, row_count] for row_count in p.row_counts]
        for phase in ("fit", "predict"):
            record.timing(
                f"{method}/{phase}", [measurement.phases[phase] for measurement in size_measurements]
            )
        predictions = [
            [fit_output.predictions for fit_output in measurement.return_values]
            for measurement in size_measurements
        ]
        is_correct = np.array(predictions) == [split.y_test for split in splits]
        record.statistical(f"{method}/accuracy", is_correct.mean(axis=-1))
    models = [
        [fit_output.model for fit_output in measurements["exact", row_count].return_values]
        for row_count in p.row_counts
    ]
    record.statistical("support_vectors", [[len(model.support_) for model in row] for row in models])
    record.statistical("evaluations", [[model.n_kernel_evaluations_ for model in row] for row in models])


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
