"""Build the site: stage each language as an MkDocs project, and build both concurrently."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from kernelscale.report.output import Files, Output, read_files
from kernelscale.report.rendering.locale import LANGUAGES
from kernelscale.report.rendering.pages import read_translations, split_front_matter
from kernelscale.report.rendering.reference import render_reference_page
from kernelscale.report.rendering.search import adapt_search
from kernelscale.report.rendering.single_page import (
    SINGLE_PAGE,
    assemble_single_page,
    render_single_page_stub,
)
from kernelscale.report.study import Study
from kernelscale.utils.errors import UserError

CONFIG_FILES = {"en": "mkdocs.yml", "fr": "mkdocs.fr.yml"}
# The Python module that builds a staged project. Zensical reads the same files.
BUILDER_MODULE = "mkdocs"
BUILD_SOURCE_FILES = ("site.py", "mathml.py", "search.py", "single_page.py")
# Tracebacks and INFO lines, which are removed from a failed build's output.
IGNORED_OUTPUT_PATTERN = re.compile(r"^Traceback .*\n(?: .*\n)+|^INFO .*\n(?: .*\n)*", re.MULTILINE)


def build_shared_files(study: Study, results_directory: Path) -> Files:
    """Return the files shared by both languages: the manual and the results."""
    files = {f"manual/{name}": content for name, content in read_files(study.root / "docs/manual").items()}
    files["manual/reference.md"] = render_reference_page().encode()
    for name in study.experiments:
        if (result_path := results_directory / f"{name}.json").exists():
            files[f"results/{name}.json"] = result_path.read_bytes()
    return files


def collect_site_inputs(
    study: Study, report: Files, shared_files: Files, stale_experiment_names: Collection[str]
) -> list[object]:
    """Return every input of `build_site`, for use as a cache key."""
    config_contents = [
        (study.root / name).read_bytes() for name in (*CONFIG_FILES.values(), "templates/translations.toml")
    ]
    build_sources = [Path(__file__).with_name(name).read_bytes() for name in BUILD_SOURCE_FILES]
    tool_versions = [version(name) for name in (BUILDER_MODULE, "mkdocs-material", "math-core")]
    theme = read_files(study.root / "templates/theme")
    return [
        report,
        shared_files,
        sorted(stale_experiment_names),
        theme,
        config_contents,
        build_sources,
        tool_versions,
        os.environ.get("SITE_URL"),
    ]


def build_site(
    study: Study,
    report: Files,
    shared_files: Files,
    stale_experiment_names: Collection[str] = (),
    builder: str = BUILDER_MODULE,
    strict: bool = True,
) -> Files:
    """Return the site's files: English at the root, French under fr/.

    `report` contains en/ and fr/; `shared_files` is added to both. Pages that cite an experiment in
    `stale_experiment_names` display a notice.
    """
    with (
        tempfile.TemporaryDirectory(prefix="kernelscale-") as temporary_directory,
        ThreadPoolExecutor() as pool,
    ):

        def build_language_site(language: str) -> Files:
            project_directory = Path(temporary_directory, language)
            translations = read_translations(study.root / "templates", language)
            chapters = _stage_project(
                study, project_directory, language, report, shared_files, stale_experiment_names
            )
            command = [sys.executable, "-m", builder, "build", "-f", "site.yml", *["--strict"] * strict]
            environment = {**os.environ, "NO_MKDOCS_2_WARNING": "1"}
            process = subprocess.run(
                command, cwd=project_directory, env=environment, capture_output=True, text=True
            )
            if process.returncode:
                error_output = IGNORED_OUTPUT_PATTERN.sub("", process.stdout + process.stderr).strip()
                raise UserError(f"The site ({language}) failed to build:\n{error_output[-3000:]}")
            site = read_files(project_directory / "site")
            if len(chapters) > 1:
                site[f"{SINGLE_PAGE}.html"] = assemble_single_page(site, chapters, translations["contents"])
            # Zensical has its own search engine.
            return site | adapt_search(site, language) if builder == BUILDER_MODULE else site

        english_site, french_site = pool.map(build_language_site, LANGUAGES)
    return english_site | {f"fr/{name}": content for name, content in french_site.items()}


def _stage_project(
    study: Study,
    project_directory: Path,
    language: str,
    report: Files,
    shared_files: Files,
    stale_experiment_names: Collection[str],
) -> dict[str, dict[str, Any]]:
    """Write the MkDocs project, and return each chapter's front matter by page name, in reading order."""
    translations = read_translations(study.root / "templates", language)
    language_files = {
        name[3:]: content for name, content in report.items() if name.startswith(f"{language}/")
    }
    front_matters = {}
    for name in [name for name in language_files if name.endswith(".md")]:
        front_matters[name], body = split_front_matter(language_files[name].decode())
        # Added at staging, not in docs/, so that editing a solver does not change the committed pages.
        if stale_experiments := sorted(set(front_matters[name]["experiments"]) & set(stale_experiment_names)):
            title, _, remaining_body = body.lstrip().partition("\n")
            stale_notice = translations["stale"].format(
                ", ".join(f"`{experiment}`" for experiment in stale_experiments)
            )
            language_files[name] = (
                f"---\n{yaml.safe_dump(front_matters[name])}---\n{title}\n\n{stale_notice}\n{remaining_body}".encode()
            )
    Output(project_directory / "docs").write(language_files | shared_files)

    shutil.copytree(study.root / "templates/theme", project_directory / "templates/theme")
    for config_file in CONFIG_FILES.values():
        shutil.copy(study.root / config_file, project_directory)
    chapters = {
        name.removesuffix(".md"): front_matter
        for name, front_matter in sorted(front_matters.items(), key=lambda item: item[1]["order"])
    }
    navigation = _build_navigation(chapters)
    if len(chapters) > 1:
        title = next(iter(chapters.values()))["title"]
        (project_directory / f"docs/{SINGLE_PAGE}.md").write_bytes(
            render_single_page_stub(title, translations)
        )
        navigation.append({translations["single_page"]: f"{SINGLE_PAGE}.md"})
    if manual_pages := [name for name in shared_files if name.startswith("manual/") and name.endswith(".md")]:
        navigation.append(
            {translations["manual"]: sorted(manual_pages, key=lambda name: name != "manual/index.md")}
        )
    settings = {"INHERIT": CONFIG_FILES[language], "docs_dir": "docs", "site_dir": "site", "nav": navigation}
    if site_url := os.environ.get("SITE_URL"):
        settings["site_url"] = site_url.rstrip("/") + ("/" if language == "en" else f"/{language}/")
    (project_directory / "site.yml").write_text(yaml.safe_dump(settings), encoding="utf-8")
    return chapters


def _build_navigation(chapters: dict[str, dict[str, Any]]) -> list[Any]:
    """Group the chapters by `part`."""
    navigation: list[Any] = []
    parts: dict[str, list[Any]] = {}
    for name, front_matter in chapters.items():
        if (part := front_matter.get("part")) and part not in parts:
            navigation.append({part: parts.setdefault(part, [])})
        (parts[part] if part else navigation).append({front_matter["title"]: f"{name}.md"})
    return navigation
