"""Read a result of the benchmark harness, for claims, tables and figures. Solvers come from the result."""

from itertools import chain, cycle
from typing import Any

import numpy as np

from kernelscale.report.estimates import Estimate, estimate_ratio
from kernelscale.report.figures import FOREGROUND, GREY, Canvas, Series
from kernelscale.report.results import Result
from scripts.common.series import BLUE, ORANGE, PURPLE, SKY_BLUE
from scripts.common.solver import Role

PEER_COLOURS = (SKY_BLUE, BLUE, ORANGE, PURPLE)
PEER_MARKERS = "pxd^v"


def estimate_geometric_mean(timings: list[tuple[np.ndarray, np.ndarray]]) -> Estimate:
    """The mean speed-up over (peer seconds, our seconds) pairs, from the repeats that all cases have."""
    repeat_count = min(len(subject_seconds) for _, subject_seconds in timings)
    peer_logs = [np.log([np.median(seconds)]) for seconds, _ in timings]
    subject_logs = [np.log(seconds[:repeat_count]) for _, seconds in timings]
    return estimate_ratio(np.exp(np.mean(peer_logs, axis=0)), np.exp(np.mean(subject_logs, axis=0)))


class BenchmarkTable:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.cases: list[str] = result["cases"].tolist()
        labels = dict(zip(result["solvers/names"].tolist(), result["solvers/labels"].tolist(), strict=True))
        roles = dict.fromkeys(labels, Role.PEER)
        if "solvers/roles" in result:  # A replication may predate the reference solvers.
            roles = dict(zip(labels, map(Role, result["solvers/roles"].tolist()), strict=True))
        self.labels = {
            name: label
            for name, label in labels.items()
            if name not in result.skipped and roles[name] == Role.PEER
        }
        self.references: dict[str, str] = {role: name for name, role in roles.items() if role != Role.PEER}
        self.skipped_solvers = [label for name, label in labels.items() if name in result.skipped]
        self.skipped_cases = [name for name in result.skipped if name not in labels]
        self.subject, *self.peers = self.labels
        self.baseline = self.peers[0]

    def get_values(self, case: str, solver: str, metric: str) -> np.ndarray:
        return self.result[f"{case}/{solver}/{metric}"]

    def get_estimate(self, case: str, solver: str, metric: str) -> Any:
        """None if the solver did not run the case, or does not expose the metric."""
        name = f"{case}/{solver}/{metric}"
        return self.result.estimate(name) if name in self.result else None

    def has_peer(self, case: str) -> bool:
        return any(f"{case}/{peer}/fit" in self.result for peer in self.peers)

    def estimate_reference_speedup(self, case: str, role: str) -> Estimate | None:
        """Our fit's speed-up over the reference solver of that `Role`, or None if it did not run."""
        reference = self.references.get(role)
        return (
            self.estimate_speedup(case, "fit", reference)
            if f"{case}/{reference}/fit" in self.result
            else None
        )

    def collect_values(self, solver: str, metric: str) -> np.ndarray:
        """A scalar metric in every case. Shape: (n_cases,)."""
        return np.array([self.get_values(case, solver, metric) for case in self.cases])

    def find_peer_with_min_metric(self, case: str, metric: str) -> str:
        """The peer with the lowest median of `metric`, among those that have it."""
        peers = [peer for peer in self.peers if f"{case}/{peer}/{metric}" in self.result]
        return min(peers, key=lambda peer: np.median(self.get_values(case, peer, metric)))

    def get_timings(self, case: str, phase: str, peer: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The seconds of `peer` (by default the fastest) and of our solver. Shapes: (n_repeats,)."""
        peer = peer or self.find_peer_with_min_metric(case, phase)
        return self.get_values(case, peer, phase), self.get_values(case, self.subject, phase)

    def estimate_speedup(self, case: str, phase: str, peer: str | None = None) -> Estimate:
        return estimate_ratio(*self.get_timings(case, phase, peer))

    def estimate_time_ratio(self, case: str, phase: str, peer: str | None = None) -> Estimate:
        """Our time divided by the peer's: the reciprocal of the speed-up."""
        return estimate_ratio(*reversed(self.get_timings(case, phase, peer)))

    def estimate_mean_speedup(self, phase: str, peer: str | None = None) -> Estimate:
        return estimate_geometric_mean([self.get_timings(case, phase, peer) for case in self.cases])

    def compute_objective_excess(self, case: str) -> float:
        """Our objective relative to the lowest of the peers', minus one."""
        min_peer_objective = self.get_values(
            case, self.find_peer_with_min_metric(case, "objective"), "objective"
        )
        return float(self.get_values(case, self.subject, "objective") / min_peer_objective - 1)

    def plot_timings(
        self, canvas: Canvas, axes: Any, phase: str, subject_series: Series, case_labels: list[str]
    ) -> None:
        """Draw one row per case, with the median and the range of each solver on a logarithmic axis."""
        styles = chain(
            [(subject_series.colour, subject_series.marker), (FOREGROUND, "s")],
            zip(cycle(PEER_COLOURS), cycle(PEER_MARKERS)),
        )
        for (solver, label), (colour, marker) in zip(self.labels.items(), styles, strict=False):
            estimates = [self.get_estimate(case, solver, phase) for case in self.cases]
            if points := [
                (row_index, estimate.value, estimate.low, estimate.high)
                for row_index, estimate in enumerate(estimates)
                if estimate
            ]:
                row_indices, medians, min_seconds, max_seconds = zip(*points, strict=True)
                axes.hlines(row_indices, min_seconds, max_seconds, color=colour)
                series = Series(label, label, colour, marker)
                canvas.curve(axes, medians, row_indices, series, linestyle="", markersize=8)
        for row_index in range(1, len(case_labels)):
            axes.axhline(row_index - 0.5, color=GREY, linewidth=0.4)
        axes.set_yticks(range(len(case_labels)), case_labels)
        axes.set(xscale="log", ylim=(len(case_labels) - 0.5, -0.5))
