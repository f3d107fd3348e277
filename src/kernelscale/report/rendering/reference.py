"""The manual's Reference page, from the signatures and docstrings of `kernelscale.__all__`."""

import re
import textwrap
from functools import cache
from pathlib import Path

import griffe

import kernelscale

SECTION_HEADER_PATTERN = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
SECTION_ENTRY_PATTERN = re.compile(r"^(\S.*)\n?((?: +.*\n?)*)", re.MULTILINE)


@cache
def render_reference_page() -> str:
    """Render the page by static analysis, because importing the solvers takes seconds."""
    search_paths = [Path(kernelscale.__file__).parents[1]]
    package = griffe.load("kernelscale", search_paths=search_paths, allow_inspection=False)
    blocks = ["# Reference\n\nThe docstrings of the names that `from kernelscale import …` provides."]
    for name in kernelscale.__all__:
        definition = package[name]
        blocks += [
            f"## {name}",
            f"```python\n{_format_signature(name, definition.parameters)}\n```",
            _convert_docstring(definition.docstring.value),
        ]
    return "\n\n".join(blocks) + "\n"


def _format_signature(name: str, parameters: griffe.Parameters) -> str:
    arguments: list[str] = []
    for parameter in parameters:
        if parameter.kind is griffe.ParameterKind.keyword_only and "*" not in arguments:
            arguments.append("*")
        if parameter.name != "self":
            arguments.append(parameter.name + ("" if parameter.required else f"={parameter.default}"))
    return textwrap.fill(f"{name}({', '.join(arguments)})", 72, subsequent_indent="    ")


def _convert_docstring(docstring: str) -> str:
    """Convert a NumPy-style docstring to Markdown, with one table per section."""
    summary, *sections = SECTION_HEADER_PATTERN.split(docstring)
    blocks = [summary.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        rows = [f"| {title} | |", "|---|---|"]
        for header, description in SECTION_ENTRY_PATTERN.findall(body):
            names, _, type_name = header.partition(" : ")
            text = " ".join([f"*{type_name}*<br>" if type_name else "", *description.split()])
            rows.append(f"| `{names}` | {text.replace('|', r'\|')} |")
        blocks.append("\n".join(rows))
    return "\n\n".join(blocks)
