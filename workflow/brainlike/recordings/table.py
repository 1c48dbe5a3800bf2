"""Read and validate the user's table of single-trial amplitudes."""

import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import pandas as pd

from brainlike.core.columns import read_numeric_column
from brainlike.core.errors import InputError, collect_errors
from brainlike.core.user_tables import (
    format_row_errors,
    join_id_columns,
    read_user_table,
)
from brainlike.recordings.matching import check_conditions, check_trial_coverage
from brainlike.recordings.participants import check_sessions, normalize_participant
from brainlike.recordings.settings import (
    Component,
    RecordingsConfig,
    TrialColumns,
    describe_components,
)

ITEM_MEANS_PARTICIPANT = "mean"  # the participant of a table without that column


def read_trials(path: Path, columns: TrialColumns) -> tuple[pd.DataFrame, list[str]]:
    """Read a table of single-trial amplitudes into long format.

    Parameters
    ----------
    path : Path
        A CSV, TSV or xlsx file.
    columns : TrialColumns
        The names of its columns. A table with one row per item may lack the default columns
        `participant` and `component`.

    Returns
    -------
    trials : DataFrame
        Columns `participant, id, label, component, amplitude`, indexed by row number. A rejected
        trial has a NaN amplitude, and a filler may have an empty id. `label` is the table's own
        column `condition`, or None.
    errors : list of str
        Error messages for invalid rows.
    """
    labels = [name for name in (columns.participant, columns.component) if name]
    optional = [name for name in labels if name in ("participant", "component")]
    required = [name for name in (*labels, *columns.id, *columns.amplitude) if name not in optional]
    table = read_user_table(path, list(dict.fromkeys(required)), [*optional, "condition"])
    absent = [name for name in labels if name not in table]
    labels = [name for name in labels if name in table]
    ids = join_id_columns(table, columns.id)
    errors = _check_unique_rows(path, table[labels], ids, absent)
    for name in labels:
        empty = table.index[table[name] == ""]
        errors += format_row_errors(path, ((row, f"{name} is empty.") for row in empty))
        normalize = normalize_participant if name == columns.participant else _normalize_component
        errors += _check_spellings(path, table[name], normalize)
    participants = table.get(columns.participant, ITEM_MEANS_PARTICIPANT)
    trials = pd.DataFrame({"participant": participants, "id": ids, "label": table.get("condition")})
    parts = []
    for name in columns.amplitude:
        part = trials.assign(component=table.get(columns.component, name), amplitude=0.0)
        with collect_errors(errors):
            groups = [part["participant"], part["component"]]
            part["amplitude"] = read_numeric_column(
                table, name, path, allow_missing=True, groups=groups
            )
        parts.append(part)
    return pd.concat(parts), errors


def _check_unique_rows(
    path: Path, labels: pd.DataFrame, ids: pd.Series, absent: list[str]
) -> list[str]:
    """Report a repeated id in a table that lacks the `absent` columns, which may be misnamed."""
    is_repeat = pd.concat([labels, ids], axis=1, ignore_index=True).duplicated() & (ids != "")
    if not absent or not is_repeat.any():
        return []
    row = is_repeat.idxmax()
    keys = " and ".join(f"recordings.columns.{name}" for name in absent)
    return [
        f"{path}, row {row}: id {ids[row]!r} is repeated, and there is no column called "
        f"{' or '.join(map(repr, absent))}. Set {keys} to the column's name, or to null if the "
        "table has none."
    ]


def read_participants(path: Path, ids: list[str], column: str | None) -> list[str]:
    """Return the sorted participants in `column`, or [] if the table lacks that column."""
    if column is None or column not in (table := read_user_table(path, ids, [column])):
        return []
    if errors := _check_spellings(path, table[column], normalize_participant):
        raise InputError(*errors)
    return sorted(set(table[column]))


def check_table(
    path: Path,
    config: RecordingsConfig,
    components: Mapping[str, Component | None],
    stimuli: Mapping[str, str] | None,
    notes: list[str],
) -> list[str]:
    """Return the errors in a table of amplitudes, and append a summary to `notes`.

    `components` are the configured components, and `stimuli` maps ids to conditions.
    """
    try:
        trials, errors = read_trials(path, config.columns)
    except InputError as error:
        return list(error.errors)
    if not errors and not config.distinct_participants:
        errors += check_sessions(path, trials["participant"].unique())
    present = sorted(trials["component"].unique())
    errors += [
        f"recordings.components.{name}: {path} has no such component; it has {', '.join(present)}."
        for name, component in components.items()
        if name not in present
        and (component or _normalize_component(name) in map(_normalize_component, present))
    ]
    counts = trials.groupby("component")["amplitude"].count()
    errors += [f"{path}: {n!r} has no amplitude in any row." for n in counts.index[counts == 0]]
    recorded = trials["id"].drop_duplicates()
    errors += check_ids(path, recorded, stimuli)
    errors += check_conditions(path, trials["id"], trials["label"], stimuli or {})
    if stimuli and not errors:
        # A trial has a row for each component, and is counted once.
        measured = trials.dropna(subset="amplitude")
        repeat = measured.groupby(["participant", "id", "component"]).cumcount()
        measured = measured.assign(repeat=repeat).drop_duplicates(["participant", "id", "repeat"])
        errors += check_trial_coverage(path, measured, stimuli, notes)
    notes += describe_components({name: components.get(name, Component()) for name in present})
    return errors


def check_ids(path: Path, ids: pd.Series, stimulus_ids: Collection[str] | None) -> list[str]:
    """Report misspelt ids, and files in which no id is a stimulus. Fillers are allowed.

    `ids` is indexed by row number.
    """
    if not stimulus_ids:
        return []
    known_ids = set(stimulus_ids)
    unmatched_ids = ids[~ids.isin(known_ids)].drop_duplicates()
    if not ids.isin(known_ids).any():
        return [
            f"{path}: none of its ids, such as {ids.iloc[0]!r}, matches a stimulus id, such as "
            f"{min(known_ids)!r}. Check recordings.columns.id."
        ]
    ids_by_key = {_normalize_id(name): name for name in known_ids}
    # A filler may resemble a stimulus, so the looser key applies to stimuli without trials only.
    unrecorded_ids = {_tokenize_id(name): name for name in known_ids.difference(ids)}
    row_errors = [
        (row, f"id {name!r} is {known!r} among the stimuli. Use one spelling.")
        for row, name in unmatched_ids.items()
        if name
        and (known := ids_by_key.get(_normalize_id(name)) or unrecorded_ids.get(_tokenize_id(name)))
    ]
    return format_row_errors(path, row_errors)


def _normalize_id(name: str) -> str:
    """Undo spreadsheet formatting, so that `007`, `7` and `7.0` compare equal."""
    return name.casefold().removesuffix(".0").lstrip("0")


def _tokenize_id(name: str) -> tuple[str, ...]:
    """Ignore separators, zero padding and an image's suffix: `Item 07.png` equals `item_7`."""
    stem = re.sub(r"\.(png|jpe?g|bmp|tiff?|gif)$", "", name.casefold())
    return tuple(token.lstrip("0") for token in re.findall(r"\d+|[^\d\s_-]+", stem)) or (name,)


def _normalize_component(name: str) -> str:
    return re.sub(r"[\s_]+", "", name.casefold())


def _check_spellings(path: Path, cells: pd.Series, normalize: Callable[[str], str]) -> list[str]:
    """Report variants such as `01` and `1`, which would be z-scored as two participants."""
    first_spelling: dict[str, str] = {}
    row_errors = []
    for row, name in cells.drop_duplicates().items():
        if (other := first_spelling.setdefault(normalize(name), name)) != name:
            message = f"{cells.name} {name!r} is {other!r} elsewhere. Use one spelling."
            row_errors.append((row, message))
    return format_row_errors(path, row_errors)
