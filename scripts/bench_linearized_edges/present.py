"""Claim F4, and the unfavourable cases."""

from typing import Any

from kernelscale.report.claims import Finding, check_faster, claim, combine_verdicts
from kernelscale.report.estimates import estimate_ratio
from kernelscale.report.presentation import derived
from kernelscale.report.results import Results
from scripts.common.benchmark_table import BenchmarkTable

FEATURE_MAPS = ("nystroem/rbf", "nystroem/laplacian", "random/rbf", "random/laplacian")


@claim("F4")
def check_transform_speedup(results: Results) -> Finding:
    """On the largest batch, each of the four maps is faster than scikit-learn's."""
    result = results["bench_linearized_edges"]
    min_batch_size, *_, max_batch_size = result.parameters["batch_sizes"]

    def get_timings(batch_size: int, name: str) -> list[Any]:
        return [result[f"transform/{batch_size}/{name}/{solver}"] for solver in ("peer", "subject")]

    return Finding(
        combine_verdicts(
            *(
                check_faster(subject_seconds, than=peer_seconds)
                for peer_seconds, subject_seconds in (
                    get_timings(max_batch_size, name) for name in FEATURE_MAPS
                )
            )
        ),
        batch_size=max_batch_size,
        batch_speedups={name: estimate_ratio(*get_timings(max_batch_size, name)) for name in FEATURE_MAPS},
        single_row_speedups={
            name: estimate_ratio(*get_timings(min_batch_size, name)) for name in FEATURE_MAPS
        },
    )


@derived
def build_linearized_edges_table(results: Results) -> BenchmarkTable:
    return BenchmarkTable(results["bench_linearized_edges"])
