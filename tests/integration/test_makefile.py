import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run_make(tmp_path):
    """Run the real Makefile with a stub `kernelscale`, and return the arguments that the stub received."""
    for name in ("Makefile", "uv.lock", "pyproject.toml", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    for name in ("bernoulli", "bench_speed"):
        (tmp_path / "scripts" / name).mkdir(parents=True)
        (tmp_path / "scripts" / name / "run.py").touch()
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/python").symlink_to(sys.executable)
    for name, body in {"kernelscale": 'printf "%s\\n" "$@"', "uv": 'echo "$@" >> installed'}.items():
        (tmp_path / ".venv/bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / ".venv/bin" / name).chmod(0o755)

    def invoke_make(*arguments, **variables):
        environment = {"PATH": os.environ["PATH"], **variables}
        output = subprocess.check_output(["make", *arguments], cwd=tmp_path, env=environment, text=True)
        return output.splitlines()

    return invoke_make


@pytest.mark.parametrize(
    "name", ["my file.csv", "$x$.csv", 'l\'été "2".csv', "a,b#c;(d%\\.csv", "$(error no)`false`", "-x=1"]
)
def test_make_passes_file_name_verbatim(run_make, name):
    assert run_make("report", f"DATA={name}", f"LABEL={name}") == [
        "report",
        f"--data={name}",
        f"--label={name}",
    ]


def test_make_passes_only_command_line_settings(run_make):
    assert run_make("report", "FORCE=0", "DATA=", TEST="from the environment") == ["report"]
    assert run_make("report", "FORCE=1") == ["report", "--force"]
    assert run_make("diff", "BASE=HEAD^1", "RESULTS=a b") == ["diff", "--base=HEAD^1", "--results=a b"]
    assert run_make("reproduce", "ONLY=bernoulli") == ["reproduce", "bernoulli"]
    assert run_make("bernoulli") == ["run", "bernoulli"]


def test_make_installs_bench_group_only_for_benchmarks(run_make, tmp_path):
    run_make("report")
    run_make("reproduce")
    assert "--group" not in (tmp_path / "installed").read_text()
    run_make("reproduce", "ONLY=bench_speed")
    assert "--group bench" in (tmp_path / "installed").read_text()


def test_make_installs_wheels_only(run_make, tmp_path):
    run_make("report")
    assert "--no-build" in (tmp_path / "installed").read_text()


def test_make_reports_required_python_version_when_setup_fails(run_make, tmp_path, capfd):
    (tmp_path / ".venv/bin/python").unlink()
    with pytest.raises(subprocess.CalledProcessError):
        run_make("report", "PYTHON=false")
    assert "Install Python 3.15" in capfd.readouterr().err
