"""The steps that compare layers with the recordings at each time."""

from collections.abc import Iterator
from math import ceil
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.fits.layers import pivot_activity
from brainlike.fits.observations import build_units
from brainlike.fits.patterns import load_patterns
from brainlike.recordings.epochs import Recording, average_repeats
from brainlike.recordings.metadata import RecordingMetadata
from brainlike.recordings.settings import EpochsConfig
from brainlike.recordings.sources import load_sources
from brainlike.recordings.time_courses import (
    TrialTimeCourses,
    compute_bin_weights,
    compute_common_bins,
    load_time_courses,
)
from brainlike.release.grand_averages import read_stimulus_time_courses
from brainlike.release.stimuli import read_stimulus_list
from brainlike.scoring.encoding import compute_kernel
from brainlike.scoring.rsa import compute_rsa_time_map
from brainlike.scoring.time_maps import (
    ParticipantData,
    TimeMap,
    build_cluster_table,
    correlate_over_time,
)
from brainlike.stimuli.conditions import Design


class CorrelateOverTime(Step):
    """Correlate each layer with each component's time course."""

    about: RecordingMetadata
    design: Design
    activity: dict[str, Table]
    time_step: float
    permutations: int
    seed: int
    courses: Path | None = None
    stimuli: Path | None = None
    """The release's stimulus list. With `time_courses`, it replaces the participants' data."""
    time_courses: Path | None = None

    def run(self) -> None:
        about, step = self.about, self.time_step
        signs = {name: about.components_by_name[name].sign for name in about.primary}
        courses = [
            course for course in self._read_courses(list(signs)) if course.component in signs
        ]
        times = compute_common_bins([course.times for course in courses], step)
        participants: dict[str, list[ParticipantData]] = {name: [] for name in signs}
        for course in courses:
            binned = (
                signs[course.component]
                * course.trials
                @ compute_bin_weights(course.times, times, step)
            )
            participants[course.component].append(
                ParticipantData(*average_repeats(course.ids, binned))
            )

        tables = []
        for model, activity in self.activity.items():
            layers = pivot_activity(activity)
            for name, responses in participants.items():
                scores = correlate_over_time(
                    layers, responses, build_units(self.design, layers.index.get_level_values("id"))
                )
                table = build_cluster_table(
                    scores, list(layers), times, self.permutations, self.seed
                )
                tables.append(pd.DataFrame({"model": model, "component": name, **table}))
        self.write(maps=pd.concat(tables).assign(data=about.data))

    def _read_courses(self, components: list[str]) -> Iterator[TrialTimeCourses]:
        if self.courses:
            yield from load_time_courses(self.courses)
            return
        assert self.stimuli and self.time_courses
        stimuli = read_stimulus_list(self.stimuli)
        times, courses = read_stimulus_time_courses(self.time_courses, stimuli, components)
        for name, values in courses.items():
            yield TrialTimeCourses(
                "average", name, "nAm", stimuli["id"].to_numpy(str), times, values
            )


class ComparePatterns(Step):
    """Compute the representational similarity of each layer and the recordings at each time."""

    stimuli: Table
    design: Design
    patterns: dict[str, Path]
    sources: Path | None
    access: EpochsConfig | None
    max_stimulus_count: int
    data: str
    time_step: float
    permutations: int
    seed: int

    def run(self) -> None:
        mne.set_log_level("error")
        ids = self.stimuli.sort_values(["condition", "id"])["id"].to_numpy(str)
        ids = ids[~np.isin(ids, list(self.design.repeats))]  # their trials count for the first id
        ids = ids[:: ceil(len(ids) / self.max_stimulus_count)]
        models = {}
        kernels: list[np.ndarray] = []
        for name, path in self.patterns.items():
            features = load_patterns(path, ids)
            models[name] = len(kernels), list(features)
            kernels += [compute_kernel(x).astype(np.float32) for x in features.values()]
        times, participants = self._read_patterns()
        scores = compute_rsa_time_map(ids.tolist(), kernels, participants)
        tables = []
        for name, (start, layers) in models.items():
            time_map = TimeMap(*(values[:, start : start + len(layers)] for values in scores))
            table = build_cluster_table(time_map, layers, times, self.permutations, self.seed)
            tables.append(pd.DataFrame({"model": name, **table}))
        self.write(maps=pd.concat(tables).assign(data=self.data))

    def _read_patterns(self) -> tuple[np.ndarray, Iterator[ParticipantData]]:
        """Read each participant's sensors or, without participants, the grand-average sources."""
        if self.sources:
            sources = load_sources(self.sources)
            return sources.times, iter([ParticipantData(sources.ids, sources.data)])
        assert self.access
        access, step = self.access, self.time_step
        times = compute_common_bins(
            [Recording(name, access).times for name in access.participants], step
        )

        def read_sensors(participant: str) -> ParticipantData:
            recording = Recording(participant, access)
            sensors = mne.EvokedArray(np.eye(recording.info["nchan"]), recording.info).pick("data")
            binned = recording.compute_bin_means(times, step)[:, sensors.data.argmax(axis=1)]
            return ParticipantData(
                *average_repeats(np.array(self.design.items(recording.ids)), binned)
            )

        return times, map(read_sensors, access.participants)
