"""Claim R7."""

from kernelscale.report.claims import Finding, claim
from kernelscale.report.results import Results
from scripts.common.speedup_claims import check_speedups, list_cases


@claim("R7")
def check_one_class_speedup(results: Results) -> Finding:
    """In each case with enough rows, the interval of the speed-up over the baseline exceeds the threshold."""
    thresholds = results.published["regression_thresholds"]
    cases = [
        case
        for case in list_cases(results, "bench_one_class")
        if case.shape[0] >= thresholds["one_class_min_rows"]
    ]
    return check_speedups(cases, case_threshold=thresholds["one_class_speedup"], against_baseline=True)
