"""Model selection, on validation rows only."""

import math

import numpy as np

from kernelscale.data_report.model_config import METHODS
from kernelscale.data_report.trials import Trial
from kernelscale.report.claims import MIN_SPEEDUP
from kernelscale.report.paired_tests import SIGNIFICANCE_LEVEL

# A smaller time reduction does not justify an approximation.
MIN_TIME_REDUCTION_SECONDS = 0.5
# With fewer validation rows, or fewer that differ from the most frequent label, the test has too little power
# to reject the majority baseline.
MIN_ROWS_FOR_BASELINE, MIN_MINORITY_ROWS_FOR_BASELINE = 50, 25


def select_model(trials: list[Trial]) -> Trial:
    """Among the models not significantly worse than the best: one without a kernel, else the fastest."""
    trials = _list_candidates(trials)
    best_trial = min(trials, key=_get_sort_key)
    candidates = [trial for trial in trials if not _is_significantly_worse(trial, best_trial)]
    y = best_trial.score.y
    minority_count = len(y) - np.unique_counts(y).counts.max()
    if len(y) < MIN_ROWS_FOR_BASELINE or minority_count < MIN_MINORITY_ROWS_FOR_BASELINE:
        candidates = [
            trial for trial in candidates if trial.config.method != "majority" or trial is best_trial
        ]
    simplest_trial = min(candidates, key=lambda trial: METHODS.index(trial.config.method))
    if not simplest_trial.config.has_kernel:
        return simplest_trial
    min_seconds = min(trial.total_seconds for trial in candidates)
    max_seconds = max(MIN_SPEEDUP * min_seconds, min_seconds + MIN_TIME_REDUCTION_SECONDS)
    fastest_trials = [trial for trial in candidates if trial.total_seconds <= max_seconds]
    # The maps approximate the exact SVM, so an insignificant advantage over it is sampling noise.
    return min(fastest_trials, key=lambda trial: (trial.config.method != "exact", _get_sort_key(trial)))


def select_kernel_model(trials: list[Trial]) -> Trial | None:
    """The kernel model to compare with the linear SVM: the recommended one, else the best."""
    if (recommended_trial := select_model(trials)).config.has_kernel:
        return recommended_trial
    kernel_trials = [trial for trial in _list_candidates(trials) if trial.config.has_kernel]
    return min(kernel_trials, key=_get_sort_key, default=None)


def _is_significantly_worse(trial: Trial, reference: Trial) -> bool:
    """Whether `trial` scores below `reference` in a one-sided test on the validation rows."""
    if trial.score.sort_value >= reference.score.sort_value:
        return False
    return math.isnan(trial.score.value) or (
        trial.score.compute_p_value(reference.score) / 2 < SIGNIFICANCE_LEVEL
    )


def _list_candidates(trials: list[Trial]) -> list[Trial]:
    """The largest fit of each (method, n_components). Gradient boosting is only a baseline."""
    sorted_trials = sorted(trials, key=lambda trial: trial.config.row_count)
    largest_trials = {(trial.config.method, trial.config.n_components): trial for trial in sorted_trials}
    return [trial for trial in largest_trials.values() if trial.config.method != "boosting"]


def _get_sort_key(trial: Trial) -> tuple[float, int]:
    return -trial.score.sort_value, METHODS.index(trial.config.method)
