"""The CPUs and memory that this process may use, container limits included."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

import psutil
lazy import joblib

MEGABYTE = 10**6  # the unit of `cache_size`, `max_memory` and every file size limit
GIGABYTE = 1000 * MEGABYTE


@cache
def get_cpu_count() -> int:
    """The minimum of the host's CPUs, the affinity mask and the cgroup quota."""
    return joblib.cpu_count()


@cache
def get_memory_limit(root: Path = Path("/")) -> int:
    """In bytes: the minimum of physical memory and the cgroup limits found under `root`."""
    return min([psutil.virtual_memory().total, *_read_cgroup_limits(root)])


def require_memory(byte_count: float, description: str, hint: str) -> None:
    """Raise `MemoryError` if `byte_count` exceeds `get_memory_limit()`."""
    if byte_count > get_memory_limit():
        raise MemoryError(
            f"{description} would need {byte_count / GIGABYTE:,.1f} GB, and this process is limited to "
            f"{get_memory_limit() / GIGABYTE:,.1f} GB. {hint}"
        )


def _read_cgroup_limits(root: Path) -> Iterator[int]:
    """The limits of this process's cgroup and of its ancestors, in cgroup v1 or v2."""
    cgroup_file = root / "proc/self/cgroup"
    for line in cgroup_file.read_text().splitlines() if cgroup_file.exists() else []:
        _, controllers, cgroup_path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        controller_directory, limit_filename = (
            ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        )
        relative_path = PurePosixPath(cgroup_path.lstrip("/"))
        for ancestor in (relative_path, *relative_path.parents):
            path = root / "sys/fs/cgroup" / controller_directory / ancestor / limit_filename
            if path.is_file() and (limit := path.read_text().strip()).isdigit():
                yield int(limit)
