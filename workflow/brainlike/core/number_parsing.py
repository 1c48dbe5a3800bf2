"""Parse the cells of a user's table as numbers, in the notations that spreadsheets write."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.user_tables import format_row_errors

_FAST_PARSE_COLUMN_THRESHOLD = 20
MISSING_MARKERS = ("", "na", "n/a", "nan", "#n/a", "null", "<na>", "none", ".", "-", "#null!")
_NUMBER = r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?"
# The minus sign, the en dash, and the full-width forms of East Asian keyboards.
ASCII_NUMERALS = {0x2212: "-", 0x2013: "-"} | {code + 0xFEE0: chr(code) for code in range(33, 58)}
_GROUP_SEPARATOR = "[ '\u2019\u00a0\u2009\u202f]"
_THOUSANDS_GROUP = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"


def parse_numbers(
    table: pd.DataFrame, column: str, path: Path, *, allow_missing: bool = False
) -> pd.Series:
    """Parse a column of `read_user_table` as finite floats, with decimal points or commas.

    If `allow_missing` is True, an empty cell or a marker such as NA, NULL or "." gives NaN. Any
    other invalid or ambiguous cell raises an `InputError` that names `path` and the row.
    """
    cells, scale = _normalize_numbers(table[column])
    valid = cells.str.fullmatch(_NUMBER).astype(bool)
    comma = valid & cells.str.contains(",", regex=False)
    point = valid & cells.str.contains(".", regex=False)
    numbers = cells.where(valid, "nan").str.replace(",", ".").astype(float)
    invalid = cells[~np.isfinite(numbers)]
    if allow_missing:
        invalid = invalid[~invalid.str.lower().isin(MISSING_MARKERS)]
    errors = [
        (row, f"{column} {cell!r} is not a plain number." if cell else f"{column} is empty.")
        for row, cell in invalid.items()
    ]
    if comma.any() and point.any():
        minority = cells[comma if comma.sum() <= point.sum() else point]
        message = (
            "has both decimal commas and decimal points. Use one kind, and no thousands separator."
        )
        errors += [
            (row, f"{cell!r}: the column {column} {message}") for row, cell in minority.items()
        ]
    else:
        # The decimal mark is a comma in a semicolon file, and else a point. The other mark may
        # separate thousands, and so may either if there are integers >= 10.
        integers = numbers[valid & ~point & ~comma].abs()
        usual_mark = comma if table.attrs.get("separator") == ";" else point
        marked = cells[(comma | point) & (~usual_mark | (integers.max() >= 10))]
        if len(marked) and all(re.fullmatch(_THOUSANDS_GROUP, cell) for cell in marked):
            errors.append(
                (
                    marked.index[0],
                    f"{column} {marked.iloc[0]!r} may have decimals or a thousands separator. "
                    "Save the column without separators, or with four decimals.",
                )
            )
    if errors:
        raise InputError(*format_row_errors(path, sorted(errors)))
    return numbers / scale


def _normalize_numbers(cells: pd.Series) -> tuple[pd.Series, int]:
    """Remove unambiguous thousands separators and percent signs. Return the cells and a divisor."""
    content = "\n".join(cells.tolist())
    if not content.isascii():
        cells = cells.str.translate(ASCII_NUMERALS)
        content = content.translate(ASCII_NUMERALS)
    scale = 1
    if "%" in content and cells.str.endswith("%").equals(cells.str.contains("[0-9]")):
        cells, scale = cells.str.removesuffix("%").str.strip(), 100
    if re.search(rf"[0-9]{_GROUP_SEPARATOR}[0-9]", content):
        is_grouped = cells.str.fullmatch(_format_grouped_pattern(_GROUP_SEPARATOR, "[.,]"))
        cells = cells.mask(is_grouped, cells.str.replace(_GROUP_SEPARATOR, "", regex=True))
    # A cell with two marks, such as 1,234.5 or 1.234.567, shows which one groups thousands.
    if re.search(r"[.,][0-9]{3}[.,]", content):
        for separator, decimal in (",.", ".,"):
            is_grouped = cells.str.fullmatch(
                _format_grouped_pattern(f"[{separator}]", f"[{decimal}]")
            )
            if is_grouped.any() and is_grouped.equals(cells.str.contains(separator, regex=False)):
                return cells.mask(is_grouped, cells.str.replace(separator, "")), scale
    return cells, scale


def _format_grouped_pattern(separator: str, decimal: str) -> str:
    return rf"[+-]?[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+(?:{decimal}[0-9]+)?"


def parse_number_columns(
    table: pd.DataFrame, columns: Sequence[str], path: Path, *, allow_missing: bool = False
) -> np.ndarray:
    """Apply `parse_numbers` to `columns` and return an array of shape (n_rows, n_columns)."""
    with suppress(ValueError):
        if (
            len(columns) > _FAST_PARSE_COLUMN_THRESHOLD
            and np.isfinite(values := table[list(columns)].to_numpy(float)).all()
        ):
            return values
    return np.column_stack(
        [parse_numbers(table, n, path, allow_missing=allow_missing) for n in columns]
    )


def is_number(text: str) -> bool:
    return bool(re.fullmatch(_NUMBER, text.translate(ASCII_NUMERALS)))
