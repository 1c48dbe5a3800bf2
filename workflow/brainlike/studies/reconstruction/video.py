"""Stream a video as small grey frames at a constant rate, and write videos."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageDraw

from brainlike.core.errors import InputError
from brainlike.studies.reconstruction.settings import FrameConfig

_TIME_TOLERANCE = 1e-3  # seconds; some containers store timestamps in milliseconds
_MAX_REORDER_DEPTH = 16  # the limit of H.264


def get_duration(video: str, array_rate: float) -> float | None:
    """Return the duration in seconds from the file's header, or None if it has none."""
    if _is_array(video):
        return len(_open_frames(video)) / array_rate
    with _open_container(video) as container:
        stream = container.streams.best("video")
        if stream.duration:
            return float(stream.duration * stream.time_base)
        # The container's duration may be that of a longer audio stream.
        has_duration = len(container.streams) == 1 and container.duration
        return container.duration / av.time_base if has_duration else None


def read_frames(video: str, size: int, rate: float, array_rate: float = 15) -> Iterator[np.ndarray]:
    """Resample a video to a constant frame rate, oriented as a player would display it.

    Parameters
    ----------
    video : str
        A file that FFmpeg reads, or a `.npy` of uint8 frames.
    size : int
        Output side in pixels.
    rate : float
        Output frames per second.
    array_rate : float
        Frames per second of a `.npy` input.

    Returns
    -------
    iterator of ndarray, shape (size, size)
        Grey uint8 frames.
    """
    index, scaler = 0, VideoReformatter()  # reused: creating one is slower than a frame
    for frame, end in _iter_timed_frames(video, array_rate):
        pixels = None
        while index / rate < end - _TIME_TOLERANCE:
            if pixels is None:
                grey = scaler.reformat(frame, size, size, "gray", interpolation="AREA", threads=1)
                pixels = _apply_display_matrix(grey.to_ndarray(), frame)
            yield pixels
            index += 1


def read_clips(video: str, part: FrameConfig) -> Iterator[np.ndarray]:
    """Yield the frames of each complete scan, shape (n_frames, size, size)."""
    frames = read_frames(video, part.size, part.rounded_frame_rate, part.array_frame_rate)
    length = part.frames_per_scan
    while len(clip := list(islice(frames, length))) == length:
        yield np.array(clip)


def write_video(path: Path, frames: Iterable[np.ndarray], rate: float, label: str = "") -> None:
    """Encode grey frames in [0, 255] with even sides. `label` is drawn in a strip below them."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", Fraction(rate).limit_denominator(1000))
        # With more threads the encoder's output would depend on the machine.
        stream.codec_context.options = {"preset": "veryfast", "crf": "18", "threads": "1"}
        for index, values in enumerate(frames):
            if not index:
                strip = Image.new("L", (values.shape[1], 14 if label else 0))
                ImageDraw.Draw(strip).text((2, 1), label, fill=255)
                stream.codec_context.width = strip.width
                stream.codec_context.height = len(values) + strip.height
            grey = values.round().clip(0, 255).astype(np.uint8)
            grey = np.vstack([grey, np.asarray(strip)]) if label else grey
            frame = av.VideoFrame.from_ndarray(grey, "gray")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _iter_timed_frames(video: str, array_rate: float) -> Iterator[tuple[Any, float]]:
    """Yield each frame with the time at which its display ends."""
    if _is_array(video):
        for number, values in enumerate(_open_frames(video), start=1):
            layout = "gray" if values.ndim == 2 else "rgb24"
            frame = av.VideoFrame.from_ndarray(np.array(values, order="C"), layout)
            yield frame, number / array_rate
        return
    with _open_container(video) as container:
        previous, start, previous_time, interval = None, 0.0, 0.0, 0.0
        frames = container.decode(container.streams.best("video"))
        for frame, time in _sort_timestamps(frames, video):
            if previous is None:
                start = time
            else:
                interval = time - previous_time
                yield previous, time - start
            previous, previous_time = frame, time
        if previous is not None:
            yield previous, previous_time + interval - start


def _sort_timestamps(frames: Iterable[Any], video: str) -> Iterator[tuple[Any, float]]:
    """Pair frames with sorted timestamps, because AVI files give them in decoding order."""
    buffer: deque[Any] = deque()
    times: list[float] = []
    for number, frame in enumerate(frames, start=1):
        if frame.pts is None:
            raise InputError(f"{video}: frame {number:,} has no timestamp. Save it as an MP4.")
        buffer.append(frame)
        heapq.heappush(times, frame.time)
        if len(buffer) > _MAX_REORDER_DEPTH:
            yield buffer.popleft(), heapq.heappop(times)
    yield from zip(buffer, sorted(times), strict=True)


def _apply_display_matrix(pixels: np.ndarray, frame: Any) -> np.ndarray:
    """Rotate and mirror `pixels` by the frame's display matrix, as set by phone cameras."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return pixels
    (a, b, _), (c, d, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3).tolist()
    pixels, y_scale, x_scale = (pixels, d, a) if abs(a) >= abs(b) else (pixels.T, b, c)
    return pixels[:: -1 if y_scale < 0 else 1, :: -1 if x_scale < 0 else 1]


def _is_array(video: str) -> bool:
    return video.lower().endswith(".npy")


def _open_frames(video: str) -> np.ndarray:
    try:
        frames = np.load(video, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{video}: cannot be read as an array of frames.") from error
    if frames.dtype != np.uint8 or frames.ndim < 3 or frames.shape[3:] not in ((), (3,)):
        raise InputError(
            f"{video}: expected uint8 frames of shape (n_frames, height, width) or (n_frames, "
            f"height, width, 3), got {frames.dtype} of shape {frames.shape}."
        )
    return frames


@contextmanager
def _open_container(video: str) -> Iterator[Any]:
    try:
        # FFmpeg would parse the prefix of a relative name such as "run:1.mp4" as a protocol.
        with av.open(str(Path(video).absolute())) as container:
            if not container.streams.video:
                raise InputError(f"{video}: has no video stream.")
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{video}: cannot be read as a video. {error.strerror}.") from error
