"""The support vectors of an exact fit at a loose tolerance, for `landmarks="support"`."""

import numpy as np

from kernelscale.kernels.kernel import Kernel
from kernelscale.solvers.dual.gram_operator import GramOperator
from kernelscale.solvers.dual.one_vs_one import OneVsOneClassification
from kernelscale.solvers.dual.problem import SolverOptions
from kernelscale.utils.arrays import Matrix
from kernelscale.utils.resources import MEGABYTE

_CACHE_BYTES = 200 * MEGABYTE


def find_support_vectors(
    X: Matrix, y: np.ndarray, sample_weight: np.ndarray | None, kernel: Kernel, C: float
) -> np.ndarray:
    """Row indices into X, of shape (n_support,).

    `y` holds class labels. `y` and `sample_weight` have shape (n_samples,).
    """
    labels = np.unique(y, return_inverse=True)[1]
    bounds = C * (np.ones(len(y)) if sample_weight is None else sample_weight)
    operator = GramOperator.from_kernel(kernel.prepare(X), _CACHE_BYTES)
    return (
        OneVsOneClassification(labels, bounds, operator.rows)
        .solve(operator, bounds, SolverOptions(tol=0.1))
        .support
    )
