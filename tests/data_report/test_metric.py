import numpy as np
import pytest
from sklearn import metrics

from kernelscale.data_report.metric import (
    Metric,
    Predictions,
    compute_balanced_accuracy,
    select_metric,
    validate_metric_name,
)
from kernelscale.data_report.scores import Score
from kernelscale.data_report.threshold import tune_threshold
from kernelscale.utils.errors import UserError


@pytest.mark.parametrize("minority_row_prediction", [0, 2])
def test_balanced_accuracy_ignores_class_with_one_test_row(minority_row_prediction):
    y_true = np.array([0] * 10 + [1] * 10 + [2])
    y_pred = np.array([0] * 10 + [1] * 8 + [0, 2, minority_row_prediction])
    assert compute_balanced_accuracy(y_true, y_pred) == pytest.approx((1 + 0.8) / 2)


def test_balanced_accuracy_is_undefined_with_one_measurable_class():
    assert np.isnan(compute_balanced_accuracy(np.array([0] * 50 + [1]), np.zeros(51, int)))


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([60, 40], Metric("accuracy", 1)),
        ([5, 95], Metric("average_precision", 0)),
        ([300, 100, 30], Metric("balanced_accuracy")),
        ([100, 100, 2], Metric("accuracy")),
    ],
)
def test_default_metric_depends_on_class_sizes(counts, expected):
    assert select_metric(None, np.repeat(range(len(counts)), counts), len(counts)) == expected


@pytest.mark.parametrize(
    ("name", "class_count"),
    [("r2", 3), ("f1", 3), ("roc_auc", 3), ("accuracy", None), ("neg_mean_gamma_deviance", None)],
)
def test_inapplicable_metric_is_rejected(name, class_count):
    with pytest.raises(UserError, match=f"--metric {name} does not apply"):
        select_metric(name, np.arange(30) % 3, class_count)


def test_unknown_metric_error_suggests_names():
    with pytest.raises(UserError, match="neg_mean_absolute_error"):
        validate_metric_name("mean_absolute_error")


@pytest.mark.parametrize("positive_index", [0, 1])
def test_binary_scores_match_scikit_learn_for_either_positive_class(positive_index):
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([1, 1], 200)
    y, y_pred = (rng.uniform(size=200) < probabilities[:, 1]).astype(int), probabilities.argmax(axis=1)
    expected = {
        "f1": metrics.f1_score(y, y_pred, pos_label=positive_index),
        "average_precision": metrics.average_precision_score(
            y == positive_index, probabilities[:, positive_index]
        ),
        "neg_log_loss": -metrics.log_loss(y, probabilities),
    }
    actual = {
        name: Metric(name, positive_index).compute_score(y, Predictions(y_pred, probabilities))
        for name in expected
    }
    assert actual == pytest.approx(expected)


def test_probability_metric_is_defined_when_class_is_absent():
    predictions = Predictions(np.array([0, 1, 3]), np.eye(4)[[0, 1, 3]])
    assert Metric("roc_auc_ovr").compute_score(np.array([0, 1, 3]), predictions) == 1


def test_threshold_for_balanced_accuracy_is_near_prevalence():
    rng = np.random.default_rng(0)
    probability = rng.beta(0.5, 12, 20_000)
    y = (rng.uniform(size=len(probability)) < probability).astype(int)
    probabilities = np.column_stack([1 - probability, probability])
    assert tune_threshold(Metric("balanced_accuracy", 1), y, probabilities) == pytest.approx(0.04, abs=0.005)


def test_jackknife_interval_and_test_have_nominal_error_rates():
    rng, metric, repeat_count = np.random.default_rng(0), Metric("neg_mean_squared_error"), 60
    noncoverage_count = rejection_count = detection_count = 0
    for _ in range(repeat_count):
        first_score, second_score, lower_score = (
            Score(metric, np.zeros(300), Predictions(rng.normal(0, scale, 300))) for scale in (1, 1, 1.5)
        )
        low, high = first_score.compute_interval()
        noncoverage_count += not low <= -1 <= high
        rejection_count += first_score.compute_p_value(second_score) < 0.05
        detection_count += first_score.compute_p_value(lower_score) < 0.05
    # The expected count is 0.05 * repeat_count = 3; it exceeds 9 with probability 0.001.
    assert max(noncoverage_count, rejection_count) <= 9
    assert detection_count >= 0.9 * repeat_count


def test_average_precision_is_undefined_without_positive_rows():
    y = np.zeros(5, int)
    assert np.isnan(Metric("average_precision", 1).compute_score(y, Predictions(y, np.full((5, 2), 0.5))))
