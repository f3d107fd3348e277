"""Join the built chapters of one language into a single page, for reading offline and printing."""

import html
import posixpath
import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any
from urllib.parse import urlsplit

from kernelscale.report.output import Files

SINGLE_PAGE = "whole-report"
# `pdf.add_pdfs` replaces it with a link. Also in templates/theme/partials/copyright.html.
PDF_LINK_PLACEHOLDER = "<!-- pdf-link -->"
CHAPTERS_PLACEHOLDER = '<div id="chapters"></div>'
ARTICLE_PATTERN = re.compile(r"<article[^>]*>(.*)</article>", re.DOTALL)
# Without its script, an interactive figure is hidden and its static version is displayed.
OMITTED_PATTERN = re.compile(r'<script\b.*?</script>|<a class="headerlink".*?</a>', re.DOTALL)
START_TAG_PATTERN = re.compile(r"<[a-z][^<>]*>")
REFERENCE_PATTERN = re.compile(r'(?<=\s)(id|for|href)="([^"]*)"')
SECTION_HEADING_PATTERN = re.compile(r'<h2 id="([^"]+)"[^>]*>(.*?)</h2>', re.DOTALL)


def render_single_page_stub(title: str, translations: Mapping[str, Any]) -> bytes:
    """Return the Markdown of the page that `assemble_single_page` fills after the build."""
    return (
        "---\nhide: [navigation, toc, footer]\nsearch:\n  exclude: true\n---\n\n"
        f"# {title}\n\n{translations['single_page_note']}\n{{: .screen-only }}\n\n"
        f"{PDF_LINK_PLACEHOLDER}\n\n{CHAPTERS_PLACEHOLDER}\n"
    ).encode()


def assemble_single_page(
    site: Files, chapters: Mapping[str, Mapping[str, Any]], contents_title: str
) -> bytes:
    """Return the single page. `chapters` maps page names to front matter, in reading order."""
    articles = {name: _extract_article(site, name, list(chapters)) for name in chapters}
    sections = [f'<section class="chapter" id="{name}">{text}</section>' for name, text in articles.items()]
    table_of_contents = _render_table_of_contents(chapters, articles, contents_title)
    page = site[f"{SINGLE_PAGE}.html"].decode()
    return page.replace(CHAPTERS_PLACEHOLDER, "\n".join([table_of_contents, *sections])).encode()


def _extract_article(site: Files, name: str, chapter_names: Sequence[str]) -> str:
    """Return a chapter's HTML, with its ids prefixed by `name` and its links to chapters made internal."""

    def rewrite_reference(match: re.Match[str]) -> str:
        attribute, value = match.groups()
        if attribute != "href":
            # Zensical's skip link targets this id.
            return match[0] if value == "__skip" else f'{attribute}="{name}--{value}"'
        url = urlsplit(value)
        target = posixpath.normpath(url.path).removesuffix(".html") if url.path else name
        if url.scheme or url.netloc or target not in chapter_names:
            return match[0]
        return f'href="#{target}--{url.fragment}"' if url.fragment else f'href="#{target}"'

    (article,) = ARTICLE_PATTERN.findall(site[f"{name}.html"].decode())
    article = OMITTED_PATTERN.sub("", article).replace("<details", "<details open")
    return START_TAG_PATTERN.sub(lambda tag: REFERENCE_PATTERN.sub(rewrite_reference, tag[0]), article)


def _render_table_of_contents(
    chapters: Mapping[str, Mapping[str, Any]], articles: Mapping[str, str], title: str
) -> str:
    lines = [f'<nav class="contents"><h2>{title}</h2>']
    for part, names in groupby(chapters, key=lambda name: chapters[name].get("part")):
        if part:
            lines.append(f'<p class="part">{html.escape(part)}</p>')
        for name in names:
            lines.append(
                f'<a class="chapter-entry" href="#{name}">{html.escape(chapters[name]["title"])}</a>'
            )
            lines += [
                f'<a href="#{id}"><span>{re.sub(r"</?a\b[^>]*>", "", heading)}</span></a>'
                for id, heading in SECTION_HEADING_PATTERN.findall(articles[name])
            ]
    return "\n".join([*lines, "</nav>"])
