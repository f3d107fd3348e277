"""Claim F10."""

from kernelscale.report.claims import Finding, check_below, claim
from kernelscale.report.results import Results


@claim("F10")
def check_support_landmark_error(results: Results) -> Finding:
    """At the middle map size, support landmarks have their whole interval below the published error."""
    result = results["approximation_official"]
    component_counts, errors = result.parameters["component_counts"], result.estimate("support/test_error")
    middle_index = len(component_counts) // 2
    return Finding(
        check_below(errors[middle_index], results.published["zhang"]["error"]["kmeans"]),
        n_components=component_counts[middle_index],
        error=errors[middle_index],
        uniform_error=result.estimate("uniform/test_error")[middle_index],
        largest_map_error=errors[-1],
        validation_error=result["validation_error"].min(),
    )
