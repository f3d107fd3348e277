"""The stages of a run on a user's data: search, compare, select, test, refit, then the diagnostics."""

from contextlib import closing
from dataclasses import dataclass, replace

from kernelscale.data.steps import describe_steps
from kernelscale.data_report.boosting import BoostingBaseline
from kernelscale.data_report.budget import Budget
from kernelscale.data_report.column_analysis import (
    compute_importance,
    find_dominant_columns,
    list_columns,
    score_single_columns,
)
from kernelscale.data_report.comparison import INITIAL_ROW_COUNT, MethodComparison, estimate_growth_exponent
from kernelscale.data_report.data_summary import find_duplicate_rows, summarize_data
from kernelscale.data_report.diagnostics import certify_largest_fit, compute_spectrum
from kernelscale.data_report.evaluation import evaluate_trials
from kernelscale.data_report.initial_config import select_exact_config, select_linear_config, warm_up_solvers
from kernelscale.data_report.model.model import Model
from kernelscale.data_report.model_config import FEATURE_MAP_METHODS, METHODS, SVM_METHODS, Method
from kernelscale.data_report.progress import log_step
from kernelscale.data_report.records import Measurements, MethodRecord, RefitRecord, ValidationProtocol
from kernelscale.data_report.refit import forecast_refit_seconds, refit_model
from kernelscale.data_report.search import SearchResult, search_hyperparameters
from kernelscale.data_report.selection import select_kernel_model, select_model
from kernelscale.data_report.trials import Trial, TrialRunner, try_within_budget

# The feature maps are compared on at most this many rows, so that the budget allows a large `n_components`.
MAX_MAP_ROW_COUNT = 30_000
# Fractions of the time that remains once the exact SVM is fitted.
MAX_REFIT_FRACTION, DIAGNOSTICS_FRACTION = 0.5, 0.15


@dataclass(frozen=True)
class ExperimentResult:
    """`recommended_trial` is the fit that the test scores describe. `final_model` is its refit."""

    measurements: Measurements
    recommended_trial: Trial
    final_model: Model


def run_experiment(runner: TrialRunner, budget: Budget) -> ExperimentResult:
    data, metric = runner.data, runner.metric
    with closing(BoostingBaseline(data, metric, budget)) as boosting_baseline:
        steps = describe_steps(data.preparation)
        summary, is_duplicate = summarize_data(data, steps), find_duplicate_rows(data.split, data.preparation)
        majority_trial = runner.run_majority_trial()
        comparison, columns = (
            MethodComparison(runner, majority_trial, len(data.split.test)),
            list_columns(data),
        )
        log_step("Loading the solvers, which the first run also compiles")
        try_within_budget(lambda: warm_up_solvers(runner), budget.allocate_fraction(0.5))
        log_step("Scoring each column alone")
        column_scores = try_within_budget(
            lambda: score_single_columns(runner, columns), budget.allocate_fraction(0.15)
        )
        search_results = _search_methods(runner, budget)
        log_step(f"Fits, with their {metric.name} on the validation rows")
        comparison.record_trial(
            boosting_baseline.config, boosting_baseline.wait_for_trial(budget.allocate_fraction(0.3)), budget
        )
    map_row_count = _compare_methods(comparison, search_results, budget)

    trials = sorted(comparison.trials, key=_get_sort_key)
    recommended_trial, kernel_trial = select_model(trials), select_kernel_model(trials)
    log_step("Scoring the test rows")
    budget.release_reservations()
    models, evaluation = evaluate_trials(data, trials, recommended_trial, is_duplicate)

    log_step("Refitting on all labelled rows")
    final_model, refit_row_count = refit_model(comparison, recommended_trial, budget.allocate_fraction(0.9))

    log_step("Computing the importance, the certificate and the spectrum")
    importance_budget = budget.allocate_fraction(0.7)
    importance = try_within_budget(
        lambda: compute_importance(data, recommended_trial, columns, importance_budget), importance_budget
    )
    exact_config = search_results["exact"].config
    measurements = Measurements(
        data=summary,
        steps=steps,
        protocol=ValidationProtocol(
            metric=metric.name,
            positive_class=None if metric.positive_index is None else data.class_names[metric.positive_index],
            fold_count=1 + len(runner.extra_folds),
            validation_row_count=len(majority_trial.score.y),
            is_class_weighted=exact_config.is_class_weighted,
            has_feature_scales=exact_config.feature_scales is not None,
            map_row_count=map_row_count,
            boosting_feature_count=boosting_baseline.feature_count,
        ),
        models=models,
        recommended_index=trials.index(recommended_trial),
        kernel_index=trials.index(kernel_trial) if kernel_trial else None,
        methods={method: _build_method_record(comparison, method, search_results) for method in SVM_METHODS},
        evaluation=evaluation,
        refit=RefitRecord(refit_row_count, data.n_labelled),
        dominant_columns=(
            None
            if isinstance(column_scores, str)
            else find_dominant_columns(
                column_scores,
                len(columns),
                majority_trial,
                [recommended_trial, *comparison.get_trials("boosting")],
            )
        ),
        importance=None if isinstance(importance, str) else importance,
        certificate=certify_largest_fit(data, comparison.get_trials("exact"), budget),
        spectrum=compute_spectrum(data, exact_config, budget),
        compilation_seconds=budget.compilation_seconds,
    )
    return ExperimentResult(measurements, recommended_trial, final_model)


def _search_methods(runner: TrialRunner, budget: Budget) -> dict[Method, SearchResult]:
    log_step("Choosing the scaling of the columns")
    exact_config = select_exact_config(runner, budget.allocate_fraction(0.15))
    linear_config = select_linear_config(runner, exact_config, budget.allocate_fraction(0.05))
    return {
        "linear": search_hyperparameters(runner, linear_config, budget.allocate_fraction(0.15)),
        "exact": search_hyperparameters(runner, exact_config, budget.allocate_fraction(0.5)),
    }


def _compare_methods(
    comparison: MethodComparison, search_results: dict[Method, SearchResult], budget: Budget
) -> int:
    """Fit every SVM, reserving time for the refit. Return the row count of the feature map comparison."""
    linear_config, exact_config = search_results["linear"].config, search_results["exact"].config
    comparison.increase_rows(exact_config, budget.allocate_fraction(0.4))
    exact_row_counts = [trial.config.row_count for trial in comparison.get_trials("exact")]
    default_row_count = min(comparison.n_train, INITIAL_ROW_COUNT)
    map_row_count = max(
        (count for count in exact_row_counts if count <= MAX_MAP_ROW_COUNT), default=default_row_count
    )
    # The kernel is only compared with a linear SVM that was fitted on the same rows.
    comparison.add_trial_on_rows(linear_config, map_row_count, budget.allocate_fraction(0.15))

    refit_seconds = forecast_refit_seconds(comparison, select_model(comparison.trials))
    remaining_seconds = budget.remaining_seconds
    budget.reserve_seconds(
        min(refit_seconds, MAX_REFIT_FRACTION * remaining_seconds) + DIAGNOSTICS_FRACTION * remaining_seconds
    )

    for method, fraction in zip(FEATURE_MAP_METHODS, (0.3, 0.45), strict=True):
        config = replace(exact_config, method=method, row_count=map_row_count)
        comparison.increase_components(config, budget.allocate_fraction(fraction))

    # If no exact SVM was fitted on `n_train` rows, a feature map fitted on more rows may outperform it.
    map_trials = [trial for trial in comparison.trials if trial.config.n_components]
    if map_trials and not comparison.find_trial("exact", comparison.n_train):
        best_map_trial = max(map_trials, key=lambda trial: trial.score.sort_value)
        comparison.increase_rows(best_map_trial.config, budget.allocate_fraction(0.5))
    comparison.increase_rows(exact_config, budget.allocate_fraction(0.5))
    if kernel_trial := select_kernel_model(comparison.trials):
        comparison.add_trial_on_rows(
            linear_config, kernel_trial.config.row_count, budget.allocate_fraction(0.5)
        )
    comparison.increase_rows(linear_config, budget.allocate_fraction(0.7))
    return map_row_count


def _build_method_record(
    comparison: MethodComparison, method: Method, search_results: dict[Method, SearchResult]
) -> MethodRecord:
    """The feature maps use the exact SVM's hyperparameters."""
    trials, search_result = comparison.get_trials(method), search_results.get(method, search_results["exact"])
    return MethodRecord(
        stop_reason=comparison.stop_reasons.get(method),
        tuning_trial_count=search_result.trial_count,
        tuning_row_count=search_result.row_count,
        tuning_converged=search_result.converged,
        growth_exponent=estimate_growth_exponent(trials) if trials else None,
    )


def _get_sort_key(trial: Trial) -> tuple[int, int, int]:
    return METHODS.index(trial.config.method), trial.config.n_components or 0, trial.config.row_count
