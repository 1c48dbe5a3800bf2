"""Downloads from a loopback server with injected faults."""

import hashlib
import zipfile

import pytest

from brainlike.core.downloads import transfer
from brainlike.core.downloads.steps import ensure_downloaded
from brainlike.core.downloads.verification import hash_user_changes
from brainlike.core.errors import InputError
from brainlike.core.paths import list_files
from brainlike.planning.downloads import describe_entry
from brainlike.registry import load_config

CONTENT = b"weights" * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()
METADATA = {"licence": "CC0", "credit": "made up", "tried": False}


@pytest.fixture(autouse=True)
def delays(monkeypatch):
    monkeypatch.setattr(transfer, "sleep", (recorded := []).append)
    return recorded


@pytest.fixture
def make_entry(server, tmp_path):
    """Return a function that builds a manifest entry: on OSF, unless it is given a `url`."""
    for name in ("a", "b", "c", "d", "e.bin", "sub/deep.bin", "pictures/1.tif", "pictures/2.tif"):
        (server.root / name).parent.mkdir(exist_ok=True)
        (server.root / name).write_bytes(CONTENT)

    def build_entry(name, **file):
        dataset = METADATA | {"osf": None if file else f"{server.url}/list/", "files": {name: file}}
        config = load_config({"data_dir": tmp_path / "data", "datasets": {"own": dataset}})
        return describe_entry(config, f"own/{name.rstrip('/')}")

    return build_entry


@pytest.fixture
def url_entry(make_entry, server):
    return make_entry("e.bin", url=f"{server.url}/get/e.bin", checksum=f"sha256:{SHA256[:8]}")


@pytest.fixture
def dataset_directory(tmp_path):
    (directory := tmp_path / "data" / "own").mkdir(parents=True)
    return directory


def test_file_is_downloaded_once_and_world_readable(url_entry, server):
    path = ensure_downloaded(url_entry)
    assert ensure_downloaded(url_entry).read_bytes() == CONTENT
    assert len(server.requests) == 1
    assert path.stat().st_mode & 0o044 == 0o044


def test_transient_errors_are_retried(url_entry, server, delays):
    server.faults = ["cut", (503,), "garbled"]
    assert ensure_downloaded(url_entry).read_bytes() == CONTENT
    assert [int(delay) for delay in delays] == [1, 2, 4]
    assert len({delay % 1 for delay in delays}) == 3


@pytest.mark.parametrize(
    ("fault", "cause", "requests"),
    [
        ("cut", "interrupted", 4),
        ("garbled", f"not {SHA256[:8]}", 4),
        ((404,), "404", 1),
        ((429, {"Retry-After": 86400}), "429", 1),
    ],
)
def test_failed_download_leaves_no_files(
    url_entry, server, dataset_directory, fault, cause, requests
):
    server.faults = [fault] * 9
    with pytest.raises(InputError, match=cause):
        ensure_downloaded(url_entry)
    assert list(dataset_directory.iterdir()) == []
    assert len(server.requests) == requests


def test_offline_error_names_url_and_destination(url_entry, make_entry, server, dataset_directory):
    server.close()
    with pytest.raises(
        InputError, match=f"Get {url_entry.file.url} .* save it as {dataset_directory}/e.bin"
    ):
        ensure_downloaded(url_entry)
    with pytest.raises(
        InputError, match=f"into the directory {dataset_directory}/pictures.*\n.*never been tested"
    ):
        ensure_downloaded(make_entry("pictures/"))


def test_existing_file_is_verified_and_unmodified(url_entry, server, dataset_directory):
    (dataset_directory / "e.bin").write_bytes(CONTENT)
    assert ensure_downloaded(url_entry) == dataset_directory / "e.bin"
    (dataset_directory / "e.bin").write_bytes(CONTENT[:-1])
    with pytest.raises(InputError, match="damaged or another file"):
        ensure_downloaded(url_entry)
    assert {p.name: p.read_bytes() for p in dataset_directory.iterdir()} == {"e.bin": CONTENT[:-1]}
    assert server.requests == []


def test_only_manual_changes_trigger_rerun(url_entry, dataset_directory):
    assert hash_user_changes(dataset_directory / "e.bin") is None
    assert hash_user_changes(ensure_downloaded(url_entry)) is None
    (dataset_directory / "e.bin").write_bytes(b"other")
    assert hash_user_changes(dataset_directory / "e.bin") is not None


def test_osf_pagination_and_retry_after(make_entry, server, delays):
    server.faults = [None, (429, {"Retry-After": 120})]
    assert ensure_downloaded(make_entry("sub/deep.bin")).read_bytes() == CONTENT
    assert [int(delay) for delay in delays] == [120]
    assert len(server.requests) == 4 + 1 + 1 + 1  # the top's pages, the 429, `sub`, the file


def test_incomplete_listing_is_rejected(make_entry, server):
    server.sorts = False
    with pytest.raises(InputError, match=r"listed \d of a directory's 7 files"):
        ensure_downloaded(make_entry("e.bin"))


def test_missing_osf_file_error_lists_available_files(make_entry):
    with pytest.raises(InputError, match=r"has no other\.bin; found deep\.bin"):
        ensure_downloaded(make_entry("sub/other.bin"))


@pytest.mark.parametrize(("has_hashes", "fault"), [(True, "garbled"), (False, "cut")])
def test_osf_files_are_verified_on_download_and_reuse(make_entry, server, has_hashes, fault):
    server.has_hashes, server.faults = has_hashes, [None] * 4 + [fault]
    path = ensure_downloaded(make_entry("e.bin"))
    assert path.read_bytes() == CONTENT
    path.write_bytes(CONTENT[:9])
    with pytest.raises(InputError, match="changed since the download"):
        ensure_downloaded(make_entry("e.bin"))


def test_directory_is_downloaded_as_one_zip(make_entry, server):
    server.faults = [None] * 4 + ["garbled"]
    directory = ensure_downloaded(make_entry("pictures/"))
    assert list(list_files(directory)) == ["1.tif", "2.tif"]
    assert [path for path in server.requests if "/get/" in path] == ["/get/pictures/?zip="] * 2
    (directory / "2.tif").unlink()
    with pytest.raises(InputError, match=r"2\.tif has changed since the download"):
        ensure_downloaded(make_entry("pictures/"))


def write_zip(server, member):
    with zipfile.ZipFile(server.root / "fonts.zip", "w") as archive:
        archive.writestr(member, CONTENT)


def test_directory_can_be_an_osf_archive(make_entry, server):
    write_zip(server, "fonts/a.ttf")
    assert list(list_files(ensure_downloaded(make_entry("fonts/")))) == ["a.ttf"]


@pytest.mark.parametrize("member", ["../a.ttf", "..\\a.ttf", "link"])
def test_zip_with_links_or_outside_paths_is_rejected(make_entry, server, dataset_directory, member):
    info = zipfile.ZipInfo(member)
    info.external_attr = (0o120777 if member == "link" else 0o644) << 16
    write_zip(server, info)
    with pytest.raises(InputError, match="a link or an outside path"):
        ensure_downloaded(make_entry("fonts/"))
    assert list(dataset_directory.iterdir()) == []


def test_oversized_zip_is_rejected(make_entry, monkeypatch):
    monkeypatch.setattr(transfer, "MAX_EXTRACTED_BYTES", len(CONTENT))
    with pytest.raises(InputError, match="over the size or disk limit"):
        ensure_downloaded(make_entry("pictures/"))


@pytest.mark.parametrize(
    ("name", "checksum", "message"),
    [("a", None, "needs both"), ("a", "6002323d", "sha256:"), ("../a", "md5:00000000", "plain")],
)
def test_invalid_manifest_entries_are_rejected(make_entry, server, name, checksum, message):
    with pytest.raises(InputError, match=message):
        make_entry(name, url=server.url, checksum=checksum)


def test_manifest_matches_torchvision_url():
    from torchvision.models import VGG11_BN_Weights

    ((name, file),) = load_config({}).datasets["imagenet"].files.items()
    assert str(file.url) == VGG11_BN_Weights.IMAGENET1K_V1.url
    assert name == f"vgg11_bn-{file.checksum.removeprefix('sha256:')}.pth"
