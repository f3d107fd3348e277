import numpy as np
import pytest

from kernelscale.data.split import read_split
from kernelscale.data_report.budget import Budget
from kernelscale.data_report.evaluation import evaluate_trials
from kernelscale.data_report.initial_config import select_exact_config, select_linear_config
from kernelscale.data_report.metric import Metric
from kernelscale.data_report.model.asinh_scaler import AsinhScaler
from kernelscale.data_report.model_config import ModelConfig
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.trials import TrialRunner


def build_runner(directory, X, y):
    np.savez(directory / "data.npz", X=X, y=y)
    return TrialRunner(PreparedData(read_split(directory / "data.npz")), Metric("r2"))


def test_asinh_scaler_standardizes_all_but_binary_features():
    X = np.float32([[0, 1, 0, 7], [1, 2, 0, 7], [0, 3, 0, 7], [1, 4, 2, 7], [1, 1000, 6, 7]])
    X_scaled = AsinhScaler().fit_transform(X)
    expected = np.arcsinh((X[:, 1:3] - [3, 0]) / [3, 8])
    np.testing.assert_allclose(X_scaled[:, 1:3], expected / expected.std(axis=0), rtol=1e-6)
    np.testing.assert_array_equal(X_scaled[:, [0, 3]], X[:, [0, 3]], strict=True)


def test_heavy_tails_select_asinh_scaling(tmp_path):
    Z = np.random.default_rng(0).normal(size=(400, 2))
    runner = build_runner(tmp_path, np.sinh(2 * Z), np.sin(2 * Z[:, 0]) + Z[:, 1])
    assert select_exact_config(runner, Budget(600)).scaling == "asinh"


@pytest.mark.parametrize(("distribution", "expected"), [("normal", "each"), ("standard_cauchy", "asinh")])
def test_default_scaling_depends_on_tails(tmp_path, distribution, expected):
    X = getattr(np.random.default_rng(0), distribution)(size=(400, 2))
    assert select_exact_config(build_runner(tmp_path, X, X[:, 0]), Budget(0)).scaling == expected


def test_linear_model_preserves_linear_scaling_for_linear_target(tmp_path):
    X = np.random.default_rng(0).lognormal(size=(400, 2))
    exact_config = ModelConfig("exact", 256, "asinh", gamma=0.5, is_regression=True)
    assert (
        select_linear_config(build_runner(tmp_path, X, X @ [1, -2]), exact_config, Budget(600)).scaling
        == "each"
    )


def test_each_model_is_tested_with_its_own_scaling(tmp_path):
    X = np.random.default_rng(0).normal(size=(400, 2)) * [1, 5]
    runner = build_runner(tmp_path, X, X @ [5, 1])
    trials = [
        runner.run_trial(ModelConfig("linear", 256, scaling, C=100.0, is_regression=True))
        for scaling in ("common", "each")
    ]
    models, _ = evaluate_trials(runner.data, trials, trials[0], np.zeros(80, bool))
    assert [model.score for model in models] == pytest.approx([1, 1], abs=0.01)
