"""The folds of a search, and those among them that cannot be fitted."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv

from kernelscale.estimators.inputs import encode_targets
from kernelscale.utils.arrays import MatrixLike


class Fold(NamedTuple):
    train_indices: np.ndarray
    test_indices: np.ndarray


def split_folds(
    estimator: BaseEstimator, cv: object, X: MatrixLike, y: np.ndarray, groups: ArrayLike | None
) -> list[Fold]:
    splitter, indices = check_cv(cv, y, classifier=is_classifier(estimator)), np.arange(len(y))
    folds = [Fold(indices[train], indices[test]) for train, test in splitter.split(X, y, groups)]
    if not folds:
        raise ValueError("cv yielded no splits. An iterator of splits can be used only once.")
    return folds


def is_fittable(indices: np.ndarray, labels: np.ndarray | None, weights: np.ndarray | None) -> bool:
    """Whether the rows of positive weight among `indices` exist, and have two `labels` (class indices)."""
    included_indices = indices if weights is None else indices[weights[indices] > 0]
    return len(included_indices) > 0 and (labels is None or bool(np.ptp(labels[included_indices])))


def find_invalid_folds(
    estimator: BaseEstimator, folds: list[Fold], y: np.ndarray, sample_weight: np.ndarray | None
) -> set[int]:
    """Indices of single-class or zero-weight training folds. Warns, or raises if no fold is valid."""
    weights, labels = sample_weight, None
    requirement_text = "a row of positive weight"
    if is_classifier(estimator):
        targets = encode_targets(y, estimator.class_weight, weights)
        weights, labels, requirement_text = targets.weights, targets.labels, "two classes or more"
    invalid_indices = {
        index for index, fold in enumerate(folds) if not is_fittable(fold.train_indices, labels, weights)
    }
    message = (
        f"The training rows of splits {sorted(invalid_indices)} cannot be fitted: "
        f"a fit needs {requirement_text}."
    )
    if len(invalid_indices) == len(folds):
        raise ValueError(message)
    if invalid_indices:
        warnings.warn(f"{message} Their scores are NaN.", FitFailedWarning, stacklevel=2)
    return invalid_indices
