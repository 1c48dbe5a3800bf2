"""Text rows of CSV, TSV and xlsx files, and escaping of cells that look like formulas."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from datetime import date, time, timedelta
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

from brainlike.core.errors import InputError
from brainlike.core.mne_files import (
    is_epochs,
    read_epochs_metadata,
)

MAX_BYTES = 500 * 2**20
MAX_SHEET_CELLS = 50_000_000
_MAX_SHEET_ROWS = 2**20  # the limit of Excel
UNREADABLE = "\0"  # prefix of a cell that holds an error message instead of its value
_UNEVALUATED_FORMULA = (
    f"{UNREADABLE}is a formula without a value. Open the file in Excel and save it."
)
_WORKBOOK_ERRORS = (KeyError, IndexError, OSError, SyntaxError, ValueError)
_SEPARATORS = ",;\t| "


def is_excel(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def open_layouts(path: Path) -> dict[str, Iterator[list[str]]]:
    """Return a row iterator for each sheet of a workbook, or each separator of a text file."""
    if is_epochs(path):
        return {"metadata": read_epochs_metadata(path)}
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    _check_size(path, path.stat().st_size)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: save it as .xlsx or as CSV UTF-8.")
    return _read_workbook(path) if is_excel(path) else _read_delimited(path)


def has_row_names(path: Path, first_cell: str) -> bool:
    """Detect the quoted row numbers that R's `write.table` writes without a column name."""
    with path.open("rb") as file:
        return first_cell.isdecimal() and f'\n"{first_cell}"'.encode() in file.read(2**16)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path}: the size is {size / 2**20:,.0f} MB; the limit is {MAX_BYTES // 2**20} MB."
        )


def _read_delimited(path: Path) -> dict[str, Iterator[list[str]]]:
    content = path.read_bytes()
    try:
        content.decode()
    except UnicodeDecodeError as error:
        row = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, row {row}: is not UTF-8 text. Save it as CSV UTF-8 or .xlsx."
        ) from None

    def iter_rows(separator: str) -> Iterator[list[str]]:
        is_literal = separator == "\t" and b'"' in content and _has_unescaped_quotes(content)
        row_count = 0
        try:
            for row in _parse_rows(content, separator, quoted=not is_literal):
                row_count += 1
                yield row
        except csv.Error as error:
            raise InputError(
                f"{path}, row {row_count + 1}: has a stray or unclosed quote ({error})."
            ) from None

    return {separator: iter_rows(separator) for separator in _SEPARATORS}


def _parse_rows(content: bytes, separator: str, *, quoted: bool) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig")
    return csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )


def _has_unescaped_quotes(content: bytes) -> bool:
    """Return whether a TSV file has a complete row on each line, but is invalid with quoting.

    Corpora are written this way: a quotation mark is part of the word, and is never escaped.
    """
    lines = [line for line in content.splitlines() if line.strip()]
    if b'"' in lines[0] or len({line.count(b"\t") for line in lines}) > 1 or b"\t" not in lines[0]:
        return False
    try:
        return any("\n" in "".join(row) for row in _parse_rows(content, "\t", quoted=True))
    except csv.Error:
        return True


def _read_workbook(path: Path) -> dict[str, Iterator[list[str]]]:
    import openpyxl

    layouts = {}
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(part.file_size for part in archive.infolist()))
            # Read-only mode streams rows. The other mode allocates every cell of a sheet's extent.
            load = partial(openpyxl.load_workbook, io.BytesIO(path.read_bytes()), read_only=True)
            formula_workbook = None
            for sheet in load(data_only=True).worksheets:
                xml = archive.read(sheet._worksheet_path)  # read-only mode omits merged ranges
                formula_sheet = None
                if re.search(rb"<(\w+:)?f[ >]", xml):
                    formula_workbook = formula_workbook or load()
                    formula_sheet = formula_workbook[sheet.title]
                merged = re.findall(rb"mergeCell\s+ref=.([A-Z]+\d+:[A-Z]+\d+)", xml)
                ranges = [openpyxl.utils.range_boundaries(name.decode()) for name in merged]
                layouts[sheet.title] = _iter_sheet_rows(path, sheet, formula_sheet, ranges)
    except (zipfile.BadZipFile, *_WORKBOOK_ERRORS) as error:
        raise InputError(f"{path}: cannot be read as an Excel workbook ({error}).") from None
    return layouts


def _iter_sheet_rows(
    path: Path, sheet: Any, formula_sheet: Any, merged_ranges: list[tuple[int, int, int, int]]
) -> Iterator[list[str]]:
    """Yield rows as displayed. A merged cell is repeated over its range, except in empty rows."""
    pending = sorted(merged_ranges, key=lambda bounds: -bounds[1])
    active: list[tuple[int, int, int, str]] = []  # first and last column, last row, text
    width = filled_row_count = 0
    for row_number, cells in enumerate(_iter_sheet_cells(path, sheet, formula_sheet), 1):
        while pending and pending[-1][1] <= row_number:
            left, _, right, bottom = pending.pop()
            if left in cells:
                active.append((left, right, bottom, cells[left]))
        if cells:
            active = [entry for entry in active if entry[2] >= row_number]
            for left, right, _, text in active:
                cells.update(dict.fromkeys(range(left, right + 1), text))
            width, filled_row_count = max(width, *cells), filled_row_count + 1
        if width * filled_row_count > MAX_SHEET_CELLS or row_number > _MAX_SHEET_ROWS:
            raise InputError(
                f"{path}, row {row_number}: the sheet {sheet.title!r} has over "
                f"{MAX_SHEET_CELLS:,} cells or {_MAX_SHEET_ROWS:,} rows. Save it as CSV UTF-8."
            )
        yield [cells.get(column, "") for column in range(1, max(cells) + 1)] if cells else []


def _iter_sheet_cells(path: Path, sheet: Any, formula_sheet: Any) -> Iterator[dict[int, str]]:
    """Yield the non-empty cells of each row, by column number."""
    for each in filter(None, (sheet, formula_sheet)):
        each.reset_dimensions()  # incorrect stored dimensions would hide rows
    formula_rows = formula_sheet.iter_rows() if formula_sheet else repeat(())
    try:
        for row, formula_row in zip(sheet.iter_rows(), formula_rows, strict=False):
            cells = {cell.column: _format_cell(cell) for cell in row if cell.value is not None}
            for cell, formula in zip(row, formula_row, strict=False):
                if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                    cells[formula.column] = _UNEVALUATED_FORMULA
            yield cells
    except _WORKBOOK_ERRORS as error:
        raise InputError(f"{path}: cannot be read as an Excel workbook ({error}).") from None


def _format_cell(cell: Any) -> str:
    """Apply the cell's number format, so that 7 in the format 000 gives the id 007."""
    value = cell.value
    if isinstance(value, date | time | timedelta):
        return (
            f"{UNREADABLE}was made a date or time ({value}). Format it as text and type it again."
        )
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value % 1 == 0:
        digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 1
        return f"{int(value):0{digits}}"
    return str(value)


_FORMULA = re.compile(r"'*[=+@-](?![\d.]*$)")


def escape_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
