import shutil

import nibabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from brainlike.core.errors import InputError
from brainlike.registry import make_plan
from brainlike.studies.reconstruction.arrays import read_array, read_voxels
from brainlike.studies.reconstruction.recordings import read_cell, read_trials
from brainlike.studies.reconstruction.video import write_video
from helpers import build_study_plan, get_config_errors

USER_CONFIGS = {
    "spikes": {"stimulus": "velocity.npy", "counts": "counts.npy", "bin_seconds": 0.01},
    "images": {"stimulus": "images.npy", "responses": "trials.npy"},
    "movies": {"video": "stimulus.npy", "responses": "scans.npy", "library": ["library"]},
}
ONES = np.ones(2000)


def make_config(part, **overrides):
    return {"reconstruction": {part: USER_CONFIGS[part] | overrides}}


@pytest.fixture(autouse=True)
def user_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    np.save("velocity.npy", rng.normal(size=2000))
    np.save("counts.npy", rng.poisson(0.5, 2000))
    np.save("images.npy", rng.random((12, 3, 3)))
    np.save("trials.npy", rng.normal(size=(12, 8)))
    np.save("stimulus.npy", rng.integers(256, size=(1500, 8, 8), dtype=np.uint8))
    np.save("scans.npy", rng.normal(size=(103, 8)))
    (tmp_path / "library").mkdir()
    write_video(tmp_path / "library/a.mp4", np.zeros((3, 16, 16)), 15)


def get_part_config(user, name):
    return build_study_plan("reconstruction", user).get_step_settings(name)["part"]


@pytest.mark.parametrize("part", USER_CONFIGS)
def test_valid_data_pass_without_downloads(part):
    assert get_config_errors(make_config(part)) == []
    assert "downloads" not in str(get_part_config(make_config(part), part))


@pytest.mark.parametrize(
    ("part", "key", "content", "message"),
    [
        ("spikes", "counts", ONES[1:], "has 1,999 bins, but velocity.npy has 2,000"),
        ("spikes", "counts", 0 * ONES, "fewer than 50 spikes"),
        ("spikes", "counts", ONES / 2, "sample 1 of 2,000 is not a count"),
        ("spikes", "stimulus", ONES, "is constant"),
        ("spikes", "stimulus", np.array([{}, {}]), "cannot be read"),
        ("spikes", "times", [0.1, np.nan, 0.3], "sample 2 of 3 is missing"),
        ("spikes", "times", [10, 1500], "sample 2 of 2 is outside the stimulus, 0 to 20 in sec"),
        ("images", "responses", np.eye(11), "has 11 trials, but images.npy has 12"),
        ("images", "responses", np.ones((12, 8)), "fewer than two voxels vary"),
        ("images", "stimulus", np.ones((12, 3, 3)), "fewer than 6 different images"),
        ("images", "library", np.ones((50, 4, 4)), "are (4, 4), not (3, 3)"),
        ("images", "library", 255 * np.eye(9), "Use one scale"),
        ("movies", "responses", np.eye(50), "has 50 scans, but stimulus.npy lasts 100"),
        ("movies", "video", np.zeros((150, 8, 8), np.uint8), "2 held-out scans are too few"),
        ("movies", "video", np.zeros((150, 8, 8)), "expected uint8 frames"),
    ],
)
def test_invalid_data_are_reported_during_planning(part, key, content, message):
    np.save("bad.npy", content)
    overrides = {key: "bad.npy"} | ({"counts": None} if key == "times" else {})
    (error,) = get_config_errors(make_config(part, **overrides))
    assert "bad.npy" in error
    assert message in error


@pytest.mark.parametrize("name", ["a.mat", "a.npz", "a.npy", "a.nii.gz", "a.mp4"])
@pytest.mark.parametrize("content", [b"", b"not data" * 40])
def test_corrupt_files_are_reported(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert name in get_config_errors(make_config("images", responses=name))[0]
    assert name in get_config_errors(make_config("movies", video=name))[0]


def test_stimulus_video_in_library_is_rejected():
    shutil.copy("stimulus.npy", "library/b.npy")
    assert "b.npy: is the stimulus video" in get_config_errors(make_config("movies"))[0]


def test_incomplete_user_data_are_rejected():
    with pytest.raises(InputError, match="needs stimulus, bin_seconds"):
        make_plan(make_config("spikes", stimulus=None))
    with pytest.raises(InputError, match="need the video"):
        make_plan(make_config("movies", video=None))


def test_spike_time_table_matches_counts(tmp_path):
    counts = np.load("counts.npy")
    rows = [f"1;{time:.2f}".replace(".", ",") for time in np.repeat(np.arange(2000) / 100, counts)]
    (tmp_path / "spikes.csv").write_text("\n".join(["cell;Time", *reversed(rows)]))
    part = get_part_config(make_config("spikes", counts=None, times="spikes.csv:time"), "spikes")
    assert (read_cell(part)[1][:, 0] == counts).all()


def test_arrays_round_trip_in_every_format():
    @settings(max_examples=15, derandomize=True, deadline=None)
    @given(st.lists(st.integers(2, 5), min_size=1, max_size=3), st.booleans())
    def check_round_trip(shape, last):
        values = np.random.default_rng(0).normal(size=shape)
        stored = np.moveaxis(values, 0, -1) if last else values
        np.save("x.npy", stored)
        np.savez("x.npz", x=stored)
        savemat("x.mat", {"x": stored, "other": 1})
        for source in ("x.npy", "x.npz", "x.mat:x"):
            assert np.array_equal(read_array(source, samples_last=last), values)

    check_round_trip()
    with pytest.raises(InputError, match="with one of x, other"):
        read_array("x.mat")


def test_flattened_matlab_images_are_column_major():
    images = np.load("images.npy")
    savemat("flat.mat", {"images": [image.ravel("F") for image in images]})
    part = get_part_config(make_config("images", stimulus="flat.mat"), "images")
    assert read_trials(part)[0] == pytest.approx(images)


def test_nifti_is_masked_and_invalid_voxels_are_reported():
    volumes = np.random.default_rng(0).normal(size=(2, 2, 2, 103))
    volumes[0, 0, 0], volumes[0, 0, 1, 5] = 3, np.nan
    image = nibabel.Nifti1Image(volumes, np.eye(4))
    image.header.set_xyzt_units("mm", "sec")
    image.to_filename("bold.nii.gz")
    mask = (np.arange(8) < 6).reshape(2, 2, 2).astype(np.uint8)
    nibabel.Nifti1Image(mask, np.eye(4)).to_filename("mask.nii")
    nifti_config = {"responses": "bold.nii.gz", "mask": "mask.nii"}
    values, (notice,) = read_voxels(
        get_part_config(make_config("movies", **nifti_config), "movies")
    )
    assert values == pytest.approx(volumes.reshape(8, -1)[2:6].T)
    assert "1 that are constant and 1 with missing values" in notice
    assert (
        "a scan every 1 s"
        in get_config_errors(make_config("movies", **nifti_config, scan_seconds=0.5))[0]
    )
    # A coarser mask that covers the same region selects the same voxels.
    coarse = nibabel.affines.from_matvec(np.diag([1, 4, 4]), [0, -1, -1])
    nibabel.Nifti1Image(np.uint8([1, 0]).repeat(4).reshape(2, 2, 2), coarse).to_filename(
        "coarse.nii"
    )
    values, _ = read_voxels(
        get_part_config(make_config("movies", **nifti_config | {"mask": "coarse.nii"}), "movies")
    )
    assert values == pytest.approx(volumes.reshape(8, -1)[2:4].T)
