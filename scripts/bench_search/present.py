"""Claims T1 to T4."""

from typing import Any

import numpy as np
from scipy.stats import gmean

from kernelscale.report.claims import Finding, check_above, check_conditions, claim, combine_verdicts
from kernelscale.report.estimates import estimate_ratio
from kernelscale.report.presentation import derived
from kernelscale.report.results import Results

MIN_EXHAUSTIVE_SPEEDUP, MIN_ADAPTIVE_SPEEDUP = 3, 12
CV_SCORE_TOLERANCE, TEST_SCORE_TOLERANCE, LOG_LOSS_TOLERANCE = 0.001, 0.003, 0.02


def build_search_rows(results: Results) -> dict[str, dict[str, Any]]:
    """One row of the chapter's table for each available data set."""
    result, rows = results["bench_search"], {}
    classification_row_counts = result.parameters["classification_row_counts"]
    for name, row_count in (classification_row_counts | result.parameters["regression_row_counts"]).items():
        if name in result.skipped:
            continue
        row = {"row_count": row_count, "grid_seconds": result.estimate(f"{name}/grid/fit")}
        for strategy in ("exhaustive", "adaptive"):
            row[f"{strategy}_speedup"] = estimate_ratio(
                result[f"{name}/grid/fit"], result[f"{name}/{strategy}/fit"]
            )
            row[f"{strategy}_score"] = result[f"{name}/{strategy}/test_score"].mean()
        if name in classification_row_counts:
            search_loss, baseline_loss = (
                result[f"{name}/{strategy}/log_loss"].mean() for strategy in ("adaptive", "calibrated")
            )
            row["log_loss_ratio"] = search_loss / baseline_loss
        rows[name] = row
    return rows


def build_torchkm_rows(results: Results, model_name: str) -> dict[str, dict[str, Any]]:
    """One row for each data set that `model_name`, "torchkm" or "kmeans", was run on."""
    result, published = results["bench_search"], results.published["torchkm"]
    return {
        name: {
            "seconds": result.estimate(f"{model_name}/{name}/fit"),
            "accuracy": result[f"{model_name}/{name}/accuracy"].mean(),
            "accuracy_range": np.ptp(result[f"{model_name}/{name}/accuracy"]),
            "published_seconds": published["seconds"][name],
            "published_accuracy": published["accuracy"][name],
        }
        for name in result.parameters["torchkm_datasets"]
        if f"{model_name}/{name}/fit" in result
    }


@derived
def build_search_table(results: Results) -> dict[str, dict[str, Any]]:
    return build_search_rows(results)


@derived
def build_torchkm_table(results: Results) -> dict[str, dict[str, Any]]:
    return build_torchkm_rows(results, "torchkm")


@derived
def build_kmeans_table(results: Results) -> dict[str, dict[str, Any]]:
    return build_torchkm_rows(results, "kmeans")


def check_speedup(results: Results, strategy: str, threshold: float) -> Finding:
    result, rows = results["bench_search"], build_search_rows(results)
    grid_seconds, search_seconds = (
        gmean([result[f"{name}/{search_name}/fit"] for name in rows]) for search_name in ("grid", strategy)
    )
    mean_speedup, speedups = (
        estimate_ratio(grid_seconds, search_seconds),
        {name: row[f"{strategy}_speedup"].value for name, row in rows.items()},
    )
    return Finding(
        check_above(mean_speedup, threshold),
        threshold=threshold,
        overall=mean_speedup,
        minimum=min(speedups.values()),
        maximum=max(speedups.values()),
        below_threshold=[name for name, speedup in speedups.items() if speedup < threshold],
    )


@claim("T1a")
def check_exhaustive_scores(results: Results) -> Finding:
    """No mean score of any candidate, set or repeat differs from GridSearchCV's by more than 0.001."""
    max_difference = max(
        results["bench_search"][f"{name}/score_difference"] for name in build_search_rows(results)
    )
    return Finding(
        check_conditions(max_difference <= CV_SCORE_TOLERANCE),
        max_difference=max_difference,
        tolerance=CV_SCORE_TOLERANCE,
    )


@claim("T1b")
def check_exhaustive_speedup(results: Results) -> Finding:
    """The whole interval of the geometric mean speed-up over the sets is above 3."""
    return check_speedup(results, "exhaustive", MIN_EXHAUSTIVE_SPEEDUP)


@claim("T2a")
def check_adaptive_scores(results: Results) -> Finding:
    """On each set, the test score averaged over the seeds is at most 0.003 below the full grid's."""
    min_difference = min(
        row["adaptive_score"] - row["exhaustive_score"] for row in build_search_rows(results).values()
    )
    return Finding(
        check_conditions(min_difference >= -TEST_SCORE_TOLERANCE),
        min_difference=min_difference,
        tolerance=TEST_SCORE_TOLERANCE,
    )


@claim("T2b")
def check_adaptive_speedup(results: Results) -> Finding:
    """The whole interval of the geometric mean speed-up over the sets is above 12."""
    return check_speedup(results, "adaptive", MIN_ADAPTIVE_SPEEDUP)


@claim("T3")
def check_log_loss(results: Results) -> Finding:
    """On each classification set, the mean test log loss is within 2% of CalibratedClassifierCV's."""
    ratios = np.array(
        [row["log_loss_ratio"] for row in build_search_rows(results).values() if "log_loss_ratio" in row]
    )
    max_relative_difference = np.abs(ratios - 1).max()
    return Finding(
        check_conditions(max_relative_difference <= LOG_LOSS_TOLERANCE),
        max_relative_difference=max_relative_difference,
        tolerance=LOG_LOSS_TOLERANCE,
    )


def check_published_accuracy(results: Results, model_name: str) -> Finding:
    rows = build_torchkm_rows(results, model_name)
    datasets_below_published = [
        name for name, row in rows.items() if round(row["accuracy"], 3) < row["published_accuracy"]
    ]
    return Finding(
        check_conditions(not datasets_below_published),
        datasets_below_published=datasets_below_published,
        min_difference=min(row["accuracy"] - row["published_accuracy"] for row in rows.values()),
        max_range=max(row["accuracy_range"] for row in rows.values()),
    )


def check_published_time(results: Results, model_name: str) -> Finding:
    max_time_ratio = max(
        row["seconds"].high / row["published_seconds"]
        for row in build_torchkm_rows(results, model_name).values()
    )
    return Finding(check_conditions(max_time_ratio < 1), max_time_ratio=max_time_ratio)


@claim("T4a")
def check_torchkm_accuracy(results: Results) -> Finding:
    """On each set, our mean accuracy, rounded to three decimals as theirs is, is at least TorchKM's."""
    return check_published_accuracy(results, "torchkm")


@claim("T4b")
def check_torchkm_time(results: Results) -> Finding:
    """On each set, our slowest repeat takes less than TorchKM's published time."""
    return check_published_time(results, "torchkm")


@claim("T4c")
def check_kmeans_time_to_accuracy(results: Results) -> Finding:
    """On each set, our mean accuracy, rounded to three decimals, is at least TorchKM's, and our slowest
    repeat takes less than its published time.
    """
    accuracy_finding, time_finding = (
        check_published_accuracy(results, "kmeans"),
        check_published_time(results, "kmeans"),
    )
    return Finding(
        combine_verdicts(accuracy_finding.verdict, time_finding.verdict),
        **accuracy_finding.evidence,
        **time_finding.evidence,
    )
