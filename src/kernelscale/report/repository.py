"""The repository's URL. It is resolved at site build, so committed pages are equal in every clone."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from kernelscale.report.output import Files

URL_PLACEHOLDER = "REPOSITORY_URL_PLACEHOLDER"
# Matches the output of the `with_repository` and `without_repository` macros.
CONDITIONAL_PATTERN = re.compile(
    r"<!-- (with|without) repository -->\n?(.*?)<!-- end repository -->", re.DOTALL
)
HOST_REGEX, PATH_REGEX = r"(?P<host>[\w-]+(?:\.[\w-]+)+)", r"(?P<path>[\w.~/-]+?)(?:\.git)?/*"
REMOTE_PATTERNS = (
    rf"(?P<scheme>https?)://(?:[^/]*@)?{HOST_REGEX}(?P<port>:\d+)?/{PATH_REGEX}(?:[?#].*)?",
    rf"(?:ssh|git)://(?:[^/]*@)?{HOST_REGEX}(?::\d+)?/{PATH_REGEX}",
    rf"(?:[^/:]*@)?{HOST_REGEX}:(?!/){PATH_REGEX}",
)


def convert_remote_to_url(remote: str) -> str | None:
    """Return the web URL of a git remote without its credentials, or None for a local path."""
    for pattern in REMOTE_PATTERNS:
        if match := re.fullmatch(pattern, remote.strip()):
            parts = match.groupdict()
            return (
                f"{parts.get('scheme', 'https')}://{parts['host']}{parts.get('port') or ''}/{parts['path']}"
            )
    return None


def find_repository_url(root: Path) -> str | None:
    """Return the URL from the workflow's environment or the `origin` remote. None outside a clone."""
    if not (root / ".git").exists():
        return None
    if (server := os.environ.get("GITHUB_SERVER_URL")) and (name := os.environ.get("GITHUB_REPOSITORY")):
        return convert_remote_to_url(f"{server}/{name}")
    if not shutil.which("git"):
        return None
    command = ["git", "config", "--get", "remote.origin.url"]
    return convert_remote_to_url(subprocess.run(command, cwd=root, capture_output=True, text=True).stdout)


def resolve_repository_url(files: Files, url: str | None) -> Files:
    """Keep the conditional text that applies to `url` in each page, and substitute the placeholder."""

    def resolve_page(markdown: str) -> str:
        retained_kind = "with" if url else "without"
        markdown = CONDITIONAL_PATTERN.sub(
            lambda match: match[2] if match[1] == retained_kind else "", markdown
        )
        return markdown.replace(URL_PLACEHOLDER, url or "")

    return {
        name: resolve_page(content.decode()).encode() if name.endswith(".md") else content
        for name, content in files.items()
    }
