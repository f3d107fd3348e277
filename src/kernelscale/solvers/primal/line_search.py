"""A line search from a table whose size does not depend on the number of rows, so that shards can sum it.

Along a direction, the derivative of the loss at step size t is a + b·t, where a and b jump each time a slack
crosses zero or the Huber threshold. The table accumulates those jumps on a fixed grid of step sizes.
"""

import math

import numpy as np

from kernelscale.utils.jit import compile_cached

# The grid: 0, then 16 step sizes for each power of two from 2⁻⁶⁴ to 4.
_STEPS_PER_BINADE, _MIN_EXPONENT, _MAX_STEP_SIZE = 16, -64, 4.0
_POWERS_OF_TWO = 2.0 ** np.arange(_MIN_EXPONENT, math.log2(_MAX_STEP_SIZE))
_MANTISSAS = 1 + np.arange(_STEPS_PER_BINADE) / _STEPS_PER_BINADE
_STEP_SIZES = np.r_[0, np.outer(_POWERS_OF_TWO, _MANTISSAS).ravel(), _MAX_STEP_SIZE]
_GRID_SIZE = len(_STEP_SIZES)
_GRID_OFFSET = 2 - (1023 + _MIN_EXPONENT) * _STEPS_PER_BINADE


@compile_cached(error_model="numpy")
def find_step_size(
    initial_slope: float, penalty_curvature: float, jumps: np.ndarray, loss_scale: float
) -> float:
    """The zero of the objective's derivative. `jumps`, of shape (2, grid_size), is from `tabulate_jumps`."""
    if initial_slope >= 0:
        return 0.0
    constant, curvature, previous_slope = initial_slope, penalty_curvature, initial_slope
    for j in range(_GRID_SIZE):
        constant += loss_scale * jumps[0, j]
        curvature += loss_scale * jumps[1, j]
        slope = constant + curvature * _STEP_SIZES[j]
        if slope >= 0:
            interval = _STEP_SIZES[j] - _STEP_SIZES[j - 1]
            return _STEP_SIZES[j - 1] + interval * previous_slope / (previous_slope - slope)
        previous_slope = slope
    return _MAX_STEP_SIZE


def tabulate_jumps(
    slack: np.ndarray,
    decision_derivative: np.ndarray,
    signed_cost: np.ndarray,
    curvature: float,
    huber_threshold: float,
) -> np.ndarray:
    """The jumps of a (row 0) and b (row 1), of shape (2, grid_size), for array arguments of shape (n_rows,).

    Column j holds the jumps between grid points j − 1 and j. Column 0 holds the initial b.
    """
    jumps, has_breakpoint = np.zeros((2, _GRID_SIZE)), np.empty(len(slack), bool)
    _fill_jumps(slack, decision_derivative, signed_cost, curvature, huber_threshold, has_breakpoint, jumps)
    return jumps


@compile_cached(error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
def _fill_jumps(
    slack: np.ndarray,
    decision_derivative: np.ndarray,
    signed_cost: np.ndarray,
    curvature: float,
    huber_threshold: float,
    has_breakpoint: np.ndarray,
    jumps: np.ndarray,
) -> None:
    """`has_breakpoint` (n_rows,) is scratch space, which lets the compiler vectorise the first loop."""
    initial_curvature = 0.0
    for i in range(len(slack)):
        start, slack_decrease = (
            slack[i],
            decision_derivative[i] if signed_cost[i] > 0 else -decision_derivative[i],
        )
        end = start - _MAX_STEP_SIZE * slack_decrease
        is_quadratic = (start > 0) & (start < huber_threshold)
        initial_curvature += signed_cost[i] * decision_derivative[i] * slack_decrease if is_quadratic else 0.0
        has_breakpoint[i] = ((start > 0) != (end > 0)) | (
            (start >= huber_threshold) != (end >= huber_threshold)
        )
    jumps[1, 0] = curvature * initial_curvature
    for i in range(len(slack)):
        if not has_breakpoint[i]:
            continue
        start, slack_decrease = (
            slack[i],
            decision_derivative[i] if signed_cost[i] > 0 else -decision_derivative[i],
        )
        end = start - _MAX_STEP_SIZE * slack_decrease
        jump_at_zero = -curvature * abs(signed_cost[i]) * abs(slack_decrease) * slack_decrease
        for boundary, jump, is_crossed in (
            (0.0, jump_at_zero, (start > 0) != (end > 0)),
            (huber_threshold, -jump_at_zero, (start >= huber_threshold) != (end >= huber_threshold)),
        ):
            if is_crossed:
                step_size = (start - boundary) / slack_decrease
                # The exponent and the first four bits of the mantissa are the grid index, up to an offset.
                j = (int(np.float64(abs(step_size)).view(np.int64)) >> 48) + _GRID_OFFSET
                j = 1 if j < 1 else j if j < _GRID_SIZE else _GRID_SIZE - 1
                jumps[0, j] -= jump * step_size
                jumps[1, j] += jump
