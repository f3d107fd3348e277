"""Render one language's templates as Markdown, recording what each page cites."""

import importlib
import inspect
import re
import tomllib
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import yaml

from kernelscale.report.bibliography import BIBLIOGRAPHY_FILE, Reference, read_bibliography
from kernelscale.report.claims import MIN_SPEEDUP, Verdict, check_faster, get_natural_sort_key
from kernelscale.report.estimates import CONFIDENCE_LEVEL, Estimate
from kernelscale.report.presentation import Presentation
from kernelscale.report.rendering.locale import (
    FORMAT_FILTERS,
    NBSP,
    NumberFormatter,
    apply_typography,
    escape_markdown,
)
from kernelscale.report.replications import ReplicatedVerdict, evaluate_replications
from kernelscale.report.repository import URL_PLACEHOLDER
from kernelscale.report.results import MissingResult, Results
from kernelscale.report.tracing import trace_reads
from kernelscale.utils.errors import UserError


@dataclass(frozen=True)
class Passage:
    """A page's text about one claim. `expected` is the verdict that the text was written for."""

    id: str
    page: str
    verdict: Verdict
    expected: Verdict
    statement: str
    documented: str
    measured: str
    body: str
    # The passage's `criterion:` line, in the page's language, and the docstring that it overrides.
    criterion: str
    english_criterion: str
    # The directory whose present.py declares the claim, and the experiments that the claim reads.
    declaring_experiment: str
    experiments: list[str]
    replications: list[ReplicatedVerdict]
    is_in_conclusions: bool

    @property
    def is_replicated(self) -> bool:
        return any(replication.verdict for replication in self.replications)

    @property
    def depends_on_machine(self) -> bool:
        return any(replication.verdict not in (None, self.verdict) for replication in self.replications)


@dataclass
class Page:
    name: str
    language: str
    markdown: str = ""
    passages: list[Passage] = field(default_factory=list)
    figures: list[str] = field(default_factory=list)
    values: set[float] = field(default_factory=set)
    references: set[str] = field(default_factory=set)
    # The template lines of the `require` calls whose condition is false.
    false_condition_lines: list[int] = field(default_factory=list)


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    match = re.match(r"---\n(.*?\n)---\n", text, re.DOTALL)
    return (yaml.safe_load(match[1]), text[match.end() :]) if match else ({}, text)


def _read_front_matter(template: Path) -> dict[str, Any]:
    try:
        front_matter = split_front_matter(template.read_text(encoding="utf-8"))[0]
    except yaml.YAMLError as error:
        raise UserError(
            f"{template}: the front matter is not YAML. Quote a title that has a colon."
        ) from error
    if (
        not isinstance(front_matter, dict)
        or "title" not in front_matter
        or not isinstance(front_matter.get("order"), int | float)
    ):
        raise UserError(f"{template} needs front matter with a title and an order.")
    return front_matter


def read_translations(shared_directory: Path, language: str) -> dict[str, Any]:
    """Read the translated strings that the macros and the site use."""
    return tomllib.loads((shared_directory / "translations.toml").read_text(encoding="utf-8"))[language]


def get_source_code(module: str, *names: str) -> str:
    """Return the source code of `module`, or of its definitions in `names`."""
    imported_module = importlib.import_module(module)
    definitions = [getattr(imported_module, name) for name in names] or [imported_module]
    return "\n\n".join(map(inspect.getsource, definitions)).strip()


def _get_template_line(template_name: str) -> int:
    """Return the line of `template_name` that is being rendered, from the call stack."""
    for frame, line in traceback.walk_stack(inspect.currentframe()):
        template = frame.f_globals.get("__jinja_template__")
        if template and template.name == template_name:
            return template.get_corresponding_lineno(line)
    return 0


class Renderer:
    """Renders the templates of one language.

    `templates_directory` contains en/ and fr/, `shared_directory` contains macros.md and translations.toml,
    and `context` adds template variables.
    """

    def __init__(
        self,
        templates_directory: Path,
        shared_directory: Path,
        language: str,
        results: Results,
        presentation: Presentation,
        context: dict[str, Any] | None = None,
    ) -> None:
        self.template_directory, self.language = templates_directory / language, language
        self.results, self.presentation = results, presentation
        self.number_formatter = NumberFormatter(language)
        self.pages: list[Page] = []
        self.page_orders: dict[str, float] = {}
        self.bibliography = read_bibliography(shared_directory)
        self.environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader([self.template_directory, shared_directory]),
            undefined=jinja2.StrictUndefined,
            finalize=self._finalize_value,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            # Jinja's default {# conflicts with Markdown's anchor syntax.
            comment_start_string="{##",
            comment_end_string="##}",
        )
        self.environment.filters |= {name: self._create_format_filter(name) for name in FORMAT_FILTERS}
        self.environment.filters |= {"interval": self._format_interval, "literal": escape_markdown}
        self.environment.globals |= {
            "results": results,
            "published": results.published,
            "translations": read_translations(shared_directory, language),
            "derived": lambda name: self._get_declaration(presentation.values, name).derive(results),
            "finding": lambda id: self._get_declaration(presentation.claims, id).evaluate(results),
            "source": get_source_code,
            "verdicts": list(Verdict),
            "faster_threshold": MIN_SPEEDUP,
            "confidence": CONFIDENCE_LEVEL,
            "passages": self._get_passages,
            "register_passage": self._register_passage,
            "register_figure": self._register_figure,
            "register_condition": self._register_condition,
            "register_citation": self._register_citation,
            "is_faster": lambda seconds, than: check_faster(seconds, than) == Verdict.HOLDS,
            "bibliography": self.bibliography,
            "repository_url": URL_PLACEHOLDER,
            **(context or {}),
        }
        macros = self.environment.get_template("macros.md").module
        self.environment.globals |= {
            name: item for name, item in vars(macros).items() if not name.startswith("_")
        }

    def render(self, page_names: list[str] | None = None) -> list[Page]:
        """Pages are rendered in their `order`, so a page can list the passages of preceding pages."""
        front_matters = {
            path: _read_front_matter(path) for path in sorted(self.template_directory.glob("*.md"))
        }
        self.page_orders = {path.stem: front_matter["order"] for path, front_matter in front_matters.items()}
        for path in sorted(front_matters, key=lambda path: front_matters[path]["order"]):
            if not page_names or path.stem in page_names:
                self._render_page(path, front_matters[path])
        return self.pages

    def _render_page(self, path: Path, front_matter: dict[str, Any]) -> None:
        self.pages.append(Page(path.stem, self.language))
        self.results.accessed.clear()
        try:
            body = split_front_matter(self.environment.get_template(path.name).render())[1]
        except MissingResult as missing_result:
            self.pages[-1] = Page(path.stem, self.language)
            body = self.environment.from_string("{{ not_run(title, name) }}").render(
                front_matter, name=str(missing_result)
            )
        except (jinja2.TemplateError, UserError) as error:
            line_numbers = [
                frame.lineno
                for frame in traceback.extract_tb(error.__traceback__)
                if frame.filename == str(path)
            ]
            raise UserError(f"{path}, line {line_numbers[-1] if line_numbers else '?'}: {error}") from error
        titles: dict[str, str] = {
            key: apply_typography(str(front_matter[key]), self.language)
            for key in ("title", "part")
            if key in front_matter
        }
        front_matter = {**front_matter, **titles, "experiments": sorted(self.results.accessed)}
        body = re.sub(r"\n{3,}(?! )", "\n\n", apply_typography(body, self.language)).strip()
        self.pages[-1].markdown = (
            f"---\n# Generated from templates/{self.language}/{path.name}. Edit that, not this file.\n"
            f"{yaml.safe_dump(front_matter, allow_unicode=True, default_flow_style=None)}---\n\n{body}\n"
        )

    def _get_declaration(self, registry: dict[str, Any], name: str) -> Any:
        if name not in registry:
            raise UserError(f"no present.py declares {name!r}.")
        return registry[name]

    def _get_passages(self) -> list[Passage]:
        passages = [passage for page in self.pages for passage in page.passages]
        return sorted(passages, key=lambda passage: get_natural_sort_key(passage.id))

    def _register_passage(self, id: str, expected: str, render_body: Callable[[Any], str]) -> Passage:
        claim = self._get_declaration(self.presentation.claims, id)
        trace = trace_reads(claim.evaluate, self.results)
        finding, page = trace.value, self.pages[-1]
        header, _, body = render_body(finding.evidence).strip().partition("\n\n")
        fields = dict(re.findall(r"^(says|documented|ours|criterion): (.*)$", header, re.MULTILINE))
        if expected not in list(Verdict) or not {"says", "ours"} <= fields.keys():
            raise UserError(
                f"claim {id} needs a verdict ({', '.join(Verdict)}), a 'says:' line and an 'ours:' line."
            )
        passage = Passage(
            id,
            page.name,
            finding.verdict,
            Verdict(expected),
            statement=fields["says"],
            documented=fields.get("documented", ""),
            measured=fields["ours"],
            body=body,
            criterion=fields.get("criterion", ""),
            english_criterion=claim.criterion,
            declaring_experiment=self.presentation.declaring_experiments[claim],
            experiments=trace.experiments,
            replications=evaluate_replications(claim, self.results) if trace.reads_timing else [],
            is_in_conclusions=self.page_orders[page.name] < self.page_orders.get("conclusions", -np.inf),
        )
        page.passages.append(passage)
        return passage

    def _register_figure(self, name: str) -> str:
        """Record that the current page cites figure `name`, and return the figure's experiment."""
        declaring_experiment = self.presentation.declaring_experiments[
            self._get_declaration(self.presentation.figures, name)
        ]
        self.pages[-1].figures.append(name)
        return self.results[declaring_experiment].experiment

    def _register_condition(self, condition: Any) -> bool:
        """Return whether every element of `condition` is true, and record the template line if not."""
        truth_values = np.asarray(condition == Verdict.HOLDS if isinstance(condition, Verdict) else condition)
        if truth_values.dtype != bool or not truth_values.size:
            raise UserError(f"require() takes a boolean, a boolean array or a verdict, got {condition!r}.")
        if not truth_values.all():
            self.pages[-1].false_condition_lines.append(_get_template_line(f"{self.pages[-1].name}.md"))
        return bool(truth_values.all())

    def _register_citation(self, key: str) -> Reference:
        if key not in self.bibliography:
            raise UserError(f"templates/{BIBLIOGRAPHY_FILE} has no entry {key!r}.")
        self.pages[-1].references.add(key)
        return self.bibliography[key]

    def _create_format_filter(self, filter_name: str) -> Callable[..., str]:
        def format_and_register(value: Any, *options: int) -> str:
            number = float(value.value if isinstance(value, Estimate) else value)
            if np.isfinite(number):
                self.pages[-1].values.add(number)
            return getattr(self.number_formatter, FORMAT_FILTERS[filter_name])(number, *options)

        return format_and_register

    def _format_interval(self, estimate: Estimate, filter_name: str, *options: int) -> str:
        """Format the value, followed by its interval in brackets if it is finite."""
        options = self.number_formatter.choose_precision(
            filter_name, float(estimate.low), float(estimate.high), *options
        )
        value, low, high = (
            self._create_format_filter(filter_name)(bound, *options)
            for bound in (estimate, estimate.low, estimate.high)
        )
        separator = " ;" if self.language == "fr" else ","
        return f"{value} [{low}{separator}{NBSP}{high}]" if np.isfinite(estimate.low) else value

    def _finalize_value(self, value: Any) -> Any:
        """Localize and register a number that is output without a filter."""
        is_number = isinstance(value, int | float | np.number | Estimate) and not isinstance(value, bool)
        is_number |= isinstance(value, np.ndarray) and value.ndim == 0 and value.dtype.kind in "iuf"
        return self._create_format_filter("plain")(value) if is_number else value
