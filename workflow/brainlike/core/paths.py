"""Expand the paths that users write, and list the files of their directories."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from brainlike.core.errors import InputError

# The lookahead leaves labels with mathtext, such as "$R^2$/layer", unchanged.
_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*+)(?=[-/.{]|$)|\{([A-Za-z_]\w*)\})", re.ASCII)


def expand_path(text: str) -> str:
    """Expand `~`, `~USER`, `$NAME` and `${NAME}` as a shell does, if `text` is a path.

    Any string of the config may be passed. It counts as a path if it is not a URL and contains a
    slash, or if it is only `~` or a variable that holds an absolute path. A path that exists as
    written is not expanded, except for `~`. An unset variable raises `InputError`.
    """

    def get_value(variable: re.Match[str]) -> str:
        if value := os.environ.get(variable[1] or variable[2]):
            return value
        raise InputError(f"{text}: the environment variable {variable[0]} is not set.")

    if "/" not in text and text != "~":
        value = os.path.expandvars(text)
        return value if _VARIABLE.fullmatch(text) and value.startswith("/") else text
    path = os.path.expanduser(text)  # noqa: PTH111 (`Path` would drop a trailing slash)
    if "://" in path or "$" not in path or os.path.lexists(path):
        return path
    return _VARIABLE.sub(get_value, path)


def list_files(path: Path) -> dict[str, Path]:
    """Map relative paths to the files of a directory, or a file's name to itself.

    Symbolic links are followed. Hidden files and directories, such as `.git`, are skipped.
    """
    if not path.is_dir():
        return {path.name: path} if path.exists() else {}
    return {file.relative_to(path).as_posix(): file for file in _iter_files(path, frozenset())}


def _iter_files(directory: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    if (target := directory.resolve()) in ancestors:
        return
    for path in sorted(directory.glob("[!.]*")):
        if path.is_file():
            yield path
        elif path.is_dir():
            yield from _iter_files(path, ancestors | {target})
