"""Read arrays from NumPy, MATLAB, NIfTI and table files, with samples first and no unpickling."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from brainlike.core.errors import InputError
from brainlike.core.files import is_nifti
from brainlike.core.volumes import get_repetition_time, open_volume, read_mask, read_series
from brainlike.studies.reconstruction.settings import (
    TABLE_SUFFIXES,
    ImageDecodingConfig,
    MovieDecodingConfig,
    split_source,
)

MAX_VALUES = 2**30


def open_array(source: str, *, samples_last: bool = False) -> np.ndarray:
    """Open the array `FILE` or `FILE:NAME`, with samples first. A `.npy` is memory-mapped."""
    path, name = split_source(source)
    with _translate_read_errors(path):
        values = _load_array(path, name)
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf" or values.size < 2:
        raise InputError(f"{source}: expected a numeric array with at least 2 values.")
    _check_size(source, values.shape)
    if values.size == max(values.shape):  # MATLAB stores a vector as a matrix
        return values.reshape(-1)
    return np.moveaxis(values, -1, 0) if samples_last else values


def read_array(source: str, *, samples_last: bool = False) -> np.ndarray:
    """Like `open_array`, but reject NaN and infinity."""
    values = open_array(source, samples_last=samples_last)
    missing = ~np.isfinite(values).reshape(len(values), -1).all(axis=1)
    reject_invalid_samples(source, missing, "is missing or infinite")
    return values


def reject_invalid_samples(source: str, invalid_mask: np.ndarray, reason: str) -> None:
    if invalid_mask.any():
        location = f"sample {invalid_mask.argmax() + 1:,} of {len(invalid_mask):,}"
        raise InputError(f"{source}: {location} {reason} ({invalid_mask.sum():,} in total).")


def count_scans(part: ImageDecodingConfig | MovieDecodingConfig) -> int:
    """Validate the shape of `part.responses` and return its length, without loading NIfTI data."""
    source = part.responses or ""
    if is_nifti(source):
        return _open_nifti(part)[0].shape[3]
    if part.mask:
        raise InputError(f"{source}: mask requires responses in a NIfTI file.")
    shape = open_array(source, samples_last=part.samples_last).shape
    if len(shape) != 2:
        raise InputError(f"{source}: expected shape (n_samples, n_voxels), got {shape}.")
    return shape[0]


def read_voxels(part: ImageDecodingConfig | MovieDecodingConfig) -> tuple[np.ndarray, list[str]]:
    """Return `part.responses` as (n_samples, n_voxels), and a notice if voxels were excluded."""
    source = part.responses or ""
    if is_nifti(source):
        values = read_series(*_open_nifti(part))
    else:
        values = np.array(open_array(source, samples_last=part.samples_last), np.float32)
    finite: Any = np.isfinite(values)
    reject_invalid_samples(source, ~finite.any(axis=1), "is missing in every voxel")
    is_complete = finite.all(axis=0)
    is_usable = is_complete & (values != values[0]).any(axis=0)
    if is_usable.sum() < 2:
        raise InputError(f"{source}: fewer than two voxels vary and have no missing value.")
    notice = (
        f"Left out of the {len(is_complete):,} voxels of `{source}`: "
        f"{(is_complete & ~is_usable).sum():,} that are constant and {(~is_complete).sum():,} "
        "with missing values."
    )
    return values[:, is_usable], [] if is_usable.all() else [notice]


def _open_nifti(part: ImageDecodingConfig | MovieDecodingConfig) -> tuple[Any, np.ndarray]:
    image = open_volume(source := part.responses or "", 4)
    header_seconds = get_repetition_time(image)
    if (
        isinstance(part, MovieDecodingConfig)
        and header_seconds
        and not np.isclose(header_seconds, part.scan_seconds, rtol=1e-3)
    ):
        raise InputError(
            f"{source}: has a scan every {header_seconds:g} s, but scan_seconds is "
            f"{part.scan_seconds:g}. Correct one of them."
        )
    mask = read_mask(part.mask, image) if part.mask else np.ones(image.shape[:3], bool)
    _check_size(source, (image.shape[3], int(mask.sum())))
    return image, mask


def _load_array(path: Path, name: str | None) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return np.load(path, mmap_mode="r")
    if suffix == ".npz":
        with np.load(path) as stored:
            return stored[_select_variable(path, name, stored.files)]
    if suffix == ".mat":
        from scipy.io import loadmat, matlab, whosmat

        with _translate_read_errors(path, matlab.MatReadError, IndexError):
            if matlab.matfile_version(str(path))[0] == 2:
                raise InputError(
                    f"{path}: MATLAB version 7.3 files are not supported. Save it with -v7."
                )
            shapes = {variable: shape for variable, shape, _ in whosmat(str(path))}
            name = _select_variable(path, name, shapes)
            _check_size(str(path), shapes[name])
            return loadmat(str(path), variable_names=[name])[name]
    if suffix in TABLE_SUFFIXES:
        from brainlike.core.number_parsing import parse_numbers
        from brainlike.core.user_tables import read_user_table

        if not name:
            raise InputError(f"{path}: a table needs a column name, as in {path}:COLUMN.")
        table = read_user_table(path, [name])
        return parse_numbers(table, name, path).to_numpy()
    raise InputError(
        f"{path}: expected a .npy, .npz or .mat file, or a table ({', '.join(TABLE_SUFFIXES)})."
    )


def _select_variable(path: Path, name: str | None, stored: Iterable[str]) -> str:
    names = list(stored)
    if name is None and len(names) == 1:
        return names[0]
    if name is None or name not in names:
        raise InputError(f"{path}: write {path}:NAME, with one of {', '.join(names)}.")
    return name


def _check_size(source: str, shape: tuple[int, ...]) -> None:
    if np.prod(shape, dtype=float) > MAX_VALUES:
        raise InputError(f"{source}: the shape {shape} exceeds the limit of {MAX_VALUES:,} values.")


@contextmanager
def _translate_read_errors(path: Path, *extra_error_types: type[Exception]) -> Iterator[None]:
    error_types = (OSError, ValueError, EOFError, BadZipFile, zlib.error, *extra_error_types)
    try:
        yield
    except error_types as error:  # type: ignore[misc]
        reason = "It contains pickled objects" if "pickle" in str(error) else error
        raise InputError(f"{path}: cannot be read. {reason}.") from error
