"""Read continuous BIDS recordings, and match saved epochs to an `events.tsv` by their times."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.number_parsing import parse_numbers
from brainlike.core.user_tables import join_id_columns, read_user_table
from brainlike.recordings.epoch_set import EpochSet, build_events
from brainlike.recordings.participants import find_events_file
from brainlike.recordings.settings import EpochsConfig

_BAD_SEGMENT_NAME = r"(?i)bad(?![a-z])|boundary$"
_MIN_OFFSET_EPOCH_COUNT = 5  # fewer epochs can match at a wrong offset by chance
_ONSET_TOLERANCE = 0.002  # seconds, beyond one sample: onsets are often rounded to milliseconds


def read_continuous(path: Path, config: EpochsConfig) -> EpochSet:
    """Cut an epoch at each onset. One that overlaps a BAD annotation or an edge is marked."""
    import mne_bids

    if not (events_path := find_events_file(path)):
        raise InputError(f"{path}: is continuous, and has no events.tsv beside it.")
    table, onsets = _read_events_file(events_path, config)
    raw = mne_bids.read_raw_bids(mne_bids.get_bids_path_from_fname(path, check=False))
    samples, sample_indices = np.unique(
        raw.first_samp + raw.time_as_index(onsets, use_rounding=True), return_inverse=True
    )
    start, end = config.epoch_window
    events = np.column_stack([samples, [[0, 1]] * len(samples)])
    raw.set_annotations(_read_bad_segments(path, table, onsets, config))
    epochs = mne.Epochs(raw, events, None, start, end, (None, 0) if start < 0 else None).drop_bad()
    if not len(epochs):
        raise InputError(f"{events_path}: no onset has a clean epoch in {path}. Use seconds.")
    indices = pd.Index(epochs.selection).get_indexer(sample_indices)
    return EpochSet(
        epochs.info,
        epochs.times,
        lambda rows: epochs.get_data(item=rows, copy=False),
        build_events(indices, table.get("trial_type", ""), table.get("value", ""), indices < 0),
        table,
        events_path,
        is_event_list=True,
    )


def _read_bad_segments(
    path: Path, table: pd.DataFrame, onsets: np.ndarray, config: EpochsConfig
) -> mne.Annotations:
    """Return the bad segments of the raw file and of its events, relative to the first sample.

    MNE-BIDS discards the raw file's annotations, and MNE takes any name that starts with "bad" for
    a mark, even that of a stimulus.
    """
    raw = mne.io.read_raw(path)
    names = table.get("trial_type", pd.Series("", table.index))
    is_stimulus = ~names.str.startswith("BAD")
    if config.ids_from == "metadata" and {*config.id} <= {*table} - {"trial_type"}:
        is_stimulus &= join_id_columns(table, config.id) != ""
    else:
        is_stimulus &= ~names.str.match(_BAD_SEGMENT_NAME)
    durations = pd.to_numeric(table.get("duration", names), errors="coerce").fillna(0)
    stimulus_names, own = set(names[is_stimulus]), raw.annotations
    segments = [
        # The duration of EEGLAB's boundary is that of the data that were removed there.
        (onset, 0 if name == "boundary" else duration)
        for name, onset, duration in chain(
            zip(names, onsets, durations, strict=True),
            zip(own.description, own.onset - raw.first_time, own.duration, strict=True),
        )
        if re.match(_BAD_SEGMENT_NAME, name) and name.partition("/")[0] not in stimulus_names
    ]
    return mne.Annotations(*np.reshape(segments, (-1, 2)).T, "BAD")


def join_events_file(
    epoch_set: EpochSet, epochs: mne.BaseEpochs, path: Path, config: EpochsConfig
) -> EpochSet:
    """Add the columns of the `events.tsv` at `path`, if the epochs' metadata lacks any in use.

    Where both have the id columns, they must agree.
    """
    own = epoch_set.metadata
    id_columns = config.id if config.ids_from == "metadata" else []
    is_needed = not {*id_columns, *config.reject, *config.events} <= {*own}
    try:
        table, onsets = _read_events_file(path, config)
        onset_of_epoch = _match_onsets(epochs, table, onsets, path)
    except InputError:
        if is_needed:
            raise
        return epoch_set
    pairs = pd.DataFrame({"onset": onset_of_epoch}).reset_index(names="epoch")
    pairs = pairs.merge(pd.DataFrame({"onset": onsets}).reset_index(names="row"))
    table, own = table.iloc[pairs["row"]], own.iloc[pairs["epoch"]]
    own, events = own.set_axis(table.index), epoch_set.events.iloc[pairs["epoch"]]
    if id_columns and {*id_columns} <= {*own} & {*table}:
        _check_labels(path, events, *(join_id_columns(t, id_columns) for t in (table, own)))
    if not is_needed:
        return epoch_set
    if "trial_type" in table and {*events["name"]} <= {*table["trial_type"]}:
        _check_labels(path, events, table["trial_type"], events["name"].set_axis(table.index))
    metadata = table.assign(**{str(name): own[name] for name in own})
    return replace(
        epoch_set, events=events, metadata=metadata, metadata_path=path, is_event_list=True
    )


def _check_labels(path: Path, events: pd.DataFrame, listed: pd.Series, saved: pd.Series) -> None:
    """Require each epoch's `saved` label in one of the rows at its onset."""
    is_equal = (listed == saved) | (listed == "") | (saved == "")
    if len(rows := np.flatnonzero(~is_equal.groupby(events["epoch"].to_numpy()).transform("any"))):
        raise InputError(
            f"{path}, row {listed.index[rows[0]]}: has {listed.iloc[rows[0]]!r}, but the epoch at "
            f"this onset is labelled {saved.iloc[rows[0]]!r}. Correct one of the two files."
        )


def _read_events_file(path: Path, config: EpochsConfig) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the rows in order of onset, with "" for `n/a`, and their onsets in seconds."""
    optional = [*config.id, *config.reject, *config.events]
    table = read_user_table(path, ["onset"], list(dict.fromkeys(optional)), all_columns=True)
    onsets = parse_numbers(table, "onset", path, allow_missing=True).dropna()
    onsets = onsets.sort_values(kind="stable")
    return table.loc[onsets.index].replace("n/a", ""), onsets.to_numpy()


def _match_onsets(
    epochs: mne.BaseEpochs, table: pd.DataFrame, onsets: np.ndarray, path: Path
) -> np.ndarray:
    """Return the onset of each epoch. The event samples must be a linear function of the onsets.

    The slope and intercept are free, because epochs do not keep the raw file's rate and start.
    """
    samples, rate = epochs.events[:, 0].astype(float), epochs.info["sfreq"]
    for matched in _iter_onset_candidates(epochs, table, onsets):
        if np.ptp(matched) == 0:
            continue
        slope, intercept = np.polyfit(matched, samples, 1)
        errors = np.abs(slope * matched + intercept - samples)
        if slope > 0.2 * rate and errors.max() <= 1 + _ONSET_TOLERANCE * slope:
            return matched
    raise InputError(
        f"{path}: its {len(onsets):,} onsets do not match the event samples of the "
        f"{len(samples):,} epochs, and rows are never matched by order alone. Give the "
        "events.tsv of the recording that was epoched, or put the ids in the epochs' metadata."
    )


def _iter_onset_candidates(
    epochs: mne.BaseEpochs, table: pd.DataFrame, onsets: np.ndarray
) -> Iterator[np.ndarray]:
    samples = epochs.events[:, 0]
    for listed in (onsets, np.unique(onsets)):
        if len(listed) == len(epochs.drop_log):  # one for each event, also for dropped epochs
            yield listed[epochs.selection]
        if len(listed) == len(samples):
            yield listed[samples.argsort().argsort()]
    clocks = [onsets * epochs.info["sfreq"]]
    if "sample" in table:
        clocks.insert(0, pd.to_numeric(table["sample"], errors="coerce").fillna(-9).to_numpy())
    for clock in clocks:
        if (rows := _find_nearest_rows(clock, samples)) is not None:
            yield onsets[rows]
    # The event samples of a MEG file, or of a cropped one, start before the first onset's 0 s.
    for clock in clocks if len(samples) >= _MIN_OFFSET_EPOCH_COUNT else []:
        offsets = np.unique(clock) - samples.min()
        offsets = offsets[offsets + samples.max() <= clock.max() + 1]
        matches = (_find_nearest_rows(clock, samples + offset) for offset in offsets)
        if len(unique := {tuple(onsets[rows]) for rows in matches if rows is not None}) == 1:
            yield np.array(unique.pop())


def _find_nearest_rows(clock: np.ndarray, samples: np.ndarray) -> np.ndarray | None:
    """Return the index in `clock` of each sample, or None if one is over a sample away."""
    values, rows = np.unique(clock, return_index=True)
    nearest = np.searchsorted((values[1:] + values[:-1]) / 2, samples)
    return rows[nearest] if np.abs(values[nearest] - samples).max() <= 1 else None
