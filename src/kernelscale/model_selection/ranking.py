"""Rank candidates that have different numbers of folds, and select those that need more folds."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from sklearn.base import is_classifier

from kernelscale.model_selection.cross_validation import CrossValidation
from kernelscale.model_selection.grid import Candidate
from kernelscale.model_selection.task import SearchTask

MAX_ACTIVE_COUNTS = 5, 3  # once fold scores are reliable, and two folds later
MIN_EXPECTED_IMPROVEMENT = 3e-4
MIN_RELATIVE_IMPROVEMENT = 0.02  # times the incumbent's loss; the lower of the two thresholds applies
MAX_STANDARD_ERRORS = 2.0
_MIN_FOLDS_FOR_STANDARD_ERROR = 3
_MIN_MINORITY_FRACTION = 0.1
_LOSS_VARIANCE_WEIGHT = 0.1
_STANDARD_NORMAL = NormalDist()


class Ranking:
    """The incumbent is the best candidate with the most folds. The others are compared with it fold by fold.

    A dropped candidate is ranked like any other, so a new incumbent or a new fold can reactivate it.
    """

    def __init__(self, validation: CrossValidation, candidates: Sequence[Candidate]) -> None:
        evaluated_candidates = [
            candidate for candidate in dict.fromkeys(candidates) if validation.count_folds(candidate)
        ]
        self._validation, self.incumbent = validation, validation.select_best(evaluated_candidates)
        self._incumbent_scores = validation.get_scores(self.incumbent)
        self._mean_differences = {
            candidate: self._compute_mean_difference(candidate) for candidate in evaluated_candidates
        }
        self.candidates = sorted(
            evaluated_candidates, key=lambda c: (-self._mean_differences[c], -validation.count_folds(c))
        )

    def find_tied_best(self) -> list[Candidate]:
        max_difference = self._mean_differences[self.candidates[0]]
        return [c for c in self.candidates if self._mean_differences[c] == max_difference]

    def select_active(self, reliable_fold_count: int) -> list[Candidate]:
        """The candidates that need more folds, best first; capped from `reliable_fold_count` folds on."""
        validation = self._validation
        active_candidates: list[Candidate] = []
        for rank, candidate in enumerate(self.candidates):
            extra_fold_count = validation.count_folds(candidate) - reliable_fold_count
            # Fold scores alone rarely exclude a candidate, so excluded ones count towards the limit.
            position = len(active_candidates) if validation.task.scorer.is_row_average else rank
            is_within_limit = extra_fold_count < 0 or position < MAX_ACTIVE_COUNTS[extra_fold_count >= 2]
            if candidate == self.incumbent or (is_within_limit and self._may_exceed_incumbent(candidate)):
                active_candidates.append(candidate)
        return [candidate for candidate in active_candidates if not validation.is_complete(candidate)]

    def _compute_fold_differences(self, candidate: Candidate) -> np.ndarray:
        """The candidate's scores minus the incumbent's, on the folds where that is defined."""
        with np.errstate(invalid="ignore"):
            differences = self._validation.get_scores(candidate) - self._incumbent_scores
        return differences[~np.isnan(differences)]

    def _compute_mean_difference(self, candidate: Candidate) -> float:
        if len(differences := self._compute_fold_differences(candidate)):
            return round(float(differences.mean()), 12)  # rounding error must not break ties
        return -math.inf if np.isfinite(self._incumbent_scores).any() else 0.0

    def _may_exceed_incumbent(self, candidate: Candidate) -> bool:
        validation, mean_difference = self._validation, self._mean_differences[candidate]
        if validation.is_complete(candidate) or not math.isfinite(mean_difference):
            return mean_difference > 0
        fold_indices = validation.task.valid_fold_indices
        keys = [
            [(c, i) for i in fold_indices[: validation.count_folds(c)]] for c in (candidate, self.incumbent)
        ]
        if not all(key in validation.row_losses for key in keys[0] + keys[1]):
            differences = self._compute_fold_differences(candidate)
            if len(differences) < _MIN_FOLDS_FOR_STANDARD_ERROR:
                return True
            standard_error = differences.std(ddof=1) / math.sqrt(len(differences))
            return bool(-mean_difference <= MAX_STANDARD_ERRORS * standard_error)
        candidate_losses, incumbent_losses = (
            np.concatenate([validation.row_losses[key] for key in fold_keys], dtype=np.float64)
            for fold_keys in keys
        )
        variance = _estimate_difference_variance(
            candidate_losses, incumbent_losses, is_classifier(validation.task.estimator)
        )
        standard_deviation = math.sqrt(variance * (1 - validation.count_folds(candidate) / len(fold_indices)))
        threshold = min(MIN_EXPECTED_IMPROVEMENT, MIN_RELATIVE_IMPROVEMENT * incumbent_losses.mean())
        return compute_expected_improvement(mean_difference, standard_deviation) > threshold


def compute_expected_improvement(mean: float, standard_deviation: float) -> float:
    """The expectation of max(d, 0) for a normally distributed score difference d."""
    if not standard_deviation > 0:
        return max(mean, 0.0)
    z_score = mean / standard_deviation
    return mean * _STANDARD_NORMAL.cdf(z_score) + standard_deviation * _STANDARD_NORMAL.pdf(z_score)


def count_folds_for_rows(task: SearchTask, min_row_count: int) -> int:
    """The fewest folds with `min_row_count` rows, 10% of them outside the majority class; else all."""
    row_count = minority_count = 0
    for fold_count, index in enumerate(task.valid_fold_indices, 1):
        y = task.y[task.folds[index].test_indices]
        row_count += len(y)
        minority_count += len(y) - (
            int(np.unique_counts(y).counts.max()) if is_classifier(task.estimator) else 0
        )
        if row_count >= min_row_count and minority_count >= _MIN_MINORITY_FRACTION * min_row_count:
            return fold_count
    return len(task.valid_fold_indices)


def _estimate_difference_variance(
    losses: np.ndarray, incumbent_losses: np.ndarray, is_discrete: bool
) -> float:
    """Variance of the mean paired difference. `losses` is (n,); `incumbent_losses` is (m,), m >= n."""
    row_count = len(losses)
    paired_losses, unpaired_losses = np.split(incumbent_losses, [row_count])
    # A pseudocount of one disagreement keeps the variance positive when all predictions are equal.
    variance = np.var(losses - paired_losses) + is_discrete / row_count
    if len(unpaired_losses):
        # Larger incumbent losses on the unpaired rows, as at an outlier, increase the variance.
        if (paired_mean_square := np.mean(paired_losses**2)) > 0:
            variance *= max(np.mean(unpaired_losses**2) / paired_mean_square, 1.0)
        if not is_discrete:
            variance += _LOSS_VARIANCE_WEIGHT * unpaired_losses.var()
    return float(variance / row_count)
