"""The schema of the download manifest in `config/datasets/`."""

import re
from pathlib import Path
from typing import Annotated

from brainlike.core.schema import Constraint, Frozen


def _validate_checksum(checksum: str) -> str:
    if not re.fullmatch(r"(sha256|md5):[0-9a-f]{8,64}", checksum.lower()):
        raise ValueError("expected sha256: or md5: and at least 8 hexadecimal digits.")
    return checksum.lower()


def _validate_url(url: str) -> str:
    if not re.match(r"https?://[^/\s]", url):
        raise ValueError(f"expected a URL that starts with https:// or http://, got {url!r}.")
    return url


Url = Annotated[str, Constraint(after=_validate_url)]


class Download(Frozen):
    url: Url | None = None
    """The URL of the file, or of a zip archive of the directory."""
    checksum: Annotated[str, Constraint(after=_validate_checksum)] | None = None
    """`sha256:HEX` or `md5:HEX` of the download. A prefix of at least 8 digits is accepted."""
    revised: bool = False
    """Whether the host updates this file in place, in which case it needs no `checksum`."""
    repacked: tuple[Annotated[str, Constraint(pattern=r"^sha256:[0-9a-f]{64}$")], ...] = ()
    """`sha256:HEX` of other packagings of the same content, which `data_dir` may hold instead."""


class DatasetManifest(Frozen):
    licence: str
    """The terms of use, which are logged whenever a study uses a file."""
    credit: str
    """The citation, which is logged with the licence."""
    tried: bool
    """Whether a download from these URLs has been tested."""
    osf: Url | None = None
    """An OSF project's file listing, where files without a `url` are looked up by name."""
    files: dict[str, Download]
    """Downloads by path in `<data_dir>/<dataset>`. A path that ends in `/` is a directory."""

    def __post_init__(self) -> None:
        for name, file in self.files.items():
            if not re.fullmatch(r"(\w[\w.+-]*/)*\w[\w.+-]*/?", name):
                raise ValueError(f"{name!r} is not a plain path such as directory/file.csv.")
            if not self.osf and not (file.url and (file.checksum or file.revised)):
                raise ValueError(f"{name} needs both a `url` and a `checksum`.")


class ManifestEntry(Frozen):
    """One file or directory of the manifest."""

    name: str
    path: Path
    """The location in `data_dir`."""
    file: Download
    dataset: DatasetManifest
    """Without its `files`."""
    state: str | None
    """Hash of user-supplied content. With `path` as an input, a download would rerun its rule."""
