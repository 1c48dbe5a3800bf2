"""The cache of trained models and checkpoints, which all studies share.

Snakemake deletes a rule's outputs before it reruns the rule, so the store is not an output. An
entry's key hashes its settings, its training data and a training version, but no code. A change to
what a training computes needs a new version; `tests/test_training_versions.py` detects one.
"""

import logging
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from brainlike.core.files import hash_json, read_json

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CacheKey:
    kind: str
    version: int
    settings: Any
    """Excludes fields at their schema default, so that adding a field changes no key."""
    data: Any
    """Checksums of the training data, and the key of the initial weights."""

    @property
    def key(self) -> str:
        return hash_json(asdict(self))


def get_cache_path(store: Path, cache_key: CacheKey, legacy_keys: Iterable[str] = ()) -> Path:
    """Return an entry's path without a suffix, preferring a legacy key that is in `store`."""
    for name in legacy_keys:
        if any(store.glob(f"{name}*")):
            return store / name
    return store / cache_key.key


def read_record(path: Path) -> Any:
    """Return the content of a cached JSON file, or None if it is missing or corrupt."""
    try:
        return read_json(path)
    except FileNotFoundError, ValueError:
        return None


def validate_cache_file(path: Path) -> bool:
    """Return whether `path` exists and is intact. A corrupt file is renamed to `damaged-*`."""
    if not path.exists():
        return False
    if has_valid_checksum(path):
        return True
    renamed = path.replace(path.with_name(f"damaged-{path.name}"))
    log.warning(
        "%s fails its checksum. It was renamed to %s and is recomputed.", path, renamed.name
    )
    return False


def has_valid_checksum(path: Path) -> bool:
    """Verify the CRCs of a PyTorch or NumPy zip archive, which PyTorch does not do itself."""
    with path.open("rb") as file:
        try:
            return zipfile.ZipFile(file).testzip() is None
        except zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError:
            return False
