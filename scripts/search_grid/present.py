"""The scores over the grid, and the cells that the adaptive search evaluated."""

from fractions import Fraction

import numpy as np
from matplotlib.patches import Rectangle

from kernelscale.report.figures import Canvas, figure
from kernelscale.report.results import Results
from scripts.common.series import VERMILION


@figure("search_grid_scores")
def plot_search_grid_scores(results: Results, canvas: Canvas) -> None:
    result, (top_axes, bottom_axes) = results["search_grid"], canvas.axes(rows=2, height=6.2)
    scores, fold_counts = 100 * result["scores"].T, result["fold_counts"].T.astype(int)
    score_labels = np.char.replace(np.char.mod("%.1f", scores), ".", canvas.t(".", ","))
    panels = [
        (
            top_axes,
            "exhaustive",
            scores,
            score_labels,
            canvas.t("Exhaustive: accuracy (%)", "Exhaustive : exactitude (%)"),
        ),
        (
            bottom_axes,
            "adaptive",
            fold_counts,
            np.where(fold_counts, fold_counts.astype(str), ""),
            canvas.t("Adaptive: folds fitted", "Adaptative : plis ajustés"),
        ),
    ]
    for axes, name, values, labels, title in panels:
        # The lighter half of the color map keeps black text legible.
        axes.pcolormesh(values, cmap="Blues", vmin=values.min(), vmax=values.max() + np.ptp(values))
        for (row, column), label in np.ndenumerate(labels):
            axes.text(column + 0.5, row + 0.5, label, ha="center", va="center", color="black")
        axes.add_patch(
            Rectangle(tuple(result[f"{name}/best_cell"]), 1, 1, fill=False, edgecolor=VERMILION, linewidth=2)
        )
        for axis, ticks in ((axes.xaxis, result["Cs"]), (axes.yaxis, result["gamma_factors"])):
            axis.set_ticks(
                np.arange(len(ticks)) + 0.5, [str(Fraction(t).limit_denominator(64)) for t in ticks]
            )
        axes.set(title=title, xlabel="C", ylabel='γ / γ("scale")')
        axes.grid(False)
