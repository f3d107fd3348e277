"""The benchmark harness: it records a table of solvers by cases, which `benchmark_table` reads.

Metrics: `cases`; `solvers/names`, `/labels`, `/versions` and `/roles` (our solver, the baseline, the rest);
`CASE/shape`; `CASE/SOLVER/fit` and `CASE/SOLVER/predict`; and the task's quality metrics under `CASE/SOLVER`.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kernelscale.report.record import Recorder
from kernelscale.report.timing import Measurement, PhaseTimer, RepeatBudget, measure
from kernelscale.utils.errors import UserError
from scripts.common.fits import WARMUP_ROW_COUNT, Case, FitOutput, Workload
from scripts.common.solver import Role, SingleThreadSolver, Solver, SolverUnavailable, Task, discover_peers

# A peer's warm-up only loads its libraries. Ours needs more rows, to call every compiled function.
PEER_WARMUP_ROW_COUNT = 200
# CPU time of other threads is accounted at each scheduler tick, which a poll must span.
_IDLE_POLL_SECONDS, _MAX_IDLE_WAIT_SECONDS = 0.012, 0.5

# Arguments: the recorder, the metric prefix, the case, a solver's fit output, and the baseline's
# (our solver's, in a case that excludes the baseline).
type QualityRecorder = Callable[[Recorder, str, Case, FitOutput, FitOutput], None]


@dataclass(frozen=True)
class RepeatParameters:
    """Peers run at least once and our solver `min_repeats` times. Each repeats within `budget_seconds`."""

    min_repeats: int = 5
    max_repeats: int = 15
    budget_seconds: float = 1.0


@dataclass
class Benchmark:
    """Create with `open_benchmark`. `solvers` starts with our solver."""

    record: Recorder
    task: Task
    solvers: list[Solver]
    repeat_parameters: RepeatParameters
    record_quality: QualityRecorder
    exit_stack: ExitStack
    case_names: list[str] = field(default_factory=list)

    def run_case(
        self,
        name: str,
        case: Case,
        settings: dict[str, Any],
        *,
        peer_settings: dict[str, Any] | None = None,
        warmup_settings: dict[str, Any] | None = None,
        call_count: int = 1,
    ) -> Measurement:
        """Time every solver on one case, record the metrics, and return the measurement of our solver.

        `peer_settings` and `warmup_settings` override `settings`, for the peers and for the warm-up.
        """
        subject, workloads = self.solvers[0], {}
        solvers = {solver.name: solver for solver in self.solvers if case.X.size <= solver.max_elements}
        for solver in solvers.values():
            overrides = peer_settings or {} if self._is_peer(solver) else {}
            try:
                workload = self._make_workload(
                    solver, case, settings | overrides, warmup_settings or {}, call_count
                )
            except SolverUnavailable as error:
                self.record.skipped[solver.name] = str(error)
                workload = None
            if workload:
                workloads[solver.name] = workload
            elif solver is subject or solver.is_baseline:
                raise UserError(f"Solver {solver.name!r} is required, and cannot run case {name!r}.")

        measurements = measure(
            workloads,
            dict.fromkeys(workloads, 1) | {subject.name: self.repeat_parameters.min_repeats},
            RepeatBudget(self.repeat_parameters.budget_seconds, self.repeat_parameters.max_repeats),
        )
        self.case_names.append(name)
        self.record.exact(f"{name}/shape", case.X.shape)
        baseline = next((solver for solver in solvers.values() if solver.is_baseline), subject)
        baseline_output = measurements[baseline.name].return_values[0]
        for solver_name, measurement in measurements.items():
            prefix = f"{name}/{solver_name}"
            for phase, seconds in measurement.phases.items():
                self.record.timing(f"{prefix}/{phase}", seconds)
            if solvers[solver_name].role is not Role.SINGLE_THREAD:
                self.record_quality(self.record, prefix, case, measurement.return_values[0], baseline_output)
        return measurements[subject.name]

    def _is_peer(self, solver: Solver) -> bool:
        return solver.role is Role.PEER and solver is not self.solvers[0]

    def _make_workload(
        self,
        solver: Solver,
        case: Case,
        settings: dict[str, Any],
        warmup_settings: dict[str, Any],
        call_count: int,
    ) -> Workload | None:
        row_count = PEER_WARMUP_ROW_COUNT if self._is_peer(solver) else WARMUP_ROW_COUNT
        warmup_case = sample_rows(case, row_count)
        warmup_workload = solver.make_workload(
            self.task, settings | warmup_settings, warmup_case, 1, self.exit_stack
        )
        timed_workload = solver.make_workload(self.task, settings, case, call_count, self.exit_stack)
        if warmup_workload is None or timed_workload is None:
            return timed_workload

        def run_workload(timer: PhaseTimer) -> FitOutput:
            if timer.is_warmup:
                return warmup_workload(timer)
            wait_until_idle()
            return timed_workload(timer)

        return run_workload


def wait_until_idle() -> None:
    """BLAS threads spin for about 0.1 s after their last call, and would slow the next solver."""
    deadline = time.monotonic() + _MAX_IDLE_WAIT_SECONDS
    while time.monotonic() < deadline:
        cpu_seconds = time.process_time()
        time.sleep(_IDLE_POLL_SECONDS)
        if time.process_time() - cpu_seconds < _IDLE_POLL_SECONDS / 4:
            return


def sample_rows(case: Case, row_count: int) -> Case:
    """Draw training rows at random, since a prefix of sorted data may hold a single class."""
    indices = np.random.default_rng(0).permutation(len(case.X))[:row_count]
    return case.truncate_rows(row_count)._replace(
        X=case.X[indices], y=None if case.y is None else case.y[indices]
    )


@contextmanager
def open_benchmark(
    record: Recorder,
    task: Task,
    subject: Solver,
    repeat_parameters: RepeatParameters,
    record_quality: QualityRecorder,
    time_single_thread: bool = False,
) -> Iterator[Benchmark]:
    """Compare `subject`, our solver, with every peer that declares `task`."""
    solvers = [subject, *discover_peers(task)]
    if time_single_thread:
        solvers.append(
            SingleThreadSolver("single_thread", subject.label, subject.factories, role=Role.SINGLE_THREAD)
        )
    solver_names = [solver.name for solver in solvers]
    if len(set(solver_names)) < len(solver_names):
        raise UserError(f"Solver names for task '{task}' must be unique, and are {solver_names}.")
    with ExitStack() as exit_stack:
        benchmark = Benchmark(record, task, solvers, repeat_parameters, record_quality, exit_stack)
        yield benchmark
    # If every data set is unavailable, record no metrics, so that the previous result is not overwritten.
    if benchmark.case_names:
        record.exact("cases", benchmark.case_names)
        record.exact("solvers/names", solver_names)
        record.exact("solvers/labels", [solver.label for solver in solvers])
        record.exact("solvers/roles", [solver.role.value for solver in solvers])
        record.exact("solvers/versions", [solver.version for solver in solvers])
