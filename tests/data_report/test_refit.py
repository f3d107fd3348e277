"""The saved model has features for values that occur only in the held-out rows."""

import numpy as np
import pandas as pd
import pytest

from kernelscale.data.split import read_split
from kernelscale.data_report.budget import Budget
from kernelscale.data_report.comparison import MethodComparison
from kernelscale.data_report.metric import select_metric
from kernelscale.data_report.model.model_file import load_model, save_model
from kernelscale.data_report.model.predict import write_predictions
from kernelscale.data_report.model_config import ModelConfig
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.refit import refit_model
from kernelscale.data_report.trials import TrialRunner


@pytest.fixture
def frame(tmp_path):
    """Also written to data.csv. "Nice" and "Metz" occur only in test rows, where only `town` predicts y."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=200), "town": rng.choice(["Lyon", "Paris"], 200)})
    frame["shape"] = rng.choice(["round", "square"], 200)
    frame["kind"] = np.where(frame.x > 0, "yes", "no")
    frame.to_csv(tmp_path / "data.csv", index=False)
    # The split depends on the labels alone.
    test_indices = read_split(tmp_path / "data.csv").test.X.row_indices
    frame.loc[test_indices, "x"] = 0.0
    frame.loc[test_indices, "town"] = frame.kind[test_indices].map({"yes": "Nice", "no": "Metz"})
    frame.to_csv(tmp_path / "data.csv", index=False)
    return frame


@pytest.mark.parametrize("scaling", ["each", "common", "asinh"])
def test_refit_learns_category_of_held_out_rows(tmp_path, frame, scaling):
    data = PreparedData(read_split(tmp_path / "data.csv"))
    runner = TrialRunner(data, select_metric(None, data.y, 2))
    config = ModelConfig("exact", data.n_train, scaling, 16.0, 0.5, feature_scales=(2, 1, 1.5, 0.25, 0.5))
    trial = runner.run_trial(config)
    comparison = MethodComparison(runner, runner.run_majority_trial(), len(data.split.test))
    comparison.trials.append(trial)
    model, row_count = refit_model(comparison, trial, Budget(100))
    save_model(model, tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")

    assert row_count == len(frame)
    rows = frame[frame.x == 0]
    assert model.predict(rows).tolist() == rows.kind.tolist()
    assert model.feature_scales.tolist() == [2, 1, 1.5, 1.25, 1.25, 0.25, 0.5]
    assert len(data.preparation.feature_columns_) == 5


def test_model_without_refit_reports_category_of_held_out_rows(tmp_path, frame, capsys):
    data = PreparedData(read_split(tmp_path / "data.csv"))
    trial = TrialRunner(data, select_metric(None, data.y, 2)).run_trial(ModelConfig("linear", data.n_train))
    save_model(trial.predictor.build_model(*data.get_transformers("each"), data.classes), tmp_path / "m.npz")
    write_predictions(tmp_path / "m.npz", tmp_path / "data.csv", tmp_path / "out.csv")
    warning = capsys.readouterr().err
    assert "in 40 of 200 rows, 'town'" in warning
    assert "such as 'Metz'" in warning
