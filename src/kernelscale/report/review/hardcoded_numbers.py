"""Find hard-coded numbers in a template, which should cite a result instead.

Years and integers up to ten are allowed unless a unit follows, as is any integer in a formula.
Code, link targets and identifiers such as float64 or A16b are ignored.
"""

import re
from collections.abc import Iterator

import jinja2
from jinja2 import nodes

SPACE_REGEX = r"[ \u00a0\u202f]"
UNIT_REGEX = (
    rf"{SPACE_REGEX}*(?:%|×(?!{SPACE_REGEX}*[\d\0])"
    r"|(?:x|k|[mµ]?s|min|h|[kMG]i?[Bo]|times|fois|percent|per cent|pour cent"
    r"|(?:milli|micro)?seconde?s?|minutes?|hours?|heures?)(?![\w'’]))"
)
NUMBER_PATTERN = re.compile(
    rf"(?<![\w.])(?<![A-Z]-)(?P<digits>\.?\d+(?:[.,]\d+|{SPACE_REGEX}\d{{3}}\b|[eE][-+]?\d+|[⁻⁰¹²³⁴-⁹]+)*)(?P<unit>{UNIT_REGEX})?"
)
FORMULA_NUMBER_PATTERN = re.compile(r"\d+(?:\.|\{,\})\d+|\d+(?:\\[,; ]| )*\\%")
FORMULA_PATTERN = re.compile(r"\$\$.*?\$\$|\$[^$\n]+\$", re.DOTALL)
IGNORED_MARKUP_PATTERN = re.compile(
    r"""(?s:```.*?```|<!--.*?-->) | `[^`\n]*`              # code and comments
    | \]\([^)\s]* | https?://\S+ | \[\^[^]]*\] | &\#\w+;   # link targets, footnote labels, entities
    | \b(?!alt=|title=)[\w-]+="[^"\n]*" | \{\ ?[:\#.][^}\n]*\}  # attributes
    | ^order:.* | ^\ *\d{1,2}\.\                           # a page's order, an item of a list
    """,
    re.VERBOSE | re.MULTILINE,
)
# A constant under one of these filters is shown with a unit.
UNIT_FILTERS = {"pct", "times", "duration", "size"}
JINJA_ENVIRONMENT = jinja2.Environment(comment_start_string="{##", comment_end_string="##}")


def find_hardcoded_numbers(template: str) -> list[tuple[int, str]]:
    """Return (line, text) for each hard-coded number. Raises `jinja2.TemplateSyntaxError`."""
    text = "".join(
        value if kind == "data" else _mask_text(value)
        for _, kind, value in JINJA_ENVIRONMENT.lex(_remove_whitespace_control(template))
    )
    return sorted([*_find_in_text(text), *_find_in_expression(JINJA_ENVIRONMENT.parse(template))])


def _remove_whitespace_control(template: str) -> str:
    """Preserve line numbers: Jinja's lexer strips the newlines next to a tag with a minus sign."""
    return re.sub(r"(?<=\{[{%])-|-(?=[%}]\})", "", template)


def _mask_text(text: str) -> str:
    return re.sub(r"[^\n]", "\0", text)


def _find_in_text(text: str, first_line: int = 1) -> Iterator[tuple[int, str]]:
    text = IGNORED_MARKUP_PATTERN.sub(lambda match: _mask_text(match[0]), text)
    math_matches = (
        FORMULA_NUMBER_PATTERN.finditer(text, *formula.span()) for formula in FORMULA_PATTERN.finditer(text)
    )
    matches = [match for formula in math_matches for match in formula]
    for match in NUMBER_PATTERN.finditer(FORMULA_PATTERN.sub(lambda formula: _mask_text(formula[0]), text)):
        if match["unit"] or not _is_allowed_literal(match["digits"]):
            matches.append(match)
    yield from ((first_line + text.count("\n", 0, match.start()), match[0]) for match in matches)


def _is_allowed_literal(digits: str) -> bool:
    return digits.isdecimal() and (int(digits) <= 10 or 1900 <= int(digits) < 2100)


def _find_in_expression(node: nodes.Node) -> Iterator[tuple[int, str]]:
    """Yield the constants that can be output, excluding those that index, test or format a value."""
    children = list(node.iter_child_nodes())
    match node:
        case nodes.Const(value=str(text)) if not re.fullmatch(r"[A-Za-z]\S*", text):
            yield from _find_in_text(text, node.lineno)
        case nodes.Const(value=int() | float() as number) if not isinstance(number, bool):
            if not _is_allowed_literal(str(number)):
                yield node.lineno, str(number)
        case nodes.Filter(node=nodes.Const(value=number)) if node.name in UNIT_FILTERS:
            yield node.lineno, str(number)
            return
        case nodes.Filter() if node.name not in ("default", "format"):
            children = [node.node] if node.node else []
        case nodes.Getitem() | nodes.Call(node=nodes.Getattr()):
            children = [node.node]
        case nodes.Compare() | nodes.Test() | nodes.Call(node=nodes.Name(name="require")):
            return
        case nodes.Mul() | nodes.Div() | nodes.FloorDiv():
            if not all(isinstance(child, nodes.Const) for child in children):
                children = [child for child in children if not _is_unit_conversion(child)]
            elif isinstance(node, nodes.Div):
                yield node.lineno, "/".join(str(child.as_const()) for child in (node.left, node.right))
                return
    for child in children:
        yield from _find_in_expression(child)


def _is_unit_conversion(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Const) and node.value in (60, 100, 1e3, 1e6, 1e9)
