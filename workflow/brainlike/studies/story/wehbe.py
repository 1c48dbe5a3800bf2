"""Read the MATLAB files of Wehbe et al. (2014), with words, times, voxels and regions."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from brainlike.core.errors import InputError
from brainlike.studies.story.alignment import ScanTiming
from brainlike.studies.story.text import clean_word_table

VOXEL_SIZE_MM = 3.0
_READ_ERRORS = (LookupError, TypeError, ValueError, OSError, NotImplementedError, zlib.error)


@contextmanager
def _load_variable(path: Path, name: str) -> Iterator[Any]:
    """Yield a MATLAB variable, and convert errors in reading or using it to InputError."""
    try:
        yield loadmat(path, variable_names=[name], simplify_cells=True)[name]
    except (*_READ_ERRORS, MatReadError) as error:
        raise InputError(
            f"{path}: `{name}` is missing or does not have the structure of Wehbe et al. "
            f"({type(error).__name__}: {error})."
        ) from None


def read_words(path: Path) -> tuple[pd.DataFrame, list[str]]:
    with _load_variable(path, "words") as words:
        rows = [
            ("".join(np.ravel(w["text"])), float(w["start"]), float(w["length"])) for w in words
        ]
    table = pd.DataFrame(rows, range(1, len(rows) + 1), ["word", "onset", "offset"])
    return clean_word_table(table.assign(offset=table["onset"] + table["offset"]), path)


def read_timing(path: Path) -> ScanTiming:
    with _load_variable(path, "time") as time:
        timing = ScanTiming(time[:, 0].astype(float), time[:, 1].astype(int))
        shapes = {name: shape for name, shape, _ in whosmat(path)}
    scan_count, voxel_count = shapes.get("data", (0, 0))[:2]
    if scan_count != len(time):
        raise InputError(f"{path}: `data` has {scan_count:,} scans, but `time` has {len(time):,}.")
    if not (np.diff(timing.times) > 0).all():
        raise InputError(f"{path}: the seconds in `time` must be strictly increasing.")
    regions, coordinates = _read_meta(path)
    if not voxel_count == len(regions) == len(coordinates):
        raise InputError(
            f"{path}: `data` has {voxel_count:,} voxels, but `meta` has {len(regions):,} region "
            f"labels and {len(coordinates):,} coordinates."
        )
    return timing


def read_voxels(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the data (n_scans, n_voxels), and each voxel's region and zero-based coordinates."""
    with _load_variable(path, "data") as data:
        values = data.astype(np.float32)
    return values, *_read_meta(path)


def _read_meta(path: Path) -> tuple[np.ndarray, np.ndarray]:
    with _load_variable(path, "meta") as meta:
        names = np.array(["", *(str(name).strip() for name in np.ravel(meta["ROInumToName"]))])
        coordinates = meta["colToCoord"].astype(int)
        return names[meta["colToROInum"].astype(int)], coordinates - coordinates.min(axis=0)
