"""The rendered report: both languages' pages and the figures that they cite. A pure function of results."""

import hashlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kernelscale.report.code_hash import collect_imported_sources, hash_sources
from kernelscale.report.figures import FIGURE_FORMATS, render_figure
from kernelscale.report.output import Files, write_atomically
from kernelscale.report.presentation import Presentation
from kernelscale.report.progress import track
from kernelscale.report.rendering.locale import LANGUAGES
from kernelscale.report.rendering.pages import Page, Renderer
from kernelscale.report.results import MissingResult, Results
from kernelscale.report.study import Study
from kernelscale.utils.errors import UserError

# Paths relative to the study's root.
REPORT_DIRECTORY = "docs/report"
FIGURE_CACHE_DIRECTORY = ".build/figures"


@dataclass(frozen=True)
class Document:
    pages: list[Page]
    # en/NAME.md, en/figures/NAME.svg and .csv, and the same under fr/.
    files: Files
    presentation: Presentation


def render_pages(
    templates_directory: Path,
    study: Study,
    results: Results,
    presentation: Presentation,
    context: dict[str, Any] | None = None,
    page_names: list[str] | None = None,
) -> list[Page]:
    """Render `templates_directory` in both languages, with the study's macros."""
    shared_directory = study.root / "templates"
    renderers = [
        Renderer(templates_directory, shared_directory, language, results, presentation, context)
        for language in LANGUAGES
    ]
    return [page for renderer in renderers for page in renderer.render(page_names)]


def render_figures(
    pages: list[Page], results: Results, presentation: Presentation, cache_directory: Path | None = None
) -> Document:
    """Render the figures that `pages` cite. `cache_directory` must be specific to the results and code."""
    files = {f"{page.language}/{page.name}.md": page.markdown.encode() for page in pages}
    for language, name in track(sorted({(p.language, name) for p in pages for name in p.figures}), "figures"):
        paths = {suffix: f"{language}/figures/{name}.{suffix}" for suffix in FIGURE_FORMATS}
        if cache_directory and all((cache_directory / path).exists() for path in paths.values()):
            files |= {path: (cache_directory / path).read_bytes() for path in paths.values()}
            continue
        try:
            contents = render_figure(presentation.figures[name], results, language)
        except MissingResult as missing_experiment:
            raise UserError(
                f"Figure {name} needs results/{missing_experiment}.json. Run `make {missing_experiment}`."
            ) from None
        for suffix, path in paths.items():
            files[path] = contents[suffix]
            if cache_directory:
                write_atomically(cache_directory / path, files[path])
    return Document(pages, files, presentation)


def render_study(
    study: Study, results: Results, cache_root: Path | None = None, page_names: list[str] | None = None
) -> Document:
    """Render the study. With `cache_root`, figures whose inputs are unchanged are read from the cache."""
    presentation = Presentation.from_study(study)
    pages = render_pages(study.root / "templates", study, results, presentation, page_names=page_names)
    return render_figures(
        pages, results, presentation, cache_root and cache_root / _compute_figure_cache_key(study, results)
    )


def _compute_figure_cache_key(study: Study, results: Results) -> str:
    code_hash = hash_sources(collect_imported_sources(study.root.glob("scripts/*/present.py"), study.root))
    inputs = (code_hash, [result.compute_checksum() for result in results.values()], results.published)
    return "figures-" + hashlib.sha256(repr((inputs, version("matplotlib"))).encode()).hexdigest()[:16]
