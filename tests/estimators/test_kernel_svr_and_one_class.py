"""KernelSVR and KernelOneClassSVM, with scikit-learn's estimators as the oracle."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.svm import SVR, OneClassSVM
from sklearn.utils.estimator_checks import check_estimator

from kernelscale import KernelOneClassSVM, KernelSVR, certify

ORACLES = {KernelSVR: SVR, KernelOneClassSVM: OneClassSVM}
parametrize_estimators = pytest.mark.parametrize("estimator", ORACLES)


def make_regression_data(seed=0, row_count=120):
    rng = np.random.default_rng(seed)
    X = rng.normal(1, 1, size=(row_count, 5)) * (rng.random((row_count, 5)) < 0.7)
    return X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 3 + rng.normal(0, 0.2, row_count)


def compute_decisions(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@parametrize_estimators
def test_passes_estimator_checks(estimator):
    # The sample weight checks compare predictions to 1e-7, which the default tol does not guarantee.
    check_estimator(estimator(tol=1e-10))


@parametrize_estimators
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "kernel", ["rbf", "laplacian", "poly", "linear", "sigmoid", "precomputed", rbf_kernel]
)
def test_solution_matches_scikit_learn(estimator, kernel, seed):
    rng, (X, y) = np.random.default_rng(seed), make_regression_data(seed)
    weights = rng.uniform(0.2, 3, len(y)) if seed % 2 else None
    # This sigmoid is nearly linear, so that both solvers converge to the same stationary point.
    parameters = {"kernel": kernel, "gamma": 0.002 if kernel == "sigmoid" else 0.2, "tol": 1e-7}
    parameters |= {"coef0": -0.5 if kernel == "sigmoid" else 1, "degree": 2}
    if estimator is KernelSVR:
        parameters |= {"C": 10 ** rng.uniform(-1, 0.5), "epsilon": rng.uniform(0, 0.3)}
    else:
        parameters |= {"nu": rng.uniform(0.1, 0.8)}
    X = rbf_kernel(X) if kernel == "precomputed" else X
    rows = sparse.csr_array(X) if seed >= 2 and kernel != "precomputed" else X
    model, oracle = estimator(**parameters).fit(rows, y, weights), ORACLES[estimator](**parameters)
    if kernel == "laplacian":
        oracle.set_params(kernel=lambda A, B: laplacian_kernel(A, B, gamma=0.2))
    oracle.fit(X, y, weights)

    certificate = certify(model, rows, y, weights)
    assert certificate.worst_pair <= 1e-7 and abs(certificate.sum_alpha_y) < 1e-9
    assert certificate.dual == pytest.approx(certify(oracle, X, y, weights).dual, rel=1e-6)
    np.testing.assert_allclose(model.intercept_, oracle.intercept_, rtol=1e-4, atol=1e-4)
    expected = compute_decisions(oracle, X)
    np.testing.assert_allclose(
        compute_decisions(model, rows), expected, atol=1e-4 * max(1, abs(expected).max())
    )


def test_one_class_predictions_and_scores_match_scikit_learn():
    X, X_test = make_regression_data()[0], make_regression_data(1)[0]
    model, oracle = (estimator(nu=0.2, tol=1e-7).fit(X) for estimator in (KernelOneClassSVM, OneClassSVM))
    np.testing.assert_array_equal(model.predict(X_test), oracle.predict(X_test))
    np.testing.assert_allclose(model.score_samples(X_test), oracle.score_samples(X_test), atol=1e-4)
    np.testing.assert_allclose(model.offset_, oracle.offset_, atol=1e-4)


@parametrize_estimators
def test_default_tolerance_is_satisfied_with_several_working_sets(estimator):
    X, y = make_regression_data(row_count=3000)
    certificate = certify(estimator().fit(X, y), X, y)
    assert certificate.worst_pair <= 1e-3 and 0 <= certificate.relative_gap < 1e-3


@parametrize_estimators
def test_zero_weight_equals_removed_row(estimator):
    X, y = make_regression_data()
    has_positive_weight = np.arange(len(y)) % 3 > 0
    model = estimator(gamma=0.2, tol=1e-8).fit(X, y, has_positive_weight.astype(float))
    oracle = ORACLES[estimator](gamma=0.2, tol=1e-8).fit(X[has_positive_weight], y[has_positive_weight])
    np.testing.assert_allclose(compute_decisions(model, X), compute_decisions(oracle, X), atol=1e-4)


@pytest.mark.parametrize(
    ("estimator", "parameter_overrides"),
    [
        *(
            (KernelSVR, parameter_overrides)
            for parameter_overrides in ({"C": 0.3}, {"C": 3}, {"epsilon": 0.4})
        ),
        *((KernelOneClassSVM, parameter_overrides) for parameter_overrides in ({"nu": 0.1}, {"nu": 0.9})),
    ],
)
def test_warm_start_converges_to_cold_optimum(estimator, parameter_overrides):
    X, y = make_regression_data()
    model = estimator(warm_start=True, tol=1e-7).fit(X, y)
    cold_iteration_count = model.n_iter_
    assert model.fit(X, y).n_iter_ < cold_iteration_count / 10
    cold_model = clone(model.set_params(**parameter_overrides).fit(X, y)).fit(X, y)
    np.testing.assert_allclose(compute_decisions(model, X), compute_decisions(cold_model, X), atol=1e-5)


@parametrize_estimators
@pytest.mark.parametrize("verbose", [False, True])
def test_verbose_prints_summary(estimator, verbose, capsys):
    model = estimator(verbose=verbose).fit(*make_regression_data())
    output = "".join(capsys.readouterr())
    assert f"{len(model.support_)} support vectors" in output if verbose else not output


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [
        *((KernelOneClassSVM, "nu", value) for value in (0, 1.5, -0.1, np.nan)),
        *((KernelSVR, "epsilon", value) for value in (-0.1, np.nan)),
        (KernelSVR, "C", 0),
    ],
)
def test_invalid_parameter_error_includes_name_and_value(estimator, name, value):
    with pytest.raises(ValueError, match=f"'{name}' parameter.*Got {value}"):
        estimator(**{name: value}).fit(*make_regression_data())


@pytest.mark.parametrize(("value", "text"), [(np.nan, "NaN"), (np.inf, "inf"), ("high", "high")])
def test_invalid_target_is_reported_with_its_value(value, text):
    X, y = make_regression_data()
    with pytest.raises(ValueError, match=text):
        KernelSVR().fit(X, [value, *y[1:]])


@pytest.mark.parametrize("epsilon", [0, 0.1])
def test_constant_target_is_predicted(epsilon):
    X, y = make_regression_data()[0], np.full(120, 7.5)
    model = KernelSVR(epsilon=epsilon).fit(X, y)
    assert len(model.support_) == 0 and certify(model, X, y).relative_gap == 0
    np.testing.assert_allclose(model.predict(X), 7.5)


def test_epsilon_above_target_range_predicts_midrange():
    X, y = make_regression_data()
    model = KernelSVR(epsilon=100).fit(X, y)
    assert len(model.support_) == 0
    np.testing.assert_allclose(model.predict(X), (y.min() + y.max()) / 2)


def test_large_target_offset_only_shifts_intercept():
    X, y = make_regression_data()
    model = KernelSVR(tol=1e-5).fit(X, y + 1e9)
    np.testing.assert_allclose(model.predict(X) - 1e9, SVR(tol=1e-7).fit(X, y).predict(X), atol=1e-3)
    assert abs(certify(model, X, y + 1e9).relative_gap) < 1e-4


@parametrize_estimators
def test_duplicate_rows_with_different_targets_match_scikit_learn(estimator):
    X, y = make_regression_data(row_count=40)
    X, y = np.tile(X, (4, 1)), np.concatenate([y, y, y + 1, y - 0.3])
    model, oracle = (
        estimator_class(tol=1e-7).fit(X, y) for estimator_class in (estimator, ORACLES[estimator])
    )
    assert certify(model, X, y).dual == pytest.approx(certify(oracle, X, y).dual, rel=1e-6)
    np.testing.assert_allclose(compute_decisions(model, X), compute_decisions(oracle, X), atol=1e-4)
