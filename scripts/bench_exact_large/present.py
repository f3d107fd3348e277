"""Claim E9a."""

from kernelscale.report.claims import Finding, Verdict, check_conditions, claim
from kernelscale.report.results import Results
from scripts.common.benchmark_table import BenchmarkTable
from scripts.common.solver import Role


@claim("E9a")
def check_noisy_fit_against_release(results: Results) -> Finding:
    """The ratio of the two times meets the threshold. Each side runs once, so there is no interval."""
    table = BenchmarkTable(results["bench_exact_large"])
    speedup = table.estimate_reference_speedup("noisy", Role.RELEASE)
    threshold = results.published["all_case_thresholds"]["release_speedup"]
    return Finding(
        check_conditions(speedup.value >= threshold) if speedup else Verdict.INCONCLUSIVE,
        speedup=speedup,
        seconds=table.get_estimate("noisy", table.subject, "fit"),
    )
