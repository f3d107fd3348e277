"""SMO on a stored kernel matrix, with the second-order working set selection of Fan, Chen and Lin (2005).

The update is LIBSVM's, over-relaxed. Its two passes over the variables are branch-free: a large negative mask
is added to the variables outside I_up or I_low, so the passes run on whole vectors. They use a copy of the
gradient in the matrix's precision, scaled by the initial violation and recentered at each iteration. The
float64 gradient is updated once, at the end.
"""

import numpy as np

from kernelscale.kernels import gram, simd
from kernelscale.kernels.gram import accumulate_rows
from kernelscale.kernels.simd import (
    MAX_TAG_COUNT,
    SHORT_VECTOR_BYTES,
    count_short_lanes,
    disable_unrolling,
    fma,
    get_argmax_tag,
    load_short,
    maximum,
    splat_short,
    store,
    tag_lanes,
)
from kernelscale.utils.jit import compile_cached

_MASKED = -1e30
_MAX_SCALED_GRADIENT = 1e15
_MIN_CURVATURE = 1e-12  # replaces the zero curvature between identical rows
# In a large problem, steps are over-relaxed, which saves a quarter of them, and the violation is checked at
# intervals. A small one takes exact steps, and so can end exactly at the optimum.
_MIN_LARGE_SIZE, _RELAXATION, _CHECK_INTERVAL = 128, 1.5, 8


def get_row_stride(size: int, dtype: np.dtype) -> int:
    """An odd number of whole vectors, which distributes a column over all the sets of the CPU cache."""
    lane_count = SHORT_VECTOR_BYTES // dtype.itemsize
    return (-(-size // lane_count) | 1) * lane_count


@compile_cached(depends_on=(gram, simd), error_model="numpy")
def run_smo_iterations(
    K: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    coefficients: np.ndarray,
    gradient: np.ndarray,
    violation: float,
    center: float,
    tol: float,
    max_iterations: int,
) -> int:
    """Update `coefficients` and `gradient` until the violation is at most `tol`. Returns the iteration count.

    The 1-D arrays have shape (n,). The gradient's `violation` and the `center` of its extremes set the scale.
    K has `get_row_stride` columns, and its first n rows are finite.
    """
    disable_unrolling()
    size, stride, lane_count = len(coefficients), K.shape[1], count_short_lanes(K)
    if size > MAX_TAG_COUNT:
        raise ValueError("There are more variables than the MAX_TAG_COUNT that a lane tag can index.")
    padded_size = -(-size // lane_count) * lane_count
    buffer = np.empty(5 * padded_size + lane_count, K.dtype)
    buffer = buffer[np.intp(-buffer.ctypes.data % SHORT_VECTOR_BYTES) // K.itemsize :]
    scaled_gradient, diagonal = buffer[:padded_size], buffer[padded_size:]
    up_mask, low_mask = buffer[2 * padded_size :], buffer[3 * padded_size :]
    low_diagonal = buffer[4 * padded_size :]  # infinite outside I_low, where the gain is then zero
    # Float64 has excess precision: a bias lets the lane tags, not rounding noise, break the ties that each
    # step creates, so that nearly equal inputs produce the same iterates. A bias with few mantissa bits
    # would lie on a tag boundary.
    bias = np.pi if K.itemsize == 8 else 0.0
    for k in range(padded_size):
        up_mask[k] = 0.0 if k < size and coefficients[k] < upper[k] else _MASKED
        low_mask[k] = 0.0 if k < size and coefficients[k] > lower[k] else _MASKED
        value = (gradient[k] - center) / violation + bias if k < size else 0.0
        scaled_gradient[k] = (
            value if abs(value) < _MAX_SCALED_GRADIENT else np.sign(value) * _MAX_SCALED_GRADIENT
        )
        diagonal[k] = K[k, k] if k < size else 1.0
        low_diagonal[k] = np.inf if low_mask[k] else diagonal[k]
    changed_indices, deltas = np.empty(size, np.intp), np.empty(size)
    for k in range(size):
        deltas[k] = coefficients[k]

    # With a literal zero, LLVM would turn `maximum` into two instructions.
    zeros, minus_infinity = splat_short(K, 0.0 * abs(tol)), splat_short(K, -np.inf)
    i = j = iteration_count = np.intp(0)
    step = shift = 0.0
    is_large = size >= _MIN_LARGE_SIZE
    relaxation = _RELAXATION if is_large else 1.0
    while iteration_count < max_iterations:
        # Apply the last step to the gradient. i is the maximum over I_up.
        max_up, steps, shifts = minus_infinity, splat_short(K, step / violation), splat_short(K, shift)
        for offset in range(0, padded_size, lane_count):
            difference = load_short(K, j * stride + offset) - load_short(K, i * stride + offset)
            updated_gradient = fma(steps, difference, load_short(scaled_gradient, offset) - shifts)
            store(scaled_gradient, offset, updated_gradient)
            max_up = maximum(tag_lanes(load_short(up_mask, offset) + updated_gradient, offset), max_up)
        i = get_argmax_tag(max_up)

        # j is the variable with the largest second-order gain, slope² / curvature.
        max_gain, gradient_i, diagonal_i = (
            zeros,
            splat_short(K, scaled_gradient[i]),
            splat_short(K, diagonal[i]),
        )
        for offset in range(0, padded_size, lane_count):
            slopes = maximum(gradient_i - load_short(scaled_gradient, offset), zeros)
            curvatures = fma(
                splat_short(K, -2.0),
                load_short(K, i * stride + offset),
                diagonal_i + load_short(low_diagonal, offset),
            )
            gains = slopes * slopes / maximum(curvatures, splat_short(K, _MIN_CURVATURE))
            max_gain = maximum(tag_lanes(gains, offset), max_gain)
        j = get_argmax_tag(max_gain)

        is_valid = up_mask[i] == 0 and low_mask[j] == 0 and scaled_gradient[j] < scaled_gradient[i]
        if not is_valid or not is_large or iteration_count % _CHECK_INTERVAL == 0:
            max_negated_low = minus_infinity
            for offset in range(0, padded_size, lane_count):
                negated_gradient = load_short(low_mask, offset) - load_short(scaled_gradient, offset)
                max_negated_low = maximum(tag_lanes(negated_gradient, offset), max_negated_low)
            min_low_index = get_argmax_tag(max_negated_low)
            scaled_min_low = scaled_gradient[min_low_index] - low_mask[min_low_index]
            if not ((scaled_gradient[i] + up_mask[i]) - scaled_min_low) * violation > tol:
                break
            j = j if is_valid else min_low_index
        shift = 0.5 * (scaled_gradient[i] + scaled_gradient[j]) - bias

        curvature = (diagonal[i] - 1.0 * K[i, j]) + (diagonal[j] - 1.0 * K[i, j])
        slack_i, slack_j = upper[i] - coefficients[i], coefficients[j] - lower[j]
        step = slack_i if slack_i < slack_j else slack_j
        slope = (scaled_gradient[i] - scaled_gradient[j]) * violation
        if curvature * step > relaxation * slope:
            step = relaxation * slope / curvature
        coefficients[i] = upper[i] if step >= slack_i else coefficients[i] + step
        coefficients[j] = lower[j] if step >= slack_j else coefficients[j] - step
        for k in (i, j):
            up_mask[k] = 0.0 if coefficients[k] < upper[k] else _MASKED
            low_mask[k] = 0.0 if coefficients[k] > lower[k] else _MASKED
            low_diagonal[k] = np.inf if low_mask[k] else diagonal[k]
        iteration_count += 1

    changed_count = 0
    for k in range(size):
        changed_indices[changed_count], deltas[changed_count] = k, deltas[k] - coefficients[k]
        changed_count += deltas[changed_count] != 0
    accumulate_rows(K, changed_indices[:changed_count], deltas, 0, gradient)
    return int(iteration_count)
