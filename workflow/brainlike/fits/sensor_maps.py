"""Sensor x time maps of the correlation with a contrast or a model, without a forward model."""

from collections.abc import Iterator
from itertools import islice

import mne
import numpy as np
import pandas as pd
from scipy import sparse

from brainlike.core.tables import Table
from brainlike.fits.entries import LayerPredictor, get_grand_averages, get_row_items
from brainlike.fits.layers import pivot_activity
from brainlike.fits.observations import build_units
from brainlike.fits.steps import FitStep
from brainlike.recordings.epochs import Recording, average_repeats
from brainlike.recordings.metadata import RecordingMetadata
from brainlike.recordings.settings import EpochsConfig
from brainlike.recordings.time_courses import compute_common_bins
from brainlike.scoring.time_maps import (
    ParticipantData,
    TimeMap,
    TimeMapAccumulator,
    build_cluster_table,
    compute_nanmean,
)

_MAX_PREDICTOR_COUNT = 8


class MapSensors(FitStep):
    about: RecordingMetadata
    access: EpochsConfig
    channels: list[str]
    """The components' channels. The maps cover all sensors of their type."""
    activity: dict[str, Table]
    covariates: Table | None
    time_step: float = 0.02
    permutations: int = 1000
    seed: int

    def run(self) -> None:
        mne.set_log_level("error")
        info, times, participants = self._read_recordings()
        fits = {
            name: TimeMapAccumulator(
                x.to_frame(), build_units(self.design, x.index.get_level_values("id"))
            )
            for name, x in self._build_predictors().items()
        }
        means: dict[str, list[np.ndarray]] = {}
        for participant in participants:
            for fit in fits.values():
                fit.add(
                    ParticipantData(
                        participant.ids, participant.values.reshape(len(participant.ids), -1)
                    )
                )
            for condition, rows in self.primary_responses.groupby("condition"):
                if (mask := np.isin(participant.ids, rows["id"])).any():
                    means.setdefault(str(condition), []).append(
                        participant.values[mask].mean(axis=0)
                    )
        adjacency, parts = _build_adjacency(info), []
        for name, fit in fits.items():
            time_map = TimeMap(
                *(np.nan_to_num(v).reshape(len(v), info["nchan"], -1) for v in fit.time_map)
            )
            table = build_cluster_table(
                time_map, info.ch_names, times, self.permutations, self.seed, adjacency
            )
            parts.append(table.rename(columns={"layer": "channel"}).assign(model=name))
        self.write(maps=pd.concat(parts).assign(data=self.about.data))
        self.write(evoked=_build_evoked_table(info, times, means).assign(data=self.about.data))
        mne.io.write_info(self.output("info"), info)

    def _build_predictors(self) -> dict[str, pd.Series]:
        """Return the contrasts, and each model's held-out prediction of the first component."""
        name, average = next(iter(get_grand_averages(self.primary_responses).items()))
        conditions = pd.Series(average.index.get_level_values("condition"), average.index)
        predictors = {
            f"{second} − {first}": (conditions[conditions.isin([first, second])] == second).astype(
                float
            )
            for first, second in self.design.contrasts[:2]
        }
        items = get_row_items(self.primary_responses, average)
        covariate_options: dict[str, pd.DataFrame | None] = {"": None}
        if self.covariates is not None:
            covariate_options[", beyond covariates"] = self.covariates.set_index("id")
        for suffix, covariates in covariate_options.items():
            for model, activity in self.activity.items():
                layers = LayerPredictor(
                    pivot_activity(activity), self.design.conditions, self.primary_responses
                )
                prediction = layers.predict(
                    name, average, items, within=False, covariates=covariates
                )
                predictors[f"{model} ({prediction.layer}){suffix}"] = pd.Series(
                    prediction.held_out, average.index
                )
        return dict(islice(predictors.items(), _MAX_PREDICTOR_COUNT))

    def _read_recordings(self) -> tuple[mne.Info, np.ndarray, Iterator[ParticipantData]]:
        """Read all participants on the largest set of channels, with NaN for an absent one."""
        recordings = (Recording(name, self.access) for name in self.access.participants)
        infos, axes = zip(*((r.epochs.info, r.times) for r in recordings), strict=True)
        info = _pick_sensors(max(infos, key=lambda info: info["nchan"]), self.channels)
        times = compute_common_bins(axes, self.time_step)

        def read(participant: str) -> ParticipantData:
            recording = Recording(participant, self.access)
            rows = pd.Index(recording.info.ch_names).get_indexer(info.ch_names)
            binned = recording.compute_bin_means(times, self.time_step)[:, rows].astype(np.float32)
            data = ParticipantData(*average_repeats(recording.ids, binned))
            data.values[:, rows < 0] = np.nan
            return data

        return info, times, map(read, self.access.participants)


def _build_evoked_table(
    info: mne.Info, times: np.ndarray, means: dict[str, list[np.ndarray]]
) -> pd.DataFrame:
    """`means` lists, for each condition, every participant's mean response."""
    sensor_type = info.get_channel_types()[0]
    scale = mne.defaults.DEFAULTS["scalings"].get(sensor_type, 1)
    points = pd.MultiIndex.from_product([info.ch_names, times], names=["channel", "time"])
    averages = {
        condition: pd.Series(scale * compute_nanmean(np.array(values)).ravel(), points)
        for condition, values in sorted(means.items())
    }
    table = pd.concat(averages, names=["condition"]).reset_index(name="amplitude")
    return table.assign(unit=mne.defaults.DEFAULTS["units"].get(sensor_type, "a.u."))


def _pick_sensors(info: mne.Info, channels: list[str]) -> mne.Info:
    """Pick sensors from anterior to posterior. EEG without positions gets the 10-05 montage."""
    types = dict(zip(info.ch_names, info.get_channel_types(), strict=True))
    sensor_type = next((types[name] for name in channels if name in types), None)
    sensor_type = sensor_type or next(k for k in ("mag", "grad", "eeg") if k in types.values())
    info = mne.pick_info(
        info, [row for row, name in enumerate(types.values()) if name == sensor_type]
    )
    if sensor_type == "eeg" and not has_sensor_positions(info):
        info.set_montage("colin27_1005", match_case=False, on_missing="ignore")
    radius = np.median([np.linalg.norm(channel["loc"][:3]) for channel in info["chs"]])
    for channel in info["chs"] if radius > 0.3 else []:  # some files do not use metres
        channel["loc"][:3] *= 0.095 / radius
    front = np.nan_to_num([channel["loc"][1] for channel in info["chs"]])
    return mne.pick_info(info, np.argsort(-front, kind="stable"))


def has_sensor_positions(info: mne.Info) -> bool:
    positions = np.array([channel["loc"][:3] for channel in info["chs"]])
    return bool(len(positions) > 3 and np.isfinite(positions).all() and positions.any(axis=1).all())


def _build_adjacency(info: mne.Info) -> sparse.sparray:
    """Connect each sensor to its four nearest. Without positions, no sensors are adjacent."""
    positions = np.array([channel["loc"][:3] for channel in info["chs"]])
    is_adjacent = np.eye(len(positions), dtype=bool)
    if has_sensor_positions(info):
        distances = np.linalg.norm(positions[:, None] - positions, axis=2)
        is_adjacent = distances <= np.sort(distances)[:, [min(4, len(positions) - 1)]]
    return sparse.coo_array((is_adjacent | is_adjacent.T).astype(float))
