import pytest

from kernelscale.report.review.hardcoded_numbers import find_hardcoded_numbers


@pytest.mark.parametrize(
    "text",
    [
        "In 1998, 3 rules and 10 seeds; see A16b, float64, SHA-256 and the 2D case.",
        "[a paper](https://doi.org/10.1145/1961189) and <https://example.org/12.5>, `tol=0.001`",
        "```python\nSVC(C=12.5)\n```",
        r"$\max(0,1-y)^{24}$ and $$\frac{1}{128}$$",
        "---\ntitle: A page\norder: 29\n---\n## Title {#part-12}\n\n11. An item[^12]",
        "<td colspan=\"12\">&#160;</td> a 2 × 2 matrix, à l'étape 2 s'arrête",
        '{{ r["fit/500"][12] | num(12) }} {{ p.sizes.index(500) }} {{ 1 - e.x }} {{ 100 * e.x }}',
        "{% if e.gap < 0.001 %}small{% endif %} {## 0.98 ##} {{ e.n }} % and {{ e.gain }}×",
        '{% call(e) claim("A16b", "holds") %}says: A claim.{% endcall %}',
    ],
)
def test_allowed_literals_are_not_reported(text):
    assert find_hardcoded_numbers(text) == []


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("The accuracy is 0.98.", "0.98"),
        ("L'exactitude vaut 0,98.", "0,98"),
        ("Only 11 rows", "11"),
        ("Sur 2 000 exemples", "2 000"),
        ("On 2,000 rows", "2,000"),
        ("A rank-20 matrix", "20"),
        ("About .5 of them", ".5"),
        ("Below 1e-6", "1e-6"),
        ("Below 10⁻⁶", "10⁻⁶"),
        ("It gains 2%", "2%"),
        ("Il gagne 2\u202f%", "2\u202f%"),
        ("It takes 3 s.", "3 s"),
        ("It takes 2000 ms", "2000 ms"),
        ("It is 8× faster", "8×"),
        ("8 fois plus vite", "8 fois"),
        ("$a = 0.98$", "0.98"),
        ("$a = 0{,}98$", "0{,}98"),
        (r"$a = 5\,\%$", r"5\,\%"),
        ("{{ 0.98 | num(3) }}", "0.98"),
        ("{{ 3 | times }}", "3"),
        ("{{ 5 / 8 }}", "5/8"),
        ('{{ "98 %" }}', "98 %"),
        ("{% set best = 0.98 %}", "0.98"),
        ("{{ e.x + 0.02 }}", "0.02"),
        ("{{ e.x | default(0.98) }}", "0.98"),
        ('{% call figure("f", "It rises to 0.98.") %}{% endcall %}', "0.98"),
        ('{% call figure("f", "It rises.") %}Over 25 seeds.{% endcall %}', "25"),
        ('{% call(e) claim("A1", "holds") %}says: It takes 12 rounds.{% endcall %}', "12"),
        ('<img src="a1.svg" alt="Up to 0.98">', "0.98"),
        ("[0.98 of them](page.md)", "0.98"),
    ],
)
def test_hardcoded_number_is_reported_with_line(text, number):
    assert find_hardcoded_numbers("One line\n{%- set a = 1 -%}\n\n" + text) == [(4, number)]
