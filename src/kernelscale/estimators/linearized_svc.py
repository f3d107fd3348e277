"""Support vector classification on an explicit feature map, solved in the primal."""

from functools import partial
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
lazy import dask.array as da

from kernelscale.estimators.inputs import ClassWeight, encode_targets, resolve_class_weight
from kernelscale.estimators.linearized_base import BaseLinearizedSVM, Features
from kernelscale.features.training_set import DaskArray, Vector, is_dask_array
from kernelscale.solvers.primal.formulations import OneVsRestProblem, build_one_vs_rest_problems
from kernelscale.solvers.primal.losses import HINGE, SQUARED_HINGE, Loss
from kernelscale.utils.arrays import MatrixLike, RandomStateLike
from kernelscale.utils.sklearn_compat import StrOptions
lazy from kernelscale.estimators.dask_inputs import encode_dask_labels

_LOSSES = {"squared_hinge": SQUARED_HINGE, "hinge": HINGE}


class LinearizedSVC(ClassifierMixin, BaseLinearizedSVM):
    """Minimises `LinearSVC`'s objective on mapped features, without holding them all in memory.

    X may be dense, sparse, memory-mapped or a Dask array. Multiclass problems are fitted one-vs-rest.

    Parameters
    ----------
    features : Nystroem, RandomFeatures, Stack, another transformer, "passthrough" or None
        The feature map, cloned before it is fitted. None is `Nystroem()`; "passthrough" gives a linear SVM.
        Another transformer receives X unconverted.
    C, loss, class_weight, fit_intercept, intercept_scaling
        As in `LinearSVC`, so the intercept is penalised like a weight.
    tol : float
        Tolerance on the duality gap, relative to the objective.
    max_iter : int
        Maximum number of iterations for each class.
    max_memory : float
        Working memory in MB for each process or Dask worker, excluding the input. At most half of the
        process's memory limit is used.
    random_state : int, RandomState or None
        Seeds a map that has no seed of its own. The solver is deterministic.

    Attributes
    ----------
    features_ : the fitted map
    coef_ : array of shape (n_problems, n_features_out), where n_problems is 1 for two classes
    intercept_, objective_, gap_ : arrays of shape (n_problems,)
    n_iter_ : int
    classes_, class_weight_ : arrays of shape (n_classes,)
    """

    _parameter_constraints: ClassVar[dict] = {
        **BaseLinearizedSVM._parameter_constraints,
        "loss": [StrOptions(set(_LOSSES))],
        "class_weight": [StrOptions({"balanced"}), dict, None],
    }

    def __init__(
        self,
        features: Features = None,
        *,
        C: float = 1.0,
        loss: str = "squared_hinge",
        class_weight: ClassWeight = None,
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        tol: float = 1e-5,
        max_iter: int = 2000,
        max_memory: float = 1500,
        random_state: RandomStateLike = None,
    ):
        self.features = features
        self.C = C
        self.loss = loss
        self.class_weight = class_weight
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.tol = tol
        self.max_iter = max_iter
        self.max_memory = max_memory
        self.random_state = random_state

    def decision_function(self, X: MatrixLike) -> np.ndarray | DaskArray:
        """Decision values: (n_samples,) for two classes, else (n_samples, n_classes). Lazy for Dask input."""
        decisions = self._compute_decisions(X)
        return decisions[:, 0] if len(self.classes_) == 2 else decisions

    def predict(self, X: MatrixLike) -> np.ndarray | DaskArray:
        """The class of each row of X, of shape (n_samples,). Lazy for a Dask array."""
        decisions = self.decision_function(X)
        class_indices = (decisions > 0).astype(np.intp) if decisions.ndim == 1 else decisions.argmax(axis=1)
        if is_dask_array(class_indices):
            return class_indices.map_blocks(partial(np.take, self.classes_), meta=self.classes_[:0])
        return self.classes_[class_indices]

    def _encode_targets(self, y: Vector, sample_weight: ArrayLike | None) -> tuple[Vector, Vector]:
        targets_and_weights: tuple[Vector, Vector]
        if is_dask_array(y):
            weights = da.asarray(sample_weight)
            self.classes_, class_indices, class_totals = encode_dask_labels(y, weights)
            targets_and_weights = class_indices, weights
        else:
            targets = encode_targets(y, None, sample_weight)
            self.classes_, targets_and_weights = targets.classes, (targets.labels, targets.sample_weight)
            class_totals = np.bincount(targets.labels, targets.sample_weight)
        # Unlike `SVC`, `LinearSVC` balances the classes by total weight.
        self.class_weight_ = resolve_class_weight(self.class_weight, self.classes_, class_totals)
        return targets_and_weights

    def _build_problems(self) -> list[OneVsRestProblem]:
        return build_one_vs_rest_problems(self.C, self.class_weight_)

    def _get_loss(self) -> Loss:
        return _LOSSES[self.loss]
