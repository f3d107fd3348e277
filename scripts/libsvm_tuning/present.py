"""Claims B10 and B12."""

import numpy as np

from kernelscale.report.claims import Finding, Verdict, check_conditions, claim
from kernelscale.report.estimates import estimate_mean
from kernelscale.report.figures import FOREGROUND, GREY, Canvas, Series, figure
from kernelscale.report.results import Results
from scripts.common.moons_figures import shade_outside_grid

SUPPORT_VECTOR_SERIES = Series("Support vectors", "Vecteurs de support", FOREGROUND, "s")
AT_BOUND_SERIES = Series("Of which at C", "Dont à la borne C", FOREGROUND, "", "--")
FREE_SERIES = Series("Of which free", "Dont libres", FOREGROUND, "", ":")
RESAMPLED_SERIES = Series("Other draws of the moons", "Autres tirages des lunes", GREY, "")


@claim("B10")
def check_support_count_monotonicity(results: Results) -> Finding:
    """The count never increases along the study's grid, and ends below where it starts."""
    result = results["libsvm_tuning"]
    Cs, support_counts = np.array(result.parameters["Cs"]), result["free"] + result["at_bound"]
    is_on_grid = np.isin(Cs, results.published["b"]["Cs"])
    grid_counts, min_index = support_counts[is_on_grid], support_counts.argmin()
    is_increase = np.diff(result["resampled/vectors"][is_on_grid], axis=0) > 0
    return Finding(
        check_conditions(np.diff(grid_counts) <= 0, grid_counts[-1] < grid_counts[0]),
        support_counts=grid_counts,
        minimum={"C": Cs[min_index], "vectors": support_counts[min_index]},
        later_maximum={
            "C": Cs[min_index:][support_counts[min_index:].argmax()],
            "vectors": support_counts[min_index:].max(),
        },
        non_monotonic_count=is_increase.any(axis=0).sum(),
    )


@claim("B12")
def check_grid_search_selection(results: Results) -> Finding:
    """Answered if every cell was scored and the selected one has the best validation score."""
    result = results["libsvm_tuning"]
    p, validation_scores, selected_index = (
        result.parameters,
        result["grid/validation"],
        tuple(result["grid/selected_index"]),
    )
    fixed_index = p["grid_C"].index(p["C"]), p["grid_gamma"].index(p["gamma"])

    def describe_cell(index: tuple[int, ...]) -> dict[str, float]:
        scores = {name: result[f"grid/{name}"][index] for name in ("validation", "test", "holdout")}
        return {"C": p["grid_C"][index[0]], "gamma": p["grid_gamma"][index[1]], **scores}

    return Finding(
        Verdict.ANSWERED
        if validation_scores[selected_index] == validation_scores.max()
        else Verdict.INCONCLUSIVE,
        selected=describe_cell(selected_index),
        fixed=describe_cell(fixed_index),
        accuracy_resolution=1 / result["test_row_count"],
        gain=estimate_mean(result["resampled/tuned"] - result["resampled/fixed"]),
    )


@figure("vectors_against_C")
def plot_vectors_against_C(results: Results, canvas: Canvas) -> None:
    result, axes = results["libsvm_tuning"], canvas.axes(height=4.1)
    Cs, grid = result.parameters["Cs"], results.published["b"]["Cs"]
    canvas.curve(axes, Cs, result["free"] + result["at_bound"], SUPPORT_VECTOR_SERIES)
    canvas.curve(axes, Cs, result["at_bound"], AT_BOUND_SERIES)
    canvas.curve(axes, Cs, result["free"], FREE_SERIES)
    canvas.curve(axes, Cs, result.estimate("resampled/vectors"), RESAMPLED_SERIES, linewidth=1)
    shade_outside_grid(canvas, axes, 1.5 * max(grid), 1.5 * max(Cs))
    axes.set(xscale="log", xlim=(min(Cs) / 1.5, 1.5 * max(Cs)), ylim=0, xlabel="C")
    axes.set_ylabel(canvas.t("Training rows", "Exemples d'apprentissage"))
    canvas.legend()
