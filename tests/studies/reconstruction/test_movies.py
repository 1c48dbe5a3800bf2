from dataclasses import replace

import moten
import numpy as np
import pytest

from brainlike.registry import load_config
from brainlike.studies.reconstruction.motion_energy import MotionEnergy, save_rows
from brainlike.studies.reconstruction.movies import VideoFeatures, decode_movies
from brainlike.studies.reconstruction.settings import DecodingContext
from brainlike.studies.reconstruction.video import get_duration, read_frames, write_video

PYMOTEN_KEYS = ("spatial_env", "spatial_freq", "direction", "temporal_freq", "centerv", "centerh")


def test_paper_settings_give_6555_filters():
    assert len(MotionEnergy(96, 15, [2, 4, 8, 16, 32], [0, 2, 4]).filters) == 6555


@pytest.mark.parametrize("rate", [15, 14])  # filters of an even and an odd number of frames
def test_motion_energy_matches_pymoten(rate):
    frames = np.random.default_rng(0).integers(256, size=(3 * rate, 32, 32), dtype=np.uint8)
    filter_bank = MotionEnergy(32, rate, [2, 4, 8, 16], [0, 2, 4])
    reference_filters = moten.pyramids.MotionEnergyPyramid((32, 32), rate).filters
    indices = {
        tuple(round(f[key], 5) for key in PYMOTEN_KEYS): n for n, f in enumerate(reference_filters)
    }
    order = [indices[tuple(np.round(f, 5))] for f in filter_bank.filters]
    assert sorted(order) == list(range(len(reference_filters)))
    # pymoten pads with black, and by default truncates the tails of each envelope.
    padded = np.pad(frames / 2.55, ((5, 5), (0, 0), (0, 0)), "edge")
    expected = moten.core.project_stimulus_batched(padded, reference_filters, masklimit=0)[
        5:-5, order
    ]
    for batch_size in (1, 16):
        actual = np.vstack(
            list(filter_bank.iter_clip_energy(frames.reshape(3, rate, 32, 32), batch_size))
        )
        np.testing.assert_allclose(actual, expected.reshape(3, rate, -1).mean(axis=1), atol=1e-3)


@pytest.mark.parametrize("rate", [10, 15, 29.9])
def test_frames_are_resampled_by_timestamp(tmp_path, rate):
    greys, video = 4 * np.arange(60), str(tmp_path / "run:1.mp4")
    write_video(video, greys[:, None, None] * np.ones((32, 48)), rate)
    actual = np.array(list(read_frames(video, 8, 15))).mean(axis=(1, 2))
    assert get_duration(video, 1) == pytest.approx(60 / rate, abs=0.01)
    assert abs(len(actual) - 60 / rate * 15) < 1
    frame_indices = ((np.arange(len(actual)) / 15 + 1e-3) * rate).astype(int)
    assert actual == pytest.approx(greys[frame_indices], abs=2)


@pytest.mark.parametrize("in_library", [True, False])
def test_delay_is_recovered_and_clips_are_aligned(tmp_path, in_library):
    rng = np.random.default_rng(0)
    frames = rng.integers(256, size=(400, 8, 8), dtype=np.uint8)
    energy = rng.normal(size=(200, 5))

    def save_video(name, clips):
        np.save(tmp_path / f"{name}.npy", frames.reshape(200, 2, 8, 8)[clips].reshape(-1, 8, 8))
        save_rows(tmp_path / f"{name}_energy.npy", np.array_split(energy[clips], 3), 5)
        return VideoFeatures.from_file(
            str(tmp_path / f"{name}.npy"), tmp_path / f"{name}_energy.npy"
        )

    responses = np.roll(energy, 4, axis=0) @ rng.normal(size=(5, 20))
    responses += 0.05 * rng.normal(size=responses.shape)
    library = [save_video("short", slice(2)), save_video("other", slice(40, 90))]
    library += [save_video("end", slice(140, None))] if in_library else []
    part = {"top": 3, "voxels": 20, "test_share": 0.2}
    part |= {
        "size": 8,
        "spatial_frequencies": [1],
        "temporal_frequencies": [0],
        "frame_rate": 2,
        "array_frame_rate": 2,
        "scan_seconds": 1,
    }
    part |= {"delay_seconds": [3, 4, 5, 6], "training_in_library": True}
    result, video = decode_movies(
        save_video("stimulus", slice(None)),
        responses,
        library,
        replace(load_config({}).reconstruction.movies, **part),
        DecodingContext(seed=0),
    )
    scores = {(row["method"], row["metric"]): row["value"] for row in result.scores}
    assert scores["encoding model", "mean delay, s"] == 4
    assert scores["identification of 1 in 2", "accuracy"] == 1
    assert scores["best match", "r"] == pytest.approx(int(in_library), abs=0.05)
    assert (np.array(list(video))[:, :, :8] == frames[2 * 162 : 2 * 196]).all()
