"""Read the release's grand averages of dipole groups and of source estimates.

The rows of its .npz arrays have no ids, so their shapes are checked against `stimuli.csv`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from numpy.lib import format as npy
from numpy.lib.npyio import NpzFile

from brainlike.core.errors import InputError
from brainlike.core.number_parsing import parse_numbers
from brainlike.core.user_tables import read_user_table
from brainlike.recordings.sources import SourceEstimates
from brainlike.recordings.template import MAX_GRADE, find_nearest_vertices, get_grid_vertices
from brainlike.recordings.time_courses import (
    compute_bin_centers,
    compute_bin_weights,
    contains_window,
)
from brainlike.release.settings import DIPOLE_GROUPS


def read_responses(path: Path, stimuli: pd.DataFrame, components: Sequence[str]) -> pd.DataFrame:
    """Return `id, condition, component, amplitude`, joined by id. Empty cells are dropped."""
    table = read_user_table(path, ["tif_file"], [DIPOLE_GROUPS[name] for name in components])
    _require_groups(path, list(table), components)
    if unmatched := sorted(set(table["tif_file"]) ^ set(stimuli["id"])):
        raise InputError(
            f"{path}: {len(unmatched)} stimuli are only here or only in stimuli.csv, such as "
            f"{unmatched[0]!r}. Both files must be of the same release."
        )
    parts = []
    for name in components:
        values = parse_numbers(table, DIPOLE_GROUPS[name], path, allow_missing=True)
        if not 0.01 < values.std() < 10:
            raise InputError(
                f"{path}: {DIPOLE_GROUPS[name]} has SD {values.std():.2g}: no z-scores."
            )
        amplitudes = stimuli["id"].map(values.groupby(table["tif_file"]).mean())
        part = stimuli[["id", "condition"]].assign(component=name, amplitude=amplitudes)
        parts.append(part.dropna().sort_values("id"))
    return pd.concat(parts, ignore_index=True)


def read_ceilings(path: Path, components: Sequence[str]) -> pd.DataFrame:
    """Return `component, ceiling`, with NaN where the release has no noise ceiling."""
    try:
        by_group = pd.read_csv(path, index_col=0)["ga_ceiling"].astype(float)
    except (KeyError, ValueError) as error:
        raise InputError(f"{path}: has no numeric column named ga_ceiling.") from error
    ceilings = [by_group.get(DIPOLE_GROUPS[name], np.nan) for name in components]
    return pd.DataFrame({"component": components, "ceiling": ceilings})


def read_stimulus_time_courses(
    path: Path, stimuli: pd.DataFrame, components: Sequence[str]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the times, and each component's array (n_stimuli, n_times) in nAm."""
    with open_npz(path) as archive:
        _require_groups(path, archive.files, components)
        times = archive["times"]
        courses = {name: 1e9 * archive[DIPOLE_GROUPS[name]] for name in components}
    for values in courses.values():
        check_shape(path, values.shape, stimuli=len(stimuli), times=len(times))
    return times, courses


def read_time_courses(path: Path, stimuli: pd.DataFrame, components: Sequence[str]) -> pd.DataFrame:
    """Return condition means as `component, condition, time, amplitude, unit`."""
    times, courses = read_stimulus_time_courses(path, stimuli, components)
    parts = []
    for name, values in courses.items():
        means = pd.DataFrame(values).groupby(stimuli["condition"].to_numpy()).mean()
        for condition, curve in means.iterrows():
            labels = {"component": name, "condition": condition, "time": times}
            parts.append(pd.DataFrame({**labels, "amplitude": curve, "unit": "nAm"}))
    return pd.concat(parts, ignore_index=True)


def _require_groups(path: Path, present: Sequence[str], components: Sequence[str]) -> None:
    if missing := [name for name in components if DIPOLE_GROUPS[name] not in present]:
        raise InputError(
            *(
                f"{path}: has no {DIPOLE_GROUPS[name]}. "
                f"To continue without it, set `{name}: null` under "
                "recordings.components."
                for name in missing
            )
        )


def read_sources(
    path: Path, ids: np.ndarray, grade: int, window: Sequence[float], step: float
) -> SourceEstimates:
    """Resample the release's source estimates to a grid (nearest neighbour) and to time bins.

    Parameters
    ----------
    path : Path
        The release's .npz file.
    ids : ndarray of shape (n_stimuli,)
        The stimulus ids in the release's order.
    grade : int
        The grade of the icosahedral grid.
    window : sequence of float
        Start and end, in seconds.
    step : float
        The bin width, in seconds.

    Returns
    -------
    Sources
        The estimates, sorted by id.
    """
    with open_npz(path) as archive:
        # The authors' code identifies these arrays by position, not by name.
        data_key, *names, _subject = archive.files
        left, right, times = (archive[name] for name in names)
        if max(left.max(), right.max()) >= len(get_grid_vertices(MAX_GRADE)):
            raise InputError(f"{path}: its sources are not on an ico grid of fsaverage.")
        if not contains_window(times, window):
            raise InputError(
                f"recordings.sources.window: keep it within the release's {times[0]:g} to "
                f"{times[-1]:g} s."
            )
        vertices, centers = get_grid_vertices(grade), compute_bin_centers(window, step)
        _, left_indices = find_nearest_vertices(left, vertices, "left")
        _, right_indices = find_nearest_vertices(right, vertices, "right")
        source_indices = np.concatenate([left_indices, len(left) + right_indices])
        weights = compute_bin_weights(times, centers, step)
        axes = {"stimuli": len(ids), "sources": len(left) + len(right), "times": len(times)}
        binned = [
            (estimate[source_indices] @ weights).astype(np.float32)
            for estimate in iter_rows(path, archive, data_key, **axes)
        ]
    order = np.argsort(ids)
    return SourceEstimates(
        ids[order], centers, vertices, vertices, np.array([binned[i] for i in order])
    )


@contextmanager
def open_npz(path: Path) -> Iterator[NpzFile]:
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            yield archive
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise InputError(f"{path}: is damaged, or not laid out as expected ({error}).") from error


def check_shape(path: Path, shape: tuple[int, ...], **axes: int) -> None:
    if shape != tuple(axes.values()):
        expected = " x ".join(f"{length} {name}" for name, length in axes.items())
        raise InputError(f"{path}: an array has the shape {shape}, not {expected}.")


def iter_rows(path: Path, archive: NpzFile, name: str, **axes: int) -> Iterator[np.ndarray]:
    """Yield the rows of an array in `archive`. A C-ordered array is streamed, not loaded."""
    assert archive.zip is not None
    with archive.zip.open(f"{name}.npy") as file:
        npy.read_magic(file)
        shape, fortran_order, dtype = npy.read_array_header_1_0(file)
        check_shape(path, shape, **axes)
        if fortran_order:
            yield from archive[name]
            return
        for _ in range(shape[0]):
            row = file.read(prod(shape[1:]) * dtype.itemsize)
            yield np.frombuffer(row, dtype).reshape(shape[1:])
