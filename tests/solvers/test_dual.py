"""The label-free interface of the dual solver."""

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, minimize
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel

from kernelscale.kernels.kernel import Kernel
from kernelscale.kernels.simd import MAX_TAG_COUNT
from kernelscale.solvers.dual.deflation import run_deflated_smo
from kernelscale.solvers.dual.gram_operator import GramOperator
from kernelscale.solvers.dual.problem import DualProblem, SolverOptions
from kernelscale.solvers.dual.smo import get_row_stride, run_smo_iterations
from kernelscale.solvers.dual.solve import solve_dual
from kernelscale.solvers.dual.state import Subproblem
from kernelscale.solvers.dual.working_set import select_working_set
from kernelscale.solvers.status import Status


def make_svc_problem(n_samples, n_features, C=1.0):
    X, y = make_classification(n_samples, n_features, n_informative=8, random_state=0)
    operator = GramOperator.from_kernel(Kernel("rbf", 1 / n_features).prepare(X), 200e6)
    return operator, DualProblem(np.arange(n_samples), 2.0 * y - 1, C * (y - 1.0), C * (y + 0.0))


@pytest.mark.parametrize("seed", range(5))
def test_arbitrary_linear_term_and_bounds_match_slsqp(seed):
    rng = np.random.default_rng(seed)
    X, sample_indices = rng.normal(size=(40, 3)), rng.permutation(40)[:25]
    problem = DualProblem(sample_indices, rng.normal(size=25), -rng.random(25), rng.random(25))
    solution = solve_dual(GramOperator.from_matrix(rbf_kernel(X), 1e6), problem, SolverOptions(tol=1e-9))
    K = rbf_kernel(X[sample_indices])
    expected = minimize(
        lambda beta: beta @ K @ beta / 2 - problem.linear_term @ beta,
        np.zeros(25),
        method="SLSQP",
        bounds=Bounds(problem.lower, problem.upper),
        constraints=LinearConstraint(np.ones(25), 0, 0),
        tol=1e-14,
    )
    assert solution.status is Status.CONVERGED
    np.testing.assert_allclose(solution.coefficients, expected.x, atol=1e-4)
    np.testing.assert_allclose(solution.gradient, problem.linear_term - K @ solution.coefficients, atol=1e-12)


def test_cache_is_reused_by_subsequent_solve_on_subset():
    operator, problem = make_svc_problem(2500, 200)
    operator.memory_limit = 15.5e6  # too small for the whole matrix of either problem
    subset_problem = DualProblem(*(array[500:] for array in problem[:4]))
    uncached_solution = solve_dual(operator.clone(), subset_problem, SolverOptions())
    solve_dual(operator, problem, SolverOptions())
    cached_solution = solve_dual(operator, subset_problem, SolverOptions())
    assert cached_solution.stats.evaluation_count < 0.6 * uncached_solution.stats.evaluation_count
    assert cached_solution.intercept == pytest.approx(uncached_solution.intercept, abs=1e-3)


def test_initial_gradient_reduces_kernel_evaluation_count():
    operator, problem = make_svc_problem(2500, 10)
    warm_start = solve_dual(operator, problem, SolverOptions()).warm_start
    solution_with_gradient = solve_dual(operator, problem, SolverOptions(), warm_start)
    solution_without_gradient = solve_dual(
        operator, problem, SolverOptions(), warm_start._replace(gradient=None)
    )
    saved_evaluation_count = (
        solution_without_gradient.stats.evaluation_count - solution_with_gradient.stats.evaluation_count
    )
    support_count = np.count_nonzero(warm_start.coefficients)
    # The kernel block of the support vectors is symmetric, so only half of it is evaluated.
    assert saved_evaluation_count >= 0.9 * support_count * (2500 - support_count / 2)
    assert solution_with_gradient.intercept == pytest.approx(solution_without_gradient.intercept, abs=1e-3)


def test_iteration_limit_sets_status(capsys):
    solution = solve_dual(*make_svc_problem(500, 10), SolverOptions(max_iterations=5))
    assert (solution.status, solution.stats.iteration_count) == (Status.ITERATION_LIMIT, 5)
    assert capsys.readouterr() == ("", "")


def test_smo_rejects_more_variables_than_lane_tags():
    size = MAX_TAG_COUNT + 1
    with pytest.raises(ValueError, match="MAX_TAG_COUNT"):
        run_smo_iterations(
            np.zeros((1, get_row_stride(size, np.dtype(np.float32))), np.float32),
            *np.zeros((4, size)),
            1.0,
            0.0,
            1e-3,
            1,
        )


@pytest.mark.parametrize("seed", range(5))
def test_working_set_contains_maximal_violating_pair(seed):
    rng = np.random.default_rng(seed)
    is_up, gradient = rng.random(2000) < 0.5, rng.normal(size=2000)
    problem = Subproblem(np.arange(2000), is_up - 1.0, is_up + 0.0, np.zeros(2000), gradient)
    indices = select_working_set(problem, np.arange(3), 40)
    assert len(indices) == 43
    assert problem.select_variables(indices).compute_violation() == problem.compute_violation()
    top_violator_indices = 3 + np.argsort(np.where(is_up, -gradient, np.inf)[3:])[:20]
    assert np.isin(top_violator_indices, indices).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("C", "initial_tol"), [(300.0, 0.1), (3.0, 1.0), (30.0, 1.0), (1e100, 0.1)])
def test_deflated_smo_increases_objective_and_preserves_feasibility(dtype, C, initial_tol):
    rng, size = np.random.default_rng(0), 500
    X, signs = rng.normal(size=(size, 8)), rng.choice([-1.0, 1.0], size)
    K_float64 = rbf_kernel(X, gamma=0.1).astype(dtype).astype(np.float64)
    K = np.zeros((size, get_row_stride(size, np.dtype(dtype))), dtype)
    K[:, :size] = K_float64
    lower, upper = np.minimum(C * signs, 0), np.maximum(C * signs, 0)
    problem = Subproblem(np.arange(size), lower, upper, np.zeros(size), signs.copy())
    run_smo_iterations(K, *problem[1:], 2.0, 0.0, initial_tol, 10**6)
    initial_beta, smo_problem = problem.coefficients.copy(), problem.select_variables(np.arange(size))
    violation_and_intercept = smo_problem.compute_violation(), smo_problem.compute_intercept()
    smo_iteration_count = run_smo_iterations(K, *smo_problem[1:], *violation_and_intercept, 1e-3, 10**6)

    deflated_iteration_count = run_deflated_smo(K, problem, 50, 1e-3, 10**6)

    beta = problem.coefficients
    assert 0 < deflated_iteration_count < smo_iteration_count
    assert (
        signs @ beta - beta @ K_float64 @ beta / 2
        > signs @ initial_beta - initial_beta @ K_float64 @ initial_beta / 2
    )
    assert ((lower <= beta) & (beta <= upper)).all()
    assert beta.sum() == pytest.approx(0, abs=1e-8)
    np.testing.assert_allclose(problem.gradient, signs - K_float64 @ beta, atol=1e-8)
    if dtype is np.float64:
        assert problem.compute_violation() <= 1.1e-3


@pytest.mark.parametrize("period", [1, 4, 1600])
def test_partition_initialization_converges_for_any_row_order(period):
    rng = np.random.default_rng(0)
    signs = np.where(np.arange(3200) // period % 2, 1.0, -1.0)
    X = rng.normal(size=(3200, 4)) + 0.3 * signs[:, None]
    operator = GramOperator.from_kernel(Kernel("rbf", 0.25).prepare(X), 200e6)
    problem = DualProblem(np.arange(3200), signs, np.minimum(signs, 0), np.maximum(signs, 0))
    beta = solve_dual(operator, problem, SolverOptions()).coefficients
    gradient = signs - rbf_kernel(X, gamma=0.25) @ beta
    assert gradient[beta < problem.upper].max() - gradient[beta > problem.lower].min() <= 1e-3
