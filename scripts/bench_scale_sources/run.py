"""Is the fit the same in memory, memory-mapped and on a Dask cluster, and what does each cost?

The cluster is two worker processes of one thread on this machine, so it can only show overheads. To fit a
model of a real cluster, the last fit on Dask counts the map-reduce rounds and the bytes that they
return, and one more fit in memory times the parallel part.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
lazy import dask.array as da
lazy from distributed import Client, LocalCluster

from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.features.nystroem import Nystroem
from kernelscale.report.record import Recorder
from kernelscale.report.timing import PhaseTimer, measure
from kernelscale.solvers.primal.shard import Sums
from kernelscale.solvers.primal.sources import DataSource, LocalSource, ShardOperation
from scripts.common.checkerboard import make_checkerboard
lazy from kernelscale.solvers.primal.dask_source import DaskSource

type Array = np.ndarray | da.Array

WARMUP_ROW_COUNT = 2000


@dataclass(frozen=True)
class Parameters:
    row_count: int = 1_000_000
    cells_per_axis: int = 4
    gamma: float = 8
    n_components: int = 500
    worker_count: int = 2
    repeat_count: int = 2


def fit_model(parameters: Parameters, X: Array, y: Array, timer: PhaseTimer) -> float:
    row_slice = slice(WARMUP_ROW_COUNT if timer.is_warmup else None)
    model = LinearizedSVC(
        Nystroem(gamma=parameters.gamma, n_components=parameters.n_components), random_state=0
    )
    with timer.phase("fit"):
        return float(model.fit(X[row_slice], y[row_slice]).objective_[0])


@contextmanager
def trace_rounds(source_type: type[DataSource], timer: PhaseTimer) -> Iterator[list[int]]:
    """Time the rounds as the phase "parallel". Yields the bytes returned by each round of the last fit."""
    byte_counts: list[int] = []
    map_reduce, current_source = source_type.map_reduce, None

    def map_reduce_and_record(source: DataSource, operation: ShardOperation, *arguments: object) -> Sums:
        nonlocal current_source
        if source is not current_source:
            current_source = source
            byte_counts.clear()
        with timer.phase("parallel"):
            sums = map_reduce(source, operation, *arguments)
        byte_counts.append(sum(value.nbytes for value in sums.values()))
        return sums

    with patch.object(source_type, "map_reduce", map_reduce_and_record):
        yield byte_counts


def scatter_array(client: Client, array: np.ndarray, chunk_count: int) -> da.Array:
    chunks = np.array_split(array, chunk_count)
    futures_and_chunks = zip(client.scatter(chunks), chunks, strict=True)
    return da.concatenate(
        [da.from_delayed(future, chunk.shape, chunk.dtype) for future, chunk in futures_and_chunks]
    )


def run(parameters: Parameters, record: Recorder) -> None:
    X, y = make_checkerboard(parameters.row_count, parameters.cells_per_axis, seed=0)
    cluster = LocalCluster(
        n_workers=parameters.worker_count,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )
    with TemporaryDirectory() as directory, cluster, Client(cluster) as client:
        np.save(Path(directory, "rows.npy"), X)
        sources: dict[str, tuple[Array, Array]] = {
            "memory": (X, y),
            "memmap": (np.load(Path(directory, "rows.npy"), mmap_mode="r"), y),
            "dask": (
                scatter_array(client, X, parameters.worker_count),
                scatter_array(client, y, parameters.worker_count),
            ),
        }
        workloads = {name: partial(fit_model, parameters, *arrays) for name, arrays in sources.items()}
        with trace_rounds(DaskSource, PhaseTimer()) as byte_counts:
            measurements = measure(workloads, parameters.repeat_count)
    for name, measurement in measurements.items():
        record.timing(f"{name}/seconds", measurement.total)
        record.exact(f"{name}/objective", measurement.return_values[0], rtol=2e-5)
    timer = PhaseTimer()
    with trace_rounds(LocalSource, timer):
        fit_model(parameters, X, y, timer)
    transfer_statistics = {
        "round_count": len(byte_counts),
        "byte_count": sum(byte_counts),
        "max_byte_count": max(byte_counts),
    }
    for name, value in (transfer_statistics | timer.phases).items():
        record.machine(f"trace/{name}", value)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
