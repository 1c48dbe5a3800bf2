"""Decoded frames have the order and orientation that a player displays."""

import av
import numpy as np

from brainlike.studies.reconstruction.video import read_frames

FRAMES = [np.roll(np.tri(32, dtype=np.uint8) * 200, step, axis=1) for step in range(30)]


def encode_and_read(path, rotation=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", 15, options={"bf": "3", "crf": "10"})
        stream.codec_context.width = stream.codec_context.height = 32
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in FRAMES:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())
    return np.array(list(read_frames(str(path), 32, 15)), float)


def test_avi_with_reordered_timestamps_matches_mp4(tmp_path):
    avi = encode_and_read(tmp_path / "clip.avi")
    assert avi.shape == (30, 32, 32)
    assert np.abs(avi - encode_and_read(tmp_path / "clip.mp4")).mean() < 2


def test_display_rotation_is_applied(tmp_path):
    rotated = encode_and_read(tmp_path / "phone.mp4", rotation=90)
    assert np.abs(rotated - np.rot90(FRAMES, axes=(1, 2))).mean() < 4
