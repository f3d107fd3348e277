"""scikit-learn-intelex in both precisions. It has no Python 3.15 build, so it runs in a worker process."""

import math
import platform
import tomllib
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

from sklearn.svm import SVC, SVR

from scripts.common.solver import SolverUnavailable, Task
from scripts.common.worker_process import WorkerSolver, start_worker, sync_environment
from scripts.peers.intelex_environment import worker

PROJECT_DIRECTORY = Path(worker.__file__).parent


@lru_cache(maxsize=1)
def connect_worker(exit_stack: ExitStack) -> Callable[[Any], Any]:
    """Start one worker per benchmark, shared by both precisions."""
    system, machine = platform.system(), platform.machine()
    if (system, machine) != ("Linux", "x86_64"):
        raise SolverUnavailable(f"scikit-learn-intelex needs Linux on x86_64, not {system} on {machine}")
    return exit_stack.enter_context(start_worker(sync_environment(PROJECT_DIRECTORY), Path(worker.__file__)))


def read_locked_version() -> str:
    packages = tomllib.loads((PROJECT_DIRECTORY / "uv.lock").read_text(encoding="utf-8"))["package"]
    return next(package["version"] for package in packages if package["name"] == "scikit-learn-intelex")


# On larger arrays, float64 takes about twice as long as float32, so it cannot be the fastest peer.
SOLVERS = [
    WorkerSolver(
        f"intelex_{dtype}",
        f"intelex, {dtype}",
        {Task.SVC: SVC, Task.SVR: SVR},
        version=read_locked_version(),
        max_elements=max_elements,
        connect=connect_worker,
        dtype=dtype,
    )
    for dtype, max_elements in {"float32": math.inf, "float64": 1e6}.items()
]
