"""Kernel matrices and their products with weights: dense or sparse rows, on threads, in bounded memory."""

from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from kernelscale.kernels.columns import ColumnPartition
from kernelscale.kernels.float32 import Float32Points
from kernelscale.kernels.points import Points
from kernelscale.kernels.tiles import Formula
from kernelscale.utils.arrays import Matrix, as_matrix, as_sliceable
from kernelscale.utils.parallel import map_blocks, split_range

FLOAT32_TOLERANCE = 2e-4  # a worst-case bound; typical errors are a hundred times smaller


class KernelOperator:
    """K(·, B), with the basis B of shape (n_basis, n_features) encoded once. Thread-safe.

    Methods take rows A of shape (n_rows, n_features).
    """

    def __init__(self, formula: Formula, B: Matrix) -> None:
        B = as_matrix(B)
        self.formula, self.n_features = formula, B.shape[1]
        self.partition = ColumnPartition.from_matrix(B, formula)
        self.points = self.encode_rows(B)

    @cached_property
    def center(self) -> np.ndarray:
        dense = self.points.rows.dense
        sample = dense[:: 1 + len(dense) // 256]
        return sample.sum(axis=0) / max(len(sample), 1)

    @cached_property
    def points_float32(self) -> Float32Points:
        return Float32Points.from_points(self.points, self.center).expand_distance_if_safe()

    @cached_property
    def float32_error(self) -> float:
        """A bound on the absolute error of float32 kernel values between rows of B."""
        return self.bound_float32_error(self.points_float32)

    def bound_float32_error(self, points: Float32Points) -> float:
        """A bound on the absolute error of float32 kernel values between `points` and B."""
        return float(self.points_float32.bound_errors(points).max(initial=0))

    def convert_to_float32(self, points: Points) -> Float32Points:
        converted_points = Float32Points.from_points(points, self.center)
        return (
            converted_points
            if converted_points.formula == self.points_float32.formula
            else converted_points.expand_distance()
        )

    def encode_rows(self, A: Matrix) -> Points:
        A = as_matrix(A)
        if A.ndim != 2 or A.shape[1] != self.n_features:
            raise ValueError(f"Expected rows of {self.n_features} columns, got an array of shape {A.shape}.")
        return Points(self.formula, self.partition.split_rows(A, self.formula.metric))

    def compute_tile(
        self, A: Matrix, dtype: DTypeLike = np.float64, out: np.ndarray | None = None
    ) -> np.ndarray:
        """K(A, B) for one block of rows. Arithmetic is float32 only within `FLOAT32_TOLERANCE`."""
        points, basis = self.encode_rows(A), self.points
        shape = len(points), len(basis)
        out = np.empty(shape, dtype) if out is None else out
        if out.shape != shape:
            raise ValueError(f"out must have shape {shape}, not {out.shape}.")
        if out.dtype == np.float32:
            points_float32 = self.convert_to_float32(points)
            if self.bound_float32_error(points_float32) <= FLOAT32_TOLERANCE:
                points, basis = points_float32, self.points_float32
        if out.dtype == points.dtype and out.flags.carray:
            indices = np.arange(len(points))
            points.fill_block(indices, basis, np.arange(len(basis)), out, indices)
        else:
            out[:] = points.compute_matrix(basis)
        return out

    def compute_matrix(self, A: Matrix, dtype: DTypeLike = np.float64) -> np.ndarray:
        """K(A, B), of shape (n_rows, n_basis)."""
        A = as_sliceable(A)
        out = np.empty((A.shape[0], len(self.points)), dtype)
        map_blocks(
            lambda block: self.compute_tile(A[block], out=out[block]),
            split_range(A.shape[0], self.block_size),
        )
        return out

    def compute_matvec(self, A: Matrix, weights: np.ndarray) -> np.ndarray:
        """K(A, B) @ weights in float64, for weights of shape (n_basis,) or (n_basis, n_outputs)."""
        A, weights = as_sliceable(A), np.array(weights, dtype=np.float64, order="C")
        if len(weights) != len(self.points):
            raise ValueError(f"Expected {len(self.points)} weights, got {len(weights)}.")
        out = np.empty((A.shape[0], *weights.shape[1:]))
        basis_indices = np.arange(len(self.points))

        def compute_block(block: slice) -> None:
            if weights.ndim == 1:
                points = self.encode_rows(A[block])
                out[block] = points.compute_matvec(
                    np.arange(len(points)), self.points, basis_indices, weights
                )
            else:
                out[block] = self.compute_tile(A[block]) @ weights

        map_blocks(compute_block, split_range(A.shape[0], self.block_size))
        return out

    @property
    def block_size(self) -> int:
        """Rows per block, in whole panels. A tile takes 4 MB, or more to amortize the packing of B."""
        basis_count = max(len(self.points), 1)
        return 64 * min(max(2**13 // basis_count, 4 if basis_count < 2**15 else 1), 64)
