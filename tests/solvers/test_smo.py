import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from kernelscale.solvers.smo import RULES, DualState, solve_dual
from kernelscale.solvers.status import Status


def make_problem(n_samples=120, seed=0):
    X, y = make_moons(n_samples, noise=0.25, random_state=seed)
    return rbf_kernel(X, gamma=2), 2.0 * y - 1


def compute_objective(K, beta):
    return np.abs(beta).sum() - beta @ K @ beta / 2


def solve_with_libsvm(K, y, C):
    model = SVC(kernel="precomputed", tol=1e-9).fit(K, y, sample_weight=C * np.ones(len(y)))
    beta = np.zeros(len(y))
    beta[model.support_] = model.dual_coef_[0]
    return beta, model.intercept_[0]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("C", [0.01, 1, 10])
def test_solution_matches_libsvm(rule, C):
    K, y = make_problem()
    solution, (beta, bias) = solve_dual(K, y, C, rule, tol=1e-6), solve_with_libsvm(K, y, C)
    assert solution.status is Status.CONVERGED
    assert compute_objective(K, solution.alpha * y) == pytest.approx(compute_objective(K, beta), rel=1e-8)
    np.testing.assert_allclose(K @ (solution.alpha * y) + solution.bias, K @ beta + bias, atol=1e-4)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(15))
def test_objective_matches_libsvm_with_duplicates_and_unequal_bounds(rule, seed):
    rng = np.random.default_rng(seed)
    n_samples = rng.integers(2, 40)
    X, y = rng.integers(0, 4, (n_samples, 2)), np.r_[-1, 1, rng.choice([-1, 1], n_samples - 2)]
    K, C = rbf_kernel(X, gamma=0.7), 10 ** rng.uniform(-1, 1, n_samples)
    solution = solve_dual(K, y, C, rule, tol=1e-6)
    assert np.all((solution.alpha >= 0) & (solution.alpha <= C))
    assert abs(solution.alpha @ y) < 1e-10
    assert solution.objectives[-1] == pytest.approx(
        compute_objective(K, solve_with_libsvm(K, y, C)[0]), rel=1e-6
    )


@pytest.mark.parametrize("rule", RULES)
def test_history_matches_iterates(rule):
    K, y = make_problem()
    solution = solve_dual(K, y, 1, rule)
    assert np.all(np.diff(solution.objectives) > 0)
    assert solution.violations[-1] <= 1e-3 < solution.violations[:-1].min()
    truncated_solution = solve_dual(K, y, 1, rule, max_updates=25)
    assert (truncated_solution.update_count, truncated_solution.status) == (25, Status.ITERATION_LIMIT)
    assert solution.objectives[25] == pytest.approx(
        compute_objective(K, truncated_solution.alpha * y), rel=1e-12
    )


def test_second_order_update_count_matches_libsvm():
    problems = [make_problem(300, seed) for seed in range(5)]
    update_count = sum(solve_dual(K, y, 1).update_count for K, y in problems)
    libsvm_update_count = sum(
        SVC(kernel="precomputed", shrinking=False).fit(K, y).n_iter_[0] for K, y in problems
    )
    assert update_count == pytest.approx(libsvm_update_count, rel=0.2)


def test_second_order_maximizes_unconstrained_gain():
    K, y = make_problem(30)

    def compute_gain(i, j):
        state = DualState(K, y, 1e9)
        state.update_pair(i, j)
        return compute_objective(K, state.beta)

    i, j = next(RULES["second_order"](DualState(K, y, 1e9), 1e-3))
    assert compute_gain(i, j) == max(compute_gain(i, other_index) for other_index in np.flatnonzero(y < 0))
