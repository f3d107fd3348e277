"""The first report in a checkout reproduces the fastest experiments, as a check of the installation."""

import subprocess
import time
from itertools import accumulate

from kernelscale.report.output import write_atomically
from kernelscale.report.progress import log_progress
from kernelscale.report.results import Result
from kernelscale.report.review.reproduce import reproduce_results
from kernelscale.report.study import Study
from kernelscale.utils.errors import UserError

STAMP_FILE = ".build/confirmed"
# Recorded durations exclude start-up and Numba compilation, and this machine may be slower.
MAX_RECORDED_SECONDS, TIMEOUT_SECONDS = 12, 27


def select_fastest_experiments(results: list[Result]) -> list[str]:
    """Return the experiments that need no data set, fastest first, up to `MAX_RECORDED_SECONDS` in total."""
    durations = sorted(
        (result.provenance.seconds, result.experiment) for result in results if not result.provenance.data
    )
    cumulative_seconds = accumulate(seconds for seconds, _ in durations)
    return [
        name
        for (_, name), total_seconds in zip(durations, cumulative_seconds, strict=True)
        if total_seconds <= MAX_RECORDED_SECONDS
    ]


def verify_first_run(study: Study, reused_names: list[str]) -> None:
    """Reproduce the fastest experiments in `reused_names`, once per checkout. A mismatch only warns."""
    if (study.root / STAMP_FILE).exists():
        return
    results = study.read_results()
    if experiments := select_fastest_experiments([results[name] for name in reused_names]):
        log_progress("First report: recomputing the fastest experiments to verify the committed results.")
        deadline = time.monotonic() + TIMEOUT_SECONDS
        try:
            if reproduce_results(study, experiments, log_progress, deadline=deadline).mismatched:
                log_progress("Warning: some results differ here. The site shows the committed results.")
        except subprocess.TimeoutExpired:
            log_progress(f"Stopped after {TIMEOUT_SECONDS} s.")
        except UserError as error:
            log_progress(f"Warning: {error}")
        log_progress("`make reproduce` recomputes them all.")
    write_atomically(study.root / STAMP_FILE, b"")
