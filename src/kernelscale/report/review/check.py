"""`make check`: verify that code, results, prose and committed pages agree. Needs no data set."""

from collections.abc import Iterator
from pathlib import Path

import jinja2
from jinja2 import nodes

from kernelscale.report.bibliography import BIBLIOGRAPHY_FILE, read_bibliography
from kernelscale.report.output import read_files
from kernelscale.report.presentation import Presentation
from kernelscale.report.progress import log_progress
from kernelscale.report.rendering.document import (
    FIGURE_CACHE_DIRECTORY,
    REPORT_DIRECTORY,
    Document,
    render_study,
)
from kernelscale.report.rendering.locale import LANGUAGES
from kernelscale.report.rendering.pages import Page
from kernelscale.report.results import Results
from kernelscale.report.review.hardcoded_numbers import JINJA_ENVIRONMENT, find_hardcoded_numbers
from kernelscale.report.review.joined_experiments import find_undeclared_differences
from kernelscale.report.study import REPLICATIONS_DIRECTORY, Study, is_benchmark
from kernelscale.utils.errors import UserError


def find_problems(study: Study) -> list[str]:
    """Return one message per problem, naming the file, the cause and the fix."""
    problems = list(_check_templates(study.root))
    try:
        results = study.read_results()
        problems += _check_results(study, results)
        problems += _check_replications(study, results)
        document = render_study(study, results, study.root / FIGURE_CACHE_DIRECTORY)
    except UserError as error:
        return [*problems, str(error)]
    problems += [
        f"templates/: a page cites results.{name}, which is not an experiment. Correct the name."
        for name in sorted(results.missing - set(study.experiments))
    ]
    # A page with a missing result is not rendered, so its passages are unknown.
    if not results.missing:
        problems += _check_claim_coverage(document.presentation, document.pages)
        problems += _check_bibliography(study, document.pages)
    return [
        *problems,
        *_check_verdicts(document.pages),
        *_check_conditions(study, document.pages),
        *_check_joined_experiments(study, results, document),
        *_check_translations(document.pages),
        *_check_committed_pages(study, document),
    ]


def _check_results(study: Study, results: Results) -> Iterator[str]:
    for name in study.experiments:
        result = results.get(name)
        if reason := study.get_stale_reason(name, result):
            message = f"results/{name}.json: {reason}. Run `make {name}`, then `make report`."
            if is_benchmark(name) and result and not result.is_modified:
                log_progress(f"Warning: {message}")
            else:
                yield message
    for path in sorted(study.root.glob("results/*.json")):
        if path.stem not in study.experiments:
            yield f"results/{path.name}: there is no scripts/{path.stem}/run.py. Delete the result."


def _check_replications(study: Study, results: Results) -> Iterator[str]:
    for path in sorted(study.root.glob(f"{REPLICATIONS_DIRECTORY}/*/*.json")):
        relative_path = path.relative_to(study.root).as_posix()
        if path.stem not in study.experiments:
            yield f"{relative_path}: there is no scripts/{path.stem}/run.py. Delete the result."
        elif results.replications[path.parent.name][path.stem].is_modified:
            yield (
                f"{relative_path}: its checksum does not match its content. "
                "Restore it, or run `make replicate`."
            )


def _check_templates(root: Path) -> Iterator[str]:
    for path in sorted(root.glob("templates/**/*.md")):
        template_path = path.relative_to(root).as_posix()
        if path.parent.name in LANGUAGES:
            for language in LANGUAGES:
                if not (path.parents[1] / language / path.name).exists():
                    yield (
                        f"{template_path}: this page has no version in {language}/. "
                        "Write it, under the same name."
                    )
        try:
            for line, number in find_hardcoded_numbers(path.read_text(encoding="utf-8")):
                yield (
                    f"{template_path}:{line}: the number “{number}” is hard-coded. "
                    "Cite it from a result, a parameter or a published.toml."
                )
        except jinja2.TemplateSyntaxError as error:
            yield f"{template_path}:{error.lineno}: {error.message}"


def _check_claim_coverage(presentation: Presentation, pages: list[Page]) -> Iterator[str]:
    cited_claim_ids = {passage.id for page in pages for passage in page.passages}
    for claim_id, claim in presentation.claims.items():
        script = f"scripts/{presentation.declaring_experiments[claim]}/present.py"
        if not claim.criterion:
            yield f"{script}: claim {claim_id} has no criterion. State it in the function's docstring."
        if claim_id not in cited_claim_ids:
            yield f"{script}: claim {claim_id} has no passage. Write one in each language."


def _check_bibliography(study: Study, pages: list[Page]) -> Iterator[str]:
    cited_keys = {key for page in pages for key in page.references}
    for key in sorted(read_bibliography(study.root / "templates").keys() - cited_keys):
        yield f"templates/{BIBLIOGRAPHY_FILE}: no page cites {key}. Cite it, or delete the entry."


def _read_template(study: Study, page: Page) -> str:
    return (study.root / "templates" / page.language / f"{page.name}.md").read_text(encoding="utf-8")


def _check_conditions(study: Study, pages: list[Page]) -> Iterator[str]:
    conditions = {(page.language, page.name): _find_conditions(_read_template(study, page)) for page in pages}
    for page in pages:
        template_path, page_conditions = (
            f"templates/{page.language}/{page.name}.md",
            conditions[page.language, page.name],
        )
        for line in sorted(set(page.false_condition_lines)):
            yield (
                f"{template_path}:{line}: the results contradict this sentence. Rewrite it and its condition."
            )
        for language in LANGUAGES:
            other_conditions = conditions.get((language, page.name), page_conditions)
            for condition, lines in page_conditions.items():
                for line in lines[len(other_conditions.get(condition, [])) :]:
                    yield (
                        f"{template_path}:{line}: templates/{language}/{page.name}.md lacks this condition. "
                        "Write the same `require` in both."
                    )


def _find_conditions(template: str) -> dict[str, list[int]]:
    """Map the syntax tree of each `require` call to the lines on which it occurs."""
    conditions: dict[str, list[int]] = {}
    for call in JINJA_ENVIRONMENT.parse(template).find_all(nodes.Call):
        if isinstance(call.node, nodes.Name) and call.node.name == "require":
            conditions.setdefault(repr(call), []).append(call.lineno)
    return conditions


def _check_joined_experiments(study: Study, results: Results, document: Document) -> Iterator[str]:
    for page in document.pages:
        for difference in find_undeclared_differences(
            _read_template(study, page), results, document.presentation
        ):
            first_experiment, second_experiment = difference.experiments
            arguments = ", ".join(
                f'"{name}"' for name in (first_experiment, second_experiment, *difference.parameters)
            )
            yield (
                f"templates/{page.language}/{page.name}.md:{difference.line}: "
                f"{first_experiment} and {second_experiment} differ in "
                f"{', '.join(difference.parameters)}. Align them, or add {{{{ difference({arguments}) }}}}."
            )


def _check_verdicts(pages: list[Page]) -> Iterator[str]:
    for page in pages:
        for passage in page.passages:
            if passage.verdict != passage.expected:
                yield (
                    f"templates/{page.language}/{page.name}.md: {passage.id} was written for "
                    f"“{passage.expected}”, and the results give “{passage.verdict}”. "
                    "Rewrite the passage and declare the new verdict."
                )


def _check_translations(pages: list[Page]) -> Iterator[str]:
    citations = {(page.language, page.name): _get_citations(page) for page in pages}
    for (language, name), page_citations in citations.items():
        for other_language in LANGUAGES:
            if unmatched_citations := page_citations - citations.get((other_language, name), page_citations):
                yield (
                    f"templates/{language}/{name}.md: cites {', '.join(sorted(unmatched_citations))}, and "
                    f"templates/{other_language}/{name}.md does not. Cite the same in both."
                )


def _get_citations(page: Page) -> set[str]:
    return {
        *(f"claim {passage.id}" for passage in page.passages),
        *(f"figure {name}" for name in page.figures),
        *(f"reference {key}" for key in page.references),
        *(f"value {value:.12g}" for value in page.values),
    }


def _check_committed_pages(study: Study, document: Document) -> Iterator[str]:
    # Git may have checked the files out with either line ending.
    committed_files = {
        name: content.replace(b"\r\n", b"\n")
        for name, content in read_files(study.root / REPORT_DIRECTORY).items()
    }
    for name in sorted(committed_files.keys() | document.files.keys()):
        if committed_files.get(name) != document.files.get(name):
            state = "differs from a new render" if name in committed_files else "is missing"
            yield f"{REPORT_DIRECTORY}/{name}: {state}. Run `make report` and commit {REPORT_DIRECTORY}/."
