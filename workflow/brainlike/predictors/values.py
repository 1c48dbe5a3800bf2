"""Read the user's values for each stimulus, joined by id and never by row order."""

import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.core.columns import encode_categories, has_text, read_feature_columns, read_variable
from brainlike.core.errors import InputError, collect_errors
from brainlike.core.mne_files import format_metadata_value
from brainlike.core.user_tables import format_row_errors, join_id_columns, read_user_table
from brainlike.predictors.settings import Predictor
from brainlike.stimuli.settings import StimulusTable
from brainlike.stimuli.writing import normalize_word, strip_punctuation

PROPERTIES = ("length", "frequency", "pixel contrast")
"""Covariates that are computed if there is no such column."""
MAX_ARRAY_BYTES = 4 * 2**30


def _select_rows_by_id(
    path: Path, id_columns: Sequence[str], table: pd.DataFrame, ids: Collection[str]
) -> pd.DataFrame:
    """Return the row of `table` for each of `ids`, in order, indexed by its row in the file."""
    row_ids = join_id_columns(table, id_columns)
    is_selected = row_ids.isin(ids)
    is_copy = table[is_selected & row_ids.duplicated(keep=False)].duplicated()
    selected = table[is_selected].drop(is_copy.index[is_copy])
    example, row_ids = row_ids.iloc[0], row_ids[selected.index]
    conflicts = (
        (row, f"{name!r} has other values in an earlier row. Give each stimulus one.")
        for row, name in row_ids[row_ids.duplicated()].items()
    )
    errors = format_row_errors(path, conflicts)
    if missing := sorted(set(ids) - set(row_ids)):
        errors.append(
            f"{path}: has no row for {len(missing):,} stimuli, such as {missing[0]!r}. Its first "
            f"id is {example!r}."
        )
    if errors:
        raise InputError(*errors)
    return selected.iloc[pd.Index(row_ids).get_indexer(list(ids))]


def read_stimulus_columns(
    source: StimulusTable | None,
    ids: Collection[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
) -> pd.DataFrame:
    if source is None:
        if required:
            raise InputError(f"The column {required[0]!r} needs your own stimuli.table.")
        return pd.DataFrame(index=range(len(ids)))
    table = read_user_table(source.path, [*source.columns.id, *required], optional)
    return _select_rows_by_id(source.path, source.columns.id, table, ids)


def read_values(
    predictor: Predictor, source: StimulusTable | None, ids: Collection[str]
) -> pd.DataFrame:
    """Return the values (n_stimuli, n_columns) of any predictor except a language model."""
    if name := predictor.column:
        cells = read_stimulus_columns(source, ids, [name])
        assert source
        return read_feature_columns(cells, source.path, [name]).set_axis(list(ids))
    path, id_columns = predictor.file or Path(), source.columns.id if source else ["id"]
    if path.suffix.lower() in (".npz", ".npy"):
        return _read_arrays(path, ids)
    table = read_user_table(path, id_columns, all_columns=True)
    cells = _select_rows_by_id(path, id_columns, table, ids).drop(columns=id_columns)
    names = predictor.select_names(cells.columns) if predictor.layers else None
    labels = [] if names else _find_label_columns(path, cells, source, list(ids))
    values = read_feature_columns(cells.drop(columns=labels), path, names).set_axis(list(ids))
    values.attrs["label_columns"] = labels
    return values


def _find_label_columns(
    path: Path, cells: pd.DataFrame, source: StimulusTable | None, ids: list[str]
) -> list[str]:
    """Return the text columns of `cells` that cannot be meant as predictions.

    These repeat a column of the stimulus table, such as the word, or are remarks: constant, or
    with empty cells. A column of words that belong to other ids is an error.
    """
    names = [str(name) for name in cells if has_text(cells[name])]
    labels = [name for name in names if cells[name].nunique() == 1 or (cells[name] == "").any()]
    names = [name for name in names if name not in labels]
    if source is None or not names:
        return labels + [name for name in names if name.casefold() in ("text", "word", "condition")]
    columns = source.columns
    optional = list(dict.fromkeys([columns.text, columns.condition, columns.image, *names]))
    stimuli = read_user_table(source.path, columns.id, optional)
    stimuli = stimuli.groupby(join_id_columns(stimuli, columns.id)).first().loc[ids]

    def normalize_cells(column: pd.Series) -> list[str]:
        return [normalize_word(strip_punctuation(cell), source.language) for cell in column]

    expected = {name: normalize_cells(column) for name, column in stimuli.items()}
    texts = expected.get(columns.text, [])
    for name in names:
        if (actual := normalize_cells(cells[name])) in expected.values():
            labels.append(name)
        elif 2 * len(set(actual) & set(texts)) > len(set(actual)):
            index = next(i for i, text in enumerate(texts) if text != actual[i])
            raise InputError(
                f"{path}, row {cells.index[index]}: id {ids[index]!r} has the {name} "
                f"{cells[name].iloc[index]!r}, but is {stimuli[columns.text].iloc[index]!r} in "
                f"{source.path}. Correct the ids, or remove the column."
            )
    return labels


def _read_arrays(path: Path, ids: Collection[str]) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive:
            byte_count = (
                archive.getinfo("features.npy").file_size + archive.getinfo("ids.npy").file_size
            )
        if byte_count > MAX_ARRAY_BYTES:
            raise InputError(
                f"{path}: its arrays take {byte_count / 2**30:.1f} GB; the limit is "
                f"{MAX_ARRAY_BYTES / 2**30:g} GB. Reduce the number of features."
            )
        with np.load(path) as file:
            arrays = {name: file[name] for name in ("ids", "features")}
        names = [format_metadata_value(name) for name in arrays["ids"].tolist()]
        values = pd.DataFrame(arrays["features"].reshape(len(names), -1), dtype=float)
        assert len(arrays["features"]) == len(names)
    except OSError, ValueError, TypeError, KeyError, AssertionError, zipfile.BadZipFile:
        raise InputError(
            f"{path}: save it with `np.savez(path, ids=ids, features=matrix)`, with ids as text "
            "and a row of numbers for each."
        ) from None
    rows = pd.DataFrame({"id": names, "row": range(len(names))}, range(1, len(names) + 1))
    values = values.iloc[_select_rows_by_id(path, ["id"], rows, ids)["row"]].set_axis(list(ids))
    if len(invalid_ids := values.index[~np.isfinite(values).all(axis=1)]):
        raise InputError(f"{path}: the features of {invalid_ids[0]!r} are not all finite.")
    return values.rename(columns=str)


def read_covariates(
    names: Sequence[str], source: StimulusTable | None, ids: Collection[str]
) -> dict[str, np.ndarray]:
    """Return the covariates that are columns, as (n_stimuli, k). Text is dummy-coded."""
    cells = read_stimulus_columns(source, ids, [n for n in names if n not in PROPERTIES], names)
    covariates, errors = {}, list[str]()
    for name in names:
        if source and name in cells:
            with collect_errors(errors):
                covariates[name] = _read_covariate(cells, name, source.path)
    if errors:
        raise InputError(*errors)
    return covariates


def _read_covariate(cells: pd.DataFrame, name: str, path: Path) -> np.ndarray:
    values = read_variable(cells, name, path)
    if values.nunique() < 2:
        raise InputError(f"{path}: the column {name} is the same for every stimulus.")
    if isinstance(values.dtype, pd.CategoricalDtype):
        return encode_categories(values, path)
    return values.to_numpy()[:, None]
