"""Read NIfTI time series, masks and atlases."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from brainlike.core.errors import InputError
from brainlike.core.number_parsing import parse_numbers
from brainlike.core.user_tables import format_row_errors, read_user_table

_SECONDS_PER_UNIT = {"sec": 1, "msec": 1e-3}


def open_volume(path: Path | str, ndim: int) -> Any:
    """Open a time series (`ndim` 4) or a mask or atlas (`ndim` 3), without loading a series."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file.")
    with _wrap_read_errors(path):
        image: Any = nib.load(path)
        if not hasattr(image, "dataobj"):
            raise InputError(f"{path}: is no volume. Give a NIfTI image.")
        # With keep_file_open, a compressed file is decompressed once, not once per volume.
        image = nib.load(path, keep_file_open=True) if ndim == 4 else nib.squeeze_image(image)
        if len(shape := image.shape) != ndim:
            raise InputError(f"{path}: has the shape {shape}, but needs {ndim} dimensions.")
        if ndim == 4 and str(path).lower().endswith(".nii"):
            image.dataobj[-1, -1, -1, -1]  # raises if the file is truncated
    return image


def get_repetition_time(series: Any) -> float:
    """Return the header's repetition time in seconds, or 0 if its unit is unknown."""
    return float(series.header.get_zooms()[3]) * _SECONDS_PER_UNIT.get(
        series.header.get_xyzt_units()[1], 0
    )


def resample_to_grid(path: Path | str, series: Any) -> np.ndarray:
    """Read a mask or atlas, resampled by nearest neighbour to the grid of `series`."""
    image, shape = open_volume(path, 3), series.shape[:3]
    with _wrap_read_errors(path):
        if image.shape != shape or not np.allclose(image.affine, series.affine, atol=1e-3):
            from nilearn.image import resample_img  # slow to import

            image = resample_img(image, series.affine, shape, "nearest")
        return np.nan_to_num(image.get_fdata())


def read_mask(path: Path | str, series: Any) -> np.ndarray:
    """Return a boolean array on the grid of `series`, False where the image is 0 or NaN."""
    if not (mask := resample_to_grid(path, series) != 0).any():
        raise InputError(
            f"{path}: is zero at every voxel of {series.get_filename()}. Both must be in one space."
        )
    return mask


def read_series(series: Any, mask: np.ndarray, dtype: Any = np.float32) -> np.ndarray:
    """Return shape (n_scans, n_voxels). Volumes are read and masked one by one to save memory."""
    return np.array([volume[mask] for volume in iter_volumes(series)], dtype)


def iter_volumes(series: Any) -> Iterator[np.ndarray]:
    with _wrap_read_errors(series.get_filename()):
        yield from (series.dataobj[..., index] for index in range(series.shape[3]))


def read_volume(image: Any, path: Path | str) -> np.ndarray:
    with _wrap_read_errors(path):
        return image.get_fdata()


def read_labels(path: Path) -> dict[int, str]:
    """Read region names by index, from a table of `index` and `name` or from a .txt file."""
    if path.suffix.lower() == ".txt":
        names = _read_label_lines(path)
    else:
        table = read_user_table(path, ["index", "name"])
        indices = parse_numbers(table, "index", path).astype(int)
        names = dict(zip(indices, table["name"], strict=True))
    return {index: name for index, name in names.items() if index != 0}


def _read_label_lines(path: Path) -> dict[int, str]:
    lines = {
        row: cells
        for row, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1)
        if (cells := line.partition("#")[0].replace('"', "").split())
    }
    invalid = [row for row, cells in lines.items() if len(cells) < 2 or not cells[0].isdecimal()]
    if errors := [(row, "must start with a number and a name.") for row in invalid]:
        raise InputError(*format_row_errors(path, errors))
    # Strip trailing colours or codes, unless they are needed to distinguish two names.
    names = [cells[1:] for cells in lines.values()]
    while names and all(len(name) > 1 and name[-1].replace(".", "").isdecimal() for name in names):
        if len({tuple(name[:-1]) for name in names}) < len(set(map(tuple, names))):
            break
        names = [name[:-1] for name in names]
    return {
        int(cells[0]): " ".join(name) for cells, name in zip(lines.values(), names, strict=True)
    }


@contextmanager
def _wrap_read_errors(path: Path | str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, zlib.error, nib.filebasedimages.ImageFileError) as error:
        raise InputError(f"{path}: cannot be read as a NIfTI image ({error}).") from None
