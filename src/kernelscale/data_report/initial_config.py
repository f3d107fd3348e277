"""Select the hyperparameters that the search excludes: `scaling` and `is_class_weighted`."""

from dataclasses import replace
from typing import Any

import numpy as np

from kernelscale.data_report.budget import Budget
from kernelscale.data_report.comparison import INITIAL_ROW_COUNT
from kernelscale.data_report.metric import is_imbalanced
from kernelscale.data_report.model_config import SVM_METHODS, FeatureScaling, ModelConfig
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.search import MAX_SCALED_FEATURES, round_significant
from kernelscale.data_report.trials import Trial, TrialRunner
from kernelscale.kernels.gamma import resolve_gamma

INITIAL_C = 4.0
WARMUP_ROW_COUNT = 200
# An alternative replaces the default if it scores higher by about one standard error.
MAX_P_VALUE = 0.3
# `AsinhScaler.scale_` is 1.35 for a standardized normal column. Below half of that, it is heavy-tailed.
MAX_HEAVY_TAILED_SCALE = 0.675


def warm_up_solvers(runner: TrialRunner) -> None:
    """Import, start threads and compile most code before the searches, whose timeouts count wall time."""
    data = runner.data
    row_count = min(data.n_train, len(data.classes) + WARMUP_ROW_COUNT)
    X, y = data.get_features(row_count, "each"), data.y[:row_count]
    for method in SVM_METHODS:
        config = replace(_build_default_config(runner, row_count, "each"), method=method, n_components=8)
        if not config.uses_liblinear(data.n_features):
            runner.fit_predictor(config, X, y)[0].predict(X)


def select_exact_config(runner: TrialRunner, budget: Budget) -> ModelConfig:
    """An exact SVM with the default γ, after one fit of each alternative on a subsample."""
    data = runner.data
    default_scaling, *other_scalings = _list_scalings(data)
    alternatives: list[dict[str, Any]] = [{"scaling": scaling} for scaling in other_scalings]
    # With two classes, the tuned threshold replaces class weights.
    if len(data.classes) > 2 and runner.metric.name != "accuracy" and is_imbalanced(data.y[: data.n_train]):
        alternatives.append({"is_class_weighted": True})
    config = _build_default_config(runner, min(data.n_train, INITIAL_ROW_COUNT), default_scaling)
    return _apply_alternatives(runner, config, alternatives, budget)


def select_linear_config(runner: TrialRunner, exact_config: ModelConfig, budget: Budget) -> ModelConfig:
    """Derived from `exact_config`. A non-linear scaling chosen for a kernel can degrade a linear model."""
    config = replace(exact_config, method="linear", C=1.0, gamma=None)
    if config.scaling != "asinh":
        return config
    return _apply_alternatives(runner, replace(config, scaling="each"), [{"scaling": "asinh"}], budget)


def _list_scalings(data: PreparedData) -> list[FeatureScaling]:
    """The default comes first. One fit is too noisy to show the gain of "asinh" on heavy tails reliably."""
    if not data.preparation.dense_ or data.n_features > MAX_SCALED_FEATURES:
        return ["each", "common"]
    scales = data.asinh_scaler.scale_[: len(data.preparation.numeric_indices_)]
    has_heavy_tails = np.any((scales > 0) & (scales < MAX_HEAVY_TAILED_SCALE))
    return ["asinh", "each", "common"] if has_heavy_tails else ["each", "common", "asinh"]


def _apply_alternatives(
    runner: TrialRunner, config: ModelConfig, alternatives: list[dict[str, Any]], budget: Budget
) -> ModelConfig:
    if not isinstance(best_trial := runner.try_trial(config, budget), Trial):
        return config
    for overrides in alternatives:
        trial = runner.try_trial(_set_default_gamma(runner, replace(best_trial.config, **overrides)), budget)
        if (
            isinstance(trial, Trial)
            and trial.score.sort_value > best_trial.score.sort_value
            and trial.score.compute_p_value(best_trial.score) < MAX_P_VALUE
        ):
            best_trial = trial
    return best_trial.config


def _build_default_config(runner: TrialRunner, row_count: int, scaling: FeatureScaling) -> ModelConfig:
    config = ModelConfig("exact", row_count, scaling, C=INITIAL_C, is_regression=runner.data.is_regression)
    return _set_default_gamma(runner, config)


def _set_default_gamma(runner: TrialRunner, config: ModelConfig) -> ModelConfig:
    if not config.has_kernel:
        return config
    X, _ = runner.data.get_model_inputs(config)
    return replace(config, gamma=round_significant(resolve_gamma("scale", X, None)))
