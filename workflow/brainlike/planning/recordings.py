"""Validate the configured recordings and determine which data they provide."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from brainlike.core.files import PARTICIPANT_PLACEHOLDER
from brainlike.core.schema import deserialize, select_fields
from brainlike.planning.config import Config, load_defaults
from brainlike.recordings.channels import standardize_channel_name
from brainlike.recordings.participants import (
    SIMULATED_EPOCH,
    TABLE_CHANNEL_NAME,
    check_sessions,
    find_image_participants,
    find_participants,
    get_simulated_patterns,
    is_table,
    list_recording_files,
    list_simulated_participants,
    resolve_image_paths,
    resolve_participant_path,
)
from brainlike.recordings.published import MEANS
from brainlike.recordings.settings import BetasConfig, Component, EpochsConfig, TrialColumns

SIMULATED_COMPONENTS = (*MEANS, *(f"right {name}" for name in MEANS))


@dataclass(frozen=True)
class RecordingAvailability:
    data: Literal["simulated", "osf", "user"] | None
    """The source of the recordings, or None for a forecast without recordings."""
    has_participants: bool = False
    has_time_courses: bool = False
    has_sources: bool = False


def get_recording_availability(config: Config) -> RecordingAvailability:
    recordings = config.recordings
    if config.release.recordings:
        return RecordingAvailability("osf", has_time_courses=True, has_sources=True)
    if recordings.table is not None or recordings.betas is not None:
        return RecordingAvailability("user", has_participants=True)
    if recordings.epochs is not None:
        return RecordingAvailability("user", True, True, has_sources=recordings.forward is not None)
    if config.stimuli.table is not None:
        return RecordingAvailability(None)
    return RecordingAvailability("simulated", True, True, True)


def get_measured_components(config: Config) -> dict[str, Component]:
    """Return the components to extract from epochs. Simulated ones get the paper's dipoles."""
    components = {}
    for name, component in config.recordings.components.items():
        if component is None:
            continue
        if component.channels:
            channels = list(map(standardize_channel_name, component.channels))
            components[name] = replace(component, channels=channels)
        elif component.location_keys:
            components[name] = component
        elif is_table(config.recordings.epochs or "") and name in get_overridden_components(config):
            components[name] = replace(component, channels=[TABLE_CHANNEL_NAME])
        elif config.recordings.epochs is None and name in SIMULATED_COMPONENTS:
            dipoles = get_simulated_patterns(get_simulation_directory(config), name)["dipoles"]
            components[name] = replace(component, dipoles=dipoles)
    return components


def get_simulation_directory(config: Config) -> str:
    return f"{config.results}/recordings/simulated"


def get_epochs_access(config: Config) -> EpochsConfig:
    recordings = config.recordings
    if recordings.epochs is not None:
        participants = _read_table_participants(recordings.epochs, recordings.columns)
        return select_fields(
            EpochsConfig,
            recordings,
            id=recordings.columns.id,
            participants=participants or find_participants(recordings.epochs),
            participant_column=recordings.columns.participant,
            is_single_table=bool(participants),
        )
    cohort = get_simulated_patterns(get_simulation_directory(config))
    return EpochsConfig(
        epochs=cohort["epochs"],
        forward=cohort["forward"],
        ids_from="metadata",
        subjects_dir=None,
        id=["id"],
        participants=list_simulated_participants(recordings.simulation.participants),
    )


def _read_table_participants(pattern: str, columns: TrialColumns) -> list[str]:
    if PARTICIPANT_PLACEHOLDER in pattern or not is_table(pattern) or not Path(pattern).is_file():
        return []
    from brainlike.recordings.table import read_participants

    return read_participants(Path(pattern), columns.id, columns.participant)


def list_epochs_inputs(config: Config, *, with_components: bool) -> list[str]:
    """Return the input files of a rule that reads epochs."""
    has_user_epochs = config.recordings.epochs is not None
    patterns = [config.recordings.epochs, config.recordings.forward]
    if with_components:
        for component in filter(None, config.recordings.components.values()):
            patterns += [component.label, component.dipoles]
    participants = get_epochs_access(config).participants
    paths = {
        resolve_participant_path(pattern, name)
        for pattern in filter(None, patterns)
        for name in participants
    }
    existing = sorted(
        {str(part) for path in paths if path.exists() for part in list_recording_files(path)}
    )
    if subjects_dir := config.recordings.subjects_dir:
        existing += sorted(map(str, subjects_dir.glob("*/surf/[lr]h.sphere.reg")))
    return existing if has_user_epochs else [get_simulation_directory(config), *existing]


def get_betas_config(config: Config) -> BetasConfig:
    recordings = config.recordings
    return select_fields(
        BetasConfig,
        recordings,
        volumes=recordings.volumes or str(config.stimuli.table),
        id=(recordings if recordings.volumes else config.stimuli).columns.id,
        participants=find_image_participants(recordings.betas or ""),
    )


def list_beta_inputs(config: Config) -> list[str]:
    """Return the user's files that belong to `recordings.betas`."""
    if config.recordings.betas is None:
        return []
    betas = get_betas_config(config)
    patterns = betas.betas, betas.volumes, betas.mask, betas.atlas, betas.atlas_labels, betas.mesh
    return sorted(
        {
            str(path)
            for pattern in filter(None, patterns)
            for name in betas.participants
            for path in resolve_image_paths(str(pattern), name).values()
        }
    )


def _check_participants(config: Config, key: str, participants: list[str]) -> list[str]:
    pattern = getattr(config.recordings, key)
    if not participants:
        return [
            f"recordings.{key}: no file matches {pattern}. Write {PARTICIPANT_PLACEHOLDER} where "
            "the participant's name is."
        ]
    return [] if config.recordings.distinct_participants else check_sessions(pattern, participants)


def _check_betas(config: Config, stimuli: Mapping[str, str] | None, notes: list[str]) -> list[str]:
    from brainlike.recordings.betas import check_betas  # nibabel is slow to import

    if config.stimuli.table is None:
        return ["recordings.betas: needs `stimuli.table`, which lists the stimuli."]
    betas = get_betas_config(config)
    return _check_participants(config, "betas", betas.participants) or check_betas(
        betas, get_overridden_components(config), stimuli, notes
    )


def check_recordings(
    config: Config, stimuli: Mapping[str, str] | None, notes: list[str]
) -> list[str]:
    """Return all errors. `stimuli` maps each id to its condition, or is None if unknown."""
    recordings = config.recordings
    if recordings.table is not None:
        from brainlike.recordings.table import check_table  # pandas is slow to import

        return check_table(
            recordings.table, recordings, get_overridden_components(config), stimuli, notes
        )
    if recordings.betas is not None:
        return _check_betas(config, stimuli, notes)
    if config.release.recordings or not get_recording_availability(config).has_time_courses:
        return []
    errors = list(_check_components(config))
    if recordings.epochs is None:
        return errors + list(_check_simulated_windows(config))
    access = get_epochs_access(config)
    errors += _check_participants(config, "epochs", access.participants)
    if not access.participants:
        return errors
    from brainlike.recordings.checks import check_epochs  # MNE is slow to import

    components = get_measured_components(config)
    return errors + check_epochs(access, components, recordings.sources.window, stimuli, notes)


def get_overridden_components(config: Config) -> dict[str, Component | None]:
    default_components = deserialize(
        dict[str, Component], load_defaults(config.scale)["recordings"]["components"]
    )
    return {
        name: c
        for name, c in config.recordings.components.items()
        if c != default_components.get(name, 0)
    }


def _check_components(config: Config) -> Iterator[str]:
    recordings, measured = config.recordings, get_measured_components(config)
    for name, component in recordings.components.items():
        key = f"recordings.components.{name}"
        if component is None:
            continue
        if name not in measured:
            if name in get_overridden_components(config):
                yield f"{key}: say where it is measured, with `channels`, `label` or `dipoles`."
        elif component.window is None:
            yield f"{key}.window: missing. Add its start and end in seconds."
        if recordings.epochs and not recordings.forward and (component.label or component.dipoles):
            yield f"{key}: a label or dipoles need `recordings.forward`."
    if not any(component.primary for component in measured.values()):
        yield (
            "recordings.components: none to compare models with. Add one, such as "
            "`N400: {window: [0.3, 0.5], channels: [Cz, Pz], sign: -1}`."
        )


def _check_simulated_windows(config: Config) -> Iterator[str]:
    windows = {
        f"components.{name}": c.window for name, c in get_measured_components(config).items()
    }
    start, end = SIMULATED_EPOCH
    for key, window in {**windows, "sources": config.recordings.sources.window}.items():
        if window and (window[0] < start or window[1] > end):
            yield f"recordings.{key}.window: keep it within the simulated {start} to {end} s."
