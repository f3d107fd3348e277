"""Claims E5 and E6."""

import numpy as np

from kernelscale.data_report.series import KERNEL_SVC
from kernelscale.report.claims import Finding, Verdict, check_faster, claim, within
from kernelscale.report.estimates import estimate_mean, estimate_ratio, exponent
from kernelscale.report.figures import GREY, Canvas, Series, figure
from kernelscale.report.results import Results
from scripts.common.series import LINEARIZED_SVC

METHOD_SERIES = {"exact": KERNEL_SVC, "linearized": LINEARIZED_SVC}


@claim("E5")
def check_kernel_evaluation_exponent(results: Results) -> Finding:
    """The exponent of the kernel values computed is nearer to two than to one or three."""
    result = results["exact_growth"]
    row_counts = np.array(result.parameters["row_counts"])
    work_exponent = exponent(row_counts, result["evaluations"])
    pass_counts = estimate_mean(result["evaluations"] / (row_counts[:, None] * result["support_vectors"]))
    return Finding(
        within(work_exponent, 1.5, 2.5),
        work_exponent=work_exponent,
        time_exponent=exponent(row_counts, result["exact/fit"]),
        support_count_exponent=exponent(row_counts, result["support_vectors"]),
        min_passes=pass_counts.value.min(),
        max_passes=pass_counts.value.max(),
    )


@claim("E6")
def find_crossover_row_counts(results: Results) -> Finding:
    """The size from which the approximation is faster at every larger size; None if there is none."""
    result = results["exact_growth"]
    row_counts = result.parameters["row_counts"]

    def find_crossover_size(phase: str) -> int | None:
        timing_pairs = zip(result[f"linearized/{phase}"], result[f"exact/{phase}"], strict=True)
        is_faster = [check_faster(*pair) == Verdict.HOLDS for pair in timing_pairs]
        return next((row_count for index, row_count in enumerate(row_counts) if all(is_faster[index:])), None)

    exact_accuracy, linearized_accuracy = (
        result.estimate(f"{method}/accuracy").value for method in METHOD_SERIES
    )
    matching_index = next(
        (index for index, value in enumerate(exact_accuracy) if value >= linearized_accuracy[-1]),
        len(row_counts) - 1,
    )
    return Finding(
        Verdict.ANSWERED,
        fit_crossover_size=find_crossover_size("fit"),
        predict_crossover_size=find_crossover_size("predict"),
        fit_speedup=estimate_ratio(result["exact/fit"], result["linearized/fit"]),
        accuracy_loss=estimate_mean(result["exact/accuracy"] - result["linearized/accuracy"]),
        matching_index=matching_index,
    )


@figure("exact_work_against_n")
def plot_exact_work_against_n(results: Results, canvas: Canvas) -> None:
    result, axes = results["exact_growth"], canvas.axes()
    row_counts = np.array(result.parameters["row_counts"], dtype=float)
    full_matrix_series = Series("Whole matrix, n²", "Matrice entière, n²", GREY, "", "--")
    single_pass_series = Series("One pass, n × vectors", "Une passe, n × vecteurs", GREY, "", ":")
    canvas.curve(axes, row_counts, result.estimate("evaluations"), KERNEL_SVC)
    canvas.curve(axes, row_counts, row_counts**2, full_matrix_series)
    canvas.curve(
        axes, row_counts, estimate_mean(row_counts[:, None] * result["support_vectors"]), single_pass_series
    )
    axes.set(xscale="log", yscale="log", xlabel=canvas.t("Training rows n", "Exemples d’apprentissage n"))
    axes.set_ylabel(canvas.t("Kernel values computed", "Valeurs du noyau calculées"))
    canvas.legend()


@figure("exact_or_linearized")
def plot_exact_or_linearized(results: Results, canvas: Canvas) -> None:
    result = results["exact_growth"]
    panels = {
        "fit": canvas.t("Fit (s)", "Apprentissage (s)"),
        "predict": canvas.t("Predict (s)", "Prédiction (s)"),
        "accuracy": canvas.t("Accuracy", "Exactitude"),
    }
    for axes, (metric, label) in zip(canvas.axes(3, height=7, sharex=True), panels.items(), strict=True):
        for method, style in METHOD_SERIES.items():
            canvas.curve(axes, result.parameters["row_counts"], result.estimate(f"{method}/{metric}"), style)
        axes.set(xscale="log", yscale="linear" if metric == "accuracy" else "log", ylabel=label)
    axes.set_xlabel(canvas.t("Training rows n", "Exemples d’apprentissage n"))
    canvas.legend()
