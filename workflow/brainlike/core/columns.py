"""Typed columns of a user's table. Amplitudes, predictors and covariates share these checks."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError, collect_errors
from brainlike.core.number_parsing import (
    MISSING_MARKERS,
    is_number,
    parse_number_columns,
    parse_numbers,
)
from brainlike.core.outliers import (
    MISSING_VALUE_CODES,
    detect_missing_value_codes,
    detect_outliers,
    format_outlier_errors,
)
from brainlike.core.user_tables import format_row_errors

MAX_CATEGORIES = 1000
# Wider tables are embeddings, in which extreme values are legitimate.
_MAX_OUTLIER_CHECK_COLUMNS = 20
_MIN_INDEX_LENGTH = 8
_GENERATED_INDEX_NAME = r"Unnamed: \d+(\.\d+)?|(\.\.\.|level_)\d+|X(\.\d+)?|index"
_BOOLEANS = {"true": "1", "false": "0"}


def read_numeric_column(
    table: pd.DataFrame,
    name: str,
    path: Path,
    *,
    allow_missing: bool = False,
    groups: Sequence[pd.Series] = (),
    heavy_tailed: bool = False,
) -> pd.Series:
    """Parse and validate one numeric column of `read_user_table`.

    Parameters
    ----------
    table : DataFrame of str
        The cells, indexed by row number.
    name : str
        The column.
    path : Path
        The file, for error messages.
    allow_missing : bool
        Whether an empty cell or a marker such as NA gives NaN.
    groups : sequence of Series
        Labels, such as participant and component, within which outliers are detected.
    heavy_tailed : bool
        Whether the values may span orders of magnitude, as word counts do.

    Returns
    -------
    Series of float
        Indexed as `table`.

    Raises
    ------
    InputError
        For an invalid or ambiguous cell, a missing-value code such as -999, a value in another
        unit, or a column without any value.
    """
    if _detect_missing(table[name]).all():
        raise InputError(f"{path}: the column {name} is empty or NA in every row.")
    values = parse_numbers(table, name, path, allow_missing=allow_missing)
    is_outlier = detect_outliers(values, *groups)
    if heavy_tailed and is_outlier.any():
        is_outlier = is_outlier & _detect_isolated_values(values, is_outlier)
    is_outlier = is_outlier | detect_missing_value_codes(values)
    if errors := format_outlier_errors(path, name, values[is_outlier]):
        raise InputError(*errors)
    return values


def read_variable(table: pd.DataFrame, name: str, path: Path) -> pd.Series:
    """Read a complete column of numbers, of TRUE and FALSE, or of categories.

    Returns a float Series, or a categorical one, indexed as `table`.
    """
    if _is_text_column(table[name]):
        return read_categorical_column(table, name, path)
    return _read_predictor_column(table, name, path)


def read_categorical_column(table: pd.DataFrame, name: str, path: Path) -> pd.Series:
    """Read labels as a categorical Series. Refuse missing labels and variant spellings."""
    cells = table[name]
    # "none" and "-" are plausible category names, as in a column of affixes.
    is_missing = _detect_missing(cells) & ~cells.str.lower().isin(["none", "null", "-", "."])
    errors = [(row, f"{name} is {cell or 'empty'}.") for row, cell in cells[is_missing].items()]
    first_rows: dict[str, tuple[object, str]] = {}
    for row, label in cells[~is_missing].drop_duplicates().items():
        first_row, first_label = first_rows.setdefault(normalize_label(label), (row, label))
        if first_label != label:
            message = f"{name} {label!r} is {first_label!r} in row {first_row}. Use one spelling."
            errors.append((row, message))
    if errors:
        raise InputError(*format_row_errors(path, sorted(errors)))
    return cells.astype("category")


def normalize_label(label: str) -> str:
    """Return a key that is equal for variant spellings, such as `High freq.` and `high_freq`."""
    label = unicodedata.normalize("NFKC", label).casefold()
    return re.sub(r"(?<=\w)(?:[\s_-]+(?=[^\W\d])|\.$)", "", label)


def encode_categories(labels: pd.Series, path: Path) -> np.ndarray:
    """Dummy-code `labels` as (n_rows, n_categories - 1). The first category is the reference."""
    if (category_count := labels.nunique()) > MAX_CATEGORIES:
        raise InputError(
            f"{path}: the column {labels.name} has {category_count:,} categories; the limit is "
            f"{MAX_CATEGORIES:,}."
        )
    return pd.get_dummies(labels, drop_first=True).to_numpy(float)


def read_feature_columns(
    table: pd.DataFrame, path: Path, names: Sequence[str] | None = None
) -> pd.DataFrame:
    """Read complete numeric columns, such as predictions or features.

    Parameters
    ----------
    table : DataFrame of str
        The cells without their key columns, indexed by row number.
    path : Path
        The file, for error messages.
    names : sequence of str, optional
        The columns to read. By default, all; a column of text or of row numbers is an error.

    Returns
    -------
    DataFrame of float
        Indexed as `table`.
    """
    selected = list(names or table.columns)
    text_columns = [name for name in selected if _is_text_column(table[name])]
    if not names and text_columns == selected:
        raise InputError(f"{path}: has no column of numbers beside the id.")
    if text_columns:
        raise InputError(
            *(
                f"{path}, row {table.index[0]}: the column {name!r} holds text, such as "
                f"{table[name].iloc[0]!r}. Code it as numbers or remove it."
                for name in text_columns
            )
        )
    errors: list[str] = []
    values = np.empty((len(table), len(selected)))
    if len(selected) > _MAX_OUTLIER_CHECK_COLUMNS:
        values = parse_number_columns(table, selected, path)
        has_code = np.isin(np.abs(values), MISSING_VALUE_CODES).any(axis=0)
        unchecked = np.flatnonzero(has_code).tolist()
    else:
        unchecked = list(range(len(selected)))
    for index in unchecked:
        with collect_errors(errors):
            values[:, index] = _read_predictor_column(table, selected[index], path)
    if not errors and not names and len(selected) > 1:
        order = np.argsort(row_numbers := table.index.to_numpy())
        errors = [
            f"{path}: the column {name!r} numbers the rows. Remove it, or list the columns to use "
            "under `layers`."
            for name, column in zip(selected, values[order].T, strict=True)
            if _is_row_index(name, column, row_numbers[order])
        ]
    if errors:
        raise InputError(*errors)
    return pd.DataFrame(values, table.index, selected)


def _read_predictor_column(table: pd.DataFrame, name: str, path: Path) -> pd.Series:
    if table[name].str.lower().isin(_BOOLEANS).any():
        table = table[[name]].map(lambda cell: _BOOLEANS.get(cell.lower(), cell))
    return read_numeric_column(table, name, path, heavy_tailed=True)


def _detect_missing(cells: pd.Series) -> pd.Series:
    return cells.isin([cell for cell in cells.unique() if cell.lower() in MISSING_MARKERS])


def has_text(cells: pd.Series) -> bool:
    """Return whether `cells` are labels, of which a few may be numbers, as words of a text are."""
    if not (labels := [cell for cell in cells.tolist() if cell]):
        return False
    sample = pd.Series(labels[:: max(1, len(labels) // 20)], dtype=object)
    is_numeric = np.fromiter(map(is_number, sample), bool)
    return bool(is_numeric.mean() < 0.5) and _is_text_column(sample[~is_numeric])


def _is_text_column(cells: pd.Series) -> bool:
    """Return whether `cells` are labels. Numbers in any notation, as in "12 ms", are not."""
    if any(map(is_number, cells)):
        return False
    labels = set(cells[~_detect_missing(cells)].str.lower())
    if labels <= _BOOLEANS.keys():
        return False
    quantities = [re.fullmatch(r"\W*\d[\d\W]*+(\D*)", label) for label in labels]
    units = {match[1] if match else None for match in quantities}
    return None in units or len(units - {""}) > 1


def _is_row_index(name: str, values: np.ndarray, row_numbers: np.ndarray) -> bool:
    if (values % 1).any() or len(np.unique(values)) < len(values):
        return False
    # `row_numbers` has gaps where the file has rows of other stimuli, or empty rows.
    is_consecutive = (np.diff(values) == 1).all() or np.ptp(values - row_numbers) == 0
    return bool(
        re.fullmatch(_GENERATED_INDEX_NAME, name)
        or (is_consecutive and len(values) >= _MIN_INDEX_LENGTH)
    )


def _detect_isolated_values(values: pd.Series, is_outlier: np.ndarray) -> np.ndarray:
    """Return a mask of values that a gap separates from the others, unlike those of a long tail."""
    magnitudes = values.abs()
    is_code = magnitudes.isin(MISSING_VALUE_CODES)
    deviations = (values - values.median()).abs()
    is_isolated = deviations > 10 * deviations[~is_outlier].max()
    if values.min() >= 0:  # counts and probabilities are about normal on a log scale
        logs = np.log(values.where(values > 0))
        log_deviations = (logs - logs.median()).abs()
        is_isolated &= ~(log_deviations <= 6 * 1.4826 * log_deviations.median())
    is_isolated_code = magnitudes > 3 * magnitudes[~is_code].max()
    return np.asarray(is_isolated | (is_code & is_isolated_code))
