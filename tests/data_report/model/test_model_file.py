"""A loaded model's predictions match those of its source estimator, which is the test oracle."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.svm import SVC, LinearSVC

from kernelscale import (
    KernelSVC,
    KernelSVR,
    LinearizedSVC,
    LinearizedSVR,
    Nystroem,
    RandomFeatures,
    load_model,
)
from kernelscale.data.files import read_table
from kernelscale.data.preparation import Preparation
from kernelscale.data_report.model.model import Model
from kernelscale.data_report.model.model_file import save_model
from kernelscale.model_selection.calibration import SigmoidCalibrator
from kernelscale.utils.errors import UserError

rng = np.random.default_rng(0)
DATA_FRAME = pd.DataFrame(
    {
        "client": [f"secret-{index}" for index in range(120)],
        "size": np.where(rng.random(120) < 0.1, np.nan, rng.normal(size=120).round(3)),
        "count": rng.integers(9, size=120),
        "town": rng.choice(["Paris", "Orléans", "01"], 120),
        "is_new": rng.random(120) < 0.5,
    }
)
TARGET = (
    DATA_FRAME["size"].fillna(0).to_numpy()
    + (DATA_FRAME["town"] == "Paris").to_numpy()
    + rng.normal(size=120)
)
CLASS_INDICES = {
    class_count: TARGET.argsort().argsort() ** 2 * class_count // 120**2 for class_count in (2, 4)
}
NYSTROEM, RANDOM_FEATURES = (
    Nystroem(n_components=20, random_state=0),
    RandomFeatures(n_components=20, random_state=0),
)
CLASSIFIERS = [
    KernelSVC(),
    KernelSVC(kernel="poly", coef0=1, break_ties=True),
    *(LinearizedSVC(features) for features in (NYSTROEM, RANDOM_FEATURES, "passthrough")),
    LinearSVC(),
]
REGRESSORS = [KernelSVR(), KernelSVR(epsilon=100), LinearizedSVR(NYSTROEM), Ridge(), DummyRegressor()]


def save_and_load(tmp_path, preparation, estimator, **options):
    save_model(Model.from_estimator(preparation, estimator, **options), tmp_path / "model.npz")
    return load_model(tmp_path / "model.npz")


def fit_and_load(tmp_path, X, y, estimator, **options):
    preparation = Preparation().fit(X)
    features = preparation.transform(X).astype(float)
    estimator = clone(estimator).fit(features, y)
    return save_and_load(tmp_path, preparation, estimator, **options), estimator, features


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=str)
def test_loaded_classifier_matches_estimator(tmp_path, estimator, class_count):
    model, estimator, features = fit_and_load(tmp_path, DATA_FRAME, CLASS_INDICES[class_count], estimator)
    np.testing.assert_allclose(
        model.decision_function(DATA_FRAME), estimator.decision_function(features), atol=1e-9
    )
    np.testing.assert_array_equal(model.predict(DATA_FRAME), estimator.predict(features), strict=True)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(DATA_FRAME), model.predict(DATA_FRAME)
    )


@pytest.mark.parametrize("estimator", REGRESSORS, ids=str)
def test_regressor_round_trip_restores_target_units(tmp_path, estimator):
    model, estimator, features = fit_and_load(
        tmp_path, DATA_FRAME, TARGET, estimator, target_offset=7, target_scale=3
    )
    np.testing.assert_allclose(model.predict(DATA_FRAME), 3 * estimator.predict(features) + 7)
    assert model.predict(DATA_FRAME[:0]).shape == (0,)


@pytest.mark.parametrize("class_count", [2, 4])
def test_constant_classifier_produces_class_frequencies(tmp_path, class_count):
    y = CLASS_INDICES[class_count]
    model = fit_and_load(tmp_path, DATA_FRAME, y, DummyClassifier(strategy="most_frequent"))[0]
    np.testing.assert_allclose(model.predict_proba(DATA_FRAME[:1])[0], np.bincount(y) / 120)
    assert set(model.predict(DATA_FRAME)) == {0}


@pytest.mark.parametrize("classes", [[False, True], [-1, 2**60], np.array(["007", "1.10"], object)], ids=str)
def test_loaded_model_preserves_scales_threshold_calibrator_and_label_type(tmp_path, classes):
    preparation, y, classes = Preparation().fit(DATA_FRAME), CLASS_INDICES[2], np.asarray(classes)
    scales = np.linspace(0.1, 2, len(preparation.feature_columns_))
    features = preparation.transform(DATA_FRAME) * scales
    estimator = KernelSVC().fit(features, y)
    scores = estimator.decision_function(features)
    calibrator = SigmoidCalibrator.from_scores(scores, y, None)
    model = save_and_load(
        tmp_path,
        preparation,
        estimator,
        classes=classes,
        feature_scales=scales,
        calibrator=calibrator,
        threshold=0.3,
        positive_index=0,
    )
    np.testing.assert_array_equal(
        model.predict(DATA_FRAME), classes[(calibrator.predict_proba(scores)[:, 0] < 0.3) * 1], strict=True
    )
    np.testing.assert_allclose(model.predict_proba(DATA_FRAME), calibrator.predict_proba(scores))


def test_input_types_produce_identical_scores(tmp_path):
    model = fit_and_load(tmp_path, DATA_FRAME, TARGET, KernelSVR())[0]
    DATA_FRAME.to_csv(tmp_path / "new.csv", index=False)
    for X in (
        read_table(tmp_path / "new.csv"),
        pl.read_csv(tmp_path / "new.csv"),
        DATA_FRAME.to_numpy(),
        DATA_FRAME.to_numpy().tolist(),
        DATA_FRAME.convert_dtypes(),
        DATA_FRAME.astype({"town": "category"}),
        DATA_FRAME.iloc[:, :0:-1].assign(extra=1),
    ):
        np.testing.assert_array_equal(model.predict(X), model.predict(DATA_FRAME))
    with pytest.raises(UserError, match="'town', which is missing"):
        model.predict(DATA_FRAME.drop(columns="town"))
    with pytest.raises(UserError, match="2-D array"):
        model.predict(np.zeros(5))


@pytest.mark.parametrize(
    "estimator", [KernelSVC(), LinearizedSVC(NYSTROEM), LinearizedSVC(RANDOM_FEATURES)], ids=str
)
def test_loaded_sparse_model_matches_estimator(tmp_path, estimator):
    X = sparse.random_array((120, 600), density=0.02, rng=0, format="csr")
    model, estimator, features = fit_and_load(tmp_path, X, CLASS_INDICES[4], estimator)
    assert sparse.issparse(features)
    np.testing.assert_allclose(model.decision_function(X), estimator.decision_function(features), atol=1e-9)


def test_file_omits_identifier_values_and_loads_without_pickle(tmp_path):
    fit_and_load(tmp_path, DATA_FRAME, TARGET, KernelSVR())
    with np.load(tmp_path / "model.npz", allow_pickle=False) as archive:
        content = b"".join(array.tobytes() for array in archive.values())
    assert b"client" in content
    assert b"secret" not in content


def test_unsupported_estimator_is_rejected(tmp_path):
    with pytest.raises(TypeError, match="cannot store a SVC"):
        fit_and_load(tmp_path, DATA_FRAME, CLASS_INDICES[2], SVC(kernel="linear"))


def encode_json(document):
    return np.frombuffer(json.dumps(document).encode(), np.uint8)


@pytest.mark.parametrize(
    ("array_overrides", "message"),
    [
        ({"kernelscale_model": encode_json({"format_version": 99})}, "format 99, newer than format"),
        ({"kernelscale_model": encode_json({"format_version": 1})}, "corrupt"),
        ({"kernelscale_model": None}, "not a kernelscale model file"),
        ({"function.vectors": None}, "corrupt.*function.vectors"),
        ({"function.vectors": np.zeros((3, 2))}, "corrupt.*shape"),
        ({"function.intercepts": np.array([np.nan])}, "corrupt"),
        ({"function.intercepts": np.array([print], object)}, "corrupt.*pickle"),
        ({"columns.numeric_indices": np.array([1, 99])}, "corrupt.*out of range"),
    ],
)
def test_invalid_file_error_includes_path_and_cause(tmp_path, array_overrides, message):
    fit_and_load(tmp_path, DATA_FRAME, TARGET, KernelSVR())
    with np.load(tmp_path / "model.npz") as archive:
        arrays = {
            name: array for name, array in (dict(archive) | array_overrides).items() if array is not None
        }
    np.savez(tmp_path / "edited.npz", **arrays)
    with pytest.raises(UserError, match=f"edited.npz: .*{message}"):
        load_model(tmp_path / "edited.npz")


def test_corrupt_file_is_rejected_or_predictions_are_unchanged(tmp_path):
    expected = fit_and_load(tmp_path, DATA_FRAME, TARGET, Ridge(), feature_scales=np.full(8, 2.0))[0].predict(
        DATA_FRAME
    )
    content, path = (tmp_path / "model.npz").read_bytes(), tmp_path / "corrupt.npz"
    messages = []
    for index in range(0, len(content), 13):
        path.write_bytes(
            content[:index] + (bytes([content[index] ^ 1]) + content[index + 1 :]) * (index % 5 > 0)
        )
        try:
            np.testing.assert_array_equal(load_model(path).predict(DATA_FRAME), expected)
        except UserError as error:
            messages.append(str(error))
    assert len(messages) > len(content) / 26
    assert all(message.startswith(str(path)) and "\n" not in message for message in messages)


@pytest.mark.parametrize("kind", ["linear", "kernel", "cosine", "one_vs_one"])
def test_committed_format_1_file_reproduces_stored_predictions(kind):
    """The files contain synthetic data. They represent users' existing files, so never regenerate them."""
    directory = Path(__file__).with_name("format_1")
    model, expected = load_model(directory / f"{kind}.npz"), pd.read_csv(directory / "expected.csv")
    assert model.predict(expected).tolist() == pytest.approx(expected[kind].tolist())
    if model.task == "classification":
        np.testing.assert_allclose(model.predict_proba(expected)[:, 0], expected[f"{kind}_probability"], 1e-6)
