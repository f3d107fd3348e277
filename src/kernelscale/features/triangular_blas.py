"""In-place triangular routines on C-ordered matrices.

SciPy's Python wrappers hold the GIL, which serialises threads. The same routines called through
`ctypes` release it. Fortran interprets a C-ordered matrix as its transpose, so "L" selects upper triangles.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address


def multiply_by_upper(rows: np.ndarray, upper: np.ndarray) -> None:
    """rows ← rows @ upper, for shapes (n_rows, n) and (n, n)."""
    row_count, column_count = rows.shape
    _call_routine(
        "blas",
        "trmm",
        b"L",
        b"L",
        b"N",
        b"N",
        column_count,
        row_count,
        1.0,
        upper,
        column_count,
        rows,
        column_count,
    )


def add_gram(upper: np.ndarray, rows: np.ndarray, sign: float) -> None:
    """upper ← upper + sign · rowsᵀ rows, on the upper triangle. Shapes: (n, n) and (n_rows, n)."""
    row_count, column_count = rows.shape
    _call_routine(
        "blas",
        "syrk",
        b"L",
        b"N",
        column_count,
        row_count,
        sign,
        rows,
        column_count,
        1.0,
        upper,
        column_count,
    )


def factorize_cholesky(upper: np.ndarray) -> bool:
    """Replace the upper triangle of A (n, n) by U, with A = UᵀU. False if A is not positive definite."""
    status = np.zeros(1, np.intc)
    _call_routine("lapack", "potrf", b"L", len(upper), upper, len(upper), status)
    return status[0] == 0


def solve_cholesky(upper: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """(UᵀU)⁻¹ vector, in float64, for shapes (n, n) and (n,)."""
    solution = vector.astype(upper.dtype)
    for transpose in (b"N", b"T"):
        _call_routine("blas", "trsv", b"L", transpose, b"N", len(upper), upper, len(upper), solution, 1)
    return solution.astype(np.float64)


def _call_routine(library: str, routine_name: str, *arguments: bytes | int | float | np.ndarray) -> None:
    is_float32 = any(isinstance(value, np.ndarray) and value.dtype == np.float32 for value in arguments)
    scalar_type = ctypes.c_float if is_float32 else ctypes.c_double

    def to_pointer(value: bytes | int | float | np.ndarray) -> object:
        if isinstance(value, np.ndarray):
            assert value.flags.c_contiguous
            return value.ctypes.data
        if isinstance(value, bytes):
            return value
        return ctypes.byref(ctypes.c_int(value) if isinstance(value, int) else scalar_type(value))

    _load_routine(library, ("s" if is_float32 else "d") + routine_name, len(arguments))(
        *map(to_pointer, arguments)
    )


@cache
def _load_routine(library: str, routine_name: str, argument_count: int) -> Callable[..., None]:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", routine_name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * argument_count)(address)
