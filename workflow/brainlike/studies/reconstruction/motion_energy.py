"""The motion-energy filters of Nishimoto et al. 2011, with the layout of pymoten.

An isotropic Gabor is separable into a row, a column and a temporal filter. Applying these in
sequence, for a grid of positions at once, is much faster than applying each 3D filter.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, product
from pathlib import Path

import numpy as np
from numpy.lib import format as npy
from numpy.lib.stride_tricks import sliding_window_view

from brainlike.core.step import Step
from brainlike.studies.reconstruction.settings import MotionEnergyConfig
from brainlike.studies.reconstruction.video import read_clips

log = logging.getLogger(__name__)
_CYCLES_PER_SD, _MAX_SD, _SPACING_IN_SDS = 0.6, 0.3, 3.5
_EPSILON = 1e-5  # keeps the logarithm of a black screen finite


class MotionEnergy:
    """A bank of spatiotemporal Gabor filters in quadrature pairs.

    Parameters
    ----------
    size : int
        Frame side in pixels.
    rate : float
        Frames per second.
    spatial, temporal : sequence of float
        Frequencies in cycles per image and in Hz.
    """

    def __init__(
        self, size: int, rate: float, spatial: Sequence[float], temporal: Sequence[float]
    ) -> None:
        self.width = int(rate * 2 / 3)
        """Filter length in frames."""
        self.filters: list[tuple[float, ...]] = []
        """Per filter: SD, cycles per image, direction in degrees, Hz, centre y and centre x."""
        self._grids = []
        for scale in sorted(set(spatial)):
            sd = min(_CYCLES_PER_SD / scale, _MAX_SD)
            step = _SPACING_IN_SDS * sd
            half_count = max(0, (1 - step) / step // 2)
            centres = 0.5 + step * np.arange(-half_count, half_count + 1)
            offsets = np.linspace(0, 1, size) - centres[:, None]
            for cycles, degrees in [(0.0, 0), *product([scale], range(0, 360, 45))]:
                # At 0 Hz, opposite directions are the same filter.
                frequencies = [hz for hz in sorted(set(temporal)) if hz or degrees < 180]
                angle = np.radians(degrees)
                rows = _make_gabor(offsets, sd, cycles * np.sin(angle))
                columns = _make_gabor(offsets, sd, -cycles * np.cos(angle))
                times = np.arange(self.width)[::-1] / self.width - 0.5
                temporal_cycles = np.array(frequencies)[:, None] * self.width / rate
                kernels = _make_gabor(times, _MAX_SD, temporal_cycles)
                self._grids.append((rows, columns, kernels))
                self.filters += product([sd], [cycles], [degrees], frequencies, centres, centres)

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """Map frames (n_frames, size, size) to log amplitudes (n_frames - width + 1, n_filters)."""
        frame_count, size = len(frames), frames.shape[1]
        lines = np.asarray(frames, np.float32).reshape(-1, size)
        amplitudes = []
        for rows, columns, kernels in self._grids:
            # Viewing the complex filters as real pairs avoids a complex copy of the frames.
            real_pairs = np.ascontiguousarray(columns.T).view(np.float32)
            filtered = (lines @ real_pairs).view(np.complex64).reshape(frame_count, size, -1)
            filtered = (rows @ filtered).reshape(frame_count, -1)
            filtered = kernels @ sliding_window_view(filtered, self.width, axis=0).swapaxes(1, 2)
            amplitudes.append(np.abs(filtered).reshape(len(filtered), -1))
        return np.log(np.hstack(amplitudes) + np.float32(_EPSILON))

    def iter_clip_energy(
        self, clips: Iterable[np.ndarray], batch_size: int = 16
    ) -> Iterator[np.ndarray]:
        """Yield the mean energy of consecutive uint8 clips, in batches of (n_clips, n_filters).

        The video is padded with its first and last frames, because black padding would add motion.
        """
        clips = iter(clips)
        if (first := next(clips, None)) is None:
            return
        clip_length, padding = len(first), (self.width - 1) // 2
        buffer = np.repeat(first[:1], self.width - 1 - padding, axis=0)
        clips, is_exhausted = chain([first], clips), False
        while not is_exhausted:
            next_clips = list(islice(clips, batch_size))
            is_exhausted = not next_clips
            buffer = np.concatenate(
                [buffer, *(next_clips or [np.repeat(buffer[-1:], padding, axis=0)])]
            )
            if (clip_count := (len(buffer) - self.width + 1) // clip_length) > 0:
                frames = buffer[: clip_count * clip_length + self.width - 1]
                luminance = frames * np.float32(100 / 255)
                yield self(luminance).reshape(clip_count, clip_length, -1).mean(axis=1)
                buffer = buffer[clip_count * clip_length :]


def _make_gabor(offsets: np.ndarray, sd: float, cycles: float | np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * (offsets / sd) ** 2 + 2j * np.pi * cycles * offsets).astype(np.complex64)


def save_rows(path: Path, batches: Iterable[np.ndarray], column_count: int) -> None:
    """Stream `batches` to a `.npy` file. NumPy pads the header, so the shape can be rewritten."""
    header = {"descr": "<f4", "fortran_order": False, "shape": (0, column_count)}
    with path.open("wb") as file:
        npy.write_array_header_1_0(file, header)
        row_count = 0
        for batch_count, batch in enumerate(batches, start=1):
            file.write(batch.astype("<f4").tobytes())
            row_count += len(batch)
            if batch_count % 100 == 0:
                log.info("Processed %d clips", row_count)
        file.seek(0)
        npy.write_array_header_1_0(file, header | {"shape": (row_count, column_count)})


class MeasureMotionEnergy(Step):
    """Save the motion energy of each clip of one video."""

    part: MotionEnergyConfig
    video: Path

    def run(self) -> None:
        part, video, rate = self.part, str(self.video), self.part.rounded_frame_rate
        bank = MotionEnergy(part.size, rate, part.spatial_frequencies, part.temporal_frequencies)
        log.info("Passing %s through %d filters", video, len(bank.filters))
        batches = bank.iter_clip_energy(read_clips(video, part))
        save_rows(self.output("energy"), batches, len(bank.filters))
