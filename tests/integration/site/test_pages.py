"""The real site, in Chromium, under a sub-path. The `page` fixture also rejects external requests."""

import re
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

pytestmark = pytest.mark.browser
PAGES = sorted(path.stem for path in (Path(__file__).parents[3] / "templates/en").glob("*.md"))
PREFIXES = {"en": "", "fr": "fr/"}


@pytest.mark.parametrize("language", PREFIXES)
@pytest.mark.parametrize("name", PAGES)
def test_page_renders_in_mobile_viewport(page, site_url, language, name):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{site_url}{PREFIXES[language]}{name}.html")
    assert page.get_attribute("html", "lang") == language
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    article_text = page.evaluate("""() => {
        const article = document.querySelector("article").cloneNode(true);
        article.querySelectorAll("pre, code, script, math").forEach(node => node.remove());
        return article.textContent;
    }""")
    assert len(article_text) > 500
    assert not re.search(r"\$|\\[a-z(\[]|\{\{|\{%|\{:|\*\*|\|---|\bnan\b", article_text)
    assert page.locator("merror, .arithmatex").count() == 0

    for image in page.locator("article figure img").all():
        assert image.evaluate("image => image.complete && image.naturalWidth > 0")
        assert len(image.get_attribute("alt")) > 20


def test_language_switcher_preserves_current_page(page, site_url):
    for name in ("index", "nystroem", "manual/contributing"):
        page.goto(f"{site_url}{name}.html")
        page.get_by_role("link", name="Français", exact=True).click()
        page.wait_for_url(f"{site_url}fr/{name}.html")
        page.get_by_role("link", name="English", exact=True).click()
        page.wait_for_url(f"{site_url}{name}.html")


@pytest.mark.parametrize("language", PREFIXES)
def test_formulas_use_math_font(page, site_url, language):
    page.goto(f"{site_url}{PREFIXES[language]}problem.html")
    assert page.evaluate("document.fonts.load('1em \"STIX Two Math\"').then(fonts => fonts.length)") == 1
    numerator_box, denominator_box = (
        part.bounding_box() for part in page.locator("div.formula mfrac").first.locator("> *").all()
    )
    assert numerator_box["y"] < denominator_box["y"]


def test_french_figures_are_localized(site_directory):
    english_svg, french_svg = (
        (site_directory / prefix / "figures/sweep_gaussian.svg").read_text() for prefix in ("", "fr")
    )
    assert "Width" in english_svg and ">0.96<" in english_svg
    assert "Largeur" in french_svg and ">0,96<" in french_svg


def test_figures_are_inverted_in_dark_theme(page, site_url):
    page.emulate_media(color_scheme="dark")
    page.goto(site_url)
    assert "invert" in page.locator("figure img").first.evaluate("image => getComputedStyle(image).filter")


class LinkParser(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.targets, self.ids = set(), {""}
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        for name, value in attributes:
            if name in ("href", "src"):
                self.targets.add(value)
            elif name == "id":
                self.ids.add(value)


def test_links_and_anchors_resolve(site_directory):
    # The 404 page is served at any depth, so its links are absolute and need SITE_URL.
    pages = {path: LinkParser(path) for path in site_directory.rglob("*.html") if path.name != "404.html"}
    assert len(pages) > 2 * len(PAGES)
    broken_links = []
    for path, links in pages.items():
        for link in (urlsplit(target) for target in links.targets if not urlsplit(target).scheme):
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            anchors = pages[target].ids if target in pages else {""}
            if not (
                target.is_relative_to(site_directory)
                and target.exists()
                and unquote(link.fragment) in anchors
            ):
                broken_links.append((path.name, link.geturl()))
    assert broken_links == []
