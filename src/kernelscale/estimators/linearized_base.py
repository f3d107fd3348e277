"""The base class of the estimators that fit a linear model on an explicit feature map."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone, is_regressor
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data
lazy import dask.array as da

from kernelscale.estimators.convergence import warn_if_not_converged
from kernelscale.features.base import MEMORY_ERROR_HINT, FeatureMap, split_rows, validate_input
from kernelscale.features.external import RowSelection, build_identity_map, fit_external_transformer
from kernelscale.features.factorization import Factorization, RowIndexable
from kernelscale.features.nystroem import Nystroem
from kernelscale.features.training_set import DaskArray, TrainingSet, Vector, is_dask_array
from kernelscale.solvers.primal.losses import Loss
from kernelscale.solvers.primal.problem import PrimalOptions, PrimalProblem, PrimalSolution
from kernelscale.solvers.primal.solve import PrimalSolver
from kernelscale.solvers.primal.sources import DataSource, LocalSource
from kernelscale.utils.arrays import Matrix, MatrixLike, RandomStateLike, as_matrix
from kernelscale.utils.blas_threads import limit_blas_threads
from kernelscale.utils.parallel import map_blocks
from kernelscale.utils.resources import MEGABYTE, require_memory
from kernelscale.utils.sklearn_compat import HasMethods, Interval, StrOptions, check_y
lazy from kernelscale.features.dask_arrays import align_with_rows, validate_sample_weight
lazy from kernelscale.solvers.primal.dask_source import DaskSource

type Features = TransformerMixin | Literal["passthrough"] | None
type ValidatedInput = Matrix | RowSelection | DaskArray

_POSITIVE = Interval(Real, 0, None, closed="neither")


@dataclass(frozen=True)
class CachedRows:
    """Input rows, with their basis values under one fitted map unless those exceed the memory limit."""

    rows: MatrixLike
    factorization: Factorization | None
    basis: np.ndarray | None  # (n_samples, basis_size)


class BaseLinearizedSVM(BaseEstimator):
    """Input validation, the feature map, the call to the primal solver, and the decision values.

    A subclass defines `__init__`, `_encode_targets`, `_build_problems` and `_get_loss`.
    """

    features: Features
    C: float
    fit_intercept: bool
    intercept_scaling: float
    tol: float
    max_iter: int
    max_memory: float
    random_state: RandomStateLike
    features_: Any  # a fitted FeatureMap, a fitted external transformer, or "passthrough"

    _parameter_constraints: ClassVar[dict] = {
        "features": [HasMethods(["fit", "transform"]), StrOptions({"passthrough"}), None],
        "C": [_POSITIVE],
        "fit_intercept": ["boolean"],
        "intercept_scaling": [_POSITIVE],
        "tol": [_POSITIVE],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "max_memory": [_POSITIVE],
        "random_state": ["random_state"],
    }

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the map, then the weights, to X (n_samples, n_features) and y (n_samples,)."""
        self._store_solution(self._build_solver(X, y, sample_weight).solve())
        return self

    def _iterate_path(
        self, X: MatrixLike, y: ArrayLike, Cs: Iterable[float], sample_weight: ArrayLike | None = None
    ) -> Iterator[Self]:
        """Yield a new fitted estimator for each of `Cs`, equal to an independent fit within `tol`.

        `self` is not modified. Each C is read and solved only when its model is requested, starting from
        the previous solution; increasing order is the fastest. The models share one fitted map, cached basis
        values and Gram matrices, except with `landmarks="support"`, whose map depends on C. The cache is
        freed with the iterator. To score held-out rows, see `_cache_rows`.
        """
        solver = None
        for C in Cs:
            if solver is None or getattr(self.features, "depends_on_C", False):
                initial_model = clone(self).set_params(C=C)
                solver = initial_model._build_solver(X, y, sample_weight)
            model = copy(initial_model).set_params(C=C)
            model._validate_params()
            model._store_solution(solver.solve(C / initial_model.C))
            yield model

    def _cache_rows(self, X: MatrixLike) -> CachedRows:
        """X (n_samples, n_features) with its basis values, if those take at most half of `max_memory`.

        `predict`, `decision_function`, and hence any scorer, accept the result in place of X. Models of the
        same `_iterate_path` reuse the basis values; any other model computes its own from X.
        """
        check_is_fitted(self)
        rows = self._validate_input(X, is_external=_is_external(self.features_), reset=False)
        shape = rows.shape[0], self._factorization.basis_size
        if is_dask_array(rows) or 8 * shape[0] * shape[1] > MEGABYTE * self.max_memory / 2:
            return CachedRows(X, None, None)
        basis, fill_basis = np.empty(shape), self._factorization.fill_basis
        map_blocks(lambda block: fill_basis(rows[block], basis[block]), split_rows(*shape))
        return CachedRows(X, self._factorization, basis)

    def _prepend_map(self, feature_map: FeatureMap) -> None:
        """Make a "passthrough" model that was fitted on `feature_map`'s output accept that map's input."""
        self.features, self.features_ = clone(feature_map), feature_map
        self._factorization, self.n_features_in_ = feature_map.factorization_, feature_map.n_features_in_
        if hasattr(feature_map, "feature_names_in_"):
            self.feature_names_in_ = feature_map.feature_names_in_
        self._cached_basis_coef = self._compute_basis_coef(self.coef_)

    def _encode_targets(self, y: Vector, sample_weight: ArrayLike | None) -> tuple[Vector, Vector]:
        """The solver's targets and weights, both (n_samples,). Dask arguments are validated and aligned."""
        raise NotImplementedError

    def _build_problems(self) -> Sequence[PrimalProblem]:
        """One problem per row of `coef_`, for the current value of C."""
        raise NotImplementedError

    def _get_loss(self) -> Loss:
        raise NotImplementedError

    def _build_solver(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None) -> PrimalSolver:
        source = self._fit_features(X, y, sample_weight)
        memory_bytes = MEGABYTE * self.max_memory
        options = PrimalOptions(self._get_loss(), self._get_bias(), self.tol, self.max_iter, memory_bytes)
        return PrimalSolver(source, self._factorization, self._build_problems(), options)

    def _get_bias(self) -> float:
        return float(self.intercept_scaling) if self.fit_intercept else 0.0

    def _fit_features(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None) -> DataSource:
        self._validate_params()
        rows, targets, weights = self._validate_training_data(X, y, sample_weight)
        if isinstance(rows, RowSelection):
            self.features_, self._factorization = fit_external_transformer(
                self.features, rows, np.asarray(targets)
            )
        elif isinstance(self.features, str):
            self.features_, self._factorization = self.features, build_identity_map(rows.shape[1])
        else:
            rng = check_random_state(self.random_state)
            data = TrainingSet(
                rows, targets, None if sample_weight is None else weights, self.C, rng, is_regressor(self)
            )
            self.features_ = (Nystroem() if self.features is None else clone(self.features)).fit_validated(
                data
            )
            self._factorization = self.features_.factorization_
        n_components = self._factorization.n_components
        require_memory(
            5 * 8 * n_components**2, f"The Hessian of {n_components:,} features", MEMORY_ERROR_HINT
        )
        if is_dask_array(rows):
            return DaskSource(rows, da.asarray(targets), da.asarray(weights))
        return LocalSource(rows, np.asarray(targets), np.asarray(weights))

    def _store_solution(self, solution: PrimalSolution) -> None:
        self.coef_ = solution.weights[:, :-1].copy()
        self.intercept_ = self._get_bias() * solution.weights[:, -1]
        self.objective_, self.gap_ = solution.objective, solution.gap
        self.n_iter_ = int(solution.iteration_counts.max())
        self._cached_coef, self._cached_basis_coef = self.coef_.copy(), self._compute_basis_coef(self.coef_)
        # The objective is zero for a problem whose costs are all zero.
        relative_gap = np.max(self.gap_ / np.maximum(solution.clipped_objective, np.finfo(float).tiny))
        warn_if_not_converged(self, solution.status, "relative duality gap", relative_gap)

    def _compute_decisions(self, X: MatrixLike | CachedRows) -> np.ndarray | DaskArray:
        """Decision values (n_samples, n_problems) of X (n_samples, n_features). Lazy for a Dask array."""
        check_is_fitted(self)
        basis_coef = self._get_basis_coef()
        if isinstance(X, CachedRows):
            if X.factorization is self._factorization:
                with limit_blas_threads():
                    return X.basis @ basis_coef + self.intercept_
            X = X.rows
        rows = self._validate_input(X, is_external=_is_external(self.features_), reset=False)
        evaluate_rows = partial(_evaluate_model, self._factorization, basis_coef, np.array(self.intercept_))
        if is_dask_array(rows):
            return rows.map_blocks(
                evaluate_rows, chunks=(rows.chunks[0], basis_coef.shape[1]), meta=np.empty((0, 0))
            )
        return evaluate_rows(rows)

    def _get_basis_coef(self) -> np.ndarray:
        """The cached result of `_compute_basis_coef`, unless `coef_` has been modified since the fit."""
        coef = np.atleast_2d(self.coef_)
        if coef.shape != self._cached_coef.shape:
            raise ValueError(f"coef_ must have shape {self._cached_coef.shape}, not {coef.shape}.")
        is_unchanged = np.array_equal(coef, self._cached_coef)
        return self._cached_basis_coef if is_unchanged else self._compute_basis_coef(coef)

    @limit_blas_threads()
    def _compute_basis_coef(self, coef: np.ndarray) -> np.ndarray:
        """(n_problems, n_components) → (basis_size, n_problems), so that prediction skips the projection."""
        return self._factorization.compute_basis_coef(coef).T.copy()

    def _validate_training_data(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[ValidatedInput, Vector, Vector]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        rows = self._validate_input(X, is_external=_is_external(self.features), reset=True)
        if is_dask_array(rows):
            targets = align_with_rows(y, rows, "y")
            weights = (
                da.ones(targets.shape, chunks=targets.chunks)
                if sample_weight is None
                else validate_sample_weight(sample_weight, rows)
            )
            return rows, *self._encode_targets(targets, weights)
        # A regressor checks the values itself, so that its errors name them.
        y_checked = column_or_1d(y, warn=True) if is_regressor(self) else check_y(y, estimator=self)
        check_consistent_length(X, y_checked)
        return rows, *self._encode_targets(y_checked, sample_weight)

    def _validate_input(self, X: MatrixLike, *, is_external: bool, reset: bool) -> ValidatedInput:
        """An external transformer receives X unconverted, and validates it itself."""
        if not is_external:
            return validate_input(self, X, reset=reset)
        if is_dask_array(X):
            raise ValueError(
                'With a Dask array, features must be one of kernelscale\'s maps or "passthrough".'
            )
        if reset or hasattr(X, "shape"):  # the items of a list may differ in length
            validate_data(self, X, skip_check_array=True, reset=reset)
        return RowSelection.select_all(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _is_external(features: Features) -> bool:
    return not isinstance(features, FeatureMap | str | None)


def _evaluate_model(
    factorization: Factorization, basis_coef: np.ndarray, intercept: np.ndarray, X: RowIndexable
) -> np.ndarray:
    """basis(X) @ basis_coef + intercept, for shapes (basis_size, n_problems) and (n_problems,)."""
    if factorization.is_identity and sparse.issparse(X):
        return X @ basis_coef + intercept
    decisions = np.empty((X.shape[0], basis_coef.shape[1]))

    def evaluate_block(block: slice) -> None:
        basis = as_matrix(X[block]) if factorization.is_identity else factorization.compute_basis(X[block])
        decisions[block] = basis @ basis_coef

    with limit_blas_threads():
        map_blocks(evaluate_block, split_rows(X.shape[0], factorization.basis_size))
    return decisions + intercept
