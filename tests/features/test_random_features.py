import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

from kernelscale.features.cosine import fill_scaled_cosine
from kernelscale.features.random_features import RandomFeatures

X = np.random.default_rng(0).normal(size=(60, 8))
KERNEL_SAMPLING_PAIRS = [
    ("rbf", "independent"),
    ("rbf", "orthogonal"),
    ("rbf", "quasi"),
    ("laplacian", "independent"),
    ("laplacian", "quasi"),
]


def compute_kernel_error(kernel, sampling, n_components, seed):
    features = RandomFeatures(
        kernel, gamma=0.05, n_components=n_components, sampling=sampling, random_state=seed
    )
    mapped_rows = features.fit_transform(X)
    return mapped_rows @ mapped_rows.T - pairwise_kernels(X, metric=kernel, gamma=0.05)


@pytest.mark.parametrize("max_angle", [1, 100, 1e6])
def test_cosine_error_is_bounded_by_argument_rounding(max_angle):
    angles = np.random.default_rng(0).uniform(-max_angle, max_angle, (50, 203))
    out = np.empty_like(angles)
    fill_scaled_cosine(angles, np.zeros(203), 1.0, out)
    np.testing.assert_allclose(out, np.cos(angles), rtol=0, atol=1e-15 * (1 + max_angle))


@pytest.mark.parametrize(("kernel", "sampling"), KERNEL_SAMPLING_PAIRS)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_transform_matches_formula(kernel, sampling, container):
    features = RandomFeatures(kernel, n_components=33, sampling=sampling, random_state=0).fit(X)
    expected = np.sqrt(2 / 33) * np.cos(X @ features.frequencies_ + features.phases_)
    np.testing.assert_allclose(features.transform(container(X)), expected, atol=1e-12)


@pytest.mark.parametrize(("kernel", "sampling"), KERNEL_SAMPLING_PAIRS)
def test_kernel_is_estimated_without_bias(kernel, sampling):
    bias = np.mean([compute_kernel_error(kernel, sampling, 301, seed) for seed in range(40)], axis=0)
    assert np.abs(bias).max() < 5 / np.sqrt(301 * 40)


@pytest.mark.parametrize("sampling", ["orthogonal", "quasi"])
def test_structured_sampling_reduces_kernel_error(sampling):
    def compute_mean_error(sampling):
        return np.mean(
            [np.linalg.norm(compute_kernel_error("rbf", sampling, 256, seed)) for seed in range(5)]
        )

    assert compute_mean_error(sampling) < 0.8 * compute_mean_error("independent")


def test_fit_rejects_orthogonal_laplacian():
    with pytest.raises(ValueError, match="rotations"):
        RandomFeatures("laplacian", sampling="orthogonal").fit(X)
