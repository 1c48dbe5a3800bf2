"""Read a participant's scans: region time courses, a NIfTI series or one of Wehbe's files."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.number_parsing import parse_numbers
from brainlike.core.outliers import detect_outliers, format_outlier_errors
from brainlike.core.user_tables import read_user_table
from brainlike.core.volumes import (
    get_repetition_time,
    open_volume,
    read_labels,
    read_mask,
    read_series,
    resample_to_grid,
)
from brainlike.studies.story import wehbe
from brainlike.studies.story.alignment import ScanTiming
from brainlike.studies.story.settings import StorySource, get_scan_format

MAX_VALUES = 2 * 10**9  # in one NIfTI series


@dataclass(frozen=True)
class VoxelGrid:
    voxels: np.ndarray
    """Voxel indices, of shape (n_targets, 3)."""
    shape: tuple[int, ...]
    affine: np.ndarray

    def to_image(self, values: np.ndarray) -> nib.Nifti1Image:
        volume = np.zeros(self.shape, np.float32)
        volume[tuple(self.voxels.T)] = values
        return nib.Nifti1Image(volume, self.affine)


@dataclass(frozen=True)
class ParticipantScans:
    values: np.ndarray
    """Shape (n_scans, n_targets). A target is a voxel or a region."""
    regions: np.ndarray
    """The name of each target's region; "" if it is in none."""
    grid: VoxelGrid | None = None

    def select(self, scan_mask: np.ndarray, target_mask: np.ndarray) -> ParticipantScans:
        grid = self.grid and replace(self.grid, voxels=self.grid.voxels[target_mask])
        values = self.values[np.ix_(scan_mask, target_mask)]
        return ParticipantScans(values, self.regions[target_mask], grid)


def read_timing(path: Path, source: StorySource) -> ScanTiming:
    """Read the scan times and runs, without loading voxel data."""
    repetition_time = source.repetition_time
    if get_scan_format(path) == "wehbe":
        return wehbe.read_timing(path)
    if get_scan_format(path) == "nifti":
        image = open_volume(path, 4)
        scan_count, repetition_time = image.shape[3], repetition_time or get_repetition_time(image)
        if np.prod(image.shape, dtype=float) > MAX_VALUES:
            raise InputError(
                f"{path}: its shape {image.shape} exceeds {MAX_VALUES:,} values. Crop it."
            )
    else:
        scan_count = len(_read_regions(path, source.regions))
    if not repetition_time or not 0 < repetition_time <= 30:
        raise InputError(
            f"{path}: the TR must be in (0, 30] s, got {repetition_time}. "
            "Set story.repetition_time."
        )
    times = source.first_scan + repetition_time * np.arange(scan_count)
    return ScanTiming(times, np.zeros(scan_count, int))


def read_scans(path: Path, source: StorySource) -> ParticipantScans:
    """Read one participant's time series, restricted to the mask or atlas of `source`."""
    if get_scan_format(path) == "regions":
        return ParticipantScans(_read_regions(path, source.regions), np.array(source.regions))
    if get_scan_format(path) == "wehbe":
        values, regions, voxels = wehbe.read_voxels(path)
        affine = np.diag([*[wehbe.VOXEL_SIZE_MM] * 3, 1.0])
        grid = VoxelGrid(voxels, tuple(voxels.max(axis=0) + 1), affine)
        return ParticipantScans(values, regions, grid)
    image = open_volume(path, 4)
    voxel_mask, labels, names = np.ones(image.shape[:3], bool), np.zeros(image.shape[:3], int), {}
    if source.atlas and source.atlas_labels:
        labels = resample_to_grid(source.atlas, image).round().astype(int)
        names = read_labels(source.atlas_labels)
        voxel_mask = np.isin(labels, list(names))
    if source.mask:
        voxel_mask = read_mask(source.mask, image)
    if not voxel_mask.any():
        raise InputError(
            f"{path}: no voxel lies in {source.atlas}. Both must be in the "
            "same space; the AAL atlas is in MNI space."
        )
    regions = np.array([names.get(label, "") for label in labels[voxel_mask]])
    grid = VoxelGrid(np.argwhere(voxel_mask), voxel_mask.shape, image.affine)
    return ParticipantScans(read_series(image, voxel_mask), regions, grid)


def _read_regions(path: Path, regions: list[str]) -> np.ndarray:
    table = _read_region_table(path, regions)
    errors = []
    for name in regions:
        errors += format_outlier_errors(path, name, table[name][detect_outliers(table[name])])
    if errors:
        raise InputError(*errors)
    return table.to_numpy()


def _read_region_table(path: Path, regions: list[str]) -> pd.DataFrame:
    """Return the region time courses, indexed by row number in the file."""
    if path.suffix.lower() not in (".txt", ".1d"):
        table = read_user_table(path, regions)
        return pd.DataFrame({n: parse_numbers(table, n, path) for n in regions}, table.index)
    try:
        with warnings.catch_warnings(action="ignore"):  # on an empty file, rejected below
            values = np.loadtxt(path, ndmin=2, encoding="utf-8-sig")
    except ValueError as error:
        raise InputError(f"{path}: must contain only numeric columns: {error}") from None
    if values.shape[1] != len(regions) or not len(values):
        raise InputError(
            f"{path}: has {len(values)} rows of {values.shape[1]} columns, but story.regions "
            f"names {len(regions)}."
        )
    return pd.DataFrame(values, range(1, len(values) + 1), regions)
