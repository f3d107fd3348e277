"""Claims E3a and E3b."""

import numpy as np

from kernelscale.data_report.series import KERNEL_SVC
from kernelscale.report.claims import Finding, check_conditions, check_faster, claim, combine_verdicts
from kernelscale.report.estimates import Estimate, estimate_ratio
from kernelscale.report.figures import GREY, Canvas, figure
from kernelscale.report.presentation import derived
from kernelscale.report.results import Result, Results

# The problem that each optimization targets.
TARGET_PROBLEMS = {
    "screening": "ijcnn1",
    "float32": "ijcnn1",
    "caching": "high_dimensional",
    "merging": "duplicated",
    "newton": "ill_conditioned",
}


def estimate_ablation_slowdown(result: Result, case: str, optimization: str) -> Estimate:
    return estimate_ratio(result[f"{case}/{optimization}/fit"], result[f"{case}/all/fit"])


@claim("E3a")
def check_optimization_speedups(results: Results) -> Finding:
    """On its target problem, the solver is faster with each optimization than without."""
    result = results["exact_ideas"]
    verdicts = [
        check_faster(result[f"{case}/all/fit"], result[f"{case}/{optimization}/fit"])
        for optimization, case in TARGET_PROBLEMS.items()
    ]
    return Finding(
        combine_verdicts(*verdicts),
        **{
            optimization: estimate_ablation_slowdown(result, case, optimization)
            for optimization, case in TARGET_PROBLEMS.items()
        },
    )


@claim("E3b")
def check_ablations_preserve_optimum(results: Results) -> Finding:
    """With or without each optimization, `tol` is met in float64 and the duals agree within the threshold."""
    result = results["exact_ideas"]
    run_names = [name.removesuffix("/dual") for name in result.metrics if name.endswith("/dual")]
    max_dual_difference = max(
        abs(result[f"{run}/dual"] / result[f"{run.split('/')[0]}/all/dual"] - 1) for run in run_names
    )
    violation = np.max([result[f"{run}/worst_pair"] for run in run_names])
    verdict = check_conditions(
        max_dual_difference <= results.published["exact_thresholds"]["dual_tolerance"],
        violation <= result["tol"],
    )
    return Finding(verdict, max_dual_difference=max_dual_difference, violation=violation)


@derived
def estimate_warm_start_speedup(results: Results) -> dict[str, object]:
    result = results["exact_ideas"]
    return {
        "speedup": estimate_ratio(result["path/cold/fit"], result["path/warm/fit"]),
        "iteration_reduction": 1 - result["path/warm/iterations"] / result["path/cold/iterations"],
    }


@figure("ablation_slowdowns")
def plot_ablation_slowdowns(results: Results, canvas: Canvas) -> None:
    result, axes = results["exact_ideas"], canvas.axes(height=3.3)
    labels = {
        "screening": canvas.t("Screening", "Criblage"),
        "float32": canvas.t("Float32 search", "Recherche en float32"),
        "caching": canvas.t("Row cache", "Cache de lignes"),
        "merging": canvas.t("Merged duplicates", "Doublons fusionnés"),
        "newton": canvas.t("Newton steps", "Pas de Newton"),
    }
    ijcnn1_style = {"color": KERNEL_SVC.colour, "fmt": "o", "label": canvas.t("On ijcnn1", "Sur ijcnn1")}
    target_style = {
        "color": KERNEL_SVC.colour,
        "fmt": "D",
        "markerfacecolor": "none",
        "label": canvas.t("On data that suit it", "Sur des données propices"),
    }
    for row, optimization in enumerate(labels):
        for case, style in ({TARGET_PROBLEMS[optimization]: target_style} | {"ijcnn1": ijcnn1_style}).items():
            slowdown = estimate_ablation_slowdown(result, case, optimization)
            axes.errorbar(
                slowdown.value,
                row,
                xerr=[[slowdown.value - slowdown.low], [slowdown.high - slowdown.value]],
                ms=7,
                **style,
            )
    axes.axvline(1, color=GREY, lw=1)
    axes.set_yticks(range(len(labels)), labels.values())
    axes.set(xscale="log", ylim=(len(labels) - 0.5, -0.5))
    axes.set_xlabel(canvas.t("Fit time without it ÷ with it", "Temps sans l’idée ÷ avec elle"))
    canvas.legend()
