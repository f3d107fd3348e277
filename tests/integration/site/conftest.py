import subprocess
import sys
from pathlib import Path

import pytest
lazy from playwright.sync_api import sync_playwright

from kernelscale.report.rendering.pdf import find_chromium

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def site_directory(tmp_path_factory):
    """The real study's site, built from the committed results, in a directory named like a Pages project."""
    output_directory = tmp_path_factory.mktemp("built")
    subprocess.run(
        [Path(sys.executable).with_name("kernelscale"), "build", "--out", output_directory],
        cwd=ROOT,
        check=True,
    )
    return (output_directory / "site").rename(tmp_path_factory.mktemp("host") / "kernelscale")


@pytest.fixture(scope="session")
def site_url(site_directory, serve_directory):
    return f"{serve_directory(site_directory.parent)}/kernelscale/"


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_chromium(), args=["--disable-background-networking"]
        )
        yield browser
        browser.close()


@pytest.fixture
def page(browser, site_url):
    """A page that fails the test on a script error, an HTTP error status, or a request outside `site_url`."""
    context, error_messages = browser.new_context(), []

    def abort_request(route):
        error_messages.append(f"request outside the site: {route.request.url}")
        route.abort()

    context.route(lambda url: not url.startswith((site_url, "file:", "data:", "blob:")), abort_request)
    context.on("response", lambda response: response.status >= 400 and error_messages.append(response.url))
    context.on("weberror", lambda error: error_messages.append(str(error.error)))
    yield context.new_page()
    context.close()
    assert error_messages == []
