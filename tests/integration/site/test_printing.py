"""The single page, the print styles and the PDFs."""

import re
from pathlib import Path

import pytest
from pypdf import PdfReader

from kernelscale.report.output import Output, read_files
from kernelscale.report.rendering.pdf import PDF_PATHS, add_pdfs, find_chromium, prepare_page
from kernelscale.utils.errors import UserError

CHAPTERS = {path.stem for path in (Path(__file__).parents[3] / "templates/en").glob("*.md")}


def test_missing_chromium_is_a_user_error(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="needs Chromium on PATH"):
        find_chromium()


@pytest.mark.parametrize(
    ("base_url", "expected"),
    [(None, "<a>"), ("https://example.org/study", '<a href="https://example.org/study/fr/results/a.json">')],
)
def test_printed_links_never_point_to_local_files(base_url, expected):
    unchanged_links = '<a href="#A1"><a href="https://example.org/">'
    page = f'<a href="results/a.json">{unchanged_links}<script>run()</script>'
    assert prepare_page(page, "fr/whole-report.html", base_url) == expected + unchanged_links


@pytest.mark.browser
@pytest.mark.parametrize("prefix", ["", "fr/"])
def test_single_page_has_every_chapter_with_unique_ids(site_directory, prefix):
    page = (site_directory / prefix / "whole-report.html").read_text()
    (article,) = re.findall(r"<article.*</article>", page, re.DOTALL)
    ids = re.findall(r'<[^<>]* id="([^"]+)"', article)
    assert len(ids) == len(set(ids))
    assert set(ids) >= CHAPTERS | {"sweep--A16b"}
    assert 'href="#sweep--A16b"' in article
    assert not set(re.findall(r'href="([\w-]+)\.html', article)) & CHAPTERS
    assert ".pdf" not in "".join(re.findall(r'href="[^":]*"', page))


@pytest.mark.browser
def test_both_themes_print_in_the_same_colors(page, site_url):
    styles = []
    for scheme, theme in {"light": "default", "dark": "slate"}.items():
        page.emulate_media(color_scheme=scheme, media="screen")
        page.goto(f"{site_url}sweep.html")
        assert page.get_attribute("body", "data-md-color-scheme") == theme
        page.emulate_media(media="print")
        page.add_style_tag(content="* { transition: none !important; }")
        styles.append(
            page.eval_on_selector_all(
                "article :is(p, a, img, figcaption, .verdict, code)",
                "all => all.map(e => getComputedStyle(e)).map(style => [style.color, style.filter])",
            )
        )
        page.evaluate("localStorage.clear()")
    assert styles[0] == styles[1]
    assert page.eval_on_selector("figure", "figure => getComputedStyle(figure).breakInside") == "avoid"


@pytest.mark.browser
def test_pdfs_are_linked_and_table_of_contents_matches_page_numbers(site_directory, tmp_path):
    site = read_files(site_directory)
    # Truncating the report to three chapters makes printing several times faster.
    for name in ("whole-report.html", "fr/whole-report.html"):
        site[name] = re.sub(
            rb'<section class="chapter" id="low-rank">.*(?=</article>)', b"", site[name], flags=re.DOTALL
        )
    Output(tmp_path).write(add_pdfs(site))
    for language, title in {"en": "Linear or exact?", "fr": "Linéaire ou"}.items():
        page_texts = [page.extract_text() for page in PdfReader(tmp_path / PDF_PATHS[language]).pages]
        page_number = int(re.search(rf"{re.escape(title)}\D*(\d+)", page_texts[0])[1])
        assert page_texts[page_number - 1].startswith(f"{page_number}\n{title}")
    assert 'href="kernelscale-en.pdf"' in (tmp_path / "whole-report.html").read_text()
    assert 'href="../kernelscale-fr.pdf"' in (tmp_path / "fr/manual/index.html").read_text()
