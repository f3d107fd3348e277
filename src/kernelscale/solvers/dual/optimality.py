"""KKT conditions and rounding, as compiled functions.

`error_bounds` has shape (n_samples,) and is indexed by `samples`; the other arrays have shape (n_variables,).
"""

import numpy as np

from kernelscale.utils.jit import compile_cached

FLOAT64_EPSILON = float(np.finfo(np.float64).eps)
# Solving slightly below `tol` leaves a margin for rounding, so that the float64 check usually passes at once.
INNER_TOLERANCE_FACTOR = 0.7
MAX_UNVERIFIED_ERROR = 0.01  # relative to `tol`; above it, running sums are recomputed
_BOUND_TOLERANCE = 1e-12  # relative to the largest coefficient

# These functions take less time than reacquiring the GIL would.
_compile_with_gil = compile_cached(allocates=False, nogil=False)


@_compile_with_gil
def find_extreme_gradients(
    lower: np.ndarray, upper: np.ndarray, coefficients: np.ndarray, gradient: np.ndarray
) -> tuple[float, float]:
    """The maximum over I_up and the minimum over I_low."""
    max_up, min_low = -np.inf, np.inf
    for i in range(len(coefficients)):
        if (gradient[i] > max_up) & (coefficients[i] < upper[i]):
            max_up = gradient[i]
        if (gradient[i] < min_low) & (coefficients[i] > lower[i]):
            min_low = gradient[i]
    return max_up, min_low


@_compile_with_gil
def compute_intercept(
    lower: np.ndarray, upper: np.ndarray, coefficients: np.ndarray, gradient: np.ndarray
) -> float:
    """LIBSVM's rule: the mean gradient of the free variables, else the middle of the optimal interval."""
    total, count = 0.0, 0
    for i in range(len(coefficients)):
        is_free = (lower[i] < coefficients[i]) & (coefficients[i] < upper[i])
        total, count = total + (gradient[i] if is_free else 0.0), count + is_free
    if not count:
        for extreme_gradient in find_extreme_gradients(lower, upper, coefficients, gradient):
            if abs(extreme_gradient) < np.inf:
                total, count = total + extreme_gradient, count + 1
    return total / count if count else 0.0


@_compile_with_gil
def find_max_term_error(error_bounds: np.ndarray, samples: np.ndarray, coefficients: np.ndarray) -> float:
    """The largest error that one variable contributes to a gradient."""
    max_error = 0.0
    for i in range(len(samples)):
        error = abs(coefficients[i]) * error_bounds[np.uintp(samples[i])]
        max_error = error if error > max_error else max_error
    return max_error


@_compile_with_gil
def bound_rounding_error(error_bounds: np.ndarray, samples: np.ndarray, coefficients: np.ndarray) -> float:
    """For a float64 gradient.

    The errors of the additions form a random walk, on top of those of the terms.
    """
    total, count = 0.0, 0
    for i in range(len(samples)):
        total += abs(coefficients[i]) * error_bounds[np.uintp(samples[i])]
        count += coefficients[i] != 0
    return (1 + np.sqrt(count) / 4) * total


@_compile_with_gil
def snap_to_bounds(
    error_bounds: np.ndarray,
    samples: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    coefficients: np.ndarray,
    tol: float,
) -> None:
    """Clamp each coefficient within rounding error of a bound, so that the intercept excludes it."""
    max_coefficient = 0.0
    for value in coefficients:
        max_coefficient = abs(value) if abs(value) > max_coefficient else max_coefficient
    for i in range(len(samples)):
        nearest_bound = lower[i] if coefficients[i] - lower[i] < upper[i] - coefficients[i] else upper[i]
        distance = abs(nearest_bound - coefficients[i])
        # An outlier under a dot-product kernel has a near-zero coefficient that is not at a bound.
        gradient_change = distance * error_bounds[np.uintp(samples[i])] / FLOAT64_EPSILON
        if distance <= _BOUND_TOLERANCE * max_coefficient and gradient_change <= 1e-4 * tol:
            coefficients[i] = nearest_bound
