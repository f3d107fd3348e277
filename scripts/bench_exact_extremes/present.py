"""Claims E7a to E7c, and E9b."""

import numpy as np

from kernelscale.report.claims import (
    Finding,
    Verdict,
    check_above,
    check_below,
    check_conditions,
    check_faster,
    claim,
    combine_verdicts,
)
from kernelscale.report.estimates import estimate_ratio
from kernelscale.report.presentation import derived
from kernelscale.report.results import Results
from scripts.common.benchmark_table import BenchmarkTable


@claim("E7a")
def check_small_problem_overhead(results: Results) -> Finding:
    """On the moons: a bounded slowdown at the smallest size, and a speed-up at the largest."""
    table, thresholds = BenchmarkTable(results["bench_exact_extremes"]), results.published["exact_thresholds"]
    overhead_case, speedup_case = (
        f"moons_{thresholds['overhead_row_count']}",
        f"moons_{thresholds['speedup_row_count']}",
    )
    overhead_ratio, time_ratio = (
        table.estimate_time_ratio(case, "fit", table.baseline) for case in (overhead_case, speedup_case)
    )
    baseline_seconds, seconds = table.get_timings(speedup_case, "fit", table.baseline)
    verdict = combine_verdicts(
        check_below(overhead_ratio, thresholds["max_overhead_ratio"]),
        check_faster(seconds, than=baseline_seconds),
    )
    return Finding(verdict, overhead_ratio=overhead_ratio, time_ratio=time_ratio)


@claim("E7b")
def check_first_fit_time(results: Results) -> Finding:
    """Every process that compiles ends within the threshold, imports included, and later ones are faster."""
    result, thresholds = results["bench_exact_extremes"], results.published["exact_thresholds"]
    compiling_seconds, cached_seconds = result["compiling/process"], result["cached/process"]
    return Finding(
        combine_verdicts(
            check_conditions(compiling_seconds < thresholds["first_fit_seconds"]),
            check_faster(cached_seconds, compiling_seconds),
        )
    )


@claim("E7c")
def check_large_fit_memory(results: Results) -> Finding:
    """The peak memory of the whole process is within the threshold."""
    peak_bytes = results["bench_exact_extremes"]["large/peak_bytes"][()]
    return Finding(
        check_conditions(peak_bytes < results.published["exact_thresholds"]["large_bytes"]),
        peak_bytes=peak_bytes,
    )


@claim("E9b")
def check_first_fit_against_release(results: Results) -> Finding:
    """With the median time of the imports subtracted from both, the whole interval is above the threshold."""
    result = results["bench_exact_extremes"]
    if "release_compiling/process" not in result:
        return Finding(Verdict.INCONCLUSIVE, speedup=None)
    import_seconds = np.median(result["imports/process"])
    speedup = estimate_ratio(
        result["release_compiling/process"] - import_seconds, result["compiling/process"] - import_seconds
    )
    return Finding(
        check_above(speedup, results.published["all_case_thresholds"]["release_speedup"]), speedup=speedup
    )


@derived
def build_exact_small_table(results: Results) -> BenchmarkTable:
    return BenchmarkTable(results["bench_exact_extremes"])
