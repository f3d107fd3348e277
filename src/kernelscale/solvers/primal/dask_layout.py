"""The resources of the active Dask scheduler, and the row chunk sizes for those resources."""

import math

from dask.base import get_scheduler
lazy from distributed import Client

from kernelscale.solvers.primal.sources import WorkerResources, get_local_resources
from kernelscale.utils.resources import MEGABYTE

_MAX_CHUNK_BYTES = 256 * MEGABYTE
_MIN_CHUNK_ROWS = 1000
_MAX_IMBALANCE = 1.25  # the largest chunk, relative to an even split


type OptionalClient = Client | None  # evaluated lazily, since `distributed` is slow to import


def get_active_client() -> OptionalClient:
    """The client that Dask would compute on, or None for a local scheduler."""
    return getattr(get_scheduler(), "__self__", None)


def get_worker_resources() -> WorkerResources:
    """The resources of the active `distributed.Client`'s workers or, without workers, of this process."""
    client = get_active_client()
    workers = list(client.scheduler_info(n_workers=-1)["workers"].values()) if client else []
    if not workers:
        return get_local_resources()
    return WorkerResources(
        len(workers),
        max(worker["nthreads"] for worker in workers),
        min(worker["memory_limit"] or math.inf for worker in workers),
    )


def choose_row_chunks(chunk_sizes: tuple[int, ...], byte_count: int, thread_count: int) -> tuple[int, ...]:
    """Row counts for an array of `byte_count` bytes: the fewest chunks that saturate `thread_count` threads.

    Each chunk costs a task per iteration and returns its own Hessian. `chunk_sizes` is returned unchanged
    if it is within `_MAX_IMBALANCE` and twice that chunk count, which avoids transfers between workers.
    """
    row_count = sum(chunk_sizes)
    chunk_count = thread_count * math.ceil(byte_count / (thread_count * _MAX_CHUNK_BYTES))
    if byte_count <= _MAX_CHUNK_BYTES:
        chunk_count = min(chunk_count, math.ceil(row_count / _MIN_CHUNK_ROWS))
    chunk_count = min(chunk_count, row_count)
    base_chunk_size, remainder = divmod(row_count, chunk_count)
    if len(chunk_sizes) <= 2 * chunk_count and max(chunk_sizes) <= _MAX_IMBALANCE * base_chunk_size:
        return chunk_sizes
    return (base_chunk_size + 1,) * remainder + (base_chunk_size,) * (chunk_count - remainder)
