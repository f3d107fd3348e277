"""Complete a symmetric matrix from one of its triangles."""

import numpy as np

from kernelscale.kernels import simd
from kernelscale.kernels.simd import TRANSPOSE_SIZE, transpose
from kernelscale.utils.jit import compile_cached


@compile_cached(depends_on=simd, allocates=False)
def mirror_block(K: np.ndarray, rows: np.ndarray, start: int, stop: int) -> None:
    """K[start:stop, rows] = K[rows, start:stop].T. K is C-ordered; `rows` is a range of other indices."""
    tiled_count = len(rows) // TRANSPOSE_SIZE * TRANSPOSE_SIZE if stop - start >= TRANSPOSE_SIZE else 0
    for first_index in range(0, tiled_count, 2 * TRANSPOSE_SIZE):
        for block_start in range(start, stop, TRANSPOSE_SIZE):
            column = min(block_start, stop - TRANSPOSE_SIZE)  # the last block overlaps the previous one
            # Two tiles fill a cache line.
            for index in range(
                first_index, min(first_index + 2 * TRANSPOSE_SIZE, tiled_count), TRANSPOSE_SIZE
            ):
                transpose(K, rows[index:], column, K, column * K.shape[1] + rows[index])
    for row in rows[tiled_count:]:
        for column in range(start, stop):
            K[column, row] = K[row, column]
