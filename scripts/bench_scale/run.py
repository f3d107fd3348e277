"""How do LinearizedSVC's time and memory grow, from ten thousand rows to ten million?

The rows are a generated checkerboard, and every option but gamma has its default value. The exact KernelSVC
runs once at each of `exact_row_counts`. Memory is sampled during the timed fits.
"""

from dataclasses import dataclass

from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.features.nystroem import Nystroem
from kernelscale.report.record import Recorder
from kernelscale.report.timing import measure
from kernelscale.utils.resources import MEGABYTE
from scripts.common.checkerboard import make_checkerboard
from scripts.common.fits import Case, make_fit_workload
from scripts.common.peak_memory import track_peak_memory

WARMUP_ROW_COUNT = 5000


@dataclass(frozen=True)
class Parameters:
    row_counts: tuple[int, ...] = (10_000, 100_000, 1_000_000, 10_000_000)
    exact_row_counts: tuple[int, ...] = (10_000, 100_000, 1_000_000)
    cells_per_axis: int = 4
    gamma: float = 8
    n_components: int = 500
    n_test: int = 200_000
    repeat_count: int = 3


def run(p: Parameters, record: Recorder) -> None:
    case = Case(*make_checkerboard(max(p.row_counts), p.cells_per_axis, seed=0))
    test_set = make_checkerboard(p.n_test, p.cells_per_axis, seed=1)
    linearized_model = LinearizedSVC(Nystroem(gamma=p.gamma, n_components=p.n_components), random_state=0)
    models = {
        "linearized": (linearized_model, p.row_counts),
        "exact": (KernelSVC(gamma=p.gamma), p.exact_row_counts),
    }
    workloads = {
        (name, row_count): track_peak_memory(
            make_fit_workload(model, case.truncate_rows(row_count), warmup_row_count=WARMUP_ROW_COUNT)
        )
        for name, (model, row_counts) in models.items()
        for row_count in row_counts
    }
    measurements = measure(
        workloads, {key: p.repeat_count if key[0] == "linearized" else 1 for key in workloads}
    )
    for name, (_, row_counts) in models.items():
        record.timing(f"{name}/seconds", [measurements[name, row_count].total for row_count in row_counts])
        fitted_models = [measurements[name, row_count].return_values[0][0].model for row_count in row_counts]
        record.exact(f"{name}/error", [1 - model.score(*test_set) for model in fitted_models], atol=2e-4)
    record.machine(
        "linearized/memory",
        [
            max(peak_bytes for _, peak_bytes in measurements["linearized", row_count].return_values)
            for row_count in p.row_counts
        ],
    )
    record.exact("budget", MEGABYTE * linearized_model.max_memory)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
