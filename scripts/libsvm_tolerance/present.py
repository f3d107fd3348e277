"""Claims B5, B6a and B7."""

import numpy as np

from kernelscale.report.claims import Finding, check_conditions, check_faster, claim
from kernelscale.report.estimates import estimate_median, estimate_ratio
from kernelscale.report.figures import FOREGROUND, Canvas, Series, figure
from kernelscale.report.results import Results
from scripts.common.criteria import matches_published_digits
from scripts.common.moons_figures import shade_outside_grid
from scripts.common.series import EXACT

GAP_SERIES = Series("Duality gap", "Saut de dualité", FOREGROUND, "s")
MAX_VIOLATION_SERIES = Series("Worst pair's violation", "Violation de la pire paire", FOREGROUND, "", "--")


def get_metric_at_published_tolerances(results: Results, metric: str) -> np.ndarray:
    """The metric at the study's four tolerances."""
    result = results["libsvm_tolerance"]
    return result[metric][
        np.isin(result.parameters["tolerances"], results.published["b"]["tolerance"]["tol"])
    ]


@claim("B5a")
def check_dual_and_gap_monotonicity(results: Results) -> Finding:
    """Both at every step of the study's grid, and both to the printed digit."""
    dual, gap = (
        get_metric_at_published_tolerances(results, "dual"),
        get_metric_at_published_tolerances(results, "gap"),
    )
    published = results.published["b"]["tolerance"]
    digit_matches = (
        matches_published_digits(dual, published["dual"], ".4f"),
        matches_published_digits(gap, published["gap"], ".1e"),
    )
    return Finding(check_conditions(np.diff(dual) > 0, np.diff(gap) < 0, *digit_matches), dual=dual, gap=gap)


@claim("B5b")
def check_published_accuracies(results: Results) -> Finding:
    """The accuracies and the counts of support vectors are the study's."""
    accuracy, support_counts = (
        get_metric_at_published_tolerances(results, "accuracy"),
        get_metric_at_published_tolerances(results, "vectors"),
    )
    published = results.published["b"]["tolerance"]
    verdict = check_conditions(
        matches_published_digits(accuracy, published["accuracy"], ".3f"),
        support_counts == published["vectors"],
    )
    return Finding(verdict, accuracy=accuracy, support_counts=support_counts)


@claim("B6a")
def check_tolerance_slowdown(results: Results) -> Finding:
    """The loosest tolerance of the study's grid is faster than the tightest."""
    loose_seconds, *_, tight_seconds = results["libsvm_tolerance"]["seconds"]
    return Finding(
        check_faster(loose_seconds, than=tight_seconds),
        slowdown=estimate_ratio(tight_seconds, loose_seconds),
        seconds=estimate_median([loose_seconds, tight_seconds]),
    )


@claim("B7")
def check_iteration_count_is_absent(results: Results) -> Finding:
    """No fitted model exposes an iteration count."""
    update_counts = get_metric_at_published_tolerances(results, "updates")
    return Finding(check_conditions(update_counts == 0), update_counts=update_counts)


@figure("gap_against_tolerance")
def plot_gap_against_tolerance(results: Results, canvas: Canvas) -> None:
    result, grid = results["libsvm_tolerance"], results.published["b"]["tolerance"]["tol"]
    tolerances = result.parameters["tolerances"]
    top_axes, bottom_axes = canvas.axes(2, height=5.2, sharex=True, height_ratios=(3, 2))
    canvas.curve(top_axes, tolerances, result["gap"], GAP_SERIES)
    canvas.curve(top_axes, tolerances, result["worst_pair"], MAX_VIOLATION_SERIES)
    canvas.curve(bottom_axes, tolerances, result["updates"], EXACT, label=None)
    top_axes.set(xscale="log", yscale="log", xlim=(2 * max(tolerances), min(tolerances) / 2))
    top_axes.set_ylabel(canvas.t("Measured in float64", "Mesuré en float64"))
    bottom_axes.set(
        xlabel=canvas.t("Tolerance", "Tolérance"), ylabel=canvas.t("Updates", "Mises à jour"), ylim=0
    )
    for axes in (top_axes, bottom_axes):
        shade_outside_grid(canvas, axes, 2 * max(tolerances), 2 * max(grid))
        shade_outside_grid(canvas, axes, min(grid) / 2, min(tolerances) / 2)
    canvas.legend()
