"""Claims A8b, A9, A12, A13, A14 and A16c. Times have shape (n_sizes, n_repeats)."""

import numpy as np

from kernelscale.data_report.series import NYSTROEM, RFF
from kernelscale.report.claims import (
    MIN_SPEEDUP,
    Finding,
    check_faster,
    claim,
    combine_correction_verdicts,
    combine_verdicts,
    within,
)
from kernelscale.report.estimates import estimate_mean, estimate_median, estimate_ratio
from kernelscale.report.figures import Canvas, figure
from kernelscale.report.results import Result, Results
from scripts.common import series

SINGLE_MAP_SERIES = {
    "rff": RFF,
    "rff_laplacian": series.RFF_LAPLACIAN,
    "nystroem": NYSTROEM,
    "nystroem_laplacian": series.NYSTROEM_LAPLACIAN,
}


def truncate_to_common_repeats(*timings: np.ndarray) -> list[np.ndarray]:
    """Truncate arrays of shape (..., n_repeats) to the smallest n_repeats."""
    repeat_count = min(seconds.shape[-1] for seconds in timings)
    return [seconds[..., :repeat_count] for seconds in timings]


def compute_row_loop_seconds(result: Result, method: str) -> np.ndarray:
    """The total time of `method` with the study's row-by-row feature map."""
    return np.sum(
        truncate_to_common_repeats(
            result["rff_row_by_row/map"], result[f"{method}/fit"], result[f"{method}/predict"]
        ),
        axis=0,
    )


@claim("A8b")
def check_nystroem_speedup_over_rff(results: Results) -> Finding:
    """Summed over the map sizes: faster than random features in a loop, and than vectorised ones."""
    result = results["sweep_time"]
    nystroem_seconds, as_run_seconds, corrected_seconds = (
        seconds.sum(axis=0)
        for seconds in (
            result["nystroem/seconds"],
            compute_row_loop_seconds(result, "rff"),
            result["rff/seconds"],
        )
    )
    verdict = combine_correction_verdicts(
        check_faster(nystroem_seconds, than=as_run_seconds),
        check_faster(nystroem_seconds, than=corrected_seconds),
    )
    return Finding(
        verdict,
        as_run=estimate_ratio(as_run_seconds, nystroem_seconds),
        corrected=estimate_ratio(corrected_seconds, nystroem_seconds),
    )


@claim("A9")
def check_rff_transform_speedup(results: Results) -> Finding:
    """Summed over the map sizes, its feature map alone is faster."""
    rff_seconds, nystroem_seconds = (results["sweep_time"][f"{method}/map"] for method in ("rff", "nystroem"))
    total_seconds = rff_seconds.sum(axis=0), nystroem_seconds.sum(axis=0)
    return Finding(
        check_faster(*total_seconds),
        ratio=estimate_ratio(*total_seconds[::-1]),
        rff=estimate_median(rff_seconds[-1]),
        nystroem=estimate_median(nystroem_seconds[-1]),
    )


@claim("A12")
def check_published_speedup_range(results: Results) -> Finding:
    """At the map size nearest 500, the ratio to the exact SVM lies in the study's range."""
    result = results["sweep_time"]
    speedup = estimate_ratio(result["exact/seconds"], result["nystroem/seconds"][-1])
    fit_speedup = estimate_ratio(result["exact/fit"], result["nystroem/fit"][-1])
    return Finding(
        within(speedup, *results.published["a"]["nystroem_speedup"]), speedup=speedup, fit_speedup=fit_speedup
    )


@claim("A13a")
def check_map_speedups_over_exact(results: Results) -> Finding:
    """With the Gaussian kernel, each map is faster at each size."""
    result = results["sweep_time"]
    exact_seconds, rff_seconds, nystroem_seconds = (
        result[f"{method}/seconds"] for method in ("exact", "rff", "nystroem")
    )
    verdict = combine_verdicts(
        check_faster(rff_seconds, than=exact_seconds), check_faster(nystroem_seconds, than=exact_seconds)
    )
    return Finding(
        verdict,
        rff=estimate_ratio(exact_seconds, rff_seconds),
        nystroem=estimate_ratio(exact_seconds, nystroem_seconds),
    )


@claim("A13b")
def check_laplacian_nystroem_slowdown(results: Results) -> Finding:
    """At the largest map size, the exact SVM is faster than Laplacian Nyström."""
    result = results["sweep_time"]
    exact_seconds, nystroem_seconds = result["exact/seconds"], result["nystroem_laplacian/seconds"][-1]
    # The study's curve: a timer started before Gaussian random features, and stopped after Laplacian ones.
    included_seconds = truncate_to_common_repeats(
        compute_row_loop_seconds(result, "rff"),
        result["nystroem/seconds"],
        compute_row_loop_seconds(result, "rff_laplacian"),
    )
    cumulative_seconds = np.sum(included_seconds, axis=0)
    return Finding(
        check_faster(exact_seconds, than=nystroem_seconds),
        speedup=estimate_ratio(exact_seconds, nystroem_seconds),
        cumulative_seconds=estimate_median(cumulative_seconds[-1]),
    )


@claim("A13c")
def check_large_map_slowdown(results: Results) -> Finding:
    """The exact SVM is faster than the large map. The crossover is interpolated on log-log axes."""
    result = results["sweep_time"]
    exact_seconds, lower_seconds, upper_seconds = truncate_to_common_repeats(
        result["exact/seconds"], result["nystroem/seconds"][-1], result["large_map/seconds"]
    )
    lower_component_count, upper_component_count = (
        result.parameters["component_counts"][-1],
        result.parameters["large_map_component_count"],
    )
    crossover = lower_component_count * (upper_component_count / lower_component_count) ** (
        np.log(exact_seconds / lower_seconds) / np.log(upper_seconds / lower_seconds)
    )
    return Finding(
        check_faster(exact_seconds, than=upper_seconds),
        slowdown=estimate_ratio(upper_seconds, exact_seconds),
        crossover=estimate_mean(crossover),
    )


@claim("A14")
def check_kernel_time_ratio(results: Results) -> Finding:
    """Summed over the map sizes, neither is faster than the other."""
    result = results["sweep_time"]
    laplacian_seconds, gaussian_seconds = (
        result[f"{method}/seconds"].sum(axis=0) for method in ("nystroem_laplacian", "nystroem")
    )
    return Finding(
        within(estimate_ratio(laplacian_seconds, gaussian_seconds), 1 / MIN_SPEEDUP, MIN_SPEEDUP),
        ratio=estimate_ratio(laplacian_seconds, gaussian_seconds),
    )


@claim("A16c")
def check_stack_slowdown(results: Results) -> Finding:
    """At the largest map size, every single map is faster than the stack: as run, and at equal size."""
    result = results["sweep_time"]
    as_run_seconds, corrected_seconds, *single_maps_seconds = truncate_to_common_repeats(
        result["stack_as_run/seconds"][-1],
        result["stack/seconds"],
        *(result[f"{method}/seconds"][-1] for method in SINGLE_MAP_SERIES),
    )
    nystroem_seconds = single_maps_seconds[list(SINGLE_MAP_SERIES).index("nystroem")]
    verdict = combine_correction_verdicts(
        check_faster(single_maps_seconds, than=as_run_seconds),
        check_faster(single_maps_seconds, than=corrected_seconds),
    )
    return Finding(
        verdict,
        as_run=estimate_ratio(as_run_seconds, nystroem_seconds),
        corrected=estimate_ratio(corrected_seconds, nystroem_seconds),
    )


@figure("time_by_n_components")
def plot_time_by_components(results: Results, canvas: Canvas) -> None:
    result, axes = results["sweep_time"], canvas.axes(height=4.6)
    for method, style in {**SINGLE_MAP_SERIES, "stack_as_run": series.STACK}.items():
        component_counts, seconds = result.parameters["component_counts"], result[f"{method}/seconds"]
        if method == "nystroem":
            component_counts = [*component_counts, result.parameters["large_map_component_count"]]
            seconds = np.vstack(truncate_to_common_repeats(seconds, result["large_map/seconds"]))
        canvas.curve(axes, component_counts, estimate_median(seconds), style)
    canvas.plot_baseline(axes, result.estimate("exact/seconds"), series.EXACT)
    axes.set(xscale="log", yscale="log", xlabel=canvas.t("Width c", "Largeur c"))
    axes.set_ylabel(canvas.t("Total time (s)", "Temps total (s)"))
    canvas.legend()
