"""Verify files and directories in `data_dir` against checksums and download records."""

import hashlib
from pathlib import Path

from brainlike.core.errors import InputError
from brainlike.core.files import hash_file, hash_json, read_json, write_json
from brainlike.core.paths import list_files

RECORD_VERSION = 1


def hash_user_changes(path: Path) -> str | None:
    """Return a hash of file sizes and times, or None if `path` is absent or as downloaded."""
    if not path.exists():
        return None
    record_path, state = _get_record_path(path), _hash_file_stats(path)
    return None if record_path.exists() and read_json(record_path)["state"] == state else state


def write_download_record(path: Path, url: str) -> None:
    hashes = {name: hash_file(file) for name, file in list_files(path).items()}
    record = {
        "version": RECORD_VERSION,
        "url": url,
        "state": _hash_file_stats(path),
        "sha256": hashes,
    }
    write_json(_get_record_path(path), record)


def compare_checksum(file: Path, expected: str) -> str | None:
    """Compare with `expected`, given as `algorithm:hex_prefix`. Return None if it matches."""
    algorithm, _, digits = expected.partition(":")
    with file.open("rb") as stream:
        actual = hashlib.file_digest(stream, algorithm).hexdigest()
    return None if actual.startswith(digits) else f"its {algorithm} is {actual}, not {digits}"


def verify_download(path: Path, expected: str | None) -> bool:
    """Check `path` against `expected` or its download record. Return False without either."""
    if expected and path.is_file():
        if difference := compare_checksum(path, expected):
            raise InputError(
                f"{path} is damaged or another file: {difference}. It is unmodified. Replace it, "
                "or move it away to download it again."
            )
        return True
    record_path = _get_record_path(path)
    if not record_path.exists():
        return False
    for name, recorded in read_json(record_path)["sha256"].items():
        file = path / name if path.is_dir() else path
        if not file.is_file() or hash_file(file) != recorded:
            raise InputError(
                f"{path}: {name} has changed since the download. Move {path.name} away to "
                f"download it again, or delete {record_path} to use it unverified."
            )
    return True


def _get_record_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.receipt.json")


def _hash_file_stats(path: Path) -> str:
    stats = {name: file.stat() for name, file in list_files(path).items()}
    return hash_json({name: [stat.st_size, stat.st_mtime_ns] for name, stat in stats.items()})
