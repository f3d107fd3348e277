"""The shared inputs of a search's fits: the estimator, the validated data, the folds and the scorer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import indexable

from kernelscale.estimators.kernel_path import KernelPath
from kernelscale.estimators.kernel_svr import KernelSVR
from kernelscale.estimators.linearized_base import BaseLinearizedSVM
from kernelscale.features.base import FeatureMap
from kernelscale.features.nystroem import Nystroem
from kernelscale.model_selection.folds import Fold, find_invalid_folds, split_folds
from kernelscale.model_selection.grid import Candidate, compute_target_scale
from kernelscale.model_selection.linearized_path import LinearizedPath
from kernelscale.model_selection.scoring import Scorer
from kernelscale.utils.arrays import MatrixLike
from kernelscale.utils.sklearn_compat import check_sample_weight

ADAPTIVE_DUAL_TOLERANCE = 0.03  # on the KKT violation, in units of the target's scale
ADAPTIVE_PRIMAL_TOLERANCE = 1e-3  # on the relative duality gap

type FitCallback = Callable[[Candidate, int, float], None]  # receives the fold index and the score


@dataclass(frozen=True)
class SearchTask:
    """`y`, `groups` and the weights have shape (n_samples,)."""

    estimator: BaseEstimator
    X: MatrixLike
    y: np.ndarray
    sample_weight: np.ndarray | None
    groups: ArrayLike | None
    folds: list[Fold]
    valid_fold_indices: list[int]  # the folds that can be fitted
    scorer: Scorer
    score_weight: np.ndarray | None
    on_fit: FitCallback | None = None
    is_adaptive: bool = False

    @classmethod
    def from_data(
        cls,
        estimator: BaseEstimator,
        X: MatrixLike,
        y: np.ndarray,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        cv: object,
        scorer: Scorer,
    ) -> Self:
        X, y = indexable(X, y)
        weights = None
        if sample_weight is not None:
            weights = check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
        folds = split_folds(estimator, cv, X, y, groups)
        valid_indices = sorted(set(range(len(folds))) - find_invalid_folds(estimator, folds, y, weights))
        return cls(
            estimator, X, y, weights, groups, folds, valid_indices, scorer, scorer.select_weights(weights)
        )

    def allow_approximations(self) -> Self:
        """The task of the adaptive search: a loose tolerance, and one feature map for all the folds."""
        estimator, tol = self.estimator, ADAPTIVE_PRIMAL_TOLERANCE
        if not isinstance(estimator, BaseLinearizedSVM):
            tol = ADAPTIVE_DUAL_TOLERANCE * compute_target_scale(estimator, self.y, self.sample_weight)
            if isinstance(estimator, KernelSVR):  # a nearly noiseless target needs the precision of epsilon
                tol = min(tol, estimator.epsilon / 4)
        return replace(
            self, estimator=clone(estimator).set_params(tol=max(tol, estimator.tol)), is_adaptive=True
        )

    def prepare_path(self, scales: np.ndarray | None = None) -> KernelPath | LinearizedPath:
        """`scales`, of shape (n_features,), multiplies the columns of X."""
        arguments = self.X if scales is None else self.X * scales, self.y, self.sample_weight
        if isinstance(self.estimator, BaseLinearizedSVM):
            return LinearizedPath(self.estimator, *arguments, may_share_map=self.is_adaptive)
        return KernelPath(self.estimator, *arguments)


def prepare_estimator(estimator: BaseEstimator, rng: np.random.RandomState) -> BaseEstimator:
    """Clone `estimator`. If linearized, set its feature map and seed, so that candidates share landmarks."""
    estimator = clone(estimator)
    if isinstance(estimator, BaseLinearizedSVM):
        if estimator.features is None:
            estimator.features = Nystroem()
        for name, value in estimator.get_params().items():
            if value is None and (name == "random_state" or _is_external_seed(estimator, name)):
                estimator.set_params(**{name: rng.randint(2**31 - 1)})
    return estimator


def _is_external_seed(estimator: BaseLinearizedSVM, name: str) -> bool:
    """Whether `name` seeds a third-party map, to which `estimator.random_state` does not propagate."""
    return name.endswith("__random_state") and not isinstance(estimator.features, FeatureMap)
