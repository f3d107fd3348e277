"""Claims F1 to F3, with the table and the figure of the linearized solvers."""

import numpy as np

from kernelscale.report.claims import (
    Finding,
    check_above,
    check_conditions,
    check_faster,
    claim,
    combine_verdicts,
)
from kernelscale.report.figures import Canvas, figure
from kernelscale.report.presentation import derived
from kernelscale.report.results import Results
from scripts.common.benchmark_table import BenchmarkTable
from scripts.common.series import LINEARIZED_SVC
from scripts.common.speedup_claims import check_speedups, list_cases

MAX_OBJECTIVE_EXCESS, MIN_MEAN_SPEEDUP = 1e-4, 15
# The thresholds of claims F2b and F2c.
TARGET_MEAN_SPEEDUP, MIN_MULTICLASS_SPEEDUP, MIN_CLASS_COUNT = 30, 15, 10


@claim("F1")
def check_same_optimum(results: Results) -> Finding:
    """In every case our objective is at most 1e-4 above the lowest of the peers'."""
    table = BenchmarkTable(results["bench_linearized_peers"])
    objective_excess = max(map(table.compute_objective_excess, table.cases))
    accuracy_differences = table.collect_values(table.subject, "accuracy") - table.collect_values(
        table.baseline, "accuracy"
    )
    return Finding(
        check_conditions(objective_excess <= MAX_OBJECTIVE_EXCESS),
        max_excess=objective_excess,
        tolerance=MAX_OBJECTIVE_EXCESS,
        accuracy_difference=np.abs(accuracy_differences).max(),
    )


@claim("F2")
def check_fit_speedup(results: Results) -> Finding:
    """The interval of the mean speed-up over the baseline, scikit-learn's default pipeline, lies above 15."""
    table = BenchmarkTable(results["bench_linearized_peers"])
    mean_speedup = table.estimate_mean_speedup("fit", table.baseline)
    speedups = [table.estimate_speedup(case, "fit", table.baseline).value for case in table.cases]
    return Finding(
        check_above(mean_speedup, MIN_MEAN_SPEEDUP),
        threshold=MIN_MEAN_SPEEDUP,
        mean_speedup=mean_speedup,
        minimum=min(speedups),
        maximum=max(speedups),
        speedup_over_fastest=table.estimate_mean_speedup("fit"),
    )


@claim("F2b")
def check_target_fit_speedup(results: Results) -> Finding:
    """The interval of the mean speed-up over the baseline lies above 30."""
    cases = list_cases(results, "bench_linearized_peers")
    finding = check_speedups(cases, mean_threshold=TARGET_MEAN_SPEEDUP, against_baseline=True)
    return Finding(finding.verdict, **finding.evidence, threshold=TARGET_MEAN_SPEEDUP)


@claim("F2c")
def check_multiclass_speedup(results: Results) -> Finding:
    """In each case with ten classes or more, the interval of the speed-up over the baseline lies above 15."""
    cases = [
        case
        for case in list_cases(results, "bench_linearized_peers")
        if (case.class_count or 0) >= MIN_CLASS_COUNT
    ]
    finding = check_speedups(cases, case_threshold=MIN_MULTICLASS_SPEEDUP, against_baseline=True)
    return Finding(
        finding.verdict, **finding.evidence, threshold=MIN_MULTICLASS_SPEEDUP, class_count=MIN_CLASS_COUNT
    )


@claim("F3")
def check_predict_speedup(results: Results) -> Finding:
    """Prediction is faster than the baseline's in every case."""
    table = BenchmarkTable(results["bench_linearized_peers"])
    timings = [table.get_timings(case, "predict", table.baseline) for case in table.cases]
    return Finding(
        combine_verdicts(
            *(check_faster(seconds, than=baseline_seconds) for baseline_seconds, seconds in timings)
        ),
        mean_speedup=table.estimate_mean_speedup("predict", table.baseline),
        minimum=min(table.estimate_speedup(case, "predict", table.baseline).value for case in table.cases),
    )


@derived
def build_linearized_peers_table(results: Results) -> BenchmarkTable:
    return BenchmarkTable(results["bench_linearized_peers"])


@figure("linearized_fit_times")
def plot_linearized_fit_times(results: Results, canvas: Canvas) -> None:
    table, axes = BenchmarkTable(results["bench_linearized_peers"]), canvas.axes(height=5)
    cases = [case.split("/") for case in table.cases]
    labels = [
        f"{dataset}, {canvas.number_formatter.format_decimal(int(n_components))}"
        for dataset, n_components in cases
    ]
    table.plot_timings(canvas, axes, "fit", LINEARIZED_SVC, labels)
    axes.set_xlabel(canvas.t("Time to fit (s)", "Temps d'apprentissage (s)"))
    canvas.legend()
