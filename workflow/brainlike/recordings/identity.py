"""Determine each trial's stimulus id and rejection mark from the labels of an `EpochSet`."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.user_tables import join_id_columns
from brainlike.recordings.epoch_set import EpochSet
from brainlike.recordings.settings import EpochsConfig

_TRIGGER_NAME = r"^(?:(?:Stimulus/)?S *0*)?(\d+)$"  # a number, or BrainVision's `S  5`
_RESPONSE_MARKER = r"^(?:R *\d+/)+|(?<=\d)/R *\d+"
_EVENT_TYPE_COLUMNS = ("trial_type", "event_type", "type")
_MIN_SHARED_FRACTION = 0.8
_MIN_EVIDENCE_COUNT = 5  # fewer labels or rows can show a pattern by chance


def identify_trials(
    epochs: EpochSet, config: EpochsConfig
) -> tuple[EpochSet, np.ndarray, np.ndarray]:
    """Select the events that are trials, and label them.

    Parameters
    ----------
    epochs : EpochSet
    config : EpochsConfig
        Where the ids are, and which values select or reject an event.

    Returns
    -------
    trials : EpochSet
        One event per trial.
    ids : ndarray of shape (n_trials,)
        The stimulus ids, with "" for a missing one.
    is_rejected : ndarray of shape (n_trials,)
        Whether the file or `config.reject` marks the trial as bad.
    """
    path = epochs.metadata_path
    is_selected = _match_values(epochs, config.events, "events").all(axis=0)
    if not is_selected.any():
        raise InputError(f"recordings.events: it selects no event of {path}.")
    epochs = epochs.select_events(is_selected)
    ids = get_trial_ids(epochs, config.ids_from, config.id)
    marks = _match_values(epochs, config.reject, "reject").any(axis=0)
    labels = epochs.events.assign(id=ids, is_marked=epochs.events["is_marked"].to_numpy() | marks)
    is_rejected = labels.groupby(["epoch", "id"])["is_marked"].transform("any").to_numpy()
    if epochs.is_event_list:
        is_repeat = labels.duplicated(["epoch", "id"]) & (labels["epoch"] >= 0)
        if not (is_trial := (ids != "") & ~is_repeat.to_numpy()).any():
            raise InputError(f"{path}: no event has an id. Check recordings.columns.id.")
        epochs = epochs.select_events(is_trial)
        ids, is_rejected = ids[is_trial], is_rejected[is_trial]
        _check_one_event_per_trial(epochs, ids, config.events)
    if is_rejected.all():
        raise InputError(f"{path}: its marks and recordings.reject reject every trial.")
    return epochs, ids, is_rejected


def _match_values(epochs: EpochSet, values: Mapping[str, list[str]], key: str) -> np.ndarray:
    """Return which events have a listed value in each column, as (n_columns, n_events)."""
    matches = np.zeros((len(values), len(epochs.events)), bool)
    for row, (column, listed) in zip(matches, values.items(), strict=True):
        if column not in epochs.metadata:
            raise InputError(f"recordings.{key}: {epochs.metadata_path} has no column {column!r}.")
        row[:] = epochs.metadata[column].map(_normalize_marker).isin(map(_normalize_marker, listed))
    return matches


def _normalize_marker(text: str) -> str:
    marker = re.sub(r"\.0+$", "", text.casefold())
    return {"true": "1", "false": "0", "n/a": ""}.get(marker, marker)


def get_trial_ids(epochs: EpochSet, ids_from: str, columns: list[str]) -> np.ndarray:
    """Return the stimulus id of each event, or "" where it is missing."""
    path, names = epochs.metadata_path, epochs.events["name"].astype(object)
    if ids_from == "event codes":
        return _get_trigger_codes(epochs)
    if ids_from == "event names":
        return names.to_numpy(str)
    if missing_columns := [name for name in columns if name not in epochs.metadata]:
        raise InputError(
            f"{path}: its metadata has no column {' or '.join(map(repr, missing_columns))}; it has "
            f"{', '.join(map(repr, epochs.metadata)) or 'none'}. Set recordings.columns.id, or set "
            "recordings.ids_from to `event names` or `event codes`."
        )
    ids = join_id_columns(epochs.metadata, columns).to_numpy(str)
    labels = names.str.extract(_TRIGGER_NAME)[0].fillna(names).to_numpy(str)
    if len(rows := np.flatnonzero(labels != ids)) and _has_same_ids(labels, ids):
        raise InputError(
            f"{path}, row {epochs.metadata.index[rows[0]]}: the id is {str(ids[rows[0]])!r} in "
            f"the metadata but {str(labels[rows[0]])!r} in the event name. Both list the same "
            "ids, in different rows. Correct or remove the wrong one."
        )
    return ids


def _has_same_ids(labels: np.ndarray, ids: np.ndarray) -> bool:
    """Return whether the event `labels` are stimulus ids, in whatever order.

    A few may be absent from `ids`, as when a log with rejected trials was truncated to fit.
    """
    shared_count = (Counter(labels) & Counter(ids)).total()
    if len({*ids}) < _MIN_EVIDENCE_COUNT or shared_count < _MIN_SHARED_FRACTION * len(ids):
        return False
    steps = pd.to_numeric(pd.Series(labels), errors="coerce").diff()[1:]
    is_counter = (steps > 0).mean() >= _MIN_SHARED_FRACTION  # it may restart in each block
    return bool(not is_counter or (labels[:3] == ids[:3]).all())


def split_markers(name: str) -> list[str]:
    """Return the markers that MNE joined with slashes, with the number of each trigger."""
    return [re.sub(_TRIGGER_NAME, r"\1", part) for part in name.split("/")]


def _get_trigger_codes(epochs: EpochSet) -> np.ndarray:
    """Return the original triggers. MNE numbers markers itself, and keeps them as event names."""
    names, codes = (epochs.events[key].astype(object) for key in ("name", "code"))
    # MNE's EEGLAB reader joins the markers of an epoch, as in `S  5/R  1`.
    triggers = names.str.replace(_RESPONSE_MARKER, "", regex=True).str.extract(_TRIGGER_NAME)[0]
    if triggers.notna().any() and codes.nunique() <= names.nunique():
        # A numbered marker such as `R  5` must not take the id of the stimulus `S  5`.
        return triggers.fillna(names).to_numpy(str)
    labels = epochs.events.drop_duplicates("name").astype(object)
    if (codes == "").all() or (not epochs.is_event_list and _is_renumbered(labels)):
        raise InputError(
            f"{epochs.metadata_path}: has no original event codes. Its markers, such as "
            f"{names.iloc[0]!r}, have no code or were numbered in order. Set recordings.ids_from "
            "to `event names` and use the markers as stimulus ids, or put the ids in the metadata."
        )
    return codes.to_numpy(str)


def _is_renumbered(labels: pd.DataFrame) -> bool:
    """Return whether the codes contradict the numbers in the names, or merely count the names."""
    codes, numbers = labels["code"].astype(int), labels["name"].str.findall(r"\d+")
    if len(labels) < _MIN_EVIDENCE_COUNT or all(
        code in map(int, values) for code, values in zip(codes, numbers, strict=True)
    ):
        return False
    is_numbered = (numbers.str.len() == 1).all() and numbers.str[0].is_unique
    if is_numbered and (codes - numbers.str[0].map(int)).nunique() > 1:
        return True
    by_name = codes.iloc[labels["name"].argsort()]
    return codes.is_monotonic_increasing or by_name.is_monotonic_increasing


def _check_one_event_per_trial(
    epochs: EpochSet, ids: np.ndarray, filtered_columns: Collection[str]
) -> None:
    """Refuse events of another kind, such as responses, that carry the id of their stimulus.

    The user has confirmed those that differ in one of the `filtered_columns`.
    """
    table = epochs.metadata
    follows_same_id = pd.Series(np.append(False, ids[1:] == ids[:-1]), table.index)
    is_confirmed = np.zeros(len(table), bool)
    for column in filtered_columns:
        is_confirmed |= (table[column] != table[column].shift()).to_numpy()
    for column in sorted(table, key=lambda name: name not in _EVENT_TYPE_COLUMNS):
        cells = table[column]
        if column in _EVENT_TYPE_COLUMNS and not filtered_columns:
            is_other_kind = cells != cells.groupby(ids).transform("first")
        else:
            by_value = (follows_same_id & (cells != cells.shift())).groupby(cells)
            is_frequent = by_value.transform("size") >= _MIN_EVIDENCE_COUNT
            is_other_kind = by_value.transform("all") & is_frequent
        is_other_kind &= ~(is_confirmed & follows_same_id)
        if column not in filtered_columns and len(rows := np.flatnonzero(is_other_kind)):
            name = str(ids[rows[0]])
            first, other = cells[ids == name].iloc[0], cells.iloc[rows[0]]
            raise InputError(
                f"{epochs.metadata_path}, row {table.index[rows[0]]}: id {name!r} has events with "
                f"{column} {first!r} and {other!r}, and one may be no stimulus onset. List the "
                f"values of the stimuli, as in `recordings.events: {{{column}: [{first}]}}`."
            )
