"""The workflow's TSV files. Strings such as `007`, `NA` and `null` round-trip unchanged."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import pandas as pd

from brainlike.core.spreadsheets import escape_formula, unescape_formula

TEXT_COLUMNS = (
    "id",
    "text",
    "word",
    "answer",
    "condition",
    "first",
    "second",
    "participant",
    "component",
    "contrast",
    "region",
    "layer",
    "model",
    "dataset",
    "method",
    "metric",
    "item",
    "other",
    "chosen",
    "channel",
)


def read_table(path: Path) -> pd.DataFrame:
    """Read a table that `write_table` wrote. Only an empty cell is missing."""
    text = dict.fromkeys(TEXT_COLUMNS, str)
    table = pd.read_csv(path, sep="\t", dtype=text, keep_default_na=False, na_values=[""])
    return _map_strings(table, unescape_formula)


Table = Annotated[pd.DataFrame, read_table]  # annotation for a step input


def write_table(table: pd.DataFrame, path: Path) -> None:
    _map_strings(table, escape_formula).to_csv(
        path, sep="\t", index=False, float_format="%.8g", lineterminator="\n"
    )


def _map_strings(table: pd.DataFrame, convert: Callable[[str], str]) -> pd.DataFrame:
    for name in table.columns[[dtype.kind == "O" for dtype in table.dtypes]]:
        texts = (cell for cell in table[name].unique() if isinstance(cell, str))
        if changes := {text: converted for text in texts if (converted := convert(text)) != text}:
            table = table.assign(**{name: table[name].replace(changes)})
    return table
