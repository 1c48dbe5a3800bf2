"""The result of reading epochs, which is the same for every file format."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import mne
import numpy as np
import pandas as pd

from brainlike.core.mne_files import format_metadata_value


@dataclass(frozen=True)
class EpochSet:
    """Epochs, and the events at their time 0. An epoch may have several such events."""

    info: mne.Info
    times: np.ndarray
    """The file's own times, in seconds. MNE would round them to multiples of the sample period."""
    read_data: Callable[[np.ndarray], np.ndarray]
    """Maps epoch indices to an array of shape (n_indices, n_channels, n_times), in SI units."""
    events: pd.DataFrame
    """The result of `build_events`, with one row per event."""
    metadata: pd.DataFrame
    """Strings, with one row per event, indexed by row number in `metadata_path`."""
    metadata_path: Path
    is_event_list: bool = False
    """Whether `metadata` lists events of any kind, such as responses, and not only trials."""

    def select_events(self, rows: np.ndarray) -> Self:
        return replace(self, events=self.events.iloc[rows], metadata=self.metadata.iloc[rows])


def build_events(
    epoch_indices: np.ndarray, names: Any = "", codes: Any = "", is_marked: Any = False
) -> pd.DataFrame:
    """Return the columns `epoch, name, code, is_marked`. A name or code that is unknown is ""."""
    columns = {"epoch": epoch_indices, "name": names, "code": codes, "is_marked": is_marked}
    return pd.DataFrame(
        {key: np.broadcast_to(value, len(epoch_indices)) for key, value in columns.items()}
    )


def format_metadata(table: pd.DataFrame | None, row_count: int) -> pd.DataFrame:
    """Convert every cell to a string, and number the rows from 1."""
    table = pd.DataFrame(index=range(row_count)) if table is None else table
    cells = table.astype(object).map(format_metadata_value).astype(object)
    return cells.set_axis(pd.RangeIndex(1, row_count + 1))
