"""Choose the hyperparameters of a method with `KernelSearchCV`, on subsamples of increasing size."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV

from kernelscale.data_report.budget import Budget
from kernelscale.data_report.clock import get_work_time
from kernelscale.data_report.folds import split_folds
from kernelscale.data_report.metric import Metric
from kernelscale.data_report.model_config import ModelConfig
from kernelscale.data_report.progress import log_step
from kernelscale.data_report.trials import FOLD_COUNT, TrialRunner, try_within_budget
from kernelscale.model_selection.search import KernelSearchCV

INITIAL_ROW_COUNT, MAX_ROW_FACTOR, MIN_ROW_FACTOR = 2500, 4, 1.5
# The optimal γ increases slowly with the row count, so larger searches gain little.
MAX_ROW_COUNTS = {"linear": 20_000, "exact": 100_000}
# Above this many rows, 3 folds suffice to rank the candidates.
MAX_ROWS_FOR_ALL_FOLDS = 5000
# Learning the scales costs one prediction for each feature, and the printed program lists them.
MAX_SCALED_FEATURES = 200
LIBLINEAR_CS = (1 / 256, 1 / 16, 1.0)
# A search's time grows about as the row count to this power. A refinement tries fewer candidates.
SEARCH_TIME_EXPONENT, REFINEMENT_COST_FACTOR = 1.7, 0.5
# `KernelSearchCV` times out at this fraction of its budget, so that it can return its best candidate.
TIMEOUT_FRACTION = 0.85


@dataclass(frozen=True)
class SearchResult:
    """`converged`: on at least one subsample, the best candidate was evaluated on every fold."""

    config: ModelConfig
    trial_count: int = 0
    row_count: int = 0
    converged: bool = False


def search_hyperparameters(runner: TrialRunner, config: ModelConfig, budget: Budget) -> SearchResult:
    """`config` specifies the method, and the fallback hyperparameters if no search finishes."""
    data, result = runner.data, SearchResult(config)
    available_row_count = data.n_train + (data.n_validation if runner.extra_folds else 0)
    max_row_count = min(available_row_count, MAX_ROW_COUNTS[config.method])
    row_count = max_row_count if max_row_count < MIN_ROW_FACTOR * INITIAL_ROW_COUNT else INITIAL_ROW_COUNT
    while True:
        log_step(f"Tuning the {config.method} SVM on {row_count:,} rows")
        start_time, config = get_work_time(), replace(result.config, row_count=row_count)
        subsample_result = try_within_budget(
            partial(_search_subsample, runner, config, result.converged, budget), budget
        )
        if isinstance(subsample_result, str) or (result.converged and not subsample_result.converged):
            return result
        has_changed = not result.converged or subsample_result.config != config
        result = replace(subsample_result, trial_count=result.trial_count + subsample_result.trial_count)
        refinement_seconds = max(REFINEMENT_COST_FACTOR * (get_work_time() - start_time), 1e-3)
        row_factor = min(
            (budget.remaining_seconds / refinement_seconds) ** (1 / SEARCH_TIME_EXPONENT), MAX_ROW_FACTOR
        )
        row_count = min(int(row_factor * row_count), max_row_count)
        if not (has_changed and result.converged) or row_count < MIN_ROW_FACTOR * result.row_count:
            return result


def get_search_scoring(metric: Metric) -> str:
    """A proxy where needed: the search has a standardized target, and no probabilities or threshold."""
    if metric.is_for_regression:
        return "neg_mean_absolute_error" if "absolute" in metric.name else "neg_mean_squared_error"
    if metric.positive_index is None:
        return "accuracy" if metric.needs_probabilities else metric.name
    if metric.name == "accuracy":
        return metric.name
    return "roc_auc" if metric.name.startswith(("roc_auc", "balanced_accuracy")) else "average_precision"


def _search_subsample(
    runner: TrialRunner, config: ModelConfig, is_refinement: bool, budget: Budget
) -> SearchResult:
    """A refinement only tries the neighbours of `config`."""
    data, is_exact = runner.data, config.method == "exact"
    X, y = data.get_model_inputs(config)
    if data.is_regression:
        y = (y - y.mean()) / (y.std() or 1)
    elif runner.metric.positive_index == 0:
        y = 1 - y
    folds = split_folds(y, FOLD_COUNT if len(y) <= MAX_ROWS_FOR_ALL_FOLDS else 3, len(data.classes))
    estimator = config.get_constructor_call(data.n_features).build_estimator()
    options: dict[str, Any] = {"cv": folds, "scoring": get_search_scoring(runner.metric), "refit": False}
    if config.uses_liblinear(data.n_features):
        grid_search = runner.worker.fit_model(
            GridSearchCV(estimator, {"C": LIBLINEAR_CS}, **options), X, y
        ).model
        return SearchResult(replace(config, C=grid_search.best_params_["C"]), len(LIBLINEAR_CS), len(y), True)

    search = KernelSearchCV(
        estimator,
        Cs=config.C * np.array([1 / 4, 1, 4]) if is_refinement else None,
        gammas=config.gamma * np.array([1 / 2, 1, 2]) if is_refinement and config.gamma else None,
        learn_feature_scales=is_exact
        and data.preparation.dense_
        and 1 < data.n_features <= MAX_SCALED_FEATURES,
        timeout=max(TIMEOUT_FRACTION * budget.remaining_seconds, 1e-3),
        random_state=0,
        **options,
    )
    # A fold without the minority class has an undefined score, and a candidate may not converge.
    with warnings.catch_warnings(action="ignore"):
        search.fit(X, y)
    best_params: dict[str, Any] = search.best_params_
    config = replace(config, C=float(best_params["C"]))
    if is_exact:
        config = replace(config, gamma=round_significant(best_params["gamma"]))
    if np.any(search.feature_scales_ != 1):
        scales = search.feature_scales_ * np.array(config.feature_scales or 1)
        config = replace(config, feature_scales=tuple(map(round_significant, scales)))
    fold_counts = search.cv_results_["n_splits_evaluated"]
    is_complete = bool(fold_counts[search.best_index_] == len(folds))
    return SearchResult(config, int(np.count_nonzero(fold_counts)), len(y), is_complete)


def round_significant(value: float) -> float:
    """Round `value` to 3 significant digits, so that the page and its program show it exactly."""
    return float(f"{value:.3g}")
