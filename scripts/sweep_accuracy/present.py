"""Claims A10, A11c, A15, A16a, A16b and A17."""

from typing import Any

import numpy as np

from kernelscale.data_report.series import LINEAR, NYSTROEM, ORANGE, PURPLE, RFF
from kernelscale.report.claims import (
    Finding,
    Verdict,
    check_above,
    check_below,
    claim,
    combine_correction_verdicts,
    combine_verdicts,
    within,
)
from kernelscale.report.estimates import estimate_mean, exponent
from kernelscale.report.figures import Canvas, Series, figure
from kernelscale.report.results import Results
from scripts.common import series
from scripts.common.criteria import (
    ACCURACY_TOLERANCE,
    MIN_CONVERGED_GAIN,
    MIN_RECOVERED_GAIN,
    check_more_accurate,
    estimate_difference,
    estimate_recovered_gain,
)

SINGLE_MAP_METHODS = ("rff", "nystroem", "rff_laplacian", "nystroem_laplacian")
RFF_WITHOUT_GAMMA = Series("Random features without γ", "Descr. aléatoires sans γ", ORANGE, "x", ":")
STACK_AS_RUN = Series("Stack as run (2c columns)", "Empilement d'origine (2c)", PURPLE, "+", ":")
STACK = Series("Stack at equal width", "Empilement à largeur égale", PURPLE, "P")


def get_accuracy(results: Results, method: str) -> np.ndarray:
    """Shape (n_sizes, n_seeds)."""
    return results["sweep_accuracy"][f"{method}/accuracy"]


def get_component_counts(results: Results) -> np.ndarray:
    return np.array(results["sweep_accuracy"].parameters["component_counts"])


def find_nearest_size_index(results: Results, n_components: float) -> int:
    return int(np.abs(get_component_counts(results) - n_components).argmin())


def get_extended_curve(results: Results, method: str) -> tuple[np.ndarray, np.ndarray]:
    """The study's and the extended component counts, (n_sizes,), and the accuracy, (n_sizes, n_seeds)."""
    result = results["sweep_accuracy"]
    return (
        np.append(get_component_counts(results), result.parameters["extended_component_counts"]),
        np.vstack([get_accuracy(results, method), result[f"{method}/extended_accuracy"]]),
    )


def interpolate_rff_components(results: Results, accuracy: float) -> float:
    """The `n_components` at which random features' mean accuracy reaches `accuracy`; NaN if it never does."""
    component_counts, accuracies = get_extended_curve(results, "rff")
    cumulative_max_accuracy = np.maximum.accumulate(accuracies.mean(axis=-1))
    return float(np.exp(np.interp(accuracy, cumulative_max_accuracy, np.log(component_counts), right=np.nan)))


@claim("A10a")
def check_maps_converge_to_exact(results: Results) -> Finding:
    """Each map is close to the exact SVM at the largest c, and more accurate there than at mid-grid."""
    curves = {method: get_accuracy(results, method) for method in ("rff", "nystroem")}
    recovered_gains = {
        method: estimate_recovered_gain(results, curve[-1]) for method, curve in curves.items()
    }
    increase_verdicts = [
        check_more_accurate(curve[-1], than=curve[len(curve) // 2]) for curve in curves.values()
    ]
    return Finding(
        combine_verdicts(
            *increase_verdicts, *(check_above(gain, MIN_RECOVERED_GAIN) for gain in recovered_gains.values())
        ),
        **recovered_gains,
    )


@claim("A10b")
def check_nystroem_convergence_point(results: Results) -> Finding:
    """Near the study's map size, Nyström has reached the exact SVM and random features have not."""
    index = find_nearest_size_index(results, results.published["a"]["nystroem_convergence_size"])
    nystroem_gain, rff_gain = (
        estimate_recovered_gain(results, get_accuracy(results, method)[index])
        for method in ("nystroem", "rff")
    )
    verdict = combine_verdicts(
        check_above(nystroem_gain, MIN_CONVERGED_GAIN), check_below(rff_gain, MIN_CONVERGED_GAIN)
    )
    n_components = get_component_counts(results)[index]
    return Finding(
        verdict,
        n_components=n_components,
        nystroem=nystroem_gain,
        rff=rff_gain,
        threshold=MIN_CONVERGED_GAIN,
        component_ratio=interpolate_rff_components(results, get_accuracy(results, "nystroem")[index].mean())
        / n_components,
    )


@claim("A10c")
def check_nystroem_gain_at_each_size(results: Results) -> Finding:
    """The accuracy difference is above zero at each map size of the grid."""
    differences = estimate_difference(get_accuracy(results, "nystroem"), get_accuracy(results, "rff"))
    return Finding(
        check_above(differences, 0),
        significant_count=int((differences.low > 0).sum()),
        smallest_map=differences[0],
    )


@claim("A11c")
def check_test_error_exponent(results: Results) -> Finding:
    """For both maps, the exponent of the excess test error is nearer to -1/2 than to 0, or steeper.

    The excess is over the largest Nyström map, which approximates the limit. Its minimum is 1 / n_test.
    """
    result = results["sweep_accuracy"]
    limit_accuracy, resolution = result["nystroem/extended_accuracy"][-1], 1 / result.parameters["n_test"]
    slopes = {
        method: exponent(
            get_component_counts(results),
            np.maximum(limit_accuracy - get_accuracy(results, method), resolution),
        )
        for method in ("rff", "nystroem")
    }
    return Finding(combine_verdicts(*(check_below(slope, -0.25) for slope in slopes.values())), **slopes)


@claim("A15")
def check_nystroem_gain_with_each_kernel(results: Results) -> Finding:
    """Averaged over the grid, it is more accurate than random features with each kernel."""
    pairs = {
        "gaussian": ("nystroem", "rff"),
        "as_run": ("nystroem_laplacian", "rff_laplacian_as_run"),
        "corrected": ("nystroem_laplacian", "rff_laplacian"),
    }
    differences = {
        name: estimate_difference(*(get_accuracy(results, method).mean(axis=0) for method in pair))
        for name, pair in pairs.items()
    }
    laplacian_verdict = combine_correction_verdicts(
        check_above(differences["as_run"], 0), check_above(differences["corrected"], 0)
    )
    return Finding(
        combine_verdicts(check_above(differences["gaussian"], 0), laplacian_verdict), **differences
    )


def evaluate_stack_accuracy(results: Results, size_slice: slice) -> Finding:
    mean_accuracy = {
        method: get_accuracy(results, method)[size_slice].mean(axis=0)
        for method in (*SINGLE_MAP_METHODS, "stack", "stack_as_run")
    }

    def check_stack_is_most_accurate(stack_method: str) -> Verdict:
        return combine_verdicts(
            *(
                check_more_accurate(mean_accuracy[stack_method], than=mean_accuracy[single_map])
                for single_map in SINGLE_MAP_METHODS
            )
        )

    return Finding(
        combine_correction_verdicts(
            check_stack_is_most_accurate("stack_as_run"), check_stack_is_most_accurate("stack")
        ),
        as_run=estimate_difference(mean_accuracy["stack_as_run"], mean_accuracy["nystroem"]),
        corrected=estimate_difference(mean_accuracy["stack"], mean_accuracy["nystroem"]),
    )


@claim("A16a")
def check_stack_mean_accuracy(results: Results) -> Finding:
    """Averaged over the grid, it is more accurate than each single map: as run, and at equal size."""
    return evaluate_stack_accuracy(results, slice(None))


@claim("A16b")
def check_stack_final_accuracy(results: Results) -> Finding:
    """At the largest c, it is more accurate than each single map: as run, and at equal size."""
    return evaluate_stack_accuracy(results, slice(-1, None))


@claim("A17")
def check_selected_component_count(results: Results) -> Finding:
    """The smallest Nyström map that equals the best on validation rows is within 1.5× of the study's."""
    validation_accuracy = results["sweep_accuracy"]["nystroem/validation_accuracy"]
    selected_indices = (validation_accuracy >= validation_accuracy.max(axis=0) - ACCURACY_TOLERANCE).argmax(
        axis=0
    )
    n_components, published_n_components = (
        estimate_mean(get_component_counts(results)[selected_indices]),
        results.published["a"]["trade_off_component_count"],
    )
    test_accuracy = estimate_mean(
        get_accuracy(results, "nystroem")[selected_indices, np.arange(len(selected_indices))]
    )
    verdict = within(n_components, published_n_components / 1.5, published_n_components * 1.5)
    return Finding(verdict, n_components=n_components, accuracy=test_accuracy, tolerance=ACCURACY_TOLERANCE)


def create_accuracy_axes(canvas: Canvas, height: float = 4.3) -> Any:
    axes = canvas.axes(height=height)
    axes.set(xlabel=canvas.t("Width c", "Largeur c"), ylabel=canvas.t("Test accuracy", "Exactitude en test"))
    return axes


def draw_curves(results: Results, canvas: Canvas, axes: Any, curves: dict[str, Series]) -> None:
    for method, style in curves.items():
        canvas.curve(axes, get_component_counts(results), estimate_mean(get_accuracy(results, method)), style)


@figure("sweep_gaussian")
def plot_sweep_gaussian(results: Results, canvas: Canvas) -> None:
    axes = create_accuracy_axes(canvas)
    for method, style in {"nystroem": NYSTROEM, "rff": RFF}.items():
        component_counts, accuracies = get_extended_curve(results, method)
        canvas.curve(axes, component_counts, estimate_mean(accuracies), style)
    canvas.plot_baseline(axes, results["headline"].estimate("exact/accuracy"), series.EXACT)
    canvas.plot_baseline(axes, results["headline"].estimate("linear/accuracy"), LINEAR)
    axes.axvline(get_component_counts(results)[-1], color=LINEAR.colour, linestyle=":", linewidth=1)
    axes.set_xscale("log")
    canvas.legend()


@figure("sweep_laplacian")
def plot_sweep_laplacian(results: Results, canvas: Canvas) -> None:
    axes = create_accuracy_axes(canvas)
    curves = {
        "nystroem_laplacian": series.NYSTROEM_LAPLACIAN,
        "rff_laplacian": series.RFF_LAPLACIAN,
        "rff_laplacian_as_run": RFF_WITHOUT_GAMMA,
    }
    draw_curves(results, canvas, axes, curves)
    canvas.plot_baseline(axes, results["exact_laplacian"].estimate("accuracy"), series.EXACT_LAPLACIAN)
    canvas.legend()


@figure("sweep_stack")
def plot_sweep_stack(results: Results, canvas: Canvas) -> None:
    axes = create_accuracy_axes(canvas)
    single_map_series = {"nystroem": NYSTROEM, "nystroem_laplacian": series.NYSTROEM_LAPLACIAN}
    draw_curves(results, canvas, axes, {"stack_as_run": STACK_AS_RUN, "stack": STACK, **single_map_series})
    canvas.legend()
