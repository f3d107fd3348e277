"""The previous release of kernelscale, in a worker process. It is a reference, never the fastest peer."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

from scripts.common import release_worker
from scripts.common.release_source import RELEASE_COMMIT, extract_release
from scripts.common.solver import Role, Task
from scripts.common.worker_process import WorkerSolver, start_worker


@lru_cache(maxsize=1)
def connect_worker(exit_stack: ExitStack) -> Callable[[Any], Any]:
    script = Path(release_worker.__file__)
    return exit_stack.enter_context(start_worker(Path(sys.executable), script, extract_release()))


SOLVERS = [
    WorkerSolver(
        "release",
        f"kernelscale {RELEASE_COMMIT}",
        {Task.SVC: release_worker.build_svc, Task.LINEARIZED_SVC: release_worker.build_linearized_svc},
        version=RELEASE_COMMIT,
        role=Role.RELEASE,
        connect=connect_worker,
    )
]
