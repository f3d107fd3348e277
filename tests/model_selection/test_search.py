"""`KernelSearchCV` against `GridSearchCV`, `cross_val_predict` and `CalibratedClassifierCV`."""

import pickle
from itertools import count
from traceback import format_exception

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator, check_sample_weight_equivalence_on_dense_data

from kernelscale import KernelSearchCV, KernelSVC, KernelSVR, LinearizedSVC, LinearizedSVR, Nystroem
from kernelscale.model_selection.calibration import SigmoidCalibrator
from kernelscale.utils.deadline import DeadlineExceeded, limit_time

CS, GAMMAS = [10.0, 0.1, 1e4], [0.3, "scale"]


def make_search_data(class_count=2, row_count=90, column_count=4):
    """A regression target if `class_count` is 0."""
    X, y = make_classification(
        row_count,
        column_count,
        n_informative=4,
        n_redundant=0,
        n_classes=class_count or 2,
        weights=[0.7] if class_count == 2 else None,
        random_state=0,
    )
    return X, y if class_count else np.sin(X[:, 0]) + 0.3 * y


def assert_matches_grid_search(estimator, X, y, grid, atol=1e-4, fit_params=None, **options):
    options = {"cv": 3} | options
    gammas = grid.get("gamma", grid.get("features__gamma"))
    search = KernelSearchCV(estimator, Cs=grid["C"], gammas=gammas, search="exhaustive", **options)
    expected = GridSearchCV(estimator, grid, **options).fit(X, y, **fit_params or {})
    search.fit(X, y, **fit_params or {})
    assert search.cv_results_["params"] == expected.cv_results_["params"]
    assert set(search.cv_results_) >= set(expected.cv_results_)
    for key, values in expected.cv_results_.items():
        if "test_" in key and not key.startswith("rank"):
            assert_allclose(search.cv_results_[key], values, atol=atol, err_msg=key)
    return search, expected


@pytest.mark.parametrize(
    ("estimator", "class_count", "scoring"),
    [
        (KernelSVC(tol=1e-7), 2, "roc_auc"),
        (KernelSVC(tol=1e-7, class_weight="balanced", kernel="laplacian"), 4, "f1_macro"),
        (KernelSVR(tol=1e-7), 0, None),
        (LinearizedSVC(Nystroem(n_components=20), tol=1e-10, random_state=0), 3, None),
        (LinearizedSVC(Nystroem(n_components=20, landmarks="support"), tol=1e-10, random_state=0), 2, None),
        (LinearizedSVR(Nystroem(n_components=20, rank=9), tol=1e-8, random_state=0), 0, None),
    ],
)
def test_exhaustive_matches_grid_search_with_groups_and_weights(estimator, class_count, scoring):
    X, y = make_search_data(class_count)
    X[:10], y[:10] = X[10:20], y[10:20]  # duplicates, in different folds
    fit_params = {"sample_weight": np.arange(90) % 4, "groups": np.arange(90) % 7}
    gamma_name = "features__gamma" if hasattr(estimator, "features") else "gamma"
    search, expected = assert_matches_grid_search(
        estimator, X, y, {"C": CS, gamma_name: GAMMAS}, 1e-3, fit_params, cv=GroupKFold(3), scoring=scoring
    )
    assert search.best_params_ == expected.best_params_
    assert search.score(X, y) == pytest.approx(expected.score(X, y))


@pytest.mark.parametrize("cache_size", [200, 1, 0.2], ids=["two_matrices", "one_matrix", "no_matrix"])
def test_scores_match_libsvm_with_cached_float32_matrices(cache_size):
    X, y = make_search_data(row_count=400, column_count=60)
    grid = {"C": [0.5, 8, 1e4], "gamma": [0.002, 0.02]}
    options = {"cv": 3, "scoring": "roc_auc"}
    search = KernelSearchCV(
        KernelSVC(cache_size=cache_size), Cs=grid["C"], gammas=grid["gamma"], search="exhaustive", **options
    )
    expected = GridSearchCV(SVC(), grid, **options).fit(X, y).cv_results_["mean_test_score"]
    assert_allclose(search.fit(X, y).cv_results_["mean_test_score"], expected, atol=1e-3)


@pytest.mark.parametrize("class_count", [0, 2, 3, 7])
@pytest.mark.parametrize("cache_size", [200, 0.6], ids=["stored_rows", "overflow"])
def test_default_scoring_matches_named_scorer(class_count, cache_size):
    X, y = make_search_data(class_count, 500)
    X[:10], y[:10] = X[10:20], y[10:20]
    estimator = (KernelSVC if class_count else KernelSVR)(cache_size=cache_size)
    search = KernelSearchCV(estimator, Cs=[0.5, 8, 2000], gammas=[0.5], cv=2, search="exhaustive")
    weights = np.arange(500) % 9
    scores = search.fit(X, y, weights).cv_results_["mean_test_score"]
    search.set_params(scoring=["accuracy" if class_count else "r2"], refit=False).fit(X, y, weights)
    assert_allclose(scores, search.cv_results_[f"mean_test_{search.scoring[0]}"], atol=1e-4)


def test_scores_match_libsvm_with_many_small_classes():
    X, y = make_search_data(7, 350)
    grid = {"C": [0.5, 8, 100, 1e4], "gamma": [0.5]}
    search = KernelSearchCV(KernelSVC(tol=1e-7), Cs=grid["C"], gammas=[0.5], cv=2, search="exhaustive")
    expected = GridSearchCV(SVC(tol=1e-7), grid, cv=2).fit(X, y).cv_results_["mean_test_score"]
    assert_allclose(search.fit(X, y).cv_results_["mean_test_score"], expected)


@pytest.mark.parametrize("input_kind", ["sparse", "precomputed", "callable", "bootstrap", "multimetric"])
def test_exhaustive_matches_grid_search_on_special_inputs(input_kind):
    X, y = make_search_data(3)
    kernel = {"precomputed": "precomputed", "callable": rbf_kernel}.get(input_kind, "rbf")
    X = {"sparse": sparse.coo_array(X), "precomputed": rbf_kernel(X)}.get(input_kind, X)
    options = {
        "bootstrap": {"cv": [(np.random.default_rng(0).integers(60, size=60), np.arange(60, 90))]},
        "multimetric": {"scoring": ["accuracy", "f1_macro"], "refit": "f1_macro"},
    }.get(input_kind, {})
    grid = {"C": CS} | ({"gamma": [0.3]} if kernel == "rbf" else {})
    search, expected = assert_matches_grid_search(KernelSVC(kernel=kernel, tol=1e-7), X, y, grid, **options)
    assert search.best_score_ == pytest.approx(expected.best_score_)
    assert_array_equal(search.predict(X), expected.predict(X))


@pytest.mark.parametrize("estimator", [KernelSVC(tol=1e-7), LinearizedSVC(Nystroem(), random_state=0)])
def test_singleton_class_warns_and_has_a_probability_column(estimator):
    X, y = make_search_data()
    y[0] = 2
    gamma_name = "features__gamma" if hasattr(estimator, "features") else "gamma"
    with pytest.warns(UserWarning, match="least populated class"):
        search, _ = assert_matches_grid_search(estimator, X, y, {"C": [1.0], gamma_name: [0.3]})
    assert_allclose(search.predict_proba(X).sum(axis=1), 1)
    assert search.predict_proba(X).shape == search.out_of_fold_scores_.shape == (90, 3)


def test_single_class_fold_scores_nan_and_is_excluded_from_selection():
    X, y = make_search_data()
    folds = [(np.flatnonzero(y == 0), np.flatnonzero(y == 1)), (np.arange(60), np.arange(60, 90))]
    with pytest.warns(FitFailedWarning, match=r"splits \[0\]"):
        search = KernelSearchCV(KernelSVC(), cv=folds).fit(X, y)
    assert np.isnan(search.cv_results_["mean_test_score"]).all()
    assert search.best_score_ == np.nanmax(search.cv_results_["split1_test_score"])


@pytest.mark.parametrize("class_count", [2, 4])
def test_probabilities_match_calibrated_classifier(class_count):
    X, y = make_search_data(class_count, 200)
    labels = np.array(list("dcba"))[y]
    estimator = KernelSVC(C=3.0, gamma=0.2, tol=1e-7)
    search = KernelSearchCV(
        clone(estimator).set_params(decision_function_shape="ovo"),
        Cs=[3.0],
        gammas=[0.2],
        search="exhaustive",
    ).fit(X, labels)
    expected_scores = cross_val_predict(estimator, X, labels, method="decision_function")
    assert_allclose(search.out_of_fold_scores_, expected_scores, atol=1e-5)
    expected = (
        CalibratedClassifierCV(estimator, method="sigmoid", ensemble=False).fit(X, labels).predict_proba(X)
    )
    assert_allclose(pickle.loads(pickle.dumps(search)).predict_proba(X), expected, atol=1e-3)
    rebuilt_calibrator = SigmoidCalibrator(search.calibrator_.slopes, search.calibrator_.intercepts)
    assert_allclose(
        rebuilt_calibrator.predict_proba(estimator.fit(X, labels).decision_function(X)), expected, atol=1e-3
    )


@pytest.mark.parametrize(
    ("estimator", "class_count"),
    [(KernelSVC(tol=1e-7), 2), (KernelSVC(tol=1e-7), 3), (LinearizedSVC("passthrough", tol=1e-10), 3)],
)
def test_probability_metrics_match_grid_search_over_calibrated_classifier(estimator, class_count):
    X, y = make_search_data(class_count)
    gammas = [0.3] if isinstance(estimator, KernelSVC) else None
    options = {"cv": 2, "scoring": "neg_log_loss"}
    search = KernelSearchCV(estimator, Cs=[0.5, 8], gammas=gammas, search="exhaustive", **options).fit(X, y)
    grid = {"estimator__C": [0.5, 8]} | ({"estimator__gamma": gammas} if gammas else {})
    expected = GridSearchCV(
        CalibratedClassifierCV(estimator, method="sigmoid", ensemble=False), grid, **options
    )
    assert_allclose(
        search.cv_results_["mean_test_score"], expected.fit(X, y).cv_results_["mean_test_score"], atol=1e-3
    )
    assert search.score(X, y) == pytest.approx(-log_loss(y, search.predict_proba(X)))


def test_fold_calibration_leaks_neither_test_labels_nor_groups():
    X, y = make_search_data()
    X[30:60], y[30:60], groups = X[:30], y[:30], np.r_[0:30, 0:60]
    probabilities = []

    def record_probabilities(model, X, y):
        probabilities.append(model.predict_proba(X))
        return 0.0

    folds = [(np.arange(60), np.arange(60, 90))]
    search = KernelSearchCV(KernelSVC(), Cs=[10], gammas=[50], cv=folds, scoring=record_probabilities)
    search.fit(X, y, groups=groups).fit(X, np.r_[y[:60], 1 - y[60:]], groups=groups)
    assert_array_equal(*probabilities)
    # At gamma=50 the kernel is near the identity, so the model predicts the prior unless duplicates leak.
    assert_allclose(probabilities[0][:, 1], y[:60].mean(), atol=0.07)


def test_rows_that_are_never_held_out_have_nan_scores():
    X, y = make_search_data(0)
    splitter = ShuffleSplit(2, test_size=20, random_state=0)
    search = KernelSearchCV(KernelSVR(), Cs=[1], gammas=[1], cv=splitter).fit(X, y)
    expected = np.unique([test for _, test in splitter.split(X)])
    assert_array_equal(np.isfinite(search.out_of_fold_scores_).nonzero()[0], expected)


def test_adaptive_marks_unevaluated_candidates_and_selects_near_best_score():
    X, y = make_search_data(row_count=1000)
    search = KernelSearchCV(KernelSVC()).fit(X, y)
    results = search.cv_results_
    scores = np.array([results[f"split{index}_test_score"] for index in range(5)])
    assert set(results["status"]) == {"complete", "dropped", "skipped"}
    assert_array_equal(np.isfinite(scores).sum(axis=0), results["n_splits_evaluated"])
    assert_array_equal(np.isfinite(results["mean_test_score"]), results["status"] == "complete")
    assert results["rank_test_score"][search.best_index_] == 1
    assert search.best_estimator_.tol == KernelSVC().tol
    assert search.best_score_ > KernelSearchCV(KernelSVC(), search="exhaustive").fit(X, y).best_score_ - 0.01


def test_only_default_grid_is_extended():
    X = np.random.default_rng(0).uniform(size=(200, 1))
    y, max_default_gamma = np.sin(60 * X[:, 0]), 16 / X.var()
    search = KernelSearchCV(KernelSVR(), cv=3).fit(X, y)
    results = search.cv_results_
    assert results["param_gamma"][results["status"] != "skipped"].max() > 2 * max_default_gamma
    assert search.best_score_ > 0.9
    explicit_grid_search = KernelSearchCV(KernelSVR(), Cs=[1], gammas=[10, 100], cv=3).fit(X, y)
    assert len(explicit_grid_search.cv_results_["params"]) == 2


@pytest.mark.parametrize("features", [None, Nystroem(n_components=40, rank=15)], ids=["default", "shared"])
def test_seeded_linearized_search_is_deterministic(features):
    X, y = make_search_data()
    search = KernelSearchCV(LinearizedSVC(features), Cs=[1, 4], gammas=[0.1, 0.4], cv=3, random_state=0)
    first_search, second_search = clone(search).fit(X, y), clone(search).fit(X, y)
    assert_array_equal(first_search.predict_proba(X), second_search.predict_proba(X))


def test_shared_map_equals_a_map_fitted_on_all_rows_without_labels():
    X, y = make_search_data()
    feature_map = Nystroem(gamma=0.2, n_components=40, rank=15, random_state=0)
    search = KernelSearchCV(LinearizedSVC(feature_map), Cs=[1], gammas=[0.2]).fit(X, y)
    features = feature_map.fit_transform(X)
    expected = cross_val_predict(LinearizedSVC("passthrough"), features, y, method="decision_function")
    assert_allclose(search.out_of_fold_scores_, expected, atol=0.05)
    baseline = LinearizedSVC(feature_map).fit(X, y)
    assert_allclose(search.decision_function(X), baseline.decision_function(X), atol=0.01)


def make_failing_scorer(call_count, error):
    call_counter = count()

    def score_model(model, X, y):
        if next(call_counter) >= call_count:
            raise error
        return model.score(X, y)

    return score_model


@pytest.mark.parametrize("strategy", ["adaptive", "exhaustive"])
def test_timeout_preserves_best_evaluated_candidate(strategy):
    X, y = make_search_data()
    scoring = make_failing_scorer(8, DeadlineExceeded())
    search = KernelSearchCV(KernelSVC(), scoring=scoring, search=strategy, timeout=60).fit(X, y)
    results = search.cv_results_
    scores = [results[f"split{index}_test_score"][search.best_index_] for index in range(5)]
    assert search.timed_out_ and "unfinished" in results["status"]
    assert search.best_score_ == pytest.approx(np.nanmean(scores))
    assert_allclose(search.predict_proba(X).sum(axis=1), 1)


def test_fit_raises_on_early_timeout_enclosing_deadline_and_interrupt():
    X, y = make_search_data()
    with pytest.raises(DeadlineExceeded, match="Increase timeout"):
        KernelSearchCV(KernelSVC(), timeout=1e-9).fit(X, y)
    with pytest.raises(DeadlineExceeded, match="time limit"), limit_time(0):
        KernelSearchCV(KernelSVC(), timeout=60).fit(X, y)
    with pytest.raises(KeyboardInterrupt):
        KernelSearchCV(KernelSVC(), scoring=make_failing_scorer(3, KeyboardInterrupt())).fit(X, y)


def test_feature_scales_suppress_noise_columns():
    X = np.random.default_rng(0).normal(size=(1300, 9))
    y = X[:, 0] * X[:, 1] > 0
    baseline = KernelSearchCV(KernelSVC(), cv=3).fit(X[:300], y[:300])
    scaled_search = (
        clone(baseline).set_params(learn_feature_scales=True, random_state=0).fit(X[:300], y[:300])
    )
    assert_array_equal(baseline.feature_scales_, np.ones(9))
    assert scaled_search.feature_scales_[:2].min() > 3 * scaled_search.feature_scales_[2:].max()
    assert scaled_search.score(X[300:], y[300:]) > baseline.score(X[300:], y[300:]) + 0.05
    assert_array_equal(
        scaled_search.predict(X), scaled_search.best_estimator_.predict(X * scaled_search.feature_scales_)
    )


def test_feature_scales_are_rejected_without_improvement():
    X = np.random.default_rng(0).normal(size=(60, 2)) + 20 * (np.arange(60) % 2)[:, None] * [1, 0]
    search = KernelSearchCV(KernelSVC(), Cs=[1], gammas=[0.01], learn_feature_scales=True)
    assert_array_equal(search.fit(X, np.arange(60) % 2).feature_scales_, [1, 1])


def test_pipeline_callable_refit_and_verbose(capsys):
    X, y = make_search_data()
    search = KernelSearchCV(KernelSVC(), Cs=CS, gammas=GAMMAS, search="exhaustive", refit=lambda results: 3)
    pipeline = make_pipeline(StandardScaler(), search).fit(X, y)
    assert search.best_params_ == {"C": 0.1, "gamma": "scale"}
    assert pipeline.predict_proba(X).shape == (90, 2)
    assert capsys.readouterr().out == ""
    search.set_params(verbose=True, refit=False).fit(X, y)
    assert "[KernelSearchCV] done: best C=" in capsys.readouterr().out
    assert not hasattr(search, "predict")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"Cs": []}, "Cs must be a non-empty sequence"),
        ({"Cs": [1, np.nan]}, "Cs must contain only positive numbers"),
        ({"gammas": ["invalid"]}, "gammas must contain only positive numbers or 'scale'"),
        ({"estimator": KernelSVC(kernel="linear"), "gammas": [1]}, "no gamma to search"),
        ({"estimator": SVC()}, "'estimator' parameter"),
        ({"scoring": ["accuracy", "f1"]}, "refit must name"),
        ({"cv": []}, "no splits"),
        ({"cv": 200}, "n_splits=200"),
    ],
)
def test_invalid_parameters_raise(options, message):
    with pytest.raises(ValueError, match=message):
        KernelSearchCV(**{"estimator": KernelSVC()} | options).fit(*make_search_data())


def test_sample_weight_equals_row_repetition_with_fixed_landmarks():
    # Sampled landmarks depend on row order and multiplicity, both of which the scikit-learn check varies.
    features = Nystroem(landmarks=np.random.default_rng(0).uniform(size=(5, 30)))
    search = KernelSearchCV(LinearizedSVC(features), Cs=[1, 4], gammas=["scale"], cv=2)
    check_sample_weight_equivalence_on_dense_data("KernelSearchCV", search)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [KernelSVC(), KernelSVR(), LinearizedSVC()])
def test_estimator_checks_pass_except_probability_argmax(estimator):
    search = KernelSearchCV(estimator, Cs=[1, 4], gammas=["scale"], cv=2)
    results = check_estimator(search, on_fail=None, on_skip=None)
    exceptions = [item["exception"] for item in results if item["status"] == "failed"]
    # As documented, `predict` uses the SVM's decision values and can differ from the probability argmax.
    assert not [error for error in exceptions if "argmax(y_prob" not in "".join(format_exception(error))]
