"""Claims E1a, E1b and E2, with the table and the figure of the exact solvers."""

import numpy as np

from kernelscale.report.claims import Finding, check_conditions, claim
from kernelscale.report.figures import Canvas, figure
from kernelscale.report.presentation import derived
from kernelscale.report.results import Results
from scripts.common.benchmark_table import BenchmarkTable
from scripts.common.series import KERNEL_SVC
from scripts.common.speedup_claims import check_speedups, list_cases


def check_exact_speedups(results: Results, experiment: str, phase: str, mean_threshold_key: str) -> Finding:
    """Check the speed-ups over each case's fastest peer. `mean_threshold_key` is in `exact_thresholds`."""
    cases, thresholds = list_cases(results, experiment), results.published["exact_thresholds"]
    return check_speedups(
        cases, phase, mean_threshold=thresholds[mean_threshold_key], case_threshold=thresholds["case_speedup"]
    )


@claim("E1a")
def check_fit_speedup(results: Results) -> Finding:
    """The whole interval of the geometric mean, and of each case, is above its threshold."""
    return check_exact_speedups(results, "bench_exact_peers", "fit", "mean_speedup")


@claim("E1b")
def check_predict_speedup(results: Results) -> Finding:
    """The whole interval of each case is above the threshold."""
    return check_exact_speedups(results, "bench_exact_peers", "predict", "case_speedup")


@claim("E2")
def check_same_solution(results: Results) -> Finding:
    """In each case: the baseline's dual and predictions, `tol` met in float64, one model over all repeats."""
    result, thresholds = results["bench_exact_peers"], results.published["exact_thresholds"]
    table = BenchmarkTable(result)
    dual_objective, agreement, violation = (
        table.collect_values(table.subject, metric) for metric in ("dual", "agreement", "worst_pair")
    )
    relative_difference = dual_objective / table.collect_values(table.baseline, "dual") - 1
    verdict = check_conditions(
        relative_difference >= -thresholds["dual_tolerance"],
        agreement >= thresholds["agreement"],
        violation <= result.parameters["tol"],
        [result[f"{case}/distinct_models"] == 1 for case in table.cases],
    )
    peer_violations = [
        table.get_estimate(case, peer, "worst_pair") for case in table.cases for peer in table.peers
    ]
    return Finding(
        verdict,
        difference=np.abs(relative_difference).max(),
        agreement=agreement.min(),
        violation=violation.max(),
        peer_violation=max(value for value in peer_violations if value is not None),
    )


@derived
def build_exact_peers_table(results: Results) -> BenchmarkTable:
    return BenchmarkTable(results["bench_exact_peers"])


@figure("exact_against_peers")
def plot_exact_against_peers(results: Results, canvas: Canvas) -> None:
    table = BenchmarkTable(results["bench_exact_peers"])
    titles = {"fit": canvas.t("Fit", "Apprentissage"), "predict": canvas.t("Predict", "Prédiction")}
    for axes, (phase, title) in zip(canvas.axes(2, height=5.8, sharex=True), titles.items(), strict=True):
        table.plot_timings(canvas, axes, phase, KERNEL_SVC, table.cases)
        axes.set_title(title)
    axes.set_xlabel(canvas.t("Time (s)", "Temps (s)"))
    canvas.legend()
