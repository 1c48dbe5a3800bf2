"""Settings of `snakemake reconstruction`."""

import re
from pathlib import Path
from typing import Annotated, Literal

from brainlike.core.schema import Constraint, Frozen, PositiveFloat

MAX_LAGS = 1000
TestFraction = Annotated[float, Constraint(ge=0.02, le=0.5)]
VoxelCount = Annotated[int, Constraint(ge=2, le=10_000)]
MatchCount = Annotated[int, Constraint(ge=2, le=1000)]


class CellConfig(Frozen):
    stimulus: str | None
    """Your stimulus, one sample per bin: `FILE` or `FILE:NAME`. `null` uses the example."""
    counts: str | None
    """The number of spikes in each bin of the stimulus."""
    times: str | None
    """Instead of `counts`: spike times in seconds from the start of the stimulus."""
    bin_seconds: PositiveFloat | None
    """The duration of one stimulus bin."""
    window_seconds: Annotated[float, Constraint(gt=0, le=10)]
    """The maximum delay between a stimulus and a spike that depends on it."""
    test_share: TestFraction
    """The fraction of the recording, at its end, that is held out."""

    @property
    def bin_width(self) -> float:
        """`bin_seconds`, which is not None once data are configured."""
        assert self.bin_seconds
        return self.bin_seconds

    def __post_init__(self) -> None:
        required = [self.stimulus, self.counts or self.times, self.bin_seconds]
        if (any(required) and not all(required)) or (self.counts and self.times):
            raise ValueError(
                "a recorded cell needs stimulus, bin_seconds, and exactly one of counts and times."
            )
        if self.bin_seconds and not 1 <= self.window_seconds / self.bin_seconds <= MAX_LAGS:
            raise ValueError(
                f"window_seconds must be 1 to {MAX_LAGS:,} times bin_seconds, got "
                f"{self.window_seconds:g} and {self.bin_seconds:g}."
            )


class SpikesConfig(CellConfig):
    opposite: str | None
    """A recorded cell with the opposite preference, in the same format. `null` simulates one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.opposite and not self.stimulus:
            raise ValueError("opposite needs stimulus, and counts or times for the first cell.")


class PopulationConfig(CellConfig):
    samples_last: bool
    """Whether time is the last axis of your stimulus, as is usual in MATLAB."""
    video: str | None
    """The video file presented to the simulated cells. `null` uses the example."""
    size: Annotated[int, Constraint(ge=4, le=64)]
    """The side of that video in pixels, each as large as a pixel of the cell's stimulus."""
    cells: Annotated[int, Constraint(ge=16, le=1000)]
    """Number of simulated copies of the cell."""


class FmriConfig(Frozen):
    mask: str | None
    """A NIfTI that is nonzero at the voxels to use, if `responses` is a NIfTI."""
    samples_last: bool
    """Whether trials or scans are the last axis of your arrays. In a NIfTI they always are."""
    voxels: VoxelCount
    """Number of voxels for the decoder: those best predicted within the training data."""
    top: MatchCount
    """Number of best matches to average."""


class ImageDecodingConfig(FmriConfig):
    stimulus: str | None
    """Your grey images, one per trial: `FILE` or `FILE:NAME`. `null` uses the example."""
    responses: str | None
    """Your responses: an array of trials by voxels, or a NIfTI of one volume per trial."""
    library: str | None
    """An array of candidate images. `null` generates random shapes."""
    shapes: Annotated[int, Constraint(ge=1, le=10**7)]
    """Number of random shapes to generate."""
    folds: Annotated[int, Constraint(ge=4, le=20)]
    """Number of cross-validation folds over the distinct images."""
    ridge_penalty: PositiveFloat | None
    """Penalty of direct ridge. `null`: 1000 for Miyawaki's data, else the summed voxel variance."""

    def __post_init__(self) -> None:
        if bool(self.stimulus) != bool(self.responses):
            raise ValueError("stimulus and responses must both be set, or both be null.")


class FrameConfig(Frozen):
    scan_seconds: Annotated[float, Constraint(ge=0.2, le=10)]
    """The repetition time, which is also the duration of a clip."""
    array_frame_rate: PositiveFloat
    """Frames per second of the videos that are `.npy` files."""
    size: Annotated[int, Constraint(ge=8, le=256, multiple_of=2)]
    """The side, in pixels, of the square to which every frame is resized."""
    frame_rate: Annotated[float, Constraint(ge=6, le=60)]
    """Frames per second of the filters' input, rounded to an integer count per scan."""

    @property
    def frames_per_scan(self) -> int:
        return round(self.frame_rate * self.scan_seconds)

    @property
    def rounded_frame_rate(self) -> float:
        return self.frames_per_scan / self.scan_seconds


class MotionEnergyConfig(FrameConfig):
    spatial_frequencies: Annotated[list[PositiveFloat], Constraint(min_length=1)]
    """Spatial frequencies in cycles per image. Each scale also has filters without a grating."""
    temporal_frequencies: Annotated[
        list[Annotated[float, Constraint(ge=0)]], Constraint(min_length=1)
    ]
    """Temporal frequencies in Hz."""


class MontageConfig(FrameConfig):
    example_clips: Annotated[int, Constraint(ge=100, le=10_000)]
    """The length in scans of the example movie, a montage of two short videos."""
    example_library_clips: Annotated[int, Constraint(ge=100)]
    """The length in scans of the example library, a montage of the same videos."""
    test_share: TestFraction
    """The fraction of the video, at its end, that is held out."""


class MovieDecodingConfig(MotionEnergyConfig, MontageConfig, FmriConfig):
    video: str | None
    """The stimulus: a video file, or a `.npy` of frames. `null` uses the example."""
    responses: str
    """An array of scans by voxels or a NIfTI, starting with the video; or `simulated`."""
    library: list[str]
    """Candidate videos, or directories of them. The example video has a default library."""
    training_in_library: bool
    """Whether the library includes the training split of the stimulus video."""
    delay_seconds: Annotated[
        list[Annotated[float, Constraint(ge=0, le=30)]], Constraint(min_length=1)
    ]
    """The haemodynamic delays at which each voxel gets weights, rounded to whole scans."""

    def __post_init__(self) -> None:
        if self.responses != "simulated" and not self.video:
            raise ValueError("recorded responses need the video that was presented. Set video.")
        if self.video and not (self.library or self.training_in_library):
            raise ValueError("the library is empty. Set library or training_in_library.")
        if max(self.spatial_frequencies) > self.size / 2:
            raise ValueError(
                f"spatial_frequencies must not exceed size / 2 = {self.size / 2:g}, got "
                f"{max(self.spatial_frequencies):g}."
            )
        if max(self.temporal_frequencies) > self.frame_rate / 2:
            raise ValueError(
                f"temporal_frequencies must not exceed frame_rate / 2 = {self.frame_rate / 2:g}, "
                f"got {max(self.temporal_frequencies):g}."
            )


class ReconstructionConfig(Frozen):
    parts: Annotated[
        list[Literal["spikes", "population", "images", "movies"]], Constraint(min_length=1)
    ]
    """The analyses to run."""
    examples: Literal["published", "simulated"]
    """The data for parts without your own: downloaded, or simulated and labelled as such."""
    spikes: SpikesConfig
    population: PopulationConfig
    images: ImageDecodingConfig
    movies: MovieDecodingConfig


class DecodingContext(Frozen):
    """The provenance of a part's data, and the seed. Stored in `findings.json`."""

    dataset: str = "own"
    """The dataset's name in the summary."""
    data: str = "user"
    """`user`, `published` or `simulated`."""
    seed: int
    edited: bool = False
    """Whether the movie is the example montage."""


TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")


def split_source(source: str) -> tuple[Path, str | None]:
    """Split `FILE` or `FILE:NAME` into the path and the name of a variable or column."""
    match = re.fullmatch(r"(.+?\.(?:mat|npz|csv|tsv|txt|xlsx)):(.+)", source, re.IGNORECASE)
    return (Path(match[1]), match[2].strip()) if match else (Path(source), None)
