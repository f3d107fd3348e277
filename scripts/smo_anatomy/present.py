"""Claim B13, and the figures of SMO's iterations."""

import numpy as np

from kernelscale.report.claims import Finding, check_conditions, claim
from kernelscale.report.figures import FOREGROUND, GREY, Canvas, figure
from kernelscale.report.results import Result, Results
from scripts.common.moons_contours import BOUND_STATUS_AT_C, BOUND_STATUS_FREE, classify_bound_statuses
from scripts.common.moons_figures import RULE_SERIES, draw_moons, draw_points


def get_libsvm_bound_statuses(result: Result) -> np.ndarray:
    """The bound status (zero, free or at C) of each α in LIBSVM's solution."""
    return classify_bound_statuses(result["libsvm/alpha"], result.parameters["C"])


@claim("B13a")
def check_free_point_margins(results: Results) -> Finding:
    """Every free point has a margin below one, by more than the tolerance."""
    result = results["smo_anatomy"]
    margins = result["libsvm/margins"][get_libsvm_bound_statuses(result) == BOUND_STATUS_FREE]
    is_inside_margin = margins < 1 - result.parameters["tol"]
    return Finding(
        check_conditions(is_inside_margin), count=len(margins), max_margin_deviation=abs(margins - 1).max()
    )


@claim("B13b")
def check_bounded_point_margins(results: Results) -> Finding:
    """Every point at C has a margin of one or more, within the tolerance."""
    result = results["smo_anatomy"]
    margins = result["libsvm/margins"][get_libsvm_bound_statuses(result) == BOUND_STATUS_AT_C]
    is_inside_margin = margins < 1 - result.parameters["tol"]
    return Finding(
        check_conditions(~is_inside_margin),
        count=len(margins),
        inside_margin_count=is_inside_margin.sum(),
        misclassified_count=(margins < 0).sum(),
    )


@figure("moons_solution")
def plot_moons_solution(results: Results, canvas: Canvas) -> None:
    draw_moons(canvas, canvas.axes(height=4.7), results["smo_anatomy"], -1)
    canvas.legend(3)


@figure("smo_snapshots")
def plot_smo_snapshots(results: Results, canvas: Canvas) -> None:
    result = results["smo_anatomy"]
    panels = canvas.axes(2, 2, height=5.5).ravel()
    for index, update_count in enumerate(result.parameters["snapshot_update_counts"]):
        draw_moons(canvas, panels[index], result, index, scale=0.7)
        plural_suffix = "s" * (update_count > 1)
        title = canvas.t(
            f"{update_count} update{plural_suffix}", f"{update_count} mise{plural_suffix} à jour"
        )
        panels[index].set_title(title)
    canvas.legend(3)


@figure("alpha_against_margin")
def plot_alpha_against_margin(results: Results, canvas: Canvas) -> None:
    result, axes = results["smo_anatomy"], canvas.axes(height=3.6)
    alpha, margins = result["libsvm/alpha"], result["libsvm/margins"]
    axes.axvline(0, color=FOREGROUND, linewidth=1.8, label=canvas.t("Boundary", "Frontière"))
    axes.axvline(1, color=FOREGROUND, linewidth=0.9, linestyle="--", label=canvas.t("Margin", "Marge"))
    draw_points(axes, np.array([margins, alpha]), result["labels"], get_libsvm_bound_statuses(result))
    axes.set(xlabel=canvas.t("Margin m = y f(x)", "Marge m = y f(x)"), ylabel="α")
    canvas.legend(3)


@figure("smo_convergence")
def plot_smo_convergence(results: Results, canvas: Canvas) -> None:
    result = results["smo_anatomy"]
    top_axes, bottom_axes = canvas.axes(2, height=5.6, sharex=True)
    for rule, series in RULE_SERIES.items():
        for axes, metric in ((top_axes, "suboptimality"), (bottom_axes, "violation")):
            history = result[f"{rule}/{metric}"]
            canvas.curve(axes, np.arange(len(history)), history, series, markevery=[-1], linewidth=1.3)
    bottom_axes.axhline(
        result.parameters["tol"], color=GREY, linestyle=":", label=canvas.t("Tolerance", "Tolérance")
    )
    top_axes.set(
        yscale="log", title=canvas.t("Distance to the optimum, D* − D", "Distance à l'optimum, D* − D")
    )
    bottom_axes.set(yscale="log", title=canvas.t("Worst pair's violation", "Violation de la pire paire"))
    bottom_axes.set_xlabel(canvas.t("Pair updates", "Mises à jour"))
    canvas.legend()
