"""`cv_results_` and the out-of-fold scores, from the results of a `CrossValidation`."""

from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import is_classifier

from kernelscale.model_selection.cross_validation import CrossValidation
from kernelscale.model_selection.grid import Candidate, Grid
from kernelscale.model_selection.scoring import compute_class_scores
from kernelscale.utils.parallel import map_blocks


def build_cv_results(validation: CrossValidation, grid: Grid, is_timed_out: bool) -> dict[str, Any]:
    """The keys of `GridSearchCV`, plus `status` and `n_splits_evaluated`. A missing score is NaN."""
    candidates = grid.candidates
    table = [[validation.results.get(c, {}).get(i) for i in range(validation.fold_count)] for c in candidates]
    params = [grid.get_params(candidate) for candidate in candidates]
    fold_counts = np.array([validation.count_folds(candidate) for candidate in candidates])
    is_complete = [validation.is_complete(candidate) for candidate in candidates]
    partial_status = np.where(fold_counts > 0, "dropped", "skipped")
    results: dict[str, Any] = {
        "params": params,
        "status": np.where(is_complete, "complete", "unfinished" if is_timed_out else partial_status),
        "n_splits_evaluated": fold_counts,
    }
    for name in params[0]:
        values = [candidate_params[name] for candidate_params in params]
        dtype = object if any(isinstance(value, str) for value in values) else float
        results[f"param_{name}"] = np.ma.masked_array(values, mask=False, dtype=dtype)
    for name in ("fit_time", "score_time"):
        times = np.ma.masked_invalid([[getattr(result, name, np.nan) for result in row] for row in table])
        results[f"mean_{name}"] = times.mean(axis=1).filled(np.nan)
        results[f"std_{name}"] = times.std(axis=1).filled(np.nan)
    for metric in next(result for row in table for result in row if result).scores:
        scores = np.array([[result.scores[metric] if result else np.nan for result in row] for row in table])
        results |= {f"split{index}_test_{metric}": column for index, column in enumerate(scores.T)}
        means = scores.mean(axis=1)
        results[f"mean_test_{metric}"], results[f"std_test_{metric}"] = means, scores.std(axis=1)
        ranks = rankdata(np.where(np.isnan(means), np.inf, -means), method="min")
        results[f"rank_test_{metric}"] = ranks.astype(np.int32)
    return results


def compute_held_out_scores(
    validation: CrossValidation, candidate: Candidate
) -> tuple[np.ndarray, np.ndarray]:
    """The row indices of all test folds, (n,), and their `candidate` scores, (n,) or (n, n_classes)."""
    task, models = validation.task, validation.build_models(candidate)
    classes = np.unique(task.y) if is_classifier(task.estimator) else np.empty(0)
    indices = {index: task.folds[index].test_indices for index in models}
    blocks = map_blocks(
        lambda index: compute_class_scores(
            models[index], validation.select_rows(index, indices[index]), classes
        ),
        list(models),
    )
    return np.concatenate(list(indices.values())), np.concatenate(blocks)


def average_by_row(row_indices: np.ndarray, scores: np.ndarray, row_count: int) -> np.ndarray:
    """Average `scores` by `row_indices` into `row_count` rows; NaN for a row that is never held out."""
    sums, counts = np.zeros((row_count, *scores.shape[1:])), np.bincount(row_indices, minlength=row_count)
    np.add.at(sums, row_indices, scores)
    return (sums.T / np.where(counts > 0, counts, np.nan)).T
