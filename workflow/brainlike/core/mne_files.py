"""Read errors and trial metadata of MNE files. MNE itself is imported on demand."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from brainlike.core.errors import InputError
from brainlike.core.files import find_matching_files


def is_epochs(path: Path | str) -> bool:
    return str(path).lower().endswith((".fif", ".fif.gz"))


@contextmanager
def wrap_mne_errors(path: Path) -> Iterator[None]:
    """Convert any exception of an MNE reader to an `InputError` that names `path`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path}: MNE cannot read it ({error}).") from None


def format_metadata_value(value: Any) -> str:
    if str(value) in ("None", "nan", "<NA>", "NaT") and not isinstance(value, str):
        return ""
    # One missing value converts an integer column to float.
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return unicodedata.normalize("NFC", str(value).strip())


def read_epochs_metadata(pattern: Path) -> Iterator[list[str]]:
    """Concatenate the metadata of MNE epochs files, with event names in the column `event`."""
    import mne
    import pandas as pd

    tables = []
    for path in find_matching_files(pattern) or [pattern]:
        with wrap_mne_errors(path):
            epochs = mne.read_epochs(path, preload=False, verbose="error")
        names = {code: name for name, code in epochs.event_id.items()}
        metadata = {} if epochs.metadata is None else epochs.metadata.to_dict("list")
        tables.append(
            pd.DataFrame({"event": [names[code] for code in epochs.events[:, 2]]} | metadata)
        )
    table = pd.concat(tables).astype(object)
    return iter([list(map(str, table)), *table.map(format_metadata_value).to_numpy().tolist()])
