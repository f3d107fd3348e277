"""The scored predictor, the printed pipeline and the saved model are three representations of one model."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from kernelscale.data.split import read_split
from kernelscale.data_report.metric import select_metric
from kernelscale.data_report.model.model_file import load_model, save_model
from kernelscale.data_report.model_config import SVM_METHODS, ModelConfig
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.program import generate_program
from kernelscale.data_report.source import DataSource
from kernelscale.data_report.trials import TrialRunner

LABEL_FUNCTIONS = {
    "minority_first_class": lambda signal: np.where(signal > 1.2, 3, 7),
    "minority_second_class": lambda signal: np.where(signal > 1.2, "yes", "no"),
    "three_classes": lambda signal: np.digitize(signal, [-0.5, 0.5]),
    "regression": lambda signal: 1000 + 50 * signal,
}


@pytest.mark.parametrize("label_kind", LABEL_FUNCTIONS)
@pytest.mark.parametrize(
    ("method", "row_count"), [("majority", 192), *((method, 150) for method in SVM_METHODS), ("exact", 192)]
)
def test_program_and_model_reproduce_scored_predictions(tmp_path, capsys, label_kind, method, row_count):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "noise"])
    frame["y"] = LABEL_FUNCTIONS[label_kind](frame.a + frame.b**2 / 4 + frame.pop("noise") / 2)
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    data = PreparedData(read_split(path))
    runner = TrialRunner(data, select_metric(None, data.y, len(data.classes) or None))
    scales = None if method in ("majority", "linear") else (1.25, 0.5)
    scaling = "asinh" if method in ("exact", "nystroem") else "common"
    config = ModelConfig(method, row_count, scaling, 4.0, 0.5, 16, data.is_regression, feature_scales=scales)
    trial = runner.run_trial(config)
    expected = trial.predictor.predict(data.transform_rows(SimpleNamespace(X=frame), scaling)).values
    expected = expected if data.is_regression else data.classes[expected]

    exec(generate_program(DataSource(str(path)), data, trial), namespace := {})
    save_model(trial.predictor.build_model(*data.get_transformers(scaling), data.classes), tmp_path / "m.npz")
    for model in namespace["model"], load_model(tmp_path / "m.npz"):
        for rows in frame[["b", "a"]], frame[["a", "b"]].to_numpy():
            assert model.predict(rows).tolist() == pytest.approx(expected.tolist(), abs=0.05)


@pytest.mark.parametrize("metric_name", ["neg_mean_poisson_deviance", "neg_mean_squared_log_error"])
def test_predictions_are_clipped_when_metric_requires_positive_values(tmp_path, capsys, metric_name):
    X = np.random.default_rng(0).normal(size=(200, 2))
    np.savez(path := tmp_path / "data.npz", X=X, y=np.maximum(10 * X[:, 0], 0))
    data = PreparedData(read_split(path))
    runner = TrialRunner(data, select_metric(metric_name, data.y, None))
    trial = runner.run_trial(ModelConfig("linear", data.n_train, is_regression=True))
    assert trial.score.value > runner.run_majority_trial().score.value

    exec(generate_program(DataSource(str(path)), data, trial), namespace := {})
    save_model(trial.predictor.build_model(*data.get_transformers("each"), data.classes), tmp_path / "m.npz")
    for model in namespace["model"], load_model(tmp_path / "m.npz"):
        assert model.predict(X).min() == pytest.approx(data.split.train.y.mean() / 100)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["0.5", "1", "1.5"], [0.5, 1.0, 1.5]), (["1.1", "1.10"], ["1.1", "1.10"]), (["1", "2"], [1, 2])],
)
def test_decimal_labels_are_parsed_as_floats_unless_values_collide(tmp_path, labels, expected):
    frame = pd.DataFrame({"a": np.random.default_rng(0).normal(size=60), "y": np.resize(labels, 60)})
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    classes = PreparedData(read_split(path, task="classification")).typed_classes.tolist()
    assert list(map(repr, classes)) == list(map(repr, expected))
