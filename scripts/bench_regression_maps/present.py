"""Claims R1 to R4. Differences are paired by seed, and each must hold on every data set."""

import numpy as np

from kernelscale.report.claims import Finding, check_above, claim
from kernelscale.report.estimates import Estimate, estimate_mean
from kernelscale.report.figures import Canvas, Series, figure
from kernelscale.report.results import Results
from scripts.common.criteria import MIN_RECOVERED_GAIN, estimate_difference
from scripts.common.series import KERNEL_SVC, LINEAR, NYSTROEM, RFF


def get_scores(results: Results, *methods: str) -> list[np.ndarray]:
    """Shapes (n_datasets, n_seeds), with a leading axis of `n_components` for a feature map."""
    return [results["bench_regression_maps"][f"{method}/r2"] for method in methods]


def check_each_dataset(results: Results, estimate: Estimate, threshold: float) -> Finding:
    """`estimate` has shape (..., n_datasets). The evidence lists the data sets not above `threshold`."""
    dataset_names = results["bench_regression_maps"].parameters["datasets"]
    is_above = (estimate.low > threshold).reshape(-1, len(dataset_names)).all(axis=0)
    return Finding(
        check_above(estimate, threshold),
        minimum=estimate.value.min(),
        maximum=estimate.value.max(),
        threshold=threshold,
        failing_datasets=[
            name
            for name, is_above_threshold in zip(dataset_names, is_above, strict=True)
            if not is_above_threshold
        ],
    )


@claim("R1")
def check_exact_outperforms_linear(results: Results) -> Finding:
    """The interval of the exact model's R² minus the linear model's is above zero."""
    return check_each_dataset(results, estimate_difference(*get_scores(results, "exact", "linear")), 0)


@claim("R2")
def check_nystroem_recovers_gain(results: Results) -> Finding:
    """The largest Nyström map recovers the fraction of the exact model's gain that defines "close"."""
    nystroem_scores, exact_scores, linear_scores = get_scores(results, "nystroem", "exact", "linear")
    return check_each_dataset(
        results,
        estimate_mean((nystroem_scores[-1] - linear_scores) / (exact_scores - linear_scores)),
        MIN_RECOVERED_GAIN,
    )


@claim("R3")
def check_nystroem_outperforms_random_features(results: Results) -> Finding:
    """At every map size, the interval of Nyström's R² minus that of random features is above zero."""
    return check_each_dataset(results, estimate_difference(*get_scores(results, "nystroem", "random")), 0)


@claim("R4")
def check_both_maps_improve_with_n_components(results: Results) -> Finding:
    """For both maps, the interval of R² at the largest map size minus R² at the smallest is above zero."""
    scores = np.array(get_scores(results, "nystroem", "random"))
    return check_each_dataset(results, estimate_difference(scores[:, -1], scores[:, 0]), 0)


@figure("regression_by_n_components")
def plot_regression_by_components(results: Results, canvas: Canvas) -> None:
    result = results["bench_regression_maps"]
    dataset_names, component_counts = result.parameters["datasets"], result.parameters["n_components"]
    exact_series = Series("KernelSVR", "KernelSVR", KERNEL_SVC.colour, KERNEL_SVC.marker)
    panels = np.ravel(canvas.axes((len(dataset_names) + 1) // 2, 2, height=6, sharex=True))
    for index, (axes, name) in enumerate(zip(panels, dataset_names, strict=False)):
        for method, series in {"nystroem": NYSTROEM, "random": RFF}.items():
            canvas.curve(axes, component_counts, result.estimate(f"{method}/r2")[:, index], series)
        for method, series in {"exact": exact_series, "linear": LINEAR}.items():
            canvas.plot_baseline(axes, result.estimate(f"{method}/r2")[index], series)
        axes.set(xscale="log", title=name)
        axes.set_xticks(
            component_counts,
            [canvas.number_formatter.format_decimal(n_components) for n_components in component_counts],
        )
        axes.set_xticks([], minor=True)
    for axes in panels[::2]:
        axes.set_ylabel(canvas.t("Test R²", "R² en test"))
    for axes in panels[-2:]:
        axes.set_xlabel(canvas.t("Width", "Largeur"))
    canvas.legend()
