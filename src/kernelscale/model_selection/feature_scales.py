"""One scale per column, from the gradient of the decision function.

This is the diagonal case of recursive feature machines (Radhakrishnan et al., 2024). Each fold learns its own
scales from its training rows, so that cross-validation evaluates them without leakage.
"""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array

from kernelscale.model_selection.cross_validation import CrossValidation
from kernelscale.model_selection.grid import Candidate
from kernelscale.model_selection.scoring import compute_scores
from kernelscale.utils.arrays import MatrixLike, is_sparse

MAX_RESCALING_COUNT = 3
_MAX_PREDICTION_COUNT = 10_000  # per fold, unless that yields fewer than `_MIN_ROW_COUNT` rows
_MIN_ROW_COUNT, _MAX_ROW_COUNT = 32, 500
_RELATIVE_STEP = 0.01  # of a column's standard deviation


def validate_scalable_input(estimator: BaseEstimator, X: MatrixLike) -> np.ndarray:
    """X as a float64 array of shape (n_samples, n_features), if its columns can be rescaled."""
    if callable(kernel := getattr(estimator, "kernel", None)) or kernel == "precomputed":
        raise ValueError(f"learn_feature_scales=True needs a built-in kernel, not {kernel!r}.")
    if is_sparse(X):
        raise ValueError("learn_feature_scales=True needs a dense X, not a sparse one.")
    return check_array(X, dtype=np.float64, input_name="X")


def learn_fold_scales(
    validation: CrossValidation, best_candidate: Candidate, rng: np.random.RandomState
) -> np.ndarray:
    """The next round's scales, of shape (n_folds, n_features). They preserve the total variance of X."""
    task = validation.task
    X = np.asarray(task.X, dtype=np.float64)
    row_count = int(np.clip(_MAX_PREDICTION_COUNT // X.shape[1], _MIN_ROW_COUNT, _MAX_ROW_COUNT))
    scales = np.ones((validation.fold_count, X.shape[1]))
    previous_scales = scales.copy() if validation.fold_scales is None else validation.fold_scales
    for index, model in validation.build_models(best_candidate).items():
        indices = task.folds[index].train_indices
        if task.sample_weight is not None:
            indices = indices[task.sample_weight[indices] > 0]
        standard_deviations, rows = X[indices].std(axis=0), X[rng.permutation(indices)[:row_count]]
        gradients = previous_scales[index] * _compute_gradient_norms(
            model,
            rows * previous_scales[index],
            _RELATIVE_STEP * standard_deviations * previous_scales[index],
        )
        if (norm := np.linalg.norm(gradients * standard_deviations)) > 0:
            scales[index] = gradients * np.linalg.norm(standard_deviations) / norm
    return scales


def has_improved(scores: np.ndarray, previous_scores: np.ndarray) -> bool:
    """Whether the mean paired difference exceeds its standard error. Both shapes are (n_folds,)."""
    differences = scores - previous_scores
    differences = differences[np.isfinite(differences)]
    if len(differences) < 2:
        return bool(differences.sum() > 0)
    return bool(differences.mean() > differences.std(ddof=1) / np.sqrt(len(differences)))


def _compute_gradient_norms(model: BaseEstimator, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The root mean square derivative along each column, (n_features,), by forward differences of `steps`."""
    # One-vs-one values are smooth, whereas one-vs-rest scores count votes.
    base_scores, norms = compute_scores(model, rows, "ovo"), np.zeros(len(steps))
    for column in steps.nonzero()[0]:
        shifted_rows = rows.copy()
        shifted_rows[:, column] += steps[column]
        norms[column] = (
            np.sqrt(np.mean((compute_scores(model, shifted_rows, "ovo") - base_scores) ** 2)) / steps[column]
        )
    return norms
