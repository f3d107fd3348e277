"""Claims E4a and E4b."""

import numpy as np

from kernelscale.report.claims import Finding, Verdict, check_faster, claim
from kernelscale.report.estimates import estimate_ratio
from kernelscale.report.results import Results


@claim("E4a")
def check_fused_tile_speedup(results: Results) -> Finding:
    """One float32 pass is faster than the same pass by `rbf_kernel` in blocks, on the same threads."""
    result = results["exact_limit"]
    fused_seconds, numpy_seconds = result["pass_float32"], result["pass_numpy"]
    return Finding(
        check_faster(fused_seconds, numpy_seconds), speedup=estimate_ratio(numpy_seconds, fused_seconds)
    )


@claim("E4b")
def estimate_ratio_to_lower_bound(results: Results) -> Finding:
    """The lower bound is one pass at the rate of a large matrix product, with one multiply-add a column."""
    result = results["exact_limit"]
    n_samples, n_features = result["shape"]
    kernel_value_count = n_samples * result["support_vectors"]
    operations_per_second = result.parameters["product_size"] ** 3 / result["matrix_product_seconds"]
    min_seconds, pass_seconds, pass_count = (
        kernel_value_count * n_features / operations_per_second,
        result["pass_float32"],
        result["evaluations"] / kernel_value_count,
    )
    return Finding(
        Verdict.ANSWERED,
        giga_operations_per_second=np.median(operations_per_second) / 1e9,
        giga_values_per_second=kernel_value_count / np.median(pass_seconds) / 1e9,
        min_seconds=np.median(min_seconds),
        fit_to_bound_ratio=estimate_ratio(result["fit"], min_seconds),
        pass_to_bound_ratio=estimate_ratio(pass_seconds, min_seconds),
        pass_count=pass_count,
        overhead_factor=estimate_ratio(result["fit"], pass_count * pass_seconds),
    )
