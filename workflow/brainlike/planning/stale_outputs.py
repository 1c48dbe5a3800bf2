"""Archive outputs that are stale after a change to the config or to user files."""

import os
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from brainlike.core.files import hash_file
from brainlike.planning.stamps import is_stamp, resolve_stamp, to_stamps

_EXCLUDED_DIRECTORIES = {"store", "logs", "downloads", "networks", "earlier"}


class OutputRecord(NamedTuple):
    """Snakemake's metadata for one output."""

    is_current: bool
    """Whether a rule still produces the output with the same settings."""
    inputs: list[str]
    checksums: dict[str, str]


def archive_stale_outputs(
    results: Path, current: Collection[str], get_record: Callable[[str], OutputRecord | None]
) -> Path | None:
    """Move stale rule outputs to a new directory in `earlier/`, and return it if there are any."""
    get_record = cache(get_record)

    @cache
    def is_stale(path: str) -> bool:
        if is_stamp(path):
            return not Path(path).exists() or to_stamps(resolve_stamp(path)) != [path]
        if path in current or not (record := get_record(path)):
            return False
        return not record.is_current or any(
            is_stale(source) or _has_changed(Path(source), Path(path), record)
            for source in record.inputs
        )

    def iter_outputs(directory: Path) -> Iterator[Path]:
        for path in directory.iterdir():
            if get_record(str(path)):
                yield path
            elif path.is_dir() and not (
                directory == results and path.name in _EXCLUDED_DIRECTORIES
            ):
                yield from iter_outputs(path)

    stale = [path for path in iter_outputs(results) if is_stale(str(path))]
    archive = results / "earlier" / datetime.now().astimezone().strftime("%Y-%m-%d_%H.%M.%S")
    for path in stale:
        os.renames(path, archive / path.relative_to(results))
    return archive if stale else None


def _has_changed(source: Path, output: Path, record: OutputRecord) -> bool:
    if not source.is_file() or is_stamp(str(source)):
        return False
    newer = source.stat().st_mtime > output.lstat().st_mtime
    return newer and record.checksums.get(str(source)) != f"sha256:{hash_file(source)}"
