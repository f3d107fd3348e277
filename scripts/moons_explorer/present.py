"""The data of the page's explorer, and its fallback figure for browsers without JavaScript."""

from typing import Any

from kernelscale.report.figures import Canvas, figure
from kernelscale.report.presentation import derived
from kernelscale.report.results import Results
from scripts.common.moons_contours import PATH_SCALE, PLOT_BOUNDS
from scripts.common.moons_figures import draw_moons


@derived
def build_explorer_data(results: Results) -> dict[str, Any]:
    """Read by templates/theme/assets/moons.js. Models are ordered by C, then γ; lengths are in path units."""
    result = results["moons_explorer"]
    p = result.parameters
    model_values = {name: result[name].tolist() for name in ("boundary", "margins", "bound_statuses")}
    model_values |= {
        name: result[f"{name}/accuracy"].round(6).tolist() for name in ("train", "test", "holdout")
    }
    return {
        "C": p["Cs"],
        "gamma": p["gammas"],
        "initial_indices": {"C": p["Cs"].index(p["C"]), "gamma": p["gammas"].index(p["gamma"])},
        "plot_bounds": [round(PATH_SCALE * edge) for edge in PLOT_BOUNDS],
        "points": (PATH_SCALE * result["points"].T).round().astype(int).tolist(),
        "labels": result["labels"].tolist(),
        **model_values,
    }


@figure("moons_corners")
def plot_moons_corners(results: Results, canvas: Canvas) -> None:
    result = results["moons_explorer"]
    Cs, gammas = result.parameters["Cs"], result.parameters["gammas"]
    corners = [(row, column) for row in (0, len(Cs) - 1) for column in (0, len(gammas) - 1)]
    for axes, (row, column) in zip(canvas.axes(2, 2, height=5.5).ravel(), corners, strict=True):
        draw_moons(canvas, axes, result, row * len(gammas) + column, scale=0.7)
        C, gamma = (
            canvas.number_formatter.format_plain(Cs[row]),
            canvas.number_formatter.format_plain(gammas[column]),
        )
        axes.set_title(canvas.t(f"C = {C}, γ = {gamma}", f"C = {C} ; γ = {gamma}"))
    canvas.legend(3)
