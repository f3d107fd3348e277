import ast
from pathlib import Path

import pytest

import kernelscale
from kernelscale.report.code_hash import compute_code_hash, hash_sources

SOURCE = "class Empty:\n    pass\ndef scale(x):\n    return x * 2, 'unit'\n"


def hash_text(text):
    return hash_sources({"scripts/example/run.py": text.encode()})


@pytest.mark.parametrize(
    ("old_text", "new_text"),
    [
        ("class", '"""Module docstring."""\n# Comment\n\nclass'),
        ("pass", '"""Class docstring."""'),
        ("    return", '    """Function docstring."""\n    return'),
        ("x * 2, 'unit'", '(\n        x*2,  # Comment\n        "unit",\n    )'),
        ("\n", "\r\n"),
    ],
)
def test_hash_ignores_comments_docstrings_and_formatting(old_text, new_text):
    assert old_text in SOURCE
    assert hash_text(SOURCE.replace(old_text, new_text)) == hash_text(SOURCE)


@pytest.mark.parametrize(
    ("old_text", "new_text"), [("2", "2.0"), ("*", "+"), ("unit", "Unit"), ("(x)", "(x")]
)
def test_hash_changes_with_code(old_text, new_text):
    assert hash_text(SOURCE.replace(old_text, new_text)) != hash_text(SOURCE)


def test_static_hash_traverses_lazy_and_relative_imports_in_any_directory(tmp_path):
    def hash_project(project_name, value):
        directory = tmp_path / project_name / "scripts/example"
        directory.mkdir(parents=True)
        (directory / "present.py").write_text("lazy from scripts.example import first")
        (directory / "first.py").write_text("from .second import VALUE")
        (directory / "second.py").write_text(f"VALUE = {value}")
        (directory / "unused.py").write_text(f"NAME = {project_name!r}")
        return compute_code_hash(directory / "present.py", tmp_path / project_name)

    assert hash_project("a", 1) == hash_project("b", 1) != hash_project("c", 2)


def test_unhashed_package_init_contains_only_lazy_exports():
    _docstring, *imports, exports = ast.parse(Path(kernelscale.__file__).read_bytes()).body
    assert imports and all(node.is_lazy for node in imports)
    assert ast.unparse(exports).startswith("__all__ =")
