"""Zensical, the successor of Material for MkDocs, builds the same pages from the same files."""

import re
from html.parser import HTMLParser
from pathlib import Path
from posixpath import dirname, join, normpath

import pytest

from kernelscale.report.pipeline import prepare_site_files
from kernelscale.report.rendering.document import FIGURE_CACHE_DIRECTORY, render_study
from kernelscale.report.rendering.site import build_site
from kernelscale.report.study import Study

pytestmark = pytest.mark.browser


class OutlineParser(HTMLParser):
    """Collects the text, the elements and the link targets of an HTML fragment."""

    def __init__(self, html, page):
        super().__init__()
        self.page, self.text, self.elements = page, "", []
        self.feed(html)

    def handle_data(self, data):
        self.text += data

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if attributes.get("id") == "__skip":  # The target of Zensical's "Skip to content" link.
            return
        if (target := attributes.get("href") or attributes.get("src")) and not re.match(r"#|\w+:", target):
            target = normpath(join(dirname(self.page), target))
        self.elements.append((tag, attributes.get("id"), attributes.get("alt"), target))


def extract_outline(site, page, pattern):
    parser = OutlineParser("".join(re.findall(pattern, site[page].decode(), re.DOTALL)), page)
    assert parser.elements, f"{page} has nothing like {pattern}"
    return parser.text.split(), parser.elements


@pytest.fixture(scope="module")
def built_sites():
    study = Study(Path(__file__).parents[3])
    results = study.read_results()
    document = render_study(study, results, study.root / FIGURE_CACHE_DIRECTORY)
    report, shared_files = prepare_site_files(study, document, results, study.root / "results")
    return [build_site(study, report, shared_files, builder=builder) for builder in ("mkdocs", "zensical")]


@pytest.fixture(scope="module")
def page_paths(built_sites):
    page_paths = [name for name in built_sites[0] if name.endswith(".html") and not name.endswith("404.html")]
    assert {"index.html", "fr/index.html"} <= set(page_paths)
    return page_paths


def test_builders_produce_same_files(built_sites):
    project_file_pattern = re.compile(r".*\.html|(fr/)?(figures/.*|results/.*|assets/(report\.css|fonts/.*))")
    mkdocs_output, zensical_output = (
        {name for name in site if project_file_pattern.fullmatch(name)} for site in built_sites
    )
    assert zensical_output == mkdocs_output


@pytest.mark.parametrize(
    "pattern",
    [r"<article.*</article>", r"<a [^>]*md-header__button language.*?</a>", r"<link [^>]*report\.css[^>]*>"],
    ids=["text, maths and figures", "language switcher", "style sheet"],
)
def test_builders_produce_same_page_content(built_sites, page_paths, pattern):
    mkdocs_output, zensical_output = built_sites
    for page in page_paths:
        assert extract_outline(zensical_output, page, pattern) == extract_outline(
            mkdocs_output, page, pattern
        ), page


@pytest.mark.parametrize(("page", "language"), [("index.html", "en"), ("fr/index.html", "fr")])
def test_builders_produce_same_navigation(built_sites, page, language):
    link_pattern = r'<a href="[^"#]*" class="md-nav__link[^>]*>.*?</a>'
    mkdocs_output, zensical_output = (extract_outline(site, page, link_pattern)[0] for site in built_sites)
    assert zensical_output == mkdocs_output
    assert f'<html lang="{language}"' in built_sites[1][page].decode()


def test_pages_load_no_external_resource(built_sites, page_paths):
    external_resource_pattern = re.compile(
        r'<(?:script|img|link(?! rel="canonical"))[^>]*(?:src|href)="(?:https?:)?//'
    )
    assert [
        page for page in page_paths if external_resource_pattern.search(built_sites[1][page].decode())
    ] == []
