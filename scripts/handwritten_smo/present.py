"""Claims B3 and B4."""

import numpy as np

from kernelscale.report.claims import Finding, check_conditions, claim
from kernelscale.report.estimates import estimate_ratio
from kernelscale.report.results import Results
from scripts.common.criteria import check_order_of_magnitude


@claim("B3")
def check_solutions_match(results: Results) -> Finding:
    """The same test predictions and count of support vectors, and duals nearer than LIBSVM's own gap."""
    result = results["handwritten_smo"]
    reconstruction_metrics, libsvm_metrics = (
        {metric: result[f"{name}/{metric}"] for metric in ("scores", "vectors", "dual", "gap")}
        for name in ("reconstruction", "libsvm")
    )
    verdict = check_conditions(
        np.sign(reconstruction_metrics["scores"]) == np.sign(libsvm_metrics["scores"]),
        reconstruction_metrics["vectors"] == libsvm_metrics["vectors"],
        abs(reconstruction_metrics["dual"] - libsvm_metrics["dual"]) < libsvm_metrics["gap"],
    )
    return Finding(
        verdict, max_score_difference=abs(reconstruction_metrics["scores"] - libsvm_metrics["scores"]).max()
    )


@claim("B4")
def check_libsvm_speedup(results: Results) -> Finding:
    """Rounded to the nearest power of ten, the speed-up over our reconstruction is at least a thousand."""
    result = results["handwritten_smo"]
    speedup_factors = {}
    for name in ("reconstruction", "textbook"):
        update_ratio = result[f"{name}/updates"] / result["libsvm/updates"]
        seconds = result[f"{name}/seconds"], result["libsvm/seconds"]
        speedup_factors[name] = {
            "speedup": estimate_ratio(*seconds),
            "update_ratio": update_ratio,
            "update_cost_ratio": estimate_ratio(seconds[0] / update_ratio, seconds[1]),
        }
    return Finding(
        check_order_of_magnitude(speedup_factors["reconstruction"]["speedup"], 3), **speedup_factors
    )
