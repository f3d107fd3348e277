import subprocess

import pytest

from kernelscale.report.repository import convert_remote_to_url, find_repository_url


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("https://example.org/team/project.git\n", "https://example.org/team/project"),
        ("https://user:p@ss@example.org/team/project/", "https://example.org/team/project"),
        ("https://example.org:8443/project.git?token=secret", "https://example.org:8443/project"),
        ("git@example.org:team/project.git", "https://example.org/team/project"),
        ("ssh://git@example.org:2222/team/project.git", "https://example.org/team/project"),
        ("/srv/project.git", None),
        ("../other.clone/project", None),
        ("file:///srv/project.git", None),
        ("C:/clones/project", None),
        ("", None),
    ],
)
def test_remote_is_converted_to_url_without_credentials(remote, expected):
    assert convert_remote_to_url(remote) == expected


def test_github_environment_overrides_origin_url(tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    assert find_repository_url(tmp_path) is None
    subprocess.run(["git", "remote", "add", "origin", "git@example.org:a/b.git"], cwd=tmp_path, check=True)
    assert find_repository_url(tmp_path) == "https://example.org/a/b"
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://example.com")
    monkeypatch.setenv("GITHUB_REPOSITORY", "c/d")
    assert find_repository_url(tmp_path) == "https://example.com/c/d"
    # A wheel that is installed inside another project's clone.
    (tmp_path / "site-packages").mkdir()
    assert find_repository_url(tmp_path / "site-packages") is None
