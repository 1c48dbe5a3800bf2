"""Match recorded trials to stimuli, and report trials or stimuli that have no match."""

from collections.abc import Collection, Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.recordings.amplitudes import is_between_participants

_MIN_MATCHED_COUNT = 10


def check_trial_coverage(
    source: Path | str, trials: pd.DataFrame, conditions: Mapping[str, str], notes: list[str]
) -> list[str]:
    """Check that enough trials match a stimulus.

    Parameters
    ----------
    source : Path or str
        The file or pattern that error messages name.
    trials : DataFrame
        Columns `participant` and `id`, one row per trial.
    conditions : mapping of str to str
        The condition of each stimulus id.
    notes : list of str
        Informational messages are appended to this list.

    Returns
    -------
    list of str
        The error messages.
    """
    trials = trials.assign(condition=trials["id"].map(conditions))
    matched_trials = trials.dropna(subset="condition")
    unmatched_ids = trials["id"][trials["condition"].isna()]
    participants, matched_count = trials["participant"].unique(), matched_trials["id"].nunique()
    if matched_trials.empty:
        return []  # `check_ids` reports this case
    trial_counts = matched_trials.groupby("participant").size()
    count_range = " to ".join(f"{n:,}" for n in sorted({trial_counts.min(), trial_counts.max()}))
    notes += [
        f"Participants: {len(participants)} ({_format_names(participants)}).",
        f"Trials: {len(matched_trials):,}, or {count_range} for each participant.",
        f"Stimuli with recordings: {matched_count:,} of {len(conditions):,}.",
    ]
    if unrecorded := sorted(conditions.keys() - set(matched_trials["id"])):
        notes.append(f"Stimuli without recordings: {_format_names(unrecorded)}.")
    if len(unmatched_ids):
        notes.append(
            f"Trials excluded because their id matches no stimulus: {len(unmatched_ids):,} "
            f"({_format_names(unmatched_ids.unique())})."
        )
    if is_between_participants(matched_trials):
        notes.append("Conditions vary between participants, who are therefore z-scored together.")

    hint = "Check recordings.columns.id, or remove what was not meant to be analysed."
    errors = []
    is_mismatch = 2 * matched_count < len(conditions) and unmatched_ids.nunique() > matched_count
    min_count = max(min(_MIN_MATCHED_COUNT, len(conditions) / 2), len(conditions) / 10)
    if is_mismatch or matched_count < min_count:
        errors.append(
            f"{source}: only {matched_count:,} of the {len(conditions):,} stimuli have "
            f"recordings. {hint}"
        )
    if excluded := [name for name in participants if name not in trial_counts.index]:
        errors.append(f"{source}: no trial of {_format_names(excluded)} has a stimulus id. {hint}")
    if 2 * (trials["id"] == "").sum() > len(trials):
        errors.append(
            f"{source}: most trials have no id. Fill in every row, or remove the fillers."
        )
    return errors


def check_conditions(
    path: Path, ids: pd.Series, labels: pd.Series, conditions: Mapping[str, str]
) -> list[str]:
    """Report the first trial whose label is a condition, but not that of its stimulus.

    `ids` and `labels` are indexed by row number. The labels are ignored unless they are the names
    of at least two conditions, and numbers are ignored, as they may be triggers.
    """
    is_stimulus = ids.isin(list(conditions)).to_numpy()
    ids, labels = ids[is_stimulus], labels[is_stimulus]
    names = set(labels)
    if len(names) < 2 or not names <= set(conditions.values()) or all(map(str.isdecimal, names)):
        return []
    if not len(indices := np.flatnonzero(labels.to_numpy() != ids.map(conditions).to_numpy())):
        return []
    row, name, label = ids.index[indices[0]], ids.iloc[indices[0]], labels.iloc[indices[0]]
    return [
        f"{path}, row {row}: the trial is labelled {label!r}, but its id {name!r} is "
        f"{conditions[name]!r} in the stimulus table; {len(indices):,} of {len(labels):,} trials "
        "disagree. Correct the ids. If a stimulus occurs in several conditions, add the condition "
        "to the id columns of both tables."
    ]


def _format_names(names: Collection[str]) -> str:
    return ", ".join(repr(str(name)) for name in islice(names, 6)) + ", ..." * (len(names) > 6)
