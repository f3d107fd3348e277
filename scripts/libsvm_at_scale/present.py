"""Claims B6b and B9."""

from kernelscale.report.claims import Finding, check_conditions, check_faster, claim
from kernelscale.report.estimates import estimate_ratio
from kernelscale.report.results import Result, Results


def estimate_cost_ratios(result: Result, configuration: str, baseline: str) -> dict:
    """The ratios of `configuration` to `baseline`, in update count and in seconds."""
    return {
        metric: estimate_ratio(result[f"{configuration}/{metric}"], result[f"{baseline}/{metric}"])
        for metric in ("updates", "seconds")
    }


def evaluate_iterate_change(result: Result, configuration: str) -> Finding:
    """Holds if, for some seed, the count of updates or some α differs from the default's."""
    has_different_iterates = (result[f"{configuration}/updates"] != result["default/updates"]) | (
        result[f"{configuration}/max_alpha_difference"] > 0
    )
    return Finding(
        check_conditions(has_different_iterates.any()),
        changed_seed_count=int(has_different_iterates.sum()),
        **estimate_cost_ratios(result, configuration, "default"),
    )


@claim("B6b")
def check_tolerance_slowdown(results: Results) -> Finding:
    """On ijcnn1 at the study's C, the loosest tolerance of its grid is faster than the tightest."""
    result = results["libsvm_at_scale"]
    return Finding(
        check_faster(result["loose/seconds"], than=result["tight/seconds"]),
        default_C=estimate_cost_ratios(result, "tight", "loose"),
        large_C=estimate_cost_ratios(result, "large_C_tight", "large_C_loose"),
    )


@claim("B9a")
def check_settings_preserve_optimum(results: Results) -> Finding:
    """For every seed, the settings' duals differ by less than the default's own duality gap."""
    result = results["libsvm_at_scale"]
    dual = result["default/dual"]
    dual_difference = abs([result["no_shrinking/dual"], result["small_cache/dual"]] - dual)
    gap = result["default/primal"] - dual
    return Finding(
        check_conditions(dual_difference < gap),
        max_dual_difference=(dual_difference / dual).max(),
        gap=(gap / dual).min(),
    )


@claim("B9b")
def check_shrinking_changes_iterates(results: Results) -> Finding:
    """For some seed, the iterates differ."""
    return evaluate_iterate_change(results["libsvm_at_scale"], "no_shrinking")


@claim("B9c")
def check_cache_changes_iterates(results: Results) -> Finding:
    """For some seed, the iterates differ."""
    return evaluate_iterate_change(results["libsvm_at_scale"], "small_cache")
