"""Probabilities for the models of one fold, calibrated by cross-validation within its training rows."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from kernelscale.estimators.kernel_path import KernelPath, PathRequest, PathState
from kernelscale.model_selection.calibration import SigmoidCalibrator
from kernelscale.model_selection.folds import Fold, is_fittable
from kernelscale.model_selection.linearized_path import LinearizedPath
from kernelscale.model_selection.scoring import compute_class_scores
from kernelscale.model_selection.task import SearchTask
from kernelscale.utils.arrays import MatrixLike

INNER_FOLD_COUNT = 5


def build_calibrated_model(
    model: BaseEstimator, classes: np.ndarray, get_calibrator: Callable[[], SigmoidCalibrator]
) -> BaseEstimator:
    """A copy of `model` that has `predict_proba`. `classes` are the calibrator's, and include the model's."""

    def predict_proba(X: MatrixLike) -> np.ndarray:
        probabilities = get_calibrator().predict_proba(compute_class_scores(model, X, classes))
        probabilities = probabilities[:, classes.searchsorted(model.classes_)]
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    calibrated_model = copy(model)
    calibrated_model.predict_proba = predict_proba
    return calibrated_model


class FoldCalibration:
    """The inner folds are fitted only if a scorer calls `predict_proba`, and then for all the values of C."""

    def __init__(
        self,
        task: SearchTask,
        path: KernelPath | LinearizedPath,
        request: PathRequest,
        select_rows: Callable[[np.ndarray], MatrixLike],
    ) -> None:
        self._task, self._path, self._request, self._select_rows = task, path, request, select_rows
        self._classes, self._labels = np.unique(task.y, return_inverse=True)

    def build_calibrated_model(self, model: BaseEstimator, C: float) -> BaseEstimator:
        return build_calibrated_model(model, self._classes, lambda: self._calibrators[C])

    @cached_property
    def _calibrators(self) -> dict[float, SigmoidCalibrator]:
        folds, Cs = self._split_training_rows(), self._request.Cs
        score_blocks: dict[float, list[np.ndarray]] = {C: [] for C in Cs}
        for train_indices, test_indices in folds:
            request, rows = (
                self._request._replace(train_indices=train_indices),
                self._select_rows(test_indices),
            )
            for C, fit in zip(Cs, self._path.iterate_fits(request, PathState()), strict=True):
                score_blocks[C].append(compute_class_scores(fit.build_model(), rows, self._classes))
        indices = np.concatenate([fold.test_indices for fold in folds])
        weights = None if self._task.sample_weight is None else self._task.sample_weight[indices]
        return {
            C: SigmoidCalibrator.from_scores(np.concatenate(scores), self._labels[indices], weights)
            for C, scores in score_blocks.items()
        }

    def _split_training_rows(self) -> Sequence[Fold]:
        """Stratified folds that split neither a group nor the duplicates of a row index."""
        task, train_indices = self._task, self._request.train_indices
        indices = np.unique(train_indices)
        labels, groups = (
            self._labels[indices],
            None if task.groups is None else np.asarray(task.groups)[indices],
        )
        fold_count = min(
            INNER_FOLD_COUNT, int(np.bincount(labels).max()), len(indices if groups is None else set(groups))
        )
        folds = []
        if fold_count > 1:
            splitter = (StratifiedKFold if groups is None else StratifiedGroupKFold)(fold_count)
            for _, test_positions in splitter.split(indices, labels, groups):
                is_test = np.isin(train_indices, indices[test_positions])
                if is_test.any() and is_fittable(train_indices[~is_test], self._labels, task.sample_weight):
                    folds.append(Fold(train_indices[~is_test], train_indices[is_test]))
        if not folds:
            raise ValueError(
                f"scoring needs probabilities, but a training fold of {len(indices)} rows has too few "
                "rows or groups to calibrate them by cross-validation."
            )
        return folds
