import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from kernelscale import TextbookSVC, certify

X, y = make_moons((90, 40), noise=0.25, random_state=0)


def test_passes_estimator_checks():
    check_estimator(TextbookSVC(), on_skip=None)


@pytest.mark.parametrize(
    "options",
    [{}, {"class_weight": "balanced"}, {"kernel": "linear"}, {"kernel": "poly", "degree": 2, "coef0": 1}],
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_matches_svc_and_is_certified(options, container):
    labels = np.array(["yes", "no"])[y]
    model = TextbookSVC(tol=1e-7, **options).fit(container(X), labels)
    reference = SVC(tol=1e-7, **options).fit(X, labels)
    np.testing.assert_array_equal(model.support_, reference.support_)
    np.testing.assert_allclose(
        model.decision_function(container(X)), reference.decision_function(X), atol=1e-4
    )
    np.testing.assert_array_equal(model.predict(container(X)), reference.predict(X))
    certificate = certify(model, container(X), labels)
    assert certificate.relative_gap < 1e-6
    assert certificate.dual == pytest.approx(model.duals_[-1])
    assert certificate.worst_pair == pytest.approx(model.violations_[-1], abs=1e-10)


def test_rule_changes_iteration_count():
    assert TextbookSVC(rule="platt").fit(X, y).n_iter_ > TextbookSVC().fit(X, y).n_iter_


def test_fit_warns_at_max_iter():
    with pytest.warns(ConvergenceWarning, match=r"TextbookSVC stopped at KKT violation .* Increase max_iter"):
        assert TextbookSVC(max_iter=3).fit(X, y).n_iter_ == 3


def test_fit_rejects_too_many_rows():
    with pytest.raises(MemoryError, match=r"80\.0 GB.*KernelSVC"):
        TextbookSVC().fit(np.zeros((100_000, 1)), np.arange(100_000) % 2)


def test_fit_rejects_kernel_overflow():
    with pytest.raises(ValueError, match="overflows"):
        TextbookSVC(kernel="poly", gamma=1, degree=9).fit(X * 1e40, y)
