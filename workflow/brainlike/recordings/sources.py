"""Storage of source estimates on the fsaverage template."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

VERSION = 1
MAP_COLUMNS = ["component", "hemisphere", "vertex", "value"]


class SourceEstimates(NamedTuple):
    """Grand-average source estimates for each stimulus."""

    ids: np.ndarray
    times: np.ndarray
    left: np.ndarray
    """Vertex numbers on fsaverage. The left hemisphere's sources come first."""
    right: np.ndarray
    data: np.ndarray
    """Shape (n_stimuli, n_sources, n_times)."""


def save_sources(path: Path, sources: SourceEstimates) -> None:
    np.savez(path, version=VERSION, subject="fsaverage", **sources._asdict())


def load_sources(path: Path) -> SourceEstimates:
    with np.load(path) as archive:
        return SourceEstimates(*(archive[key] for key in SourceEstimates._fields))


def make_source_table(
    left: np.ndarray, right: np.ndarray, component: str, values: np.ndarray
) -> pd.DataFrame:
    """Return a source map as a table with `MAP_COLUMNS`, one row per source."""
    hemispheres = np.repeat(["left", "right"], [len(left), len(right)])
    columns = (component, hemispheres, np.concatenate([left, right]), values)
    return pd.DataFrame(dict(zip(MAP_COLUMNS, columns, strict=True)))


def save_participant_sources(path: Path, data: np.ndarray) -> None:
    """Save (n_stimuli, n_sources, n_times) with sources first, for reading in chunks.

    A missing stimulus is NaN.
    """
    np.save(path, np.ascontiguousarray(data.transpose(1, 2, 0), np.float16))


def load_participant_sources(directory: Path) -> dict[str, np.ndarray]:
    """Return memory maps of shape (n_sources, n_times, n_stimuli), by participant.

    Stimuli and times are those of the grand average.
    """
    return {path.stem: np.load(path, mmap_mode="r") for path in sorted(directory.glob("*.npy"))}
