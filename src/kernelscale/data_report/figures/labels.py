"""The names of methods and metrics, and the text of axes."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes

from kernelscale.data_report.findings import Findings
from kernelscale.data_report.model_config import Method
from kernelscale.data_report.series import GREEN, KERNEL_SVC, LINEAR, NYSTROEM, RFF
from kernelscale.report.figures import GREY, Canvas, Series

SERIES_BY_METHOD: dict[Method, Series] = {
    "majority": Series("Constant answer", "Réponse constante", GREY, line=":"),
    "linear": LINEAR,
    "exact": Series("Exact SVM", "SVM exacte", KERNEL_SVC.colour, "s"),
    "nystroem": NYSTROEM,
    "random_features": RFF,
    "boosting": Series("Gradient boosting", "Gradient boosting", GREEN, "P"),
}
# In English and French. Other metrics use their scikit-learn name.
_METRIC_TITLES = {
    "accuracy": ("accuracy", "exactitude"),
    "balanced_accuracy": ("balanced accuracy", "exactitude équilibrée"),
    "average_precision": ("average precision", "précision moyenne"),
    "roc_auc": ("ROC AUC", "aire sous la courbe ROC"),
    "f1": ("F1", "F1"),
    "f1_macro": ("macro-averaged F1", "F1 moyen par classe"),
    "precision": ("precision", "précision"),
    "recall": ("recall", "rappel"),
    "matthews_corrcoef": ("Matthews correlation", "corrélation de Matthews"),
    "neg_log_loss": ("log loss", "entropie croisée"),
    "neg_brier_score": ("Brier score", "score de Brier"),
    "r2": ("R²", "R²"),
    "neg_mean_absolute_error": ("mean absolute error", "erreur absolue moyenne"),
    "neg_mean_squared_error": ("mean squared error", "erreur quadratique moyenne"),
    "neg_root_mean_squared_error": ("RMSE", "RMSE"),
}


def get_metric_titles(metric: str) -> tuple[str, str]:
    name = metric.removeprefix("neg_")
    return _METRIC_TITLES.get(metric, (name, name))


def translate_column_names(findings: Findings, names: Iterable[str]) -> list[str]:
    """Translate `names` to French if they were generated for a file without a header."""
    if findings.data.has_header:
        return list(names)
    return [name.replace("column ", "colonne ").replace("index ", "indice ") for name in names]


def label_score_axis(findings: Findings, canvas: Canvas, axes: Axes) -> None:
    """Label the y axis. Call after plotting, since the number of decimals depends on `axes.get_ylim()`."""
    english_title, french_title = get_metric_titles(findings.protocol.metric)
    axes.set_ylabel(canvas.t(f"Test {english_title}", f"{french_title[0].upper()}{french_title[1:]} (test)"))
    if findings.is_percentage:
        axis_range = np.ptp(axes.get_ylim())
        decimals = 0 if axis_range > 0.25 else 1 if axis_range > 0.02 else 2
        axes.yaxis.set_major_formatter(
            lambda value, _: (
                canvas.number_formatter.format_percent(value, decimals) if value <= 1.00001 else ""
            )
        )


def truncate_label(name: str) -> str:
    # Control characters are not allowed in SVG.
    name = "".join(character if character.isprintable() else " " for character in name)
    return name if len(name) <= 24 else f"{name[:12]}…{name[-11:]}"
