import pytest

from kernelscale.report.claims import Claim, Finding, Verdict
from kernelscale.report.presentation import DerivedValue, Presentation
from kernelscale.report.results import Result, Results
from kernelscale.report.review.joined_experiments import find_undeclared_differences

PARAMETERS = {"a": {"C": 1, "seeds": 5}, "b": {"C": 10, "seeds": 5}, "c": {"C": 1, "seeds": 9, "tol": 1}}
RESULTS = Results(
    {
        name: Result(experiment=name, parameters=parameters, metrics={}, provenance=None)
        for name, parameters in PARAMETERS.items()
    }
)
PRESENTATION = Presentation(
    claims={"J1": Claim("J1", lambda results: Finding(Verdict.HOLDS, a=results["a"], b=results["b"]))},
    values={"from_b": DerivedValue("from_b", lambda results: results["b"])},
)
REFERENCE_A, REFERENCE_B, DECLARATION = (
    '{{ results.a["x"] }}',
    '{{ results["b"].x }}',
    '{{ difference("b", "a", "C") }}',
)


@pytest.mark.parametrize(
    ("template", "expected_lines"),
    [
        (f"First.\nIt is {REFERENCE_A}\nagainst {REFERENCE_B}.", [2]),
        (f"It is {REFERENCE_A}. It is {REFERENCE_B}.", []),
        (f"It is {REFERENCE_A} against {REFERENCE_B} {DECLARATION}.", []),
        (f"It is {REFERENCE_A} against {REFERENCE_B}. Another {DECLARATION}.", [1]),
        (f'It is {REFERENCE_A} against {REFERENCE_B} {{{{ difference("a", "b", "seeds") }}}}.', [1]),
        (f"It is {REFERENCE_A} against {{{{ results.c.x }}}}.", []),
        (f"| {REFERENCE_A} |\n| {REFERENCE_B} |", []),
        (f"| {REFERENCE_A} | {REFERENCE_B} |", [1]),
        (f"It beats {REFERENCE_A}.{{{{ require(results.b.x) }}}} Next.", [1]),
        (f"It wins.{{{{ require(results.b.x) }}}} Next is {REFERENCE_A}.", []),
        ("{% set x, y = results.a, results.b %}\n{{ x.v }}. {{ y.v }}.\n{{ x.v / y.v }}", [3]),
        (f'{{% for x in derived("from_b") %}}{{{{ x }}}} and {REFERENCE_A}{{% endfor %}}', [1]),
        ('\n{% call(e) claim("J1", "holds") %}\nsays: {{ e.a }}.\nours: {{ e.b }}{% endcall %}', [2]),
        (f'{{% call(e) claim("J1", "holds") %}}{{{{ e.a }}}}. Text {DECLARATION}.{{% endcall %}}', []),
    ],
)
def test_undeclared_differences_are_found_per_sentence(template, expected_lines):
    differences = find_undeclared_differences(template, RESULTS, PRESENTATION)
    assert [
        (difference.line, difference.experiments, difference.parameters) for difference in differences
    ] == [(line, ("a", "b"), ("C",)) for line in expected_lines]
