"""Replications: the timing experiments as recorded on other machines, and the resulting verdicts."""

import re
from dataclasses import dataclass

from kernelscale.report.claims import Claim, Verdict
from kernelscale.report.output import Files
from kernelscale.report.results import MissingResult, Result, Results
from kernelscale.report.study import Study
from kernelscale.report.tracing import trace_reads
from kernelscale.utils.errors import UserError

# Matches the output of the `mark_if_stale` macro.
STALE_MARKER_PATTERN = re.compile(r"<!-- if stale (\S+) (\S+) -->(.*?)<!-- end stale -->")


@dataclass(frozen=True)
class ReplicatedVerdict:
    machine: str
    # None if the machine's results lack an experiment or a metric that the claim reads.
    verdict: Verdict | None
    experiments: list[str]


def has_timings(result: Result) -> bool:
    return any(metric.kind == "timing" for metric in result.metrics.values())


def evaluate_replications(claim: Claim, results: Results) -> list[ReplicatedVerdict]:
    """Evaluate `claim` per machine. Only experiments without timings fall back to the reference result."""
    untimed_results = {name: result for name, result in results.items() if not has_timings(result)}
    verdicts = []
    for machine, replication in results.replications.items():
        try:
            trace = trace_reads(claim.evaluate, Results(untimed_results | replication, results.published))
        # An older result may have other metrics, parameters or array shapes than the claim expects.
        except MissingResult, UserError, LookupError, ValueError:
            verdicts.append(ReplicatedVerdict(machine, None, []))
        else:
            experiments = [name for name in trace.experiments if name in replication]
            verdicts.append(ReplicatedVerdict(machine, trace.value.verdict, experiments))
    return verdicts


def resolve_stale_markers(files: Files, study: Study, results: Results) -> Files:
    """Keep the notices of stale replications only.

    This runs at site build, so that editing a solver does not change the committed pages.
    """
    stale_replications = {
        (machine, name)
        for machine, replication in results.replications.items()
        for name, result in replication.items()
        if study.get_stale_reason(name, result)
    }

    def resolve_marker(match: re.Match[str]) -> str:
        return match[3] if any((match[1], name) in stale_replications for name in match[2].split(",")) else ""

    return {
        name: STALE_MARKER_PATTERN.sub(resolve_marker, content.decode()).encode()
        if name.endswith(".md")
        else content
        for name, content in files.items()
    }
