"""Claims F11 and F12."""

from kernelscale.report.claims import Finding, check_below, check_conditions, claim, combine_verdicts
from kernelscale.report.estimates import estimate_ratio
from kernelscale.report.figures import GREY, Canvas, Series, figure
from kernelscale.report.results import Results
from scripts.common.series import KERNEL_SVC, LINEARIZED_SVC

MAX_SECONDS, MAX_BYTES, MAX_TIME_RATIO = 120, 2e9, 12
FEATURE_MATRIX_SERIES = Series("The whole feature matrix", "Matrice entière des descripteurs", GREY, "", "--")
BUDGET_SERIES = Series("Default budget", "Budget par défaut", GREY, "", ":")


@claim("F11")
def check_largest_fit_cost(results: Results) -> Finding:
    """Every run at the largest size takes under 120 s, and memory grows by under 2 GB."""
    result = results["bench_scale"]
    seconds, memory = result.estimate("linearized/seconds")[-1], result["linearized/memory"][-1]
    return Finding(
        combine_verdicts(check_below(seconds, MAX_SECONDS), check_conditions(memory < MAX_BYTES)),
        seconds=seconds,
        memory=memory,
        max_seconds=MAX_SECONDS,
        max_bytes=MAX_BYTES,
        matrix_bytes=8 * result.parameters["n_components"] * result.parameters["row_counts"][-1],
    )


@claim("F12")
def check_linear_time_scaling(results: Results) -> Finding:
    """Each tenfold step in the rows multiplies the time by under twelve."""
    seconds = results["bench_scale"]["linearized/seconds"]
    time_ratios = estimate_ratio(seconds[1:], seconds[:-1])
    return Finding(
        check_below(time_ratios, MAX_TIME_RATIO),
        time_ratios=[time_ratios[i] for i in range(len(seconds) - 1)],
    )


@figure("time_and_memory_by_rows")
def plot_time_and_memory_by_rows(results: Results, canvas: Canvas) -> None:
    result, (time_axes, memory_axes) = results["bench_scale"], canvas.axes(2, height=6.4, sharex=True)
    parameters = result.parameters
    canvas.curve(time_axes, parameters["exact_row_counts"], result.estimate("exact/seconds"), KERNEL_SVC)
    canvas.curve(time_axes, parameters["row_counts"], result.estimate("linearized/seconds"), LINEARIZED_SVC)
    time_axes.set(xscale="log", yscale="log", ylabel=canvas.t("Time to fit (s)", "Temps d'apprentissage (s)"))
    canvas.curve(memory_axes, parameters["row_counts"], result["linearized/memory"] / 1e6, LINEARIZED_SVC)
    canvas.curve(
        memory_axes,
        parameters["row_counts"],
        [8e-6 * parameters["n_components"] * row_count for row_count in parameters["row_counts"]],
        FEATURE_MATRIX_SERIES,
    )
    canvas.curve(
        memory_axes,
        parameters["row_counts"],
        [result["budget"] / 1e6] * len(parameters["row_counts"]),
        BUDGET_SERIES,
    )
    memory_axes.set(
        yscale="log", xlabel=canvas.t("Rows", "Exemples"), ylabel=canvas.t("Memory (MB)", "Mémoire (Mo)")
    )
    canvas.legend()
