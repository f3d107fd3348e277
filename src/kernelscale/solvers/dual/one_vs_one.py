"""C-SVC as dual problems: one for each pair of classes, in LIBSVM's order and signs."""

from collections.abc import Iterator

import numpy as np

from kernelscale.kernels.tiles import Rows
from kernelscale.solvers.dual.batch import Batch
from kernelscale.solvers.dual.cache import MIN_COST_TO_CACHE
from kernelscale.solvers.dual.duplicates import DuplicateGroups
from kernelscale.solvers.dual.formulation import Formulation
from kernelscale.solvers.dual.gram_operator import GramOperator
from kernelscale.solvers.dual.problem import DualProblem, InitialPoint

_MAX_BATCH_PROBLEM_SIZE = 512  # in a larger pair, most kernel rows are never needed
_MIN_BATCH_PROBLEM_COUNT = 10  # fewer small problems do not amortize compiling the batch solver
_MAX_BATCH_SAMPLES = 2000  # for cheap kernels, so that the matrix fits in the processor's cache


class OneVsOneClassification(Formulation):
    """In each pair the first class is positive, and the coefficients are α y."""

    def __init__(self, labels: np.ndarray, weights: np.ndarray, rows: Rows | None) -> None:
        members = [((labels == label) & (weights > 0)).nonzero()[0] for label in range(labels.max() + 1)]
        self.groups = [DuplicateGroups.from_samples(indices, rows) for indices in members]
        self._samples = np.concatenate([groups.representatives for groups in self.groups])
        self._class_sizes = np.array([len(groups.representatives) for groups in self.groups])
        self._class_starts = self._class_sizes.cumsum() - self._class_sizes
        self._pairs = np.column_stack(np.less.outer(*[np.arange(len(members))] * 2).nonzero())
        self.problem_sizes = self._class_sizes[self._pairs].sum(axis=1).tolist()

    def build_problem(self, index: int, group_bounds: list[np.ndarray]) -> DualProblem:
        i, j = self._pairs[index].tolist()
        samples = np.concatenate([self.groups[i].representatives, self.groups[j].representatives])
        signs = np.ones(len(samples))
        signs[len(group_bounds[i]) :] = -1
        return _build_signed_problem(samples, signs, np.concatenate([group_bounds[i], group_bounds[j]]))

    def iterate_batches(self, operator: GramOperator, group_bounds: list[np.ndarray]) -> Iterator[Batch]:
        """The small pairs, in tiles of classes whose Gram matrix fits in memory."""
        if len(self.problem_sizes) < _MIN_BATCH_PROBLEM_COUNT:
            return
        small_pair_indices = np.flatnonzero(np.array(self.problem_sizes) < _MAX_BATCH_PROBLEM_SIZE)
        capacity = int((operator.memory_limit / 8) ** 0.5)
        if operator.float64.cost <= MIN_COST_TO_CACHE:
            capacity = min(capacity, _MAX_BATCH_SAMPLES)
        is_one_tile = len(self._samples) <= capacity
        if len(small_pair_indices) < _MIN_BATCH_PROBLEM_COUNT or not (
            is_one_tile or capacity > 3 * _MAX_BATCH_PROBLEM_SIZE
        ):
            return
        blocks = self._class_starts // (
            capacity + 1 if is_one_tile else capacity // 2 - _MAX_BATCH_PROBLEM_SIZE
        )
        tiles = blocks[self._pairs[small_pair_indices]] @ [blocks[-1] + 1, 1]
        bounds = np.concatenate(group_bounds)
        for tile in np.unique(tiles):
            indices = small_pair_indices[tiles == tile]
            classes = self._pairs[indices].ravel()
            sizes = self._class_sizes[classes]
            positions = _concatenate_ranges(self._class_starts[classes], sizes)
            signs = np.tile([1.0, -1.0], len(indices)).repeat(sizes)
            offsets = np.concatenate([[0], sizes.cumsum()[1::2]])
            yield indices, _build_signed_problem(self._samples[positions], signs, bounds[positions]), offsets

    def gather_coefficients(self, coefficients: np.ndarray) -> list[np.ndarray]:
        if len(self._pairs) == 1:
            return np.split(coefficients[None], self._class_starts[1:], axis=1)
        pairs_per_class, classes = len(self.groups) - 1, self._pairs.ravel()
        ranks, sizes = (self._pairs[:, ::-1] - [1, 0]).ravel(), self._class_sizes[classes]
        gathered_coefficients = np.empty(pairs_per_class * len(self._samples))
        starts = self._class_starts[classes] * pairs_per_class + ranks * sizes
        gathered_coefficients[_concatenate_ranges(starts, sizes)] = coefficients
        class_blocks = np.split(gathered_coefficients, self._class_starts[1:] * pairs_per_class)
        return [
            block.reshape(pairs_per_class, size)
            for block, size in zip(class_blocks, self._class_sizes, strict=True)
        ]

    def build_initial_points(self, coefficients: np.ndarray) -> list[InitialPoint]:
        alpha, groups = np.abs(coefficients), self.groups
        return [
            InitialPoint(
                np.concatenate([groups[i].sum_by_group(alpha[j - 1]), -groups[j].sum_by_group(alpha[i])])
            )
            for i, j in self._pairs
        ]


def _build_signed_problem(samples: np.ndarray, signs: np.ndarray, bounds: np.ndarray) -> DualProblem:
    signed_bounds = signs * bounds
    return DualProblem(samples, signs, np.minimum(signed_bounds, 0), np.maximum(signed_bounds, 0))


def _concatenate_ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return (starts - sizes.cumsum() + sizes).repeat(sizes) + np.arange(sizes.sum())
