"""Predictions on held-out rows along a path of C, from its gradients or from one block of kernel values."""

import numpy as np

from kernelscale.estimators.kernel_expansion import KernelExpansion
from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.estimators.kernel_svr import KernelSVR
from kernelscale.kernels.gram import Gram
from kernelscale.solvers.dual.formulation import Formulation
from kernelscale.solvers.dual.gram_operator import GramOperator
from kernelscale.solvers.dual.path import IncreasingPath, PathSolution

_MAX_BLOCK_FRACTION = 0.2  # of the path's memory


class PathPredictor:
    """`test_indices`, of shape (n_test,), indexes the samples of `operator`.

    `coefficient_indices` is the result of `compute_coefficient_indices`, or None for a single problem.
    """

    def __init__(
        self,
        template: KernelSVC | KernelSVR,
        path: IncreasingPath,
        operator: GramOperator,
        test_indices: np.ndarray,
        coefficient_indices: np.ndarray | None,
    ) -> None:
        self._template, self._path, self._operator, self._test_indices = (
            template,
            path,
            operator,
            test_indices,
        )
        self._block = np.empty((0, 0))
        self._block_gram: Gram | None = None
        self._coefficient_indices, self._uses_block = coefficient_indices, coefficient_indices is not None
        if self._uses_block:
            # Float64 values, and the float32 ones that they are converted from.
            byte_count = 12 * len(path.sample_order) * len(test_indices)
            self._uses_block = byte_count <= _MAX_BLOCK_FRACTION * operator.memory_limit
            operator.memory_limit -= self._uses_block * byte_count

    def predict(self, solution: PathSolution) -> np.ndarray | None:
        """Shape (n_test,), for the path's last solution. None if the model's `predict` must be called."""
        template, path = self._template, self._path
        gram = path.select_gram(self._operator, solution.C, template.tol)
        if len(solution.intercepts) == 1:
            outputs = path.compute_outputs(gram, self._test_indices)
            return (
                template.classes_[(outputs <= 0).astype(int)] if isinstance(template, KernelSVC) else outputs
            )
        assert isinstance(template, KernelSVC)
        if not self._uses_block or template.break_ties:
            return None
        if gram is not self._block_gram:
            block = np.empty((len(path.sample_order), len(self._test_indices)), gram.dtype)
            gram.fill_block(path.sample_order, self._test_indices, block, np.arange(len(block)))
            self._block, self._block_gram = block.astype(np.float64, copy=False), gram
        counts = np.array([len(groups.representatives) for groups in path.formulation.groups])
        coefficients = solution.coefficients[self._coefficient_indices]
        expansion = KernelExpansion(None, np.empty((0, 0)), counts, coefficients, solution.intercepts)
        return template.classes_[expansion.predict_class_indices(self._block.T)]


def compute_coefficient_indices(formulation: Formulation) -> np.ndarray:
    """Shape (n_classes - 1, n_distinct_samples): the variable index of each coefficient of an expansion."""
    variables = np.arange(sum(formulation.problem_sizes))
    return np.hstack(formulation.gather_coefficients(variables)).astype(np.intp)
