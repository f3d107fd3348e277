"""Speed-up criteria over cases that may come from several benchmarks."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kernelscale.report.claims import Finding, Verdict, check_above, combine_verdicts
from kernelscale.report.results import Results
from scripts.common.benchmark_table import BenchmarkTable, estimate_geometric_mean


class CaseResult(NamedTuple):
    table: BenchmarkTable
    name: str

    @property
    def shape(self) -> np.ndarray:
        return self.table.result[f"{self.name}/shape"]

    @property
    def class_count(self) -> int | None:
        metric = f"{self.name}/classes"
        return int(self.table.result[metric]) if metric in self.table.result else None


def list_cases(results: Results, *experiments: str) -> list[CaseResult]:
    """The cases that at least one peer ran."""
    tables = [BenchmarkTable(results[experiment]) for experiment in experiments]
    return [CaseResult(table, name) for table in tables for name in table.cases if table.has_peer(name)]


def check_speedups(
    cases: Iterable[CaseResult],
    phase: str = "fit",
    *,
    mean_threshold: float = 0,
    case_threshold: float = 0,
    against_baseline: bool = False,
) -> Finding:
    """Compare the speed-ups over each case's fastest peer, or over the baseline, with the thresholds.

    Without any case the finding is inconclusive, and its evidence is None.
    """
    cases = [
        case
        for case in cases
        if not against_baseline or case.table.get_estimate(case.name, case.table.baseline, phase)
    ]
    if not cases:
        return Finding(
            Verdict.INCONCLUSIVE, mean=None, minimum=None, min_case=None, count=0, below_threshold_count=0
        )
    peers = [table.baseline if against_baseline else None for table, _ in cases]
    comparisons = [(table, (name, phase, peer)) for (table, name), peer in zip(cases, peers, strict=True)]
    speedups = [table.estimate_speedup(*key) for table, key in comparisons]
    mean = estimate_geometric_mean([table.get_timings(*key) for table, key in comparisons])
    min_index = int(np.argmin([speedup.value for speedup in speedups]))
    return Finding(
        combine_verdicts(
            check_above(mean, mean_threshold), *(check_above(speedup, case_threshold) for speedup in speedups)
        ),
        mean=mean,
        minimum=speedups[min_index],
        min_case=cases[min_index].name,
        count=len(cases),
        below_threshold_count=sum(int(speedup.value < case_threshold) for speedup in speedups),
    )
