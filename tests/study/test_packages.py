"""A static check of imports: the test environment's extra packages would mask a missing dependency."""

import ast
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def distributions_by_module():
    return packages_distributions()


def iter_imported_modules(script):
    for node in ast.walk(ast.parse(script.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("export_options", "script_pattern"), [([], "*/*.py"), (["--group=bench"], "bench_*/*.py")]
)
def test_locked_dependencies_include_script_imports(distributions_by_module, export_options, script_pattern):
    export_command = [
        Path(sys.executable).with_name("uv"),
        "export",
        "--frozen",
        "--no-hashes",
        *export_options,
    ]
    lines = subprocess.check_output(export_command, cwd=ROOT, text=True).splitlines()
    installed_distributions = {"kernelscale"} | {line.partition("==")[0] for line in lines}
    required_distributions = {
        distributions_by_module[module][0].lower()
        for script in (ROOT / "scripts").glob(script_pattern)
        if export_options or not script.match("bench_*/run.py")
        for module in iter_imported_modules(script)
        if module in distributions_by_module
    }
    assert "numpy" in required_distributions
    assert required_distributions <= installed_distributions
