"""The decision functions of a fitted kernel SVM, in LIBSVM's conventions.

There is one output for each pair of classes, in the order (0, 1), (0, 2), ..., (1, 2), ...; a model without
classes has one output, and one entry in `support_counts`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from kernelscale.estimators.voting import UNDECIDED, add_pair_terms, compute_ovr_scores, predict_by_vote
from kernelscale.kernels.kernel import Kernel
from kernelscale.kernels.operator import KernelOperator
from kernelscale.kernels.points import Points
from kernelscale.utils.arrays import Matrix, as_matrix, as_read_only, to_dense
from kernelscale.utils.parallel import map_blocks, split_range

_MIN_EVALUATIONS_FOR_FLOAT32 = 50_000
_MAX_BLOCK_DECISIONS = 2**20  # bounds memory with many classes
_MIN_BLOCK_COUNT, _MIN_BLOCK_WORK = 16, 1e8  # in the unit of `Points.cost`; about 1 ms


@dataclass(frozen=True)
class KernelExpansion:
    """X has shape (n_samples, n_features), or holds (n_samples, n_support) kernel values if `kernel` is
    None.
    """

    kernel: Kernel | None
    support_vectors: Matrix  # (n_support, n_features)
    support_counts: np.ndarray  # (n_classes,)
    coefficients: np.ndarray  # (n_classes - 1, n_support)
    intercepts: np.ndarray  # (n_outputs,)

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def linear_weights(self) -> Matrix:
        """For the linear kernel; shape (n_outputs, n_features)."""
        if len(self.intercepts) == 1:
            return sparse.csr_array(self.coefficients) @ self.support_vectors
        n_classes = len(self.support_counts)
        labels = np.repeat(np.arange(n_classes), self.support_counts)
        coefficient_rows, vector_indices = self.coefficients.nonzero()
        other_classes = coefficient_rows + (coefficient_rows >= labels[vector_indices])
        pair_indices = np.zeros((n_classes, n_classes), int)
        pair_indices[self._pairs] = np.arange(len(self.intercepts))
        coordinates = (pair_indices + pair_indices.T)[labels[vector_indices], other_classes], vector_indices
        shape = len(self.intercepts), len(labels)
        return (
            sparse.csr_array((self.coefficients[coefficient_rows, vector_indices], coordinates), shape)
            @ self.support_vectors
        )

    def compute_decisions(self, X: Matrix) -> np.ndarray:
        """Float64 values of shape (n_samples, n_outputs)."""
        return self._map_row_blocks(lambda rows: self._compute_block_decisions(rows).T, X)

    def compute_ovr_scores(self, X: Matrix) -> np.ndarray:
        """Shape (n_samples, n_classes)."""
        n_classes = len(self.support_counts)
        return self._map_row_blocks(
            lambda rows: compute_ovr_scores(self._compute_block_decisions(rows), n_classes), X
        )

    def predict_class_indices(self, X: Matrix) -> np.ndarray:
        """Shape (n_samples,): the class index determined by the float64 decision values."""
        is_large = X.shape[0] * self.coefficients.shape[1] >= _MIN_EVALUATIONS_FOR_FLOAT32
        if not (self._is_nonlinear and is_large and self._should_use_float32):
            return self._map_row_blocks(self._predict_block, X)
        predictions = self._map_row_blocks(self._predict_block_in_float32, X)
        if len(undecided_indices := np.flatnonzero(predictions == UNDECIDED)):
            predictions[undecided_indices] = self._map_row_blocks(self._predict_block, X[undecided_indices])
        return predictions

    @property
    def _is_nonlinear(self) -> bool:
        return self.kernel is not None and self.kernel.name != "linear"

    @cached_property
    def _should_use_float32(self) -> bool:
        return 0 < self._operator.float32_error < 1 and self._float32_error_bounds.max() < 1

    @cached_property
    def _operator(self) -> KernelOperator:
        assert self.kernel is not None
        return self.kernel.prepare(self.support_vectors)

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, ...]:
        return np.triu_indices(len(self.support_counts), 1)

    @cached_property
    def _class_blocks(self) -> list[slice]:
        return [slice(*endpoints) for endpoints in pairwise([0, *self.support_counts.cumsum().tolist()])]

    @cached_property
    def _float32_error_bounds(self) -> np.ndarray:
        """Shape (n_outputs,), for rows whose magnitude is at most the support vectors'."""
        vectors = self._operator.points_float32
        error_bounds = vectors.bound_errors(vectors)[:, None]
        zero_intercepts = np.zeros(len(self.intercepts))
        return self._sum_by_pair(error_bounds, np.abs(self.coefficients), zero_intercepts)[:, 0]

    def _map_row_blocks(self, function: Callable[[Matrix], np.ndarray], X: Matrix) -> np.ndarray:
        block_size = self._choose_block_size(X.shape[0]) if self._is_nonlinear else 1024
        blocks = split_range(X.shape[0], min(block_size, 1 + _MAX_BLOCK_DECISIONS // len(self.intercepts)))
        if len(blocks) == 1:  # slicing a sparse row takes longer than classifying it
            return function(X)
        return np.concatenate(map_blocks(lambda block: function(X[block]), blocks))

    def _choose_block_size(self, row_count: int) -> int:
        """Whole panels. A few blocks of unequal size would leave a thread idle."""
        vectors = self._operator.points
        min_size = _MIN_BLOCK_WORK / (len(vectors) * vectors.cost + 1)
        return min(
            64 * math.ceil(max(row_count / _MIN_BLOCK_COUNT, min_size) / 64), self._operator.block_size
        )

    def _compute_block_decisions(self, X: Matrix) -> np.ndarray:
        """Shape (n_outputs, n_samples), as for the methods below."""
        if self._is_nonlinear:
            return self._evaluate_points(self._operator.encode_rows(X))
        if self.kernel is None:
            return self._sum_by_pair(X.T, self.coefficients, self.intercepts)
        return (to_dense(as_matrix(X) @ self.linear_weights.T) + self.intercepts).T

    def _evaluate_points(self, points: Points) -> np.ndarray:
        """Kernel values are in the points' precision, and are summed in float64."""
        vectors = self._operator.points if points.dtype == np.float64 else self._operator.points_float32
        indices, vector_indices = np.arange(len(points)), np.arange(len(vectors))
        if len(self.intercepts) == 1:
            outputs = points.compute_matvec(indices, vectors, vector_indices, np.array(self.coefficients[0]))
            return outputs[None] + self.intercepts
        kernel_values = np.empty((len(vectors), len(indices)), points.dtype)
        vectors.fill_block(vector_indices, points, indices, kernel_values, vector_indices)
        return self._sum_by_pair(kernel_values, self.coefficients, self.intercepts)

    def _sum_by_pair(
        self, kernel_values: np.ndarray, weights: np.ndarray, intercepts: np.ndarray
    ) -> np.ndarray:
        """`kernel_values` has shape (n_support, n_samples), and `weights` the shape of `coefficients`."""
        if len(intercepts) == 1:
            return weights @ kernel_values + intercepts
        class_sums = np.empty((len(self.support_counts), len(weights), kernel_values.shape[1]))
        for block, out in zip(self._class_blocks, class_sums, strict=True):
            np.matmul(weights[:, block], kernel_values[block], out=out)
        decisions = np.empty((len(intercepts), kernel_values.shape[1]))
        add_pair_terms(class_sums, as_read_only(intercepts), decisions)
        return decisions

    def _predict_block(self, X: Matrix) -> np.ndarray:
        return predict_by_vote(self._compute_block_decisions(X), len(self.coefficients) + 1)

    def _predict_block_in_float32(self, X: Matrix) -> np.ndarray:
        """`UNDECIDED` for the rows whose class the float32 error could change."""
        points = self._operator.convert_to_float32(self._operator.encode_rows(X))
        # For rows of larger magnitude than the support vectors, `error_scale` multiplies every bound.
        error_scale = self._operator.bound_float32_error(points) / self._operator.float32_error
        if not error_scale < 1e3:
            return np.full(len(points), UNDECIDED)
        decisions = self._evaluate_points(points)
        return predict_by_vote(
            decisions, len(self.coefficients) + 1, error_scale * self._float32_error_bounds
        )
