"""A data source partitions the rows into shards, maps an operation over them and reduces the sums."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from kernelscale.features.factorization import RowIndexable
from kernelscale.solvers.primal.design_matrix import DesignMatrix
from kernelscale.solvers.primal.problem import PrimalProblem
from kernelscale.solvers.primal.shard import Shard, Sums
from kernelscale.utils.blas_threads import get_thread_count
from kernelscale.utils.parallel import map_blocks
from kernelscale.utils.resources import get_memory_limit

type ShardOperation = Callable[..., tuple[Shard, Sums]]

_MIN_ELEMENTS_PER_THREAD = 400_000  # below this, thread dispatch takes longer than the work


class WorkerResources(NamedTuple):
    process_count: int
    thread_count: int  # of each process
    memory_limit: float  # of the smallest process, in bytes


def get_local_resources() -> WorkerResources:
    return WorkerResources(1, get_thread_count(), get_memory_limit())


class DataSource(Protocol):
    n_samples: int
    n_features: int
    density: float  # the fraction of X that is stored
    max_sample_weight: float
    resources: WorkerResources

    def fetch_subsample(self, stride: int) -> LocalSource | None:
        """A local copy of every `stride`-th row; None if the rows are already in this process."""

    def create_shards(
        self, design: DesignMatrix, problems: Sequence[PrimalProblem], cache_bytes: float
    ) -> None:
        """Replace the shards by new ones with empty working sets. `cache_bytes` is per process."""

    def map_reduce(self, operation: ShardOperation, *arguments: object) -> Sums:
        """Replace each shard by the one that `operation` returns, and return the total of the sums."""


class LocalSource:
    """X (n_samples, n_features), targets and weights (n_samples,) in this process. X is read in tiles."""

    def __init__(self, X: RowIndexable, targets: np.ndarray, sample_weight: np.ndarray):
        self.n_samples, self.n_features = X.shape
        self.density = X.size / max(self.n_samples * self.n_features, 1)
        self.max_sample_weight = float(sample_weight.max())
        self.resources = get_local_resources()
        self._arrays = X, targets, sample_weight
        self._shards: list[Shard] = []

    def fetch_subsample(self, stride: int) -> None:
        return None

    def create_shards(
        self, design: DesignMatrix, problems: Sequence[PrimalProblem], cache_bytes: float
    ) -> None:
        max_shard_count = 1 + self.n_samples * design.basis_size * design.density // _MIN_ELEMENTS_PER_THREAD
        shard_count = int(min(self.resources.thread_count, self.n_samples, max_shard_count))
        X, targets, sample_weight = self._arrays
        # Round-robin sharding balances the load on sorted input.
        self._shards = [
            Shard(
                design,
                problems,
                X[i::shard_count],
                targets[i::shard_count],
                sample_weight[i::shard_count],
                cache_bytes / shard_count,
                i,
            )
            for i in range(shard_count)
        ]

    def map_reduce(self, operation: ShardOperation, *arguments: object) -> Sums:
        results = map_blocks(lambda shard: operation(shard, *arguments), self._shards)
        self._shards = [shard for shard, _ in results]
        return accumulate_sums(*(sums for _, sums in results))


def accumulate_sums(total: Sums, *other_sums: Sums) -> Sums:
    """Add `other_sums` to `total` in place, and return it."""
    for sums in other_sums:
        for key, value in sums.items():
            total[key] += value
    return total
