"""`kernelscale report --data`: read the data, run the experiment, and write its outputs."""

import math
import os
import shlex
import time
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kernelscale.data.files import prefix_errors_with_path
from kernelscale.data.split import Split, read_split
from kernelscale.data_report.budget import Budget
from kernelscale.data_report.experiment import run_experiment
from kernelscale.data_report.findings import Findings
from kernelscale.data_report.metric import select_metric, validate_metric_name
from kernelscale.data_report.model.model import Model
from kernelscale.data_report.model.model_file import MODEL_FILE_NAME, encode_model
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.program import generate_program
from kernelscale.data_report.progress import log_step, show_progress
from kernelscale.data_report.records import EXPERIMENT, RunSettings, record_measurements
from kernelscale.data_report.rendering import RESULT_FILE, render_site
from kernelscale.data_report.source import DataSource
from kernelscale.data_report.summary import build_summary, format_budget_excess, format_result_message
from kernelscale.data_report.trials import TrialRunner
from kernelscale.report.code_hash import compute_code_hash
from kernelscale.report.output import OutputDirectory
from kernelscale.report.progress import log_progress
from kernelscale.report.provenance import build_result
from kernelscale.report.results import Result
from kernelscale.report.runner import save_result
from kernelscale.utils.deadline import DeadlineExceeded
from kernelscale.utils.errors import UserError

MIN_BUDGET_SECONDS = 10.0
# The time reserved for the figures and the site is a multiple of the start-up time, which reflects the speed
# and the load of the machine.
MIN_SITE_SECONDS, SITE_TO_STARTUP_RATIO = 4.0, 1.5
MAX_OVERHEAD_FRACTION = 0.6
# No SVM can be fitted before compilation ends, so its deduction leaves at least this many seconds.
MIN_WORK_SECONDS = 3.0
# A run that exceeds its budget by more than this factor logs the cause.
MAX_BUDGET_RATIO = 1.1


def report_on_data(
    source: DataSource,
    *,
    metric_name: str | None,
    budget_seconds: float,
    output_directory: Path,
    startup_seconds: float = 0.0,
) -> dict[str, Any]:
    """Write the site, result and model in `output_directory`, and return the summary.

    Messages go to standard error. `startup_seconds` is the part of `budget_seconds` that imports have used.
    """
    if not (math.isfinite(budget_seconds) and budget_seconds > 0):
        raise UserError(f"--budget must be a positive number of seconds, got {budget_seconds:g}.")
    if budget_seconds < MIN_BUDGET_SECONDS:
        log_progress(f"--budget {budget_seconds:g} is below the minimum. Using {MIN_BUDGET_SECONDS:g} s.")
        budget_seconds = MIN_BUDGET_SECONDS
    if metric_name is not None:
        validate_metric_name(metric_name)
    output, start_time = _open_output_directory(output_directory), time.monotonic() - startup_seconds
    with show_progress(budget_seconds):
        result, model = compute_result(source, metric_name, budget_seconds, startup_seconds)
        output.write({MODEL_FILE_NAME: encode_model(model)})
        save_result(result, output)
        log_step("Drawing the figures and building the site")
        site_start_time = time.monotonic()
        findings = Findings(result)
        output.replace_directory("site", render_site(findings))
    end_time = time.monotonic()

    log_progress(f"\n{findings.settings.program}")
    log_progress(format_result_message(findings))
    if end_time - start_time > MAX_BUDGET_RATIO * budget_seconds:
        fixed_seconds = startup_seconds + end_time - site_start_time
        log_progress(
            format_budget_excess(
                budget_seconds, end_time - start_time, findings.compilation_seconds, fixed_seconds
            )
        )
    model_path, site_directory = output_directory / MODEL_FILE_NAME, output_directory / "site"
    log_progress(f"Score new rows with: kernelscale predict {shlex.quote(str(model_path))} FILE")
    log_progress(f"Open {site_directory / 'index.html'}, or {site_directory / 'fr/index.html'} in French.")
    paths = {"site": "site/index.html", "result": RESULT_FILE, "model": MODEL_FILE_NAME}
    return build_summary(findings) | {key: str(output_directory / name) for key, name in paths.items()}


def compute_result(
    source: DataSource, metric_name: str | None, budget_seconds: float, startup_seconds: float = 0.0
) -> tuple[Result, Model]:
    """The measurements, and the refitted model."""
    overhead_seconds = startup_seconds + max(MIN_SITE_SECONDS, SITE_TO_STARTUP_RATIO * startup_seconds)
    start_time = time.perf_counter()
    budget = Budget(budget_seconds - min(overhead_seconds, MAX_OVERHEAD_FRACTION * budget_seconds))
    split = _read_within_budget(source, budget)
    with prefix_errors_with_path(source.data):
        data = PreparedData(split)
    metric = select_metric(metric_name, data.y[: data.n_train], len(data.classes) or None)
    _log_split(source, split, metric.name)
    remaining_seconds = budget.remaining_seconds
    budget = Budget(remaining_seconds, max_compilation_seconds=max(0.0, remaining_seconds - MIN_WORK_SECONDS))
    with closing(TrialRunner(data, metric)) as runner:
        experiment_result = run_experiment(runner, budget)

    settings = RunSettings(
        data_name=Path(source.data).name,
        test_name=source.test and Path(source.test).name,
        is_label_explicit=source.label is not None,
        is_task_explicit=source.task is not None,
        is_metric_explicit=metric_name is not None,
        budget_seconds=budget_seconds,
        program=generate_program(source, data, experiment_result.recommended_trial),
    )
    script_path = Path(__file__)
    code_hash = compute_code_hash(script_path, script_path.parents[2])
    recorder = record_measurements(experiment_result.measurements)
    result = build_result(EXPERIMENT, settings, recorder, code_hash, time.perf_counter() - start_time)
    return result, experiment_result.final_model


def _open_output_directory(path: Path) -> OutputDirectory:
    """Validate `--out` before the run, so that a write error cannot discard the results."""
    if (path / "templates/macros.md").exists():
        raise UserError(f"{path} holds the study's own site and results. Pass another directory to --out.")
    ancestor = next(directory for directory in (path, *path.absolute().parents) if directory.exists())
    if not (ancestor.is_dir() and os.access(ancestor, os.W_OK)):
        raise UserError(f"{ancestor} is not a writable directory. Pass another directory to --out.")
    output = OutputDirectory(path)
    output.require_writable(RESULT_FILE, MODEL_FILE_NAME, "site/index.html", "site/fr/index.html")
    return output


def _read_within_budget(source: DataSource, budget: Budget) -> Split:
    with suppress(DeadlineExceeded):
        split = budget.run_with_deadline(lambda: read_split(**asdict(source)))
        if budget.remaining_seconds:
            return split
    raise UserError(f"{source.data}: reading the data exhausted the time budget. Increase --budget.")


def _log_split(source: DataSource, split: Split, metric_name: str) -> None:
    row_counts = (f"{len(rows):,}" for rows in (split.train, split.validation, split.test))
    log_progress("Read {}: {} training, {} validation and {} test rows.".format(source.data, *row_counts))
    if split.label is not None:
        hint = "" if source.label is not None else ", by default. Choose another with --label"
        log_progress(f"The label is {split.label!r}{hint}.")
    hint = "" if source.task else " (inferred from the label; see --task)"
    log_progress(f"The task is {split.task}{hint}, and the metric is {metric_name}.")
    if split.unlabelled_row_count:
        log_progress(f"Rows skipped because they have no label: {split.unlabelled_row_count:,}.")
