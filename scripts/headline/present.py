"""Claims A1, A2a, A6, A7 and A8a."""

import numpy as np

from kernelscale.data_report.series import GREEN, LINEAR, NYSTROEM, RFF, SKY_BLUE
from kernelscale.report.claims import (
    Finding,
    check_above,
    check_faster,
    claim,
    combine_correction_verdicts,
    combine_verdicts,
    within,
)
from kernelscale.report.estimates import estimate_median, estimate_ratio
from kernelscale.report.figures import FOREGROUND, Canvas, figure
from kernelscale.report.results import Result, Results
from scripts.common.criteria import (
    ACCURACY_TOLERANCE,
    MIN_RECOVERED_GAIN,
    check_more_accurate,
    estimate_difference,
    estimate_recovered_gain,
)
from scripts.common.series import EXACT


def get_accuracies(results: Results, *names: str) -> list[np.ndarray]:
    return [results["headline"][f"{name}/accuracy"] for name in names]


def compute_original_rff_seconds(result: Result) -> np.ndarray:
    """The study's timing of random features: the row-by-row feature map, the fit and the prediction."""
    return result["rff_row_by_row/map"] + result["rff/fit"] + result["rff/predict"]


@claim("A1a")
def check_exact_accuracy_gain(results: Results) -> Finding:
    """Its accuracy minus the linear SVM's is above zero."""
    exact_accuracy, linear_accuracy = get_accuracies(results, "exact", "linear")
    return Finding(
        check_more_accurate(exact_accuracy, than=linear_accuracy),
        difference=estimate_difference(exact_accuracy, linear_accuracy),
    )


@claim("A1b")
def check_linear_speedup(results: Results) -> Finding:
    """The linear SVM is faster, fit plus predict."""
    exact_seconds, linear_seconds = (results["headline"][f"{name}/seconds"] for name in ("exact", "linear"))
    return Finding(
        check_faster(linear_seconds, than=exact_seconds), ratio=estimate_ratio(exact_seconds, linear_seconds)
    )


@claim("A2a")
def check_primal_speedup(results: Results) -> Finding:
    """The primal solver is faster, and the two accuracies are equal."""
    dual_seconds, primal_seconds = (
        results["headline"][f"{name}/seconds"] for name in ("linear_dual", "linear")
    )
    difference = estimate_difference(*get_accuracies(results, "linear_dual", "linear"))
    verdict = combine_verdicts(
        check_faster(primal_seconds, than=dual_seconds),
        within(difference, -ACCURACY_TOLERANCE, ACCURACY_TOLERANCE),
    )
    return Finding(verdict, ratio=estimate_ratio(dual_seconds, primal_seconds), difference=difference)


@claim("A6a")
def check_rff_accuracy_rank(results: Results) -> Finding:
    """More accurate than the linear SVM, and less than the exact one."""
    linear_accuracy, rff_accuracy, exact_accuracy = get_accuracies(results, "linear", "rff", "exact")
    verdict = combine_verdicts(
        check_more_accurate(rff_accuracy, than=linear_accuracy),
        check_more_accurate(exact_accuracy, than=rff_accuracy),
    )
    return Finding(verdict, recovered_gain=estimate_recovered_gain(results, rff_accuracy))


@claim("A6b")
def check_rff_time_rank(results: Results) -> Finding:
    """Slower than the linear SVM and faster than the exact one, with the study's loop and without it."""
    result = results["headline"]
    linear_seconds, corrected_seconds, exact_seconds = (
        result[f"{name}/seconds"] for name in ("linear", "rff", "exact")
    )
    verdicts = [
        combine_verdicts(
            check_faster(linear_seconds, than=rff_seconds), check_faster(rff_seconds, than=exact_seconds)
        )
        for rff_seconds in (compute_original_rff_seconds(result), corrected_seconds)
    ]
    return Finding(
        combine_correction_verdicts(*verdicts),
        as_run=estimate_median(compute_original_rff_seconds(result)),
        speedup=estimate_ratio(exact_seconds, corrected_seconds),
    )


@claim("A7a")
def check_nystroem_accuracy_gain(results: Results) -> Finding:
    """The accuracy difference is above zero."""
    nystroem_accuracy, rff_accuracy = get_accuracies(results, "nystroem", "rff")
    return Finding(
        check_more_accurate(nystroem_accuracy, than=rff_accuracy),
        difference=estimate_difference(nystroem_accuracy, rff_accuracy),
    )


@claim("A7b")
def check_nystroem_recovered_gain(results: Results) -> Finding:
    """It recovers the fraction of the exact SVM's gain that counts as close."""
    gain = estimate_recovered_gain(results, *get_accuracies(results, "nystroem"))
    return Finding(check_above(gain, MIN_RECOVERED_GAIN), recovered_gain=gain, threshold=MIN_RECOVERED_GAIN)


@claim("A8a")
def check_nystroem_speedup_over_rff(results: Results) -> Finding:
    """Faster with the study's two timers; and also with both maps timed and neither in a Python loop."""
    result = results["headline"]
    as_run_seconds = (
        result["nystroem/fit"] + result["nystroem/predict"],
        compute_original_rff_seconds(result),
    )
    corrected_seconds = (result["paired/nystroem"], result["paired/rff"])
    return Finding(
        combine_correction_verdicts(check_faster(*as_run_seconds), check_faster(*corrected_seconds)),
        as_run=estimate_ratio(*as_run_seconds[::-1]),
        corrected=estimate_ratio(*corrected_seconds[::-1]),
    )


@figure("phase_timings")
def plot_phase_timings(results: Results, canvas: Canvas) -> None:
    result, axes = results["headline"], canvas.axes(height=3.2)
    methods_by_label = {
        canvas.get_label(LINEAR): "linear",
        canvas.get_label(NYSTROEM): "nystroem",
        canvas.get_label(RFF): "rff",
        canvas.t("…built row by row", "…ligne par ligne"): "rff_row_by_row",
        canvas.get_label(EXACT): "exact",
    }
    phases = {
        "map": (canvas.t("Feature map", "Transformation"), GREEN),
        "fit": (canvas.t("Fit", "Apprentissage"), SKY_BLUE),
        "predict": (canvas.t("Predict", "Prédiction"), "#999999"),
    }
    for label, name in methods_by_label.items():
        bar_start, total_seconds = 0.0, 0.0
        for phase, (phase_label, colour) in phases.items():
            metric = f"{name if phase == 'map' else name.removesuffix('_row_by_row')}/{phase}"
            if metric in result:
                seconds = result.estimate(metric).value
                axes.barh(label, seconds, left=bar_start, color=colour, label=phase_label, height=0.6)
                bar_start, total_seconds = bar_start + seconds, total_seconds + result[metric]
        axes.hlines(label, np.min(total_seconds), np.max(total_seconds), color=FOREGROUND, linewidth=1.5)
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    axes.set_xlabel(canvas.t("Time (s)", "Temps (s)"))
    canvas.legend(columns=3)
