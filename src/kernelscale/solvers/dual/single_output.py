"""ε-SVR and the one-class SVM as dual problems. Classification is in `one_vs_one`."""

import numpy as np

from kernelscale.kernels.tiles import Rows
from kernelscale.solvers.dual.duplicates import DuplicateGroups
from kernelscale.solvers.dual.formulation import Formulation
from kernelscale.solvers.dual.problem import DualProblem, InitialPoint


class EpsilonRegression(Formulation):
    """Each sample has two adjacent variables: α in [0, C], then -α* in [-C, 0]."""

    def __init__(self, targets: np.ndarray, epsilon: float, weights: np.ndarray, rows: Rows | None) -> None:
        groups = DuplicateGroups.from_samples(weights.nonzero()[0], rows, targets)
        # Centering preserves the gradient's precision when the targets have a large offset.
        self.intercept_offset = float(np.median(targets[groups.representatives]))
        centered_targets = targets[groups.representatives] - self.intercept_offset
        self.linear_term = _interleave(centered_targets - epsilon, centered_targets + epsilon)
        self.groups, self.problem_sizes = [groups], [len(self.linear_term)]

    def build_problem(self, index: int, group_bounds: list[np.ndarray]) -> DualProblem:
        bounds, zeros = group_bounds[0], np.zeros(len(group_bounds[0]))
        samples = self.groups[0].representatives.repeat(2)
        return DualProblem(samples, self.linear_term, _interleave(zeros, -bounds), _interleave(bounds, zeros))

    def gather_coefficients(self, coefficients: np.ndarray) -> list[np.ndarray]:
        return [(coefficients[::2] + coefficients[1::2])[None]]

    def build_initial_points(self, coefficients: np.ndarray) -> list[InitialPoint]:
        group_coefficients = self.groups[0].sum_by_group(coefficients[0])
        return [
            InitialPoint(_interleave(np.maximum(group_coefficients, 0), np.minimum(group_coefficients, 0)))
        ]


class OneClassEstimation(Formulation):
    """LIBSVM's scaling: 0 <= α <= weight, and Σ α is `nu` times the total weight."""

    def __init__(self, nu: float, weights: np.ndarray, rows: Rows | None) -> None:
        self.nu, self.groups = nu, [DuplicateGroups.from_samples(weights.nonzero()[0], rows)]
        self.problem_sizes = [len(self.groups[0].representatives)]

    def build_problem(self, index: int, group_bounds: list[np.ndarray]) -> DualProblem:
        bounds, zeros = group_bounds[0], np.zeros(len(group_bounds[0]))
        return DualProblem(self.groups[0].representatives, zeros, zeros, bounds, self.nu * bounds.sum())

    def gather_coefficients(self, coefficients: np.ndarray) -> list[np.ndarray]:
        return [coefficients[None]]

    def build_initial_points(self, coefficients: np.ndarray) -> list[InitialPoint]:
        return [InitialPoint(self.groups[0].sum_by_group(coefficients[0]))]


def _interleave(even: np.ndarray, odd: np.ndarray) -> np.ndarray:
    return np.column_stack([even, odd]).ravel()
