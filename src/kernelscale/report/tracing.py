"""Trace which experiments and metrics a claim or a derived value reads."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from kernelscale.report.record import Metric
from kernelscale.report.results import Results


@dataclass(frozen=True)
class Trace[Value]:
    value: Value
    experiments: list[str]
    reads_timing: bool


class _TracedMetrics(dict[str, Metric]):
    def __init__(self, metrics: dict[str, Metric], read_kinds: set[str]) -> None:
        super().__init__(metrics)
        self.read_kinds = read_kinds

    def __getitem__(self, name: str) -> Metric:
        metric = super().__getitem__(name)
        self.read_kinds.add(metric.kind)
        return metric


def trace_reads[Value](function: Callable[[Results], Value], results: Results) -> Trace[Value]:
    """Call `function(results)`. Its reads are also added to `results.accessed` and `results.missing`."""
    read_kinds: set[str] = set()
    traced_copies = {
        name: msgspec.structs.replace(result, metrics=_TracedMetrics(result.metrics, read_kinds))
        for name, result in results.items()
    }
    traced_results = Results(traced_copies, results.published)
    traced_results.missing = results.missing
    value = function(traced_results)
    results.accessed |= traced_results.accessed
    return Trace(value, sorted(traced_results.accessed), "timing" in read_kinds)
