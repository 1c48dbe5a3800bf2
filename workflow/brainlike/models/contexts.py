"""Read a language model's contexts from the stimulus table. Planning imports this module."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.number_parsing import parse_numbers
from brainlike.core.user_tables import format_row_errors
from brainlike.predictors.settings import Predictor
from brainlike.predictors.values import read_stimulus_columns
from brainlike.stimuli.settings import StimulusTable


class Contexts(NamedTuple):
    order: np.ndarray
    """The indices of the stimuli in reading order. The other fields are in that order."""
    texts: list[str] | None = None
    groups: list[str] | None = None


def read_contexts(
    predictor: Predictor, source: StimulusTable | None, ids: Collection[str]
) -> Contexts:
    """Return the context or the group of each of `ids`, as `predictor` specifies."""
    context, group, position = (
        predictor.context,
        predictor.context_group,
        predictor.context_position,
    )
    columns = list(dict.fromkeys(filter(None, [context, group, position])))
    if not columns:
        return Contexts(np.arange(len(ids)))
    cells = read_stimulus_columns(source, ids, columns)
    if not group:
        return Contexts(np.arange(len(ids)), texts=cells[context].tolist())
    assert source
    positions = parse_numbers(cells, position, source.path) if position else cells.index
    table = pd.DataFrame({"group": cells[group], "position": positions})
    row_errors = [(row, f"{group} is empty.") for row in table.index[table["group"] == ""]]
    table_in_file_order = table.sort_index()
    row_errors += [
        (row, f"{position} {cells.at[row, position]} is repeated in {group} {label!r}.")
        for row, label in table_in_file_order["group"][table_in_file_order.duplicated()].items()
    ]
    if row_errors:
        raise InputError(*format_row_errors(source.path, sorted(row_errors)))
    order = np.argsort(table["position"].to_numpy(), kind="stable")
    return Contexts(order, groups=table["group"].iloc[order].tolist())
