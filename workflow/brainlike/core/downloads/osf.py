"""Locate a file or directory in an OSF project, listing only its parent directories."""

from time import sleep
from typing import Any

import requests

from brainlike.core.downloads.transfer import TIMEOUT, DownloadError, RemoteFile, call_with_retries

Entry = dict[str, Any]

# Unsorted pages repeat and omit files. Large pages save on the 100 anonymous requests per hour.
_QUERY = {"sort": "name", "page[size]": "100"}
# OSF serves at most 3 listings per second and 75 per minute.
_REQUEST_INTERVAL_SECONDS = 60 / 75


def locate_remote_file(listing_url: str, path: str) -> RemoteFile:
    """Return the download of `path`. A directory, which ends in a slash, is one zip archive."""
    *parents, name = path.rstrip("/").split("/")
    try:
        for parent in parents:
            directory = _select_entry(_list_directory(listing_url), parent)
            listing_url = directory["relationships"]["files"]["links"]["related"]["href"]
        entry = _select_entry(
            _list_directory(listing_url), name, *([f"{name}.zip"] if path.endswith("/") else [])
        )
        attributes = entry["attributes"]
        if attributes["kind"] == "folder":
            return RemoteFile(f"{entry['links']['move']}?zip=")
        hashes = (attributes.get("extra") or {}).get("hashes") or {}
        checksums = [
            f"{algorithm}:{hashes[algorithm]}"
            for algorithm in ("sha256", "md5")
            if hashes.get(algorithm)
        ]
        return RemoteFile(entry["links"]["download"], checksums[:1], attributes.get("size"))
    except (KeyError, TypeError) as error:
        raise OSError(f"OSF's listing has an unknown format ({error!r})") from error


def _select_entry(entries: dict[str, Entry], *names: str) -> Entry:
    for name in names:
        if name in entries:
            return entries[name]
    raise FileNotFoundError(
        f"The OSF project has no {names[0]}; found {', '.join(list(entries)[:20]) or 'nothing'}"
    )


def _list_directory(url: str) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    page = _fetch_page(url, _QUERY)
    total = (page["links"].get("meta") or page["meta"])["total"]
    while True:
        previous_count = len(entries)
        entries |= {entry["attributes"]["name"]: entry for entry in page["data"]}
        if not page["links"]["next"] or len(entries) == previous_count:
            break
        page = _fetch_page(page["links"]["next"], {})  # the link repeats the query
    if len(entries) != total:
        raise DownloadError(f"OSF listed {len(entries)} of a directory's {total} files")
    return entries


def _fetch_page(url: str, query: dict[str, str]) -> Any:
    def fetch_json() -> Any:
        sleep(_REQUEST_INTERVAL_SECONDS)
        response = requests.get(url, query, timeout=TIMEOUT)
        response.raise_for_status()
        return response.json()

    return call_with_retries(fetch_json)
