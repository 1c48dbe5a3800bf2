"""Example data: simulated recordings and voxels, and a movie montage."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

from brainlike.core.step import Step
from brainlike.stats.correlation import zscore
from brainlike.studies.reconstruction.linear import filter_stimulus
from brainlike.studies.reconstruction.recordings import count_training_samples
from brainlike.studies.reconstruction.settings import MontageConfig
from brainlike.studies.reconstruction.video import read_frames, write_video

SIGNAL_FRACTION = 0.3
VOXEL_NOTICE = (
    "The voxels of the movie are simulated. Each pools edges and flicker in one place, with no "
    f"Gabor filter, under a haemodynamic response; the stimulus explains {SIGNAL_FRACTION:.0%} of "
    "its variance. They test the method and say nothing about a brain."
)


def simulate_voxels(
    clips: Iterable[np.ndarray], size: int, voxel_count: int, scan_seconds: float, seed: int
) -> np.ndarray:
    """Return responses (n_clips, voxel_count) from a model that differs from the decoder's."""
    rng = np.random.default_rng(seed)
    centres, widths = rng.random((2, voxel_count, 1)), rng.uniform(0.04, 0.15, (voxel_count, 1))
    flicker_weight = rng.random(voxel_count)
    rows, columns = np.exp(-0.5 * ((np.linspace(0, 1, size) - centres) / widths) ** 2)
    pooled = []
    for clip in clips:
        flicker, y_gradient, x_gradient = np.gradient(clip.astype(np.float32))
        maps = np.array(
            [np.abs(flicker).mean(axis=0), np.sqrt(y_gradient**2 + x_gradient**2).mean(axis=0)]
        )
        pooled.append(np.vecdot(rows @ maps, columns))
    flicker, edges = np.nan_to_num(zscore(np.sqrt(pooled))).swapaxes(0, 1)
    neural = flicker_weight * flicker + (1 - flicker_weight) * edges

    times = np.arange(0, 16, scan_seconds)[:, None] / rng.uniform(3.5, 5.5, voxel_count)
    signal = _convolve(neural, times**8 * np.exp(-8 * times))
    common_noise = rng.normal(size=(len(neural), 5)) @ rng.normal(size=(5, voxel_count)) / 4
    noise = _convolve(rng.normal(size=neural.shape) + common_noise, 0.3 ** np.arange(6)[:, None])
    signal = np.nan_to_num(zscore(signal))
    return np.sqrt(SIGNAL_FRACTION) * signal + np.sqrt(1 - SIGNAL_FRACTION) * zscore(noise)


def _convolve(values: np.ndarray, kernels: np.ndarray) -> np.ndarray:
    total = np.zeros_like(values)
    for lag, weights in enumerate(kernels[: len(values)]):
        total[lag:] += weights * values[: len(values) - lag]
    return total


def simulate_recordings(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Simulate two cells whose response peaks at a lag of 2 bins, and voxels linear in pixels."""
    temporal_kernel = np.array([0, 0.5, 1, 0.5])[:, None, None]
    velocity = rng.normal(size=(6000, 1))
    noise = rng.choice([-1.0, 1.0], (4000, 36))
    spot = np.outer([0, 0.3, 1, 0.3, 0, 0], [0, 0, 0.3, 1, 0.3, 0]).reshape(1, -1, 1)
    images = np.tile(rng.random((40, 16)) < 0.4, (2, 1))
    return {
        "spikes_stimulus": velocity,
        "spikes_counts": rng.poisson(filter_stimulus(velocity, temporal_kernel).clip(0)),
        "population_stimulus": noise.reshape(-1, 6, 6),
        "population_counts": rng.poisson(filter_stimulus(noise, temporal_kernel * spot).clip(0)),
        "images_stimulus": images.reshape(-1, 4, 4),
        "images_responses": images @ rng.normal(size=(16, 60)) + rng.normal(size=(80, 60)),
    }


def simulate_video(seconds: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Return (n_frames, 32, 32): a bright disc that moves to a new position every 2 seconds."""
    times, waypoint_times = np.arange(seconds * rate) / rate, np.arange(0, seconds + 2, 2)
    y, x = (np.interp(times, waypoint_times, rng.uniform(4, 28, len(waypoint_times))) for _ in "yx")
    grid = np.arange(32)
    distance = np.hypot(grid[:, None] - y[:, None, None], grid - x[:, None, None])
    return 60 + 160 * np.clip(6 - distance, 0, 1)


class SimulateDecodingExamples(Step):
    """Write small simulated recordings and a video, in the formats of user data."""

    seed: int

    def run(self) -> None:
        rng = np.random.default_rng(self.seed)
        np.savez(self.output("arrays"), allow_pickle=False, **simulate_recordings(rng))
        write_video(self.output("video"), simulate_video(60, 10, rng), 10)


_SHOT_SECONDS = (4, 10)
_MIN_CROP_FRACTION = 0.4


def generate_montage(
    footage: Sequence[np.ndarray],
    frame_count: int,
    size: int,
    rate: float,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """Yield shots of square videos (n_frames, side, side): random panning crops, half mirrored.

    The variety is needed because an encoding model does not generalize from one fixed view.
    """
    lengths = np.array([len(video) for video in footage])
    while frame_count > 0:
        video = footage[rng.choice(len(footage), p=lengths / lengths.sum())]
        length = min(round(rate * rng.uniform(*_SHOT_SECONDS)), len(video), frame_count)
        start, flip = rng.integers(len(video) - length + 1), rng.choice([-1, 1])
        side = video.shape[1] * rng.uniform(_MIN_CROP_FRACTION, 1)
        start_corner, end_corner = rng.uniform(0, video.shape[1] - side, (2, 2))
        corners = np.linspace(start_corner, end_corner, length)
        for frame, (x, y) in zip(video[start : start + length], corners, strict=True):
            box = (x, y, x + side, y + side)
            crop = Image.fromarray(frame).resize((size, size), Image.Resampling.BILINEAR, box)
            yield np.asarray(crop)[:, ::flip]
        frame_count -= length


class BuildExampleMovies(Step):
    """Build the example movie and library. Only held-out shots use the end of the footage."""

    part: MontageConfig
    footage: list[Path]
    seed: int

    def run(self) -> None:
        part, rng = self.part, np.random.default_rng(self.seed)
        size, clip_length, rate = part.size, part.frames_per_scan, part.rounded_frame_rate
        footage = [
            np.array(list(read_frames(str(video), 2 * size, rate))) for video in self.footage
        ]
        train_footage, test_footage = zip(
            *(np.split(video, [count_training_samples(len(video), part)]) for video in footage),
            strict=True,
        )
        clip_count = part.example_clips
        split = count_training_samples(clip_count, part)
        stimulus = chain(
            generate_montage(train_footage, split * clip_length, size, rate, rng),
            generate_montage(test_footage, (clip_count - split) * clip_length, size, rate, rng),
        )
        write_video(self.output("video"), stimulus, rate)
        library = generate_montage(
            train_footage, part.example_library_clips * clip_length, size, rate, rng
        )
        write_video(self.output("library"), library, rate)
