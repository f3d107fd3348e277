"""Score the fitted models on the test rows, once, after the recommendation is made."""

import math

import numpy as np

from kernelscale.data_report.error_analysis import evaluate_classes, evaluate_regression
from kernelscale.data_report.metric import compute_balanced_accuracy
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.records import Evaluation, ModelRecord
from kernelscale.data_report.scores import Score
from kernelscale.data_report.trials import Trial
from kernelscale.report.paired_tests import count_discordant_pairs


def evaluate_trials(
    data: PreparedData, trials: list[Trial], recommended_trial: Trial, is_duplicate: np.ndarray
) -> tuple[list[ModelRecord], Evaluation]:
    """`is_duplicate`, of shape (n_test,), marks the test rows that also occur in the training rows."""
    metric, test_rows = recommended_trial.score.metric, data.split.test
    y, scores = data.encode_labels(test_rows.y), {}
    for scaling in {trial.config.scaling for trial in trials}:
        X = data.transform_rows(test_rows, scaling)
        for trial in trials:
            if trial.config.scaling == scaling:
                scores[trial] = Score(metric, y, trial.predictor.predict(X))
    model_records = [_build_record(trial, scores[trial], scores[recommended_trial]) for trial in trials]

    predictions, is_unseen = scores[recommended_trial].predictions, ~is_duplicate
    unseen_row_score = (
        metric.compute_score(y[is_unseen], predictions[is_unseen]) if is_unseen.any() else math.nan
    )
    threshold = recommended_trial.predictor.threshold
    return model_records, Evaluation(
        classification=None
        if data.is_regression
        else evaluate_classes(data, scores[recommended_trial], threshold),
        regression=evaluate_regression(y, predictions.values) if data.is_regression else None,
        duplicate_fraction=float(is_duplicate.mean()),
        score_without_duplicates=_replace_nonfinite_with_none(unseen_row_score),
    )


def _build_record(trial: Trial, score: Score, recommended_score: Score) -> ModelRecord:
    config, is_classification = trial.config, not score.metric.is_for_regression
    model_only_correct_count, reference_only_correct_count = count_discordant_pairs(
        score.is_correct, recommended_score.is_correct
    )
    is_defined = math.isfinite(score.value - recommended_score.value)
    return ModelRecord(
        method=config.method,
        row_count=config.row_count,
        scaling=config.scaling,
        C=None if config.method == "boosting" else config.C,
        gamma=config.gamma,
        n_components=config.n_components,
        converged=trial.converged,
        validation_score=_replace_nonfinite_with_none(trial.score.value),
        score=_replace_nonfinite_with_none(score.value),
        score_interval=score.compute_interval(),
        p_value=score.compute_p_value(recommended_score) if is_defined else None,
        validation_accuracy=float(trial.score.is_correct.mean()) if is_classification else None,
        accuracy=float(score.is_correct.mean()) if is_classification else None,
        balanced_accuracy=(
            _replace_nonfinite_with_none(compute_balanced_accuracy(score.y, score.predictions.values))
            if is_classification
            else None
        ),
        model_only_correct_count=model_only_correct_count if is_classification else None,
        reference_only_correct_count=reference_only_correct_count if is_classification else None,
        fit_seconds=trial.fit_seconds,
        predict_row_seconds=trial.predict_row_seconds,
    )


def _replace_nonfinite_with_none(value: float) -> float | None:
    return value if math.isfinite(value) else None
