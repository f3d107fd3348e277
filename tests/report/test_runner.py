"""Which source files a result depends on, and how a failed experiment is reported."""

import subprocess

import pytest

from kernelscale.report.runner import run_experiment
from kernelscale.report.study import Study
from kernelscale.utils.errors import UserError


def create_study(root, script_source, **modules):
    directory = root / "scripts/example"
    directory.mkdir(parents=True)
    (directory / "run.py").write_text(f"Parameters = dict\n{script_source}")
    for name, source in modules.items():
        (directory / f"{name}.py").write_text(source)
    return Study(root)


def test_result_depends_on_loaded_modules_only(tmp_path):
    script_source = """
import subprocess, sys
from pathlib import Path
from kernelscale.report.progress import track
lazy from scripts.example import resolved
lazy from scripts.example.unresolved import VALUE
def run(parameters, record):
    record.exact("value", resolved.VALUE)
    subprocess.run([sys.executable, "-c", "import scripts.example.child_module"], check=True)
    subprocess.run([sys.executable, Path(__file__).with_name("child_script.py")], check=True)
    subprocess.run([sys.executable, "-I", Path(__file__).with_name("isolated_script.py")], check=True)
"""
    loaded_module_names = ["child_module", "child_script", "isolated_script", "resolved"]
    study = create_study(
        tmp_path, script_source, **dict.fromkeys([*loaded_module_names, "unresolved"], "VALUE = 1")
    )
    result = run_experiment(study, "example")
    assert [name for name in result.provenance.sources if "report/" in name] == [
        "kernelscale/report/__init__.py",
        "kernelscale/report/record.py",
    ]
    for name in [*loaded_module_names, "unresolved"]:
        path = tmp_path / f"scripts/example/{name}.py"
        path.write_text("VALUE = 2")
        assert is_stale(study, result) == (name in loaded_module_names), name
        path.write_text("VALUE = 1")


def is_stale(study, result):
    result.checksum = result.compute_checksum()
    return study.get_stale_reason("example", result) is not None


@pytest.mark.slow
@pytest.mark.parametrize(("landmarks", "uses_dual_solver"), [("uniform", False), ("support", True)])
def test_nystroem_depends_on_dual_solver_only_for_support_landmarks(tmp_path, landmarks, uses_dual_solver):
    script_source = f"""
import numpy as np
from kernelscale import Nystroem
def run(parameters, record):
    X = np.random.default_rng(0).normal(size=(60, 2))
    features = Nystroem(n_components=5, landmarks={landmarks!r})
    record.exact("shape", features.fit_transform(X, X[:, 0] > 0).shape)
"""
    sources = run_experiment(create_study(tmp_path, script_source), "example").provenance.sources
    assert "kernelscale/features/nystroem.py" in sources
    assert any(name.startswith("kernelscale/solvers/dual/") for name in sources) == uses_dual_solver


@pytest.mark.parametrize("statement", ["1 / 0", "raise SystemExit(0)"])
def test_failed_experiment_raises_user_error(tmp_path, statement):
    study = create_study(tmp_path, f"def run(parameters, record):\n    {statement}")
    with pytest.raises(UserError, match="Experiment example failed"):
        run_experiment(study, "example")


def test_experiment_is_killed_after_timeout(tmp_path):
    study = create_study(tmp_path, "import time\ntime.sleep(60)")
    with pytest.raises(subprocess.TimeoutExpired):
        run_experiment(study, "example", timeout=0.1)


@pytest.mark.parametrize("changed_file", ["added.py", "environment/uv.lock"])
def test_result_that_loads_a_peer_depends_on_the_peers_manifest(tmp_path, changed_file):
    study = create_study(tmp_path, "import scripts.peers.first\ndef run(parameters, record): pass")
    peers_directory = tmp_path / "scripts/peers"
    (peers_directory / "environment").mkdir(parents=True)
    for name in ("first.py", "environment/uv.lock"):
        (peers_directory / name).write_text("version = 1")
    result = run_experiment(study, "example")
    assert not is_stale(study, result)
    (peers_directory / changed_file).write_text("version = 2")
    assert is_stale(study, result)
