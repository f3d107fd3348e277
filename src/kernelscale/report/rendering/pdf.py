"""Print each language's single page with Chromium, and link the PDFs from the site."""

import html
import os
import posixpath
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import unquote, urljoin

lazy from pypdf import PdfReader

from kernelscale.report.output import Files, Output
from kernelscale.report.progress import log_progress
from kernelscale.report.rendering.single_page import PDF_LINK_PLACEHOLDER, SINGLE_PAGE
from kernelscale.utils.errors import UserError

CHROMIUM_EXECUTABLES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM_OPTIONS = (
    "--headless",
    "--no-pdf-header-footer",
    "--generate-pdf-document-outline",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
PRINT_TIMEOUT_SECONDS = 300
PDF_PATHS = {"en": "kernelscale-en.pdf", "fr": "fr/kernelscale-fr.pdf"}
RELATIVE_LINK_PATTERN = re.compile(r'(<a\b[^>]*?) href="(?!#|\w+:)([^"]*)"')
SCRIPT_PATTERN = re.compile(r"<script\b.*?</script>", re.DOTALL)


def find_chromium() -> str:
    for name in CHROMIUM_EXECUTABLES:
        if executable := shutil.which(name):
            return executable
    raise UserError(f"Printing needs Chromium on PATH, as one of: {', '.join(CHROMIUM_EXECUTABLES)}.")


def add_pdfs(site: Files) -> Files:
    """Return `site` with one PDF per language, linked from every page."""
    chromium, pdfs = find_chromium(), {}
    with tempfile.TemporaryDirectory(prefix="kernelscale-") as temporary_directory:
        Output(root := Path(temporary_directory)).write(site)
        for pdf_path in PDF_PATHS.values():
            log_progress(f"Printing {pdf_path}")
            page_path = posixpath.join(posixpath.dirname(pdf_path), f"{SINGLE_PAGE}.html")
            page = prepare_page(site[page_path].decode(), page_path, os.environ.get("SITE_URL"))
            pdfs[pdf_path] = _print_with_page_numbers(chromium, page, root / page_path)
    return {name: _insert_pdf_link(name, content) for name, content in site.items()} | pdfs


def prepare_page(page: str, page_path: str, site_url: str | None) -> str:
    """Remove scripts, and make links to other files absolute. Without `site_url` they become plain text."""

    def rewrite_link(match: re.Match[str]) -> str:
        if not site_url:
            return match[1]
        page_url = html.escape(f"{site_url.rstrip('/')}/{page_path}")
        return f'{match[1]} href="{urljoin(page_url, match[2])}"'

    return RELATIVE_LINK_PATTERN.sub(rewrite_link, SCRIPT_PATTERN.sub("", page))


def _print_with_page_numbers(chromium: str, page: str, path: Path) -> bytes:
    """Print twice: Chromium has no `target-counter()`, so the first PDF supplies the page numbers."""
    first_pass_pdf = PdfReader(_print_page(chromium, page, path))
    page_numbers = {
        unquote(name.removeprefix("/")): index + 1
        for name, destination in first_pass_pdf.named_destinations.items()
        if (index := first_pass_pdf.get_destination_page_number(destination)) is not None
    }
    numbered_page = re.sub(
        r'href="#([^"]+)"', lambda link: f'{link[0]} data-page="{page_numbers.get(link[1], "")}"', page
    )
    return _print_page(chromium, numbered_page, path).read_bytes()


def _print_page(chromium: str, page: str, path: Path) -> Path:
    path.write_text(page, encoding="utf-8")
    pdf_path = path.with_suffix(".pdf")
    pdf_path.unlink(missing_ok=True)
    command = [
        chromium,
        *CHROMIUM_OPTIONS,
        # Chromium's sandbox cannot start as root.
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        f"--user-data-dir={path.with_name('chromium-profile')}",
        f"--print-to-pdf={pdf_path}",
        path.as_uri(),
    ]
    try:
        process = subprocess.run(command, capture_output=True, text=True, timeout=PRINT_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise UserError(f"{chromium} did not print {path.name} within {PRINT_TIMEOUT_SECONDS} s.") from None
    if process.returncode or not pdf_path.exists():
        last_line = process.stderr.strip().rpartition("\n")[2]
        raise UserError(f"{chromium} wrote no PDF (exit status {process.returncode}): {last_line}")
    return pdf_path


def _insert_pdf_link(name: str, content: bytes) -> bytes:
    # The 404 page is served at any depth, where a relative link would break.
    if not name.endswith(".html") or name.endswith("404.html"):
        return content
    pdf_path = PDF_PATHS["fr" if name.startswith("fr/") else "en"]
    link = f'<a class="pdf-link" href="{posixpath.relpath(pdf_path, posixpath.dirname(name) or ".")}">PDF</a>'
    return content.replace(PDF_LINK_PLACEHOLDER.encode(), link.encode())
