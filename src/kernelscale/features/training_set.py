"""The data that a feature map is fitted on. Only samples of it are copied, so it may be on disk or remote."""

from dataclasses import dataclass
from typing import TypeIs

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.random import sample_without_replacement
lazy import dask.array as da

from kernelscale.kernels.gamma import resolve_gamma, sum_over_blocks
from kernelscale.utils.arrays import Matrix, RandomStateLike, as_matrix
lazy from kernelscale.features.dask_arrays import sum_over_chunks

# An alias is evaluated lazily, so inspecting a signature that uses it does not import Dask.
type DaskArray = da.Array
type Vector = np.ndarray | DaskArray  # one-dimensional


def is_dask_array(array: object) -> TypeIs[DaskArray]:
    """Duck-typed, so that Dask is not imported."""
    return hasattr(array, "dask") and hasattr(array, "chunks")


@dataclass(frozen=True)
class TrainingSet:
    X: Matrix | DaskArray  # (n_samples, n_features)
    y: Vector | None = None  # (n_samples,)
    sample_weight: Vector | None = None  # (n_samples,)
    # The parameters of the enclosing estimator, if any:
    C: float = 1.0
    default_rng: np.random.RandomState | None = None
    is_regression: bool = False

    def get_rng(self, random_state: RandomStateLike) -> np.random.RandomState:
        return check_random_state(self.default_rng if random_state is None else random_state)

    def draw_sample(self, max_row_count: int, rng: np.random.RandomState) -> Sample:
        """Up to `max_row_count` distinct rows of positive weight, in memory and in random order."""
        eligible_indices = None if self.sample_weight is None else np.flatnonzero(self.sample_weight > 0)
        if is_dask_array(eligible_indices):
            eligible_indices.compute_chunk_sizes()
        eligible_count = self.X.shape[0] if eligible_indices is None else len(eligible_indices)
        # Sorted indices make the reads sequential; the rows are shuffled once in memory.
        sample_indices = np.sort(
            sample_without_replacement(eligible_count, min(max_row_count, eligible_count), random_state=rng)
        )
        sample = self.select_rows(
            sample_indices if eligible_indices is None else np.asarray(eligible_indices[sample_indices])
        )
        return sample.select_rows(rng.permutation(len(sample_indices)))

    def select_rows(self, indices: np.ndarray) -> Sample:
        y, sample_weight = (
            None if values is None else np.asarray(values[indices]) for values in (self.y, self.sample_weight)
        )
        return Sample(as_matrix(self.X[indices]), y, sample_weight, self.C)

    def resolve_gamma(self, gamma: float | str) -> float:
        if not is_dask_array(self.X):
            return resolve_gamma(gamma, self.X, self.sample_weight, sum_over_blocks)
        weights = self.sample_weight
        if weights is None:
            weights = da.ones(self.X.shape[0], chunks=self.X.chunks[:1])
        return resolve_gamma(gamma, self.X, weights, sum_over_chunks)


@dataclass(frozen=True)
class Sample(TrainingSet):
    """A training set in memory, in float64."""

    X: Matrix
    y: np.ndarray | None = None
    sample_weight: np.ndarray | None = None
