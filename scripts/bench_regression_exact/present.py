"""Claims R5 and R6."""

from kernelscale.report.claims import Finding, check_conditions, claim
from kernelscale.report.presentation import derived
from kernelscale.report.results import Results
from scripts.common.speedup_claims import CaseResult, check_speedups, list_cases

EXACT_BENCHMARKS = ("bench_regression_exact", "bench_one_class")


@claim("R5")
def check_regression_speedup(results: Results) -> Finding:
    """The whole interval of the geometric mean, and of each case, is above its threshold."""
    thresholds, cases = (
        results.published["regression_thresholds"],
        list_cases(results, "bench_regression_exact"),
    )
    return check_speedups(
        cases, mean_threshold=thresholds["mean_speedup"], case_threshold=thresholds["case_speedup"]
    )


@claim("R6")
def check_same_solutions(results: Results) -> Finding:
    """In each regression and one-class case: the baseline's dual objective, and `tol` met in float64."""
    relative_differences, violations, tolerances = [], [], []
    for table, name in list_cases(results, *EXACT_BENCHMARKS):
        dual, baseline_dual = (
            table.get_values(name, solver, "dual") for solver in (table.subject, table.baseline)
        )
        relative_differences.append(float((baseline_dual - dual) / abs(baseline_dual)))
        violations.append(float(table.get_values(name, table.subject, "worst_pair")))
        tolerances.append(table.result.parameters["tol"])
    verdict = check_conditions(
        max(relative_differences) <= results.published["exact_thresholds"]["dual_tolerance"],
        max(violations) <= min(tolerances),
    )
    return Finding(verdict, difference=max(map(abs, relative_differences)), violation=max(violations))


@derived
def list_exact_regression_cases(results: Results) -> list[CaseResult]:
    return list_cases(results, *EXACT_BENCHMARKS)
