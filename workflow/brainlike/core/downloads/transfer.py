"""Atomic, verified downloads, with retries after transient errors."""

import logging
import random
import shutil
import stat
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from time import sleep
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile
from zlib import error as BadCompression

import pooch
import requests
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from brainlike.core.downloads.verification import compare_checksum

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 4
TIMEOUT = 60  # seconds without data
MAX_RETRY_DELAY = 3600  # OSF's rate limit is per hour
_TRANSIENT_STATUS_CODES = {408, 429, 500, 502, 503, 504}


class DownloadError(OSError):
    """The response does not match the expected size, checksum or format."""


def call_with_retries[T](request: Callable[[], T]) -> T:
    """Call `request`, with exponential backoff and jitter after transient errors."""
    for attempt in range(MAX_ATTEMPTS - 1):
        try:
            return request()
        except (requests.RequestException, DownloadError) as error:
            delay: float = 2**attempt
            if isinstance(error, requests.HTTPError) and error.response is not None:
                delay = max(delay, _parse_retry_after(error.response))
                if (
                    error.response.status_code not in _TRANSIENT_STATUS_CODES
                    or delay > MAX_RETRY_DELAY
                ):
                    raise
            delay += random.random()  # so that parallel jobs do not retry simultaneously
            log.warning("%s. Retrying in %.0f s.", describe_error(error), delay)
            sleep(delay)
    return request()


def describe_error(error: OSError) -> str:
    """Describe `error` without the nested exceptions that requests includes."""
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return f"No response from the server ({type(error).__name__})"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "The connection was interrupted"
    return str(error)


def _parse_retry_after(response: requests.Response) -> float:
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0


MAX_EXTRACTED_BYTES = 50 * 2**30

pooch.get_logger().setLevel(logging.WARNING)


class RemoteFile(NamedTuple):
    url: str
    checksums: Sequence[str] = ()
    size: int | None = None


def download(remote: RemoteFile, target: Path, *, is_directory: bool) -> None:
    """Download to `target`. If `is_directory` is True, extract the zip archive there."""
    target.parent.mkdir(parents=True, exist_ok=True)

    def try_download() -> None:
        with TemporaryDirectory(
            ".partial", f".{target.name}.", target.parent
        ) as temporary_directory:
            downloaded = _fetch_and_verify(remote, Path(temporary_directory))
            if is_directory:
                downloaded = _extract_zip(
                    downloaded, Path(temporary_directory, "unpacked"), target.name
                )
            if not target.exists():  # another study may have downloaded it concurrently
                downloaded.replace(target)

    call_with_retries(try_download)


def _fetch_and_verify(remote: RemoteFile, temporary_directory: Path) -> Path:
    downloader = pooch.HTTPDownloader(chunk_size=2**20, timeout=TIMEOUT)
    # pooch compares only complete hashes, and torchvision publishes a prefix.
    file = Path(
        pooch.retrieve(remote.url, None, "file", temporary_directory, downloader=downloader)
    )
    size = file.stat().st_size
    if not size or remote.size not in (None, size):
        raise DownloadError(f"Received {size:,} bytes, expected {remote.size or 'more than 0'}")
    for expected in remote.checksums:
        if difference := compare_checksum(file, expected):
            raise DownloadError(f"Checksum mismatch: {difference}")
    file.chmod(0o644)  # pooch creates private files, but users may share `data_dir`
    return file


def _extract_zip(archive: Path, directory: Path, name: str) -> Path:
    """Extract `archive`. Return `directory`, or its only subdirectory if that is called `name`."""
    try:
        with ZipFile(archive) as zip_file:
            for member in zip_file.infolist():
                path = PureWindowsPath(member.filename)  # splits at slashes and backslashes
                if path.anchor or ".." in path.parts or stat.S_ISLNK(member.external_attr >> 16):
                    raise OSError(
                        f"The zip contains {member.filename!r}, a link or an outside path"
                    )
            size = sum(member.file_size for member in zip_file.infolist())
            if size > min(MAX_EXTRACTED_BYTES, shutil.disk_usage(archive).free):
                raise OSError(
                    f"The zip unpacks to {size / 2**30:,.1f} GB, over the size or disk limit"
                )
            if not size:
                raise DownloadError("The zip is empty")
            zip_file.extractall(directory)
    except (BadZipFile, BadCompression, EOFError) as error:
        raise DownloadError(f"The zip is corrupt ({error})") from error
    top_level = {path.name for path in directory.iterdir()} - {"__MACOSX"}
    return directory / name if top_level == {name} and (directory / name).is_dir() else directory
