"""The page's code examples and model selector. It has no run.py: it reads `approximation_frontier`."""

import tomllib
from pathlib import Path
from typing import Any

from kernelscale.data_report.series import KERNEL_SVC
from kernelscale.report.presentation import derived
from kernelscale.report.results import Results
from scripts.approximation_frontier.present import (
    FEATURE_MAP_SERIES,
    FREQUENCY_SERIES,
    LANDMARK_SERIES,
    SUBSAMPLE_SERIES,
)


@derived
def read_code_examples(results: Results) -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("examples.toml").read_text(encoding="utf-8"))


def format_model_code(method: str, size: int, C: float, gamma: float) -> str:
    """Code that fits a measured model on X and y. `size` is a map's `n_components`, or else a row count."""
    if method in FEATURE_MAP_SERIES:
        class_name, option = (
            ("Nystroem", "landmarks") if method in LANDMARK_SERIES else ("RandomFeatures", "sampling")
        )
        return (
            f"from kernelscale import LinearizedSVC, {class_name}\n\n"
            f'features = {class_name}(\n    gamma={gamma:.4g}, n_components={size}, {option}="{method}"\n)\n'
            f"model = LinearizedSVC(features, C={C:g}).fit(X, y)"
        )
    estimator = f"KernelSVC(C={C:g}, gamma={gamma:.4g})"
    if method == "subsample":
        return (
            "from sklearn.utils import shuffle\nfrom kernelscale import KernelSVC\n\n"
            f"X, y = shuffle(X, y)\nmodel = {estimator}.fit(X[:{size}], y[:{size}])"
        )
    return f"from kernelscale import KernelSVC\n\nmodel = {estimator}.fit(X, y)"


@derived
def build_selector_data(results: Results) -> list[tuple[str, list[dict[str, Any]]]]:
    """Every model measured on each data set. Read by templates/theme/assets/selector.js."""
    result = results["approximation_frontier"]
    p = result.parameters
    models: dict[str, list[dict[str, Any]]] = {}
    for dataset, row_count in zip(p["datasets"], p["train_row_counts"], strict=True):
        shapes = {
            method: [(row_count, n_components) for n_components in p["component_counts"]]
            for method in FEATURE_MAP_SERIES
        }
        shapes |= {
            "subsample": [(round(fraction * row_count), None) for fraction in p["subsample_fractions"]],
            "exact": [(row_count, None)],
        }
        for method, style in {
            **FEATURE_MAP_SERIES,
            "subsample": SUBSAMPLE_SERIES,
            "exact": KERNEL_SVC,
        }.items():
            error, seconds = (
                result.estimate(f"{dataset}/{method}/test_{name}") for name in ("error", "seconds")
            )
            C, gamma = result[f"{dataset}/{method}/hyperparameters"].tolist()
            family = (
                "nystroem"
                if method in LANDMARK_SERIES
                else "random"
                if method in FREQUENCY_SERIES
                else "exact"
            )
            models.setdefault(dataset, []).extend(
                {
                    "name": {"en": style.en, "fr": style.fr},
                    "family": family,
                    "rows": n_rows,
                    "code": format_model_code(method, n_components or n_rows, C, gamma),
                    "seconds": round(float(seconds.value[index]), 6),
                    "accuracy": round(float(1 - error.value[index]), 6),
                    "margin": round(float(error.high[index] - error.value[index]), 5),
                }
                for index, (n_rows, n_components) in enumerate(shapes[method])
            )
    return list(models.items())
