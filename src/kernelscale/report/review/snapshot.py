"""The study at a git commit: its results, its rendered files and its verdicts."""

import io
import re
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from kernelscale.report.claims import Verdict
from kernelscale.report.output import Files
from kernelscale.report.rendering.document import REPORT_DIRECTORY
from kernelscale.report.results import Result, decode_result
from kernelscale.utils.errors import UserError

# Matches the opening tag that the `claim` macro writes.
CLAIM_TAG_PATTERN = re.compile(r'<div class="claim ([a-z-]+)" id="([^"]+)"')


@dataclass(frozen=True)
class Snapshot:
    results: dict[str, Result]
    verdicts: dict[str, Verdict]
    # The rendered report, as in `Document.files`.
    files: Files


def read_snapshot(root: Path, ref: str) -> Snapshot:
    """Read the study at the merge base of `ref` and HEAD, as a pull request diff does."""
    try:
        commit = _run_git(root, "merge-base", "--end-of-options", ref, "HEAD").decode().strip()
    except subprocess.CalledProcessError as error:
        reason = error.stderr.decode().strip() or "no common history"
        raise UserError(
            f"Cannot compare with {ref!r} ({reason}). Name a branch or a commit: make diff BASE=origin/main"
        ) from error
    results = {
        PurePosixPath(name).stem: decode_result(content, f"results/{name} of {ref}")
        for name, content in _read_tree(root, commit, "results").items()
        if name.endswith(".json") and "/" not in name
    }
    # Parsed from the pages: re-evaluating the current claims would hide a changed criterion.
    files = _read_tree(root, commit, REPORT_DIRECTORY)
    report_markdown = "".join(content.decode() for name, content in files.items() if name.endswith(".md"))
    verdicts = {
        claim_id: Verdict[css_class.upper().replace("-", "_")]
        for css_class, claim_id in CLAIM_TAG_PATTERN.findall(report_markdown)
    }
    return Snapshot(results, verdicts, files)


def _read_tree(root: Path, commit: str, directory: str) -> Files:
    if not _run_git(root, "ls-tree", commit, directory):
        return {}
    with tarfile.open(fileobj=io.BytesIO(_run_git(root, "archive", commit, directory))) as archive:
        return {
            member.name.removeprefix(f"{directory}/"): file.read().replace(b"\r\n", b"\n")
            for member in archive
            if (file := archive.extractfile(member))
        }


def _run_git(root: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=True).stdout
