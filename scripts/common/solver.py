"""The `Solver` interface that each module in scripts/peers/ implements, and the discovery of peers."""

import importlib
import math
import pkgutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from threadpoolctl import threadpool_limits

from kernelscale.utils.errors import UserError
from scripts.common.fits import Case, Workload, make_fit_workload


class Task(StrEnum):
    """A problem type, which fixes the keyword arguments that a solver's factory receives."""

    SVC = auto()  # the parameters of scikit-learn's estimator of the same name
    SVR = auto()
    ONE_CLASS_SVM = auto()
    LINEARIZED_SVC = auto()  # landmarks, gamma, C, loss
    LINEARIZED_SVR = auto()  # landmarks, gamma, C, loss, epsilon


class Role(StrEnum):
    """Only a peer can be the fastest peer. The others are references, with our solver's settings."""

    PEER = auto()
    RELEASE = auto()
    SINGLE_THREAD = auto()


class SolverUnavailable(Exception):
    """The solver cannot run on this machine. The benchmark records it as skipped."""


@dataclass(frozen=True)
class Solver:
    """`name` is the key in result files, and `label` the text in tables and figures.

    `factories` maps each supported task to a function from a case's settings to an object with `fit` and
    `predict`, or to None for unsupported settings. A task has one baseline, which its claims refer to.
    """

    name: str
    label: str
    factories: Mapping[Task, Callable[..., Any]]
    is_baseline: bool = False
    version: str = ""  # for a library that the result's provenance does not list
    role: Role = Role.PEER
    max_elements: float = math.inf  # cases with X.size > max_elements are skipped, to limit the run time

    def make_workload(
        self, task: Task, settings: dict[str, Any], case: Case, call_count: int, exit_stack: ExitStack
    ) -> Workload | None:
        """Override to run outside this process. `exit_stack` is closed at the end of the benchmark."""
        factory = self.factories[task]
        if factory(**settings) is None:
            return None
        return make_fit_workload(
            lambda _: factory(**settings), case, call_count, warmup_row_count=len(case.X)
        )


class SingleThreadSolver(Solver):
    def make_workload(
        self, task: Task, settings: dict[str, Any], case: Case, call_count: int, exit_stack: ExitStack
    ) -> Workload | None:
        workload = super().make_workload(task, settings, case, call_count, exit_stack)
        return workload and threadpool_limits.wrap(limits=1)(workload)


def discover_peers(task: Task) -> list[Solver]:
    """The solvers of `task` in the `SOLVERS` list of each file in scripts/peers/, baseline first."""
    package = importlib.import_module("scripts.peers")
    peers: list[Solver] = []
    for module_info in pkgutil.iter_modules(package.__path__):
        module = importlib.import_module(f"scripts.peers.{module_info.name}")
        if not hasattr(module, "SOLVERS"):
            raise UserError(f"{module.__file__} must define SOLVERS, a list of Solver.")
        peers += [solver for solver in module.SOLVERS if task in solver.factories]
    baselines = [peer.name for peer in peers if peer.is_baseline]
    if len(baselines) != 1:
        raise UserError(f"Task '{task}' needs one solver with is_baseline=True, and has {baselines}.")
    return sorted(peers, key=lambda peer: not peer.is_baseline)
