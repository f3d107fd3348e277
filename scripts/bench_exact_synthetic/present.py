"""Claims E8a to E8f, over all the benchmarks of KernelSVC."""

from statistics import geometric_mean

from kernelscale.report.claims import Finding, Verdict, claim, combine_verdicts
from kernelscale.report.presentation import derived
from kernelscale.report.results import Results
from scripts.common.solver import Role
from scripts.common.speedup_claims import CaseResult, check_speedups, list_cases

TUNING_BENCHMARKS = ("bench_exact_peers", "bench_exact_wide", "bench_exact_synthetic", "bench_exact_large")
HELD_OUT_BENCHMARK = "bench_exact_held_out"


def check_case_speedups(results: Results, *experiments: str) -> dict[str, Finding]:
    cases, thresholds = list_cases(results, *experiments), results.published["all_case_thresholds"]
    low_dimensional_cases = [
        case for case in cases if case.shape[1] <= thresholds["low_dimensional_max_columns"]
    ]
    return {
        "low_dimensional": check_speedups(
            low_dimensional_cases, mean_threshold=thresholds["low_dimensional_mean_speedup"]
        ),
        "per_case": check_speedups(cases, case_threshold=thresholds["case_speedup"]),
        "predict": check_speedups(cases, "predict", case_threshold=thresholds["predict_speedup"]),
        "baseline": check_against_baseline(results, *experiments),
    }


def check_against_baseline(results: Results, *experiments: str) -> Finding:
    min_rows = results.published["all_case_thresholds"]["baseline_min_rows"]
    cases = [case for case in list_cases(results, *experiments) if case.shape[0] >= min_rows]
    return check_speedups(cases, case_threshold=1, against_baseline=True)


@claim("E8a")
def check_low_dimensional_mean_speedup(results: Results) -> Finding:
    """Over the low-dimensional cases, the whole interval of the geometric mean is above the threshold."""
    return check_case_speedups(results, *TUNING_BENCHMARKS)["low_dimensional"]


@claim("E8b")
def check_each_fit_speedup(results: Results) -> Finding:
    """The whole interval of each case is above the threshold."""
    return check_case_speedups(results, *TUNING_BENCHMARKS)["per_case"]


@claim("E8c")
def check_each_predict_speedup(results: Results) -> Finding:
    """The whole interval of each case is above the threshold."""
    return check_case_speedups(results, *TUNING_BENCHMARKS)["predict"]


@claim("E8d")
def check_speedup_over_baseline(results: Results) -> Finding:
    """In each case with enough rows, small problems included, the whole interval is above one."""
    return check_against_baseline(results, *TUNING_BENCHMARKS, "bench_exact_extremes")


@claim("E8e")
def check_held_out_speedups(results: Results) -> Finding:
    """The criteria of E8a to E8d, on the held-out cases."""
    findings = check_case_speedups(results, HELD_OUT_BENCHMARK)
    return Finding(
        combine_verdicts(*(finding.verdict for finding in findings.values())),
        **{name: finding.evidence for name, finding in findings.items()},
    )


@claim("E8f")
def summarize_all_cases(results: Results) -> Finding:
    """Geometric means over all cases: against the fastest peer, the previous release and one thread."""
    cases = list_cases(results, *TUNING_BENCHMARKS, HELD_OUT_BENCHMARK)

    def compute_mean_speedup(role: Role) -> float | None:
        speedups = [table.estimate_reference_speedup(name, role) for table, name in cases]
        return geometric_mean(speedup.value for speedup in speedups if speedup) if any(speedups) else None

    return Finding(
        Verdict.ANSWERED,
        **check_speedups(cases).evidence,
        release_speedup=compute_mean_speedup(Role.RELEASE),
        thread_speedup=compute_mean_speedup(Role.SINGLE_THREAD),
    )


@derived
def list_exact_tuning_cases(results: Results) -> list[CaseResult]:
    return list_cases(results, *TUNING_BENCHMARKS)


@derived
def list_exact_held_out_cases(results: Results) -> list[CaseResult]:
    return list_cases(results, HELD_OUT_BENCHMARK)
