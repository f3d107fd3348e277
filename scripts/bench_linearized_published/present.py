"""Claims F8 and F9."""

from typing import Any

from kernelscale.report.claims import Finding, check_below, claim, combine_verdicts, within
from kernelscale.report.estimates import Estimate
from kernelscale.report.results import Results

TOLERANCE = 0.0025  # a quarter of a percentage point


def estimate_errors(results: Results, citation_key: str, *methods: str) -> dict[str, Any]:
    estimates = {
        method: results["bench_linearized_published"].estimate(f"{citation_key}/{method}/error")
        for method in methods
    }
    return {
        method: estimate if isinstance(estimate, Estimate) else Estimate(estimate, estimate, estimate)
        for method, estimate in estimates.items()
    }


def compare_with_hsieh(results: Results, *methods: str) -> Finding:
    measured_errors = estimate_errors(results, "hsieh", *methods)
    published_errors = {method: 1 - results.published["hsieh"]["accuracy"][method] for method in methods}
    verdicts = [
        within(
            measured_errors[method],
            published_errors[method] - TOLERANCE,
            published_errors[method] + TOLERANCE,
        )
        for method in methods
    ]
    return Finding(
        combine_verdicts(*verdicts), tolerance=TOLERANCE, measured=measured_errors, published=published_errors
    )


@claim("F8a")
def check_hsieh_exact_errors(results: Results) -> Finding:
    """The exact SVM's errors, on all rows and on a fifth, are within a quarter of a point of the paper's."""
    return compare_with_hsieh(results, "exact", "subsample")


@claim("F8b")
def check_hsieh_feature_map_errors(results: Results) -> Finding:
    """The errors of the two maps are within a quarter of a point of the paper's."""
    return compare_with_hsieh(results, "kmeans", "random")


def compare_with_zhang(results: Results, *methods: str) -> Finding:
    """The paper gives no C or γ, so the test is one-sided."""
    measured_errors, published_errors = (
        estimate_errors(results, "zhang", *methods),
        results.published["zhang"]["error"],
    )
    verdicts = [
        check_below(measured_errors[method], published_errors[method] + TOLERANCE) for method in methods
    ]
    return Finding(combine_verdicts(*verdicts), measured=measured_errors, published=published_errors)


@claim("F9a")
def check_zhang_kernel_errors(results: Results) -> Finding:
    """Neither the exact SVM's error nor Nyström's is a quarter of a point above the paper's."""
    return compare_with_zhang(results, "exact", "kmeans")


@claim("F9b")
def check_zhang_linear_error(results: Results) -> Finding:
    """The linear SVM's error is not a quarter of a point above the paper's."""
    return compare_with_zhang(results, "linear")
