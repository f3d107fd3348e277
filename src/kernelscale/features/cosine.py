"""A cosine that the compiler can vectorise. NumPy's float64 cosine is scalar."""

import math

import numpy as np

from kernelscale.utils.jit import compile_cached

# cos(2πt) = sin(2πu) with u = ¼ − |t|, and for |u| ≤ ¼ ten Taylor terms are accurate to float64 precision.
_TAYLOR_COEFFICIENTS = tuple(
    (-1) ** k * (2 * math.pi) ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(9, -1, -1)
)


@compile_cached(fastmath={"contract"})
def fill_scaled_cosine(angles: np.ndarray, phases: np.ndarray, amplitude: float, out: np.ndarray) -> None:
    """out = amplitude · cos(angles + phases), for angles and out (n_rows, n) and phases (n,)."""
    for i in range(angles.shape[0]):
        for j in range(angles.shape[1]):
            t = (angles[i, j] + phases[j]) * (0.5 / math.pi)
            u = 0.25 - abs(t - np.rint(t))
            square, total = u * u, 0.0
            for coefficient in _TAYLOR_COEFFICIENTS:
                total = total * square + coefficient
            out[i, j] = amplitude * u * total
