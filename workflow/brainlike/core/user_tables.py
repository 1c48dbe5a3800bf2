"""Read and validate user-supplied tables. Each error message names the file and the row."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.mne_files import is_epochs
from brainlike.core.spreadsheets import UNREADABLE, has_row_names, is_excel, open_layouts

_MAX_HEADER_ROW = 50
_MAX_REPORTED_ROWS = 20
_PLAIN_TEXT = re.compile(r"[A-Za-z0-9_.,+-]*")
_INVALID_TEXT = r"[\x00-\x08\x0e-\x1f]|#(?:NAME\?|REF!|VALUE!)"


def read_user_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), *, all_columns: bool = False
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file, or the metadata of MNE epochs, as stripped strings.

    Parameters
    ----------
    path : Path
        The file. Its separator or sheet, and its header row, are detected.
    required, optional : sequence of str
        Column names, matched regardless of letter case, spaces and underscores. Optional columns
        that the file lacks are omitted.
    all_columns : bool
        Whether to append all other named columns.

    Returns
    -------
    DataFrame of shape (n_rows, n_columns)
        Indexed by row number in the file, with the requested column names. An empty cell is "".
    """
    excel = is_excel(path) or is_epochs(path)
    layout, header, header_row, rows = _find_header(path, required)

    keys = [_normalize_name(name) for name in header]
    counts = Counter(keys)
    column_indices = {
        name: keys.index(_normalize_name(name))
        for name in (*required, *optional)
        if _normalize_name(name) in keys
    }
    if all_columns:
        used_indices = set(column_indices.values())
        column_indices |= {
            _clean_cell(n): i for i, n in enumerate(header) if n.strip() and i not in used_indices
        }
    errors = [
        f"{path}, row {header_row}: two columns are called {name!r}. Rename one."
        for name in column_indices
        if counts[_normalize_name(name)] > 1
    ]
    named_count = max(i for i, key in enumerate(keys) if key) + 1
    clean = lru_cache(2**16)(_clean_cell)  # also deduplicates repeated strings in memory
    row_numbers, lengths, overflows, is_plain = [], [], [], []
    unnamed_rows = []
    # Unnamed columns before the first name are the row index that pandas and R write.
    first_named = next(index for index, key in enumerate(keys) if key)
    unnamed_indices = [index for index in range(first_named, named_count) if not keys[index]]
    cells: list[str] = []
    row_names = None
    for row_number, row in enumerate(rows, header_row + 1):
        if row == header or not (text := "".join(row)).strip():
            continue
        if row_names is None:
            row_names = not excel and len(row) == len(header) + 1 and has_row_names(path, row[0])
        row = row[row_names:]
        row_numbers.append(row_number)
        # Under a header with a trailing separator, a row's trailing separator adds no cell.
        lengths.append(len(row) - (len(row) == named_count < len(header) and not row[-1]))
        overflows.append(len(row) > len(header) and bool("".join(row[named_count:]).strip()))
        if (
            all_columns
            and "".join(
                [*row[named_count:], *(row[i] for i in unnamed_indices if i < len(row))]
            ).strip()
        ):
            unnamed_rows.append(row_number)
        row += [""] * (named_count - len(row))
        selected = map(row.__getitem__, column_indices.values())
        # Most rows of a wide table are plain numbers, which need no work per cell.
        is_plain.append(all_columns and bool(_PLAIN_TEXT.fullmatch(text)))
        cells += selected if is_plain[-1] else map(clean, selected)
    if unnamed_rows and (excel or not any(overflows)):
        errors.append(f"{path}, row {unnamed_rows[0]}: has a cell in a column without a name.")
    if not row_numbers:
        errors.append(f"{path}: has no rows under its header.")
    table = pd.DataFrame(
        np.array(cells, dtype=object).reshape(-1, len(column_indices)),
        index=pd.Index(row_numbers, name="row"),
        columns=list(column_indices),
        dtype=object,
    )
    if row_numbers and not excel:
        shifted = _find_misaligned_rows(
            row_numbers, lengths, overflows, len(header), named_count, layout
        )
        errors += format_row_errors(path, shifted)
    for _, column in table[~np.array(is_plain, bool)].items():
        errors += format_row_errors(path, _find_invalid_cells(column))
    if errors:
        raise InputError(*errors)
    table.attrs["separator"] = None if excel else layout
    return table


def read_column_names(path: Path, required: Sequence[str]) -> list[str]:
    return [_clean_cell(name) for name in _find_header(path, required)[1] if name.strip()]


def _find_invalid_cells(cells: pd.Series) -> Iterator[tuple[Any, str]]:
    content = " ".join(cells.unique())
    if "\n" not in content and not re.search(_INVALID_TEXT, content):
        return
    for row, cell in cells.items():
        if cell.startswith(UNREADABLE):
            yield row, f"{cells.name} {cell[1:]}"
        elif "\n" in cell:
            hint = "Remove the line break or the stray quote."
            yield row, f"{cells.name} runs over several lines. {hint}"
        elif re.search(_INVALID_TEXT, cell):
            yield row, f"{cells.name} {cell!r} is a spreadsheet error or has a control character."


def _find_misaligned_rows(
    row_numbers: list[int],
    lengths: list[int],
    overflows: list[bool],
    column_count: int,
    min_length: int,
    separator: str,
) -> Iterator[tuple[int, str]]:
    """Yield errors for rows with misaligned cells. A trailing separator on all rows is valid."""
    max_length = max(column_count, Counter(lengths).most_common(1)[0][0])
    for row_number, length, overflow in zip(row_numbers, lengths, overflows, strict=True):
        counts = f"{length} cells under {column_count} column names."
        if overflow or length > max_length:
            yield (
                row_number,
                f"{counts} Quote any cell that contains {separator!r}; in R, write with "
                "row.names=FALSE.",
            )
        elif length < min_length:
            yield row_number, f'{counts} Write every cell, with NA or "" for an empty one.'


def join_id_columns(table: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """Join `columns` with underscores, as in `zebra_zetel`. The id is empty if any part is."""
    ids = _restore_integers(table[columns[0]])
    for column in columns[1:]:
        ids = ids + "_" + _restore_integers(table[column])
    return ids.where((table[list(columns)] != "").all(axis=1), "")


def _restore_integers(cells: pd.Series) -> pd.Series:
    """Remove ".0" if every id has it, as pandas writes a column of integers with empty cells."""
    if all(re.fullmatch(r"([0-9]+\.0)?", cell) for cell in cells):
        return cells.str.removesuffix(".0")
    return cells


def format_row_errors(path: Path, row_errors: Iterable[tuple[Any, str]]) -> list[str]:
    """Format (row number, message) pairs. Those after `_MAX_REPORTED_ROWS` are only counted."""
    remaining = iter(row_errors)
    errors = [
        f"{path}, row {row}: {message}" for row, message in islice(remaining, _MAX_REPORTED_ROWS)
    ]
    if omitted_count := sum(1 for _ in remaining):
        errors.append(f"{path}: and {omitted_count:,} more rows with errors.")
    return errors


def _clean_cell(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip("\ufeff\u200b").strip())


def _normalize_name(name: str) -> str:
    name = _clean_cell(name).casefold()
    return re.sub(r"[\s_]+|(?<=[^\W\d_]{2})-|-(?!\d)", "", name)  # keep a minus sign


def _find_header(
    path: Path, required: Sequence[str]
) -> tuple[str, list[str], int, Iterator[list[str]]]:
    """Return the matching separator or sheet, its header, that row's number and the other rows."""
    layouts = open_layouts(path)
    required_keys = {_normalize_name(name) for name in required}
    matches, parse_errors = [], []
    closest: tuple[int, int, list[str]] = (0, 0, [])
    for layout, rows in layouts.items():
        try:
            for number, row in enumerate(islice(rows, _MAX_HEADER_ROW), start=1):
                names = [name for name in row if name.strip()]
                match_count = len(required_keys.intersection(map(_normalize_name, names)))
                if match_count == len(required_keys):
                    matches.append((layout, row, number, rows))
                    break
                if (match_count, min(len(names), 2)) > closest[:2]:
                    closest = (match_count, min(len(names), 2), names)
        except InputError as error:  # a wrong separator can cause quoting errors
            parse_errors.append(error)
    if is_excel(path) and len(matches) > 1:
        sheets = ", ".join(repr(layout) for layout, *_ in matches)
        raise InputError(f"{path}: the sheets {sheets} all have these columns. Keep one of them.")
    if matches:
        # A title row may contain the column names too, but usually separated by spaces.
        return max(matches, key=lambda entry: (entry[0] != " ", len(entry[1])))
    if len(parse_errors) == len(layouts):
        raise parse_errors[0]
    names = closest[2]
    missing = [
        name for name in required if _normalize_name(name) not in map(_normalize_name, names)
    ]
    raise InputError(
        f"{path}: no column called {' or '.join(map(repr, missing))}. It has "
        f"{', '.join(repr(name[:40]) for name in names[:30]) or 'no header'}. Rename the "
        "columns, or give their names under `columns` in the config."
    )
