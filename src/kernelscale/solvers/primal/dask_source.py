"""The data source for Dask arrays: one shard per chunk, persisted on the workers."""

from collections.abc import Sequence
from functools import partial
from operator import getitem
from typing import Any

import dask
import dask.array as da
from dask import delayed

from kernelscale.solvers.primal.dask_layout import choose_row_chunks, get_active_client, get_worker_resources
from kernelscale.solvers.primal.design_matrix import DesignMatrix
from kernelscale.solvers.primal.problem import PrimalProblem
from kernelscale.solvers.primal.shard import Shard, Sums
from kernelscale.solvers.primal.sources import LocalSource, ShardOperation, accumulate_sums
from kernelscale.utils.parallel import raise_if_cancelled, split_range

_REDUCTION_FAN_IN = 8


class DaskSource:
    """X (n_samples, n_features), targets and weights (n_samples,), as Dask arrays with the same row chunks.

    The scheduler keeps the task graph of each shard, so it can recompute those of a lost worker.
    """

    def __init__(self, X: da.Array, targets: da.Array, sample_weight: da.Array):
        self.n_samples, self.n_features = X.shape
        self.density = 1.0
        self.max_sample_weight = float(sample_weight.max().compute())
        self.resources = get_worker_resources()
        total_thread_count = self.resources.process_count * self.resources.thread_count
        self._chunk_sizes = choose_row_chunks(X.chunks[0], int(X.nbytes), total_thread_count)
        self._arrays = X, targets, sample_weight
        arrays = (array.rechunk({0: self._chunk_sizes}) for array in self._arrays)
        self._chunks = list(zip(*(array.to_delayed().ravel() for array in arrays), strict=True))
        self._client = get_active_client()
        self._states: list[object] = []  # for each chunk, a lazy value or future of (shard, latest sums)

    def fetch_subsample(self, stride: int) -> LocalSource:
        return LocalSource(*dask.compute(*(array[::stride] for array in self._arrays)))

    def create_shards(
        self, design: DesignMatrix, problems: Sequence[PrimalProblem], cache_bytes: float
    ) -> None:
        shared_fields = delayed(design, traverse=False), delayed(problems, traverse=False)
        total_cache_bytes = self.resources.process_count * cache_bytes
        self._states = [
            delayed(_create_shard)(*shared_fields, *chunk, total_cache_bytes * size / self.n_samples, index)
            for index, (chunk, size) in enumerate(zip(self._chunks, self._chunk_sizes, strict=True))
        ]

    def map_reduce(self, operation: ShardOperation, *arguments: object) -> Sums:
        raise_if_cancelled()  # the deadline does not propagate to other processes
        task = delayed(partial(_run_operation, operation, arguments), name=None, pure=False)
        states = [task(state) for state in self._states]
        sums = [delayed(getitem)(state, 1) for state in states]
        while len(sums) > _REDUCTION_FAN_IN:
            sums = [delayed(_add_sums)(*sums[group]) for group in split_range(len(sums), _REDUCTION_FAN_IN)]
        if self._client is None:
            persisted_tasks = dask.persist(*states, *sums, optimize_graph=False)
            self._states = list(persisted_tasks[: len(states)])
            return _add_sums(*dask.compute(*persisted_tasks[len(states) :], scheduler="synchronous"))
        # Latency dominates most rounds, so each submits one graph and adds the last sums on the client.
        futures = self._client.compute([*states, *sums], optimize_graph=False)
        self._states = futures[: len(states)]
        return _add_sums(*self._client.gather(futures[len(states) :]))


def _create_shard(*fields: Any) -> tuple[Shard, Sums]:
    return Shard(*fields), {}


def _run_operation(
    operation: ShardOperation, arguments: tuple, state: tuple[Shard, Sums]
) -> tuple[Shard, Sums]:
    return operation(state[0], *arguments)


def _add_sums(first_sums: Sums, *other_sums: Sums) -> Sums:
    # A task must not mutate its inputs, because it may be retried.
    return accumulate_sums(_copy_sums(first_sums), *other_sums)


def _copy_sums(sums: Sums) -> Sums:
    return {key: value.copy() for key, value in sums.items()}
