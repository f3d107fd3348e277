"""Input that is not a numeric array in memory, modified attributes, and process limits."""

import os
import subprocess
import sys

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC

from kernelscale import LinearizedSVC, LinearizedSVR, Nystroem, RandomFeatures
from kernelscale.solvers.primal.hessian import Hessian

X = np.random.default_rng(0).normal(size=(300, 3))
y = (X[:, 0] > 0) + (X[:, 1] > 0.5).astype(int)
TEXT_LABELS = np.array(["b", "c", "a"], object)[y]
MODEL = LinearizedSVC(Nystroem(n_components=20), tol=1e-10, random_state=0)
FRAME = pd.DataFrame(
    {"size": np.where(X[:, 2] > 1, np.nan, X[:, 0]), "color": np.where(X[:, 1] > 0.5, "red", "blue")},
    index=np.arange(300)[::-1],
)


@pytest.mark.parametrize(
    ("transformer", "data"),
    [
        (ColumnTransformer([("a", SimpleImputer(), ["size"]), ("b", OneHotEncoder(), ["color"])]), FRAME),
        (
            CountVectorizer(),
            [f"{color} size{round(size)}" for color, size in zip(FRAME.color, X[:, 0], strict=True)],
        ),
        (SimpleImputer(), np.where(X > 1.5, np.nan, X)),
    ],
    ids=["data frame", "text", "missing values"],
)
def test_external_transformer_receives_unconverted_input(transformer, data):
    model = LinearizedSVC(transformer, tol=1e-12).fit(data, y)
    expected = make_pipeline(clone(transformer), LinearSVC(dual=False, tol=1e-10)).fit(data, y)
    np.testing.assert_allclose(model.decision_function(data), expected.decision_function(data), atol=1e-4)


def test_predict_rejects_nan_from_external_transformer():
    model = LinearizedSVC(FunctionTransformer()).fit(X, y)
    with pytest.raises(ValueError, match=r"features.transform\(X\) contains NaN"):
        model.predict(X * np.nan)


@pytest.mark.parametrize(
    "make_labels",
    [
        lambda: TEXT_LABELS,
        lambda: list(TEXT_LABELS),
        lambda: pd.Series(TEXT_LABELS, dtype="string"),
        lambda: pd.Series(TEXT_LABELS, dtype="category"),
        lambda: da.from_array(TEXT_LABELS, chunks=70),
        lambda: da.from_array(TEXT_LABELS, chunks=70).map_blocks(pd.Categorical, meta=TEXT_LABELS[:0]),
    ],
    ids=["object", "list", "string", "category", "dask object", "dask category"],
)
def test_dask_input_accepts_text_labels(make_labels):
    dask_X = da.from_array(X, chunks=(100, 2))
    model, expected = clone(MODEL).fit(dask_X, make_labels()), clone(MODEL).fit(X, TEXT_LABELS)
    np.testing.assert_allclose(model.objective_, expected.objective_)
    assert list(model.predict(dask_X).compute()) == list(expected.predict(X))


@pytest.mark.parametrize("missing_value", [None, np.nan, pd.NA])
def test_dask_input_rejects_missing_labels(missing_value):
    labels = TEXT_LABELS.copy()
    labels[150] = missing_value
    with pytest.raises(ValueError, match=r"missing labels|NaN"):
        clone(MODEL).fit(da.from_array(X, chunks=100), labels)


@pytest.mark.parametrize("meta", [None, np.empty((0, 0))], ids=["declared", "undeclared"])
def test_dask_input_rejects_sparse_chunks(meta):
    with pytest.raises(ValueError, match="sparse chunks"):
        clone(MODEL).fit(da.from_array(X, chunks=100).map_blocks(sparse.csr_matrix, meta=meta), y)


@pytest.mark.parametrize("sample_weight", [None, np.arange(300) % 3])
@pytest.mark.parametrize(
    "feature_map",
    [Nystroem(n_components=20), Nystroem(n_components=9, landmarks="support"), RandomFeatures()],
)
def test_feature_map_never_materializes_dask_input(feature_map, sample_weight, monkeypatch):
    expected = clone(feature_map).set_params(random_state=0).fit(X, TEXT_LABELS, sample_weight).transform(X)
    dask_X, convert_to_numpy = da.from_array(np.r_[X, X], chunks=(100, 2)), da.Array.__array__

    def convert_unless_full_input(array, *arguments, **options):
        assert array.shape != dask_X.shape
        return convert_to_numpy(array, *arguments, **options)

    monkeypatch.setattr(da.Array, "__array__", convert_unless_full_input)
    # The second copy of X has weight zero, so that even the largest sample is smaller than the input.
    weights = np.r_[np.ones(300) if sample_weight is None else sample_weight, np.zeros(300)]
    fitted_map = (
        clone(feature_map).set_params(random_state=0).fit(dask_X, np.r_[TEXT_LABELS, TEXT_LABELS], weights)
    )
    features = fitted_map.transform(dask_X)
    assert isinstance(features, da.Array)
    np.testing.assert_allclose(features.compute()[:300], expected, atol=1e-8)


def test_modified_coefficients_change_decision_values():
    model = clone(MODEL).fit(X, y)
    features = model.features_.transform(X)
    model.coef_[:, ::2] = 0
    np.testing.assert_allclose(model.decision_function(X), features @ model.coef_.T + model.intercept_)
    model.coef_, model.intercept_ = np.ones((3, 20)), np.arange(3.0)
    np.testing.assert_allclose(model.decision_function(X), features.sum(axis=1)[:, None] + np.arange(3))
    model.coef_ = np.ones((3, 19))
    with pytest.raises(ValueError, match=r"coef_ must have shape \(3, 20\)"):
        model.predict(X)


def test_memory_check_uses_container_limit(monkeypatch):
    monkeypatch.setattr("kernelscale.utils.resources.get_memory_limit", lambda: 10**6)
    with pytest.raises(MemoryError, match="300 landmarks"):
        LinearizedSVC().fit(X, y)


FORK_SCRIPT = """
import multiprocessing, sys
import numpy as np
from kernelscale import LinearizedSVC, LinearizedSVR, Nystroem

X = np.random.default_rng(0).normal(size=(3000, 4))
model = LinearizedSVC(Nystroem(n_components=20, landmarks="kmeans")).fit(X, X[:, 0] > 0)
assert "dask" not in sys.modules
child = multiprocessing.get_context("fork").Process(target=model.fit, args=(X, X[:, 0] > 0), daemon=True)
child.start()
child.join(20)
sys.exit(child.exitcode != 0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_kmeans_landmarks_terminate_in_forked_child():
    subprocess.run([sys.executable, "-c", FORK_SCRIPT], env=os.environ | {"OMP_NUM_THREADS": "2"}, check=True)


@pytest.mark.parametrize("max_memory", [1e-3, 1500])
@pytest.mark.parametrize(
    "model",
    [
        LinearizedSVC(class_weight="balanced"),
        LinearizedSVC(loss="hinge"),
        LinearizedSVR(loss="squared_epsilon_insensitive"),
        LinearizedSVR(epsilon=0.3),
    ],
)
def test_sparse_passthrough_matches_dense(model, max_memory):
    rng = np.random.default_rng(0)
    # Integer values, with repeated and unsorted columns.
    columns, row_starts = rng.integers(40, size=1200), np.arange(0, 1201, 4)
    rows = sparse.csr_matrix((rng.integers(3, size=1200), columns, row_starts), shape=(300, 40))
    targets, weights = np.digitize(rows @ rng.normal(size=40), [-1, 1]), rng.integers(3, size=300)
    model = clone(model).set_params(features="passthrough", intercept_scaling=2, tol=1e-10)
    expected = clone(model).fit(rows.toarray(), targets, weights)
    model.set_params(max_memory=max_memory).fit(rows, targets, weights)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-3)
    assert model.score(rows, targets) == pytest.approx(model.score(rows.toarray(), targets))


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("row_count", [40, 300])
def test_hinge_with_more_columns_than_rows_matches_liblinear_without_a_hessian(
    monkeypatch, row_count, is_sparse
):
    rng = np.random.default_rng(0)
    rows = sparse.random_array((row_count, 900), density=0.02, rng=rng).toarray()
    labels, weights = np.digitize(rows @ rng.normal(size=900), [-1, 1]), rng.integers(1, 4, size=row_count)
    expected = LinearSVC(loss="hinge", intercept_scaling=2, tol=1e-10, max_iter=10**6).fit(
        rows, labels, weights
    )
    monkeypatch.delattr(Hessian, "factorize_matrix")
    model = LinearizedSVC("passthrough", loss="hinge", intercept_scaling=2, tol=1e-10)
    model.fit(sparse.csr_array(rows) if is_sparse else rows, labels, weights)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-4)
    np.testing.assert_allclose(model.intercept_, expected.intercept_, atol=1e-4)
