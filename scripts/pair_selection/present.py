"""Claim B8."""

from matplotlib.ticker import FixedLocator

from kernelscale.report.claims import Finding, claim
from kernelscale.report.estimates import estimate_ratio
from kernelscale.report.figures import Canvas, figure
from kernelscale.report.results import Results
from scripts.common.criteria import check_order_of_magnitude
from scripts.common.moons_figures import RULE_SERIES


@claim("B8")
def check_second_order_update_ratio(results: Results) -> Finding:
    """On the most rows at the study's C, the gain over Platt's rule is above √10, so of order ten."""
    result = results["pair_selection"]
    update_ratios = {
        case: {
            rule: estimate_ratio(result[f"{case}/{rule}/updates"], result[f"{case}/second_order/updates"])
            for rule in RULE_SERIES
        }
        for case in ("default_C", "large_C")
    }
    return Finding(check_order_of_magnitude(update_ratios["default_C"]["platt"][-1], 1), **update_ratios)


@figure("updates_by_rule")
def plot_updates_by_rule(results: Results, canvas: Canvas) -> None:
    result = results["pair_selection"]
    p = result.parameters
    cases = {"default_C": (p["C"], p["row_counts"]), "large_C": (p["large_C"], p["large_C_row_counts"])}
    panels = canvas.axes(2, height=5.8, sharex=True)
    for axes, (case, (C, row_counts)) in zip(panels, cases.items(), strict=True):
        for rule, series in RULE_SERIES.items():
            canvas.curve(axes, row_counts, result.estimate(f"{case}/{rule}/updates"), series)
        axes.set(xscale="log", yscale="log", title=f"C = {canvas.number_formatter.format_plain(C)}")
        axes.set_ylabel(canvas.t("Pair updates", "Mises à jour"))
    panels[-1].xaxis.set_major_locator(FixedLocator(p["row_counts"]))
    panels[-1].set_xlabel(canvas.t("Training rows", "Exemples d'apprentissage"))
    canvas.legend()
