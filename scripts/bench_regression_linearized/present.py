"""Claims R8 to R10."""

from kernelscale.report.claims import MIN_SPEEDUP, Finding, check_conditions, claim, combine_verdicts
from kernelscale.report.presentation import derived
from kernelscale.report.results import Results
from scripts.bench_linearized_peers.present import MAX_OBJECTIVE_EXCESS
from scripts.common.speedup_claims import CaseResult, check_speedups, list_cases

EXPERIMENT = "bench_regression_linearized"


@claim("R8")
def check_speedup_over_baseline(results: Results) -> Finding:
    """Over both losses, the whole interval of the geometric mean is above the threshold."""
    min_speedup = results.published["regression_thresholds"]["linearized_speedup"]
    return check_speedups(list_cases(results, EXPERIMENT), mean_threshold=min_speedup, against_baseline=True)


@claim("R9")
def check_ridge_speedup(results: Results) -> Finding:
    """In each ridge case we are faster than the fastest peer, within 1e-4 of the lowest objective."""
    cases = [case for case in list_cases(results, EXPERIMENT) if case.name.endswith("/ridge")]
    speedup_finding = check_speedups(cases, case_threshold=MIN_SPEEDUP)
    objective_excess = max(table.compute_objective_excess(name) for table, name in cases)
    verdict = combine_verdicts(
        speedup_finding.verdict, check_conditions(objective_excess <= MAX_OBJECTIVE_EXCESS)
    )
    return Finding(verdict, **speedup_finding.evidence, excess=objective_excess)


@claim("R10")
def check_large_fit_memory(results: Results) -> Finding:
    """The process's memory grows by less than the threshold during the fit."""
    peak_bytes = results[EXPERIMENT]["large/memory"][()]
    return Finding(
        check_conditions(peak_bytes < results.published["regression_thresholds"]["large_bytes"]),
        memory=peak_bytes,
    )


@derived
def list_linearized_regression_cases(results: Results) -> list[CaseResult]:
    return list_cases(results, EXPERIMENT)
