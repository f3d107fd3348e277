"""The table of scores by candidate and fold, computed lazily, with one path of C per thread."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from kernelscale.estimators.kernel_path import KernelPath, PathFit, PathRequest, PathState
from kernelscale.model_selection.fold_probabilities import FoldCalibration
from kernelscale.model_selection.grid import Candidate, Gamma
from kernelscale.model_selection.linearized_path import LinearizedPath
from kernelscale.model_selection.scoring import FoldScores
from kernelscale.model_selection.task import SearchTask
from kernelscale.utils.arrays import MatrixLike
from kernelscale.utils.blas_threads import get_thread_count
from kernelscale.utils.parallel import map_blocks
from kernelscale.utils.sklearn_compat import index_rows


class FoldResult(NamedTuple):
    score: float  # of the metric that selects the best candidate
    scores: dict[str, float]  # by metric
    fit_time: float
    score_time: float


class CrossValidation:
    """`fold_scales`, of shape (n_folds, n_features), multiplies the columns of X in each fold."""

    def __init__(self, task: SearchTask, fold_scales: np.ndarray | None = None) -> None:
        self.task, self.fold_scales, self.fold_count = task, fold_scales, len(task.folds)
        self.results: dict[Candidate, dict[int, FoldResult]] = {}  # by fold index
        self.row_losses: dict[tuple[Candidate, int], np.ndarray] = {}  # see `FoldScores`
        self._model_builders: dict[tuple[Candidate, int], Callable[[], BaseEstimator]] = {}
        self._path_states: dict[tuple[Gamma, int], PathState] = {}
        self._path = task.prepare_path()

    def evaluate(
        self, fold_indices: Mapping[Candidate, Iterable[int]], on_path_end: Callable[[], None] | None = None
    ) -> None:
        """Compute the missing results of `fold_indices`. Those completed before an exception are retained.

        Paths start in the order of their gammas' first appearance.
        """
        pending_Cs: dict[Gamma, dict[int, set[float]]] = defaultdict(lambda: defaultdict(set))
        for candidate, indices in fold_indices.items():
            for index in indices:
                if index not in self.results.get(candidate, ()):
                    pending_Cs[candidate.gamma][index].add(candidate.C)

        def evaluate_path(memory_fraction: float, key: tuple[Gamma, int, list[float]]) -> None:
            self._evaluate_path(*key, memory_fraction)
            if on_path_end:
                on_path_end()

        while pending_Cs:
            path_counts = {gamma: len(folds) for gamma, folds in pending_Cs.items()}
            # With per-fold scales, folds cannot share kernel values or features.
            can_share_matrices = self.fold_scales is None
            with (
                self._path.share_matrices(path_counts)
                if can_share_matrices
                else nullcontext(list(pending_Cs)) as gammas
            ):
                paths = [(g, index, sorted(Cs)) for g in gammas for index, Cs in pending_Cs.pop(g).items()]
                map_blocks(partial(evaluate_path, 1 / min(get_thread_count(), len(paths))), paths)

    def get_scores(self, candidate: Candidate) -> np.ndarray:
        """The selection metric, of shape (n_folds,); NaN where it is missing or undefined."""
        results = self.results.get(candidate, {})
        return np.array(
            [results[index].score if index in results else np.nan for index in range(self.fold_count)]
        )

    def count_folds(self, candidate: Candidate) -> int:
        return len(self.results.get(candidate, ()))

    def is_complete(self, candidate: Candidate) -> bool:
        return self.count_folds(candidate) == len(self.task.valid_fold_indices)

    def compute_mean_score(self, candidate: Candidate) -> float:
        """The mean of the defined scores; -inf if there is none."""
        scores = self.get_scores(candidate)
        scores = scores[~np.isnan(scores)]
        return float(scores.mean()) if len(scores) else -math.inf

    def select_best(self, candidates: Sequence[Candidate]) -> Candidate:
        """The first candidate with the highest mean, among those evaluated on the most folds."""
        max_fold_count = max(map(self.count_folds, candidates))
        return max(
            (c for c in candidates if self.count_folds(c) == max_fold_count), key=self.compute_mean_score
        )

    def build_models(self, candidate: Candidate) -> dict[int, BaseEstimator]:
        """The candidate's fitted estimators, by fold index."""
        indices = sorted(self.results[candidate])
        for index in indices:
            if (candidate, index) not in self._model_builders:
                request = PathRequest(
                    self.task.folds[index].train_indices, candidate.gamma, [candidate.C], 1.0
                )
                [fit] = self._get_path(index).iterate_fits(request, PathState())
                self._model_builders[candidate, index] = fit.build_model
        return {index: self._model_builders[candidate, index]() for index in indices}

    def refit(self, estimator: BaseEstimator, gamma: Gamma, scales: np.ndarray | None) -> BaseEstimator:
        """Fit `estimator`, which has the best parameters, on all the rows times `scales`."""
        task, path = self.task, self._path
        if scales is not None:
            return estimator.fit(task.X * scales, task.y, task.sample_weight)
        model = path.fit_on_shared_map(estimator, gamma) if isinstance(path, LinearizedPath) else None
        return model or estimator.fit(task.X, task.y, task.sample_weight)

    def release_models(self, candidates: Iterable[Candidate]) -> None:
        """Free the solutions of `candidates`. A later `build_models` call refits them."""
        for candidate in candidates:
            for index in range(self.fold_count):
                self._model_builders.pop((candidate, index), None)

    def release_buffers(self) -> None:
        """Free the path states and kernel buffers that are cached between calls to `evaluate`."""
        self._path_states.clear()
        if isinstance(self._path, KernelPath):
            self._path.release_buffers()

    def select_rows(self, fold_index: int, row_indices: np.ndarray) -> MatrixLike:
        """Rows of X, scaled as the fold's models expect."""
        rows = index_rows(self.task.X, row_indices)
        return rows if self.fold_scales is None else rows * self.fold_scales[fold_index]

    def _get_path(self, fold_index: int) -> KernelPath | LinearizedPath:
        return (
            self._path if self.fold_scales is None else self.task.prepare_path(self.fold_scales[fold_index])
        )

    def _evaluate_path(self, gamma: Gamma, fold_index: int, Cs: list[float], memory_fraction: float) -> None:
        task, scorer, path = self.task, self.task.scorer, self._get_path(fold_index)
        train_indices, test_indices = task.folds[fold_index]
        # The inner folds' paths run while the outer path is allocated, so each uses half the memory.
        request = PathRequest(train_indices, gamma, Cs, memory_fraction / (1 + scorer.may_need_probabilities))
        if scorer.may_need_probabilities:
            calibration = FoldCalibration(task, path, request, partial(self.select_rows, fold_index))
        X_test, y_test = self.select_rows(fold_index, test_indices), task.y[test_indices]
        weights = None if task.score_weight is None else task.score_weight[test_indices]
        should_cache_rows = isinstance(path, LinearizedPath) and len(Cs) > 1 and not scorer.may_read_rows

        def score_fit(fit: PathFit, C: float) -> FoldScores:
            nonlocal X_test, should_cache_rows
            if fit.predictions is not None:
                return scorer.score_predictions(y_test, fit.predictions, weights)
            model = fit.build_model()
            if should_cache_rows:
                X_test, should_cache_rows = model._cache_rows(X_test), False
            if scorer.is_row_average:
                return scorer.score_predictions(y_test, model.predict(X_test), weights)
            if scorer.may_need_probabilities:
                model = calibration.build_calibrated_model(model, C)
            return FoldScores(scorer.compute_metrics(model, X_test, y_test, weights))

        state, previous_fit = self._path_states.pop((gamma, fold_index), PathState()), None
        fits = path.iterate_fits(
            request._replace(test_indices=test_indices if scorer.is_row_average else None), state
        )
        start_time = time.perf_counter()
        for C, fit in zip(Cs, fits, strict=True):
            fit_end_time = time.perf_counter()
            # An unchanged solution may still have a different calibrator.
            if fit is not previous_fit or scorer.may_need_probabilities:
                scores, row_losses = score_fit(fit, C)
            candidate, previous_fit, score = Candidate(C, gamma), fit, scores[scorer.select_metric(scores)]
            self._model_builders[candidate, fold_index] = fit.build_model
            if task.is_adaptive and row_losses is not None:
                self.row_losses[candidate, fold_index] = row_losses
            times = fit_end_time - start_time, time.perf_counter() - fit_end_time
            self.results.setdefault(candidate, {})[fold_index] = FoldResult(score, scores, *times)
            if task.on_fit:
                task.on_fit(candidate, fold_index, score)
            start_time = time.perf_counter()
        if task.is_adaptive:  # the adaptive search may resume the path at a larger C
            self._path_states[gamma, fold_index] = state
