"""Ill-conditioned and degenerate inputs. The oracles are LIBSVM and the duality gap."""

import _thread
import signal
import threading
import time
import tracemalloc
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_wine, make_classification, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.svm import SVC

from kernelscale.estimators.certificate import certify
from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.solvers.dual.problem import Optimizations
from kernelscale.utils.deadline import DeadlineExceeded, limit_time

pytestmark = pytest.mark.filterwarnings("error")
X, y = make_moons(3000, noise=0.25, random_state=0)


def fit_and_certify(X, y, sample_weight=None, estimator=KernelSVC, **parameters):
    model = estimator(**parameters).fit(X, y, sample_weight)
    certificate = certify(model, X, y, sample_weight)
    assert certificate.worst_pair <= model.tol and certificate.kkt_worst <= model.tol
    assert abs(certificate.sum_alpha_y) <= 1e-11 * certificate.sum_alpha
    return model, certificate


def assert_objective_matches_libsvm(X, y, sample_weight=None, **parameters):
    _, certificate = fit_and_certify(X, y, sample_weight, **parameters)
    reference = certify(SVC(**parameters).fit(X, y, sample_weight), X, y, sample_weight)
    assert certificate.dual >= reference.dual * (1 - 1e-5)


def test_moons_dual_objective_matches_reference():
    assert fit_and_certify(X, y, gamma=2)[1].dual == pytest.approx(431.46655, abs=5e-5)


@pytest.mark.parametrize("offset", [1e4, 1e8])
def test_fit_is_translation_invariant(offset):
    unshifted_model, _ = fit_and_certify(X, y, gamma=2)
    shifted_model, certificate = fit_and_certify(X + offset, y, gamma=2)
    assert certificate.dual == pytest.approx(431.46655, abs=5e-5)
    np.testing.assert_allclose(
        shifted_model.decision_function(X + offset), unshifted_model.decision_function(X), atol=2e-3
    )
    np.testing.assert_array_equal(shifted_model.predict(X + offset), unshifted_model.predict(X))


@pytest.mark.parametrize("offset", [3e3, 3e7])
def test_distant_clusters_converge(offset):
    X_shifted = X + offset * (np.arange(3000) >= 1500)[:, None]
    model, certificate = fit_and_certify(X_shifted, y, gamma=2)
    assert certificate.dual == pytest.approx(445.29282, abs=1e-4)
    np.testing.assert_array_equal(model.predict(X_shifted), model.decision_function(X_shifted) > 0)


def test_large_C_converges():
    assert fit_and_certify(X, y, gamma=2, C=1e4)[1].dual >= 3_805_313


def test_infinite_C_produces_hard_margin():
    X_separable, labels = make_moons(600, noise=0.05, random_state=0)
    model, _ = fit_and_certify(X_separable, labels, gamma=2, C=np.inf)
    assert np.min((2 * labels - 1) * model.decision_function(X_separable)) > 0.999


@pytest.mark.parametrize("parameters", [{}, {"gamma": 1e-3, "C": 100}, {"kernel": "linear", "C": 0.1}])
@pytest.mark.parametrize("load_dataset", [load_breast_cancer, load_wine])
def test_objective_matches_libsvm_on_unscaled_columns(load_dataset, parameters):
    assert_objective_matches_libsvm(*load_dataset(return_X_y=True), **parameters)


def test_newton_steps_bound_iterations_on_unscaled_columns():
    model, certificate = fit_and_certify(*load_breast_cancer(return_X_y=True), kernel="linear", C=100)
    assert model.n_iter_[0] < 200_000 and certificate.relative_gap < 1e-3


@pytest.mark.parametrize("outlier_scale", [1e3, 1e6, 1e30])
@pytest.mark.parametrize("gamma", [2, "scale"])
def test_rbf_fit_satisfies_tol_with_outliers(outlier_scale, gamma):
    X_outliers = X.copy()
    X_outliers[:3] *= outlier_scale
    if outlier_scale < 1e30:
        assert_objective_matches_libsvm(X_outliers[:1500], y[:1500], gamma=gamma)
    model, _ = fit_and_certify(X_outliers, y, gamma=gamma)
    np.testing.assert_array_equal(model.predict(X_outliers), model.decision_function(X_outliers) >= 0)


@pytest.mark.parametrize(("kernel", "outlier_scale"), [("linear", 1e4), ("poly", 30)])
@pytest.mark.parametrize("is_mislabelled", [False, True])
def test_dot_product_fit_satisfies_tol_with_outliers(kernel, outlier_scale, is_mislabelled):
    X_outliers, labels = X[:1000].copy(), y[:1000].copy()
    X_outliers[:3] *= outlier_scale
    labels[:3] ^= is_mislabelled
    fit_and_certify(X_outliers, labels, kernel=kernel, gamma=1)


@pytest.mark.parametrize("outlier_count", [3, 1000])
def test_fit_warns_when_tol_is_below_rounding_error(outlier_count):
    rows = X[:1000].copy()
    rows[:outlier_count] *= 1e6
    with pytest.warns(ConvergenceWarning, match="increase tol"):
        KernelSVC(kernel="linear").fit(rows, y[:1000])


def test_rescaling_X_and_gamma_preserves_predictions():
    expected = KernelSVC(gamma=2).fit(X, y).predict(X)
    np.testing.assert_array_equal(KernelSVC(gamma=0.02).fit(10 * X, y).predict(10 * X), expected)


@pytest.mark.parametrize("scale", [1e-100, 1e-25, 1e-3, 1e6, 1e25, 1e100])
def test_default_gamma_makes_predictions_scale_invariant(scale):
    model, _ = fit_and_certify(scale * X, y)
    np.testing.assert_array_equal(model.predict(scale * X), KernelSVC().fit(X, y).predict(X))


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (np.tile(X[:300], (4, 1)), np.tile(y[:300], 4)),
        (np.tile(X[:300], (3, 1)), np.r_[y[:300], y[:300], 1 - y[:300]]),
        (np.tile(X[:300], (2, 1)), np.r_[y[:300], 1 - y[:300]]),
        (np.c_[X[:500], np.full(500, 7.0), np.zeros(500)], y[:500]),
        (np.ones((20, 3)), y[:20]),
        (np.zeros((20, 30)), y[:20]),
        (X[:500, :1], y[:500]),
        (X[:2], np.array([0, 1])),
    ],
    ids=[
        "repeated",
        "conflicting labels",
        "opposite duplicates",
        "constant",
        "identical",
        "zero",
        "one feature",
        "two rows",
    ],
)
def test_objective_matches_libsvm_on_degenerate_rows(rows, labels, kernel):
    assert_objective_matches_libsvm(rows, labels, kernel=kernel)


@pytest.mark.parametrize("scale", [1, 1e5])
def test_fit_warns_when_ill_conditioned(scale):
    rows = 1e5 + scale * X[:400]
    with pytest.warns(ConvergenceWarning, match="StandardScaler"):
        model = KernelSVC(kernel="poly", gamma=1).fit(rows, y[:400])
    assert model.fit_status_ == 1 and np.isfinite(model.decision_function(rows)).all()


def test_kernel_overflow_raises():
    with pytest.raises(ValueError, match="overflow"):
        KernelSVC(kernel="poly", gamma=1, degree=40).fit(1e5 * X, y)


def test_fit_warns_and_stops_at_max_iter():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = KernelSVC(max_iter=50).fit(X, y)
    assert model.n_iter_[0] == 50


@pytest.fixture
def default_sigint_handler():
    """A process started in the background ignores Ctrl-C."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.usefixtures("default_sigint_handler")
@pytest.mark.parametrize(("n_samples", "n_classes"), [(100_000, 2), (40_000, 5)])
def test_keyboard_interrupt_stops_fit(n_samples, n_classes):
    KernelSVC(C=1e4).fit(X, y)  # JIT warm-up
    rng = np.random.default_rng(0)
    X_noise, labels = rng.normal(size=(n_samples, 10)), rng.integers(n_classes, size=n_samples)
    timer = threading.Timer(0.3, _thread.interrupt_main)
    start_time = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        KernelSVC(C=1e4).fit(X_noise, labels)
    assert time.monotonic() - start_time < 3  # a full fit takes minutes; 3 s allows for CPU load


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**16),
    n_samples=st.sampled_from([8, 60, 350, 1500]),
    n_features=st.sampled_from([1, 4, 40, 300]),
    n_classes=st.integers(2, 4),
    kernel=st.sampled_from(["rbf", "laplacian", "poly", "linear"]),
    C=st.sampled_from([0.01, 1, 10]),
    container=st.sampled_from([np.asarray, sparse.csr_matrix]),
    is_weighted=st.booleans(),
)
def test_dual_is_within_libsvm_bounds_on_random_problems(
    seed, n_samples, n_features, n_classes, kernel, C, container, is_weighted
):
    rng = np.random.default_rng(seed)
    labels = np.arange(n_samples) % n_classes
    rows = rng.normal(size=(n_samples, n_features)) + 2 * rng.normal(size=(n_classes, n_features))[labels]
    rows *= rng.random((n_samples, n_features)) < np.linspace(1, 0.05, n_features) ** 2
    weights = rng.uniform(0.1, 2, n_samples) if is_weighted else None
    parameters = {
        "C": C,
        "gamma": 0.2 / n_features,
        "coef0": 1,
        "degree": 2,
        "decision_function_shape": "ovo",
    }
    _, certificate = fit_and_certify(container(rows), labels, weights, kernel=kernel, tol=1e-4, **parameters)
    if kernel == "laplacian":
        rows, kernel = laplacian_kernel(rows, gamma=parameters["gamma"]), "precomputed"
    reference = certify(SVC(kernel=kernel, **parameters).fit(rows, labels, weights), rows, labels, weights)
    assert reference.dual * (1 - 1e-6) <= certificate.dual <= reference.primal * (1 + 1e-12)


@pytest.mark.parametrize("tol", [1e-1, 1e-6, 1e-10])
def test_tol_is_satisfied_in_float64(tol):
    fit_and_certify(X, y, gamma=2, C=10, tol=tol)


@pytest.mark.parametrize("optimization", [field.name for field in fields(Optimizations)])
def test_disabling_optimization_preserves_optimum(optimization):
    class AblatedSVC(KernelSVC):
        def _get_optimizations(self):
            return Optimizations(**{optimization: False})

    rows, labels = make_classification(3000, 100, n_informative=5, class_sep=2, random_state=0)
    rows, labels = np.r_[rows, rows[:500]], np.r_[labels, labels[:500]]
    expected = fit_and_certify(rows, labels)[1].dual
    assert fit_and_certify(rows, labels, estimator=AblatedSVC)[1].dual == pytest.approx(expected, rel=1e-6)


@pytest.mark.slow
def test_peak_memory_is_bounded_with_million_rows():
    rows, labels = make_moons(1_000_000, noise=0.1, random_state=0)
    tracemalloc.start()
    fit_and_certify(rows, labels, gamma=2)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 0.5e9


def make_integer_problem(seed):
    X, y = make_classification(300, 4, n_redundant=0, flip_y=0, random_state=seed)
    return X.round(), y


@pytest.mark.parametrize("seed", range(12))
def test_coefficient_within_rounding_of_bound_does_not_set_intercept(seed):
    rows, labels = make_integer_problem(seed)
    actual, expected = (estimator(C=0.01).fit(rows, labels) for estimator in (KernelSVC, SVC))
    np.testing.assert_allclose(actual.intercept_, expected.intercept_, atol=1e-3)
    assert np.abs(actual.dual_coef_).min() > 1e-12


@pytest.mark.parametrize("C", [1e-3, 1e-2, 1e-1, 1, 1e1, 1e2, 1e3])
@pytest.mark.parametrize("seed", range(25))
def test_decision_values_and_intercepts_match_svc(seed, C):
    """Equal class sizes and repeated rows force every α to a bound, so the intercept is not unique."""
    rng = np.random.default_rng(seed)
    n_classes, class_size = rng.integers(2, 5), rng.choice([3, 10, 40, 170])
    labels = np.repeat(np.arange(n_classes), class_size)
    n_features = rng.integers(1, 5)
    rows = (
        rng.normal(size=(len(labels), n_features)) + rng.normal(size=(n_classes, n_features))[labels]
    ).round()
    kernel = rng.choice(["rbf", "rbf", "linear", "poly"])
    parameters = {"C": C, "kernel": str(kernel), "gamma": 0.25, "coef0": 1, "degree": 2, "tol": 1e-6}
    actual, expected = (
        estimator(decision_function_shape="ovo", **parameters).fit(rows, labels)
        for estimator in (KernelSVC, SVC)
    )
    # LIBSVM rounds kernel values to float32, which C amplifies.
    tolerance = 1e-4 * max(C, 1)
    np.testing.assert_allclose(actual.intercept_, expected.intercept_, atol=tolerance)
    np.testing.assert_allclose(
        actual.decision_function(rows), expected.decision_function(rows), atol=tolerance
    )


@pytest.mark.parametrize(("kernel", "metric"), [("rbf", "sqeuclidean"), ("laplacian", "cityblock")])
def test_large_sparse_values_satisfy_tol(kernel, metric):
    rng = np.random.default_rng(0)
    values, labels = 1e8 + rng.normal(size=1200), rng.integers(2, size=1200)
    rows = sparse.csr_array((values, np.arange(1200) % 400, np.arange(1201)))
    model, certificate = fit_and_certify(rows, labels, kernel=kernel, gamma=0.5)
    K = np.exp(-0.5 * cdist(rows.toarray(), rows.toarray(), metric))
    expected = K[:, model.support_] @ model.dual_coef_.toarray()[0] + model.intercept_
    np.testing.assert_allclose(model.decision_function(rows), expected, atol=1e-9)
    np.testing.assert_allclose(certificate.margins, (2 * labels - 1) * expected, atol=1e-9)


def test_deadline_stops_fit():
    rng = np.random.default_rng(0)
    with pytest.raises(DeadlineExceeded), limit_time(0.1):
        KernelSVC(C=1e4).fit(rng.normal(size=(40_000, 10)), rng.integers(5, size=40_000))
