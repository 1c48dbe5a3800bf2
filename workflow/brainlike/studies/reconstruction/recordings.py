"""Read and validate the data of each part."""

import filecmp
from math import isqrt

import numpy as np

from brainlike.core.errors import InputError, collect_errors
from brainlike.studies.reconstruction.arrays import (
    MAX_VALUES,
    count_scans,
    read_array,
    read_voxels,
    reject_invalid_samples,
)
from brainlike.studies.reconstruction.settings import (
    CellConfig,
    ImageDecodingConfig,
    MontageConfig,
    MovieDecodingConfig,
    PopulationConfig,
    split_source,
)
from brainlike.studies.reconstruction.video import get_duration

MIN_SPIKES = 50
MIN_TEST_CLIPS = 10
MAX_SAMPLES = 10_000  # the ridge kernel is quadratic in this
MAX_WEIGHTS = 10_000  # per pixel of the population decoder; its Gram matrix is quadratic in this
MAX_FRAMES = 100_000


def validate_user_data(part: CellConfig | ImageDecodingConfig | MovieDecodingConfig) -> None:
    """Raise `InputError` for any error in the user's files that is cheap to detect."""
    if isinstance(part, MovieDecodingConfig):
        _check_videos(part)
    elif isinstance(part, ImageDecodingConfig):
        if part.stimulus:
            read_library(part, read_trials(part)[0])
    else:
        if part.stimulus:
            read_cell(part)
        if isinstance(part, PopulationConfig) and part.video:
            get_duration(part.video, 1)


def count_lags(part: CellConfig) -> int:
    """Return the window length in bins, including the spike's bin."""
    return round(part.window_seconds / part.bin_width) + 1


def count_training_samples(sample_count: int, part: CellConfig | MontageConfig) -> int:
    return round(sample_count * (1 - part.test_share))


def read_cell(part: CellConfig) -> tuple[np.ndarray, np.ndarray]:
    """Return the stimulus, (n_bins,) or (n_bins, height, width), and counts (n_bins, n_cells)."""
    source, is_movie = part.stimulus or "", isinstance(part, PopulationConfig)
    stimulus = read_array(source, samples_last=getattr(part, "samples_last", False))
    if stimulus.ndim != (3 if is_movie else 1):
        expected_shape = "(n_bins, height, width)" if is_movie else "(n_bins,)"
        raise InputError(f"{source}: expected shape {expected_shape}, got {stimulus.shape}.")
    sources = filter(None, [part.counts or part.times, getattr(part, "opposite", None)])
    counts = np.column_stack([_read_counts(cell, part, len(stimulus)) for cell in sources])
    split, lag_count = count_training_samples(len(stimulus), part), count_lags(part)
    if len(stimulus) - split < max(200, 5 * lag_count):
        raise InputError(
            f"{source}: {len(stimulus) - split:,} held-out bins are too few for a window of "
            f"{lag_count}. Raise test_share or shorten window_seconds."
        )
    if any((segment == segment[0]).all() for segment in (stimulus[:split], stimulus[split:])):
        raise InputError(f"{source}: is constant in its training split or its test split.")
    if isinstance(part, PopulationConfig) and part.cells * lag_count > MAX_WEIGHTS:
        raise InputError(
            f"cells ({part.cells}) times the window length ({lag_count} bins) must not exceed "
            f"{MAX_WEIGHTS:,}."
        )
    return stimulus, counts


def _read_counts(source: str, part: CellConfig, bin_count: int) -> np.ndarray:
    values = np.asarray(read_array(source), float)
    if values.ndim != 1:
        raise InputError(f"{source}: expected a vector for one cell, got shape {values.shape}.")
    if part.times:
        # The offset assigns a time on an edge to the later bin, despite rounding errors.
        bin_indices = np.floor(values / part.bin_width + 1e-6)
        reason = f"is outside the stimulus, 0 to {bin_count * part.bin_width:g} in seconds"
        reject_invalid_samples(source, (bin_indices < 0) | (bin_indices >= bin_count), reason)
        values = np.bincount(bin_indices.astype(int), minlength=bin_count).astype(float)
    elif len(values) != bin_count:
        raise InputError(
            f"{source}: has {len(values):,} bins, but {part.stimulus} has {bin_count:,}. Check "
            "which axis is time, or give spike times under `times`."
        )
    reject_invalid_samples(source, (values < 0) | (values % 1 != 0), "is not a count of spikes")
    training = values[: count_training_samples(bin_count, part)]
    if training.sum() < MIN_SPIKES or np.ptp(training) == 0:
        raise InputError(
            f"{source}: its training split is constant or has fewer than {MIN_SPIKES} spikes."
        )
    return values


def read_trials(part: ImageDecodingConfig) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return images (n_trials, height, width), responses (n_trials, n_voxels) and notices."""
    images = _read_images(part.stimulus or "", part)
    if (trial_count := count_scans(part)) != len(images):
        raise InputError(
            f"{part.responses}: has {trial_count:,} trials, but {part.stimulus} has "
            f"{len(images):,}. If trials are the last axis, set samples_last."
        )
    if trial_count > MAX_SAMPLES:
        raise InputError(
            f"{part.responses}: has {trial_count:,} trials; the limit is {MAX_SAMPLES:,}."
        )
    if len(np.unique(images, axis=0)) < 6:
        raise InputError(f"{part.stimulus}: has fewer than 6 different images.")
    return (np.asarray(images, np.float32), *read_voxels(part))


def read_library(part: ImageDecodingConfig, images: np.ndarray) -> np.ndarray | None:
    if not (source := part.library):
        if part.shapes > (max_count := MAX_VALUES // 4 // images[0].size):
            raise InputError(
                f"shapes must be at most {max_count:,} for images of this size, got "
                f"{part.shapes:,}."
            )
        return None
    library = _read_images(source, part)
    if library.shape[1:] != images.shape[1:]:
        raise InputError(f"{source}: its images are {library.shape[1:]}, not {images.shape[1:]}.")
    spans = [float(values.max()) - float(values.min()) for values in (library, images)]
    if not 0.1 < spans[0] / spans[1] < 10:
        raise InputError(
            f"{source}: its values span {spans[0]:g}, and the stimulus's {spans[1]:g}. Use one "
            "scale for both."
        )
    return library


def _read_images(source: str, part: ImageDecodingConfig) -> np.ndarray:
    images = read_array(source, samples_last=part.samples_last)
    if images.ndim == 2 and (side := isqrt(images.shape[1])) ** 2 == images.shape[1]:
        images = images.reshape(-1, side, side)
        if split_source(source)[0].suffix.lower() == ".mat":  # MATLAB flattens by column
            images = images.swapaxes(1, 2)
    if images.ndim != 3 or min(images.shape[1:]) < 2:
        raise InputError(
            f"{source}: expected grey images of shape (n_images, height, width), got "
            f"{images.shape}. If images are the last axis, set samples_last."
        )
    return images


def get_scan_delays(part: MovieDecodingConfig) -> list[int]:
    return sorted({int(seconds / part.scan_seconds + 0.5) for seconds in part.delay_seconds})


def check_lengths(part: MovieDecodingConfig, clip_count: int, tolerance: int = 0) -> None:
    """Validate the video and scan lengths. `clip_count` may be off by `tolerance` clips."""
    max_delay = max(get_scan_delays(part))
    test_count = clip_count - count_training_samples(clip_count, part)
    if test_count + tolerance < MIN_TEST_CLIPS + max_delay:
        raise InputError(
            f"{part.video}: {test_count} held-out scans are too few; "
            f"{MIN_TEST_CLIPS + max_delay} are needed. Use a longer video or raise test_share."
        )
    if clip_count > MAX_SAMPLES:
        raise InputError(f"{part.video}: lasts {clip_count:,} scans; the limit is {MAX_SAMPLES:,}.")
    if part.responses != "simulated":
        scan_count = count_scans(part)
        if not clip_count - tolerance <= scan_count <= clip_count + max_delay + 1 + tolerance:
            raise InputError(
                f"{part.responses}: has {scan_count:,} scans, but {part.video} lasts "
                f"{clip_count:,} scans of {part.scan_seconds:g} s. Check scan_seconds and "
                "samples_last, and crop the scans to the video."
            )


def _check_videos(part: MovieDecodingConfig) -> None:
    stimulus = part.video
    errors: list[str] = []
    for video in filter(None, [stimulus, *part.library]):
        with collect_errors(errors):
            seconds = get_duration(video, part.array_frame_rate)
            if video == stimulus and seconds:
                check_lengths(part, int(seconds / part.scan_seconds), tolerance=1)
    errors += [
        f"{video}: is the stimulus video, whose test split must not be in the library."
        for video in part.library
        if stimulus and filecmp.cmp(video, stimulus, shallow=False)
    ]
    if errors:
        raise InputError(*dict.fromkeys(errors))
