"""Fits of `KernelSVC` or `KernelSVR` on subsets of one prepared set of rows, along increasing C."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_array

from kernelscale.estimators.convergence import warn_if_not_converged
from kernelscale.estimators.inputs import encode_targets, resolve_class_weight
from kernelscale.estimators.kernel_base import HARD_MARGIN_C
from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.estimators.kernel_svr import KernelSVR
from kernelscale.estimators.path_prediction import PathPredictor, compute_coefficient_indices
from kernelscale.kernels.kernel import Kernel
from kernelscale.solvers.dual.buffer_pool import BufferPool
from kernelscale.solvers.dual.formulation import Formulation
from kernelscale.solvers.dual.gram_operator import GramOperator
from kernelscale.solvers.dual.one_vs_one import OneVsOneClassification
from kernelscale.solvers.dual.path import IncreasingPath, PathSolution, expand_solution
from kernelscale.solvers.dual.single_output import EpsilonRegression
from kernelscale.utils.arrays import MatrixLike
from kernelscale.utils.resources import MEGABYTE
from kernelscale.utils.sklearn_compat import check_sample_weight

type KernelSVM = KernelSVC | KernelSVR

_MIN_COST_TO_STORE = 80  # cheaper kernel values are computed as fast as they are gathered from a matrix
_MIN_PATHS_TO_STORE = 3
_MAX_STORED_FRACTION = 0.5  # of `cache_size`


class PathRequest(NamedTuple):
    """The fits of one fold and one gamma."""

    train_indices: np.ndarray
    gamma: float | str | None
    Cs: Sequence[float]  # increasing
    memory_fraction: float
    test_indices: np.ndarray | None = None  # the rows to predict


class PathFit(NamedTuple):
    build_model: Callable[[], BaseEstimator]  # holds no copy of the support vectors
    predictions: np.ndarray | None = None  # (n_test,), if they cost less than the model's `predict`


@dataclass
class PathState:
    """The solver state of a path, so that a later call can resume it at a larger C."""

    solver: IncreasingPath | None = None


class KernelPath:
    """Validates the data and merges duplicates once. Several threads may iterate at the same time."""

    formulation: Formulation

    def __init__(
        self, estimator: KernelSVM, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> None:
        self.template = template = clone(estimator)
        self.X, y = template._validate_training_data(X, y)
        y = np.asarray(y)
        kernel = template._resolve_kernel(self.X, np.ones(len(y)))
        self.operator = template._build_operator(self.X, kernel)
        self._stored_operators: dict[float | str | None, GramOperator] = {}
        self._free_bytes = template.cache_size * MEGABYTE
        self._buffer_pool = BufferPool()
        if isinstance(template, KernelSVC):
            targets = encode_targets(y, template.class_weight, sample_weight)
            template.classes_, self.labels = targets.classes, targets.labels
            self.sample_weight = targets.sample_weight
            self.formulation = OneVsOneClassification(self.labels, targets.weights, self.operator.rows)
        else:
            target_values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
            self.sample_weight = check_sample_weight(
                sample_weight, target_values, dtype=np.float64, ensure_non_negative=True
            )
            self.formulation = EpsilonRegression(
                target_values, float(template.epsilon), self.sample_weight, self.operator.rows
            )
        self._coefficient_indices = (
            compute_coefficient_indices(self.formulation) if len(self.formulation.problem_sizes) > 1 else None
        )

    @contextmanager
    def share_matrices(self, path_counts: Mapping[float | str | None, int]) -> Iterator[list]:
        """Store, for all folds, the float32 matrices of an expensive kernel, if a gamma has enough paths.

        Yields the gammas to fit within the block: a prefix of `path_counts`, if memory is insufficient.
        """
        memory_limit, gammas = self.template.cache_size * MEGABYTE, []
        byte_count, sample_count = 4 * self.operator.sample_count**2, self.operator.sample_count
        exceeds_storage_cost = (self.operator.float32 or self.operator.float64).cost >= _MIN_COST_TO_STORE
        capacity = int(_MAX_STORED_FRACTION * memory_limit / byte_count) if exceeds_storage_cost else 0
        try:
            for gamma, path_count in path_counts.items():
                # "scale" differs between folds.
                if capacity and path_count >= _MIN_PATHS_TO_STORE and gamma != "scale":
                    if len(self._stored_operators) == capacity:
                        break
                    self.release_buffers()
                    kernel = self._configure_template(gamma)._resolve_kernel(self.X, self.sample_weight)
                    operator = self._build_operator(kernel)
                    if operator.float32:
                        self._stored_operators[gamma] = replace(
                            operator, float32=operator.float32.materialize(np.arange(sample_count))
                        )
                gammas.append(gamma)
            self._free_bytes = memory_limit - len(self._stored_operators) * byte_count
            yield gammas
        finally:
            self._stored_operators, self._free_bytes = {}, memory_limit

    def release_buffers(self) -> None:
        """Free the buffers for kernel rows, which are otherwise reused by later paths."""
        self._buffer_pool.clear()

    def iterate_fits(self, request: PathRequest, state: PathState) -> Iterator[PathFit]:
        """One fit for each C. The same object is yielded again if the solution is unchanged.

        `state` is new, or comes from a call with the same `train_indices` and `gamma`.
        """
        train_indices, gamma, Cs, memory_fraction, test_indices = request
        template = self._configure_template(gamma)
        row_counts = np.bincount(train_indices, minlength=len(self.sample_weight))
        weights = self._compute_weights(template, row_counts)
        kernel = template._resolve_kernel(self.X, row_counts * self.sample_weight)
        operator = (
            self._stored_operators[gamma].clone()
            if gamma in self._stored_operators
            else self._build_operator(kernel)
        )
        operator.memory_limit = memory_fraction * self._free_bytes
        options, Cs = template._get_solver_options(), [min(C, HARD_MARGIN_C) for C in Cs]
        if state.solver is None or (state.solver.solution and Cs[0] < state.solver.solution.C):
            state.solver = IncreasingPath(self.formulation, weights)
        previous_solution, predictor = None, None
        if test_indices is not None:
            predictor = PathPredictor(
                template, state.solver, operator, test_indices, self._coefficient_indices
            )
        for solution in state.solver.iterate_solutions(operator, Cs, options, self._buffer_pool):
            if solution is not previous_solution:
                warn_if_not_converged(template, solution.status, "violation", solution.stats.violation)
                build_model = partial(self._build_model, template, kernel, weights, solution)
                fit, previous_solution = (
                    PathFit(build_model, predictor.predict(solution) if predictor else None),
                    solution,
                )
            yield fit

    def _configure_template(self, gamma: float | str | None) -> KernelSVM:
        template = copy(self.template)
        template.gamma = template.gamma if gamma is None else gamma
        return template

    def _build_operator(self, kernel: Kernel | None) -> GramOperator:
        return self.template._build_operator(self.X, kernel) if kernel else self.operator.clone()

    def _compute_weights(self, template: KernelSVM, row_counts: np.ndarray) -> np.ndarray:
        """The multiplier of C for each row, (n_samples,). Sets the training subset's `class_weight_`."""
        weights = row_counts * self.sample_weight
        if isinstance(template, KernelSVC):
            class_counts = np.bincount(self.labels, row_counts)
            template.class_weight_ = resolve_class_weight(
                template.class_weight, template.classes_, class_counts
            )
            weights = weights * template.class_weight_[self.labels]
        return weights

    def _build_model(
        self, template: KernelSVM, kernel: Kernel | None, weights: np.ndarray, solution: PathSolution
    ) -> KernelSVM:
        model = copy(template)
        model.C = solution.C
        model._store_solution(self.X, kernel, expand_solution(self.formulation, weights, solution))
        return model
