"""Fit a configuration on training rows, and score it on validation rows or by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from kernelscale.data_report.budget import Budget
from kernelscale.data_report.clock import get_work_time
from kernelscale.data_report.fitting import FitResult, FitWorker, fit_model
from kernelscale.data_report.folds import Fold, split_folds
from kernelscale.data_report.metric import Metric
from kernelscale.data_report.model_config import SVM_METHODS, ModelConfig
from kernelscale.data_report.predictor import Predictor, scale_features
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.scores import Score
from kernelscale.data_report.threshold import tune_threshold
from kernelscale.model_selection.calibration import SigmoidCalibrator
from kernelscale.utils.arrays import Matrix
from kernelscale.utils.deadline import DeadlineExceeded

# Limits on n_train + n_validation, up to which a single split is too noisy for model selection. The
# imbalanced limit applies if fewer than `MIN_MINORITY_ROWS` validation rows are outside the largest class.
MAX_CROSS_VALIDATION_ROWS, MAX_IMBALANCED_CROSS_VALIDATION_ROWS = 5000, 15_000
MIN_MINORITY_ROWS = 150
FOLD_COUNT = 5

# The resource that a trial exhausted.
TrialFailure = Literal["budget", "memory"]


@dataclass(frozen=True, eq=False)
class Trial:
    """`outputs` and `score` are those of the held-out rows. `total_seconds` covers every fold."""

    config: ModelConfig
    predictor: Predictor
    outputs: np.ndarray
    score: Score
    fit_seconds: float
    predict_row_seconds: float
    total_seconds: float
    converged: bool


class TrialRunner:
    """Call `close` to stop its worker process."""

    def __init__(self, data: PreparedData, metric: Metric) -> None:
        self.data, self.metric, self.worker = data, metric, FitWorker()
        # The validation rows are one fold. The held-out rows of the extra folds partition the training rows.
        self.extra_folds: list[Fold] = []
        if _needs_cross_validation(data):
            validation_indices = data.n_train + np.arange(data.n_validation)
            self.extra_folds = [
                (np.concatenate([train_indices, validation_indices]), held_out_indices)
                for train_indices, held_out_indices in split_folds(
                    data.y[: data.n_train], FOLD_COUNT - 1, len(data.classes)
                )
            ]

    def close(self) -> None:
        self.worker.close()

    def fit_predictor(self, config: ModelConfig, X: Matrix, y: np.ndarray) -> tuple[Predictor, FitResult]:
        """Fit on prepared features of shape (n_rows, n_features) and y of shape (n_rows,)."""
        n_features = self.data.n_features
        predictor = Predictor(
            config.get_constructor_call(n_features).build_estimator(), config.feature_scales
        )
        if config.is_regression:
            predictor = replace(
                predictor,
                target_mean=float(y.mean()),
                target_scale=float(y.std() or 1),
                min_prediction=self.metric.get_min_prediction(y),
            )
        fit_function = self.worker.fit_model if config.uses_liblinear(n_features) else fit_model
        result = fit_function(
            predictor.estimator, scale_features(X, config.feature_scales), predictor.scale_targets(y)
        )
        return replace(predictor, estimator=result.model), result

    def run_trial(self, config: ModelConfig) -> Trial:
        data, row_count = self.data, config.row_count
        X, (validation_X, y) = (
            data.get_features(row_count, config.scaling),
            data.get_validation_data(config.scaling),
        )
        start_time = get_work_time()
        predictor, fit_result = self.fit_predictor(config, X, data.y[:row_count])
        fit_end_time = get_work_time()
        outputs = predictor.compute_outputs(validation_X)
        row_seconds = (get_work_time() - fit_end_time) / len(y)
        for train_indices, held_out_indices in self.extra_folds:
            X = data.get_features(data.n_train + data.n_validation, config.scaling)
            indices = train_indices[:row_count]
            fold_predictor, _ = self.fit_predictor(config, X[indices], data.y[indices])
            outputs = np.concatenate([outputs, fold_predictor.compute_outputs(X[held_out_indices])])
            y = np.concatenate([y, data.y[held_out_indices]])
        total_seconds = get_work_time() - start_time

        # Calibrating many classes is slow, so it is deferred to the refit unless the metric requires it.
        if config.method in SVM_METHODS and (len(data.classes) == 2 or self.metric.needs_probabilities):
            predictor = self._calibrate_predictor(predictor, outputs, y)
        score = Score(self.metric, y, predictor.convert_outputs(outputs))
        return Trial(
            config,
            predictor,
            outputs,
            score,
            fit_result.seconds,
            row_seconds,
            total_seconds,
            fit_result.converged,
        )

    def run_majority_trial(self) -> Trial:
        """The constant baseline, which needs no budget."""
        return self.run_trial(
            ModelConfig("majority", self.data.n_train, is_regression=self.data.is_regression)
        )

    def try_trial(self, config: ModelConfig, budget: Budget) -> Trial | TrialFailure:
        return try_within_budget(lambda: self.run_trial(config), budget)

    def _calibrate_predictor(self, predictor: Predictor, outputs: np.ndarray, y: np.ndarray) -> Predictor:
        calibrator = SigmoidCalibrator.from_scores(outputs, y, None)
        predictor = replace(predictor, calibrator=calibrator)
        # A slope that is not positive would invert the model, on decision values that are only noise.
        if self.metric.positive_index is None or calibrator.slopes[0] <= 0:
            return predictor
        threshold = tune_threshold(self.metric, y, calibrator.predict_proba(outputs))
        return replace(predictor, threshold=threshold, positive_index=self.metric.positive_index)


def try_within_budget[T](function: Callable[[], T], budget: Budget) -> T | TrialFailure:
    """Call `function`, and cancel it at the end of `budget`."""
    try:
        return budget.run_with_deadline(function)
    except DeadlineExceeded:
        return "budget"
    except MemoryError:
        return "memory"


def _needs_cross_validation(data: PreparedData) -> bool:
    row_count = data.n_train + data.n_validation
    if row_count <= MAX_CROSS_VALIDATION_ROWS:
        return True
    if data.is_regression or row_count > MAX_IMBALANCED_CROSS_VALIDATION_ROWS:
        return False
    return bool(data.n_validation - np.bincount(data.y[data.n_train : row_count]).max() < MIN_MINORITY_ROWS)
