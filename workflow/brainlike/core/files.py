"""Atomic writes, content hashes and file name patterns. Planning imports this module."""

import fcntl
import glob
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any


@contextmanager
def open_atomic(path: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file that atomically replaces `path` when the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with temporary_path.open("wb") as file:
            with suppress(OSError):  # some cluster file systems have no `flock`
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            os.fsync(file.fileno())
            temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def remove_partial_writes(path: Path) -> None:
    """Delete the temporary files that `open_atomic(path)` left in killed processes.

    A running writer holds a lock on its file, which is therefore kept.
    """
    for temporary_path in path.parent.glob(f"{path.name}.*.partial"):
        if temporary_path.suffixes[-2][1:].isdecimal():
            with suppress(OSError), temporary_path.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                temporary_path.unlink()


def write_json(path: Path, content: Any) -> None:
    with open_atomic(path) as file:
        file.write(json.dumps(content, indent=2, ensure_ascii=False).encode() + b"\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_json(content: Any) -> str:
    """Return a 16-digit hexadecimal hash of JSON-serializable `content`."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def derive_seed(*parts: object) -> int:
    """Return a platform-independent random seed that is specific to `parts`."""
    return int(hash_json(parts)[:15], 16)


def is_nifti(path: Path | str) -> bool:
    return str(path).lower().endswith((".nii", ".nii.gz"))


PARTICIPANT_PLACEHOLDER = "{participant}"


def find_matching_files(pattern: Path | str) -> list[Path]:
    """Return the sorted files that match `pattern`, in which `{participant}` is a wildcard."""
    parts = map(glob.escape, str(pattern).split(PARTICIPANT_PLACEHOLDER))
    return sorted(map(Path, glob.glob("*".join(parts))))  # noqa: PTH207 (it may be absolute)
