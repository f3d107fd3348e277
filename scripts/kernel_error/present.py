"""Claims A11a and A11b."""

import numpy as np

from kernelscale.data_report.series import NYSTROEM, RFF
from kernelscale.report.claims import Finding, check_below, claim
from kernelscale.report.estimates import Estimate, exponent
from kernelscale.report.figures import FOREGROUND, GREY, Canvas, Series, figure
from kernelscale.report.results import Results
from scripts.common.criteria import check_order
from scripts.common.series import NYSTROEM_LAPLACIAN, RFF_LAPLACIAN

OPTIMUM_SERIES = Series("Best of that rank", "Optimum à rang égal", GREY, "", ":")
KERNEL_SERIES = {
    "rbf": Series("Gaussian kernel", "Noyau gaussien", FOREGROUND, ""),
    "laplacian": Series("Laplacian kernel", "Noyau laplacien", FOREGROUND, "", "--"),
}


def estimate_convergence_rate(results: Results, method: str, first_index: int = 0) -> Estimate:
    """The exponent of the error in `n_components`, over `component_counts[first_index:]`."""
    result = results["kernel_error"]
    return exponent(
        result.parameters["component_counts"][first_index:], result[f"{method}/error"][first_index:]
    )


@claim("A11a")
def check_rff_convergence_rate(results: Results) -> Finding:
    """With the Gaussian kernel, the exponent is nearer to -1/2 than to 0 or -1."""
    slope = estimate_convergence_rate(results, "rff")
    return Finding(
        check_order(slope, -0.5, -0.5, step=0.5),
        exponent=slope,
        laplacian=estimate_convergence_rate(results, "rff_laplacian"),
    )


@claim("A11b")
def check_nystroem_convergence_rate(results: Results) -> Finding:
    """With the Gaussian kernel, the exponent is nearer to -1 than to -1/2, or steeper."""
    slope = estimate_convergence_rate(results, "nystroem")
    rff_error, nystroem_error = (
        results["kernel_error"].estimate(f"{method}/error").value for method in ("rff", "nystroem")
    )
    return Finding(
        check_below(slope, -0.75),
        exponent=slope,
        laplacian=estimate_convergence_rate(results, "nystroem_laplacian"),
        trimmed={method: estimate_convergence_rate(results, method, 1) for method in ("rff", "nystroem")},
        min_error_ratio=(rff_error / nystroem_error).min(),
    )


@figure("cosine_average")
def plot_cosine_average(results: Results, canvas: Canvas) -> None:
    result, axes = results["kernel_error"], canvas.axes(height=3.3)
    offsets = result["profile/offsets"]
    canvas.curve(axes, offsets, np.exp(-(offsets**2)), KERNEL_SERIES["rbf"])
    for n_components, line_style in zip(
        result.parameters["profile_component_counts"], (":", "-"), strict=True
    ):
        canvas.curve(
            axes,
            offsets,
            result[f"profile/{n_components}"],
            RFF,
            marker="",
            linestyle=line_style,
            label=f"c = {n_components}",
        )
    axes.set(xlabel="x − x′", ylabel=canvas.t("Kernel value", "Valeur du noyau"))
    canvas.legend(columns=3)


@figure("kernel_spectrum")
def plot_kernel_spectrum(results: Results, canvas: Canvas) -> None:
    result, axes = results["kernel_error"], canvas.axes(height=3.4)
    for kernel, series in KERNEL_SERIES.items():
        canvas.curve(axes, result["eigenvalue_ranks"], result.estimate(f"{kernel}/eigenvalues"), series)
    axes.set(xscale="log", yscale="log", xlabel=canvas.t("Rank", "Rang"))
    axes.set_ylabel(canvas.t("Share of the trace", "Part de la trace"))
    canvas.legend()


@figure("kernel_convergence")
def plot_kernel_convergence(results: Results, canvas: Canvas) -> None:
    result, panels = results["kernel_error"], canvas.axes(2, height=6.2, sharex=True, sharey=True)
    curves = {
        "rbf": {"rff": RFF, "nystroem": NYSTROEM},
        "laplacian": {"rff_laplacian": RFF_LAPLACIAN, "nystroem_laplacian": NYSTROEM_LAPLACIAN},
    }
    for axes, (kernel, methods) in zip(panels, curves.items(), strict=True):
        for method, series in methods.items():
            canvas.curve(
                axes, result.parameters["component_counts"], result.estimate(f"{method}/error"), series
            )
        canvas.curve(
            axes,
            result.parameters["component_counts"],
            result.estimate(f"{kernel}/best_error"),
            OPTIMUM_SERIES,
        )
        axes.set(xscale="log", yscale="log", title=canvas.get_label(KERNEL_SERIES[kernel]))
        axes.set_ylabel(canvas.t("Relative error", "Erreur relative"))
    panels[-1].set_xlabel(canvas.t("Width c", "Largeur c"))
    canvas.legend()
