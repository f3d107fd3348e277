"""`make reproduce`: recompute results outside results/, and compare them with the committed ones."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from kernelscale.report.output import write_atomically
from kernelscale.report.progress import log_progress
from kernelscale.report.results import Result, encode_result
from kernelscale.report.review.compare import MetricChange, compare_results
from kernelscale.report.runner import run_experiment
from kernelscale.report.study import Study
from kernelscale.utils.errors import DataUnavailable

REPRODUCED_DIRECTORY = ".build/reproduced"


@dataclass
class ReproductionSummary:
    reproduced: list[str] = field(default_factory=list)
    mismatched: list[str] = field(default_factory=list)
    # Experiments for which a data set of the committed result is unavailable.
    skipped: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return (
            f"{len(self.reproduced)} reproduced, {len(self.mismatched)} different, "
            f"{len(self.skipped)} skipped"
        )


def reproduce_results(
    study: Study,
    experiments: list[str],
    write_line: Callable[[str], None],
    output_directory: Path | None = None,
    deadline: float | None = None,
) -> ReproductionSummary:
    """Pass each experiment's status to `write_line` as Markdown, and save its result in `output_directory`.

    Raises `subprocess.TimeoutExpired` when `time.monotonic()` reaches `deadline`.
    """
    committed_results, summary = study.read_results(), ReproductionSummary()
    for index, name in enumerate(experiments, start=1):
        log_progress(f"[{index}/{len(experiments)}] {name}")
        if name not in committed_results:
            summary.mismatched.append(name)
            write_line(f"- {name}: **has no committed result**. Run `make {name}`.")
            continue
        if output_directory:
            (output_directory / f"{name}.json").unlink(missing_ok=True)
        try:
            result = run_experiment(study, name, None if deadline is None else deadline - time.monotonic())
        except DataUnavailable as error:
            summary.skipped.append(name)
            write_line(f"- {name}: skipped. {error}")
            continue
        if output_directory:
            write_atomically(output_directory / f"{name}.json", encode_result(result))

        changes = _compare_shared_cases(committed_results[name], result)
        if any(change.kind != "timing" for change in changes):
            status, status_experiments = "**differs**", summary.mismatched
        elif set(result.skipped) - set(committed_results[name].skipped):
            status, status_experiments = "partly skipped", summary.skipped
        else:
            status, status_experiments = "reproduced", summary.reproduced
        status_experiments.append(name)
        lines = [f"- {name}: {status} ({_format_durations(committed_results[name], result)})"]
        if reason := study.get_stale_reason(name, committed_results[name]):
            lines.append(f"the committed result is stale: {reason}")
        lines += [f"case {case} skipped" for case in result.skipped]
        write_line("\n  - ".join([*lines, *map(_format_change, changes)]))
    return summary


def _compare_shared_cases(committed_result: Result, recomputed_result: Result) -> list[MetricChange]:
    changes = compare_results(committed_result, recomputed_result)
    if committed_result.skipped == recomputed_result.skipped:
        return changes
    # The metrics of a case that one run skipped are absent, not changed.
    return [
        change
        for change in changes
        if change.metric in committed_result and change.metric in recomputed_result
    ]


def _format_durations(committed_result: Result, recomputed_result: Result) -> str:
    return (
        f"{recomputed_result.provenance.seconds:.1f} s here, "
        f"{committed_result.provenance.seconds:.1f} s when recorded"
    )


def _format_change(change: MetricChange) -> str:
    suffix = f" ({change.magnitude_text})" if change.magnitude_text else ""
    prefix = "timing only: " if change.kind == "timing" else ""
    return f"{prefix}`{change.metric}{change.index}` was {change.old_text}, is {change.new_text}{suffix}"
