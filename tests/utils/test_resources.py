import psutil
import pytest

from kernelscale.utils import blas_threads
from kernelscale.utils.resources import get_memory_limit, require_memory


@pytest.mark.parametrize(
    ("cgroup_file_text", "files", "expected"),
    [
        ("0::/", {"memory.max": "1000"}, 1000),
        ("0::/pod/app", {"pod/memory.max": "2000", "pod/app/memory.max": "max"}, 2000),
        ("3:cpu:/a\n4:memory:/docker/id", {"memory/memory.limit_in_bytes": "3000"}, 3000),
        ("0::/", {"memory.max": "max"}, psutil.virtual_memory().total),
    ],
    ids=["v2", "v2 ancestor", "v1", "unlimited"],
)
def test_memory_limit_depends_on_cgroup(tmp_path, cgroup_file_text, files, expected):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {
        "proc/self/cgroup": cgroup_file_text
    }
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert get_memory_limit(tmp_path) == expected


def test_require_memory_reports_size():
    with pytest.raises(MemoryError, match=r"A matrix would need 1,000,000\.0 GB.*Use fewer rows"):
        require_memory(1e15, "A matrix", "Use fewer rows.")


def test_thread_count_is_capped_by_cpu_quota(monkeypatch):
    monkeypatch.setattr(blas_threads, "get_cpu_count", lambda: 1)
    assert blas_threads.get_thread_count() == 1
