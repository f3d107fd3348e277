"""Build a result from recorded metrics and their provenance: code, data, libraries and machine."""

import platform
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from typing import Any, TypedDict

import msgspec
from threadpoolctl import threadpool_info
lazy import cpuinfo

from kernelscale.report.record import Recorder
lazy from kernelscale.report.results import Provenance, Result

DISTRIBUTIONS_BY_MODULE = {"numba": "numba", "numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn"}


class Runtime(TypedDict):
    """The fields of `Provenance` that only the process that ran the experiment can report."""

    python: str
    libraries: dict[str, str]
    threads: int
    blas: str


def get_runtime() -> Runtime:
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    return Runtime(
        python=platform.python_version(),
        libraries={
            name: version(name) for module, name in DISTRIBUTIONS_BY_MODULE.items() if module in sys.modules
        },
        threads=max((pool["num_threads"] for pool in pools), default=1),
        blas=", ".join(sorted({f"{pool['internal_api']} {pool.get('architecture', '')}" for pool in pools})),
    )


def serialize_parameters(parameters: object) -> dict[str, Any]:
    """Convert a dataclass or a dictionary to JSON types."""
    return msgspec.json.decode(msgspec.json.encode(parameters))


def build_result(
    name: str,
    parameters: object,
    record: Recorder,
    code_hash: str,
    seconds: float,
    source_names: Iterable[str] = (),
    runtime: Runtime | None = None,
) -> Result:
    """`code_hash` is the hash of `source_names`. `runtime` defaults to that of the current process."""
    provenance = Provenance(
        code=code_hash,
        sources=sorted(source_names),
        data=record.data,
        cpu=get_cpu_name(),
        seconds=float(f"{seconds:.3g}"),
        **(runtime or get_runtime()),
    )
    return Result(
        experiment=name,
        parameters=serialize_parameters(parameters),
        metrics=record.metrics,
        skipped=list(record.skipped),
        provenance=provenance,
    )


@cache
def get_cpu_name() -> str:
    return cpuinfo.get_cpu_info().get("brand_raw", platform.machine())
