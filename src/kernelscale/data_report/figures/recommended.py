"""The figures that describe the recommended model on the test rows."""

import numpy as np
from matplotlib.colors import LogNorm

from kernelscale.data_report.figures.labels import get_metric_titles, translate_column_names, truncate_label
from kernelscale.data_report.findings import Findings
from kernelscale.data_report.records import EXPERIMENT, BinaryEvaluation, Curve
from kernelscale.data_report.series import BLUE
from kernelscale.report.figures import FOREGROUND, GREY, Canvas, figure
from kernelscale.report.results import Results

# A figure with more classes or columns is illegible.
MAX_PLOTTED_CLASSES, MAX_PLOTTED_COLUMNS = 30, 15


@figure("confusion")
def plot_confusion(results: Results, canvas: Canvas) -> None:
    evaluation = Findings(results[EXPERIMENT]).evaluation.classification
    assert evaluation is not None
    counts, class_names = np.array(evaluation.confusion_matrix), evaluation.classes
    class_totals = counts.sum(axis=1)
    largest_class_indices = np.argsort(-class_totals, kind="stable")[:MAX_PLOTTED_CLASSES]
    class_indices = sorted(
        largest_class_indices,
        key=lambda index: (class_names[index].isdigit() and len(class_names[index]), class_names[index]),
    )
    counts, class_count = counts[np.ix_(class_indices, class_indices)], len(class_indices)
    fractions = counts / class_totals[class_indices, None].clip(min=1)
    labels = [truncate_label(class_names[index]) for index in class_indices]

    axes = canvas.axes(height=min(3.0 + 0.25 * class_count, 6.0))
    # The square root increases the contrast of small fractions.
    axes.pcolormesh(np.ma.masked_equal(np.sqrt(fractions), 0), cmap="Blues", vmin=-0.1, vmax=1.1)
    if class_count <= 12:
        for (row, column), count in np.ma.ndenumerate(np.ma.masked_equal(counts, 0)):
            text_style = {
                "color": "white" if fractions[row, column] > 0.4 else FOREGROUND,
                "fontsize": 11 if class_count < 7 else 8,
            }
            axes.text(
                column + 0.5,
                row + 0.5,
                canvas.number_formatter.format_decimal(count),
                ha="center",
                va="center",
                **text_style,
            )
    ticks, fontsize = np.arange(class_count) + 0.5, 11 if class_count <= 12 else 8
    is_horizontal = (max(map(len, labels)) + 1) * class_count * fontsize < 420
    axes.set_xticks(ticks, labels, fontsize=fontsize, rotation=0 if is_horizontal else 90)
    axes.set_yticks(ticks, labels, fontsize=fontsize)
    axes.set(
        xlabel=canvas.t("Predicted class", "Classe prédite"), ylabel=canvas.t("True class", "Classe réelle")
    )
    axes.invert_yaxis()
    axes.grid(False)


@figure("precision_recall")
def plot_precision_recall(results: Results, canvas: Canvas) -> None:
    binary_evaluation = _get_binary_evaluation(results)
    labels = canvas.t("Recall", "Rappel"), canvas.t("Precision", "Précision")
    reference_line, operating_point = (
        [binary_evaluation.prevalence] * 2,
        (binary_evaluation.recall, binary_evaluation.precision),
    )
    _plot_unit_square(
        canvas, binary_evaluation.precision_recall_curve, labels, reference_line, operating_point
    )


@figure("roc")
def plot_roc(results: Results, canvas: Canvas) -> None:
    binary_evaluation = _get_binary_evaluation(results)
    labels = canvas.t("False positive rate", "Taux de faux positifs"), canvas.t("Recall", "Rappel")
    _plot_unit_square(
        canvas,
        binary_evaluation.roc_curve,
        labels,
        [0, 1],
        (binary_evaluation.false_positive_rate, binary_evaluation.recall),
    )


@figure("calibration")
def plot_calibration(results: Results, canvas: Canvas) -> None:
    labels = (
        canvas.t("Predicted probability", "Probabilité prédite"),
        canvas.t("Observed frequency", "Fréquence observée"),
    )
    _plot_unit_square(canvas, _get_binary_evaluation(results).calibration_curve, labels, [0, 1], None)


@figure("predicted_against_observed")
def plot_predicted_against_observed(results: Results, canvas: Canvas) -> None:
    regression, axes = Findings(results[EXPERIMENT]).evaluation.regression, canvas.axes(height=4.8)
    assert regression is not None
    edges, counts = regression.bin_edges, np.array(regression.counts).T
    # Unlike `pcolormesh`, `pcolor` writes no SVG element for a masked bin.
    axes.pcolor(
        edges, edges, np.ma.masked_equal(counts, 0), cmap="Blues", norm=LogNorm(0.2, max(2, counts.max()))
    )
    axes.axline((edges[0], edges[0]), slope=1, color=GREY, linestyle=":")
    axes.locator_params(nbins=5)
    axes.set(xlabel=canvas.t("Observed", "Valeur observée"), ylabel=canvas.t("Predicted", "Valeur prédite"))


@figure("importance")
def plot_importance(results: Results, canvas: Canvas) -> None:
    findings = Findings(results[EXPERIMENT])
    assert findings.importance is not None
    columns = findings.importance.columns[:MAX_PLOTTED_COLUMNS]
    axes = canvas.axes(height=1.2 + 0.26 * len(columns))
    scale_factor, unit = (100, ", points") if findings.is_percentage else (1, "")
    axes.barh(range(len(columns)), [scale_factor * column.score for column in columns], color=BLUE)
    names = [column.column for column in columns]
    labels = map(canvas.t, names, translate_column_names(findings, names), strict=True)
    axes.set_yticks(range(len(columns)), list(map(truncate_label, labels)))
    axes.invert_yaxis()
    axes.locator_params("x", nbins=5)
    axes.grid(False, axis="y")
    english_title, french_title = get_metric_titles(findings.protocol.metric)
    axes.set_xlabel(canvas.t(f"Degradation ({english_title}{unit})", f"Dégradation ({french_title}{unit})"))


def _get_binary_evaluation(results: Results) -> BinaryEvaluation:
    classification = Findings(results[EXPERIMENT]).evaluation.classification
    assert classification is not None and classification.binary is not None
    return classification.binary


def _plot_unit_square(
    canvas: Canvas,
    curve: Curve,
    labels: tuple[str, str],
    reference_line: list[float],
    operating_point: tuple[float, float] | None,
) -> None:
    """`reference_line` holds its y values at x = 0 and 1. Without `operating_point`, points are marked."""
    axes = canvas.axes(height=3.2)
    axes.plot([0, 1], reference_line, color=GREY, linestyle=":")
    axes.plot(curve.x, curve.y, color=BLUE, marker="" if operating_point else "o")
    if operating_point:
        axes.scatter(*operating_point, color=FOREGROUND, zorder=5)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.03, 1.03), xlabel=labels[0], ylabel=labels[1])
