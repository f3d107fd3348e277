"""The source of the previous release, extracted from the git history."""

import io
import subprocess
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.common.solver import SolverUnavailable
from scripts.common.worker_process import BUILD_DIRECTORY, PROJECT_ROOT

RELEASE_COMMIT = "5cc3da3"


def extract_release(commit: str = RELEASE_COMMIT) -> Path:
    """Return the directory to put on PYTHONPATH. Raises `SolverUnavailable` without git or the commit."""
    directory = BUILD_DIRECTORY / f"release-{commit}"
    if not directory.exists():
        try:
            archive = subprocess.check_output(
                ["git", "archive", commit, "src"], cwd=PROJECT_ROOT, stderr=subprocess.DEVNULL
            )
        except (OSError, subprocess.CalledProcessError) as error:
            raise SolverUnavailable(f"commit {commit} is not available from the git history") from error
        BUILD_DIRECTORY.mkdir(exist_ok=True)
        with (
            TemporaryDirectory(dir=BUILD_DIRECTORY) as staging_directory,
            tarfile.open(fileobj=io.BytesIO(archive)) as tar,
        ):
            tar.extractall(staging_directory, filter="data")
            Path(staging_directory, "src").rename(directory)
    return directory
