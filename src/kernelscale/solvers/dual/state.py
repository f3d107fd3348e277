"""The mutable state of a solve."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kernelscale.solvers.dual.cache import RowCache
from kernelscale.solvers.dual.optimality import compute_intercept, find_extreme_gradients
from kernelscale.solvers.dual.problem import SolverOptions
from kernelscale.solvers.dual.smo import get_row_stride

ALIGNMENT = 64
_BUFFER_GROWTH_FACTOR = 3  # pages are not resident until they are written


class Subproblem(NamedTuple):
    """A subset of the variables, with the others fixed.

    Arrays have shape (n,). `coefficients` and `gradient` are updated in place.
    """

    sample_indices: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    coefficients: np.ndarray
    gradient: np.ndarray

    @property
    def size(self) -> int:
        return len(self.sample_indices)

    @property
    def is_free(self) -> np.ndarray:
        return (self.coefficients > self.lower) & (self.coefficients < self.upper)

    def select_variables(self, indices: np.ndarray) -> Subproblem:
        return Subproblem(*(array[indices] for array in self))

    def find_extreme_gradients(self) -> tuple[float, float]:
        return find_extreme_gradients(*self[1:])

    def compute_violation(self) -> float:
        max_up, min_low = self.find_extreme_gradients()
        return max_up - min_low

    def compute_intercept(self) -> float:
        return compute_intercept(*self[1:])


@dataclass
class SolverState:
    options: SolverOptions
    cache: RowCache
    memory_limit: float  # bytes for stored kernel values
    max_iterations: int
    iteration_count: int = 0
    convergence_rate: float = np.inf  # of SMO: the last log reduction of the violation per sweep
    _buffer: np.ndarray | None = None

    @property
    def remaining_iterations(self) -> int:
        return self.max_iterations - self.iteration_count

    def allocate_matrix(self, size: int, dtype: np.dtype) -> np.ndarray:
        """An uninitialized matrix for SMO, valid until the next call.

        Reusing its pages avoids page faults.
        """
        stride = get_row_stride(size, dtype)
        byte_count = size * stride * dtype.itemsize
        if self._buffer is None or len(self._buffer) < byte_count:
            growth_factor = (
                1 if self._buffer is None else _BUFFER_GROWTH_FACTOR
            )  # most solves need only one size
            self.release_buffer()
            capacity = max(
                byte_count, int(min(growth_factor * byte_count, self.memory_limit - self.cache.nbytes))
            )
            buffer = np.empty(capacity + ALIGNMENT, np.uint8)
            self._buffer = buffer[-buffer.ctypes.data % ALIGNMENT :]
        return self._buffer[:byte_count].view(dtype).reshape(size, stride)

    def release_buffer(self) -> None:
        self._buffer = None
