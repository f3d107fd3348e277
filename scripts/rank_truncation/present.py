"""Claims A4 and A5."""

import numpy as np

from kernelscale.data_report.series import GREEN, VERMILION
from kernelscale.report.claims import (
    MIN_SPEEDUP,
    Finding,
    check_conditions,
    check_faster,
    claim,
    combine_verdicts,
    within,
)
from kernelscale.report.estimates import estimate_median, estimate_ratio
from kernelscale.report.figures import FOREGROUND, GREY, Canvas, Series, figure
from kernelscale.report.results import Result, Results

PARTIAL_SVD_SERIES = Series("Partial SVD (svds)", "SVD partielle (svds)", VERMILION, "")
FULL_SVD_SERIES = Series("Full SVD (svd)", "SVD complète (svd)", FOREGROUND, "")
CONTROL_SERIES = Series(
    "Partial SVD, full-rank control", "SVD partielle, témoin de rang plein", GREEN, "", "--"
)
# Timings are pooled over bins of ranks, whose width is this fraction of the matrix size.
BIN_WIDTH_FRACTION = 0.1


def compute_bin_seconds(result: Result, method: str, low: float, high: float) -> np.ndarray:
    """For each repeat, the median time of the ranks in (`low`, `high`]."""
    ranks = result["control_ranks" if method == "control" else "ranks"]
    return np.median(result[f"{method}/seconds"][(ranks > low) & (ranks <= high)], axis=0)


def compute_end_bin_seconds(result: Result, method: str) -> tuple[np.ndarray, np.ndarray]:
    size = result.parameters["size"]
    return compute_bin_seconds(result, method, 0, BIN_WIDTH_FRACTION * size), compute_bin_seconds(
        result, method, size - BIN_WIDTH_FRACTION * size, size
    )


@claim("A4a")
def check_partial_svd_crossover(results: Results) -> Finding:
    """The partial SVD is faster over the lowest band of ranks, and slower over the highest."""
    result = results["rank_truncation"]
    (partial_first_bin_seconds, partial_last_bin_seconds), (full_first_bin_seconds, full_last_bin_seconds) = (
        compute_end_bin_seconds(result, method) for method in ("partial", "full")
    )
    is_partial_faster = result.estimate("partial/seconds").value < result.estimate("full/seconds").value
    return Finding(
        combine_verdicts(
            check_faster(partial_first_bin_seconds, than=full_first_bin_seconds),
            check_faster(full_last_bin_seconds, than=partial_last_bin_seconds),
        ),
        speedup=estimate_ratio(full_first_bin_seconds, partial_first_bin_seconds),
        slowdown=estimate_ratio(partial_last_bin_seconds, full_last_bin_seconds),
        bin_width=BIN_WIDTH_FRACTION * result.parameters["size"],
        faster_rank_count=int(is_partial_faster.sum()),
    )


@claim("A4b")
def check_full_svd_time_is_constant(results: Results) -> Finding:
    """Neither end band of ranks is faster than the other."""
    first_bin_seconds, last_bin_seconds = compute_end_bin_seconds(results["rank_truncation"], "full")
    time_ratio = estimate_ratio(last_bin_seconds, first_bin_seconds)
    return Finding(
        within(time_ratio, 1 / MIN_SPEEDUP, MIN_SPEEDUP),
        time_ratio=time_ratio,
        first_bin_seconds=estimate_median(first_bin_seconds),
        last_bin_seconds=estimate_median(last_bin_seconds),
    )


@claim("A4c")
def check_partial_svd_slowdown(results: Results) -> Finding:
    """The band of ranks just past the study's figure is slower than the band that ends at G's rank."""
    result, degradation_rank = results["rank_truncation"], results.published["a"]["svds_degradation_rank"]
    bin_width, rank = BIN_WIDTH_FRACTION * result.parameters["size"], int(result["matrix_rank"])
    seconds_before, seconds_after, control_before, control_after = (
        compute_bin_seconds(result, method, low, low + bin_width)
        for method in ("partial", "control")
        for low in (rank - bin_width, degradation_rank)
    )
    size = result.parameters["size"]
    quarter_bin_seconds, half_bin_seconds, last_bin_seconds = (
        compute_bin_seconds(result, "partial", high - bin_width, high) for high in (size / 4, size / 2, size)
    )
    return Finding(
        check_faster(seconds_before, than=seconds_after),
        lower_half_time_ratio=estimate_ratio(half_bin_seconds, quarter_bin_seconds),
        upper_half_time_ratio=estimate_ratio(last_bin_seconds, half_bin_seconds),
        slowdown=estimate_ratio(seconds_after, seconds_before),
        control_slowdown=estimate_ratio(control_after, control_before),
    )


@claim("A5")
def check_error_elbow(results: Results) -> Finding:
    """Each rank up to the elbow reduces the error more than any later one; the last error is below 1e-6."""
    result, published = results["rank_truncation"], results.published["a"]
    error, elbow_rank = result["full/error"], published["elbow_rank"]
    error_decreases = -np.diff(error)
    return Finding(
        check_conditions(
            error_decreases[: elbow_rank - 1].min() > error_decreases[elbow_rank - 1 :].max(),
            error[-1] < 1e-6,
        ),
        error_before_elbow=error[elbow_rank - 2],
        error_at_elbow=error[elbow_rank - 1],
        error_at_matrix_rank=error[int(result["matrix_rank"]) - 1],
        max_difference=np.abs(result["partial/error"] - error).max(),
    )


@figure("truncation_error")
def plot_truncation_error(results: Results, canvas: Canvas) -> None:
    result, axes = results["rank_truncation"], canvas.axes(height=3.4)
    canvas.curve(axes, result["ranks"], result["full/error"], FULL_SVD_SERIES, linewidth=3)
    canvas.curve(axes, result["ranks"], result["partial/error"], PARTIAL_SVD_SERIES, linestyle="--")
    axes.set(xlabel=canvas.t("Rank k", "Rang k"), ylabel=canvas.t("Relative error", "Erreur relative"))
    canvas.legend()


@figure("truncation_time")
def plot_truncation_time(results: Results, canvas: Canvas) -> None:
    result, axes = results["rank_truncation"], canvas.axes()
    for name, series in {
        "full": FULL_SVD_SERIES,
        "partial": PARTIAL_SVD_SERIES,
        "control": CONTROL_SERIES,
    }.items():
        ranks = result["control_ranks" if name == "control" else "ranks"]
        canvas.curve(axes, ranks, estimate_median(1e3 * result[f"{name}/seconds"]), series)
    axes.axvline(result["matrix_rank"], color=GREY, linestyle=":", label=canvas.t("Rank of G", "Rang de G"))
    axes.set(xlabel=canvas.t("Rank k", "Rang k"), ylabel=canvas.t("Time (ms)", "Temps (ms)"), yscale="log")
    canvas.legend()
