import hashlib
import socket
import subprocess
import sys

import pytest

from kernelscale.data import catalogue
from kernelscale.data.catalogue import get_local_fingerprint, load
from kernelscale.datasets import transport
from kernelscale.datasets.download import RemoteFile
from kernelscale.datasets.registry import SOURCES, Source
from kernelscale.utils.errors import DataUnavailable

LIBSVM_CONTENT = b"1 1:0.5 2:1\n-1 2:2\n"


@pytest.fixture(autouse=True)
def configure_directories(tmp_path, monkeypatch, serve_directory):
    """An empty data directory, cache and mirror, and two small registered data sets."""
    for name in ("data", "mirror"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("KERNELSCALE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("KERNELSCALE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("KERNELSCALE_DATA_URL", serve_directory(tmp_path / "mirror"))
    for name, checksum in [("pinned", hashlib.sha256(LIBSVM_CONTENT).hexdigest()), ("unpinned", None)]:
        source = Source((RemoteFile("rows", None, checksum),), SOURCES["ijcnn1"].parse, (2, 2), 2)
        monkeypatch.setitem(SOURCES, name, source)


def test_download_is_cached(tmp_path):
    (tmp_path / "mirror/rows").write_bytes(LIBSVM_CONTENT)
    assert get_local_fingerprint("pinned") is None
    dataset = load("pinned")
    assert dataset.X.tolist() == [[0.5, 1], [0, 2]] and not dataset.X.flags.writeable
    assert (tmp_path / "cache/rows").read_bytes() == LIBSVM_CONTENT
    (tmp_path / "mirror/rows").unlink()
    assert load("pinned").fingerprint == get_local_fingerprint("pinned") == dataset.fingerprint


def test_data_directory_has_priority_and_is_not_modified(tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/rows").write_bytes(b"other")
    (tmp_path / "data/rows").write_bytes(LIBSVM_CONTENT)
    assert load("pinned").y.tolist() == [1, -1]
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["rows"]


def test_missing_file_error_lists_files_and_directories(tmp_path):
    with pytest.raises(DataUnavailable, match=r"Put ijcnn1\.bz2 and ijcnn1\.t\.bz2") as exception_info:
        load("ijcnn1")
    assert str(tmp_path / "cache") in str(exception_info.value) and "KERNELSCALE_DATA" in str(
        exception_info.value
    )


def test_unresponsive_server_times_out_once(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as unresponsive_server:
        monkeypatch.setenv("KERNELSCALE_DATA_URL", f"http://127.0.0.1:{unresponsive_server.getsockname()[1]}")
        monkeypatch.setattr(transport, "FIRST_READ_TIMEOUT", 0.2)
        for _ in range(3):
            with pytest.raises(DataUnavailable, match="Timeout"):
                load("ijcnn1")
        unresponsive_server.setblocking(False)
        unresponsive_server.accept()[0].close()
        with pytest.raises(BlockingIOError):
            unresponsive_server.accept()


def test_malformed_url_is_a_download_error(monkeypatch):
    monkeypatch.setenv("KERNELSCALE_DATA_URL", "no-scheme")
    with pytest.raises(DataUnavailable, match="could not be downloaded from no-scheme/rows"):
        load("pinned")


@pytest.mark.parametrize("directory", ["mirror", "data"])
def test_reject_checksum_mismatch(tmp_path, directory):
    for file in SOURCES["ijcnn1"].files:
        (tmp_path / directory / file.name).write_bytes(LIBSVM_CONTENT)
    with pytest.raises(DataUnavailable, match="SHA-256 differs"):
        load("ijcnn1")
    assert list(tmp_path.glob("cache/*")) == []
    assert (tmp_path / directory / "ijcnn1.bz2").read_bytes() == LIBSVM_CONTENT


@pytest.mark.parametrize("content", [LIBSVM_CONTENT + LIBSVM_CONTENT, b"<html>Moved</html>"])
def test_reject_unpinned_file_with_wrong_shape(tmp_path, content):
    (tmp_path / "data/rows").write_bytes(content)
    with pytest.raises(DataUnavailable, match="not the unpinned data set"):
        load("unpinned")


def test_unpinned_fingerprint_depends_on_values_only(tmp_path):
    fingerprints = []
    for content in (
        LIBSVM_CONTENT,
        LIBSVM_CONTENT.replace(b"\n", b" \r\n"),
        LIBSVM_CONTENT.replace(b"0.5", b"0.6"),
    ):
        (tmp_path / "data/rows").write_bytes(content)
        catalogue._read_dataset.cache_clear()
        fingerprints.append(get_local_fingerprint("unpinned"))
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


@pytest.mark.parametrize(
    "content", [b"<html>Sign in</html>", b"", LIBSVM_CONTENT[:12]], ids=["HTML", "empty", "prefix"]
)
def test_invalid_download_is_never_cached(tmp_path, content):
    (tmp_path / "mirror/rows").write_bytes(content)
    with pytest.raises(DataUnavailable):
        load("unpinned")
    assert list(tmp_path.glob("cache/*")) == []
    (tmp_path / "mirror/rows").write_bytes(LIBSVM_CONTENT)
    assert load("unpinned").y.tolist() == [1, -1]


def test_import_loads_no_reader_or_http_client():
    program = "import sys, kernelscale.data.catalogue; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "kernelscale.datasets.registry" in modules
    assert not modules & {"kernelscale.data.files", "duckdb", "pooch", "requests", "sklearn"}


def test_download_into_cache_subdirectory(tmp_path, monkeypatch):
    source = Source((RemoteFile("images/rows"),), SOURCES["ijcnn1"].parse, (2, 2), None)
    monkeypatch.setitem(SOURCES, "nested", source)
    (tmp_path / "mirror/images").mkdir()
    (tmp_path / "mirror/images/rows").write_bytes(LIBSVM_CONTENT)
    assert load("nested").y.tolist() == [1, -1]
    assert (tmp_path / "cache/images/rows").read_bytes() == LIBSVM_CONTENT
