import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVR
from sklearn.utils.estimator_checks import check_estimator

from kernelscale import LinearizedSVR, Nystroem, RandomFeatures, Stack, certify
from kernelscale.estimators.target_statistics import compute_target_statistics
from kernelscale.solvers.primal.plan import ExecutionPlan

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

ABSOLUTE_LOSS, SQUARED_LOSS = LOSSES = "epsilon_insensitive", "squared_epsilon_insensitive"
X, y = make_friedman1(3000, 6, noise=1, random_state=0)
FEATURE_MAP = Nystroem(gamma=1, n_components=40, random_state=0)


def compute_objective(model, features, targets, weights=1.0):
    residuals = np.abs(features @ model.coef_ + model.intercept_ - targets)
    loss = np.maximum(residuals - model.epsilon, 0) ** (1 if model.loss == ABSOLUTE_LOSS else 2)
    intercept = model.intercept_ - getattr(model, "target_offset_", 0)
    penalty = model.coef_ @ model.coef_ + np.sum(intercept / model.intercept_scaling) ** 2
    return penalty / 2 + model.C * np.sum(weights * loss)


@pytest.mark.parametrize("loss", LOSSES)
def test_scikit_learn_contract(loss):
    check_estimator(LinearizedSVR(Nystroem(n_components=150), loss=loss, tol=1e-10), on_skip=None)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("seed", range(6))
def test_fit_matches_linear_svr_on_centred_targets(seed, loss):
    rng = np.random.default_rng(seed)
    rows, targets, weights = X[:300] * (X[:300] > 0.4), y[:300] - 12, rng.integers(4, size=300) / 2
    rows = sparse.csr_array(rows) if seed % 2 else rows
    settings = {
        "C": 10 ** rng.uniform(-1, 0.5),
        "epsilon": [0, 0.3, 3][seed % 3],
        "fit_intercept": seed != 4,
        "intercept_scaling": rng.uniform(0.5, 2),
        "loss": loss,
    }
    model = LinearizedSVR(FEATURE_MAP, tol=1e-10, **settings).fit(rows, targets, weights)
    features, is_weighted = model.features_.transform(rows), weights > 0
    expected = LinearSVR(tol=1e-9, max_iter=10**6, dual=loss == ABSOLUTE_LOSS, random_state=0, **settings)
    mean = np.average(targets, weights=weights) * model.fit_intercept
    expected.fit(features[is_weighted], targets[is_weighted] - mean, weights[is_weighted])
    assert model.objective_[0] == pytest.approx(
        compute_objective(expected, features, targets - mean, weights)
    )
    np.testing.assert_allclose(model.intercept_, expected.intercept_ + mean, atol=2e-3)
    np.testing.assert_allclose(model.predict(rows), expected.predict(features) + mean, atol=2e-3)
    assert model.coef_.shape == expected.coef_.shape


@pytest.mark.parametrize("targets", [y, np.maximum(y - 14, 0)], ids=["continuous", "half zeros"])
def test_squared_loss_without_epsilon_is_ridge(targets):
    model = LinearizedSVR(FEATURE_MAP, C=2, loss=SQUARED_LOSS).fit(X, targets)
    features = np.c_[model.features_.transform(X), np.ones(len(X))]
    expected = (
        Ridge(alpha=1 / 4, fit_intercept=False).fit(features, targets - targets.mean()).predict(features)
    )
    np.testing.assert_allclose(model.predict(X), expected + targets.mean(), atol=5e-3)
    assert model.n_iter_ == 1


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("gamma", "C"), [(1, 1), (0.05, 1), (0.05, 1e4)])
def test_gap_is_certified_at_any_hessian_precision(gamma, C, loss):
    features = clone(FEATURE_MAP).set_params(gamma=gamma)
    model = LinearizedSVR(features, C=C, epsilon=0.5, loss=loss, tol=1e-9).fit(X, y)
    certificate = certify(model, X, y)
    assert certificate.primal == pytest.approx(model.objective_[0], rel=1e-9)
    assert certificate.relative_gap < 1e-4  # the certificate's own dual point is inexact at large C


@pytest.mark.parametrize("tol", [1e-5, 1e-9])
@pytest.mark.parametrize("C", [3e3, 1e5])
def test_ridge_converges_on_nearly_dependent_features(C, tol):
    features = RandomFeatures(gamma=0.1, n_components=100, random_state=0)
    model = LinearizedSVR(features, C=C, loss=SQUARED_LOSS, tol=tol, max_iter=30).fit(X[:, :2], y)
    mapped_rows, centred_targets = model.features_.transform(X[:, :2]), y - y.mean()
    design = np.c_[mapped_rows, np.ones(len(X))]
    weights = Ridge(alpha=1 / (2 * C), fit_intercept=False, solver="svd").fit(design, centred_targets).coef_
    optimum = weights @ weights / 2 + C * np.sum((design @ weights - centred_targets) ** 2)
    assert compute_objective(model, mapped_rows, y) == pytest.approx(optimum, rel=tol)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("scale", [1e-60, 1e-9, 1e9, 1e60])
def test_fit_is_equivariant_to_target_scale(scale, loss):
    expected = LinearizedSVR(FEATURE_MAP, epsilon=1, loss=loss).fit(X, y)
    model = (
        clone(expected).set_params(epsilon=scale, C=scale if loss == ABSOLUTE_LOSS else 1).fit(X, scale * y)
    )
    objective = compute_objective(model, model.features_.transform(X), scale * y)
    assert objective / scale**2 == pytest.approx(expected.objective_[0], rel=2e-5)
    assert model.n_iter_ <= expected.n_iter_ + 5


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("source", ["memory", "memmap", "dask"])
def test_offset_of_1e9_shifts_predictions(source, loss, tmp_path):
    centred_model = LinearizedSVR(FEATURE_MAP, loss=loss).fit(X, y - y.mean())
    rows, targets = X, y - y.mean() + 1e9
    if source == "memmap":
        np.save(tmp_path / "X.npy", X)
        rows = np.load(tmp_path / "X.npy", mmap_mode="r")
    elif source == "dask":
        rows, targets = da.from_array(X), da.from_array(targets, 700)
    model = clone(centred_model).fit(rows, targets)
    np.testing.assert_allclose(model.predict(X) - 1e9, centred_model.predict(X), atol=0.03)
    certificate = certify(model, X, np.asarray(targets))
    assert certificate.primal == pytest.approx(centred_model.objective_[0], rel=2e-5)
    assert certificate.relative_gap < 1e-4


@pytest.mark.parametrize(
    ("source", "signs", "outlier_weight", "settings"),
    [
        ("memory", [1], 1, {}),
        ("memory", [-1], 50, {"epsilon": 0.5}),
        ("memory", [1] * 900, 1, {"C": 0.1}),
        ("memory", [1, -1, 1] * 30, 1, {"C": 100, "fit_intercept": False}),
        ("memmap", [-1] * 5, 0.5, {"epsilon": 0.5, "max_memory": 1}),
        ("dask", [1, 1, -1], 3, {}),
    ],
)
def test_absolute_loss_ignores_outlier_magnitude(source, signs, outlier_weight, settings, tmp_path):
    rows, outlier_count = X, len(signs)
    weights = np.r_[np.full(outlier_count, outlier_weight), np.ones(len(y) - outlier_count)]
    moderate_targets, extreme_targets = (
        np.r_[magnitude * np.array(signs), y[outlier_count:]] for magnitude in (1e3, 1e9)
    )
    expected = LinearizedSVR(FEATURE_MAP, tol=1e-10, **settings).fit(X, moderate_targets, weights)
    if source == "memmap":
        np.save(tmp_path / "X.npy", X)
        rows = np.load(tmp_path / "X.npy", mmap_mode="r")
    elif source == "dask":
        rows, extreme_targets = da.from_array(X), da.from_array(extreme_targets, 700)
    model = LinearizedSVR(FEATURE_MAP, **settings).fit(rows, extreme_targets, weights)
    assert model.target_offset_ == pytest.approx(expected.target_offset_)
    np.testing.assert_allclose(model.predict(X), expected.predict(X), atol=0.05)


@pytest.mark.parametrize("outlier", [1e9, -1e300])
@pytest.mark.parametrize(
    "targets",
    [y, np.maximum(y - 16, 0), np.full(len(y), 7.0), np.exp(-200 * X[:, 0] ** 2)],
    ids=["continuous", "mostly zeros", "constant", "mostly near zero"],
)
def test_outlier_produces_same_model_for_any_target_distribution(targets, outlier):
    expected = LinearizedSVR(FEATURE_MAP).fit(X, np.r_[np.copysign(1e3, outlier), targets[1:]])
    model = clone(expected).fit(X, np.r_[outlier, targets[1:]])
    np.testing.assert_allclose(model.predict(X), expected.predict(X), atol=1e-6)


@pytest.mark.parametrize("epsilon", [0, 0.5])
def test_squared_loss_converges_with_outlier(epsilon):
    targets = np.r_[1e9, y[1:]]
    model = LinearizedSVR(FEATURE_MAP, epsilon=epsilon, loss=SQUARED_LOSS).fit(X, targets)
    features = np.c_[model.features_.transform(X), np.ones(len(X))]
    expected = Ridge(alpha=0.5, fit_intercept=False).fit(features, targets).predict(features)
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-2 * expected.std())


@pytest.mark.parametrize("convert", [np.asarray, da.from_array])
def test_target_statistics_ignore_rows_of_zero_weight(convert):
    targets, weights = np.full(2_000_000, 1e9), np.zeros(2_000_000)
    targets[:3], weights[:3] = [1, 2, 6], 1
    assert compute_target_statistics(convert(targets), convert(weights), True, 10.0) == (3, 2, 3)


@pytest.mark.parametrize("loss", LOSSES)
def test_offset_of_1e9_converges_without_intercept(loss):
    model = LinearizedSVR(FEATURE_MAP, loss=loss, fit_intercept=False).fit(X, y + 1e9)
    features = model.features_.transform(X)
    if loss == ABSOLUTE_LOSS:  # every residual is positive, so every dual variable is C
        expected = features.sum(axis=0)
    else:
        expected = Ridge(alpha=0.5, fit_intercept=False).fit(features, y + 1e9).coef_
    np.testing.assert_allclose(model.predict(X), features @ expected, rtol=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("value", [0, 0.1, -7])
def test_constant_target_is_predicted(value, loss):
    model = LinearizedSVR(FEATURE_MAP, C=10, loss=loss).fit(X, np.full(len(X), value))
    np.testing.assert_allclose(model.predict(X), value, rtol=1e-12)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("max_memory", [1e-3, 1500])
def test_epsilon_above_target_range_produces_constant_model(max_memory, loss):
    model = LinearizedSVR(FEATURE_MAP, epsilon=1000, loss=loss, max_memory=max_memory).fit(X, y)
    assert model.predict(X) == pytest.approx(y.mean()) and model.objective_[0] == 0


@pytest.mark.parametrize(("loss", "expected"), [(ABSOLUTE_LOSS, [1, 6]), (SQUARED_LOSS, [3, 5])])
def test_repeated_rows_produce_median_or_mean(loss, expected):
    rows, targets = np.repeat([[0.0], [2.0]], 3, axis=0), [0, 1, 8, 2, 6, 7]
    model = LinearizedSVR(C=1e4, loss=loss, tol=1e-9).fit(rows, targets)
    np.testing.assert_allclose(model.predict([[0], [2]]), expected, atol=1e-3)


@pytest.mark.parametrize("loss", LOSSES)
def test_objective_is_independent_of_input_container(loss, tmp_path):
    model = LinearizedSVR(FEATURE_MAP, epsilon=2, loss=loss)
    expected = model.fit(X, y).objective_
    np.save(tmp_path / "X.npy", X)
    memmap_model = clone(model).set_params(max_memory=1).fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y)
    np.testing.assert_allclose(memmap_model.objective_, expected, rtol=2e-5)
    rows = da.from_array(X, (1500, 6))
    model.fit(rows, da.from_array(y, 700))
    np.testing.assert_allclose(model.objective_, expected, rtol=2e-5)
    np.testing.assert_allclose(model.predict(rows).compute(), model.predict(X))


@pytest.mark.parametrize("convert", [np.asarray, da.from_array])
@pytest.mark.parametrize(
    ("targets", "message"),
    [
        (np.array([1, np.nan, 2]), "y.* contains NaN"),
        (np.array([1, np.inf, 2]), "y.* contains inf"),
        (np.array(["1", "high", "2"]), "y must be numeric.*high"),
        (np.array([1, np.nan, 2], object), "y.* contains NaN"),
        (np.array([1, pd.NA, 2], object), "y must be numeric.*NAType"),
        (np.array([1, 1j, 2]), "(?i)complex"),
    ],
)
def test_invalid_target_is_rejected(targets, message, convert):
    with pytest.raises(ValueError, match=message):
        LinearizedSVR().fit(convert(X[:3]), targets)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epsilon": -0.5}, r"'epsilon'.*-0\.5"),
        ({"loss": "hinge"}, "'loss'.*'hinge'"),
        ({"features": Stack([Nystroem(landmarks="support")])}, '"support" needs class labels'),
    ],
)
def test_invalid_parameter_is_rejected(settings, message):
    with pytest.raises(ValueError, match=message):
        LinearizedSVR(**settings).fit(X, y.round())


def test_support_landmarks_reject_continuous_target():
    with pytest.raises(ValueError, match="y is continuous"):
        Nystroem(landmarks="support").fit(X, y)


@pytest.mark.parametrize("tol", [1e-5, 1e-12])
def test_least_squares_with_sampled_hessian_matches_ridge(tol, monkeypatch):
    monkeypatch.setattr(ExecutionPlan, "should_sample_hessian", lambda *_: True)
    monkeypatch.setattr(ExecutionPlan, "estimate_hessian_cost", lambda *_: np.inf)
    weights = np.random.default_rng(0).integers(4, size=len(y))
    model = LinearizedSVR(FEATURE_MAP, loss=SQUARED_LOSS, fit_intercept=False, tol=tol).fit(X, y, weights)
    features = model.features_.transform(X)
    ridge = Ridge(alpha=0.5, fit_intercept=False).fit(features, y, weights)
    expected = ridge.coef_ @ ridge.coef_ / 2 + weights @ (ridge.predict(features) - y) ** 2
    assert model.n_iter_ > 1
    assert compute_objective(model, features, y, weights) == pytest.approx(expected, rel=tol)
