"""The pages that list each experiment's source code, with the shared modules that it imports."""

from pathlib import Path

from kernelscale.report.code_hash import collect_imported_sources, read_sources
from kernelscale.report.output import Files
from kernelscale.report.presentation import Presentation
from kernelscale.report.results import Results
from kernelscale.report.study import Study

FRONT_MATTER = "---\nsearch:\n  exclude: true\n---\n\n"
CRITERIA_PAGE = "shared-criteria.md"
CRITERIA_SOURCES = ("kernelscale/report/claims.py", "kernelscale/report/estimates.py")


def render_script_pages(study: Study, results: Results, presentation: Presentation) -> Files:
    """Return scripts/NAME.md for each directory with a run.py or a present.py."""
    scripts = [*study.root.glob("scripts/*/run.py"), *study.root.glob("scripts/*/present.py")]
    pages = {
        f"{directory.name}.md": _render_script_page(study, directory, results, presentation)
        for directory in sorted({script.parent for script in scripts})
    }
    pages[CRITERIA_PAGE] = "# Shared criteria and estimates\n\n" + "\n".join(
        f"## `{name}`\n\n{_format_listing(source.decode())}"
        for name, source in read_sources(study.root, CRITERIA_SOURCES).items()
    )
    return {f"scripts/{name}": (FRONT_MATTER + page).encode() for name, page in pages.items()}


def _render_script_page(study: Study, directory: Path, results: Results, presentation: Presentation) -> str:
    experiment_scripts = sorted(directory.glob("*.py"), reverse=True)
    sections = [f"# `scripts/{directory.name}`\n"]
    for script in experiment_scripts:
        sections.append(f"## {script.name}\n\n{_format_script(script, presentation)}")
    shared_source_names = set(collect_imported_sources(experiment_scripts, study.root, "scripts/"))
    # The recorded sources add the modules that are imported dynamically, such as the peers.
    if result := results.get(directory.name):
        shared_source_names |= {name for name in result.provenance.sources if name.startswith("scripts/")}
    shared_source_names -= {script.relative_to(study.root).as_posix() for script in experiment_scripts}
    for name, source in read_sources(study.root, sorted(shared_source_names)).items():
        if name.endswith(".py"):
            sections.append(f"## `{name}`\n\n{_format_listing(source.decode())}")
    sections.append(f"The functions that turn intervals into verdicts are on [one page]({CRITERIA_PAGE}).\n")
    return "\n".join(sections)


def _format_script(script: Path, presentation: Presentation) -> str:
    """Format the listing, split at each claim that `script` declares so that the claim has an anchor."""
    claim_ids_by_line: dict[int, list[str]] = {0: []}
    for claim in presentation.claims.values():
        if script.name == "present.py" and presentation.declaring_experiments[claim] == script.parent.name:
            code = claim.evaluate.__code__
            line_index = code.co_firstlineno - 1 if code.co_filename == str(script) else 0
            claim_ids_by_line.setdefault(line_index, []).append(claim.id)
    lines, start_indices = script.read_text(encoding="utf-8").split("\n"), sorted(claim_ids_by_line)
    return "\n".join(
        "".join(f"### {claim_id} {{#{claim_id}}}\n\n" for claim_id in claim_ids_by_line[start])
        + _format_listing("\n".join(lines[start:end]))
        for start, end in zip(start_indices, [*start_indices[1:], len(lines)], strict=True)
    )


def _format_listing(source: str) -> str:
    return f"````python\n{source.rstrip()}\n````\n"
