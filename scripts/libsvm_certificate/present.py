"""Claims B1, B2 and B11."""

from kernelscale.report.claims import Finding, check_conditions, claim
from kernelscale.report.results import Results
from scripts.common.criteria import matches_published_digits

FORMAT_SPECS = dict.fromkeys(("sum_alpha", "squared_norm", "dual", "primal"), ".4f")
FORMAT_SPECS |= dict.fromkeys(("gap", "kkt_sum", "kkt_worst"), ".2e")
# A bound on the rounding error of a float64 sum of a hundred terms of magnitude one.
MAX_ROUNDING_ERROR = 1e-13


@claim("B1")
def check_published_model(results: Results) -> Finding:
    """The accuracy and the counts are the study's, to the printed digit."""
    result, published = results["libsvm_certificate"], results.published["b"]
    count_matches = (result[name] == published[name] for name in ("vectors", "bound_status_counts"))
    return Finding(
        check_conditions(
            matches_published_digits(result["accuracy"], published["accuracy"], ".3f"), *count_matches
        )
    )


@claim("B2")
def check_published_certificate(results: Results) -> Finding:
    """Every figure is the study's to the printed digit, and Σαy is zero up to rounding."""
    result, published = results["libsvm_certificate"], results.published["b"]
    matches = [
        matches_published_digits(result[name], published[name], format_spec)
        for name, format_spec in FORMAT_SPECS.items()
    ]
    return Finding(
        check_conditions(matches, abs(result["sum_alpha_y"]) < MAX_ROUNDING_ERROR),
        relative_gap=result["gap"] / result["primal"],
    )


@claim("B11")
def check_reconstructed_decision_values(results: Results) -> Finding:
    """The test scores differ by rounding alone."""
    return Finding(
        check_conditions(results["libsvm_certificate"]["reconstructed/error"] < MAX_ROUNDING_ERROR)
    )
