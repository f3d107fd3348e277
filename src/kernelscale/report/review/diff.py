"""`make diff`: the changes in verdicts and results, as Markdown for a pull request."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from kernelscale.report.claims import get_natural_sort_key
from kernelscale.report.rendering.document import FIGURE_CACHE_DIRECTORY, Document, render_study
from kernelscale.report.results import Result
from kernelscale.report.review.compare import compare_results
from kernelscale.report.review.snapshot import Snapshot, read_snapshot
from kernelscale.report.study import Study
from kernelscale.utils.errors import UserError

# GitHub limits a comment to 65,536 characters.
MAX_ROW_COUNT, MAX_CELL_LENGTH = 50, 240
type Row = tuple[str, ...]
type ResultPairs = dict[str, tuple[Result, Result]]


def render_diff(study: Study, base: str, rerun_directory: Path | None = None) -> str:
    """Compare the working tree with `base`. Results in `rerun_directory` override those in results/."""
    base_snapshot, results = read_snapshot(study.root, base), study.read_results()
    if rerun_directory:
        if not (recomputed_results := study.read_results(rerun_directory)):
            raise UserError(
                f"{rerun_directory} contains no result of this study. `make reproduce` writes them."
            )
        results.update(recomputed_results)
    document = render_study(study, results, study.root / FIGURE_CACHE_DIRECTORY)
    result_pairs = {
        name: (base_snapshot.results[name], new_result)
        for name, new_result in results.items()
        if name in base_snapshot.results
    }

    verdict_rows = list(_diff_verdicts(study.root, base_snapshot, document))
    metric_rows = [
        (
            name,
            f"`{change.metric}{change.index}`",
            change.kind,
            change.old_text,
            change.new_text,
            change.magnitude_text,
        )
        for name, pair in result_pairs.items()
        for change in compare_results(*pair)
    ]
    experiment_rows = [(name, "added") for name in results if name not in result_pairs]
    experiment_rows += [(name, "removed") for name in base_snapshot.results if name not in result_pairs]
    stale_rows = [
        (name, reason)
        for name in study.experiments
        if (reason := study.get_stale_reason(name, results.get(name)))
    ]
    unchanged_count = sum(
        len(old_result.metrics | new_result.metrics) for old_result, new_result in result_pairs.values()
    ) - len(metric_rows)
    sections = [
        f"## Results, compared with `{base}`",
        f"**Changed verdicts: {len(verdict_rows)}. Metrics beyond their noise: {len(metric_rows)}.**",
        _format_table("Verdicts", ("Claim", "Old", "New", "Measured", "Passages"), verdict_rows),
        _format_table("Metrics", ("Experiment", "Metric", "Kind", "Old", "New", "Extent"), metric_rows),
        _format_table("Experiments", ("Experiment", "Change"), experiment_rows),
        _format_table("Not recomputed", ("Experiment", "Stale because"), stale_rows),
        _format_table("Figures", ("Change", "Figure"), list(_diff_figures(base_snapshot, document))),
        _format_table(
            "Parameters", ("Experiment", "Parameter", "Old", "New"), _diff_parameters(result_pairs)
        ),
        _format_table("Environment", ("What", "Old", "New", "Experiments"), _diff_environment(result_pairs)),
        f"Other metrics, unchanged or within their noise: {unchanged_count}.",
    ]
    return "\n\n".join(filter(None, sections))


def _diff_verdicts(root: Path, base_snapshot: Snapshot, document: Document) -> Iterator[Row]:
    passages = [passage for page in document.pages for passage in page.passages]
    # Reversed, so that the English passage takes precedence.
    new_passages = {passage.id: passage for passage in reversed(passages)}
    for claim_id in sorted(base_snapshot.verdicts.keys() | new_passages.keys(), key=get_natural_sort_key):
        old_verdict = base_snapshot.verdicts.get(claim_id, "absent")
        if claim_id not in new_passages:
            yield f"**{claim_id}**", old_verdict, "absent", "", ""
        elif (passage := new_passages[claim_id]).verdict != old_verdict:
            is_outdated = any(
                other_passage.id == claim_id and other_passage.expected != other_passage.verdict
                for other_passage in passages
            )
            locations = "**to rewrite:** " * is_outdated + ", ".join(_find_citations(root, claim_id))
            yield (
                f"**{claim_id}** {passage.statement}",
                old_verdict,
                f"**{passage.verdict}**",
                passage.measured,
                locations,
            )


def _find_citations(root: Path, claim_id: str) -> Iterator[str]:
    """Yield the file and line of the claim's first citation in each template."""
    citation_pattern = re.compile(rf"\b(claim|finding)\(\s*[\"']{re.escape(claim_id)}[\"']")
    for path in sorted(root.glob("templates/*/*.md")):
        text = path.read_text(encoding="utf-8")
        if match := citation_pattern.search(text):
            line = len(text[: match.end()].splitlines())
            yield f"`{path.relative_to(root).as_posix()}:{line}`"


def _diff_figures(base_snapshot: Snapshot, document: Document) -> Iterator[Row]:
    changes: dict[str, set[str]] = {"redrawn": set(), "added": set(), "removed": set()}
    for path in base_snapshot.files.keys() | document.files.keys():
        old_content, new_content = base_snapshot.files.get(path), document.files.get(path)
        if path.endswith(".svg") and old_content != new_content:
            change = "added" if old_content is None else "removed" if new_content is None else "redrawn"
            changes[change].add(PurePosixPath(path).stem)
    yield from ((change, name) for change, names in changes.items() for name in sorted(names))


def _diff_parameters(result_pairs: ResultPairs) -> list[Row]:
    """Changed values sort before added and removed parameters, since the table may be truncated."""
    rows = [
        (name, *change)
        for name, (old_result, new_result) in result_pairs.items()
        for change in _diff_mappings(old_result.parameters, new_result.parameters)
    ]
    return sorted(rows, key=lambda row: "absent" in row[2:])


def _diff_environment(result_pairs: ResultPairs) -> list[Row]:
    """Return one row per distinct change, with the affected experiments."""
    affected_experiments: dict[Row, list[str]] = {}
    for name, (old_result, new_result) in result_pairs.items():
        for change in _diff_mappings(_describe_environment(old_result), _describe_environment(new_result)):
            affected_experiments.setdefault(change, []).append(name)
    return [(*change, ", ".join(names)) for change, names in affected_experiments.items()]


def _describe_environment(result: Result) -> dict[str, Any]:
    provenance = result.provenance
    runtime = {
        "Python": provenance.python,
        "CPU": provenance.cpu,
        "threads": provenance.threads,
        "BLAS": provenance.blas,
    }
    data = {f"data {name}": fingerprint[:12] for name, fingerprint in provenance.data.items()}
    return {**runtime, **provenance.libraries, **data, "skipped cases": ", ".join(result.skipped) or "none"}


def _diff_mappings(old_mapping: Mapping[str, Any], new_mapping: Mapping[str, Any]) -> Iterator[Row]:
    for key in {**old_mapping, **new_mapping}:
        if (old_value := old_mapping.get(key, "absent")) != (new_value := new_mapping.get(key, "absent")):
            yield key, str(old_value), str(new_value)


def _format_table(title: str, header: Row, rows: list[Any]) -> str:
    if not rows:
        return ""
    lines = [header, ("---",) * len(header), *rows[:MAX_ROW_COUNT]]
    table = "\n".join(f"| {' | '.join(map(_format_cell, line))} |" for line in lines)
    footer = f"\n\nAnd {len(rows) - MAX_ROW_COUNT} more." if len(rows) > MAX_ROW_COUNT else ""
    return f"### {title}\n\n{table}{footer}"


def _format_cell(text: str) -> str:
    text = text if len(text) <= MAX_CELL_LENGTH else text[:MAX_CELL_LENGTH] + "…"
    return text.replace("|", r"\|").replace("\n", " ")
