"""Hash project source files by their syntax trees, ignoring comments, docstrings and formatting.

A source name is a file's path below its import root, such as `scripts/growth/run.py` or
`kernelscale/kernels/gamma.py`. `root` is always the directory that contains `scripts/`.
"""

import ast
import hashlib
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

import kernelscale

# Re-exports only. Hashing it would make every result stale when a public name is added.
PACKAGE_INIT = "kernelscale/__init__.py"
# The source name of the peers' manifest, which changes when a peer is added or its lock file changes.
PEERS_DIRECTORY = "scripts/peers/"
type Sources = Mapping[str, bytes]


def get_package_directories(root: Path) -> dict[str, Path]:
    return {"kernelscale": Path(kernelscale.__file__).resolve().parent, "scripts": root.resolve() / "scripts"}


def get_source_names(paths: Iterable[Path], root: Path) -> set[str]:
    """Return the source names of those `paths` that are project files."""
    # The wheel's scripts/ is inside the package directory, so it is tried first.
    directories = list(get_package_directories(root).items())[::-1]
    names = set()
    for path in {path.resolve() for path in paths if path.suffix == ".py"}:
        for package, directory in directories:
            if path.is_relative_to(directory):
                names.add(f"{package}/{path.relative_to(directory).as_posix()}")
                break
    return names


def read_sources(root: Path, names: Iterable[str] | None = None) -> Sources:
    """Read the named source files, omitting those that do not exist. By default, read them all."""
    directories = get_package_directories(root)
    if names is None:
        paths = (path for directory in directories.values() for path in directory.rglob("*.py"))
        names = {*get_source_names(paths, root), PEERS_DIRECTORY}
    sources = {}
    for name in names:
        package, _, relative_path = name.partition("/")
        if name == PEERS_DIRECTORY:
            sources[name] = _build_peers_manifest(root / name)
        elif package in directories and (path := directories[package] / relative_path).is_file():
            sources[name] = path.read_bytes()
    return sources


def _build_peers_manifest(directory: Path) -> bytes:
    """Return the module names and the lock files as a Python statement, which is hashed like any source."""
    modules = sorted(module.name for module in pkgutil.iter_modules([str(directory)]))
    lock_files = [path.read_text(encoding="utf-8") for path in sorted(directory.glob("*/uv.lock"))]
    return f"manifest = {(modules, lock_files)!r}".encode()


def hash_sources(sources: Sources) -> str:
    """Return a hash that is independent of the machine, the checkout's path and the line endings."""
    digest = hashlib.sha256()
    for name in sorted(sources):
        digest.update(f"{name}\0{_dump_syntax_tree(sources[name])}\0".encode())
    return digest.hexdigest()


def compute_code_hash(script: Path, root: Path) -> str:
    """Hash `script` and every project module that it may import, lazily or not, without running it."""
    return hash_sources(collect_imported_sources([script], root))


def collect_imported_sources(scripts: Iterable[Path], root: Path, prefix: str = "") -> Sources:
    """Read `scripts` and their transitive imports, following only source names that start with `prefix`."""
    sources: dict[str, bytes] = {}
    pending_names = get_source_names(scripts, root)
    while pending_names:
        new_sources = read_sources(root, pending_names - sources.keys())
        sources |= new_sources
        pending_names = {
            module.replace(".", "/") + suffix
            for name, source in new_sources.items()
            for module in _find_imports(source, name)
            for suffix in (".py", "/__init__.py")
            if module.replace(".", "/").startswith(prefix)
        }
    return sources


class _DocstringRemover(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Pass(self, node: ast.Pass) -> None:
        """Remove `pass` too: a docstring can replace it."""


@cache
def _dump_syntax_tree(source: bytes) -> str:
    try:
        return ast.dump(_DocstringRemover().visit(ast.parse(source)))
    except SyntaxError:
        # The result becomes stale, and running the experiment reports the error.
        return repr(source)


@cache
def _find_imports(source: bytes, source_name: str) -> tuple[str, ...]:
    """Return every dotted name that `source` imports. Some are attributes, not modules."""
    return tuple(
        module
        for node in ast.walk(ast.parse(source, source_name))
        for module in _get_imported_names(node, source_name)
    )


def _get_imported_names(node: ast.AST, source_name: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        package = source_name.split("/")[: -node.level] if node.level else []
        module = ".".join([*package, *filter(None, [node.module])])
        yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
