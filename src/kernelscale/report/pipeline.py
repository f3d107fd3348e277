"""The steps after the experiments: render the study, build its site, and log warnings."""

import glob
import hashlib
import shutil
from pathlib import Path

from kernelscale.report.output import Files, Output, read_files
from kernelscale.report.progress import log_progress
from kernelscale.report.rendering.document import (
    FIGURE_CACHE_DIRECTORY,
    REPORT_DIRECTORY,
    Document,
    render_study,
)
from kernelscale.report.rendering.pdf import add_pdfs
from kernelscale.report.rendering.script_pages import render_script_pages
from kernelscale.report.rendering.site import build_shared_files, build_site, collect_site_inputs
from kernelscale.report.replications import resolve_stale_markers
from kernelscale.report.repository import find_repository_url, resolve_repository_url
from kernelscale.report.results import Results, read_result
from kernelscale.report.study import REPLICATIONS_DIRECTORY, Study
from kernelscale.utils.errors import UserError

# Holds a hash of the site and its inputs. The build is skipped while the hash matches.
SITE_STAMP_FILE = ".build/site"


def copy_results(study: Study, output: Output) -> None:
    """Copy the study's results to `output`, except those whose copy in `output` is up to date."""
    for name in study.experiments:
        source, destination = (root / "results" / f"{name}.json" for root in (study.root, output.root))
        if source.exists() and (
            not destination.exists() or study.get_stale_reason(name, read_result(destination))
        ):
            output.write({f"results/{name}.json": source.read_bytes()})


def publish_report(
    study: Study, output: Output, page_names: list[str] | None = None, with_pdfs: bool = False
) -> None:
    """Write docs/ and site/ from the results in `output`. `page_names` restricts the build to those pages."""
    for name in page_names or []:
        if not any(study.root.glob(f"templates/*/{glob.escape(name)}.md")):
            raise UserError(
                f"There is no page {name!r}. Pass a template name without its directory or extension."
            )
    results = study.read_results(output.root / "results")
    in_checkout = output.root == study.root
    document = render_study(
        study, results, study.root / FIGURE_CACHE_DIRECTORY if in_checkout else None, page_names
    )
    if page_names:
        output.write({f"{REPORT_DIRECTORY}/{name}": content for name, content in document.files.items()})
    else:
        output.replace_directory(REPORT_DIRECTORY, document.files)
    if in_checkout:
        _prune_figure_cache(study.root / FIGURE_CACHE_DIRECTORY)

    stale_reasons = {
        name: reason for name, result in results.items() if (reason := study.get_stale_reason(name, result))
    }
    report, shared_files = prepare_site_files(study, document, results, output.root / "results")
    site_inputs, stamp_file = (
        [page_names, *collect_site_inputs(study, report, shared_files, stale_reasons)],
        output.root / SITE_STAMP_FILE,
    )
    if (
        with_pdfs
        or not stamp_file.exists()
        or stamp_file.read_bytes() != _hash_site_state(site_inputs, output)
    ):
        site = build_site(study, report, shared_files, stale_reasons, strict=not page_names)
        output.replace_directory("site", add_pdfs(site) if with_pdfs else site)
        output.write({SITE_STAMP_FILE: _hash_site_state(site_inputs, output)})

    for name, reason in stale_reasons.items():
        log_progress(f"Warning: {name} is stale ({reason}), and the site says so. Run `make {name}`.")
    for page in document.pages:
        for line in page.false_condition_lines:
            log_progress(
                f"Warning: the condition at templates/{page.language}/{page.name}.md:{line} is false. "
                "The page shows a notice."
            )
        for passage in page.passages:
            if passage.verdict != passage.expected:
                log_progress(
                    f"Warning: {passage.id} is now '{passage.verdict}', but templates/{page.language}/"
                    f"{page.name}.md was written for '{passage.expected}'. The page shows a notice."
                )


def prepare_site_files(
    study: Study, document: Document, results: Results, results_directory: Path
) -> tuple[Files, Files]:
    """Return the `report` and `shared_files` arguments of `build_site`."""
    report = resolve_repository_url(document.files, find_repository_url(study.root))
    shared_files = build_shared_files(study, results_directory)
    shared_files |= render_script_pages(study, results, document.presentation)
    for machine, replication in results.replications.items():
        for name in (f"{REPLICATIONS_DIRECTORY}/{machine}/{experiment}.json" for experiment in replication):
            shared_files[name] = (study.root / name).read_bytes()
    return resolve_stale_markers(report, study, results), shared_files


def _hash_site_state(site_inputs: list[object], output: Output) -> bytes:
    return hashlib.sha256(repr((site_inputs, read_files(output.root / "site"))).encode()).hexdigest().encode()


def _prune_figure_cache(cache_directory: Path) -> None:
    for directory in sorted(cache_directory.glob("*"), key=lambda directory: directory.stat().st_mtime)[:-3]:
        shutil.rmtree(directory, ignore_errors=True)
