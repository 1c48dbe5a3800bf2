"""Open a NumPy array or a masked NIfTI as an (n_samples, n_features) matrix, read lazily."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import ceil, prod, sqrt
from pathlib import Path

import numpy as np

from brainlike.core.errors import InputError
from brainlike.core.files import is_nifti
from brainlike.core.volumes import open_volume, read_mask, read_series

MAX_FEATURES = 250_000
MAX_VALUES = 250_000_000


@dataclass(frozen=True)
class LazyMatrix:
    sample_count: int
    layout: np.ndarray
    read: Callable[[], np.ndarray]


def open_matrix(files: Mapping[str, str]) -> LazyMatrix:
    path, mask = files["samples"], files.get("mask")
    if is_nifti(path):
        if not mask:
            raise InputError(f"{path}: `mask` is required for NIfTI samples.")
        return _open_nifti(path, mask)
    if not path.lower().endswith(".npy"):
        raise InputError(f"{path}: samples must be a .npy, .nii or .nii.gz file.")
    if mask:
        raise InputError(f"{path}: `mask` is only for NIfTI. Remove it.")
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        cause = f"cannot be read as numbers ({error})" if Path(path).is_file() else "no such file"
        raise InputError(f"{path}: {cause}.") from error
    if array.ndim < 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"{path}: must be numeric with 2 or more axes, got {array.dtype} {array.shape}."
        )
    sample_count, feature_count = len(array), prod(array.shape[1:])
    _check_size(path, sample_count, feature_count)
    # Samples that are not images are plotted wrapped into a square.
    shape = array.shape[1:] if array.ndim == 3 else (ceil(sqrt(feature_count)),) * 2
    feature_indices = np.arange(prod(shape)).reshape(shape)
    layout = np.where(feature_indices < feature_count, feature_indices, -1)
    return LazyMatrix(sample_count, layout, lambda: np.array(array, float).reshape(len(array), -1))


def _open_nifti(path: str, mask_path: str) -> LazyMatrix:
    image = open_volume(path, 4)
    voxel_mask = read_mask(mask_path, image)
    sample_count, feature_count = image.shape[3], int(voxel_mask.sum())
    _check_size(f"{path} under {mask_path}", sample_count, feature_count)

    feature_indices = np.full(voxel_mask.shape, -1)
    feature_indices[voxel_mask] = np.arange(feature_count)
    largest_slice = np.rot90(feature_indices[:, :, voxel_mask.sum(axis=(0, 1)).argmax()])
    rows, columns = np.nonzero(largest_slice >= 0)
    layout = largest_slice[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    return LazyMatrix(sample_count, layout, lambda: read_series(image, voxel_mask, float))


def _check_size(name: str, sample_count: int, feature_count: int) -> None:
    if not 3 <= feature_count <= MAX_FEATURES or sample_count * feature_count > MAX_VALUES:
        raise InputError(
            f"{name}: has {sample_count:,} samples of {feature_count:,} features. There must be "
            f"3 to {MAX_FEATURES:,} features, and at most {MAX_VALUES:,} values."
        )
