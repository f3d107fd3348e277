import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_moons
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from kernelscale.features.landmarks import STRATEGIES, select_rpcholesky_landmarks
from kernelscale.features.nystroem import Nystroem
from kernelscale.features.random_features import RandomFeatures
from kernelscale.features.stack import Stack
from kernelscale.features.training_set import TrainingSet
from kernelscale.kernels.kernel import Kernel

X = np.random.default_rng(0).normal(size=(120, 4))
y = (X[:, 0] * X[:, 1] > 0).astype(int)


def compute_kernel(A, B, kernel="rbf", gamma=0.3):
    return np.exp(-gamma * cdist(A, B, "sqeuclidean" if kernel == "rbf" else "cityblock"))


def compute_gram(features, A=X):
    mapped_rows = features.fit(A, y[: A.shape[0]]).transform(A)
    return mapped_rows @ mapped_rows.T


@pytest.mark.parametrize(
    "features",
    [Nystroem(), RandomFeatures(), Stack([Nystroem(random_state=0), RandomFeatures(random_state=0)])],
    ids=lambda features: type(features).__name__,
)
def test_scikit_learn_contract(features):
    check_estimator(features, on_skip=None)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize("landmarks", STRATEGIES)
def test_kernel_is_exact_when_n_components_exceeds_n_samples(kernel, landmarks):
    features = Nystroem(kernel, gamma=0.3, n_components=1000, landmarks=landmarks, random_state=0)
    np.testing.assert_allclose(compute_gram(features), compute_kernel(X, X, kernel), atol=1e-9)


@pytest.mark.parametrize("rank", [None, 10, 25, 30])
def test_duplicate_landmarks_are_dropped(rank):
    landmarks = X[np.r_[:20, :10]]
    eigenvalues, eigenvectors = np.linalg.eigh(compute_kernel(landmarks, landmarks))
    expected_rank = min(rank or 20, 20)
    expected = (
        compute_kernel(X, landmarks)
        @ eigenvectors[:, -expected_rank:]
        / np.sqrt(eigenvalues[-expected_rank:])
    )
    features = Nystroem(gamma=0.3, landmarks=landmarks, rank=rank)
    np.testing.assert_allclose(compute_gram(features), expected @ expected.T, atol=1e-10)
    assert features.transform(X).shape[1] == len(features.get_feature_names_out()) == expected_rank


@pytest.mark.parametrize("landmarks", STRATEGIES)
def test_sparse_input_matches_dense_input(landmarks):
    features = Nystroem(gamma=0.3, n_components=15, landmarks=landmarks, random_state=0)
    np.testing.assert_allclose(compute_gram(features, sparse.csr_array(X)), compute_gram(features), atol=1e-8)


@pytest.mark.parametrize("landmarks", STRATEGIES)
def test_kernel_is_exact_with_few_distinct_rows(landmarks):
    repeated_rows = X[np.arange(120) % 3]
    features = Nystroem(gamma=0.3, n_components=20, landmarks=landmarks, random_state=0)
    np.testing.assert_allclose(
        compute_gram(features, repeated_rows), compute_kernel(repeated_rows, repeated_rows), atol=1e-9
    )


def test_landmarks_of_sparse_input_remain_sparse():
    sparse_X = sparse.random_array((200, 10**6), density=2e-5, rng=0, format="csr")
    features = Nystroem(n_components=50, random_state=0).fit(sparse_X)
    assert sparse.issparse(features.components_)
    assert features.transform(sparse_X).shape == (200, 50)


def test_uniform_landmarks_are_distinct_rows_of_positive_weight():
    features = Nystroem(n_components=50, random_state=0).fit(X, sample_weight=np.arange(120) % 2)
    row_indices = cdist(features.components_, X).argmin(axis=1)
    assert len(set(row_indices)) == 50 and np.all(row_indices % 2 == 1)


def test_map_is_invariant_to_landmark_order():
    forward_features, reversed_features = (
        Nystroem(landmarks=rows).fit_transform(X) for rows in (X[:20], X[19::-1])
    )
    np.testing.assert_array_equal(forward_features, reversed_features)


def test_kmeans_has_lower_kernel_error_than_uniform():
    def compute_error(landmarks, seed):
        features = Nystroem(gamma=0.3, n_components=15, landmarks=landmarks, random_state=seed)
        return np.linalg.norm(compute_gram(features) - compute_kernel(X, X))

    assert all(compute_error("kmeans", seed) < compute_error("uniform", seed) for seed in range(3))


def test_rpcholesky_selects_landmark_in_small_cluster():
    rows, cluster_labels = make_blobs([997, 3], centers=[[0, 0], [50, 50]], cluster_std=0.01, random_state=0)
    features = Nystroem(gamma=1, n_components=4, landmarks="rpcholesky", random_state=0).fit(rows)
    assert np.linalg.norm(features.transform(rows[cluster_labels == 1]), axis=1).min() > 0.99


def test_rpcholesky_samples_by_residual_variance():
    rows, rng = np.array([[0.0], [0.5], [3.0]]), np.random.RandomState(0)
    landmark_sums = [
        select_rpcholesky_landmarks(TrainingSet(rows), 2, Kernel("rbf", 1.0), rng).sum() for _ in range(400)
    ]
    residual_variance = 1 - compute_kernel(rows, rows, gamma=1) ** 2
    probabilities = residual_variance / residual_variance.sum(axis=1, keepdims=True) / 3
    assert np.mean(np.equal(landmark_sums, 0.5)) == pytest.approx(
        probabilities[0, 1] + probabilities[1, 0], abs=0.06
    )


def test_support_landmarks_are_near_decision_boundary():
    rows, labels = make_moons(2000, noise=0.15, random_state=0)
    decision_function = SVC(gamma=2).fit(rows, labels).decision_function

    def compute_mean_margin(landmarks):
        features = Nystroem(gamma=2, n_components=20, landmarks=landmarks, random_state=0)
        return np.abs(decision_function(features.fit(rows, labels).components_)).mean()

    assert compute_mean_margin("support") < 1 < compute_mean_margin("uniform")


@pytest.mark.parametrize("average", [True, False])
@pytest.mark.parametrize("rank", [None, 12])
def test_stack_kernel_is_sum_or_mean_of_kernels(average, rank):
    maps = [Nystroem(n_components=20, rank=rank, random_state=0), RandomFeatures("laplacian", random_state=1)]
    expected = sum(map(compute_gram, maps)) / (2 if average else 1)
    np.testing.assert_allclose(compute_gram(Stack(maps, average=average)), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (Nystroem(landmarks="support"), "label"),
        (Nystroem(landmarks=X[:5, :3]), "3 columns"),
        (Nystroem(landmarks=X[:5] * np.nan), "NaN"),
        (Nystroem(landmarks="best"), "landmarks"),
        (Nystroem(rank=0), "rank"),
        (Stack([]), "one or more"),
    ],
)
def test_fit_rejects_invalid_parameters(features, message):
    with pytest.raises(ValueError, match=message):
        features.fit(X)


def test_memory_error_reports_required_size():
    with pytest.raises(MemoryError, match=r"500,000 landmarks would need 6,000.0 GB"):
        Nystroem(n_components=500_000).fit(np.arange(600_000.0)[:, None])
