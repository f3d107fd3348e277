import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import jinja2
import pytest


class NonLoggingHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def serve_directory():
    """Return a function that serves a directory on loopback and returns its URL."""
    servers = []

    def start_server(directory):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(NonLoggingHandler, directory=directory))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield start_server
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session", autouse=True)
def cache_compiled_macros():
    """Compile macros.md once. Tests create hundreds of renderers, and its code is the same in all of them."""
    compile_template, code_by_source = jinja2.Environment.compile, {}

    def compile_with_cache(environment, source, name=None, *arguments, **options):
        if name != "macros.md":
            return compile_template(environment, source, name, *arguments, **options)
        if source not in code_by_source:
            code_by_source[source] = compile_template(environment, source, name, *arguments, **options)
        return code_by_source[source]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jinja2.Environment, "compile", compile_with_cache)
        yield


@pytest.fixture(scope="session", autouse=True)
def isolate_data_sets(tmp_path_factory, serve_directory):
    """Isolate tests from the real data sets, the user's cache and the real download URL."""
    empty_directory = tmp_path_factory.mktemp("no-data")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("KERNELSCALE_DATA", raising=False)
        patch.setenv("KERNELSCALE_CACHE", str(empty_directory / "cache"))
        patch.setenv("KERNELSCALE_DATA_URL", serve_directory(empty_directory))
        yield
