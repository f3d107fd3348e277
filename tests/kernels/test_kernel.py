import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from kernelscale.kernels.gamma import resolve_gamma
from kernelscale.kernels.kernel import KERNELS, Kernel
from kernelscale.kernels.tiles import EXPANDED_DISTANCE


def compute_naive_kernel(kernel, A, B):
    if kernel.name == "linear":
        return A @ B.T
    if kernel.name == "sigmoid":
        return np.tanh(kernel.gamma * A @ B.T + kernel.coef0)
    if kernel.name == "poly":
        return (kernel.gamma * A @ B.T + kernel.coef0) ** kernel.degree
    return np.exp(-kernel.gamma * cdist(A, B, "sqeuclidean" if kernel.name == "rbf" else "cityblock"))


def make_rows(rng, n_samples, n_features):
    """Column densities range from 1 to 0, so that a large `n_features` uses the dense and sparse loops."""
    return rng.normal(size=(n_samples, n_features)) * (
        rng.random((n_samples, n_features)) < np.linspace(1, 0, n_features) ** 2
    )


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize(
    ("left_row_count", "right_row_count", "n_features"),
    [(1, 1, 1), (3, 130, 5), (67, 33, 60), (700, 65, 17), (9, 70, 700)],
)
def test_matrix_and_matvec_match_definition(name, container, left_row_count, right_row_count, n_features):
    rng = np.random.default_rng(left_row_count)
    A, B, weights = (
        make_rows(rng, left_row_count, n_features),
        make_rows(rng, right_row_count, n_features),
        rng.normal(size=(right_row_count, 3)),
    )
    kernel = Kernel(name, 2 / (n_features + 10), 3, 0.5)
    expected = compute_naive_kernel(kernel, A, B)
    A, B = container(A), container(B)
    np.testing.assert_allclose(kernel.compute_matrix(A, B), expected, rtol=1e-13, atol=2e-13)
    np.testing.assert_allclose(kernel.compute_matrix(A, B, np.float32), expected, rtol=1e-5, atol=2e-5)
    np.testing.assert_allclose(kernel.compute_matvec(A, B, weights), expected @ weights, atol=1e-11)
    np.testing.assert_allclose(
        kernel.compute_matvec(A, B, weights[:, 0]), expected @ weights[:, 0], atol=1e-11
    )


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("seed", range(8))
def test_float32_matrix_satisfies_error_bound_and_is_symmetric(name, seed):
    rng = np.random.default_rng(seed)
    X = make_rows(rng, 150, rng.integers(1, 200)) * 10 ** rng.uniform(-2, 1)
    X[75:, 0] += 10 ** rng.uniform(-1, 4)
    kernel = Kernel(name, 10 ** rng.uniform(-3, 0), 2, 1.0)
    operator = kernel.prepare(X)
    matrix_float32 = operator.points_float32.compute_matrix(operator.points_float32)
    assert np.abs(matrix_float32 - compute_naive_kernel(kernel, X, X)).max() <= operator.float32_error
    row_errors = np.abs(matrix_float32 - compute_naive_kernel(kernel, X, X)).max(axis=1)
    assert np.all(row_errors <= operator.points_float32.bound_errors(operator.points_float32))
    np.testing.assert_array_equal(matrix_float32, matrix_float32.T)


@pytest.mark.parametrize("name", ["rbf", "laplacian"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-13), (np.float32, 1e-6)])
def test_offsets_cause_no_cancellation(name, container, dtype, tolerance):
    X = make_rows(np.random.default_rng(0), 100, 60)
    X[:10, -1] += 1e9 + np.arange(10)
    X[50:, 0] += 1e7
    kernel = Kernel(name, 0.05)
    actual = kernel.compute_matrix(container(X), container(X), dtype)
    np.testing.assert_allclose(actual, compute_naive_kernel(kernel, X, X), atol=tolerance)


@pytest.mark.parametrize("name", ["rbf", "laplacian"])
def test_large_magnitude_sparse_rows_have_zero_self_distance(name):
    X = 1e12 * sparse.random_array((50, 5000), density=0.01, format="csr", rng=0)
    np.testing.assert_array_equal(Kernel(name).compute_matrix(X, X), np.eye(50))


@pytest.mark.parametrize("n_features", [5, 600])
@pytest.mark.parametrize("index_count", [0, 1, 64, 150])
def test_symmetric_operations_match_definition(n_features, index_count):
    rng = np.random.default_rng(0)
    X, indices, weights = (
        make_rows(rng, 200, n_features),
        rng.permutation(200)[:index_count],
        rng.normal(size=index_count),
    )
    kernel = Kernel("rbf", 1 / n_features)
    points, expected, out = (
        kernel.prepare(X).points,
        compute_naive_kernel(kernel, X[indices], X[indices]),
        np.zeros((160, 160)),
    )
    points.fill_symmetric(indices, out)
    np.testing.assert_allclose(out, np.pad(expected, (0, 160 - index_count)), atol=1e-14)
    np.testing.assert_allclose(
        points.compute_symmetric_matvec(indices, weights), expected @ weights, atol=1e-13
    )


def test_exponential_has_bounded_relative_error():
    x = np.linspace(0, 500, 20_001)[:, None]
    actual = Kernel("laplacian", 1.0).compute_matrix(x, np.zeros((1, 1)))
    assert np.all(np.abs(actual / np.exp(-x) - 1) <= 4e-16 * (2 + x))


def test_sparse_input_is_not_densified():
    X = sparse.random_array((300, 1_000_000), density=2e-5, format="csr", rng=0)
    kernel = Kernel("rbf", 0.1)
    kernel.compute_matrix(X[:2], X[:2])
    tracemalloc.start()
    actual = kernel.compute_matrix(X, X)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    X_nonzero_columns = X[:, np.unique(X.indices)].toarray()
    np.testing.assert_allclose(
        actual, compute_naive_kernel(kernel, X_nonzero_columns, X_nonzero_columns), atol=1e-13
    )
    assert peak_bytes < 80e6


def test_matvec_is_independent_of_thread_count():
    rng = np.random.default_rng(0)
    A, weights = make_rows(rng, 3000, 40), rng.normal(size=3000)
    with threadpool_limits(1):
        single_threaded_product = Kernel().compute_matvec(A, A, weights)
    np.testing.assert_array_equal(Kernel().compute_matvec(A, A, weights), single_threaded_product)


def test_gamma_scale_matches_definition():
    X = make_rows(np.random.default_rng(0), 50, 7)
    repeat_counts = np.arange(50) % 3
    for container in (np.asarray, sparse.csr_array):
        assert resolve_gamma("scale", container(X + 1e6)) == pytest.approx(1 / (7 * X.var()))
        weighted_gamma = resolve_gamma("scale", container(X), repeat_counts)
        assert weighted_gamma == pytest.approx(1 / (7 * X.repeat(repeat_counts, axis=0).var()))
    assert resolve_gamma("scale", np.full((9, 3), 0.1)) == 1
    assert resolve_gamma("auto", X) == 1 / 7


def test_mismatched_shapes_raise():
    with pytest.raises(ValueError, match="3 columns"):
        Kernel().compute_matrix(np.ones((2, 4)), np.ones((2, 3)))
    with pytest.raises(ValueError, match="2 weights"):
        Kernel().compute_matvec(np.ones((2, 3)), np.ones((2, 3)), np.ones(5))


@pytest.mark.parametrize("scale", [0.1, 1, 30, 1e20])
@pytest.mark.parametrize("sparse_count", [0, 60])
def test_expanded_distance_satisfies_error_bound_for_any_query(scale, sparse_count):
    rng = np.random.default_rng(0)
    B = np.c_[5 + rng.normal(size=(70, 300)), rng.random((70, sparse_count)) < 0.05]
    A = np.r_[B[:9], 5 * (np.arange(B.shape[1]) < 300) + scale * rng.normal(size=(40, B.shape[1]))]
    kernel = Kernel("rbf", 1 / 300)
    operator = kernel.prepare(B)
    basis_points, points = operator.points_float32, operator.convert_to_float32(operator.encode_rows(A))
    assert basis_points.formula.metric == points.formula.metric == EXPANDED_DISTANCE
    absolute_errors = np.abs(basis_points.compute_matrix(points) - compute_naive_kernel(kernel, B, A))
    assert not np.any(absolute_errors > basis_points.bound_errors(points)[:, None])
    np.testing.assert_allclose(
        operator.compute_matrix(A, np.float32), compute_naive_kernel(kernel, A, B), atol=2e-6
    )
