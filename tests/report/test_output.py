import subprocess
import sys

import pytest

from kernelscale.report.directory_lock import release_directory_locks
from kernelscale.report.output import OutputDirectory, write_atomically
from kernelscale.utils.errors import UserError

LOCK_DIRECTORY_PROGRAM = """
import pathlib, sys
from kernelscale.report.output import OutputDirectory
output = OutputDirectory(pathlib.Path(sys.argv[1]))
print("ready", flush=True)
sys.stdin.read()
"""


def test_directory_is_locked_until_its_process_is_killed(tmp_path):
    directory, link = tmp_path / "out", tmp_path / "link"
    link.symlink_to(directory)
    command = [sys.executable, "-c", LOCK_DIRECTORY_PROGRAM, directory]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as locking_process:
        assert locking_process.stdout.readline() == "ready\n"
        for path in (directory, link):
            with pytest.raises(UserError, match="Another kernelscale process"):
                OutputDirectory(path)
        locking_process.kill()
    OutputDirectory(directory).write({"a.txt": b"content"})
    assert (directory / "a.txt").read_bytes() == b"content"


def test_directory_lock_is_reentrant_within_process(tmp_path):
    first_output = OutputDirectory(tmp_path)
    first_output.write({"a.txt": b"old"})
    OutputDirectory(tmp_path).write({"a.txt": b"new"})
    assert (tmp_path / "a.txt").read_bytes() == b"new"


def test_release_removes_only_new_unused_directories(tmp_path):
    OutputDirectory(tmp_path / "unused/nested")
    OutputDirectory(tmp_path / "used").write({"a.txt": b"content"})
    release_directory_locks()
    assert [path.name for path in tmp_path.iterdir()] == ["used"]


def test_failed_write_preserves_old_file_and_removes_temporary_file(tmp_path):
    write_atomically(tmp_path / "result.json", b"old")
    with pytest.raises(TypeError):
        write_atomically(tmp_path / "result.json", "not bytes")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
