import inspect
import re

import pytest

import kernelscale
from kernelscale.report.rendering.reference import render_reference_page


@pytest.fixture(scope="module")
def reference_page():
    return render_reference_page()


@pytest.mark.parametrize("name", kernelscale.__all__)
def test_section_matches_runtime_signature(reference_page, name):
    section = reference_page.split(f"\n## {name}\n")[1].split("\n## ")[0]
    _, signature, description = section.split("```")
    public_object = getattr(kernelscale, name)
    parameters = list(inspect.signature(public_object).parameters)
    assert re.findall(r"(?:\(|,\s+)(\w+)", signature) == parameters
    assert inspect.getdoc(public_object).splitlines()[0] in description
    documented_rows = re.findall(r"^\| `(.*?)`", description.split("| Attributes")[0], re.MULTILINE)
    assert {parameter for row in documented_rows for parameter in row.split(", ")} <= set(parameters)
