"""Configuration of the brain recordings that models are compared with."""

from collections.abc import Mapping
from dataclasses import field
from pathlib import Path
from statistics import pvariance
from typing import Annotated, Literal

from brainlike.core.files import PARTICIPANT_PLACEHOLDER
from brainlike.core.schema import Constraint, Frozen, Labels
from brainlike.recordings.published import CONDITIONS, MEANS

MAX_TIME_SECONDS = 10  # a larger value is taken to be in milliseconds
_DEPENDENT_KEYS = {
    "epochs": ("forward", "reject", "events"),
    "betas": ("volumes", "mask", "atlas", "mesh", "pool_participants"),
    "atlas": ("atlas_labels",),
}


def _validate_window(window: tuple[float, float]) -> tuple[float, float]:
    start, end = window
    if max(abs(start), abs(end)) > MAX_TIME_SECONDS:
        raise ValueError(f"seconds are expected. Write [{start / 1000:g}, {end / 1000:g}].")
    if start >= end:
        raise ValueError(f"[{start:g}, {end:g}] does not end after it starts.")
    return window


def _validate_means(means: dict[str, list[float]]) -> dict[str, list[float]]:
    for name, values in means.items():
        if name not in MEANS:
            raise ValueError(f"{name!r} is not simulated. Use one of {', '.join(MEANS)}.")
        if len(values) != len(CONDITIONS):
            raise ValueError(
                f"{name!r} needs one mean for each of {', '.join(CONDITIONS)}; got {len(values)}."
            )
        if pvariance(values) >= 1:
            raise ValueError(f"the means of {name!r} are z-scores: keep their SD below 1.")
    return means


Window = Annotated[tuple[float, float], Constraint(after=_validate_window)]
Names = Annotated[Labels, Constraint(min_length=1)]


class TrialColumns(Frozen):
    participant: str | None
    """The table's column that names the participant. A table of item means needs none."""
    id: Names
    """The column, or several, of the table or the epochs' metadata that give the stimulus's id."""
    component: str | None
    """The table's column that names the component; `null` if each component has its own column."""
    amplitude: Names
    """The table's column of amplitudes; with `component: null`, one column for each component."""

    def __post_init__(self) -> None:
        if self.component is not None and len(self.amplitude) > 1:
            raise ValueError("with several columns of amplitudes, add `component: null`.")


class Component(Frozen):
    window: Window | None = None
    """Start and end of the time over which epochs are averaged, in seconds."""
    channels: Names | None = None
    """Channels of one type: their mean, or for gradiometers their root mean square."""
    label: str | None = None
    """A `.label` file, with `{participant}` in the path if individual. Gives its mean dSPM."""
    dipoles: str | None = None
    """Each participant's `.dip` or `.bdip` file, with `{participant}` in its path."""
    sign: Literal[1, -1] = 1
    """-1 for a negative deflection, such as the EEG N400, so that stronger means larger."""
    hemisphere: Literal["left", "right"] | None = None
    """The hemisphere that brain maps show; `null` selects the one with the peak."""
    primary: bool = True
    """Whether models are compared with it. Others appear only in Figure 1's supplement."""

    @property
    def location_keys(self) -> list[str]:
        return [key for key in ("channels", "label", "dipoles") if getattr(self, key) is not None]

    def __post_init__(self) -> None:
        if len(self.location_keys) > 1:
            raise ValueError(f"keep only one of {' and '.join(self.location_keys)}.")


class SourceGrid(Frozen):
    grade: Annotated[int, Constraint(ge=2, le=5)]
    """The grid on fsaverage: 2, 3, 4 and 5 give 324, 1,284, 5,124 and 20,484 sources."""
    window: Window
    """The time that source estimates cover, in seconds."""
    step: Annotated[float, Constraint(gt=0, le=1)]
    """Length of the time bins of source estimates, in seconds."""

    def __post_init__(self) -> None:
        if self.step > self.window[1] - self.window[0]:
            raise ValueError(
                f"`step` is longer than `window`: got {self.step:g} s and {self.window}."
            )


class SimulationConfig(Frozen):
    participants: Annotated[int, Constraint(ge=3, le=100)]
    """Size of the simulated cohort."""
    missing: Annotated[float, Constraint(ge=0, le=0.5)]
    """The fraction of each simulated participant's trials that is rejected."""
    means: Annotated[dict[str, list[float]], Constraint(after=_validate_means)]
    """Z-scores per condition to simulate in a component, replacing the published ones."""


class BrainScoreConfig(Frozen):
    hold_out: Literal["participant and stimuli", "participant"]
    """What the ridge fit excludes; `participant` alone is the paper's scheme, which leaks."""
    test_share: Annotated[float, Constraint(ge=0.1, le=0.9)]
    """The fraction of each condition's stimuli that is held out."""
    penalties: Annotated[list[Annotated[float, Constraint(ge=1e-4)]], Constraint(min_length=1)]
    """Ridge penalties to choose from, in units of the kernel's mean eigenvalue."""
    threshold: Annotated[float, Constraint(gt=0)]
    """The t-value above which neighbouring sources and times form a cluster."""
    permutations: Annotated[int, Constraint(ge=20)]
    """Number of sign flips in each cluster test."""


class RecordingsConfig(Frozen):
    table: Path | None
    """Custom amplitudes as CSV, TSV or xlsx, with one row per trial."""
    epochs: str | None
    """Custom epochs, with `{participant}` in the path: MNE, EEGLAB, FieldTrip, BIDS or tables."""
    reject: dict[str, Labels]
    """Columns of the epochs' metadata, each with the values that mark a bad trial."""
    events: dict[str, Labels]
    """Columns of the events or metadata, each with the values that mark a stimulus onset."""
    epoch_window: Window
    """The time around each event that is cut from continuous BIDS recordings, in seconds."""
    ids_from: Literal["metadata", "event names", "event codes"]
    """Where the epochs store the stimulus id."""
    forward: str | None
    """Forward solutions, with `{participant}` in the path, for brain maps, labels and dipoles."""
    subjects_dir: Path | None
    """FreeSurfer's subjects, needed to morph sources that are not on an ico grid of fsaverage."""
    betas: str | None
    """fMRI betas, with `{participant}` in the path: NIfTI, or GIFTI with `{hemisphere}`."""
    volumes: str | None
    """A table with the stimulus id of each volume of `betas`. By default the stimulus table."""
    mask: str | None
    """An image on the grid of `betas`, which is nonzero at the voxels to analyse."""
    atlas: str | None
    """An image on the grid of `betas`, with the number of each voxel's region."""
    atlas_labels: Path | None
    """The names of the regions: a table with `index` and `name`, or a .txt file."""
    mesh: str | None
    """The GIFTI surface on which maps are drawn, unless `betas` are on fsaverage."""
    pool_participants: bool | None
    """Whether voxels are averaged over participants. `null`: if all share grid, mask and atlas."""
    distinct_participants: bool
    """Confirms that names such as `01_a` and `01_b` are two participants, not two sessions."""
    columns: TrialColumns
    components: dict[str, Component | None]
    """The components to measure, by name. `null` excludes one."""
    sources: SourceGrid
    simulation: SimulationConfig
    brain_score: BrainScoreConfig

    def __post_init__(self) -> None:
        if len(sources := [k for k in ("table", "epochs", "betas") if getattr(self, k)]) > 1:
            raise ValueError(f"keep only one of `{'` and `'.join(sources)}`.")
        for required, keys in _DEPENDENT_KEYS.items():
            for key in keys:
                if getattr(self, key) and not getattr(self, required):
                    raise ValueError(f"`{key}` needs `{required}`.")
        if self.pool_participants and PARTICIPANT_PLACEHOLDER in (self.atlas or ""):
            raise ValueError("`pool_participants: true` needs one `atlas` for all participants.")


class BetasConfig(Frozen):
    """The participants, path patterns and options of fMRI betas."""

    betas: str
    volumes: str
    id: list[str]
    participants: list[str]
    mask: str | None
    atlas: str | None
    atlas_labels: Path | None
    mesh: str | None
    pool_participants: bool | None


class EpochsConfig(Frozen):
    """The participants, path patterns and read options of user-supplied or simulated epochs."""

    epochs: str
    forward: str | None
    ids_from: str
    subjects_dir: Path | None
    id: list[str]
    participants: list[str]
    reject: dict[str, list[str]] = field(default_factory=dict)
    events: dict[str, list[str]] = field(default_factory=dict)
    epoch_window: tuple[float, float] = (-0.2, 0.8)
    participant_column: str | None = "participant"
    """The column that names the participant, if all participants are in a single table."""
    is_single_table: bool = False


def describe_components(components: Mapping[str, Component | None]) -> list[str]:
    """Return one line per component with its sign and window, for the `check` target."""
    lines = []
    for name, component in components.items():
        if component is None:
            lines.append(f"Component {name}: excluded.")
            continue
        details = ["sign flipped" if component.sign < 0 else "sign as recorded"]
        if component.location_keys and component.window:
            location = ", ".join(component.channels or []) or component.label or component.dipoles
            details.append(f"{component.window[0]:g} to {component.window[1]:g} s at {location}")
        lines.append(f"Component {name}: {'; '.join(details)}.")
    return lines
