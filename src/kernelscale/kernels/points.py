"""Rows encoded for the inner loops, and kernel blocks and products between them, split over threads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelscale.kernels.symmetry import mirror_block
from kernelscale.kernels.tiles import DOT_PRODUCT, EXPANDED_DISTANCE, Formula, Rows, evaluate_kernel
from kernelscale.utils.parallel import map_blocks, split_range

# The unit of work is one processed column. The bounds correspond to about 0.1 ms and 40 ms.
_MIN_BLOCK_WORK, _MAX_BLOCK_WORK = 5e6, 2e9
_PACKING_COST = 64  # the cost of packing one target, in kernel evaluations
_EMPTY_VALUES, _EMPTY_INDICES = np.empty(0), np.empty(0, np.intp)


@dataclass(frozen=True)
class Points:
    """Encoded rows. Methods take 1-D row indices, and other points of the same operator and precision."""

    formula: Formula
    rows: Rows

    def __len__(self) -> int:
        return len(self.rows.dense)

    @property
    def dtype(self) -> np.dtype:
        return self.rows.dense.dtype

    @cached_property
    def _operands(self) -> tuple[np.ndarray, Rows | None]:
        needs_rows = self.rows.sparse_column_count or self.formula.metric == EXPANDED_DISTANCE
        return self.rows.dense, self.rows if needs_rows else None

    @cached_property
    def cost(self) -> float:
        """The work of one kernel value, in dense float32 columns."""
        column_count = 16 + self.rows.dense.shape[1] + 3 * len(self.rows.values) / max(len(self), 1)
        return column_count * self.dtype.itemsize / 4

    def compute_matvec(
        self, indices: np.ndarray, sources: Points, source_indices: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """K(self[indices], sources[source_indices]) @ weights, summed in float64, without storing K."""
        products, empty_matrix = np.zeros(len(indices)), np.empty((0, 0), self.dtype)

        def compute_block(block: slice) -> None:
            operands = self.formula, *self._operands, indices[block], *sources._operands, source_indices
            evaluate_kernel(*operands, weights, products[block], empty_matrix, _EMPTY_INDICES, 0)

        target_work = (len(source_indices) + _PACKING_COST) * sources.cost
        map_blocks(compute_block, _split_targets(len(indices), target_work))
        return products

    def fill_block(
        self,
        indices: np.ndarray,
        targets: Points,
        target_indices: np.ndarray,
        out: np.ndarray,
        out_rows: np.ndarray,
        first_column: int = 0,
    ) -> None:
        """out[out_rows, first_column:][:, :n_targets] = K(self[indices], targets[target_indices]); C-ordered
        `out`.
        """

        def compute_block(block: slice) -> None:
            operands = self.formula, *targets._operands, target_indices[block], *self._operands, indices
            evaluate_kernel(
                *operands, _EMPTY_VALUES, _EMPTY_VALUES, out, out_rows, first_column + block.start
            )

        target_work = (len(indices) + _PACKING_COST) * self.cost
        map_blocks(compute_block, _split_targets(len(target_indices), target_work))

    def fill_symmetric(self, indices: np.ndarray, out: np.ndarray) -> None:
        """out[:n, :n] = K(self[indices], self[indices]), from the lower triangle, a band at a time."""
        out_rows = np.arange(len(indices))

        def fill_band(band: slice) -> None:
            operands = self.formula, *self._operands, indices[band], *self._operands, indices[band.start :]
            evaluate_kernel(*operands, _EMPTY_VALUES, _EMPTY_VALUES, out, out_rows[band.start :], band.start)
            mirror_block(out, out_rows[band.stop :], band.start, band.stop)

        map_blocks(fill_band, self._split_bands(len(indices)))

    def _split_bands(self, row_count: int) -> list[slice]:
        """Column bands of a symmetric matrix: narrow, since their diagonal blocks are computed in full."""
        return _split_panels(row_count, row_count * self.cost, _MIN_BLOCK_WORK)

    def compute_symmetric_matvec(self, indices: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """K(self[indices], self[indices]) @ weights, from the lower triangle, a band at a time."""
        if len(bands := self._split_bands(len(indices))) <= 1:
            return self.compute_matvec(indices, self, indices, weights)

        def multiply_band(band: slice) -> np.ndarray:
            trailing_rows, band_width = slice(band.start, None), band.stop - band.start
            products = np.zeros(len(indices) - band.start)
            values = np.empty((len(products), band_width), self.dtype)
            operands = self.formula, *self._operands, indices[band], *self._operands, indices[trailing_rows]
            evaluate_kernel(*operands, weights[trailing_rows], products, values, np.arange(len(products)), 0)
            products[band_width:] = np.einsum("ij,j->i", values[band_width:], weights[band])
            return products

        totals = np.zeros(len(indices))
        for batch in split_range(len(bands), 64):
            for band, products in zip(bands[batch], map_blocks(multiply_band, bands[batch]), strict=True):
                totals[band.start :] += products
        return totals

    def count_symmetric_evaluations(self, row_count: int) -> int:
        """The number of kernel values that `fill_symmetric` and `compute_symmetric_matvec` compute."""
        return sum(
            (band.stop - band.start) * (row_count - band.start) for band in self._split_bands(row_count)
        )

    def compute_matrix(self, other_points: Points) -> np.ndarray:
        """K(self, other_points), of shape (len(self), len(other_points))."""
        out, indices = np.empty((len(self), len(other_points)), self.dtype), np.arange(len(self))
        self.fill_block(indices, other_points, np.arange(len(other_points)), out, indices)
        return out

    def compute_magnitude_bounds(self) -> np.ndarray | None:
        """For dot-product kernels, r of shape (n_rows,) with |k(x_i, x_j)| <= r_i r_j.

        None for distance kernels, whose values are at most 1.
        """
        metric, factor, shift, degree, is_tanh = self.formula
        if metric != DOT_PRODUCT:
            return None
        with np.errstate(over="ignore"):
            norms = np.einsum("ij,ij->i", self.rows.dense, self.rows.dense) + self.rows.norms
            return (factor * norms + abs(shift) + is_tanh) ** (degree / 2)


def _split_targets(target_count: int, target_work: float) -> list[slice]:
    """Enough blocks to balance the threads, each short enough to bound cancellation latency."""
    block_work = min(max(target_count * target_work / 16, _MIN_BLOCK_WORK), _MAX_BLOCK_WORK)
    return _split_panels(target_count, target_work, block_work)


def _split_panels(target_count: int, target_work: float, block_work: float) -> list[slice]:
    return split_range(target_count, 64 * (1 + int(block_work / (64 * target_work + 1))))
