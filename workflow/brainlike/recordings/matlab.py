"""Read the epochs of EEGLAB and FieldTrip.

MNE's readers of both round the times. Its EEGLAB reader also joins all markers of an epoch into one
name, numbers the names by first appearance, and ignores event fields and rejection marks.
"""

from pathlib import Path
from typing import Any

import mne
import numpy as np
import pandas as pd
from pymatreader import read_mat

from brainlike.core.errors import InputError
from brainlike.recordings.epoch_set import EpochSet, build_events, format_metadata

_EEGLAB_FIELDS = ["EEG", "event", "reject", "trials", "pnts", "srate", "xmin"]
_FIELDTRIP_TYPES = {"megmag": "mag", "meggrad": "mag", "megplanar": "grad", "eeg": "eeg"}
_UNIT_FACTORS = {"uv": 1e-6, "μv": 1e-6, "mv": 1e-3, "ft": 1e-15, "ft/cm": 1e-13, "t/cm": 1e2}
_METRES = {"m": 1, "cm": 1e-2, "mm": 1e-3}
_MAX_EEG_SD_VOLTS = 0.01


def read_eeglab(path: Path) -> EpochSet:
    """Read an epoched `.set` file. The metadata are the fields of the events at time 0."""
    header = read_mat(path, variable_names=_EEGLAB_FIELDS)
    header = header.get("EEG", header)
    epoch_count, sample_count = int(header["trials"]), int(header["pnts"])
    fields = header.get("event")
    if epoch_count < 2 or not isinstance(fields, dict) or "epoch" not in fields:
        raise InputError(f"{path}: has no epochs with events. Epoch it, or save it as BIDS.")
    table = pd.DataFrame(
        {
            name: [np.asarray(cell).item() if np.size(cell) == 1 else "" for cell in cells]
            for name, cells in fields.items()
        },
        dtype=object,
    )
    indices = table["epoch"].to_numpy(int) - 1
    samples = table["latency"].to_numpy(float) - 1 - indices * sample_count
    times = header["xmin"] + np.arange(sample_count) / header["srate"]
    # Resampling moves an event by up to a sample. An epoch need not contain time 0.
    zero_sample = np.clip(-header["xmin"] * header["srate"], 0, sample_count - 1)
    is_locked = np.abs(samples - zero_sample) < 1.5
    if len(unlocked := np.setdiff1d(np.arange(epoch_count), indices[is_locked])):
        raise InputError(f"{path}: epoch {unlocked[0] + 1} has no event at time 0 to identify it.")
    metadata = format_metadata(table, len(table))[is_locked]
    indices = indices[is_locked]

    placeholders = np.column_stack([np.arange(epoch_count), [[0, 1]] * epoch_count])
    epochs = mne.read_epochs_eeglab(path, placeholders, {"epoch": 1})
    data, is_marked = epochs.get_data(copy=False), _read_eeglab_marks(header, epoch_count)
    events = build_events(indices, metadata["type"], is_marked=is_marked[indices])
    return EpochSet(epochs.info, times, data.__getitem__, events, metadata, path, True)


def _read_eeglab_marks(header: dict[str, Any], epoch_count: int) -> np.ndarray:
    """Return a mask of the epochs that EEGLAB or ERPLAB marked but did not remove."""
    marks = header["reject"] if isinstance(header.get("reject"), dict) else {}
    is_marked = np.zeros(epoch_count, bool)
    for name, values in marks.items():
        is_trial_mark = name.startswith(("rej", "icarej")) and not name.endswith(("col", "E"))
        if is_trial_mark and np.shape(values) == (epoch_count,):
            is_marked |= np.asarray(values, float) > 0
    return is_marked


def read_fieldtrip(path: Path) -> EpochSet:
    """Read a FieldTrip structure. The metadata are the columns of `trialinfo`, numbered from 1."""
    struct = _read_fieldtrip_struct(path)
    names = np.atleast_1d(struct["label"]).tolist()
    axes = struct["time"] if np.ndim(struct["time"][0]) else [struct["time"]]
    times = np.asarray(axes[0], float)
    step = np.diff(times).mean()
    for number, axis in enumerate(axes, 1):
        if len(axis) != len(times) or np.abs(axis - times).max() > 0.01 * step:
            raise InputError(
                f"{path}: trial {number} has other times than trial 1. Cut all trials to one "
                "time axis with ft_redefinetrial."
            )
    data = np.array(struct["trial"], float).reshape(-1, len(names), len(times))
    info = _build_fieldtrip_info(struct, names, 1 / step)
    data *= _get_unit_factors(struct, info, data)[:, None]

    trial_info = np.asarray(struct.get("trialinfo", np.empty((len(data), 0))))
    if trial_info.dtype.kind not in "iuf" or len(np.atleast_1d(trial_info)) != len(data):
        raise InputError(f"{path}: trialinfo must be a matrix with {len(data)} rows, one a trial.")
    table = pd.DataFrame(trial_info).rename(columns=lambda index: f"trialinfo{index + 1}")
    metadata = format_metadata(table, len(data))
    codes = metadata.get("trialinfo1", "")
    events = build_events(np.arange(len(data)), codes, codes)
    return EpochSet(info, times, data.__getitem__, events, metadata, path)


def _read_fieldtrip_struct(path: Path) -> dict[str, Any]:
    """Return the variable `data`, or else the only variable that holds trials."""
    for variable_names in (["data"], None):
        variables = read_mat(path, variable_names, ignore_fields=["previous"])
        names = [
            name
            for name, value in variables.items()
            if isinstance(value, dict) and {"trial", "time", "label"} <= value.keys()
        ]
        if len(names) == 1:
            return variables[names[0]]
    raise InputError(
        f"{path}: needs one variable with `trial`, `time` and `label`, or one called `data`; it "
        f"has {', '.join(names) or 'none'}."
    )


def _get_channel_field(struct: dict[str, Any], field: str, parents: list[str]) -> dict[str, Any]:
    """Return `field` by channel name, from the last of the structures `parents` that has it."""
    values: dict[str, Any] = {}
    for parent in (struct.get(name) for name in parents):
        if isinstance(parent, dict) and field in parent:
            values |= zip(np.atleast_1d(parent["label"]), parent[field], strict=False)
    return values


def _build_fieldtrip_info(struct: dict[str, Any], names: list[str], rate: float) -> mne.Info:
    stated = _get_channel_field(struct, "chantype", ["hdr", "elec", "grad"])
    types = [
        _FIELDTRIP_TYPES.get(stated[name], "misc")
        if stated.get(name, "unknown") != "unknown"
        else _infer_channel_type(struct, name)
        for name in names
    ]
    info = mne.create_info(names, rate, types)
    for parent in ("elec", "grad"):
        positions = _get_channel_field(struct, "chanpos", [parent])
        for channel in info["chs"]:
            if channel["ch_name"] in positions:
                scale = _METRES.get(struct[parent].get("unit"), 1)
                channel["loc"][:3] = scale * np.asarray(positions[channel["ch_name"]])
    return info


def _infer_channel_type(struct: dict[str, Any], name: str) -> str:
    if name in _get_channel_field(struct, "chanpos", ["grad"]):
        return "mag"
    electrodes = _get_channel_field(struct, "chanpos", ["elec"])
    return "eeg" if name in electrodes or not (electrodes or "grad" in struct) else "misc"


def _get_unit_factors(struct: dict[str, Any], info: mne.Info, data: np.ndarray) -> np.ndarray:
    """Return each channel's factor to SI units. FieldTrip keeps the units of the raw file."""
    stated = _get_channel_field(struct, "chanunit", ["grad", "hdr"])
    factors = np.array(
        [_UNIT_FACTORS.get(stated.get(n, "").casefold(), 1.0) for n in info.ch_names]
    )
    is_eeg = (np.array(info.get_channel_types()) == "eeg") & (factors == 1)
    if is_eeg.any() and np.nanmedian(data[:, is_eeg].std(axis=2)) > _MAX_EEG_SD_VOLTS:
        factors[is_eeg] = 1e-6  # too large for volts
    return factors
