"""The figures that compare the methods."""

from typing import Any

import numpy as np

from kernelscale.data_report.figures.labels import SERIES_BY_METHOD, label_score_axis
from kernelscale.data_report.findings import TRACE_FRACTION, Findings
from kernelscale.data_report.model_config import FEATURE_MAP_METHODS
from kernelscale.data_report.records import EXPERIMENT, ModelRecord
from kernelscale.report.estimates import Estimate
from kernelscale.report.figures import FOREGROUND, GREY, Canvas, figure
from kernelscale.report.results import Results


@figure("score_against_time")
def plot_score_against_time(results: Results, canvas: Canvas) -> None:
    findings, axes = Findings(results[EXPERIMENT]), canvas.axes(height=4.0)
    for model in findings.best_models[1:]:
        score, series = _get_displayed_score(findings, model), SERIES_BY_METHOD[model.method]
        canvas.curve(axes, [model.fit_seconds], [score.value], series, linestyle="none", markersize=8)
        axes.vlines(model.fit_seconds, score.low, score.high, series.colour, alpha=0.45)
        if model is findings.recommended_model:
            marker_style: dict[str, Any] = {
                "s": 260,
                "facecolors": "none",
                "edgecolors": FOREGROUND,
                "zorder": 5,
            }
            label = canvas.t("Recommended", "Modèle conseillé")
            axes.scatter(model.fit_seconds, score.value, label=label, **marker_style)
    axes.set_xscale("log")
    axes.margins(0.1)
    axes.set_xlabel(canvas.t("Time to fit (s)", "Durée d'apprentissage (s)"))
    label_score_axis(findings, canvas, axes)
    canvas.legend()


@figure("score_against_n_components")
def plot_score_against_n_components(results: Results, canvas: Canvas) -> None:
    findings, axes = Findings(results[EXPERIMENT]), canvas.axes(height=4.0)
    component_counts = set()
    for method in FEATURE_MAP_METHODS:
        models = findings.get_equal_row_models(method)
        method_component_counts = [model.n_components or 0 for model in models]
        scores = [_get_displayed_score(findings, model).value for model in models]
        canvas.curve(axes, method_component_counts, scores, SERIES_BY_METHOD[method])
        component_counts.update(method_component_counts)
    for model in findings.get_equal_row_models("exact") + findings.get_equal_row_models("linear"):
        canvas.plot_baseline(axes, _get_displayed_score(findings, model), SERIES_BY_METHOD[model.method])
    axes.set_xscale("log")
    axes.set_xticks(
        sorted(component_counts),
        [canvas.number_formatter.format_decimal(count) for count in sorted(component_counts)],
    )
    axes.minorticks_off()
    axes.set_xlabel(canvas.t("Width of the map", "Largeur de l'approximation"))
    label_score_axis(findings, canvas, axes)
    canvas.legend()


@figure("spectrum")
def plot_spectrum(results: Results, canvas: Canvas) -> None:
    findings, axes = Findings(results[EXPERIMENT]), canvas.axes(height=3.2)
    assert findings.spectrum is not None
    trace_fractions = np.cumsum(findings.spectrum.eigenvalues)
    axes.plot(np.arange(len(trace_fractions)) + 1, trace_fractions, color=SERIES_BY_METHOD["exact"].colour)
    axes.axhline(TRACE_FRACTION, color=GREY, linestyle=":")
    axes.axvline(findings.effective_rank, color=GREY, linestyle=":")
    axes.set(xscale="log", ylim=(0, 1.03))
    axes.yaxis.set_major_formatter(lambda value, _: canvas.number_formatter.format_percent(value, 0))
    axes.set_xlabel(canvas.t("Leading eigenvalues kept", "Nombre de valeurs propres conservées"))
    axes.set_ylabel(canvas.t("Share of the trace", "Part de la trace"))


def _get_displayed_score(findings: Findings, model: ModelRecord) -> Estimate:
    score_and_bounds = np.array([model.score, *(model.score_interval or [model.score] * 2)], float)
    return Estimate(*(-score_and_bounds[[0, 2, 1]] if findings.is_loss else score_and_bounds))
