import pytest

from kernelscale.data_report.model_config import ModelConfig
from kernelscale.data_report.selection import select_model


@pytest.mark.parametrize(
    ("expected", "error_counts_and_seconds"),
    [
        ("majority", {"majority": (101, 0), "linear": (100, 0.1), "exact": (99, 1)}),
        ("linear", {"majority": (400, 0), "linear": (52, 9), "exact": (50, 1)}),
        ("exact", {"linear": (90, 0.1), "exact": (50, 60), "nystroem": (70, 1)}),
        ("nystroem", {"linear": (90, 0.1), "exact": (50, 60), "nystroem": (52, 1)}),
        ("exact", {"linear": (90, 0.1), "exact": (52, 0.3), "nystroem": (50, 0.1)}),
        ("exact", {"linear": (90, 0.1), "exact": (50, 1), "boosting": (5, 0.1)}),
    ],
)
def test_selection_orders_by_error_count_then_time(make_trial, expected, error_counts_and_seconds):
    trials = [
        make_trial(ModelConfig(method, 100), *result) for method, result in error_counts_and_seconds.items()
    ]
    assert select_model(trials).config.method == expected


def test_selection_ignores_subsample_of_larger_fit(make_trial):
    trials = [make_trial(ModelConfig("exact", 100), 51, 1), make_trial(ModelConfig("exact", 400), 50, 9)]
    assert select_model(trials).config.row_count == 400


def test_small_minority_class_selects_linear_model_despite_low_statistical_power(make_trial):
    majority_config, linear_config = ModelConfig("majority", 100), ModelConfig("linear", 100)
    trials = [
        make_trial(majority_config, 4, 0, positive_count=4),
        make_trial(linear_config, 1, 0.1, positive_count=4),
    ]
    assert select_model(trials).config == linear_config
