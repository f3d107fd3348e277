"""What does KernelSVC cost at the extremes: small problems, the first fit, and a million rows?"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from sklearn.datasets import load_iris, make_blobs, make_moons

from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.report.record import Recorder
from kernelscale.report.timing import PhaseTimer, measure
from scripts.common.benchmark import RepeatParameters
from scripts.common.exact_benchmark import open_exact_benchmark
from scripts.common.fits import Case, make_fit_workload
from scripts.common.peak_memory import SAMPLING_INTERVAL_SECONDS
from scripts.common.release_source import extract_release
from scripts.common.solver import SolverUnavailable

IMPORT_CODE = "from sklearn.datasets import make_moons; from kernelscale import KernelSVC; KernelSVC\n"
FIT_CODE = (
    "X, y = make_moons({row_count}, noise={noise}, random_state=0)\n"
    "KernelSVC(gamma=2).fit(X, y).predict(X[:3000])"
)


@dataclass(frozen=True)
class Parameters(RepeatParameters):
    moons_row_counts: tuple[int, ...] = (140, 500, 2000)
    blobs_row_count: int = 2000
    call_count: int = 10  # fits per timed run, where one fit takes milliseconds
    first_fit_row_count: int = 3000  # enough to compile both precisions
    process_repeat_count: int = 3
    large_row_count: int = 1_000_000


def make_process_workload(
    code: str, use_empty_cache: bool = False, package_directory: Path | None = None
) -> Callable[[PhaseTimer], int]:
    """Time a whole Python process. The workload returns its sampled peak resident memory in bytes."""

    def run_process(timer: PhaseTimer) -> int:
        if timer.is_warmup:
            return 0
        with tempfile.TemporaryDirectory() as cache_directory, timer.phase("process"):
            environment = os.environ | ({"NUMBA_CACHE_DIR": cache_directory} if use_empty_cache else {})
            if package_directory:
                environment["PYTHONPATH"] = str(package_directory)
            child, peak_bytes = psutil.Popen([sys.executable, "-c", IMPORT_CODE + code], env=environment), 0
            while child.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak_bytes = max(peak_bytes, child.memory_info().rss)
                time.sleep(SAMPLING_INTERVAL_SECONDS)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, code)
        return peak_bytes

    return run_process


def record_small_problems(p: Parameters, record: Recorder) -> None:
    with open_exact_benchmark(record, p) as benchmark:
        for row_count in p.moons_row_counts:
            moons_case = Case(*make_moons(row_count, noise=0.25, random_state=0))
            benchmark.run_case(f"moons_{row_count}", moons_case, {"gamma": 2}, call_count=p.call_count)
        benchmark.run_case("iris", Case(*load_iris(return_X_y=True)), {}, call_count=p.call_count)
        benchmark.run_case(
            "blobs",
            Case(*make_blobs(p.blobs_row_count, centers=2, random_state=1)),
            {},
            call_count=p.call_count,
        )


def run(p: Parameters, record: Recorder) -> None:
    record_small_problems(p, record)

    # This fit populates Numba's disk cache for the "cached" and "large" processes.
    large_case = Case(*make_moons(p.large_row_count, noise=0.1, random_state=0))
    workload = make_fit_workload(KernelSVC(gamma=2), large_case, warmup_row_count=p.large_row_count // 10)
    large_measurement = measure({"large": workload}, p.process_repeat_count)["large"]
    record.timing("large/fit", large_measurement.total)
    record.exact("large/support_vectors", len(large_measurement.return_values[0].model.support_), rtol=0.02)

    first_fit_code = FIT_CODE.format(row_count=p.first_fit_row_count, noise=0.25)
    workloads = {
        "imports": make_process_workload(""),
        "compiling": make_process_workload(first_fit_code, use_empty_cache=True),
        "cached": make_process_workload(first_fit_code),
        "large": make_process_workload(FIT_CODE.format(row_count=p.large_row_count, noise=0.1)),
    }
    with suppress(SolverUnavailable):  # The benchmark of the small problems has recorded it as skipped.
        workloads["release_compiling"] = make_process_workload(first_fit_code, True, extract_release())
    repeats = dict.fromkeys(workloads, p.process_repeat_count) | {"large": 1}
    for name, measurement in measure(workloads, repeats).items():
        record.timing(f"{name}/process", measurement.total)
        record.machine(f"{name}/peak_bytes", float(max(measurement.return_values)))


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
