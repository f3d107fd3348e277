"""The command line. Imports are lazy, so that `--help` loads no numerical library."""

import json
import shlex
import sys
import time
from functools import partial
from pathlib import Path
from typing import Annotated, Literal
lazy from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import typer
from typer import Argument, Option

from kernelscale.report.directory_lock import release_directory_locks
from kernelscale.report.progress import log_progress
from kernelscale.utils.errors import UserError
lazy from kernelscale.data.catalogue import get_local_fingerprint
lazy from kernelscale.data_report.command import report_on_data
lazy from kernelscale.data_report.model.predict import write_predictions
lazy from kernelscale.data_report.source import DataSource
lazy from kernelscale.report.output import Output, OutputDirectory
lazy from kernelscale.report.pipeline import copy_results, publish_report
lazy from kernelscale.report.rendering.pdf import PDF_PATHS, find_chromium
lazy from kernelscale.report.review.check import find_problems
lazy from kernelscale.report.review.diff import render_diff
lazy from kernelscale.report.review.first_run import verify_first_run
lazy from kernelscale.report.review.replicate import record_replication
lazy from kernelscale.report.review.reproduce import REPRODUCED_DIRECTORY, reproduce_results
lazy from kernelscale.report.runner import RunSummary, update_results
lazy from kernelscale.report.study import Study, is_benchmark

DEFAULT_OUTPUT_DIRECTORY = Path("my-report")
DEFAULT_BUDGET_SECONDS = 120.0
app = typer.Typer(
    help="How to scale a kernel SVM: build the study, or the same report on your own data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
OutputOption = Annotated[
    Path | None,
    Option(metavar="DIR", help=f"Output directory. Default: the checkout, else {DEFAULT_OUTPUT_DIRECTORY}."),
]
ForceOption = Annotated[bool, Option("--force", help="Recompute results that are not stale too.")]


@app.command()
def report(
    out: OutputOption = None,
    force: ForceOption = False,
    data: Annotated[str | None, Option(metavar="FILE", help="Report on this file or named data set.")] = None,
    test: Annotated[str | None, Option(metavar="FILE", help="Test rows for --data.")] = None,
    label: Annotated[str | None, Option(metavar="COLUMN", help="The label's name or position.")] = None,
    task: Annotated[
        Literal["classification", "regression"] | None, Option(help="Default: inferred from the label.")
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="A scikit-learn scorer name. Default: suited to the label.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Leave out a column. Repeatable.")
    ] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Text encoding. Default: detected.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None,
    budget: Annotated[
        float | None,
        Option(metavar="SECONDS", help=f"Time limit for --data. Default: {DEFAULT_BUDGET_SECONDS:g}."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the --data summary as JSON.")] = False,
) -> None:
    """Run what is stale, draw the figures, render the pages and build the site."""
    if data is not None:
        budget_seconds = DEFAULT_BUDGET_SECONDS if budget is None else budget
        start_time = time.monotonic()
        run_report = report_on_data  # Resolves the lazy import, whose time counts towards the budget.
        source = DataSource(data, test, label, task, tuple(drop or ()), encoding, sheet)
        data_summary = run_report(
            source,
            metric_name=metric,
            budget_seconds=budget_seconds,
            output_directory=out or DEFAULT_OUTPUT_DIRECTORY,
            startup_seconds=time.monotonic() - start_time,
        )
        if as_json:
            print(json.dumps(data_summary, indent=2))
        return
    data_options = {"test": test, "label": label, "task": task, "metric": metric, "drop": drop}
    data_options |= {"encoding": encoding, "sheet": sheet}
    for name, value in {**data_options, "budget": budget, "json": as_json or None}.items():
        if value is not None:
            raise UserError(f"--{name} requires --data.")

    study, output = _open_study_and_output(out)
    summary = _run_experiments(
        study, [name for name in study.experiments if not is_benchmark(name)], output, force
    )
    if output.root == study.root:
        verify_first_run(study, summary.reused)
    publish_report(study, output)
    _log_summary(summary, output)


@app.command()
def predict(
    model: Annotated[Path, Argument(help="The model.npz that `report --data` saved.")],
    file: Annotated[str, Argument(help="The rows to score, with the columns of the training file.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Output file. Default: standard output.")] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Default: UTF-8, UTF-16 or Windows-1252, as detected.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook to read.")] = None,
) -> None:
    """Predict each row of a file with a saved model, and write CSV."""
    write_predictions(model, file, out, encoding=encoding, sheet=sheet)


@app.command()
def run(experiments: list[str]) -> None:
    """Recompute the named experiments or benchmarks, and nothing else."""
    study = _require_checkout()
    for name in experiments:
        study.get_script_path(name)
    _log_summary(_run_experiments(study, experiments, Output(study.root), force=True))


@app.command()
def bench() -> None:
    """Run the benchmarks against the peers, then build the site."""
    study = _require_checkout()
    output = Output(study.root)
    summary = _run_experiments(
        study, [name for name in study.experiments if is_benchmark(name)], output, force=True
    )
    publish_report(study, output)
    _log_summary(summary, output)


@app.command()
def build(
    pages: Annotated[list[str] | None, Argument(help="Preview only these templates.")] = None,
    out: OutputOption = None,
) -> None:
    """Render and build the site from the results as they are, running no experiment."""
    publish_report(*_open_study_and_output(out), page_names=pages)


@app.command()
def pdf(out: OutputOption = None) -> None:
    """Build the site, with the whole report printed by Chromium as one PDF per language."""
    find_chromium()
    study, output = _open_study_and_output(out)
    publish_report(study, output, with_pdfs=True)
    log_progress(f"PDF: {', '.join(str(output.root / 'site' / path) for path in PDF_PATHS.values())}")


@app.command()
def check() -> None:
    """Check that code, results, prose and committed pages agree. Needs no data."""
    if problems := find_problems(_require_checkout()):
        log_progress("\n".join(problems))
        raise UserError(f"the check found {len(problems)} problem{'s' * (len(problems) > 1)}.")
    log_progress("Code, results, prose and pages agree.")


@app.command()
def diff(
    base: Annotated[str, Option(metavar="REF", help="The branch or commit to compare with.")] = "main",
    results: Annotated[
        Path | None, Option(metavar="DIR", help="Results that override those in results/.")
    ] = None,
) -> None:
    """Print what changed in the verdicts and the results, as Markdown."""
    print(render_diff(_require_checkout(), base, results))


@app.command()
def reproduce(
    experiments: Annotated[list[str] | None, Argument(help="Default: all but the benchmarks.")] = None,
) -> None:
    """Recompute results without replacing them, and compare them with the committed ones."""
    study = _require_checkout()
    experiments = experiments or [name for name in study.experiments if not is_benchmark(name)]
    for name in experiments:
        study.get_script_path(name)
    summary = reproduce_results(
        study, experiments, partial(print, flush=True), study.root / REPRODUCED_DIRECTORY
    )
    print(f"\nExperiments: {summary}.")
    print(f"For their verdicts: `make diff BASE=HEAD RESULTS={REPRODUCED_DIRECTORY}`.")
    if summary.mismatched:
        raise UserError(f"this machine does not reproduce {', '.join(summary.mismatched)}.")
    if summary.skipped:
        raise UserError(f"not verified, because a data set is unavailable: {', '.join(summary.skipped)}.")


@app.command()
def replicate(
    experiments: Annotated[list[str] | None, Argument(help="Default: all that record timings.")] = None,
    machine: Annotated[
        str | None, Option(metavar="NAME", help="Default: the CPU, the BLAS kernel and the thread count.")
    ] = None,
    force: ForceOption = False,
) -> None:
    """Record the timing experiments in results/replications/NAME/. The reference results are kept."""
    summary = record_replication(
        _require_checkout(), experiments or [], machine, get_local_fingerprint, force
    )
    log_progress("Run `make report` to add this machine's verdicts to the site.")
    _log_summary(summary)


@app.command()
def serve(
    site: Annotated[Path, Argument(help="A built site.")] = Path("site"),
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
) -> None:
    """Preview a built site, in both languages, on this machine only."""
    if not (site / "index.html").is_file():
        raise UserError(f"{site} contains no index.html. Run `make report` first.")
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), partial(SimpleHTTPRequestHandler, directory=site))
    except OSError as error:
        raise UserError(f"Port {port}: {error.strerror}. Choose another with PORT= or --port.") from error
    with server:
        url = f"http://127.0.0.1:{server.server_port}/"
        log_progress(f"English: {url}\nFrench:  {url}fr/\nCtrl-C stops the preview.")
        server.serve_forever()


def _require_checkout() -> Study:
    if not (study := Study.find_in_working_directory()):
        raise UserError("This command runs at the root of a kernelscale checkout.")
    return study


def _open_study_and_output(output_directory: Path | None) -> tuple[Study, Output]:
    study = Study.find_in_working_directory()
    if study and (output_directory or study.root).resolve() == study.root:
        return study, Output(study.root)
    study = study or Study.find_installed()
    output = OutputDirectory(output_directory or DEFAULT_OUTPUT_DIRECTORY)
    output.require_writable("site/index.html", *(f"results/{name}.json" for name in study.experiments))
    copy_results(study, output)
    return study, output


def _run_experiments(study: Study, experiments: list[str], output: Output, force: bool) -> RunSummary:
    try:
        return update_results(study, experiments, output, get_local_fingerprint, force)
    except KeyboardInterrupt:
        log_progress("Interrupted. The finished results are saved, and the next report resumes from there.")
        raise


def _log_summary(summary: RunSummary, site_output: Output | None = None) -> None:
    log_progress(f"Results: {summary}.")
    if site_output:
        site_directory = site_output.root / "site"
        command = (
            "make serve"
            if site_output.root == Path.cwd()
            else f"kernelscale serve {shlex.quote(str(site_directory))}"
        )
        log_progress(
            f"Site: {site_directory / 'index.html'} (French: fr/index.html beside it).\n"
            f"Run `{command}` to read it: search does not work from file://."
        )
    if summary.skipped:
        messages = " ".join(dict.fromkeys(summary.skipped.values()))
        raise UserError(f"{messages} Skipped, with any earlier result kept: {', '.join(summary.skipped)}.")


def main() -> None:
    try:
        app()
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
    finally:
        release_directory_locks()
