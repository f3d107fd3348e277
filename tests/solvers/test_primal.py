from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize_scalar
from sklearn.svm import LinearSVR

from kernelscale.features.external import build_identity_map
from kernelscale.features.factorization import Factorization
from kernelscale.solvers.primal import dask_source
from kernelscale.solvers.primal.dask_layout import choose_row_chunks
from kernelscale.solvers.primal.dask_source import DaskSource
from kernelscale.solvers.primal.design_matrix import DesignMatrix
from kernelscale.solvers.primal.formulations import EpsilonInsensitiveProblem, OneVsRestProblem
from kernelscale.solvers.primal.lbfgs import HISTORY_SIZE, LbfgsHistory
from kernelscale.solvers.primal.line_search import find_step_size, tabulate_jumps
from kernelscale.solvers.primal.losses import HINGE, SQUARED_HINGE, build_smoothed_hinge
from kernelscale.solvers.primal.problem import PrimalOptions
from kernelscale.solvers.primal.restricted_dual import RestrictedDual
from kernelscale.solvers.primal.row_operations import (
    accumulate_residual_rows,
    add_sparse_gram,
    multiply_by_rows,
)
from kernelscale.solvers.primal.shard import Shard
from kernelscale.solvers.primal.solve import PrimalSolver
from kernelscale.solvers.primal.sources import LocalSource
from kernelscale.solvers.status import Status
from kernelscale.utils.deadline import DeadlineExceeded, limit_time

X = np.random.default_rng(0).normal(size=(400, 5))
TARGETS = X @ np.arange(5) + 3 + np.random.default_rng(1).normal(size=400)
CLASSIFICATION_ARRAYS = X, (TARGETS > 3) * 1, np.ones(400)
IDENTITY_MAP = build_identity_map(5)
PROBLEMS = [OneVsRestProblem(1, 10.0, 10.0)]
OPTIONS = PrimalOptions(SQUARED_HINGE, bias=1.0, tol=1e-10, max_iter=1000, max_memory_bytes=1e9)


def solve_primal(*arguments):
    return PrimalSolver(*arguments).solve()


@pytest.mark.parametrize("max_memory_bytes", [1, 1e9])
@pytest.mark.parametrize("epsilon", [0, 1.5])
@pytest.mark.parametrize(
    ("loss", "loss_name"), [(SQUARED_HINGE, "squared_epsilon_insensitive"), (HINGE, "epsilon_insensitive")]
)
def test_two_terms_per_row_match_liblinear_regression(loss, loss_name, epsilon, max_memory_bytes):
    options = replace(OPTIONS, loss=loss, tol=1e-8, max_memory_bytes=max_memory_bytes)
    solution = solve_primal(
        LocalSource(X, TARGETS, np.ones(400)),
        IDENTITY_MAP,
        [EpsilonInsensitiveProblem(0.5, epsilon, 1.0)],
        options,
    )
    expected = LinearSVR(
        C=0.5, epsilon=epsilon, loss=loss_name, tol=1e-8, max_iter=10**6, random_state=0
    ).fit(X, TARGETS)
    assert solution.status is Status.CONVERGED
    np.testing.assert_allclose(solution.weights[0], np.r_[expected.coef_, expected.intercept_], atol=1e-3)


def test_second_solve_requires_fewer_iterations_to_same_optimum():
    cold_solution = solve_primal(LocalSource(*CLASSIFICATION_ARRAYS), IDENTITY_MAP, PROBLEMS, OPTIONS)
    solver = PrimalSolver(
        LocalSource(*CLASSIFICATION_ARRAYS), IDENTITY_MAP, [OneVsRestProblem(1, 5.0, 5.0)], OPTIONS
    )
    solver.solve()
    warm_solution = solver.solve(2.0)
    np.testing.assert_allclose(warm_solution.objective, cold_solution.objective, rtol=1e-10)
    assert 0 < warm_solution.iteration_counts[0] < cold_solution.iteration_counts[0]
    assert solver.solve(2.0).iteration_counts[0] == 0


def test_iteration_limit_is_reported_only_by_status(capsys, recwarn):
    solution = solve_primal(
        LocalSource(*CLASSIFICATION_ARRAYS), IDENTITY_MAP, PROBLEMS, replace(OPTIONS, max_iter=1)
    )
    assert solution.status is Status.ITERATION_LIMIT
    assert capsys.readouterr() == ("", "") and not recwarn


@pytest.mark.parametrize("is_dask", [False, True])
def test_solver_raises_after_deadline(is_dask):
    source = (
        DaskSource(*map(da.from_array, CLASSIFICATION_ARRAYS))
        if is_dask
        else LocalSource(*CLASSIFICATION_ARRAYS)
    )
    with limit_time(0), pytest.raises(DeadlineExceeded):
        solve_primal(source, IDENTITY_MAP, PROBLEMS, OPTIONS)


@pytest.mark.parametrize(
    ("chunk_sizes", "byte_count", "expected"),
    [
        ((100,) * 80, 10**6, (2000,) * 4),
        ((8001,), 10**6, (2001, 2000, 2000, 2000)),
        ((2100, 1900, 2000, 2000), 10**6, (2100, 1900, 2000, 2000)),
        ((8000,), 2 * 10**9, (1000,) * 8),
        ((10,) * 50, 10**4, (500,)),
    ],
    ids=["merge", "split", "unchanged", "size limit", "small input"],
)
def test_choose_row_chunks_balances_four_threads(chunk_sizes, byte_count, expected):
    assert choose_row_chunks(chunk_sizes, byte_count, 4) == expected


@pytest.mark.parametrize("loss", [SQUARED_HINGE, build_smoothed_hinge(0.3)])
@pytest.mark.parametrize("norm", [1, 1e3, 1e9])
def test_line_search_finds_minimum(loss, norm):
    rng = np.random.default_rng(0)
    slack, signed_cost = rng.normal(size=(2, 500))
    derivative = norm * (slack + rng.normal(size=500))

    def compute_objective(t):
        z = np.maximum(slack - t * derivative, 0)
        clipped_slack = np.minimum(z, loss.huber_threshold)
        return (norm * t) ** 2 / 2 + np.abs(signed_cost) @ (
            loss.curvature * clipped_slack**2 / 2 + z - clipped_slack
        )

    slope = -np.abs(signed_cost) @ (derivative * loss.curvature * np.clip(slack, 0, loss.huber_threshold))
    jumps = tabulate_jumps(
        slack, derivative * np.sign(signed_cost), signed_cost, loss.curvature, loss.huber_threshold
    )
    expected = minimize_scalar(
        lambda t: compute_objective(t / norm), bounds=(0, 4), options={"xatol": 1e-9}
    ).x
    assert norm * find_step_size(slope, float(norm) ** 2, jumps, 1.0) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("pair_count", [0, 1, 5, HISTORY_SIZE + 7])
def test_lbfgs_matches_dense_bfgs_updates(pair_count):
    rng, size = np.random.default_rng(0), 80
    steps, vector = rng.normal(size=(pair_count, size)), rng.normal(size=size)
    gradient_changes = steps * rng.uniform(1, 5, steps.shape)
    history, expected = LbfgsHistory(size), np.eye(size) / 3
    for step, y in zip(steps, gradient_changes, strict=True):
        history.append_pair(step, y)
    for step, y in zip(steps[-HISTORY_SIZE:], gradient_changes[-HISTORY_SIZE:], strict=True):
        V = np.eye(size) - np.outer(step, y) / (step @ y)
        expected = V @ expected @ V.T + np.outer(step, step) / (step @ y)
    np.testing.assert_allclose(history.apply_inverse_hessian(vector, lambda v: v / 3), expected @ vector)


@pytest.mark.parametrize("cache_bytes", [0, 1000, 1e9])
@pytest.mark.parametrize("row_count", [50, 500])
def test_shard_sums_do_not_depend_on_cache_size(cache_bytes, row_count):
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(row_count, 3)), rng.integers(2, size=row_count)
    sample_weight, projection = rng.integers(3, size=row_count) * 1.0, np.triu(rng.normal(size=(3, 3)))
    design = DesignMatrix(Factorization(IDENTITY_MAP.fill_basis, 3, projection), 2.0, np.float64)
    weights, losses = rng.normal(size=(2, 4)), {0: SQUARED_HINGE}
    initial_coef, direction = design.compute_basis_coef(weights)

    shard = Shard(design, [OneVsRestProblem(1, 3.0, 5.0)], X, labels, sample_weight, cache_bytes)
    shard, _ = shard.extend_working_set(initial_coef[None], 7, np.inf)
    shard, initial_gram = shard.compute_hessian_update({0: True}, losses, np.float64)
    shard, _ = shard.extend_working_set(initial_coef[None], 1, np.inf)
    shard, _ = shard.set_search_directions({0: direction}, losses)
    shard, sums = shard.apply_steps({0: 0.5}, losses)
    _, gram_update = shard.compute_hessian_update({0: False}, losses, np.float64)

    features, y = np.c_[X @ projection, np.full(row_count, 2.0)], 2 * labels - 1
    violation = np.maximum(1 - y * (features @ (weights[0] + 0.5 * weights[1])), 0)
    cost = sample_weight * np.where(labels, 3, 5)
    np.testing.assert_allclose(
        design.project_sums(sums["loss_gradients"])[0], -2 * cost * violation * y @ features
    )
    assert sums["statistics"][0, 0] == pytest.approx(cost @ violation**2)
    expected_gram = features.T * (cost * (violation > 0)) @ features
    np.testing.assert_allclose(np.triu(initial_gram[0] + gram_update[0]), np.triu(expected_gram))


@pytest.mark.parametrize("coef_count", [1, 2, 7, 30])
@pytest.mark.parametrize("row_count", [0, 1, 8, 11])
def test_row_products_match_numpy(coef_count, row_count):
    coef, basis = X[:coef_count, :4], X[-12:][:row_count, 1:].copy()
    np.testing.assert_allclose(multiply_by_rows(coef, basis), coef @ basis.T)


@pytest.mark.parametrize("row_count", [0, 1, 4, 11])
def test_residual_sums_match_numpy(row_count):
    basis, coef, sums = X[:row_count], np.arange(6.0), np.ones(6)
    targets, weights = TARGETS[:row_count], X[:row_count, 0] ** 2
    products = accumulate_residual_rows(sums, basis, coef, targets, weights)
    augmented_basis = np.c_[basis, np.ones(row_count)]
    np.testing.assert_allclose(products, augmented_basis @ coef)
    np.testing.assert_allclose(sums, 1 + weights * (targets - augmented_basis @ coef) @ augmented_basis)


def assert_regression_matches_liblinear(source, epsilon):
    problems, options = [EpsilonInsensitiveProblem(0.5, epsilon, 1.0)], replace(OPTIONS, loss=HINGE)
    solution = solve_primal(source, IDENTITY_MAP, problems, options)
    expected = LinearSVR(C=0.5, epsilon=epsilon, tol=1e-9, max_iter=10**6, random_state=0).fit(X, TARGETS)
    assert solution.status is Status.CONVERGED
    np.testing.assert_allclose(solution.weights[0], np.r_[expected.coef_, expected.intercept_], atol=1e-4)


@pytest.mark.parametrize("epsilon", [0, 0.01, 1])
def test_crossover_updates_rows_of_each_shard(epsilon, monkeypatch):
    shard_indices, solve = set(), RestrictedDual.solve

    def record_shards(dual, max_gap):
        shard_indices.update(dual.update.shard_indices)
        return solve(dual, max_gap)

    monkeypatch.setattr(RestrictedDual, "solve", record_shards)
    monkeypatch.setattr(dask_source, "choose_row_chunks", lambda *_: (100, 300))
    assert_regression_matches_liblinear(DaskSource(*map(da.from_array, (X, TARGETS, np.ones(400)))), epsilon)
    assert shard_indices == {0, 1}


@pytest.mark.parametrize("successful_round_count", [0, 1])
def test_newton_resumes_after_failed_crossover(successful_round_count, monkeypatch):
    recorded_max_gaps, solve = [], RestrictedDual.solve

    def solve_or_fail(dual, max_gap):
        recorded_max_gaps.append(max_gap)
        return solve(dual, max_gap) and len(recorded_max_gaps) <= successful_round_count

    monkeypatch.setattr(RestrictedDual, "solve", solve_or_fail)
    assert_regression_matches_liblinear(LocalSource(X, TARGETS, np.ones(400)), 0.3)
    assert len(recorded_max_gaps) > successful_round_count


def test_sparse_gram_matches_numpy():
    basis, gram = X[:50] * (X[:50] > 0.5), np.ones((6, 6))
    add_sparse_gram(gram, sparse.csr_array(basis), TARGETS[:50], 2.0)
    features = np.c_[basis, np.full(50, 2.0)]
    np.testing.assert_allclose(gram, 1 + np.triu(features.T * TARGETS[:50] @ features))
