"""Claim F7."""

from kernelscale.report.claims import Finding, claim, combine_verdicts, within
from kernelscale.report.results import Results

TOLERANCE = 0.15


@claim("F7")
def check_published_kernel_errors(results: Results) -> Finding:
    """Each of the three errors has its whole interval within 15% of the published one."""
    result, published = results["approximation_kernel_table"], results.published["si"]["error"]
    errors = {name: result.estimate(f"{name}/error") for name in published}
    verdicts = [
        within(errors[name], error * (1 - TOLERANCE), error * (1 + TOLERANCE))
        for name, error in published.items()
    ]
    max_deviation = max(abs(errors[name].value / error - 1) for name, error in published.items())
    return Finding(combine_verdicts(*verdicts), tolerance=TOLERANCE, max_deviation=max_deviation, **errors)
