"""Hashes of source code that ignore comments, docstrings and formatting."""

import ast
import atexit
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from brainlike.core.files import hash_file, hash_json, write_json
from brainlike.core.store import read_record
from brainlike.locations import PACKAGE

_BLOCK_FIELDS = ("body", "orelse", "handlers", "finalbody", "cases")
_parsed_modules: dict[str, Any] = {}  # module -> [key of its source, *result of `_parse_source`]


def persist_module_hashes(path: Path) -> None:
    """Reuse the parsed modules of earlier runs from `path`, and update that file at exit."""
    stored = read_record(path) or {}
    _parsed_modules.update(stored)

    @atexit.register
    def save() -> None:
        with suppress(OSError):
            if _parsed_modules != stored:
                write_json(path, _parsed_modules)


def compute_fingerprint(*modules: str, package: Path = PACKAGE) -> str:
    """Hash `modules` and their transitive imports from `package`.

    Relative imports are followed. An `__init__.py` and its imports are included only if code
    imports the package itself or a name that it re-exports, and not for a submodule.
    """
    hashes: dict[str, str] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module not in hashes:
            hashes[module], imports = _parse_module(module, package)
            pending.extend(imports)
    return hash_json(hashes)


def hash_source_file(file: Path) -> str:
    """Hash the source file of a custom model for its cache key.

    Stored keys depend on this exact hash, so field docstrings stay part of it. Unlike `ast.dump`,
    `ast.unparse` does not depend on the node layout of the Python version.
    """
    tree = ast.parse(file.read_bytes())
    for node in _iter_statements(tree):
        if (
            isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
            and ast.get_docstring(node, clean=False) is not None
        ):
            del node.body[0]
    return hash_json(ast.unparse(tree))


def _iter_statements(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but skip expressions, which are most of the nodes."""
    yield node
    for field in _BLOCK_FIELDS:
        for child in getattr(node, field, []):
            yield from _iter_statements(child)


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@cache
def _find_source(module: str, package: Path) -> Path | None:
    root, *parts = module.split(".")
    if root != package.name:
        return None
    stem = package.joinpath(*parts)
    return next(filter(Path.is_file, [stem / "__init__.py", stem.with_suffix(".py")]), None)


@cache
def _parse_module(module: str, package: Path) -> tuple[str, list[str]]:
    """Return the hash of `module`, and the modules of `package` that it imports."""
    if not (path := _find_source(module, package)):
        raise ModuleNotFoundError(f"{package} has no module {module!r}.")
    parent = module if path.name == "__init__.py" else module.rpartition(".")[0]
    key = hash_json([hash_file(path), parent, hash_file(Path(__file__)), sys.version])
    if _parsed_modules.get(module, [None])[0] != key:
        _parsed_modules[module] = [key, *_parse_source(path.read_bytes(), parent)]
    _, code_hash, imports = _parsed_modules[module]
    modules = (name if _find_source(name, package) else base for name, base in imports)
    return code_hash, [name for name in modules if _find_source(name, package)]


def _parse_source(source: bytes, parent: str) -> tuple[str, list[list[str]]]:
    """Return the hash of `source`, and each imported name with the module that it is from."""
    tree = ast.parse(source)
    imports: list[list[str]] = []
    for node in _iter_statements(tree):
        if body := getattr(node, "body", None):
            body[:] = [child for child in body if not _is_docstring(child)]
        if isinstance(node, ast.Import):
            imports += [[alias.name, alias.name] for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), parent)
            imports += [[f"{base}.{alias.name}", base] for alias in node.names]
    return hash_json(ast.unparse(tree)), imports
