import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, make_classification, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import RBFSampler
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.features.nystroem import Nystroem
from kernelscale.features.random_features import RandomFeatures
from kernelscale.features.stack import Stack

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

X_MOONS, Y_MOONS = make_moons(3000, noise=0.25, random_state=0)
X, y = make_classification(2500, 8, n_informative=5, n_classes=3, weights=[0.1, 0.3], random_state=0)
SMALL_FEATURE_MAP = Nystroem(n_components=50, random_state=0)


def compute_features(model, rows):
    return rows if model.features == "passthrough" else model.features_.transform(rows)


def compute_objective(model, features, labels, weights=1.0):
    """LinearSVC's objective for each one-vs-rest problem, from the public attributes of `model`."""
    is_binary = len(model.classes_) == 2
    is_positive = labels[:, None] == model.classes_[is_binary:]
    class_weight = getattr(model, "class_weight_", np.ones(len(model.classes_)))
    cost = model.C * np.where(is_positive, class_weight[is_binary:], class_weight[0] if is_binary else 1)
    slack = np.maximum(1 - (2 * is_positive - 1) * (features @ model.coef_.T + model.intercept_), 0)
    loss = np.c_[weights] * cost * slack ** (1 if model.loss == "hinge" else 2)
    return ((model.coef_**2).sum(axis=1) + (model.intercept_ / model.intercept_scaling) ** 2) / 2 + loss.sum(
        0
    )


def compute_relative_newton_decrement(model, rows, labels):
    """The Newton decrement over the objective. Unlike the gap's, its rounding error does not grow with C."""
    features, sign = np.c_[compute_features(model, rows), np.ones(len(rows))], 2 * labels - 1
    weights = np.r_[model.coef_[0], model.intercept_]
    violation = np.maximum(1 - sign * (features @ weights), 0)
    gradient = weights - 2 * model.C * sign * violation @ features
    hessian = np.eye(len(weights)) + 2 * model.C * (features.T * (violation > 0)) @ features
    decrement = gradient @ np.linalg.solve(hessian, gradient) / 2
    return decrement / compute_objective(model, features[:, :-1], labels)[0]


@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
def test_scikit_learn_contract(loss):
    check_estimator(LinearizedSVC(Nystroem(n_components=60), loss=loss), on_skip=None)


@pytest.mark.parametrize(
    "features",
    [
        SMALL_FEATURE_MAP,
        Nystroem("laplacian", n_components=60, rank=45),
        RandomFeatures(n_components=50),
        Stack([SMALL_FEATURE_MAP, RandomFeatures("laplacian", n_components=20)]),
        RBFSampler(gamma=0.05, n_components=50, random_state=0),
        "passthrough",
    ],
    ids=["nystroem", "truncated", "random", "stack", "external", "passthrough"],
)
@pytest.mark.parametrize("labels", [y, y == 1], ids=["three classes", "two classes"])
def test_objective_matches_liblinear(features, labels):
    model = LinearizedSVC(features, C=3, random_state=0).fit(X, labels)
    mapped_rows = compute_features(model, X)
    reference = LinearSVC(C=3, dual=False, tol=1e-9).fit(mapped_rows, labels)
    np.testing.assert_allclose(
        compute_objective(model, mapped_rows, labels),
        compute_objective(reference, mapped_rows, labels),
        rtol=1e-5,
    )
    np.testing.assert_allclose(model.objective_, compute_objective(model, mapped_rows, labels), rtol=1e-5)
    scores = (mapped_rows @ model.coef_.T + model.intercept_).squeeze()
    np.testing.assert_allclose(model.decision_function(X), scores, atol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {"class_weight": "balanced"},
        {"class_weight": {0: 5, 1: 0.5}},
        {"fit_intercept": False},
        {"intercept_scaling": 10},
    ],
    ids=str,
)
@pytest.mark.parametrize("labels", [y, (y == 0) * 1], ids=["three classes", "two classes"])
def test_options_and_sample_weight_match_linear_svc(options, labels):
    weights = np.random.default_rng(0).integers(4, size=len(y)) / 2
    model = LinearizedSVC(SMALL_FEATURE_MAP, tol=1e-12, **options).fit(X, labels, weights)
    reference = LinearSVC(dual=False, tol=1e-10, **options).fit(compute_features(model, X), labels, weights)
    np.testing.assert_allclose(model.coef_, reference.coef_, atol=1e-3)
    np.testing.assert_allclose(model.intercept_, reference.intercept_, atol=1e-3)


def test_hinge_objective_matches_liblinear():
    model = LinearizedSVC(SMALL_FEATURE_MAP, loss="hinge").fit(X, y)
    mapped_rows = compute_features(model, X)
    reference = LinearSVC(loss="hinge", tol=1e-7, max_iter=10**6, random_state=0).fit(mapped_rows, y)
    np.testing.assert_allclose(
        compute_objective(model, mapped_rows, y), compute_objective(reference, mapped_rows, y), rtol=1e-5
    )
    assert np.all(model.objective_ - model.gap_ <= compute_objective(reference, mapped_rows, y) * (1 + 1e-12))


@pytest.mark.parametrize(
    ("shift", "C", "expected_objective"),
    [
        (0, 1, 431.46655),
        (10_000, 1, 431.46655),
        (3000 * (np.arange(3000)[:, None] >= 1500), 1, 445.29282),
        (0, 10_000, 3_805_313),
    ],
    ids=["moons", "offset", "two distant clusters", "large C"],
)
def test_hinge_objective_matches_libsvm(shift, C, expected_objective):
    """`expected_objective` is LIBSVM's, which differs because it does not penalize the intercept."""
    model = LinearizedSVC(Nystroem(gamma=2), C=C, loss="hinge", random_state=0).fit(X_MOONS + shift, Y_MOONS)
    assert model.objective_[0] == pytest.approx(expected_objective, rel=5e-5)


def make_outlier_rows():
    rows = X_MOONS.copy()
    rows[::500] *= 1e7
    return rows


@pytest.mark.parametrize(
    ("rows", "labels", "features", "C"),
    [
        (X_MOONS + 1e4, Y_MOONS, Nystroem(gamma=2, n_components=40), 1),
        (X_MOONS + 1e4, Y_MOONS, RandomFeatures("laplacian", gamma=2, n_components=60), 1),
        (X_MOONS, Y_MOONS, Nystroem(gamma=2, n_components=200), 1e6),
        (X_MOONS, Y_MOONS, Nystroem(gamma=1e-3, n_components=100), 100),
        (make_outlier_rows(), Y_MOONS, Nystroem(gamma=2, landmarks=make_outlier_rows()[::50]), 1),
        (X_MOONS * [1e5, 1e-2] + [1e6, 0], Y_MOONS, "passthrough", 1),
        (*load_breast_cancer(return_X_y=True), Nystroem(), 1000),
        (np.tile(X_MOONS[:20], (2, 1)), np.r_[Y_MOONS[:20], 1 - Y_MOONS[:20]], Nystroem(), 1),
        (np.ones((10, 3)), np.arange(10) % 3 // 2, Nystroem(), 1),
        (np.array([[0.0], [1.0]]), np.array([0, 1]), Nystroem(), 1),
    ],
)
def test_fit_converges_on_ill_conditioned_input(rows, labels, features, C):
    model = LinearizedSVC(features, C=C, random_state=0).fit(rows, labels)
    precise_model = clone(model).set_params(tol=1e-9).fit(rows, labels)
    assert compute_relative_newton_decrement(precise_model, rows, labels) < 1e-8
    assert compute_objective(model, compute_features(model, rows), labels) == pytest.approx(
        precise_model.objective_, rel=1e-5
    )


def test_predictions_are_scale_invariant():
    def fit_and_predict(factor, gamma):
        features = Nystroem(gamma=gamma, n_components=30, random_state=0)
        return LinearizedSVC(features).fit(X_MOONS * factor, Y_MOONS).predict(X_MOONS * factor)

    assert np.array_equal(fit_and_predict(1, 2), fit_and_predict(10, 0.02))
    assert np.array_equal(fit_and_predict(1e-9, "scale"), fit_and_predict(1e9, "scale"))


def test_input_containers_are_equivalent_and_unmodified():
    rows = X.astype(np.float32).astype(float)
    rows.flags.writeable = False
    string_labels = np.array(["pear", "apple", "fig"])[y]
    model = LinearizedSVC(SMALL_FEATURE_MAP, tol=1e-10).fit(rows, string_labels)
    assert list(model.classes_) == ["apple", "fig", "pear"] and model.score(rows, string_labels) > 0.75
    expected = model.decision_function(rows)
    np.testing.assert_allclose(model.decision_function(rows[7:8])[0], expected[7], atol=1e-12)
    for convert in (np.float32, np.asfortranarray, sparse.csr_array, sparse.coo_matrix, pd.DataFrame):
        converted_rows = convert(rows)
        np.testing.assert_allclose(
            clone(model).fit(converted_rows, string_labels).decision_function(converted_rows),
            expected,
            atol=1e-6,
        )
        assert np.array_equal(
            converted_rows.toarray() if sparse.issparse(converted_rows) else converted_rows, rows
        )


def test_fit_accepts_high_dimensional_sparse_input():
    sparse_X = sparse.random_array((300, 10**6), density=2e-5, rng=0, format="csr")
    assert LinearizedSVC(C=100, random_state=0).fit(sparse_X, y[:300]).score(sparse_X, y[:300]) == 1
    with pytest.raises(MemoryError, match="1,000,000 features"):
        LinearizedSVC("passthrough").fit(sparse_X, y[:300])


def test_concurrent_and_pickled_fits_are_identical():
    model, thread_limits = LinearizedSVC(Nystroem(n_components=200), random_state=0), threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        first_model, second_model = pool.map(lambda _: clone(model).fit(X, y), range(2))
    assert threadpool_info() == thread_limits
    assert np.array_equal(
        pickle.loads(pickle.dumps(first_model)).decision_function(X), second_model.decision_function(X)
    )
    with threadpool_limits(1):
        np.testing.assert_allclose(model.fit(X, y).objective_, first_model.objective_, rtol=1e-5)


@pytest.mark.slow
def test_grid_search_in_two_processes():
    search = GridSearchCV(LinearizedSVC(SMALL_FEATURE_MAP), {"features__gamma": [1e-4, 2]}, cv=2, n_jobs=2)
    assert search.fit(X_MOONS, Y_MOONS).best_params_ == {"features__gamma": 2}


@pytest.mark.filterwarnings("ignore:overflow")
def test_fit_raises_on_overflow():
    with pytest.raises(ValueError, match="too large"):
        LinearizedSVC("passthrough").fit(X * 1e200, y)


def test_fit_warns_at_max_iter():
    with pytest.warns(ConvergenceWarning, match="Increase max_iter"):
        assert LinearizedSVC(SMALL_FEATURE_MAP, C=100, max_iter=2).fit(X, y).n_iter_ == 2


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (X * np.nan, y, "NaN"),
        (X + np.inf, y, "infinity"),
        (X, 0 * y, "one class"),
        (X[:0], y[:0], "0 sample"),
    ],
)
def test_fit_rejects_invalid_input(rows, labels, message):
    with pytest.raises(ValueError, match=message):
        LinearizedSVC().fit(rows, labels)
