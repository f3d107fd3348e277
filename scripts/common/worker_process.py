"""Run a peer in a separate virtual environment, as a worker process that exchanges pickles over pipes."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from kernelscale.report.timing import PhaseTimer
from kernelscale.utils.errors import UserError
from scripts.common.fits import Case, FitOutput, Workload
from scripts.common.solver import Solver, Task

PROJECT_ROOT = Path(__file__).resolve().parents[2]
BUILD_DIRECTORY = PROJECT_ROOT / ".build"


def sync_environment(project_directory: Path) -> Path:
    """Install the project's locked packages under .build/, and return the path of its interpreter."""
    environment_directory = BUILD_DIRECTORY / project_directory.name
    python_version = (project_directory / ".python-version").read_text().strip()
    completed_process = subprocess.run(
        [Path(sys.executable).with_name("uv"), "sync", "--quiet", "--frozen", "--python", python_version],
        cwd=project_directory,
        env=os.environ | {"UV_PROJECT_ENVIRONMENT": str(environment_directory)},
        capture_output=True,
        text=True,
    )
    if completed_process.returncode:
        raise UserError(f"uv sync failed in {project_directory}: {completed_process.stderr.strip()}")
    return environment_directory / "bin" / "python"


@contextmanager
def start_worker(interpreter: Path, script: Path, *import_paths: Path) -> Iterator[Callable[[Any], Any]]:
    """Yield a function that sends one request to the worker and returns its response.

    The worker is suspended between requests, so that its idle threads cannot busy-wait during other timings.
    """
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*import_paths, PROJECT_ROOT]))}
    # In its own process group, a suspended worker gets SIGHUP if this process dies.
    process = subprocess.Popen(
        [interpreter, "-P", "-s", script],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        process_group=0,
    )

    def send_request(request: Any) -> Any:
        assert process.stdin and process.stdout
        process.send_signal(signal.SIGCONT)
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            response = pickle.load(process.stdout)
        except (BrokenPipeError, EOFError) as error:
            raise UserError(f"Worker {script} exited with status {process.wait()}.") from error
        process.send_signal(signal.SIGSTOP)
        return response

    try:
        yield send_request
    finally:
        process.kill()
        with suppress(BrokenPipeError):
            process.communicate()


class RemoteModel(BaseEstimator):
    """The parameters and fitted attributes of a model in the worker, in the form that `certify` reads."""

    def fit(self, X: object, y: object) -> None:
        raise TypeError("RemoteModel is a read-only copy of a fitted model.")


@dataclass(frozen=True, kw_only=True)
class WorkerSolver(Solver):
    """`connect` returns the worker's request function. The worker looks up each factory by its name."""

    connect: Callable[[ExitStack], Callable[[Any], Any]]
    dtype: str = "float64"

    def make_workload(
        self, task: Task, settings: dict[str, Any], case: Case, call_count: int, exit_stack: ExitStack
    ) -> Workload:
        send_request = self.connect(exit_stack)
        request = {
            "factory_name": self.factories[task].__name__,
            "settings": settings,
            "X": case.X.astype(self.dtype, copy=False),
            "y": case.y,
            "X_test": None if case.X_test is None else case.X_test.astype(self.dtype, copy=False),
            "call_count": call_count,
        }

        def run_in_worker(timer: PhaseTimer) -> FitOutput:
            phases, attributes, predictions = send_request(request)
            timer.phases |= phases
            model = RemoteModel()
            model.__dict__.update(attributes)
            return FitOutput(model, predictions)

        return run_in_worker
