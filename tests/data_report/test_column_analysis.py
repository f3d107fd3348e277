import numpy as np
import pytest

from kernelscale.data.split import read_split
from kernelscale.data_report.column_analysis import find_dominant_columns, list_columns, score_single_columns
from kernelscale.data_report.metric import Metric
from kernelscale.data_report.model_config import ModelConfig
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.trials import TrialRunner


def find_dominant_column_names(directory, X, y, methods=("exact",)):
    np.savez(directory / "data.npz", X=X, y=y)
    data = PreparedData(read_split(directory / "data.npz", task="classification"))
    runner, columns = TrialRunner(data, Metric("accuracy")), list_columns(data)
    reference_trials = [
        runner.run_trial(ModelConfig(method, data.n_train, C=4.0, gamma=0.1)) for method in methods
    ]
    scores = score_single_columns(runner, columns)
    dominant_columns = find_dominant_columns(
        scores, len(columns), runner.run_majority_trial(), reference_trials
    )
    return [record.column for record in dominant_columns]


@pytest.mark.parametrize(("class_count", "rows_per_class"), [(10, 2), (10, 4), (4, 8)])
def test_few_validation_rows_produce_no_false_warning(tmp_path, class_count, rows_per_class):
    y = np.repeat(np.arange(class_count), rows_per_class)
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = 2 * rng.normal(size=(class_count, 8))[y] + rng.normal(size=(len(y), 8))
        assert find_dominant_column_names(tmp_path, X, y) == []


def test_copy_of_label_is_detected_in_small_file(tmp_path):
    y = np.arange(40) % 2
    X = np.column_stack([np.random.default_rng(0).normal(size=(40, 4)), y])
    assert find_dominant_column_names(tmp_path, X, y) == ["column 5"]


def test_column_must_match_every_reference_model(tmp_path):
    X = np.random.default_rng(0).integers(-3, 4, size=(600, 2))
    y = (X[:, 0] > 0) ^ (np.abs(X[:, 1]) == 3) & (X[:, 0] % 2 == 0)
    assert find_dominant_column_names(tmp_path, X, y, ["linear"]) == ["column 1"]
    assert find_dominant_column_names(tmp_path, X, y, ["linear", "exact"]) == []
