"""Claim A18."""

from kernelscale.report.claims import Finding, check_conditions, claim
from kernelscale.report.results import Results


@claim("A18a")
def check_svc_rejects_laplacian_kernel(results: Results) -> Finding:
    """`SVC` rejects the kernel name."""
    return Finding(check_conditions(not results["exact_laplacian"]["built_in"]))


@claim("A18b")
def check_precomputed_fit_fails(results: Results) -> Finding:
    """`SVC` fails to solve the Laplacian problem from a precomputed matrix."""
    result = results["exact_laplacian"]
    return Finding(check_conditions(not result["converged"].all()), accuracy=result.estimate("accuracy"))
