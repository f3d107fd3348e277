"""The home page's speedups and figure."""

import numpy as np

from kernelscale.data_report.series import LINEAR, NYSTROEM, RFF
from kernelscale.report.estimates import Estimate, estimate_ratio
from kernelscale.report.figures import GREY, Canvas, Series, figure
from kernelscale.report.presentation import derived
from kernelscale.report.results import Results
from scripts.common.series import EXACT

KERNEL_MODEL_SERIES = {"exact": EXACT, "nystroem": NYSTROEM, "rff": RFF}


@derived
def estimate_main_table_speedups(results: Results) -> dict[str, Estimate]:
    """The speedup of this project's solvers over scikit-learn's, fit plus predict, for each kernel model."""
    result = results["headline_speedup"]
    return {
        name: estimate_ratio(result[f"{name}/seconds"], result[f"fast_{name}/seconds"])
        for name in KERNEL_MODEL_SERIES
    }


@figure("accuracy_against_time")
def plot_accuracy_against_time(results: Results, canvas: Canvas) -> None:
    result, axes = results["headline_speedup"], canvas.axes(height=4.2)

    def draw_point(name: str, style: Series, is_filled: bool) -> tuple[float, float]:
        seconds, accuracy = result.estimate(f"{name}/seconds"), result.estimate(f"{name}/accuracy")
        axes.hlines(accuracy.value, seconds.low, seconds.high, color=style.colour, linewidth=1)
        axes.vlines(seconds.value, accuracy.low, accuracy.high, color=style.colour, linewidth=1)
        face_colour = style.colour if is_filled else "white"
        axes.plot(
            seconds.value, accuracy.value, style.marker, color=style.colour, markerfacecolor=face_colour, ms=9
        )
        return seconds.value, accuracy.value

    text_options = {"textcoords": "offset points", "fontweight": "bold"}
    axes.annotate(
        canvas.get_label(LINEAR),
        draw_point("linear", LINEAR, False),
        (10, -4),
        color=LINEAR.colour,
        **text_options,
    )
    for name, style in KERNEL_MODEL_SERIES.items():
        baseline_point, kernelscale_point = (
            draw_point(name, style, False),
            draw_point(f"fast_{name}", style, True),
        )
        arrow_properties = {
            "arrowstyle": "->",
            "color": style.colour,
            "alpha": 0.6,
            "shrinkA": 8,
            "shrinkB": 8,
        }
        axes.annotate("", kernelscale_point, baseline_point, arrowprops=arrow_properties)
        label = canvas.t("Exact SVM", "SVM exacte") if name == "exact" else canvas.get_label(style)
        midpoint, y_offset = (
            (np.sqrt(baseline_point[0] * kernelscale_point[0]), baseline_point[1]),
            6 if name == "exact" else -15,
        )
        axes.annotate(label, midpoint, (0, y_offset), color=style.colour, ha="center", **text_options)
    for label, face_colour in {"scikit-learn": "white", "kernelscale": GREY}.items():
        axes.plot([], [], "o", color=GREY, markerfacecolor=face_colour, ms=9, label=label)
    axes.legend(loc="lower right")
    axes.set(
        xscale="log",
        xlabel=canvas.t("Time to fit and predict (s)", "Temps d'apprentissage et de prédiction (s)"),
    )
    axes.set_ylabel(canvas.t("Test accuracy", "Exactitude en test"))
    axes.margins(0.1)
    axes.set_xticks([tick for tick in (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30) if axes.viewLim.containsx(tick)])
