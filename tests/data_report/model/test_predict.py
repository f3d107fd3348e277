import csv
import io
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.linear_model import Ridge, RidgeClassifier
from typer.testing import CliRunner

from kernelscale import load_model
from kernelscale.cli import app
from kernelscale.data.decoders import text
from kernelscale.data.files import read_table
from kernelscale.data.preparation import Preparation
from kernelscale.data.split import read_split
from kernelscale.data_report.model import model as model_module
from kernelscale.data_report.model.model import Model
from kernelscale.data_report.model.model_file import save_model
from kernelscale.data_report.model.predict import write_predictions
from kernelscale.model_selection.calibration import SigmoidCalibrator
from kernelscale.utils.errors import UserError

rng = np.random.default_rng(0)
DATA_FRAME = pd.DataFrame(
    {
        "id": [f"{index:05}" for index in range(90)],
        "x": rng.normal(size=90).round(4),
        "town": rng.choice(["Paris", "Rome"], 90),
    }
)
DATA_FRAME["kind"] = np.where(DATA_FRAME["x"] > 0, "=high", "low")


@pytest.fixture(autouse=True)
def use_small_batches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(model_module, "_MAX_BATCH_ROWS", 8)


def train_model(frame=None, header=True, **options):
    if frame is not None:
        frame.to_csv("train", index=False, header=header)
    split = read_split("train", **options)
    preparation, y, calibrator = Preparation().fit(split.labelled.X), split.labelled.y, None
    features = preparation.transform(split.labelled.X)
    estimator = (Ridge() if split.task == "regression" else RidgeClassifier()).fit(features, y)
    if split.task == "classification":
        labels = np.unique(y, return_inverse=True)[1]
        calibrator = SigmoidCalibrator.from_scores(estimator.decision_function(features), labels, None)
    save_model(Model.from_estimator(preparation, estimator, calibrator=calibrator), "model.npz")
    return load_model("model.npz")


def predict_from_csv_text(content):
    Path("new.csv").write_text(content)
    write_predictions("model.npz", "new.csv", Path("out.csv"))
    with Path("out.csv").open(newline="") as file:
        return list(csv.reader(file))


def test_command_prints_identifiers_predictions_and_probabilities():
    model = train_model(DATA_FRAME)
    result = CliRunner().invoke(app, ["predict", "model.npz", "train"], catch_exceptions=False)
    output = pd.read_csv(io.StringIO(result.stdout), dtype={"id": str})
    assert list(output) == ["id", "prediction", "probability_=high", "probability_low"]
    assert output["id"].tolist() == DATA_FRAME["id"].tolist()
    assert output["prediction"].tolist() == [name.replace("=", "'=") for name in model.predict(DATA_FRAME)]
    np.testing.assert_array_equal(output.iloc[:, 2:], model.predict_proba(DATA_FRAME))


@pytest.mark.parametrize("row_count", [1, 2, 8, 9, 17])
@pytest.mark.parametrize("has_label", [True, False])
@pytest.mark.parametrize("header", [True, False])
def test_regression_output_equals_model_for_any_row_count(header, has_label, row_count):
    frame = DATA_FRAME[["x", "town"]].assign(price=DATA_FRAME["x"] * 3 + 0.123)[["town", "price", "x"]]
    model, features = train_model(frame, header, label=2), frame.drop(columns="price")[:row_count]
    rows = predict_from_csv_text(
        (frame[:row_count] if has_label else features).to_csv(index=False, header=header)
    )
    assert rows[0] == ["prediction"]
    assert [float(cell) for (cell,) in rows[1:]] == model.predict(features).tolist()


def test_numeric_header_is_recognized_in_every_batch():
    frame = pd.DataFrame({"3": DATA_FRAME["x"], "5": DATA_FRAME["x"] ** 2, "price": DATA_FRAME["x"] * 3})
    model = train_model(frame)
    rows = predict_from_csv_text(frame[["5", "3"]].to_csv(index=False))
    assert [float(cell) for (cell,) in rows[1:]] == model.predict(frame).tolist()


def test_empty_row_has_a_prediction_and_a_warning(capsys):
    model = train_model(DATA_FRAME)
    rows = predict_from_csv_text("x,town\n,\n-2,Oslo\n\n2,Rome\n,\n\n")
    expected = model.predict_proba(
        pd.DataFrame({"x": [None, -2, 2, None], "town": [None, None, "Rome", None]})
    )
    np.testing.assert_array_equal(np.array(rows)[1:, 1:].astype(float), expected)
    np.testing.assert_array_equal(model.predict_proba(read_table("new.csv")), expected)
    stderr = capsys.readouterr().err
    assert "2 of 4 rows, every column" in stderr
    assert "'Oslo'" in stderr


def test_blank_line_is_a_row_in_single_column_file():
    model = train_model(DATA_FRAME[["x", "kind"]])
    rows = predict_from_csv_text('x\n1\n\n""\n-1\n\n')
    expected = model.predict_proba(np.array([[1], [np.nan], [np.nan], [-1]]))
    np.testing.assert_array_equal(np.array(rows)[1:, 1:].astype(float), expected)


def test_spreadsheet_formulas_are_escaped():
    train_model(DATA_FRAME)
    cells = ["=1+1", "@SUM(A1)", "-2+3", " +A1", "-5", "a;=1", 'a "b"\nc']
    rows = predict_from_csv_text(DATA_FRAME[:7].assign(id=cells).to_csv(index=False))
    assert [row[0] for row in rows[1:]] == ["'=1+1", "'@SUM(A1)", "'-2+3", "'+A1", *cells[4:]]


def test_libsvm_file_and_its_matrix_produce_the_same_predictions():
    X = rng.normal(size=(50, 3)).round(3)
    dump_svmlight_file(X, np.sign(X[:, 0]), "train", zero_based=False)
    model = train_model()
    rows = predict_from_csv_text("# note\n\n" + Path("train").read_text())
    assert [int(row[0]) for row in rows[1:]] == model.predict(X).tolist()
    np.testing.assert_array_equal(
        np.array(rows)[1:, 1:].astype(float), model.predict_proba(load_svmlight_file("train")[0])
    )


def test_dropped_column_is_optional():
    train_model(DATA_FRAME, drop=["town"])
    assert predict_from_csv_text("x\n-3\n")[1][0] == "low"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,town\n1,Rome\n", "'x', which is missing"),
        ("x,town\n" + "1,Rome\n" * 30 + "tall,Rome\n", "'tall'"),
        ("x,town\n" + "1,Rome\n" * 30 + "1", "line 32 has 1 cells"),
        ("x,town\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_failure_preserves_previous_output(tmp_path, capsys, content, message):
    train_model(DATA_FRAME)
    Path("out.csv").write_text("previous")
    with pytest.raises(UserError, match=f"new.csv: .*{message}"):
        predict_from_csv_text(content)
    with pytest.raises(UserError, match=message):
        write_predictions("model.npz", "new.csv")
    assert (Path("out.csv").read_text(), capsys.readouterr().out) == ("previous", "")
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("target", ["train", "model.npz"])
def test_inputs_are_never_overwritten(target):
    train_model(DATA_FRAME)
    Path("link").symlink_to(target)
    with pytest.raises(UserError, match="is an input"):
        write_predictions("model.npz", "train", Path("link"))


@pytest.mark.slow
def test_memory_is_independent_of_row_count(monkeypatch):
    train_model(DATA_FRAME)
    monkeypatch.setattr(model_module, "_MAX_BATCH_ROWS", 1024)
    monkeypatch.setattr(text, "_CHUNK_BYTES", 2**14)
    peak_bytes = []
    for repeat_count in 200, 200, 600, 600:  # One-time allocations, such as JIT code, affect single runs.
        Path("new.csv").write_text(
            "id,x,town,kind\n" + DATA_FRAME.to_csv(index=False, header=False) * repeat_count
        )
        tracemalloc.start()
        write_predictions("model.npz", "new.csv", Path("out.csv"))
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert min(peak_bytes[2:]) < 1.5 * min(peak_bytes[:2])


@pytest.mark.parametrize(("identifier", "has_warning"), [("Total", True), ("Total SA", False)])
def test_total_row_is_scored_with_a_warning(capsys, identifier, has_warning):
    train_model(DATA_FRAME)
    assert len(predict_from_csv_text(f"id,x,town\n1,0.5,Rome\n2,1,Rome\n{identifier},1.5,\n")) == 4
    assert ("labelled as a total" in capsys.readouterr().err) == has_warning
