"""The inner loops: kernel values between two lists of rows, a tile at a time.

One SIMD vector of *targets* is transposed into a panel, so that each lane holds one target. The
*sources* are then read four at a time. A tile of values fits in the L1 cache, where it is
either copied out or multiplied by the sources' weights. A value does not depend on its position in a tile,
nor on which of its two rows is the target.

Shapes: `tile` is (TILE_ROWS, n_lanes) and `panel` (n_packed_columns, n_lanes). `slots`, of shape
(sparse_column_count,), maps a sparse column to its panel row.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from kernelscale.kernels import simd
from kernelscale.kernels.simd import (
    TRANSPOSE_SIZE,
    VECTOR_BYTES,
    broadcast,
    broadcast_short,
    copysign,
    count_lanes,
    count_short_lanes,
    disable_unrolling,
    exp2,
    fma,
    load,
    load_float64,
    load_short,
    maximum,
    prefetch,
    splat,
    splat_short,
    store,
    transpose,
)
from kernelscale.utils.jit import compile_cached

SQUARED_DISTANCE, L1_DISTANCE, DOT_PRODUCT, EXPANDED_DISTANCE = range(4)
TILE_ROWS, COLUMN_BLOCK_SIZE = 32, 128
# In units of the exponent. With larger norms, an expanded sparse distance has under 12 significant digits.
_MAX_SAFE_NORM = 1e4
_UNDERFLOW_DISTANCE = 1000.0
_MAX_UNPREFETCHED_COLUMNS = 64

# Inner functions allocate nothing, so they omit reference counts, which threads would contend for.
_compile_inner = njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Formula(NamedTuple):
    """k from the metric's value s: 2**(factor * s) for distances, (factor * s + shift)**degree otherwise."""

    metric: int
    factor: float
    shift: float
    degree: int
    is_tanh: bool = False  # tanh(factor * s + shift) instead of the power


class Rows(NamedTuple):
    """The dense columns as an array, and the sparse ones in CSR form."""

    dense: np.ndarray  # (n_rows, n_dense_columns)
    indptr: np.ndarray  # (n_rows + 1,)
    columns: np.ndarray  # (n_nonzeros,), sorted within a row
    values: np.ndarray  # (n_nonzeros,)
    norms: np.ndarray  # (n_rows,): the distance to zero of the sparse part, or of all columns if expanded
    sparse_column_count: int


@_compile_inner
def _pack_dense(dense: np.ndarray, indices: np.ndarray, panel: np.ndarray) -> None:
    column_count, lane_count = dense.shape[1], count_lanes(panel)
    transposed_count = (
        len(indices) // TRANSPOSE_SIZE * TRANSPOSE_SIZE if column_count >= TRANSPOSE_SIZE else 0
    )
    for lane in range(0, transposed_count, TRANSPOSE_SIZE):
        for block_start in range(0, column_count, TRANSPOSE_SIZE):
            # The last block overlaps the previous one.
            column = min(block_start, column_count - TRANSPOSE_SIZE)
            transpose(dense, indices[lane:], column, panel, column * lane_count + lane)
    for lane in range(transposed_count, len(indices)):
        for column in range(column_count):
            panel[column, lane] = dense[indices[lane], column]


@_compile_inner
def _count_panel_slots(rows: Rows, indices: np.ndarray, lane_count: int) -> int:
    """A bound on the number of sparse columns that one panel uses."""
    max_count = count = 0
    for index in range(len(indices)):
        count = (
            (count if index % lane_count else 0)
            + rows.indptr[indices[index] + 1]
            - rows.indptr[indices[index]]
        )
        max_count = max(max_count, count)
    return min(max_count, rows.sparse_column_count)


@_compile_inner
def _pack_sparse(rows: Rows, indices: np.ndarray, panel: np.ndarray, slots: np.ndarray) -> None:
    """After the dense columns, pack the norms, a vector of zeros, then each sparse column in use."""
    column_count = rows.dense.shape[1]
    zeros = splat(panel, 0.0)
    next_slot = 1
    for lane in range(len(indices)):
        row = indices[lane]
        panel[column_count, lane] = rows.norms[row]
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            column = rows.columns[entry]
            if slots[column] == 0:
                slots[column] = next_slot
                store(panel, (column_count + 1 + next_slot) * count_lanes(panel), zeros)
                next_slot += 1
            panel[column_count + 1 + slots[column], lane] = rows.values[entry]


@_compile_inner
def _accumulate_dense(
    metric: int,
    panel: np.ndarray,
    dense: np.ndarray,
    indices: np.ndarray,
    first_column: int,
    lane: int,
    tile: np.ndarray,
) -> None:
    """Add the terms of one block of columns for one short vector of targets, from `lane`."""
    disable_unrolling()
    column_count, lane_count, last_index = dense.shape[1], count_lanes(panel), len(indices) - 1
    stop_column = min(first_column + COLUMN_BLOCK_SIZE, column_count)
    for row in range(0, len(indices), 4):
        offset0, offset1 = indices[row] * column_count, indices[min(row + 1, last_index)] * column_count
        offset2, offset3 = (
            indices[min(row + 2, last_index)] * column_count,
            indices[min(row + 3, last_index)] * column_count,
        )
        if lane == 0 and column_count > _MAX_UNPREFETCHED_COLUMNS:
            for next_row in range(row + 4, row + 8 if row + 8 < last_index else last_index + 1):
                for k in range(first_column, stop_column, lane_count):
                    prefetch(dense, indices[next_row] * column_count + k)
        sum0 = sum1 = sum2 = sum3 = splat_short(panel, 0.0)
        if metric == SQUARED_DISTANCE:
            for k in range(first_column, stop_column):
                vector = load_short(panel, k * lane_count + lane)
                delta0, delta1 = (
                    vector - broadcast_short(dense, offset0 + k),
                    vector - broadcast_short(dense, offset1 + k),
                )
                sum0, sum1 = fma(delta0, delta0, sum0), fma(delta1, delta1, sum1)
                delta2, delta3 = (
                    vector - broadcast_short(dense, offset2 + k),
                    vector - broadcast_short(dense, offset3 + k),
                )
                sum2, sum3 = fma(delta2, delta2, sum2), fma(delta3, delta3, sum3)
        elif metric == L1_DISTANCE:
            for k in range(first_column, stop_column):
                vector = load_short(panel, k * lane_count + lane)
                sum0 = sum0 + abs(vector - broadcast_short(dense, offset0 + k))
                sum1 = sum1 + abs(vector - broadcast_short(dense, offset1 + k))
                sum2 = sum2 + abs(vector - broadcast_short(dense, offset2 + k))
                sum3 = sum3 + abs(vector - broadcast_short(dense, offset3 + k))
        else:
            for k in range(first_column, stop_column):
                vector = load_short(panel, k * lane_count + lane)
                sum0 = fma(vector, broadcast_short(dense, offset0 + k), sum0)
                sum1 = fma(vector, broadcast_short(dense, offset1 + k), sum1)
                sum2 = fma(vector, broadcast_short(dense, offset2 + k), sum2)
                sum3 = fma(vector, broadcast_short(dense, offset3 + k), sum3)
        # Summing each block from zero limits the rounding error of long rows.
        offset = row * lane_count + lane
        if first_column:
            sum0, sum1 = sum0 + load_short(tile, offset), sum1 + load_short(tile, offset + lane_count)
            sum2 = sum2 + load_short(tile, offset + 2 * lane_count)
            sum3 = sum3 + load_short(tile, offset + 3 * lane_count)
        store(tile, offset, sum0)
        store(tile, offset + lane_count, sum1)
        store(tile, offset + 2 * lane_count, sum2)
        store(tile, offset + 3 * lane_count, sum3)


@_compile_inner
def _compute_sparse_distance(metric: int, left: Rows, left_row: int, right: Rows, right_row: int) -> float:
    """The distance by merging the columns of `left_row` and `right_row`: slow, but free of cancellation."""
    i, left_end = left.indptr[left_row], left.indptr[left_row + 1]
    j, right_end = right.indptr[right_row], right.indptr[right_row + 1]
    distance = 0.0
    while i < left_end or j < right_end:
        has_left = i < left_end and (j == right_end or left.columns[i] <= right.columns[j])
        has_right = j < right_end and (i == left_end or right.columns[j] <= left.columns[i])
        delta = (left.values[i] if has_left else 0.0) - (right.values[j] if has_right else 0.0)
        distance += abs(delta) if metric == L1_DISTANCE else delta * delta
        i, j = i + has_left, j + has_right
    return distance


@_compile_inner
def _accumulate_sparse(
    formula: Formula,
    panel: np.ndarray,
    slots: np.ndarray,
    targets: Rows,
    target_indices: np.ndarray,
    rows: Rows,
    indices: np.ndarray,
    tile: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Add the sparse terms to `tile`. The norms account for columns that are zero in either row."""
    lane_count, zeros = count_lanes(panel), splat(panel, 0.0)
    metric, scale = formula.metric, abs(formula.factor)
    norms_offset = rows.dense.shape[1] * lane_count
    zeros_offset = norms_offset + lane_count
    for index in range(len(indices)):
        row = indices[index]
        total = load(tile, index * lane_count) if metric == EXPANDED_DISTANCE else zeros
        if metric == L1_DISTANCE:
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                vector = load(panel, zeros_offset + slots[rows.columns[np.uintp(entry)]] * lane_count)
                value = broadcast(rows.values, entry)
                total = total + (abs(vector - value) - (abs(vector) + abs(value)))
        else:
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                vector = load(panel, zeros_offset + slots[rows.columns[np.uintp(entry)]] * lane_count)
                total = fma(vector, broadcast(rows.values, entry), total)
        if metric != DOT_PRODUCT:
            norms = load(panel, norms_offset) + broadcast(rows.norms, row)
            total = maximum(fma(splat(panel, 1.0 if metric == L1_DISTANCE else -2.0), total, norms), zeros)
            # Two rows of large norm whose kernel value does not underflow have nearly equal norms.
            if metric != EXPANDED_DISTANCE and scale * rows.norms[row] > _MAX_SAFE_NORM / 8:
                store(scratch, 0, total)
                for lane in range(len(target_indices)):
                    target = target_indices[lane]
                    norm_sum = scale * (rows.norms[row] + targets.norms[target])
                    underflows = scale * scratch[lane] - 1e-9 * norm_sum > _UNDERFLOW_DISTANCE
                    if norm_sum > _MAX_SAFE_NORM and not underflows:
                        scratch[lane] = _compute_sparse_distance(metric, rows, row, targets, target)
                total = load(scratch, 0)
        if rows.dense.shape[1] and metric != EXPANDED_DISTANCE:
            total = total + load(tile, index * lane_count)
        store(tile, index * lane_count, total)


@_compile_inner
def _apply_formula(formula: Formula, tile: np.ndarray, row_count: int) -> None:
    disable_unrolling()
    lane_count, factor = count_lanes(tile), splat(tile, formula.factor)
    if formula.is_tanh:
        one, rate = splat(tile, 1.0), splat(tile, -2 / math.log(2))
        for offset in range(0, row_count * lane_count, lane_count):
            argument = fma(load(tile, offset), factor, splat(tile, formula.shift))
            decay = exp2(abs(argument) * rate)
            store(tile, offset, copysign((one - decay) / (one + decay), argument))
    elif formula.metric == DOT_PRODUCT:
        for offset in range(0, row_count * lane_count, lane_count):
            base, power = fma(load(tile, offset), factor, splat(tile, formula.shift)), splat(tile, 1.0)
            for _ in range(formula.degree):
                power = power * base
            store(tile, offset, power)
    else:
        for offset in range(0, row_count * lane_count, lane_count):
            store(tile, offset, exp2(load(tile, offset) * factor))


@_compile_inner
def _accumulate_weighted(tile: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> None:
    for lane in range(0, count_lanes(tile), count_lanes(totals)):
        total = load(totals, lane)
        for row in range(len(weights)):
            total = fma(load_float64(tile, row * count_lanes(tile) + lane), broadcast(weights, row), total)
        store(totals, lane, total)


@_compile_inner
def _store_tile(
    tile: np.ndarray, target_count: int, out: np.ndarray, out_rows: np.ndarray, column: int
) -> None:
    for row in range(len(out_rows)):
        if target_count == count_lanes(tile):
            store(out, out_rows[row] * out.shape[1] + column, load(tile, row * target_count))
        else:
            for lane in range(target_count):
                out[out_rows[row], column + lane] = tile[row, lane]


@compile_cached(depends_on=simd)
def evaluate_kernel(
    formula: Formula,
    target_dense: np.ndarray,
    targets: Rows | None,
    target_indices: np.ndarray,
    source_dense: np.ndarray,
    sources: Rows | None,
    source_indices: np.ndarray,
    weights: np.ndarray,
    products: np.ndarray,
    out: np.ndarray,
    out_rows: np.ndarray,
    first_column: int,
) -> None:
    """Evaluate k(s, t) for s in `source_indices` and t in `target_indices`, into two optional outputs.

    `targets` and `sources` are None if their dense arrays suffice: the sparse code is then not compiled.
    products[t] += weights[s] * k(s, t), in float64. Shapes (n_targets,) and (n_sources,), or both empty.
    out[out_rows[s], first_column + t] = k(s, t). `out` is 2-D in the rows' dtype; `out_rows` has shape
    (n_sources,), or is empty. A single entry point avoids compiling the inner loops twice.
    """
    lane_count, column_count = count_lanes(out), target_dense.shape[1]
    vector_count = TILE_ROWS + column_count + 1
    if targets is not None:
        vector_count += 2 + _count_panel_slots(targets, target_indices, lane_count)
        slots = np.zeros(targets.sparse_column_count, np.uint32)
    buffer = np.zeros((vector_count + 1) * lane_count, out.dtype)
    padding = np.intp(-buffer.ctypes.data % VECTOR_BYTES) // buffer.itemsize  # aligns the vectors
    vectors = buffer[padding : padding + vector_count * lane_count].reshape(vector_count, lane_count)
    tile, scratch, panel = vectors[:TILE_ROWS], vectors[TILE_ROWS], vectors[TILE_ROWS + 1 :]
    totals = np.zeros(lane_count)

    for target_start in range(0, len(target_indices), lane_count):
        panel_indices = target_indices[target_start : target_start + lane_count]
        _pack_dense(target_dense, panel_indices, panel)
        if targets is not None:
            _pack_sparse(targets, panel_indices, panel, slots)
        for source_start in range(0, len(source_indices), TILE_ROWS):
            indices, tile_rows = (
                source_indices[source_start : source_start + TILE_ROWS],
                out_rows[source_start : source_start + TILE_ROWS],
            )
            for row in tile_rows:
                prefetch(out, row * out.shape[1] + first_column + target_start)
            for column in range(0, column_count, COLUMN_BLOCK_SIZE):
                for lane in range(0, len(panel_indices), count_short_lanes(out)):
                    _accumulate_dense(formula.metric, panel, source_dense, indices, column, lane, tile)
            if targets is not None and sources is not None:
                _accumulate_sparse(
                    formula, panel, slots, targets, panel_indices, sources, indices, tile, scratch
                )
            _apply_formula(formula, tile, len(indices))
            if len(weights):
                _accumulate_weighted(tile, weights[source_start : source_start + TILE_ROWS], totals)
            _store_tile(tile, len(panel_indices), out, tile_rows, first_column + target_start)
        for lane in range(len(panel_indices) if len(weights) else 0):
            products[target_start + lane] += totals[lane]
            totals[lane] = 0.0
        if targets is not None:
            for row in panel_indices:
                for entry in range(targets.indptr[row], targets.indptr[row + 1]):
                    slots[targets.columns[entry]] = 0
