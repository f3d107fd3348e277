"""The Python examples in the README and the manual run unmodified."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# The examples of contributing.md and own-data.md need a study or a report, and are tested separately.
PAGES = [
    "README.md",
    "docs/manual/kernel-svc.md",
    "docs/manual/linearized-svc.md",
    "docs/manual/regression.md",
    "docs/manual/search.md",
]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_examples_run_in_order(page, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    (tmp_path / "examples.py").write_text("\n".join(examples))
    process = subprocess.run(
        [sys.executable, "examples.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert process.returncode == 0, process.stderr


def test_documented_make_targets_exist():
    targets = set(re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    text = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/manual/*.md")])
    documented_targets = set(re.findall(r"(?:`|^)make ([a-z-]+)", text, re.MULTILINE))
    assert "report" in documented_targets and documented_targets <= targets
