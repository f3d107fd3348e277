"""An SVM as a list of `DualProblem`s over distinct samples.

A formulation fixes its variables when it is built. The bounds are given to `solve`, so one formulation is
reused for a path of C and any number of folds: a sample with a zero bound is excluded from the fit.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from kernelscale.solvers.dual.batch import Batch, SolutionArrays, StoredBatch
from kernelscale.solvers.dual.duplicates import DuplicateGroups
from kernelscale.solvers.dual.gram_operator import GramOperator
from kernelscale.solvers.dual.problem import DualProblem, InitialPoint, SolverOptions, SolverStats
from kernelscale.solvers.dual.scheduling import solve_problems
from kernelscale.solvers.status import Status
from kernelscale.utils.blas_threads import limit_blas_threads


@dataclass(frozen=True)
class SvmSolution:
    """In LIBSVM's layout and signs.

    Without classes, n_classes counts as 2 and `support_counts` has one entry.
    """

    support: np.ndarray  # (n_support,) sample indices, class by class
    support_counts: np.ndarray  # (n_classes,)
    coefficients: np.ndarray  # (n_classes - 1, n_support): row r is against the r-th other class
    intercepts: np.ndarray  # (n_problems,)
    iteration_counts: np.ndarray  # (n_problems,)
    status: Status  # of the worst problem
    stats: SolverStats


class Formulation(ABC):
    """Constructors take the `weights` of shape (n_samples,), and the `rows` whose duplicates are merged."""

    groups: list[DuplicateGroups]  # one per class
    problem_sizes: list[int]
    intercept_offset = 0.0

    @limit_blas_threads()  # once, rather than for each of the many short parallel steps
    def solve(
        self,
        operator: GramOperator,
        bounds: np.ndarray,
        options: SolverOptions,
        initial_points: Sequence[InitialPoint] | None = None,
    ) -> SvmSolution:
        """`bounds`, of shape (n_samples,), is C times the weight of each sample in this fit."""
        group_bounds = [groups.sum_by_group(bounds) for groups in self.groups]
        initial_evaluation_count = operator.evaluation_count
        sample_order = np.concatenate([groups.representatives for groups in self.groups])
        arrays, float64 = SolutionArrays.from_sizes(self.problem_sizes), operator.float64
        for batch in self.iterate_batches(operator, group_bounds):
            StoredBatch(float64, batch, sample_order).solve_problems(
                1.0, arrays, float64.error_bounds, options
            )

        status, build_problem = Status.CONVERGED, partial(self.build_problem, group_bounds=group_bounds)
        sizes = {index: self.problem_sizes[index] for index in arrays.find_unsolved(options.tol)}
        solutions = solve_problems(operator, build_problem, sizes, options, initial_points, sample_order)
        for index, solution in solutions.items():
            arrays.store_solution(index, solution)
            status = max(status, solution.status)

        evaluation_count = operator.evaluation_count - initial_evaluation_count
        stats = SolverStats(
            float(arrays.violations.max()), int(arrays.iteration_counts.sum()), evaluation_count
        )
        support = self.collect_support(arrays.coefficients, bounds)
        intercepts = arrays.intercepts + self.intercept_offset
        return SvmSolution(*support, intercepts, arrays.iteration_counts, status, stats)

    def collect_support(
        self, problem_coefficients: np.ndarray, bounds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first three fields of `SvmSolution`."""
        support, coefficients = [], []
        class_coefficients = self.gather_coefficients(problem_coefficients)
        for groups, group_coefficients in zip(self.groups, class_coefficients, strict=True):
            member_coefficients = groups.distribute_to_members(group_coefficients, bounds)
            is_support = member_coefficients.any(axis=0)
            support.append(groups.members[is_support])
            coefficients.append(member_coefficients[:, is_support])
        return (
            np.concatenate(support),
            np.array([len(indices) for indices in support]),
            np.hstack(coefficients),
        )

    def iterate_batches(self, operator: GramOperator, group_bounds: list[np.ndarray]) -> Iterator[Batch]:
        """The problems to solve as a `StoredBatch`."""
        return iter(())

    @abstractmethod
    def build_problem(self, index: int, group_bounds: list[np.ndarray]) -> DualProblem:
        """`group_bounds` has one array of shape (n_groups,) per class."""

    @abstractmethod
    def gather_coefficients(self, coefficients: np.ndarray) -> list[np.ndarray]:
        """From the concatenated problems to one array per class, of shape (n_classes - 1, n_groups)."""

    @abstractmethod
    def build_initial_points(self, coefficients: np.ndarray) -> list[InitialPoint]:
        """From an earlier fit's coefficients, of shape (n_classes - 1, n_samples)."""
