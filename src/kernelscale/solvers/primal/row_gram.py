"""The Gram matrix of a growing list of feature rows, in the layout that the dual solver reads."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from kernelscale.kernels.symmetry import mirror_block
from kernelscale.solvers.dual.smo import get_row_stride
from kernelscale.solvers.primal.design_matrix import DesignMatrix
from kernelscale.utils.arrays import Matrix, to_dense
from kernelscale.utils.parallel import map_blocks, split_range

_BLOCK_SIZE = 192
_GROWTH_FACTOR = 1.3


class RowGram:
    """Row 0 has zero features. The matrix is the leading block of `values`; the remainder is zero."""

    def __init__(self, design: DesignMatrix, dtype: type[np.floating]) -> None:
        self.values = np.zeros((1, 1), dtype)
        self._design, self._size, self._block_count = design, 1, 0
        shape = 1, design.n_weights
        self._features: Matrix = (
            sparse.csr_array(shape, dtype=dtype) if design.is_sparse else np.zeros(shape, dtype)
        )

    def append_blocks(self, basis_blocks: Sequence[Matrix]) -> None:
        """`basis_blocks`, each (n_rows, basis_size), starts with those of the previous calls."""
        new_blocks, start, dtype = basis_blocks[self._block_count :], self._size, self.values.dtype
        self._block_count, self._size = len(basis_blocks), start + sum(basis.shape[0] for basis in new_blocks)
        if self._size > len(self.values):
            capacity = int(_GROWTH_FACTOR * self._size)
            values = np.zeros((capacity, get_row_stride(capacity, dtype)), dtype)
            values[:start, :start] = self.values[:start, :start]
            self.values = values
        if self._design.is_sparse:
            self._append_sparse_features(new_blocks)
        else:
            self._append_dense_features(new_blocks, start)
        features, gram = self._features, self.values

        def fill_panel(block: slice) -> None:
            rows, previous_rows = slice(start + block.start, start + block.stop), slice(start + block.start)
            if self._design.is_sparse:
                gram[rows, : rows.stop] = to_dense(features[: rows.stop] @ features[rows].T).T
            else:
                np.matmul(features[rows], features[rows].T, out=gram[rows, rows])
                np.matmul(features[rows], features[previous_rows].T, out=gram[rows, previous_rows])
            mirror_block(gram, np.arange(rows.start, rows.stop), 0, rows.start)

        map_blocks(fill_panel, split_range(self._size - start, _BLOCK_SIZE)[::-1])  # the largest panel first

    def _append_sparse_features(self, basis_blocks: Sequence[Matrix]) -> None:
        new_features = [
            sparse.hstack([basis, sparse.csr_array(np.full((basis.shape[0], 1), self._design.bias))], "csr")
            for basis in basis_blocks
        ]
        self._features = sparse.vstack([self._features, *new_features], "csr", self.values.dtype)

    def _append_dense_features(self, basis_blocks: Sequence[Matrix], start: int) -> None:
        design, dtype = self._design, self.values.dtype
        if self._size > len(self._features):
            features = np.empty((len(self.values), design.n_weights), dtype)
            features[:start] = self._features[:start]
            self._features = features
        tiles, offset = [], start
        for basis in basis_blocks:
            outputs = self._features[offset : offset + len(basis)]
            tiles += [(basis[tile], outputs[tile]) for tile in split_range(len(basis), 3 * _BLOCK_SIZE)]
            offset += len(basis)

        def fill_features(tile: tuple[np.ndarray, np.ndarray]) -> None:
            basis, out = tile
            is_square = design.basis_size + 1 == design.n_weights
            rows = out if is_square else np.empty((len(basis), basis.shape[1] + 1), dtype)
            rows[:, :-1], rows[:, -1] = basis, 1
            out[:] = design.project_rows(rows)

        map_blocks(fill_features, tiles)
