from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC, NuSVR, OneClassSVM

from kernelscale import LinearizedSVR, Nystroem, certify


@pytest.fixture(scope="module")
def moons_dataset():
    X, y = make_moons(200, noise=0.25, random_state=42)
    X, _, y, _ = train_test_split(X, 2 * y - 1, test_size=0.3, stratify=y, random_state=42)
    return X, y


def test_certificate_matches_published_values(moons_dataset):
    model = SVC(gamma=2).fit(*moons_dataset)
    certificate = certify(model, *moons_dataset)
    objective_terms = (certificate.sum_alpha, certificate.squared_norm, certificate.dual, certificate.primal)
    assert [f"{value:.4f}" for value in objective_terms] == ["40.1958", "19.5995", "30.3961", "30.3981"]
    residuals = (certificate.gap, certificate.kkt_sum, certificate.kkt_worst)
    assert [f"{value:.2e}" for value in residuals] == ["1.99e-03", "4.12e-03", "5.22e-04"]
    assert (certificate.n_zero, certificate.n_free, certificate.n_at_bound) == (92, 16, 32)
    assert abs(certificate.sum_alpha_y) < 1e-13
    assert certificate.kkt_worst < certificate.worst_pair < 1e-3
    np.testing.assert_allclose(
        certificate.margins, moons_dataset[1] * model.decision_function(moons_dataset[0]), atol=1e-12
    )


def test_unconverged_fit_has_large_gap(moons_dataset):
    certificate = certify(SVC(gamma=2, tol=1.0).fit(*moons_dataset), *moons_dataset)
    assert certificate.dual < 30.396094188 < certificate.primal
    assert certificate.gap > 0.1 and certificate.worst_pair > 0.1


def test_multiclass_certificate_sums_over_pairs():
    X, y = make_blobs(200, centers=4, cluster_std=4, random_state=0)
    y = np.array(["d", "b", "a", "c"])[y]
    binary_certificates = []
    for pair in combinations("abcd", 2):
        pair_mask = np.isin(y, pair)
        binary_certificates.append(
            certify(SVC(gamma=0.1, tol=1e-8).fit(X[pair_mask], y[pair_mask]), X[pair_mask], y[pair_mask])
        )
    multiclass_certificate = certify(SVC(gamma=0.1, tol=1e-8).fit(X, y), X, y)
    assert multiclass_certificate.alpha.shape == (3, 200)
    assert multiclass_certificate.dual == pytest.approx(
        sum(binary_certificate.dual for binary_certificate in binary_certificates)
    )
    assert multiclass_certificate.n_at_bound == sum(
        binary_certificate.n_at_bound for binary_certificate in binary_certificates
    )
    assert 0 <= multiclass_certificate.relative_gap < 1e-6 and multiclass_certificate.worst_pair < 1e-5


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_support_indices_are_resolved_with_zero_weight_rows(moons_dataset, container):
    X, y = moons_dataset
    weights = np.arange(len(y)) % 3 * 0.7
    model = SVC(class_weight={1: 2.0}, tol=1e-7).fit(container(X), y, weights)
    certificate = certify(model, container(X), y, weights)
    assert not certificate.alpha[weights == 0].any()
    assert 0 <= certificate.gap < 1e-4


@pytest.mark.parametrize("kernel", ["linear", "poly", "precomputed", rbf_kernel])
def test_relative_gap_is_small_for_each_kernel(moons_dataset, kernel):
    X, y = moons_dataset
    X = rbf_kernel(X) if kernel == "precomputed" else X
    assert 0 <= certify(SVC(kernel=kernel, coef0=1, tol=1e-7).fit(X, y), X, y).relative_gap < 1e-5


def test_mismatched_data_and_unsupported_models_raise(moons_dataset):
    X, y = moons_dataset
    model = SVC().fit(X, y)
    with pytest.raises(ValueError, match="fitted on"):
        certify(model, X[:50], y[:50])
    with pytest.raises(ValueError, match="not among these rows"):
        certify(model, X + 1, y)
    with pytest.raises(ValueError, match="sample_weight"):
        certify(SVC().fit(X, y, np.full(len(y), 3.0)), X, y)
    for unsupported_model in (LinearSVC(), NuSVC(), NuSVR()):
        with pytest.raises(TypeError, match="SVC or KernelSVC"):
            certify(unsupported_model.fit(X, y), X, y)


def test_regression_certificate_matches_definition(moons_dataset):
    X, y = moons_dataset[0], np.sin(3 * moons_dataset[0][:, 0]) + moons_dataset[1]
    model = SVR(C=3, gamma=2, epsilon=0.2, tol=1e-7).fit(X, y)
    beta, residuals = model.dual_coef_[0], y - model.predict(X)
    half_squared_norm = beta @ rbf_kernel(model.support_vectors_, gamma=2) @ beta / 2
    certificate = certify(model, X, y)
    assert certificate.primal == pytest.approx(
        half_squared_norm + 3 * np.maximum(abs(residuals) - 0.2, 0).sum()
    )
    assert certificate.dual == pytest.approx(
        beta @ y[model.support_] - 0.2 * abs(beta).sum() - half_squared_norm
    )
    assert 0 <= certificate.relative_gap < 1e-6 and certificate.worst_pair < 1e-5
    assert (certificate.n_zero, certificate.n_at_bound) == (len(y) - len(beta), (abs(beta) == 3).sum())
    np.testing.assert_allclose(certificate.margins, [-residuals, residuals], atol=1e-12)
    unconverged_certificate = certify(model.set_params(tol=1.0).fit(X, y), X, y)
    assert (
        unconverged_certificate.dual < certificate.dual < unconverged_certificate.primal
        and unconverged_certificate.worst_pair > 0.1
    )
    with pytest.raises(ValueError, match="y=None"):
        certify(model, X)


def test_one_class_certificate_matches_definition(moons_dataset):
    X = moons_dataset[0]
    model = OneClassSVM(nu=0.3, gamma=2, tol=1e-7).fit(X)
    alpha, certificate = model.dual_coef_[0], certify(model, X)
    assert certificate.dual == pytest.approx(-alpha @ rbf_kernel(model.support_vectors_, gamma=2) @ alpha / 2)
    assert 0 <= certificate.relative_gap < 1e-6 and abs(certificate.sum_alpha_y) < 1e-12
    np.testing.assert_allclose(certificate.margins, model.decision_function(X), atol=1e-12)
    unconverged_certificate = certify(model.set_params(tol=2.0).fit(X), X)
    assert (
        unconverged_certificate.dual < certificate.dual < unconverged_certificate.primal
        and unconverged_certificate.worst_pair > 0.1
    )


@pytest.mark.parametrize("estimator", [SVC, SVR, OneClassSVM])
def test_sigmoid_certificate_has_no_duality_bound(moons_dataset, estimator):
    certificate = certify(estimator(kernel="sigmoid").fit(*moons_dataset), *moons_dataset)
    assert np.isnan([certificate.primal, certificate.gap, certificate.relative_gap]).all()
    assert certificate.worst_pair < 1.1e-3


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
@pytest.mark.parametrize("epsilon", [0, 0.2])
@pytest.mark.parametrize("features", ["passthrough", Nystroem(n_components=15, random_state=0)])
def test_linearized_certificate_bounds_optimum(moons_dataset, loss, epsilon, features):
    X, y = moons_dataset[0], np.sin(3 * moons_dataset[0][:, 0]) + moons_dataset[1]
    weights = np.arange(len(y)) % 3 * 0.7
    model = LinearizedSVR(features, C=2, epsilon=epsilon, loss=loss, intercept_scaling=2, tol=1e-8)
    certificate = certify(model.fit(X, y, weights), X, y, weights)
    assert certificate.primal == pytest.approx(model.objective_[0], rel=1e-6)
    assert -1e-12 < certificate.relative_gap < 1e-6
    model.coef_ = 1.2 * model.coef_
    perturbed_certificate = certify(model, X, y, weights)
    assert (
        perturbed_certificate.dual <= certificate.primal + 1e-9 and perturbed_certificate.relative_gap > 1e-3
    )
