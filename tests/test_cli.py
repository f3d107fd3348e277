"""The command line, run as a subprocess."""

import socket
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

COMMAND = [sys.executable, "-c", "from kernelscale.cli import main; main()"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check"], "root of a kernelscale checkout"),
        (["report", "--label", "y"], "requires --data"),
        (["report", "--out", "a-file"], "a-file is a file"),
        (["serve"], "contains no index.html"),
        (["serve", "--port", "many"], "--port"),
    ],
)
def test_user_error_exits_nonzero_without_traceback(tmp_path, arguments, message):
    (tmp_path / "a-file").write_text("user content")
    process = subprocess.run([*COMMAND, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode and message in process.stderr and "Traceback" not in process.stderr


def test_serve_responds_in_both_languages(tmp_path):
    (tmp_path / "fr").mkdir()
    (tmp_path / "index.html").write_text("Hello")
    (tmp_path / "fr/index.html").write_text("Bonjour")
    with subprocess.Popen(
        [*COMMAND, "serve", tmp_path, "--port=0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            urls = [server.stderr.readline().split()[-1] for _ in range(2)]
            pages = [build_opener(ProxyHandler({})).open(url).read() for url in urls]
        finally:
            server.terminate()
    assert pages == [b"Hello", b"Bonjour"]


def test_serve_reports_port_in_use(tmp_path):
    (tmp_path / "index.html").touch()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
        process = subprocess.run(
            [*COMMAND, "serve", tmp_path, "--port", port], capture_output=True, text=True
        )
    assert process.returncode and port in process.stderr and "PORT=" in process.stderr


def test_help_imports_no_numerical_library():
    script = "import sys; from kernelscale.cli import app; app(['--help'], standalone_mode=False)"
    output = subprocess.check_output([sys.executable, "-c", f"{script}; print(*sys.modules)"], text=True)
    modules = set(output.splitlines()[-1].split())
    assert "typer" in modules and not modules & {"numpy", "numba", "sklearn", "matplotlib", "jinja2"}
