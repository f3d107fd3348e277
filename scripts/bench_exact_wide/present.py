"""Claim E1c."""

from kernelscale.report.claims import Finding, claim
from kernelscale.report.results import Results
from scripts.bench_exact_peers.present import check_exact_speedups


@claim("E1c")
def check_high_dimensional_fit_speedup(results: Results) -> Finding:
    """The criterion of E1a, on these problems."""
    return check_exact_speedups(results, "bench_exact_wide", "fit", "mean_speedup")
