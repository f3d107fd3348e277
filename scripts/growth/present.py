"""Claims A2b and A3."""

from typing import Any

import numpy as np

from kernelscale.data_report.series import LINEAR, NYSTROEM
from kernelscale.report.claims import Finding, Verdict, claim
from kernelscale.report.estimates import Estimate, exponent
from kernelscale.report.figures import Canvas, figure
from kernelscale.report.results import Results
from scripts.common.criteria import check_order
from scripts.common.series import EXACT, LINEAR_DUAL


def estimate_growth_exponent(results: Results, metric: str) -> Estimate:
    return exponent(results["growth"].parameters["row_counts"], results["growth"][metric])


def evaluate_order(
    results: Results, costs: np.ndarray, min_order: int, max_order: int, **evidence: Any
) -> Finding:
    """`costs`: (n_sizes, n_seeds). Inconclusive unless each doubling of n gives the overall verdict."""
    row_counts = results["growth"].parameters["row_counts"]
    overall_exponent = exponent(row_counts, costs)
    slopes = np.diff(np.log(np.median(costs, axis=-1))) / np.diff(np.log(row_counts))
    verdict = check_order(overall_exponent, min_order, max_order)
    if any(check_order(Estimate(slope, slope, slope), min_order, max_order) != verdict for slope in slopes):
        verdict = Verdict.INCONCLUSIVE
    return Finding(
        verdict, exponent=overall_exponent, min_slope=slopes.min(), max_slope=slopes.max(), **evidence
    )


def evaluate_work_order(results: Results, method: str, order: int, **evidence: Any) -> Finding:
    """Check the order of passes × rows. The time's exponent is reported, and does not affect the verdict."""
    result = results["growth"]
    row_visit_counts = result[f"{method}/passes"] * np.array(result.parameters["row_counts"])[:, None]
    time_exponent = estimate_growth_exponent(results, f"{method}/fit")
    pass_counts = result.estimate(f"{method}/passes").value
    return evaluate_order(
        results,
        row_visit_counts,
        order,
        order,
        time_exponent=time_exponent,
        pass_counts=pass_counts,
        **evidence,
    )


@claim("A2b")
def check_dual_work_exponent(results: Results) -> Finding:
    """The exponent of its work, passes × rows, is nearer to two than to one or three."""
    result = results["growth"]
    has_reached_max_iter = result["linear_dual/passes"] >= result["linear_dual/max_passes"]
    return evaluate_work_order(
        results,
        "linear_dual",
        2,
        unconverged_fit_count=int(has_reached_max_iter.sum()),
        fit_count=has_reached_max_iter.size,
    )


@claim("A3a")
def check_exact_time_exponent(results: Results) -> Finding:
    """The exponent of its time is nearer to two or three than to one or four."""
    support_count_exponent = estimate_growth_exponent(results, "exact/support_vectors")
    return evaluate_order(
        results, results["growth"]["exact/fit"], 2, 3, support_count_exponent=support_count_exponent
    )


@claim("A3b")
def check_linearized_work_exponent(results: Results) -> Finding:
    """The exponent of its solver's work, passes × rows, is nearer to one than to zero or two."""
    return evaluate_work_order(results, "nystroem", 1)


@figure("growth_with_n")
def plot_growth_with_n(results: Results, canvas: Canvas) -> None:
    result, axes = results["growth"], canvas.axes(height=4.3)
    for name, series in {
        "exact": EXACT,
        "nystroem": NYSTROEM,
        "linear_dual": LINEAR_DUAL,
        "linear": LINEAR,
    }.items():
        canvas.curve(axes, result.parameters["row_counts"], result.estimate(f"{name}/fit"), series)
    axes.set(xscale="log", yscale="log", ylabel=canvas.t("Fit time (s)", "Temps d'apprentissage (s)"))
    axes.set_xlabel(canvas.t("Training rows n", "Nombre d'exemples n"))
    canvas.legend()
