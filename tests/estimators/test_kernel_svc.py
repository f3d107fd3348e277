"""KernelSVC as a drop-in for SVC."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs, make_classification, make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from kernelscale.estimators.certificate import certify
from kernelscale.estimators.kernel_svc import KernelSVC

X, y = make_moons(3000, noise=0.25, random_state=0)


@pytest.fixture(scope="module")
def high_dimensional_dataset():
    """Kernel evaluations are expensive enough to use the cache, with nearly every row a support vector."""
    return make_classification(3000, 150, n_informative=30, random_state=0)


@parametrize_with_checks([KernelSVC(), KernelSVC(kernel="linear"), KernelSVC(kernel="precomputed")])
def test_passes_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_support_indexes_input_rows(container):
    weights = np.arange(3000) % 3 * 0.5
    model = KernelSVC(gamma=2).fit(container(X), y, weights)
    assert weights[model.support_].all()
    np.testing.assert_array_equal(sparse.csr_array(model.support_vectors_).toarray(), X[model.support_])
    expected = certify(SVC(gamma=2).fit(container(X), y, weights), container(X), y, weights).dual
    assert certify(model, container(X), y, weights).dual == pytest.approx(expected, rel=1e-6)


def test_zero_weight_class_is_never_predicted():
    rows, labels = make_blobs(200, centers=4, random_state=0)
    model = KernelSVC(gamma=1).fit(rows, labels, labels > 1)
    expected = SVC(gamma=1).fit(rows[labels > 1], labels[labels > 1]).predict(rows)
    np.testing.assert_array_equal(model.predict(rows), expected)
    assert certify(model, rows, labels, labels > 1).worst_pair < 1e-3


@pytest.mark.parametrize("class_labels", [["b", "a"], [7, -2, 3], ["pear", "fig", "apple", "kiwi", "date"]])
@pytest.mark.parametrize(
    "options", [{}, {"break_ties": True}, {"decision_function_shape": "ovo"}, {"kernel": "linear", "C": 0.1}]
)
def test_attributes_and_predictions_match_svc(class_labels, options):
    rows, labels = make_blobs(150, 6, centers=len(class_labels), cluster_std=6, random_state=1)
    labels, X_test = np.array(class_labels)[labels], np.random.default_rng(0).normal(0, 8, (500, 6))
    actual, reference = (estimator(tol=1e-9, **options).fit(rows, labels) for estimator in (KernelSVC, SVC))
    for name in ["classes_", "support_", "n_support_", "support_vectors_", "class_weight_", "shape_fit_"]:
        np.testing.assert_array_equal(getattr(actual, name), getattr(reference, name))
    for name in ["dual_coef_", "intercept_"] + ["coef_"] * ("kernel" in options):
        np.testing.assert_allclose(getattr(actual, name), getattr(reference, name), atol=1e-3)
    assert actual.n_iter_.shape == reference.n_iter_.shape
    np.testing.assert_allclose(
        actual.decision_function(X_test), reference.decision_function(X_test), atol=1e-3
    )
    np.testing.assert_array_equal(actual.predict(X_test), reference.predict(X_test))


def test_balanced_weights_match_svc_on_imbalanced_classes():
    rows, labels = make_classification(5000, 8, weights=[0.99], flip_y=0, random_state=0)
    actual, reference = (
        estimator(class_weight="balanced").fit(rows, labels) for estimator in (KernelSVC, SVC)
    )
    assert certify(actual, rows, labels).dual == pytest.approx(
        certify(reference, rows, labels).dual, rel=1e-6
    )
    assert np.mean(actual.predict(rows) == reference.predict(rows)) >= 0.999


def make_read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def make_noncanonical_csr(array):
    """CSR with each entry split in two, unsorted columns and stored zeros."""
    n_samples, n_features = array.shape
    columns = np.tile(np.arange(n_features)[::-1], 2 * n_samples)
    half_values = np.tile(array[:, ::-1] / 2, 2).ravel()
    return sparse.csr_array((half_values, columns, np.arange(n_samples + 1) * 2 * n_features))


@pytest.mark.parametrize(
    "container",
    [np.float32, np.asfortranarray, make_read_only, pd.DataFrame, sparse.csc_matrix, make_noncanonical_csr],
)
def test_result_is_independent_of_container_and_input_is_unchanged(container):
    rng = np.random.default_rng(0)
    rows = np.c_[X, rng.normal(size=(3000, 30)) * (rng.random((3000, 30)) < 0.05)]
    rows = rows.astype(np.float32).astype(float)
    expected = KernelSVC(gamma=0.5).fit(rows, y).decision_function(rows)
    X_converted = container(rows)
    original_bytes = pickle.dumps(
        X_converted.data if sparse.issparse(X_converted) else np.asarray(X_converted)
    )
    model = KernelSVC(gamma=0.5).fit(X_converted, y)
    np.testing.assert_array_equal(model.decision_function(X_converted), expected)
    np.testing.assert_array_equal(model.predict(X_converted), expected > 0)
    assert model.decision_function(container(rows[77:78])) == expected[77]
    assert (
        pickle.dumps(X_converted.data if sparse.issparse(X_converted) else np.asarray(X_converted))
        == original_bytes
    )


def test_predict_matches_float64_on_the_boundary():
    model = KernelSVC(gamma=2).fit(X, y)
    X_negative, X_positive = X[model.predict(X) == 0][:200], X[model.predict(X) == 1][:200]
    for _ in range(35):
        midpoints = (X_negative + X_positive) / 2
        is_positive = model.decision_function(midpoints)[:, None] > 0
        X_negative, X_positive = (
            np.where(is_positive, X_negative, midpoints),
            np.where(is_positive, midpoints, X_positive),
        )
    # Tiling exceeds `_MIN_EVALUATIONS_FOR_FLOAT32`, which enables the float32 path.
    assert (
        not model.predict(np.tile(X_negative, (5, 1))).any()
        and model.predict(np.tile(X_positive, (5, 1))).all()
    )


def test_votes_match_float64_on_the_boundaries_between_several_classes():
    rows, labels = make_blobs(1000, 4, centers=5, cluster_std=4, random_state=0)
    model = KernelSVC().fit(rows, labels)

    def predict_in_float64(points):
        return np.concatenate([model.predict(batch) for batch in np.split(points, 50)])

    same_class_rows, other_class_rows, initial_labels = rows, rows[::-1], predict_in_float64(rows)
    for _ in range(35):
        midpoints = (same_class_rows + other_class_rows) / 2
        is_same_class = (predict_in_float64(midpoints) == initial_labels)[:, None]
        same_class_rows, other_class_rows = (
            np.where(is_same_class, midpoints, same_class_rows),
            np.where(is_same_class, other_class_rows, midpoints),
        )
    assert np.mean(predict_in_float64(other_class_rows) != initial_labels) > 0.5
    np.testing.assert_array_equal(model.predict(same_class_rows), initial_labels)
    np.testing.assert_array_equal(model.predict(other_class_rows), predict_in_float64(other_class_rows))


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_small_classes_share_gram_matrix_within_cache_size(kernel):
    rows, labels = make_classification(600, 400, n_informative=20, n_classes=12, random_state=0)
    weights = np.arange(600) % 7
    parameters = {"kernel": kernel, "gamma": 0.002, "tol": 1e-8, "decision_function_shape": "ovo"}
    shared_gram_model, unshared_gram_model = (
        KernelSVC(cache_size=cache_size, **parameters).fit(rows, labels, weights) for cache_size in (200, 2)
    )
    assert (
        np.count_nonzero(weights) ** 2 / 2
        < shared_gram_model.n_kernel_evaluations_
        < 0.6 * unshared_gram_model.n_kernel_evaluations_
    )
    expected = SVC(**parameters).fit(rows, labels, weights).decision_function(rows)
    for model in (shared_gram_model, unshared_gram_model):
        np.testing.assert_allclose(model.decision_function(rows), expected, atol=1e-5)


def test_fit_converges_with_million_sparse_columns():
    rows = sparse.random_array((400, 1_000_000), density=2e-5, format="csr", rng=0)
    model = KernelSVC(C=10).fit(rows, y[:400])
    assert sparse.issparse(model.support_vectors_) and model.score(rows, y[:400]) == 1
    assert certify(model, rows, y[:400]).worst_pair < 1e-3


@pytest.mark.parametrize("n_classes", [2, 3])
def test_precomputed_and_callable_kernels_match_rbf(n_classes):
    labels = np.where(X[:1600, 0] > 1.5, n_classes - 1, y[:1600])
    K = rbf_kernel(X, X[:1600])
    expected = KernelSVC(gamma=0.5, tol=1e-7).fit(X[:1600], labels).decision_function(X)
    precomputed_model = KernelSVC(kernel="precomputed", tol=1e-7).fit(K[:1600], labels)
    np.testing.assert_allclose(precomputed_model.decision_function(K), expected, atol=1e-5)
    callable_model = KernelSVC(kernel=rbf_kernel, tol=1e-7).fit(X[:1600], labels)
    np.testing.assert_allclose(callable_model.decision_function(X), expected, atol=1e-5)
    assert cross_val_score(precomputed_model, K[:1600], labels, cv=2).min() > 0.85
    with pytest.raises(ValueError, match="square"):
        precomputed_model.fit(K, y)


def test_evaluation_count_degrades_gradually_with_cache_size(high_dimensional_dataset):
    """The rows of the support vectors take 15 MB, and one block 4 MB."""
    evaluation_counts = [
        KernelSVC(C=10, cache_size=cache_size).fit(*high_dimensional_dataset).n_kernel_evaluations_
        for cache_size in (200, 17, 12, 4)
    ]
    full_cache_count, near_full_cache_count, partial_cache_count, no_cache_count = evaluation_counts
    assert full_cache_count < near_full_cache_count < partial_cache_count < no_cache_count
    assert near_full_cache_count - full_cache_count < 0.3 * (no_cache_count - full_cache_count)


@pytest.mark.parametrize("cache_size", [0.01, 8])
def test_cache_size_bounds_memory(high_dimensional_dataset, cache_size):
    KernelSVC(C=10).fit(*high_dimensional_dataset)
    tracemalloc.start()
    model = KernelSVC(C=10, cache_size=cache_size).fit(*high_dimensional_dataset)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < cache_size * 10**6 + 2 * high_dimensional_dataset[0].nbytes
    assert certify(model, *high_dimensional_dataset).worst_pair < 1e-3


@pytest.mark.parametrize("n_classes", [2, 3])
def test_warm_start_reduces_iterations_along_path(n_classes):
    rows, labels = make_classification(2000, 10, n_informative=6, n_classes=n_classes, random_state=0)
    warm_model, warm_iteration_count, cold_iteration_count = KernelSVC(warm_start=True), 0, 0
    for C in [1, 1.3, 1.7, 1.5]:
        warm_model.set_params(C=C).fit(rows, labels)
        cold_model = KernelSVC(C=C).fit(rows, labels)
        assert certify(warm_model, rows, labels).dual == pytest.approx(
            certify(cold_model, rows, labels).dual, rel=1e-6
        )
        warm_iteration_count, cold_iteration_count = (
            warm_iteration_count + warm_model.n_iter_.sum(),
            cold_iteration_count + cold_model.n_iter_.sum(),
        )
    assert warm_iteration_count < cold_iteration_count


def test_warm_start_converges_on_different_data():
    model = KernelSVC(warm_start=True).fit(X, y)
    for rows, labels in [(X, y[::-1]), (X[:500], y[:500])]:
        certificate = certify(model.fit(rows, labels), rows, labels)
        assert certificate.worst_pair < 1e-3 and abs(certificate.sum_alpha_y) < 1e-9


def test_model_supports_pickling_and_calibration():
    model = KernelSVC().fit(X, y)
    expected = model.decision_function(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).decision_function(X), expected)
    probabilities = CalibratedClassifierCV(model, ensemble=False).fit(X, y).predict_proba(X)
    assert np.mean(probabilities.argmax(axis=1) == y) > 0.9


@pytest.mark.slow
def test_multiprocess_grid_search_matches_svc():
    grid = {"C": [0.01, 1]}
    actual = GridSearchCV(KernelSVC(), grid, cv=2, n_jobs=2).fit(X, y).cv_results_["mean_test_score"]
    reference = GridSearchCV(SVC(), grid, cv=2).fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_allclose(actual, reference, atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_fit_is_deterministic_across_thread_counts(n_classes):
    rows, labels = make_classification(5000, 20, n_informative=8, n_classes=n_classes, random_state=0)
    with threadpool_limits(1):
        single_threaded_model = KernelSVC().fit(rows, labels)
    thread_counts = {library["filepath"]: library["num_threads"] for library in threadpool_info()}
    with ThreadPoolExecutor(2) as pool:
        for model in pool.map(lambda _: KernelSVC().fit(rows, labels), range(2)):
            np.testing.assert_array_equal(model.dual_coef_, single_threaded_model.dual_coef_)
            np.testing.assert_array_equal(model.intercept_, single_threaded_model.intercept_)
    assert {library["filepath"]: library["num_threads"] for library in threadpool_info()} == thread_counts


def test_verbose_prints_progress(capsys):
    KernelSVC().fit(X, y)
    assert not capsys.readouterr().out
    model = KernelSVC(verbose=True).fit(X, y)
    output = capsys.readouterr().out
    assert "among 3,000 variables" in output and f"{len(model.support_)} support vectors" in output


@pytest.mark.parametrize(
    ("rows", "labels", "weights", "message"),
    [
        ([[0], [np.nan]], [0, 1], None, "NaN"),
        ([[0], [np.inf]], [0, 1], None, "infinity"),
        ([[0], [1]], [1, 1], None, "one class"),
        (np.empty((0, 2)), [], None, "0 sample"),
        ([[0], [1]], [0.5, 1.5], None, "continuous"),
        ([[0], [1]], [0, 1], [1, 0], "weights are zero"),
        ([[0], [1]], [0, 1], [1, -1], "Negative"),
    ],
)
def test_invalid_input_raises_value_error(rows, labels, weights, message):
    with pytest.raises(ValueError, match=message):
        KernelSVC().fit(rows, labels, weights)


def count_common_characters(A, B):
    return np.array([[len(set(a) & set(b)) for b in B] for a in A])


def compute_data_frame_kernel(A, B):
    return np.outer(A["size"].fillna(0), B["size"].fillna(0)) + (
        A[["color"]].to_numpy() == B["color"].to_numpy()
    )


@pytest.mark.parametrize(
    ("kernel", "rows"),
    [
        (count_common_characters, ["abc", "abd", "bcd", "xyz", "wxy", "wza"]),
        (lambda A, B: rbf_kernel(X[A[:, 0]], X[B[:, 0]]), np.arange(6)[:, None]),
        (
            compute_data_frame_kernel,
            pd.DataFrame({"size": [1, 2, np.nan, -1, -3, 0], "color": list("rrgbbg")}),
        ),
        (
            lambda A, B: (A - B.mean(axis=0)) @ (B - B.mean(axis=0)).T,
            np.array([[9.0], [2], [1], [0], [-1], [-3]]),
        ),
    ],
    ids=["strings", "integer codes", "data frame with NaN", "depends on all training rows"],
)
def test_callable_kernel_receives_input_unchanged(kernel, rows):
    labels = [0, 0, 0, 1, 1, 1]
    actual, expected = (
        estimator(kernel=kernel, tol=1e-8).fit(rows, labels) for estimator in (KernelSVC, SVC)
    )
    np.testing.assert_allclose(
        actual.decision_function(rows[:4]), expected.decision_function(rows[:4]), atol=1e-5
    )
    assert certify(actual, rows, labels).relative_gap < 1e-6


@pytest.mark.parametrize("method", ["predict", "decision_function"])
def test_prediction_memory_is_bounded_with_many_classes(method):
    rows = np.random.default_rng(0).normal(size=(1000, 3))
    model = KernelSVC().fit(rows[:600], np.arange(600) % 200)
    getattr(model, method)(rows[:300])
    tracemalloc.start()
    with threadpool_limits(1):
        getattr(model, method)(rows)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 60e6  # all pairwise decision values would take 159 MB


@pytest.mark.parametrize("name", ["coef_", "dual_coef_", "intercept_"])
def test_fitted_coefficients_are_read_only(name):
    model = KernelSVC(kernel="linear").fit(X[:100], y[:100])
    with pytest.raises(ValueError, match="read-only"):
        getattr(model, name)[0] = 0
    with pytest.raises(AttributeError):
        setattr(model, name, 0)


@pytest.mark.parametrize(
    ("n_classes", "class_size", "cache_size"), [(40, 3, 200), (30, 50, 9), (12, 20, 200)]
)
def test_batched_small_pairs_match_svc(n_classes, class_size, cache_size):
    """With 9 MB the classes are split into tiles. The last class is large, so its pairs are not batched."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.r_[np.arange(n_classes).repeat(class_size), np.full(300, n_classes)])
    rows = rng.normal(size=(len(labels), 5)) + rng.normal(size=(n_classes + 1, 5))[labels]
    parameters = {"tol": 1e-7, "decision_function_shape": "ovo", "cache_size": cache_size}
    weights = rng.uniform(0.5, 2, len(labels))
    actual, expected = (
        estimator(gamma=0.2, **parameters).fit(rows, labels, weights) for estimator in (KernelSVC, SVC)
    )
    np.testing.assert_allclose(
        actual.decision_function(rows[:50]), expected.decision_function(rows[:50]), atol=1e-5
    )
    np.testing.assert_array_equal(actual.predict(rows), expected.predict(rows))
    assert certify(actual, rows, labels, weights).worst_pair <= 1e-7


def test_large_high_dimensional_classes_share_float32_matrix():
    rng = np.random.default_rng(0)
    labels = np.arange(1600) % 8
    rows = rng.normal(size=(1600, 200)) + 0.25 * rng.normal(size=(8, 200))[labels]
    shared_gram_model, unshared_gram_model = (
        KernelSVC(cache_size=cache_size).fit(rows, labels) for cache_size in (200, 5)
    )
    assert shared_gram_model.n_kernel_evaluations_ < 0.7 * unshared_gram_model.n_kernel_evaluations_
    assert certify(shared_gram_model, rows, labels).worst_pair <= shared_gram_model.tol
    assert certify(shared_gram_model, rows, labels).dual == pytest.approx(
        certify(unshared_gram_model, rows, labels).dual, rel=1e-6
    )
