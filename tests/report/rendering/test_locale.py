import html

import pytest
from markdown import markdown

from kernelscale.report.rendering.locale import (
    FORMAT_FILTERS,
    NumberFormatter,
    apply_typography,
    escape_markdown,
)


def expand_spaces(text):
    """Replace ~ in `text` with a no-break space (U+00A0), and _ with a narrow one (U+202F)."""
    return text.replace("~", "\u00a0").replace("_", "\u202f")


@pytest.mark.parametrize(
    ("filter_name", "arguments", "expected_english", "expected_french"),
    [
        ("num", (0.98, 3), "0.980", "0,980"),
        ("num", (-49990,), "−49,990", "−49_990"),
        ("num", (-0.0001, 2), "0.00", "0,00"),
        ("num", (float("nan"),), "–", "–"),
        ("sig", (0.0996, 2), "0.10", "0,10"),
        ("sig", (1234, 2), "1,200", "1_200"),
        ("sci", (2.5e-15, 2), "2.5~×~10⁻¹⁵", "2,5~×~10⁻¹⁵"),
        ("plain", (1e-6,), "10⁻⁶", "10⁻⁶"),
        ("plain", (0.25,), "0.25", "0,25"),
        ("pct", (0.98,), "98.0%", "98,0_%"),
        ("times", (8.26,), "8.3×", "8,3×"),
        ("duration", (0.0123,), "12~ms", "12~ms"),
        ("size", (2.5e9,), "2.5~GB", "2,5~Go"),
    ],
)
def test_numbers_are_localized(filter_name, arguments, expected_english, expected_french):
    method_name = FORMAT_FILTERS[filter_name]
    formatted_texts = [
        getattr(NumberFormatter(language), method_name)(*arguments) for language in ("en", "fr")
    ]
    assert formatted_texts == [expand_spaces(expected_english), expand_spaces(expected_french)]


def test_french_punctuation_uses_no_break_spaces():
    assert apply_typography("L'idée : « oui » ; non ?", "fr") == expand_spaces("L’idée~: «~oui~»_; non_?")


@pytest.mark.parametrize("text", ["`a ? 'b' : c`", "$f'(x) ; y$", "| :-- |", '!!! note "Titre"', "a ![b](c)"])
def test_typography_skips_verbatim_text(text):
    assert apply_typography(text, "fr") == text


@pytest.mark.parametrize("text", ["<script>", "{{ x }}", "a|b", "$x$", "*a* _b_ [c](d) `e` &amp; l'f"])
def test_escaped_text_renders_verbatim(text):
    page = markdown(apply_typography(escape_markdown(text), "fr"))
    assert page.count("<") == 2
    assert html.unescape(page) == f"<p>{text}</p>"


@pytest.mark.parametrize(
    ("filter_name", "low", "high", "options", "expected"),
    [
        ("times", 1.96, 2.04, (), (3,)),
        ("times", 1.5, 2.5, (), (2,)),
        ("num", 0.98001, 0.98004, (3,), (5,)),
        ("num", 1.0, 1.0, (2,), (2,)),
        ("plain", 1.0, 2.0, (), ()),
    ],
)
def test_precision_distinguishes_interval_bounds(filter_name, low, high, options, expected):
    assert NumberFormatter("en").choose_precision(filter_name, low, high, *options) == expected
