"""Plotting functions shared by study B's experiments."""

from typing import Any

import numpy as np

from kernelscale.data_report.series import BLUE, GREEN, ORANGE, PURPLE, SKY_BLUE, VERMILION
from kernelscale.report.figures import FOREGROUND, GREY, Canvas, Series
from kernelscale.report.results import Result
from scripts.common.moons_contours import (
    BOUND_STATUS_AT_C,
    BOUND_STATUS_FREE,
    BOUND_STATUS_ZERO,
    PLOT_BOUNDS,
    decode_polylines,
)

RULE_SERIES = {
    "platt": Series("Platt's rule", "Règle de Platt", PURPLE, "^"),
    "maximal_violating_pair": Series("Maximal violating pair", "Paire la plus violatrice", SKY_BLUE, "o"),
    "second_order": Series("Second order", "Second ordre", GREEN, "D"),
}
BOUND_STATUS_LABELS = {BOUND_STATUS_ZERO: "α = 0", BOUND_STATUS_FREE: "0 < α < C", BOUND_STATUS_AT_C: "α = C"}
CLASS_STYLES = {-1: (BLUE, "o", "round"), 1: (VERMILION, "s", "projecting")}
OUTSIDE_GRID_SERIES = Series("Outside the study's grid", "Hors de la grille de l'étude", ORANGE)


def draw_points(
    axes: Any, points: np.ndarray, labels: np.ndarray, bound_statuses: np.ndarray, scale: float = 1
) -> None:
    """points: (2, n_samples). labels, bound_statuses: (n_samples,). The status sets marker size and fill."""
    for bound_status, legend_label in BOUND_STATUS_LABELS.items():
        marker_size, opacity = (4, 0.55) if bound_status == BOUND_STATUS_ZERO else (7, 1)
        unfilled_style = {"fillstyle": "none", "markeredgewidth": 1.5 * scale}
        style = {
            "linestyle": "",
            "markersize": marker_size * scale,
            **(unfilled_style if bound_status == BOUND_STATUS_FREE else {}),
        }
        axes.plot([], marker="o", color=GREY, alpha=opacity, label=legend_label, **style)
        for label, (colour, marker, cap_style) in CLASS_STYLES.items():
            selected_points = points[:, (bound_statuses == bound_status) & (labels == label)]
            if bound_status == BOUND_STATUS_FREE:
                axes.plot(*selected_points, marker=marker, color=colour, **style)
                continue
            # A segment of length 1e-4 renders as a dot, in a third of a marker's SVG bytes.
            segments = (selected_points[:, :, None] + [[[0, 1e-4, np.nan]], [[0, 0, np.nan]]]).reshape(2, -1)
            axes.plot(
                *segments,
                color=colour,
                alpha=opacity,
                lw=marker_size * scale,
                solid_capstyle=cap_style,
                snap=False,
            )


def draw_moons(canvas: Canvas, axes: Any, result: Result, model_index: int, scale: float = 1) -> None:
    """Draw one of the models that `record_contours` recorded."""
    draw_points(
        axes, result["points"], result["labels"], np.array(list(result["bound_statuses"][model_index])), scale
    )
    lines = {
        "boundary": (canvas.t("Boundary", "Frontière"), "-", 1.8),
        "margins": (canvas.t("Margins", "Marges"), "--", 0.9),
    }
    for metric, (legend_label, line_style, line_width) in lines.items():
        for line in decode_polylines(result[metric][model_index]):
            axes.plot(
                *line.T, color=FOREGROUND, linestyle=line_style, linewidth=line_width, label=legend_label
            )
    axes.set(xlim=PLOT_BOUNDS[:2], ylim=PLOT_BOUNDS[2:], aspect="equal", xticks=[], yticks=[])
    axes.spines[:].set_visible(True)


def shade_outside_grid(canvas: Canvas, axes: Any, start: float, end: float) -> None:
    axes.axvspan(
        start,
        end,
        color=OUTSIDE_GRID_SERIES.colour,
        alpha=0.12,
        linewidth=0,
        label=canvas.get_label(OUTSIDE_GRID_SERIES),
    )
