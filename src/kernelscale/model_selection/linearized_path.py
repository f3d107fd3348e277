"""Fits of a linearized estimator on subsets of the rows, along increasing C. Mirrors `KernelPath`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import partial

import numpy as np
from sklearn.base import clone

from kernelscale.estimators.kernel_path import PathFit, PathRequest, PathState
from kernelscale.estimators.linearized_base import BaseLinearizedSVM
from kernelscale.features.nystroem import Nystroem
from kernelscale.model_selection.grid import Gamma
from kernelscale.utils.arrays import MatrixLike
from kernelscale.utils.resources import MEGABYTE
from kernelscale.utils.sklearn_compat import index_rows

_MAX_CACHE_FRACTION = 0.25  # of `max_memory`; the paths' copies of their training rows use the same amount


class LinearizedPath:
    """Each path fits its own map on its training rows, and reuses the features along C.

    With `may_share_map`, all folds share a rank-truncated Nyström map that is fitted on all the rows, without
    labels: such a map is slow to fit and to apply, and its features are small enough to store.
    """

    def __init__(
        self,
        estimator: BaseLinearizedSVM,
        X: MatrixLike,
        y: np.ndarray,
        sample_weight: np.ndarray | None,
        may_share_map: bool,
    ) -> None:
        self.estimator, self.X, self.y, self.sample_weight = estimator, X, y, sample_weight
        self._feature_cache: dict[Gamma, tuple[Nystroem, np.ndarray]] = {}  # (map, features of X)
        self._cache_capacity, features = 0, estimator.features
        if may_share_map and isinstance(features, Nystroem) and features.rank and not features.depends_on_C:
            memory_limit = _MAX_CACHE_FRACTION * estimator.max_memory * MEGABYTE
            self._cache_capacity = int(memory_limit / (8 * len(y) * features.rank))

    @contextmanager
    def share_matrices(self, path_counts: Mapping[Gamma, int]) -> Iterator[list[Gamma]]:
        """Yields the gammas to fit within the block. Their features are cached until the next call."""
        gammas = list(path_counts)[: self._cache_capacity or None]
        if self._cache_capacity:
            self._feature_cache = {
                gamma: entry for gamma, entry in self._feature_cache.items() if gamma in gammas
            }
            for gamma in gammas:
                if gamma not in self._feature_cache:
                    self._feature_cache[gamma] = self._compute_features(gamma)
        yield gammas

    def iterate_fits(self, request: PathRequest, state: PathState) -> Iterator[PathFit]:
        """`state` is unused: resuming a path would retain the cached features of every fold."""
        train_indices, gamma, Cs, memory_fraction, _ = request
        model, X = clone(self.estimator), self.X
        model.max_memory *= memory_fraction * (1 - 2 * _MAX_CACHE_FRACTION if self._cache_capacity else 1)
        if gamma in self._feature_cache:
            model.features, (feature_map, X) = "passthrough", self._feature_cache[gamma]
        elif gamma is not None:
            model.set_params(features__gamma=gamma)
        weights = None if self.sample_weight is None else self.sample_weight[train_indices]
        for fitted_model in model._iterate_path(
            index_rows(X, train_indices), self.y[train_indices], Cs, weights
        ):
            if gamma in self._feature_cache:
                fitted_model._prepend_map(feature_map)
            yield PathFit(partial(copy, fitted_model))

    def fit_on_shared_map(self, estimator: BaseLinearizedSVM, gamma: Gamma) -> BaseLinearizedSVM | None:
        """A fit on all the rows, from the stored features of `gamma`; None if there are none."""
        if gamma not in self._feature_cache:
            return None
        feature_map, features = self._feature_cache[gamma]
        model = clone(estimator).set_params(features="passthrough").fit(features, self.y, self.sample_weight)
        model._prepend_map(feature_map)
        return model

    def _compute_features(self, gamma: Gamma) -> tuple[Nystroem, np.ndarray]:
        feature_map = clone(self.estimator.features).set_params(gamma=gamma).set_output(transform="default")
        if feature_map.random_state is None:
            feature_map.random_state = clone(self.estimator).random_state
        feature_map.fit(self.X, sample_weight=self.sample_weight)
        return feature_map, feature_map.transform(self.X)
