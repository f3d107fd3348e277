"""Claims F5 and F6, and the trade-offs between error, `n_components` and time."""

from dataclasses import replace
from typing import Any

import numpy as np

from kernelscale.data_report.series import GREEN, KERNEL_SVC, NYSTROEM, ORANGE, PURPLE, RFF, SKY_BLUE
from kernelscale.report.claims import Finding, Verdict, check_below, check_faster, claim, combine_verdicts
from kernelscale.report.estimates import Estimate, estimate_ratio
from kernelscale.report.figures import GREY, Canvas, Series, figure
from kernelscale.report.presentation import derived
from kernelscale.report.results import Result, Results
from scripts.common.series import EXACT

LANDMARK_SERIES = {
    "uniform": replace(NYSTROEM, en="Nyström, uniform", fr="Nyström, uniforme"),
    "kmeans": Series("Nyström, k-means", "Nyström, k-moyennes", SKY_BLUE, "s"),
    "rpcholesky": Series("Nyström, pivoted Cholesky", "Nyström, Cholesky à pivots", PURPLE, "P"),
    "support": Series("Nyström, support vectors", "Nyström, vecteurs de support", GREEN, "X"),
}
FREQUENCY_SERIES = {
    "independent": replace(RFF, en="Random, independent", fr="Aléatoires, indépendants"),
    "orthogonal": Series("Random, orthogonal", "Aléatoires, orthogonaux", ORANGE, ">", "-."),
    "quasi": Series("Random, quasi-Monte Carlo", "Aléatoires, quasi-Monte-Carlo", ORANGE, "<", ":"),
}
FEATURE_MAP_SERIES = LANDMARK_SERIES | FREQUENCY_SERIES
SUBSAMPLE_SERIES = replace(
    KERNEL_SVC, en="KernelSVC, subsample", fr="KernelSVC, sous-échantillon", marker=".", line="--"
)
PARETO_FRONT_SERIES = Series("Frontier", "Front de Pareto", GREY, "")


def stack_datasets(result: Result, method: str, metric: str) -> np.ndarray:
    """Shape (n_datasets, n_sizes, n_seeds)."""
    return np.array([result[f"{name}/{method}/{metric}"] for name in result.parameters["datasets"]])


def estimate_ratio_to_default(result: Result, method: str, default_method: str, metric: str) -> Estimate:
    """The geometric mean over data sets and map sizes, with an interval over the seeds."""
    return estimate_ratio(
        *(
            np.exp(np.log(stack_datasets(result, name, metric)).mean(axis=(0, 1)))
            for name in (method, default_method)
        )
    )


def evaluate_error_reduction(results: Results, metric: str) -> Finding:
    result = results["approximation_frontier"]
    kmeans_ratio = estimate_ratio_to_default(result, "kmeans", "uniform", metric)
    orthogonal_ratio = estimate_ratio_to_default(result, "orthogonal", "independent", metric)
    return Finding(
        combine_verdicts(check_below(kmeans_ratio, 0.95), check_below(orthogonal_ratio, 0.95)),
        kmeans=kmeans_ratio,
        orthogonal=orthogonal_ratio,
    )


@claim("F5a")
def check_sampling_kernel_error(results: Results) -> Finding:
    """k-means landmarks and orthogonal frequencies each reduce the kernel error by over 5%."""
    return evaluate_error_reduction(results, "kernel_error")


@claim("F5b")
def check_sampling_test_error(results: Results) -> Finding:
    """They each reduce the test error by over 5%."""
    return evaluate_error_reduction(results, "test_error")


def evaluate_largest_map_speed(results: Results, exact_method: str) -> Finding:
    result = results["approximation_frontier"]
    map_seconds, exact_seconds = (
        stack_datasets(result, "uniform", "test_seconds")[:, -1],
        stack_datasets(result, exact_method, "test_seconds"),
    )
    exact_seconds = exact_seconds.reshape(len(map_seconds), -1)
    timings = zip(result.parameters["datasets"], map_seconds, exact_seconds, strict=True)
    return Finding(
        check_faster(map_seconds, than=exact_seconds),
        speedup=estimate_ratio(exact_seconds, map_seconds),
        faster_datasets=[name for name, *pair in timings if check_faster(*pair) == Verdict.HOLDS],
    )


@claim("F6a")
def check_map_speedup_over_libsvm(results: Results) -> Finding:
    """On each data set, the largest uniform Nyström map fits faster than SVC."""
    return evaluate_largest_map_speed(results, "svc")


@claim("F6b")
def check_map_speedup_over_kernel_svc(results: Results) -> Finding:
    """On each data set, the largest uniform Nyström map fits faster than KernelSVC."""
    return evaluate_largest_map_speed(results, "exact")


@derived
def estimate_ratios_to_defaults(results: Results) -> dict[str, dict[str, Any]]:
    result = results["approximation_frontier"]
    default_methods = {
        **dict.fromkeys(["kmeans", "rpcholesky", "support", "sklearn_nystroem", "independent"], "uniform"),
        **dict.fromkeys(["orthogonal", "quasi", "sklearn_random"], "independent"),
    }
    return {
        method: {
            "default": default_method,
            "error": estimate_ratio_to_default(result, method, default_method, "test_error"),
            "seconds": estimate_ratio_to_default(result, method, default_method, "test_seconds"),
        }
        for method, default_method in default_methods.items()
    }


@derived
def estimate_last_step_error_ratio(results: Results) -> Estimate:
    """The test error of uniform landmarks at the largest `n_components` over that at the previous one."""
    errors = stack_datasets(results["approximation_frontier"], "uniform", "test_error")
    geometric_means = np.exp(np.log(errors).mean(axis=0))
    return estimate_ratio(geometric_means[-1], geometric_means[-2])


@derived
def compute_mean_kernel_errors(results: Results) -> dict[str, np.ndarray]:
    """Means over seeds, (n_datasets, n_sizes). "landmarks" and "frequencies" add a leading sampler axis."""
    errors = {
        method: stack_datasets(results["approximation_frontier"], method, "kernel_error").mean(axis=-1)
        for method in FEATURE_MAP_SERIES
        if method != "support"
    }
    return {
        "kmeans": errors["kmeans"],
        "landmarks": np.array([errors[method] for method in errors if method in LANDMARK_SERIES]),
        "frequencies": np.array([errors[method] for method in FREQUENCY_SERIES]),
    }


@derived
def compute_max_C_fraction(results: Results) -> float:
    """The fraction of (map, data set) pairs whose tuning selects the grid's largest C."""
    result = results["approximation_frontier"]
    selected_Cs = np.array(
        [stack_datasets(result, method, "hyperparameters")[:, 0] for method in FEATURE_MAP_SERIES]
    )
    return float(np.mean(selected_Cs == max(result.parameters["Cs"])))


def create_panels(
    results: Results, canvas: Canvas, xlabel: str, ylabel: str
) -> tuple[Result, dict[str, Any]]:
    result = results["approximation_frontier"]
    dataset_names = result.parameters["datasets"]
    axes_by_dataset = dict(
        zip(dataset_names, canvas.axes(len(dataset_names), height=8.6, sharex=True), strict=True)
    )
    for name, axes in axes_by_dataset.items():
        axes.set(title=name, xscale="log", ylabel=ylabel)
    axes_by_dataset[dataset_names[-1]].set(xlabel=xlabel)
    return result, axes_by_dataset


def convert_to_percent(errors: Estimate) -> Estimate:
    return Estimate(100 * errors.value, 100 * errors.low, 100 * errors.high)


def draw_kernel_error(results: Results, canvas: Canvas, is_time_axis: bool, xlabel: str) -> None:
    result, axes_by_dataset = create_panels(
        results, canvas, xlabel, canvas.t("Kernel error", "Erreur sur le noyau")
    )
    for name, axes in axes_by_dataset.items():
        for method, series in FEATURE_MAP_SERIES.items():
            if f"{name}/{method}/kernel_error" in result:
                milliseconds = 1e3 * result.estimate(f"{name}/{method}/kernel_seconds").value
                x = milliseconds if is_time_axis else result.parameters["component_counts"]
                canvas.curve(axes, x, result.estimate(f"{name}/{method}/kernel_error"), series)
        axes.set(yscale="log")
    canvas.legend()


@figure("kernel_error_by_n_components")
def plot_kernel_error_by_components(results: Results, canvas: Canvas) -> None:
    draw_kernel_error(results, canvas, False, canvas.t("Width", "Largeur"))


@figure("kernel_error_by_time")
def plot_kernel_error_by_time(results: Results, canvas: Canvas) -> None:
    draw_kernel_error(
        results, canvas, True, canvas.t("Time to build the map (ms)", "Temps de construction (ms)")
    )


@figure("error_by_n_components")
def plot_error_by_components(results: Results, canvas: Canvas) -> None:
    labels = canvas.t("Width", "Largeur"), canvas.t("Test error (%)", "Erreur de test (%)")
    result, axes_by_dataset = create_panels(results, canvas, *labels)
    for name, axes in axes_by_dataset.items():
        for method, series in FEATURE_MAP_SERIES.items():
            errors = convert_to_percent(result.estimate(f"{name}/{method}/test_error"))
            canvas.curve(axes, result.parameters["component_counts"], errors, series)
        canvas.plot_baseline(
            axes, convert_to_percent(result.estimate(f"{name}/exact/test_error")[0]), KERNEL_SVC
        )
    canvas.legend()


@figure("error_by_time")
def plot_error_by_time(results: Results, canvas: Canvas) -> None:
    labels = (
        canvas.t("Time to fit (s)", "Temps d'apprentissage (s)"),
        canvas.t("Test error (%)", "Erreur de test (%)"),
    )
    result, axes_by_dataset = create_panels(results, canvas, *labels)
    curves = {"uniform": NYSTROEM, "independent": RFF, "subsample": SUBSAMPLE_SERIES, "exact": KERNEL_SVC}
    for name, axes in axes_by_dataset.items():
        points: list[tuple[float, float]] = []
        for method, series in curves.items():
            seconds = result.estimate(f"{name}/{method}/test_seconds").value
            errors = convert_to_percent(result.estimate(f"{name}/{method}/test_error"))
            canvas.curve(axes, seconds, errors.value, series, markersize=12 if method == "exact" else 5)
            axes.vlines(seconds, errors.low, errors.high, color=series.colour, alpha=0.4, linewidth=1)
            points += zip(seconds, errors.value, strict=True)
        svc_seconds = result.estimate(f"{name}/svc/test_seconds").value
        canvas.curve(axes, [svc_seconds], errors.value, EXACT, linestyle="")
        x, y = np.transpose(sorted([*points, (svc_seconds, errors.value[0])]))
        canvas.curve(
            axes,
            x,
            np.minimum.accumulate(y),
            PARETO_FRONT_SERIES,
            drawstyle="steps-post",
            lw=5,
            alpha=0.3,
            zorder=1,
        )
    canvas.legend()
