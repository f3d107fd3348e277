"""The single timing protocol.

Every workload is first warmed up, untimed. The repeats are then interleaved, so that a temporary slowdown of
the machine affects all workloads equally, and repeat i of one pairs with repeat i of another. Only the work
inside a phase is timed.
"""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from kernelscale.report.progress import track


@dataclass
class PhaseTimer:
    """One run of one workload. If `is_warmup`, it may use fewer rows. `repeat` is a 0-based index."""

    repeat: int = 0
    is_warmup: bool = False
    phases: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def phase(self, name: str, call_count: int = 1) -> Iterator[None]:
        """Time a block. If it repeats a short call `call_count` times, the mean per call is stored."""
        start_time = time.perf_counter()
        yield
        self.phases[name] = self.phases.get(name, 0.0) + (time.perf_counter() - start_time) / call_count


@dataclass
class Measurement:
    """For each repeat, the seconds of each phase and the workload's return value."""

    phases: dict[str, list[float]] = field(default_factory=dict)
    return_values: list[Any] = field(default_factory=list)

    @property
    def total(self) -> list[float]:
        return [sum(seconds) for seconds in zip(*self.phases.values(), strict=True)]


@dataclass(frozen=True)
class RepeatBudget:
    """Limits on the repeats of one workload: their total duration in seconds, and their count."""

    seconds: float
    max_repeats: int

    def allows_repeat(self, durations: list[float]) -> bool:
        """Whether one more repeat, at the mean of `durations`, satisfies `seconds` and `max_repeats`."""
        repeat_count = len(durations)
        return (
            repeat_count < self.max_repeats
            and sum(durations) * (repeat_count + 1) <= self.seconds * repeat_count
        )


def measure[Key: Hashable](
    workloads: Mapping[Key, Callable[[PhaseTimer], Any]],
    repeats: int | Mapping[Key, int],
    budget: RepeatBudget | None = None,
) -> dict[Key, Measurement]:
    """Time each workload `repeats` times (one count, or one per key), then further while `budget` allows."""
    min_counts = dict.fromkeys(workloads, repeats) if isinstance(repeats, int) else repeats
    max_counts = {key: max(min_counts[key], budget.max_repeats if budget else 0) for key in workloads}
    for workload in workloads.values():
        workload(PhaseTimer(is_warmup=True))

    # Odd repeats run in reverse order, so that no workload always inherits the same cache and thread state.
    schedule = [
        (repeat, key)
        for repeat in range(max(max_counts.values()))
        for key in list(workloads)[:: -1 if repeat % 2 else 1]
        if repeat < max_counts[key]
    ]
    measurements = {key: Measurement() for key in workloads}
    for repeat, key in track(schedule, "timed runs"):
        measurement = measurements[key]
        if repeat >= min_counts[key] and budget and not budget.allows_repeat(measurement.total):
            continue
        timer = PhaseTimer(repeat)
        measurement.return_values.append(workloads[key](timer))
        for name, seconds in timer.phases.items():
            measurement.phases.setdefault(name, []).append(seconds)
    return measurements
