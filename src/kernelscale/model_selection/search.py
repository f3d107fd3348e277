"""`KernelSearchCV`: the scikit-learn interface of the search."""

import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from kernelscale.estimators.convergence import print_progress
from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.estimators.kernel_svr import KernelSVR
from kernelscale.estimators.linearized_base import BaseLinearizedSVM
from kernelscale.model_selection.adaptive import search_adaptively
from kernelscale.model_selection.calibration import SigmoidCalibrator
from kernelscale.model_selection.exhaustive import search_exhaustively
from kernelscale.model_selection.feature_scales import MAX_RESCALING_COUNT, validate_scalable_input
from kernelscale.model_selection.fold_probabilities import build_calibrated_model
from kernelscale.model_selection.grid import Candidate, Grid
from kernelscale.model_selection.results import average_by_row, build_cv_results, compute_held_out_scores
from kernelscale.model_selection.rounds import run_rounds
from kernelscale.model_selection.scoring import Scorer, Scoring, compute_scores
from kernelscale.model_selection.task import SearchTask, prepare_estimator
from kernelscale.utils.arrays import MatrixLike, RandomStateLike, is_sparse
from kernelscale.utils.sklearn_compat import Interval, StrOptions, check_y
from kernelscale.utils.throttle import Throttle

_STRATEGIES = {"adaptive": search_adaptively, "exhaustive": search_exhaustively}


def _has_refit(search: KernelSearchCV) -> bool:
    if not search.refit:
        raise AttributeError("Prediction needs best_estimator_, which refit=False does not fit.")
    return True


def _has_refit_classifier(search: KernelSearchCV) -> bool:
    return is_classifier(search.estimator) and _has_refit(search)


class KernelSearchCV(MetaEstimatorMixin, BaseEstimator):
    """Cross-validated search over C and gamma, with the conventions of `GridSearchCV`.

    Parameters
    ----------
    estimator : KernelSVC, KernelSVR, LinearizedSVC or LinearizedSVR
    Cs : sequence of float, default=None
        None is 2⁻³, 2⁻¹, ..., 2⁹; for regression, times the power of two nearest to y's standard deviation.
    gammas : sequence of float, "scale" or "auto", default=None
        None is 2⁻⁴, 2⁻², ..., 2⁴ times the gamma of the estimator, or of its feature map.
    cv, scoring, refit
        As in `GridSearchCV`. With several metrics, `refit` must name the one to maximize. A metric of
        probabilities calibrates each fold on five inner folds of its training rows.
    search : {"adaptive", "exhaustive"}, default="adaptive"
        "adaptive" solves at a loose tolerance, skips or drops the candidates with lower scores, and extends a
        default axis when the best value is on its edge. "exhaustive" reproduces the scores of `GridSearchCV`.
    learn_feature_scales : bool, default=False
        Learn one scale per column of a dense X, and keep the scales if the validation score improves.
    timeout : float, default=None
        Seconds after which the search selects the best evaluated candidate. The refit is not included.
        `fit` raises `DeadlineExceeded` if no fit has finished by then.
    random_state : int, RandomState or None
        Seeds an unseeded linearized estimator, and the sample of rows for `learn_feature_scales`.
    verbose : bool, default=False
        Print progress about once a second, and a summary.

    Attributes
    ----------
    best_params_ : dict
        "C", and "gamma" or "features__gamma" if the estimator has one.
    best_score_ : float
        The mean over the best evaluated folds: all of them, unless `timed_out_`.
    best_estimator_ : estimator
        Fitted on all the rows of `X * feature_scales_`. Absent with `refit=False`.
    cv_results_ : dict of arrays
        As in `GridSearchCV`, plus "n_splits_evaluated" and "status": "complete", "dropped" after some folds,
        "skipped", or "unfinished" at the timeout. Scores that were not computed, and their means, are NaN.
    timed_out_ : bool
        Whether the search stopped at `timeout`.
    out_of_fold_scores_ : ndarray of shape (n_samples,), or (n_samples, n_classes) for over two classes
        The best candidate's held-out decision values or regression predictions. NaN for a row that was never
        held out, and the mean for one that was held out several times.
    calibrator_ : SigmoidCalibrator
        For classifiers. `SigmoidCalibrator(slopes, intercepts).predict_proba(decision_values)` rebuilds it.
    feature_scales_ : ndarray of shape (n_features,)
        All ones, unless scales were learned and kept.
    best_index_, n_splits_, scorer_, refit_time_, classes_, n_features_in_, feature_names_in_
        As in `GridSearchCV`.
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
        "estimator": [KernelSVC, KernelSVR, BaseLinearizedSVM],
        "Cs": ["array-like", None],
        "gammas": ["array-like", None],
        "cv": ["cv_object"],
        "scoring": [str, callable, list, tuple, set, dict, None],
        "search": [StrOptions(set(_STRATEGIES))],
        "learn_feature_scales": ["boolean"],
        "timeout": [Interval(Real, 0, None, closed="right"), None],
        "refit": ["boolean", str, callable],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        estimator: KernelSVC | KernelSVR | BaseLinearizedSVM,
        *,
        Cs: ArrayLike | None = None,
        gammas: ArrayLike | None = None,
        cv: object = None,
        scoring: Scoring = None,
        search: str = "adaptive",
        learn_feature_scales: bool = False,
        timeout: float | None = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        random_state: RandomStateLike = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.search = search
        self.learn_feature_scales = learn_feature_scales
        self.timeout = timeout
        self.refit = refit
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """X has shape (n_samples, n_features); the others, (n_samples,). `groups` is passed to `cv`."""
        self._validate_params()
        self.estimator._validate_params()
        rng = check_random_state(self.random_state)
        estimator = prepare_estimator(self.estimator, rng)
        task = self._build_task(estimator, X, y, sample_weight, groups)
        grid = Grid.from_data(task.estimator, task.X, task.y, task.sample_weight, self.Cs, self.gammas)
        rescaling_count = MAX_RESCALING_COUNT if self.learn_feature_scales else 0
        validation, grid, is_timed_out = run_rounds(
            task, grid, _STRATEGIES[self.search], rescaling_count, self.timeout, rng
        )
        validation.release_buffers()
        results = build_cv_results(validation, grid, is_timed_out)
        best_candidate = validation.select_best(grid.candidates)
        if callable(self.refit):
            best_candidate = grid.candidates[self.refit(results)]
            if not validation.count_folds(best_candidate):
                raise ValueError(
                    f"refit selected {grid.get_params(best_candidate)}, which was not evaluated."
                )
        row_indices, scores = compute_held_out_scores(validation, best_candidate)
        scales = None if validation.fold_scales is None else validation.fold_scales.mean(axis=0)
        if self.refit:
            start_time = time.perf_counter()
            estimator.set_params(**grid.get_params(best_candidate))
            self.best_estimator_ = validation.refit(estimator, best_candidate.gamma, scales)
            self.refit_time_ = time.perf_counter() - start_time

        validate_data(self, X, skip_check_array=True)
        self.cv_results_, self.timed_out_, self.n_splits_ = results, is_timed_out, len(task.folds)
        self.best_index_, self.best_params_ = (
            grid.candidates.index(best_candidate),
            grid.get_params(best_candidate),
        )
        score = validation.compute_mean_score(best_candidate)
        self.best_score_ = score if score > -np.inf else np.nan
        self._scorer, self.scorer_ = task.scorer, task.scorer.function
        self._needs_array = self.learn_feature_scales  # best_estimator_ was fitted without column names
        self.feature_scales_ = np.ones(getattr(self, "n_features_in_", 0)) if scales is None else scales
        self.out_of_fold_scores_ = average_by_row(row_indices, scores, len(task.y))
        if is_classifier(estimator):
            self.classes_, labels = np.unique(task.y, return_inverse=True)
            weights = None if task.sample_weight is None else task.sample_weight[row_indices]
            self.calibrator_ = SigmoidCalibrator.from_scores(scores, labels[row_indices], weights)
        if self.verbose:
            status = "timed out" if is_timed_out else "done"
            print_progress(
                self, f"{status}: best {_format_candidate(best_candidate)}, score {self.best_score_:.4g}"
            )
        return self

    @available_if(_has_refit)
    def predict(self, X: MatrixLike) -> np.ndarray:
        """Shape (n_samples,): the prediction of `best_estimator_`."""
        X = self._scale_input(X)
        return self.best_estimator_.predict(X)

    @available_if(_has_refit_classifier)
    def decision_function(self, X: MatrixLike) -> np.ndarray:
        """The decision values of `best_estimator_`."""
        X = self._scale_input(X)
        return self.best_estimator_.decision_function(X)

    @available_if(_has_refit_classifier)
    def predict_proba(self, X: MatrixLike) -> np.ndarray:
        """Shape (n_samples, n_classes). Near a boundary, the argmax can differ from `predict`."""
        X = self._scale_input(X)
        return self.calibrator_.predict_proba(compute_scores(self.best_estimator_, X))

    @available_if(_has_refit)
    def score(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The metric that the search maximized."""
        X = self._scale_input(X)
        model = self.best_estimator_
        if self._scorer.may_need_probabilities:
            model = build_calibrated_model(model, self.classes_, lambda: self.calibrator_)
        scores = self._scorer.compute_metrics(model, X, y, sample_weight)
        return scores[self._scorer.select_metric(scores)]

    def __sklearn_tags__(self) -> Tags:
        tags, inner_tags = super().__sklearn_tags__(), deepcopy(get_tags(self.estimator))
        tags.estimator_type, tags.target_tags = inner_tags.estimator_type, inner_tags.target_tags
        tags.classifier_tags, tags.regressor_tags = inner_tags.classifier_tags, inner_tags.regressor_tags
        tags.input_tags = inner_tags.input_tags
        tags.input_tags.sparse &= not self.learn_feature_scales
        return tags

    def _scale_input(self, X: MatrixLike) -> MatrixLike:
        check_is_fitted(self, "best_params_")
        if not self._needs_array:
            return X
        X = validate_data(self, X, reset=False, accept_sparse="csr")
        return X.multiply(self.feature_scales_).tocsr() if is_sparse(X) else X * self.feature_scales_

    def _build_task(
        self,
        estimator: BaseEstimator,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
    ) -> SearchTask:
        if y is None:
            raise ValueError("KernelSearchCV requires y to be passed, but the target y is None.")
        targets, scorer = check_y(y, estimator=self), Scorer(estimator, self.scoring, self.refit)
        if self.learn_feature_scales:
            X = validate_scalable_input(estimator, X)
        task = SearchTask.from_data(estimator, X, targets, sample_weight, groups, self.cv, scorer)
        if self.verbose:
            task = replace(task, on_fit=partial(self._report_fit, Throttle(1.0), len(task.folds)))
        return task.allow_approximations() if self.search == "adaptive" else task

    def _report_fit(
        self, throttle: Throttle, fold_count: int, candidate: Candidate, fold_index: int, score: float
    ) -> None:
        if throttle.try_acquire():
            fold_label = f"fold {fold_index + 1} of {fold_count}"
            print_progress(self, f"{_format_candidate(candidate)}, {fold_label}: score {score:.4g}")


def _format_candidate(candidate: Candidate) -> str:
    values = {name: value for name, value in candidate._asdict().items() if value is not None}
    return ", ".join(f"{k}={v}" if isinstance(v, str) else f"{k}={v:.3g}" for k, v in values.items())
