"""Every solution along a path of C is optimal, whichever solver produced it."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from kernelscale import KernelSVC, KernelSVR
from kernelscale.estimators.kernel_path import KernelPath, PathRequest, PathState
from kernelscale.solvers.dual.newton import run_newton_steps
from kernelscale.solvers.dual.state import Subproblem


@pytest.mark.parametrize("class_count", [0, 2, 3, 6])
@pytest.mark.parametrize("cache_size", [200, 0.5, 0.05], ids=["stored", "overflow", "not_stored"])
def test_resumed_path_matches_libsvm(class_count, cache_size):
    X, y = make_classification(
        420, 5, n_informative=5, n_redundant=0, n_classes=class_count or 2, random_state=1
    )
    estimator = KernelSVC(decision_function_shape="ovo") if class_count else KernelSVR()
    reference_model = SVC(decision_function_shape="ovo") if class_count else SVR()
    method_name, y = ("decision_function", y) if class_count else ("predict", np.sin(X[:, 0]) + 0.3 * y)
    path = KernelPath(estimator.set_params(cache_size=cache_size, tol=1e-4), X, y, None)
    train_indices, state = np.flatnonzero(np.arange(420) % 4), PathState()
    # The solver uses the float32 kernel matrix at small C, but not at large C.
    for Cs in ([0.5, 2], [8, 500]):
        fits = path.iterate_fits(PathRequest(train_indices, 0.5, Cs, 1.0), state)
        for C, fit in zip(Cs, fits, strict=True):
            reference_model.set_params(C=C, gamma=0.5, tol=1e-6).fit(X[train_indices], y[train_indices])
            actual, expected = (
                getattr(model, method_name)(X) for model in (fit.build_model(), reference_model)
            )
            np.testing.assert_allclose(actual, expected, atol=3e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_pivoting_converges_from_an_unconverged_solution(dtype):
    X, y = make_classification(200, 4, flip_y=0.2, random_state=0)
    K, signs, C = rbf_kernel(X, gamma=0.5).astype(dtype), 2.0 * y - 1, 100
    unconverged_model, converged_model = (
        SVC(kernel="precomputed", C=C, tol=tol).fit(K, y) for tol in (0.5, 1e-8)
    )
    coefficients = np.zeros(200)
    coefficients[unconverged_model.support_] = unconverged_model.dual_coef_[0]
    bounds = np.minimum(C * signs, 0), np.maximum(C * signs, 0)
    problem = Subproblem(np.arange(200), *bounds, coefficients, signs - K @ coefficients)
    run_newton_steps(K, problem, 1e-5)
    assert problem.compute_violation() <= 1e-5 and abs(coefficients.sum()) < 1e-9
    np.testing.assert_allclose(problem.gradient, signs - K @ coefficients, atol=1e-9)
    np.testing.assert_allclose(
        K @ coefficients + converged_model.intercept_, converged_model.decision_function(K), atol=1e-3
    )
