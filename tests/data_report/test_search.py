import numpy as np
import pytest

from kernelscale.data.split import read_split
from kernelscale.data_report import search
from kernelscale.data_report.budget import Budget
from kernelscale.data_report.metric import Metric
from kernelscale.data_report.model_config import ModelConfig
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.trials import TrialRunner

INITIAL_CONFIG = ModelConfig("exact", 0, gamma=0.25)


@pytest.fixture
def runner(tmp_path):
    X = np.random.default_rng(0).normal(size=(400, 5))
    np.savez(tmp_path / "data.npz", X=X, y=(np.sin(3 * X[:, 0]) > 0).astype(int))
    return TrialRunner(PreparedData(read_split(tmp_path / "data.npz")), Metric("accuracy", 1))


def test_search_increases_row_count_and_scale_of_informative_column(runner, monkeypatch):
    monkeypatch.setattr(search, "INITIAL_ROW_COUNT", 200)
    result = search.search_hyperparameters(runner, INITIAL_CONFIG, Budget(600))
    assert (result.converged, result.row_count) == (True, 320)
    assert result.config.feature_scales[0] > 3 * max(result.config.feature_scales[1:])


def test_search_with_zero_budget_preserves_initial_config(runner):
    assert search.search_hyperparameters(runner, INITIAL_CONFIG, Budget(0)) == search.SearchResult(
        INITIAL_CONFIG
    )


def test_small_file_is_cross_validated_without_test_rows(runner):
    # One row of each class is never held out.
    assert len(runner.run_majority_trial().score.y) == 320 - 2
