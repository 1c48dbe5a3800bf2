"""Validate the user's epochs from the file headers, without loading the data."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import compress
from pathlib import Path

import mne
import pandas as pd

from brainlike.core.errors import InputError, collect_errors
from brainlike.core.files import PARTICIPANT_PLACEHOLDER
from brainlike.core.mne_files import wrap_mne_errors
from brainlike.recordings.channels import check_channel_names
from brainlike.recordings.components import select_good_channels
from brainlike.recordings.epochs import SENSOR_TYPES, Recording
from brainlike.recordings.identity import split_markers
from brainlike.recordings.inverse import find_label_sources, is_on_template, locate_dipole
from brainlike.recordings.matching import check_conditions, check_trial_coverage
from brainlike.recordings.participants import resolve_participant_path
from brainlike.recordings.settings import Component, EpochsConfig, describe_components
from brainlike.recordings.table import check_ids
from brainlike.recordings.template import SUBJECT
from brainlike.recordings.time_courses import compute_window_mask, contains_window


def check_epochs(
    config: EpochsConfig,
    components: Mapping[str, Component],
    source_window: Sequence[float],
    stimuli: Mapping[str, str] | None,
    notes: list[str],
) -> list[str]:
    """Validate every participant's epochs against the config and the stimuli.

    Parameters
    ----------
    config : EpochsConfig
        The participants and their files.
    components : mapping of str to Component
        The components to measure, by name.
    source_window : sequence of float
        Start and end of the source estimates, in seconds.
    stimuli : mapping of str to str, or None
        The condition of each stimulus id. If None, ids are not checked.
    notes : list of str
        Informational messages are appended to this list.

    Returns
    -------
    list of str
        The distinct error messages.
    """
    mne.set_log_level("error")
    errors: list[str] = []
    channels: set[str] = set()
    sensors: dict[str, list[str]] = {}
    ids_by_marker: dict[str, tuple[str, Path]] = {}
    anatomies, trials, rejected_count = set(), [], 0
    for participant in config.participants:
        with collect_errors(errors):
            recording = Recording(participant, config)
            info = recording.epochs.info
            channels.update(info.ch_names)
            is_sensor = (kind in SENSOR_TYPES for kind in info.get_channel_types())
            sensors[str(recording.path)] = list(compress(info.ch_names, is_sensor))
            ids = pd.Series(recording.all_ids, recording.epochs.metadata.index, object)
            good_ids = ids[~recording.rejected]
            trials.append(pd.DataFrame({"participant": participant, "id": good_ids}))
            rejected_count += int(recording.rejected.sum())
            errors += check_ids(recording.epochs.metadata_path, ids, stimuli)
            errors += _check_simultaneous_stimuli(recording, ids, stimuli or ())
            errors += _check_trial_conditions(recording, ids, stimuli or {})
            if config.ids_from != "metadata":
                errors += _check_joined_markers(recording, ids, stimuli or ())
            if config.ids_from == "event codes" and not recording.epochs.is_event_list:
                errors += _check_marker_codes(recording, ids, ids_by_marker)
            for name, component in components.items():
                errors += _check_component(recording, name, component, config.forward)
                notes += _describe_missing_channels(recording, name, component.channels or [])
            if config.forward:
                errors += _check_window(recording, "sources", source_window)
                errors += _check_forward(recording, config.subjects_dir)
                anatomies.add(recording.forward["src"][0]["subject_his_id"])
    errors += [
        f"recordings.components.{name}.label: participants have individual anatomies, so each "
        f"needs a separate label. Put {PARTICIPANT_PLACEHOLDER} in its path."
        for name, component in components.items()
        if len(anatomies) > 1 and component.label and PARTICIPANT_PLACEHOLDER not in component.label
    ]
    errors += _check_locations(components, config.participants, channels)
    errors += check_channel_names(
        sensors, [name for component in components.values() for name in component.channels or []]
    )
    if stimuli and not errors:
        errors += check_trial_coverage(config.epochs, pd.concat(trials), stimuli, notes)
    notes += [f"Trials marked as rejected: {rejected_count:,}."] * bool(
        config.reject or rejected_count
    )
    notes += describe_components(components)
    return list(dict.fromkeys(errors))


def _check_simultaneous_stimuli(
    recording: Recording, ids: pd.Series, stimulus_ids: Collection[str]
) -> Iterator[str]:
    is_trial = ids.isin(list(stimulus_ids)).to_numpy() & ~recording.rejected
    epoch_indices = recording.epochs.events["epoch"].to_numpy()
    for _, group in ids[is_trial].groupby(epoch_indices[is_trial]):
        if len(group) > 1:
            yield (
                f"{recording.epochs.metadata_path}, rows {group.index[0]} and {group.index[1]}: "
                f"the stimuli {group.iloc[0]!r} and {group.iloc[1]!r} have the same onset. Remove "
                "one event, or select the right ones with recordings.events."
            )
            return


def _check_trial_conditions(
    recording: Recording, ids: pd.Series, conditions: Mapping[str, str]
) -> list[str]:
    """Compare the event names, and a metadata column `condition`, with the stimulus table."""
    epochs = recording.epochs
    labels = [epochs.events["name"].set_axis(ids.index)]
    labels += [cells for name, cells in epochs.metadata.items() if str(name).lower() == "condition"]
    return [
        error
        for cells in labels
        for error in check_conditions(epochs.metadata_path, ids, cells, conditions)
    ]


def _check_joined_markers(
    recording: Recording, ids: pd.Series, stimulus_ids: Collection[str]
) -> Iterator[str]:
    """Report names such as `5/201`, which MNE gives an EEGLAB epoch that contains two markers."""
    for row, name in ids[~ids.isin(list(stimulus_ids))].drop_duplicates().items():
        if parts := [part for part in split_markers(name) if part in stimulus_ids]:
            yield (
                f"{recording.epochs.metadata_path}, row {row}: the event name {name!r} is no "
                f"stimulus id, but contains the id {parts[0]!r}. Give each epoch one marker, or "
                "put the ids in the metadata. An EEGLAB .set file can be read directly."
            )
            return


def _check_marker_codes(
    recording: Recording, ids: pd.Series, ids_by_marker: dict[str, tuple[str, Path]]
) -> Iterator[str]:
    """Report a marker whose code differs from that in `ids_by_marker`, and add new markers."""
    for name, code in zip(recording.epochs.events["name"], ids, strict=True):
        other_code, other_path = ids_by_marker.setdefault(name, (code, recording.path))
        if other_code != code:
            yield (
                f"{recording.path}: the event {name!r} has the code {code}, but {other_code} in "
                f"{other_path}, so the codes do not identify stimuli. Set recordings.ids_from to "
                "`event names`, or put the ids in the metadata."
            )
            return


def _describe_missing_channels(recording: Recording, name: str, channels: list[str]) -> list[str]:
    info = recording.epochs.info
    missing = [c for c in channels if c not in info.ch_names or c in info["bads"]]
    note = f"Component {name}: {recording.participant} has no good {', '.join(missing)}."
    return [note] if missing else []


def _check_window(recording: Recording, key: str, window: Sequence[float]) -> Iterator[str]:
    times = recording.times
    if not contains_window(times, window) or not compute_window_mask(times, window).any():
        yield (
            f"{recording.path}: has samples every {times[1] - times[0]:.3g} s from {times[0]:.3g} "
            f"to {times[-1]:.3g} s, which do not cover recordings.{key}.window."
        )


def _check_component(
    recording: Recording, name: str, component: Component, forward: str | None
) -> Iterator[str]:
    if component.window:
        yield from _check_window(recording, f"components.{name}", component.window)
    try:
        if component.channels:
            select_good_channels(recording, name, component.channels)
            return
        path = resolve_participant_path(
            component.label or component.dipoles or "", recording.participant
        )
        if forward and path.exists():
            with wrap_mne_errors(path):
                (find_label_sources if component.label else locate_dipole)(path, recording.forward)
    except InputError as error:
        yield from error.errors


def _check_forward(recording: Recording, subjects_dir: Path | None) -> Iterator[str]:
    if (recording.times < 0).sum() < 2:
        yield f"{recording.path}: source estimates need a baseline before 0 s, to estimate noise."
    if not recording.forward_names.keys() & set(recording.epochs.info.ch_names):
        yield f"{recording.path}: has none of the channels of its forward solution."
    if is_on_template(recording.forward):
        return
    subject = recording.forward["src"][0]["subject_his_id"]
    if subjects_dir is None:
        yield "recordings.subjects_dir: missing. It is needed to morph the sources to fsaverage."
        return
    for name in (subject, SUBJECT):
        for file in ("lh.sphere.reg", "rh.sphere.reg"):
            if not (path := subjects_dir / str(name) / "surf" / file).is_file():
                yield f"{path}: no such file. It is needed to morph the sources to fsaverage."


def _check_locations(
    components: Mapping[str, Component], participants: list[str], channels: set[str]
) -> Iterator[str]:
    """Report channels and files that are missing for every participant."""
    channels_by_key = {name.casefold(): name for name in channels}
    for name, component in components.items():
        key = f"recordings.components.{name}"
        for channel in component.channels or []:
            if channels and channel not in channels:
                suggestions = get_close_matches(channel.casefold(), channels_by_key, n=1)
                hint = f" Did you mean {channels_by_key[suggestions[0]]}?" if suggestions else ""
                yield f"{key}.channels: no participant has {channel!r}.{hint}"
        pattern = component.label or component.dipoles
        if pattern and not any(resolve_participant_path(pattern, p).exists() for p in participants):
            yield f"{key}: no participant has a file {pattern}."
