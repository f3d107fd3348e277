"""Fixtures that run the real command line on the example study in study/, as a git checkout."""

import importlib
import io
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

from kernelscale import cli
from kernelscale.report import pipeline
from kernelscale.report.output import read_files
from kernelscale.report.review.first_run import STAMP_FILE

PROJECT_ROOT = Path(__file__).parents[3]
SHARED_FILES = (
    ".gitignore",
    "mkdocs.yml",
    "mkdocs.fr.yml",
    "templates/macros.md",
    "templates/translations.toml",
)


@dataclass
class CommandResult:
    failed: bool
    stdout: str
    stderr: str


@dataclass
class StudyCheckout:
    root: Path
    data_directory: Path

    def run_command(self, *arguments, build_site=False):
        """Run a command in-process. The slow site build is stubbed unless `build_site` is true."""
        stdout, stderr = io.StringIO(), io.StringIO()
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(stdout), redirect_stderr(stderr):
            patch.chdir(self.root)
            patch.setenv("KERNELSCALE_DATA", str(self.data_directory))
            patch.setenv("PYTHONDONTWRITEBYTECODE", "1")
            patch.setattr(cli, "get_local_fingerprint", self.get_fingerprint)
            patch.setattr(sys, "argv", ["kernelscale", *map(str, arguments)])
            patch.setattr(sys, "path", list(sys.path))
            patch.setattr(sys, "dont_write_bytecode", True)
            if not build_site:
                patch.setattr(pipeline, "build_site", lambda *_, **__: {"index.html": b"not built"})
                patch.setattr(pipeline, "collect_site_inputs", lambda *_: ["not built"])
            importlib.invalidate_caches()
            previous_modules = unload_scripts()
            try:
                with pytest.raises(SystemExit) as exit_info:
                    cli.main()
            finally:
                unload_scripts()
                sys.modules.update(previous_modules)
        status = exit_info.value.code
        return CommandResult(
            bool(status), stdout.getvalue(), stderr.getvalue() + (status if isinstance(status, str) else "")
        )

    def get_fingerprint(self, name):
        path = self.data_directory / f"{name}.txt"
        return path.read_text() if path.exists() else None

    def read_file(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def write_file(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")

    def edit_file(self, name, old_text, new_text):
        assert old_text in self.read_file(name)
        self.write_file(name, self.read_file(name).replace(old_text, new_text))

    def remove_paths(self, *names):
        for name in names:
            (shutil.rmtree if (self.root / name).is_dir() else Path.unlink)(self.root / name)

    def read_results(self):
        return read_files(self.root / "results")

    def run_git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments]
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.check_output(command, cwd=self.root, env=environment, text=True)

    def commit_all(self):
        self.run_git("add", "--all")
        self.run_git("commit", "--quiet", "--message", "Change the study")


def unload_scripts():
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] == "scripts"}


@pytest.fixture(scope="session")
def reference_checkout(tmp_path_factory):
    """The study, fully recomputed, built and committed. Read-only."""
    directory = tmp_path_factory.mktemp("example")
    checkout = StudyCheckout(directory / "study", directory / "data")
    shutil.copytree(Path(__file__).with_name("study"), checkout.root)
    shutil.copytree(PROJECT_ROOT / "templates/theme", checkout.root / "templates/theme")
    for name in SHARED_FILES:
        shutil.copy(PROJECT_ROOT / name, checkout.root / name)
    checkout.data_directory.mkdir()
    (checkout.data_directory / "values.txt").write_text("1000 200 30 4.5")
    assert not checkout.run_command("run", "bench_speed").failed
    checkout.first_report_result = checkout.run_command("report", build_site=True)
    assert not checkout.first_report_result.failed, checkout.first_report_result.stderr
    checkout.run_git("init", "--quiet", "--initial-branch", "main")
    checkout.commit_all()
    return checkout


@pytest.fixture
def checkout(reference_checkout, tmp_path):
    """A writable copy, in a directory whose name needs quoting."""
    checkout_copy = StudyCheckout(tmp_path / "l'étude $x", tmp_path / "data")
    shutil.copytree(
        reference_checkout.root, checkout_copy.root, ignore=shutil.ignore_patterns("site", "hooks")
    )
    shutil.copytree(reference_checkout.data_directory, checkout_copy.data_directory)
    return checkout_copy


@pytest.fixture
def checkout_without_data(checkout):
    """A new clone: no data set and no previous report."""
    checkout.remove_paths(STAMP_FILE)
    shutil.rmtree(checkout.data_directory)
    return checkout
