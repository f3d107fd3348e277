import ast
import os
import subprocess
import sys
from pathlib import Path

import kernelscale

CACHED_FUNCTIONS_SOURCE = """
import helper
from kernelscale.utils.jit import compile_cached

@compile_cached()
def get_untracked_value():
    return helper.VALUE

@compile_cached(depends_on=helper)
def get_tracked_value():
    return helper.VALUE

print(get_untracked_value(), get_tracked_value(), len(get_tracked_value.stats.cache_hits))
"""


def run_program(directory, value, **environment):
    (directory / "helper.py").write_text(f"VALUE = {value}")
    if not (directory / "program.py").exists():
        (directory / "program.py").write_text(CACHED_FUNCTIONS_SOURCE)
    command = [sys.executable, "-B", "program.py"]
    return subprocess.check_output(command, cwd=directory, text=True, env=os.environ | environment).strip()


def test_cache_is_invalidated_only_by_an_edit_to_the_dependency(tmp_path):
    assert [run_program(tmp_path, value) for value in (1, 1, 2)] == ["1 1 0", "1 1 1", "1 2 0"]


def test_compiles_without_a_writable_cache_directory(tmp_path):
    # A regular file blocks directory creation even for root.
    conflicting_file = tmp_path / "__pycache__"
    conflicting_file.touch()
    environment = dict.fromkeys(
        ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(conflicting_file / "cache")
    )
    assert [run_program(tmp_path, value, **environment) for value in (1, 2)] == ["1 1 0", "2 2 0"]


def test_cached_functions_use_compile_cached_and_declare_dependencies():
    has_depends_on = {}
    for path in Path(kernelscale.__file__).parent.rglob("*.py"):
        module = ast.parse(path.read_bytes()).body
        imported_names = {
            alias.asname or alias.name
            for node in module
            if isinstance(node, ast.ImportFrom) and node.module.startswith("kernelscale")
            for alias in node.names
        } - {"compile_cached"}
        for function in (node for node in module if isinstance(node, ast.FunctionDef)):
            decorators = " ".join(map(ast.unparse, function.decorator_list))
            referenced_names = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
            assert "cache=True" not in decorators, function.name
            if "compile_cached" in decorators and referenced_names & imported_names:
                has_depends_on[function.name] = "depends_on" in decorators
    assert has_depends_on and all(has_depends_on.values()), has_depends_on
