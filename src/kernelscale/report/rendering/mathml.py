"""A Markdown extension that converts arithmatex's LaTeX to MathML, so that formulas need no JavaScript."""

import html
import re
from xml.etree import ElementTree

from markdown import Extension, Markdown
from markdown.postprocessors import Postprocessor
from math_core import LatexError, LatexToMathML

FORMULA_PATTERN = re.compile(r'<(span|div) class="arithmatex">\\([(\[])(.*?)\\[)\]]</\1>', re.DOTALL)
# The named entities that XML does not define.
HTML_ENTITY_PATTERN = re.compile(r"&(?!lt;|gt;|amp;|quot;)\w+;")
SUB_SUPERSCRIPT_TAGS = {
    "msub": ("sub",),
    "munder": ("sub",),
    "msup": ("sup",),
    "mover": ("sup",),
    "msubsup": ("sub", "sup"),
    "munderover": ("sub", "sup"),
}
RELATION_OPERATORS = frozenset("=≈≤≥<>∈")


def linearize_mathml(element: ElementTree.Element) -> str:
    """Return a formula as one line of HTML, using only the tags that the search index preserves."""
    child_texts = [linearize_mathml(child) for child in element]
    parenthesized_texts = [part if len(part) == 1 or part.isalnum() else f"({part})" for part in child_texts]
    match element.tag:
        case "mfrac":
            return f"({'/'.join(parenthesized_texts)})"
        case "msqrt":
            return f"√{parenthesized_texts[0]}" if len(child_texts) == 1 else f"√({''.join(child_texts)})"
        case "mtable":
            return "; ".join(child_texts)
        case "mspace":
            return " "
        case tag if tag in SUB_SUPERSCRIPT_TAGS:
            tagged_scripts = zip(SUB_SUPERSCRIPT_TAGS[tag], child_texts[1:], strict=True)
            return child_texts[0] + "".join(
                f"<{name}>{script_text}</{name}>" for name, script_text in tagged_scripts
            )
    text = html.escape(element.text or "", quote=False)
    return f" {text} " if element.text in RELATION_OPERATORS else text + "".join(child_texts)


class MathMLPostprocessor(Postprocessor):
    def run(self, text: str) -> str:
        converter = LatexToMathML()

        def convert_formula(match: re.Match[str]) -> str:
            latex = html.unescape(match[3])
            try:
                mathml = converter.convert_with_local_state(latex, displaystyle=match[2] == "[")
            except LatexError as error:
                raise ValueError(f"the formula ${latex.strip()}$ is invalid LaTeX: {error}") from None
            # The search indexer strips MathML tags, so 1/2 would become 12. It indexes `search_text` instead.
            mathml_tree = ElementTree.fromstring(
                HTML_ENTITY_PATTERN.sub(lambda entity: html.unescape(entity[0]), mathml)
            )
            search_text = f"<span hidden>{linearize_mathml(mathml_tree)}</span>"
            mathml = mathml.replace("<math", '<math data-search-exclude="true"', 1)
            return f'<{match[1]} class="formula">{mathml}{search_text}</{match[1]}>'

        return FORMULA_PATTERN.sub(convert_formula, text)


class MathMLExtension(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        md.postprocessors.register(MathMLPostprocessor(md), "mathml", 0)


def makeExtension() -> MathMLExtension:
    return MathMLExtension()
