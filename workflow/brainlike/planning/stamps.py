"""Make rules depend on the content of user files, not on their modification times.

A rule's input is a stamp file instead: it lists the user files, and its path is their hash.
"""

import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import get_args

from brainlike.core.files import hash_file, hash_json, read_json, write_json
from brainlike.core.paths import list_files
from brainlike.core.store import read_record
from brainlike.planning.config import Scale

_STAMP_DIRECTORY = Path(".snakemake", "own_files")
Paths = Iterable[str | Path] | str | Path | None


def hash_contents(paths: Iterable[str | Path]) -> str:
    """Hash the content of files and directories. The hash is cached by file status."""
    files = [(name, file) for path in paths for name, file in list_files(Path(path)).items()]
    stats = ((name, file.stat()) for name, file in files)
    # Unlike mtime, ctime cannot be set, and a rename also changes it.
    state = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, s in stats]
    cache_path = _STAMP_DIRECTORY / f"{hash_json(state)}.content"
    if not read_record(cache_path):
        write_json(cache_path, hash_json([(name, hash_file(file)) for name, file in files]))
    return read_json(cache_path)


def to_stamps(paths: Paths) -> list[str]:
    """Replace each consecutive group of user files by one stamp. Rule outputs are unchanged."""
    names = [str(paths)] if isinstance(paths, str | Path) else list(map(str, paths or []))
    inputs: list[str] = []
    for is_output, group in groupby(names, _is_rule_output):
        group_paths = list(group)
        inputs += group_paths if is_output else [_write_stamp(group_paths)]
    return inputs


def _is_rule_output(path: str) -> bool:
    return path.startswith(tuple(f"results/{scale}/" for scale in get_args(Scale)))


def _write_stamp(paths: list[str]) -> str:
    # Snakemake caches directory listings, so each stamp needs a separate directory.
    content_hash = hash_contents([*paths, *_list_image_companions(paths)])
    stamp = _STAMP_DIRECTORY / hash_json([paths, content_hash]) / "files.json"
    if not read_record(stamp):
        write_json(stamp, paths)
    return str(stamp)


def _list_image_companions(paths: list[str]) -> list[str]:
    """Return the other files of each image in `paths` that has a separate header, as in Analyze."""
    matches = (re.fullmatch(r"(.+)\.(?:img|hdr)(\.gz)?", path) for path in paths)
    return [
        f"{match[1]}.{suffix}{match[2] or ''}"
        for match in filter(None, matches)
        for suffix in ("img", "hdr", "mat")
    ]


def is_stamp(path: str) -> bool:
    return Path(path).parent.parent == _STAMP_DIRECTORY


def resolve_stamp(path: str) -> list[str]:
    return read_json(Path(path)) if is_stamp(path) else [path]
