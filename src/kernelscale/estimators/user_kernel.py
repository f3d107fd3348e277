"""Callable kernels, whose input may be of any type: strings, graphs or a data frame."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from kernelscale.utils.arrays import MatrixLike, to_dense
from kernelscale.utils.sklearn_compat import count_samples

type KernelFunction = Callable[[Any, Any], MatrixLike]


def call_kernel(kernel: KernelFunction, A: object, B: object) -> np.ndarray:
    """`kernel(A, B)` as a C-ordered float64 array of shape (len(A), len(B))."""
    K = check_array(to_dense(kernel(A, B)), dtype=np.float64, order="C", input_name="kernel(A, B)")
    if K.shape != (expected_shape := (count_samples(A), count_samples(B))):
        raise ValueError(f"kernel(A, B) must return an array of shape {expected_shape}, not {K.shape}.")
    return K


def get_input_shape(X: object) -> tuple[int, ...]:
    return getattr(X, "shape", None) or (count_samples(X),)
