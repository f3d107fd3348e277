"""Run the experiments whose results are missing or stale, each in a new process."""

import os
import pickle
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from kernelscale.report.code_hash import (
    PACKAGE_INIT,
    PEERS_DIRECTORY,
    get_source_names,
    hash_sources,
    read_sources,
)
from kernelscale.report.output import Output
from kernelscale.report.progress import log_progress
from kernelscale.report.provenance import build_result
from kernelscale.report.results import Result, encode_result
from kernelscale.report.study import FingerprintLookup, Study
from kernelscale.report.worker import WorkerOutput
from kernelscale.utils.errors import DataUnavailable, UserError

# Lists the experiments that a forced run has not finished, so that an interrupted run can resume.
PENDING_FILE = ".build/pending.txt"
# Prefixes of source names that an experiment may load but that cannot affect its metrics.
UNHASHED_SOURCES = (
    PACKAGE_INIT,
    "kernelscale/report/import_log/",
    "kernelscale/report/rendering/",
    "kernelscale/report/code_hash.py",
    "kernelscale/report/directory_lock.py",
    "kernelscale/report/figure_values.py",
    "kernelscale/report/figures.py",
    "kernelscale/report/output.py",
    "kernelscale/report/progress.py",
    "kernelscale/report/provenance.py",
    "kernelscale/report/results.py",
    "kernelscale/report/runner.py",
    "kernelscale/report/study.py",
    "kernelscale/report/worker.py",
)


@dataclass
class RunSummary:
    recomputed: list[str] = field(default_factory=list)
    reused: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{len(self.recomputed)} recomputed, {len(self.reused)} reused, {len(self.skipped)} skipped"


def run_experiment(study: Study, experiment: str, timeout: float | None = None) -> Result:
    """Run one experiment without saving it. Raises `subprocess.TimeoutExpired` after `timeout` seconds."""
    script = study.get_script_path(experiment)
    # Read first, so that a file edited during the run makes the result stale.
    all_sources = read_sources(study.root)
    (parameters, record, seconds, runtime), loaded_paths = _run_worker(study, experiment, timeout)
    if record.skipped and not record.metrics:
        raise DataUnavailable(next(iter(record.skipped.values())))
    for case, reason in record.skipped.items():
        log_progress(f"    case {case} skipped: {reason}")
    loaded_names = get_source_names([script, *loaded_paths], study.root)
    source_names = [name for name in loaded_names if not name.startswith(UNHASHED_SOURCES)]
    if any(name.startswith(PEERS_DIRECTORY) for name in source_names):
        source_names.append(PEERS_DIRECTORY)
    code_hash = hash_sources({name: all_sources[name] for name in source_names if name in all_sources})
    return build_result(experiment, parameters, record, code_hash, seconds, source_names, runtime)


def _run_worker(study: Study, experiment: str, timeout: float | None) -> tuple[WorkerOutput, list[Path]]:
    """Return the worker's output, and the source files that it and its child processes loaded."""
    with tempfile.TemporaryDirectory(prefix="kernelscale-") as directory:
        output_file, import_log = Path(directory, "output.pickle"), Path(directory, "imports")
        import_log.touch()
        search_path = [Path(__file__).with_name("import_log"), study.root, os.environ.get("PYTHONPATH")]
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(str(entry) for entry in search_path if entry),
            "KERNELSCALE_IMPORT_LOG": str(import_log),
        }
        command = [sys.executable, "-P", "-m", "kernelscale.report.worker", experiment, str(output_file)]
        exit_status = subprocess.run(command, env=environment, timeout=timeout).returncode
        if exit_status or not output_file.exists():
            raise UserError(
                f"Experiment {experiment} failed with exit status {exit_status}; no result was saved."
            )
        output = pickle.loads(output_file.read_bytes())
        if isinstance(output, BaseException):
            raise output
        return output, [Path(os.fsdecode(path)) for path in import_log.read_bytes().split(b"\0")]


def save_result(result: Result, output: Output, directory: str = "results") -> None:
    output.write({f"{directory}/{result.experiment}.json": encode_result(result)})


def update_results(
    study: Study,
    experiments: list[str],
    output: Output,
    get_fingerprint: FingerprintLookup,
    force: bool = False,
    directory: str = "results",
) -> RunSummary:
    """Recompute those of `experiments` that are stale, or all with `force`. Save each as it finishes."""
    results, summary = study.read_results(output.root / directory), RunSummary()
    pending_name = PENDING_FILE if directory == "results" else f".build/{directory}/pending.txt"
    pending_file = output.root / pending_name
    pending_experiments = set(pending_file.read_text().split()) if pending_file.exists() else set()
    pending_experiments |= set(experiments) if force else set()

    for index, name in enumerate(experiments, start=1):
        if name in pending_experiments:
            output.write({pending_name: "\n".join(sorted(pending_experiments)).encode()})
            reason: str | None = "forced" if force else "resuming a forced run"
        else:
            reason = study.get_stale_reason(name, results.get(name), get_fingerprint)
        if reason is None:
            summary.reused.append(name)
            continue
        log_progress(f"[{index}/{len(experiments)}] {name}: {reason}")
        try:
            result = run_experiment(study, name)
        except DataUnavailable as error:
            log_progress("    skipped: data set unavailable")
            summary.skipped[name] = str(error)
        else:
            save_result(result, output, directory)
            log_progress(f"    done in {result.provenance.seconds:.1f} s")
            summary.recomputed.append(name)
        if name in pending_experiments:
            pending_experiments.remove(name)
            output.write({pending_name: "\n".join(sorted(pending_experiments)).encode()})
    return summary


def run_alone(script: str) -> None:
    """Recompute and save the result of one `run.py`: the entry point of `python scripts/NAME/run.py`."""
    directory = Path(script).resolve().parent
    study = Study(directory.parents[1])
    try:
        save_result(run_experiment(study, directory.name), Output(study.root))
    except UserError as error:
        raise SystemExit(str(error)) from None
    log_progress(f"Wrote results/{directory.name}.json")
