"""Fit each method at the largest size that the budget allows, forecasting each fit from a smaller one."""

import math
from dataclasses import replace

from kernelscale.data_report.budget import Budget
from kernelscale.data_report.model_config import Method, ModelConfig
from kernelscale.data_report.progress import log_step
from kernelscale.data_report.records import StopReason
from kernelscale.data_report.trials import Trial, TrialFailure, TrialRunner

INITIAL_ROW_COUNT, ROW_GROWTH_FACTOR = 1500, 4
COMPONENT_COUNTS = (32, 64, 128, 256, 512, 1024, 2048, 4096)
# Smaller maps can have equal scores and still be far from convergence.
MIN_COMPONENTS_TO_STOP = 512
# Random frequencies are a dense matrix of shape (n_features, n_components).
MAX_FREQUENCY_MATRIX_SIZE = 20_000_000
# A fit starts only if its forecast is below this fraction of the remaining time.
MAX_BUDGET_FRACTION = 0.8
# Doubling n_components doubles the cost of the features, and quadruples that of the Hessian.
DOUBLING_COST_FACTOR = 2.5
# The metric's evaluation time per test row, for a model's score, interval and paired test.
SCORING_SECONDS_PER_ROW = 3e-6


class MethodComparison:
    """`trials` are the fits to score on the test rows. `stop_reasons` records why scaling up stopped."""

    def __init__(self, runner: TrialRunner, majority_trial: Trial, n_test: int) -> None:
        self.runner, self.n_train, self.n_test = runner, majority_trial.config.row_count, n_test
        self.trials = [majority_trial]
        self.stop_reasons: dict[Method, StopReason] = {}

    def get_trials(self, method: Method) -> list[Trial]:
        return [trial for trial in self.trials if trial.config.method == method]

    def find_trial(self, method: Method, row_count: int) -> Trial | None:
        return next((trial for trial in self.get_trials(method) if trial.config.row_count == row_count), None)

    def get_row_series(self, config: ModelConfig) -> list[Trial]:
        """The trials of this method and `n_components`, by increasing row count."""
        trials = [t for t in self.get_trials(config.method) if t.config.n_components == config.n_components]
        return sorted(trials, key=lambda trial: trial.config.row_count)

    def increase_rows(self, config: ModelConfig, budget: Budget) -> None:
        """Fit on increasing row counts, up to `n_train`. A second call resumes from the largest fit."""
        trials = self.get_row_series(config)
        failure: TrialFailure | None = None
        while not failure and (last_row_count := trials[-1].config.row_count if trials else 0) < self.n_train:
            row_count = self._get_next_row_count(last_row_count)
            if trials:
                exponent = estimate_growth_exponent(trials)
                row_count = min(row_count, self._forecast_max_rows(trials[-1], 1, exponent, budget))
            if row_count < self.n_train and row_count <= 1.5 * last_row_count:
                failure = "budget"
            else:
                failure = self.add_trial(replace(config, row_count=row_count), budget)
            trials = self.get_row_series(config)
        # A feature map's stop reason concerns its `n_components`.
        if config.n_components is None:
            self.stop_reasons.pop(config.method, None)
            self.stop_reasons |= {config.method: failure} if failure else {}

    def increase_components(self, config: ModelConfig, budget: Budget) -> None:
        """Double `n_components` of a feature map, on `config.row_count` rows, until a criterion stops it."""
        self.stop_reasons[config.method] = self._double_components(config, budget)

    def add_trial_on_rows(self, config: ModelConfig, row_count: int, budget: Budget) -> None:
        """Fit on `row_count` rows, unless that trial exists or its forecast exceeds twice `budget`."""
        trials = self.get_row_series(config)
        if self.find_trial(config.method, row_count) or (
            trials and 2 * self._forecast_max_rows(trials[-1], 1, 1, budget) < row_count
        ):
            return
        self.add_trial(replace(config, row_count=row_count), budget)

    def add_trial(self, config: ModelConfig, budget: Budget) -> TrialFailure | None:
        return self.record_trial(config, self.runner.try_trial(config, budget.add_grace_period()), budget)

    def record_trial(
        self, config: ModelConfig, trial: Trial | TrialFailure, budget: Budget
    ) -> TrialFailure | None:
        """Append `trial` to `trials` if `budget.root` covers its test scoring time, and reserve that time."""
        description = config.method.replace("_", " ")
        description += f", {config.n_components:,} components" if config.n_components else ""
        description += f", {config.row_count:,} rows"
        if isinstance(trial, Trial):
            if (test_seconds := self._forecast_test_seconds(trial)) <= budget.root.remaining_seconds:
                budget.reserve_seconds(test_seconds)
                self.trials.append(trial)
                log_step(f"    {description}: {trial.score.value:.4g} in {trial.fit_seconds:.2f} s")
                return None
            trial = "budget"
        log_step(f"    {description}: exceeds the {'time budget' if trial == 'budget' else 'memory limit'}")
        return trial

    def _double_components(self, config: ModelConfig, budget: Budget) -> StopReason:
        method, row_count = config.method, config.row_count
        for n_components in [count for count in COMPONENT_COUNTS if count <= row_count] or [row_count]:
            frequency_count = n_components * self.runner.data.n_features
            if method == "random_features" and frequency_count > MAX_FREQUENCY_MATRIX_SIZE:
                return "memory"
            trials = self.get_trials(method)
            if trials and self._forecast_max_rows(trials[-1], DOUBLING_COST_FACTOR, 1, budget) < row_count:
                return "budget"
            if failure := self.add_trial(replace(config, n_components=n_components), budget):
                return failure
            if n_components >= MIN_COMPONENTS_TO_STOP and (reason := self._get_stop_reason(method)):
                return reason
        return "widest"

    def _get_stop_reason(self, method: Method) -> StopReason | None:
        """Return the reason to stop increasing `n_components`, or None. Compares equal row counts only."""
        trials = self.get_trials(method)
        last_trial = trials[-1]
        if exact_trial := self.find_trial("exact", last_trial.config.row_count):
            if last_trial.score.sort_value >= exact_trial.score.sort_value:
                return "matched"
            if last_trial.total_seconds > max(1.0, 2 * exact_trial.total_seconds):
                return "slower"
        return "plateau" if _has_reached_plateau(trials) else None

    def _forecast_test_seconds(self, trial: Trial) -> float:
        return self.n_test * (trial.predict_row_seconds + SCORING_SECONDS_PER_ROW)

    def _get_next_row_count(self, previous_row_count: int) -> int:
        """Row counts are derived by dividing `n_train`, so that the last step has the full growth factor."""
        row_count = self.n_train
        while row_count // ROW_GROWTH_FACTOR >= max(1.5 * previous_row_count, INITIAL_ROW_COUNT / 2):
            row_count //= ROW_GROWTH_FACTOR
        return row_count

    def _forecast_max_rows(
        self, base_trial: Trial, cost_factor: float, exponent: float, budget: Budget
    ) -> int:
        seconds = cost_factor * (base_trial.total_seconds + self._forecast_test_seconds(base_trial))
        time_ratio = min(MAX_BUDGET_FRACTION * budget.remaining_seconds / seconds, 1e9)
        return int(base_trial.config.row_count * time_ratio ** (1 / exponent))


def estimate_growth_exponent(trials: list[Trial]) -> float:
    """The p in time ∝ row_count^p between the two largest fits of one method, clipped to [1, 2]."""
    if trials[-1].config.method != "exact":
        return 1.0
    if len(trials) < 2:
        return 2.0
    smaller_trial, larger_trial = trials[-2:]
    row_ratio = larger_trial.config.row_count / smaller_trial.config.row_count
    return min(max(math.log(larger_trial.fit_seconds / smaller_trial.fit_seconds, row_ratio), 1.0), 2.0)


def _has_reached_plateau(trials: list[Trial]) -> bool:
    """Whether the last two trials both failed to improve on the earlier ones."""
    scores = [trial.score.sort_value for trial in trials]
    return len(trials) > 2 and max(scores[-2:]) <= max(scores[:-2])
