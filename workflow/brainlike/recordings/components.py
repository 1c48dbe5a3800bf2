"""Extract single-trial time courses of components from channels, a label or dipoles."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import mne
import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.step import Step
from brainlike.recordings.epochs import Recording
from brainlike.recordings.inverse import find_label_sources
from brainlike.recordings.participants import TABLE_CHANNEL_NAME, resolve_participant_path
from brainlike.recordings.settings import Component, EpochsConfig
from brainlike.recordings.time_courses import TrialTimeCourses, save_time_courses

log = logging.getLogger(__name__)


class ComponentSignal(NamedTuple):
    trials: np.ndarray
    """Shape (n_trials, n_times)."""
    unit: str
    source: int | None = None
    """For a dipole, its index among the sources of the forward solution."""


class SignalExtractor(NamedTuple):
    """`extract` maps (n_trials, n_good_channels, n_times) to (n_trials, n_times)."""

    extract: Callable[[np.ndarray], np.ndarray]
    unit: str
    source: int | None = None


def extract_time_courses(
    recording: Recording, components: Mapping[str, Component]
) -> dict[str, ComponentSignal]:
    """Extract the time course of each component in every good trial.

    Parameters
    ----------
    recording : Recording
        One participant's epochs.
    components : mapping of str to Component
        The channels, label or dipole file of each component.

    Returns
    -------
    dict of str to ComponentSignal
        Omits components for which the participant has no file or no good channel.
    """
    extractors, dipoles = {}, {}
    for name, component in components.items():
        path = resolve_participant_path(
            component.label or component.dipoles or "", recording.participant
        )
        if component.channels:
            channels = select_good_channels(recording, name, component.channels)
            if picks := [channel for channel in channels if channel in recording.info.ch_names]:
                extractors[name] = _make_channel_extractor(recording, picks)
        elif component.label and path.exists():
            extractors[name] = _make_label_extractor(recording, path)
        elif path.exists():
            dipoles[name] = path
    extractors |= _make_dipole_extractors(recording, dipoles) if dipoles else {}
    batches = [
        {n: e.extract(data) for n, e in extractors.items()} for data in recording.iter_trials()
    ]
    return {
        name: ComponentSignal(np.concatenate([batch[name] for batch in batches]), unit, source)
        for name, (_, unit, source) in extractors.items()
    }


def select_good_channels(recording: Recording, component: str, channels: list[str]) -> list[str]:
    """Return the `channels` that are in the file and not marked bad. They must have one type."""
    info = recording.epochs.info
    present = [name for name in dict.fromkeys(channels) if name in info.ch_names]
    if present and len(types := sorted(set(info.get_channel_types(present)))) > 1:
        raise InputError(
            f"recordings.components.{component}.channels: mixes {' and '.join(types)}, whose "
            "units differ. Make a component of each type."
        )
    return [name for name in present if name not in info["bads"]]


def _make_channel_extractor(recording: Recording, picks: list[str]) -> SignalExtractor:
    channel_type = recording.info.get_channel_types(picks)[0]
    rows = [*map(recording.info.ch_names.index, picks)]

    def extract(data: np.ndarray) -> np.ndarray:
        data = data[:, rows] * mne.defaults.DEFAULTS["scalings"].get(channel_type, 1)
        # A planar gradiometer's sign follows its orientation, so a mean over several would cancel.
        return np.sqrt((data**2).mean(axis=1)) if channel_type == "grad" else data.mean(axis=1)

    unit = mne.defaults.DEFAULTS["units"].get(channel_type, "a.u.")
    return SignalExtractor(extract, "as in the table" if picks == [TABLE_CHANNEL_NAME] else unit)


def _make_label_extractor(recording: Recording, path: Path) -> SignalExtractor:
    sources, apply_dspm = find_label_sources(path, recording.forward), recording.inverse.apply_dspm

    def extract(data: np.ndarray) -> np.ndarray:
        trials = recording.project_channels(data)
        return np.array([apply_dspm(trial, sources).mean(0) for trial in trials])

    return SignalExtractor(extract, "dSPM")


def _make_dipole_extractors(
    recording: Recording, paths: dict[str, Path]
) -> dict[str, SignalExtractor]:
    unique_paths = list(dict.fromkeys(paths.values()))  # two windows may share a dipole
    filters, sources = recording.inverse.compute_dipole_filters(unique_paths)

    def extract(row: int, data: np.ndarray) -> np.ndarray:
        return 1e9 * filters[row] @ recording.project_channels(data)

    rows = {name: unique_paths.index(path) for name, path in paths.items()}
    return {n: SignalExtractor(partial(extract, i), "nAm", sources[i]) for n, i in rows.items()}


class ExtractComponents(Step):
    """Save single-trial time courses, so that changing a window does not reread the epochs."""

    where: EpochsConfig
    places: dict[str, Component]
    data: str

    def run(self) -> None:
        mne.set_log_level("error")
        config, components = self.where, self.places
        directory = self.output("courses")
        directory.mkdir(parents=True, exist_ok=True)
        dipoles = []
        for participant in config.participants:
            recording = Recording(participant, config)
            courses = extract_time_courses(recording, components)
            log.info("%s has %s", participant, ", ".join(courses) or "no component")
            ids = np.append(recording.ids, recording.rejected_ids)
            rejected_trials = np.full((len(recording.rejected_ids), len(recording.times)), np.nan)
            for index, (name, course) in enumerate(courses.items()):
                trials = np.vstack([course.trials, rejected_trials])
                saved = TrialTimeCourses(
                    participant, name, course.unit, ids, recording.times, trials
                )
                save_time_courses(directory / f"{participant}-{index}.npz", saved)
            if sources := {name: c.source for name, c in courses.items() if c.source is not None}:
                indices = list(sources.values())
                vertices = recording.inverse.find_template_vertices(indices, config.subjects_dir)
                dipoles += [(participant, n, *v) for n, v in zip(sources, vertices, strict=True)]
        table = pd.DataFrame(dipoles, columns=["participant", "component", "hemisphere", "vertex"])
        self.write(dipoles=table.assign(data=self.data))
