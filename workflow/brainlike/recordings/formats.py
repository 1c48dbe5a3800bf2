"""Select the reader of a file format, and read MNE's epochs and tables of time samples."""

import re
from functools import cache
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.mne_files import format_metadata_value, wrap_mne_errors
from brainlike.core.number_parsing import ASCII_NUMERALS, is_number, parse_number_columns
from brainlike.core.outliers import (
    MISSING_VALUE_CODES,
    detect_missing_value_codes,
    format_outlier_errors,
)
from brainlike.core.user_tables import read_column_names, read_user_table
from brainlike.recordings.bids import join_events_file, read_continuous
from brainlike.recordings.epoch_set import EpochSet, build_events, format_metadata
from brainlike.recordings.matlab import read_eeglab, read_fieldtrip
from brainlike.recordings.participants import (
    TABLE_CHANNEL_NAME,
    find_events_file,
    is_continuous,
    is_table,
)
from brainlike.recordings.settings import MAX_TIME_SECONDS, EpochsConfig

_PARTICIPANT_COLUMN = r"(?i)(participant|subject|subj|sub|pp|vp)[\W_]?(id|no|nr|number)?"
# R writes the columns `-100` and `100` as `X.100` and `X100`, and MATLAB as `x_100` and `x100`.
_TIME_COLUMN = r"(?i)(?:x(?P<minus>[._])?|time[ _]?|t)?(?P<time>.*?)[\s_]*(?:(?P<unit>m?s)(?:ec)?)?"


def read_epochs(path: Path, participant: str, config: EpochsConfig) -> EpochSet:
    """Read one participant's epochs, choosing the format from the file name.

    Parameters
    ----------
    path : Path
        An MNE, EEGLAB, FieldTrip or BIDS file, or a table of time samples.
    participant : str
        Selects the rows of a table that has several participants.
    config : EpochsConfig
        The columns that must be read, and the epoch window.

    Returns
    -------
    EpochSet
        Where the format allows it, the samples are not loaded until `read_data` is called.
    """
    with wrap_mne_errors(path):
        if is_table(path):
            return _read_sample_table(path, participant, config)
        if is_continuous(path):
            return read_continuous(path, config)
        if path.suffix.lower() == ".set":
            return read_eeglab(path)
        if path.suffix.lower() == ".mat":
            return read_fieldtrip(path)
        return _read_fif(path, config)


def _read_fif(path: Path, config: EpochsConfig) -> EpochSet:
    epochs = mne.read_epochs(path, preload=False)
    codes = epochs.events[:, 2]
    names = {code: format_metadata_value(name) for name, code in epochs.event_id.items()}
    epoch_set = EpochSet(
        epochs.info,
        epochs.times,
        lambda indices: epochs.get_data(item=indices, copy=False),
        build_events(np.arange(len(codes)), [names[code] for code in codes], codes.astype(str)),
        format_metadata(epochs.metadata, len(codes)),
        path,
    )
    events_path = find_events_file(path)
    return join_events_file(epoch_set, epochs, events_path, config) if events_path else epoch_set


def _read_sample_table(path: Path, participant: str, config: EpochsConfig) -> EpochSet:
    """Read a table with one row per trial and one column per time sample, named by its time."""
    required = list(dict.fromkeys([*config.id, *config.reject, *config.events]))
    names = read_column_names(path, required)
    times = _parse_time_columns(path, names)
    optional = [config.participant_column] if config.participant_column else []
    optional += [name for name in names if optional and re.fullmatch(_PARTICIPANT_COLUMN, name)]
    table = read_user_table(path, required, [*optional, "condition"])
    if config.is_single_table:
        table = table[table[config.participant_column] == participant]
    for name in table.columns.intersection(optional[: 1 if config.is_single_table else None]):
        if table[name].nunique() > 1:
            raise InputError(
                f"{path}: is the file of {participant!r}, but its column {name!r} names "
                f"{table[name].nunique()} participants. Give one file each, or one for all with "
                f"`recordings.columns.participant: {name}`."
            )

    @cache
    def read_samples() -> np.ndarray:
        cells = read_user_table(path, required, list(times)).loc[table.index]
        samples = parse_number_columns(cells, list(times), path, allow_missing=True)
        if np.isin(np.abs(samples), MISSING_VALUE_CODES).any():
            values = pd.Series(samples.ravel(), cells.index.repeat(len(times)))
            codes = values[detect_missing_value_codes(values)].groupby(level=0).first()
            if errors := format_outlier_errors(path, "a sample", codes):
                raise InputError(*errors)
        return samples[:, None]

    seconds = np.array(list(times.values()))
    return EpochSet(
        mne.create_info([TABLE_CHANNEL_NAME], (len(times) - 1) / np.ptp(seconds), "misc"),
        seconds,
        lambda indices: read_samples()[indices],
        build_events(np.arange(len(table))),
        table,
        path,
    )


def _parse_time_columns(path: Path, names: list[str]) -> dict[str, float]:
    """Return the time in seconds of each column that is named by one, in ascending order."""
    times, units = {}, set()
    for name in names:
        match = re.fullmatch(_TIME_COLUMN, name.translate(ASCII_NUMERALS))
        if match and is_number(match["time"]):
            times[name] = float(match["time"].replace(",", ".")) * (-1 if match["minus"] else 1)
            units |= {match["unit"].lower()} if match["unit"] else set()
    values = np.sort(list(times.values()))
    is_large = np.abs(values).max(initial=0) > MAX_TIME_SECONDS
    divisor = 1000 if ("ms" in units if units else is_large) else 1
    steps = np.diff(values) / divisor
    # Times that are rounded to milliseconds have steps of 3 and 4 ms at 256 Hz.
    if (
        not len(steps)
        or len(units) > 1
        or not steps.all()
        or (np.ptp(steps) > max(0.25 * steps.mean(), 0.0011))
    ):
        raise InputError(
            f"{path}: needs a column for each time sample, evenly spaced and named by its time, "
            "such as -0.1, 0, 0.1. For one amplitude a trial, use recordings.table."
        )
    if not units and values[0] in (0, 1) and (np.diff(values) == 1).all():
        raise InputError(
            f"{path}: the columns {values[0]:g} to {values[-1]:g} may number the samples. Name "
            "them by their times, with a unit, such as `0 ms`."
        )
    return {name: times[name] / divisor for name in sorted(times, key=times.__getitem__)}
