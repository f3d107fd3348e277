"""Refit the recommended model on all the data file's labelled rows, or as many as the budget allows."""

from dataclasses import replace

import numpy as np

from kernelscale.data.extension import transfer_feature_scales
from kernelscale.data_report.budget import Budget
from kernelscale.data_report.comparison import MethodComparison, estimate_growth_exponent
from kernelscale.data_report.model.model import Model
from kernelscale.data_report.model_config import SVM_METHODS, ModelConfig
from kernelscale.data_report.predictor import Predictor
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.trials import Trial, TrialRunner, try_within_budget
from kernelscale.model_selection.calibration import SigmoidCalibrator

# Covers the forecast's error, and the preparation of the added rows.
SAFETY_FACTOR = 1.4
# A partial refit must add enough rows to justify a model that the test scores do not describe.
MIN_ROW_RATIO = 1.2
# The minimum budget, even if compilation has used the reserved time, so that a short refit always runs.
MIN_REFIT_SECONDS = 1.0


def forecast_refit_seconds(comparison: MethodComparison, trial: Trial) -> float:
    row_ratio = comparison.runner.data.n_labelled / trial.config.row_count
    return SAFETY_FACTOR * trial.fit_seconds * row_ratio ** _estimate_exponent(comparison, trial)


def refit_model(comparison: MethodComparison, trial: Trial, budget: Budget) -> tuple[Model, int]:
    """Return the model and its row count. If no larger fit finishes, the model is that of `trial`.

    The calibrator and the threshold are not refitted: they come from the held-out rows of `trial`.
    """
    runner, predictor, config = comparison.runner, trial.predictor, trial.config
    data = runner.data
    if config.method in SVM_METHODS and not data.is_regression and predictor.calibrator is None:
        predictor = replace(
            predictor, calibrator=SigmoidCalibrator.from_scores(trial.outputs, trial.score.y, None)
        )

    if budget.remaining_seconds < MIN_REFIT_SECONDS:
        budget = Budget(MIN_REFIT_SECONDS)
    row_count = config.row_count
    if refit_config := _select_refit_config(comparison, trial, budget):
        refit_result = try_within_budget(lambda: _fit_with_extended_features(runner, refit_config), budget)
        if not isinstance(refit_result, str):
            decision_rule = {
                name: getattr(predictor, name) for name in ("calibrator", "threshold", "positive_index")
            }
            predictor, data = replace(refit_result[0], **decision_rule), refit_result[1]
            row_count = refit_config.row_count
    return predictor.build_model(*data.get_transformers(config.scaling), data.typed_classes), row_count


def _select_refit_config(comparison: MethodComparison, trial: Trial, budget: Budget) -> ModelConfig | None:
    """`trial.config` on as many rows as `budget` allows, or None below `MIN_ROW_RATIO`."""
    row_count = comparison.runner.data.n_labelled
    time_ratio = budget.remaining_seconds / max(forecast_refit_seconds(comparison, trial), 1e-9)
    if time_ratio < 1 / SAFETY_FACTOR:
        row_count = int(row_count * time_ratio ** (1 / _estimate_exponent(comparison, trial)))
        if row_count < MIN_ROW_RATIO * trial.config.row_count:
            return None
    return replace(trial.config, row_count=row_count)


def _fit_with_extended_features(runner: TrialRunner, config: ModelConfig) -> tuple[Predictor, PreparedData]:
    data = runner.data.extend_features(config.row_count, config.scaling)
    if config.feature_scales:
        scales = np.array(config.feature_scales)
        scales = transfer_feature_scales(scales, runner.data.preparation, data.preparation)
        config = replace(config, feature_scales=tuple(scales.tolist()))
    X = data.get_features(config.row_count, config.scaling)
    return runner.fit_predictor(config, X, data.y[: config.row_count])[0], data


def _estimate_exponent(comparison: MethodComparison, trial: Trial) -> float:
    return estimate_growth_exponent(comparison.get_row_series(trial.config))
