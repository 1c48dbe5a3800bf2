"""Steps that download and verify a manifest entry in `data_dir`, and link to it.

The links are the rules' outputs, so Snakemake never removes the data.
"""

import logging
from pathlib import Path

from brainlike.core.downloads.osf import locate_remote_file
from brainlike.core.downloads.settings import ManifestEntry
from brainlike.core.downloads.transfer import RemoteFile, describe_error, download
from brainlike.core.downloads.verification import (
    compare_checksum,
    verify_download,
    write_download_record,
)
from brainlike.core.errors import InputError
from brainlike.core.paths import list_files
from brainlike.core.step import Step

log = logging.getLogger(__name__)


def ensure_downloaded(entry: ManifestEntry) -> Path:
    """Return the entry's verified absolute path. Existing data is used offline, unmodified."""
    path, is_directory = entry.path.absolute(), entry.name.endswith("/")
    if not path.exists():
        _download_entry(entry, path, is_directory)
    elif path.is_dir() != is_directory or not list_files(path):
        raise InputError(
            f"{path} must be a {'non-empty directory' if is_directory else 'file'}. Replace "
            "it, or move it away to download it again."
        )
    elif not is_directory and any(
        not compare_checksum(path, other) for other in entry.file.repacked
    ):
        log.info("%s exists and is verified, as a known repackaging", path)
    elif verify_download(path, entry.file.checksum):
        log.info("%s exists and is verified", path)
    else:
        log.warning("%s is used unverified: no checksum is known for it", path)
    log.info("Credit: %s. Licence: %s", entry.dataset.credit, entry.dataset.licence)
    return path


def _download_entry(entry: ManifestEntry, path: Path, is_directory: bool) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)  # fail before any request if read-only
        remote = (
            RemoteFile(entry.file.url)
            if entry.file.url
            else locate_remote_file(entry.dataset.osf or "", entry.name)
        )
        if entry.file.checksum:
            remote = remote._replace(checksums=[*remote.checksums, entry.file.checksum])
        size = f" ({remote.size / 1e6:,.1f} MB)" if remote.size else ""
        log.info("Downloading %s%s to %s", remote.url, size, path)
        download(remote, path, is_directory=is_directory)
        write_download_record(path, remote.url)
    except OSError as error:  # includes requests.RequestException
        source = entry.file.url or f"{entry.name} from the OSF project at {entry.dataset.osf}"
        action = "unpack its files into the directory" if is_directory else "save it as"
        raise InputError(
            f"{entry.name} could not be downloaded. {describe_error(error)}.",
            f"Get {source} on any machine, {action} {path}, and run again.",
            *(
                []
                if entry.dataset.tried
                else ["This URL has never been tested, so it may be wrong."]
            ),
        ) from error


class FetchFile(Step):
    entry: ManifestEntry

    def run(self) -> None:
        self.output("link").symlink_to(ensure_downloaded(self.entry))


class FetchDirectory(FetchFile):
    """Links each file, as Snakemake would write its timestamp into a linked directory."""

    def run(self) -> None:
        for name, file in list_files(ensure_downloaded(self.entry)).items():
            link = self.output("links") / name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)
