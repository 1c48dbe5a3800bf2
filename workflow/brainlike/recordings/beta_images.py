"""Read and write NIfTI and GIFTI images as flat arrays. A vertex counts as a voxel.

nilearn's maskers load a whole series and resample silently, so images are read with nibabel.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np

from brainlike.core.errors import InputError
from brainlike.core.files import is_nifti
from brainlike.core.schema import Frozen
from brainlike.core.volumes import iter_volumes, open_volume, read_volume
from brainlike.recordings.participants import resolve_image_paths


class Grid(Frozen):
    """The voxels of a volume, in Fortran order, or the vertices of each hemisphere in turn."""

    shape: list[int]
    """The size of each axis, or the vertex count of each hemisphere."""
    affine: list[list[float]] | None = None
    hemispheres: list[str] | None = None

    @property
    def size(self) -> int:
        return sum(self.shape) if self.hemispheres else int(np.prod(self.shape))

    def describe_difference(self, other: Grid) -> str:
        """Return how this grid differs from `other`, or "" if it does not."""
        if (self.shape, self.hemispheres) != (other.shape, other.hemispheres):
            return f"{self._describe_shape()} against {other._describe_shape()}"
        if self.affine and other.affine and not np.allclose(self.affine, other.affine, atol=1e-3):
            return "the same shape, but another affine"
        return ""

    def _describe_shape(self) -> str:
        if not self.hemispheres:
            return f"{' x '.join(map(str, self.shape))} voxels"
        counts = zip(self.shape, self.hemispheres, strict=True)
        return " and ".join(f"{count:,} {name}" for count, name in counts) + " vertices"

    def split_hemispheres(self, values: np.ndarray) -> dict[str, np.ndarray]:
        parts = np.split(values, np.cumsum(self.shape)[:-1])
        return dict(zip(self.hemispheres or [], parts, strict=True))


class BetaImage(NamedTuple):
    path: Path
    grid: Grid
    volume_count: int
    iter_volumes: Callable[[], Iterator[np.ndarray]]


def open_betas(pattern: str, participant: str) -> BetaImage:
    """Open a participant's betas. Of a NIfTI image, only the header is read."""
    paths = resolve_image_paths(pattern, participant)
    path = next(iter(paths.values()))
    if is_nifti(path):
        image = open_volume(path, 4)
        grid = Grid(shape=list(image.shape[:3]), affine=image.affine.tolist())
        return BetaImage(
            path, grid, image.shape[3], lambda: (v.ravel("F") for v in iter_volumes(image))
        )
    grid, values, _ = _read_surfaces(paths)
    return BetaImage(path, grid, values.shape[1], lambda: iter(values.T))


def read_map(pattern: str, participant: str, betas: BetaImage) -> tuple[np.ndarray, dict[int, str]]:
    """Return a mask or atlas on the grid of `betas`, with 0 for NaN, and its own label names."""
    paths = resolve_image_paths(pattern, participant)
    path, names = next(iter(paths.values())), dict[int, str]()
    if is_nifti(path):
        image = open_volume(path, 3)
        grid = Grid(shape=list(image.shape), affine=image.affine.tolist())
        values = read_volume(image, path).reshape(-1, 1, order="F")
    else:
        grid, values, names = _read_surfaces(paths)
    if difference := grid.describe_difference(betas.grid):
        raise InputError(
            f"{path}: is on another grid than {betas.path} ({difference}). If both are in one "
            "space, resample it by nearest neighbour, as with nilearn.image.resample_to_img."
        )
    if values.shape[1] != 1:
        raise InputError(f"{path}: must hold one map, got {values.shape[1]}.")
    if not (values := np.nan_to_num(values[:, 0])).any():
        raise InputError(f"{path}: is zero at every voxel.")
    return values, names


def _read_surfaces(paths: dict[str, Path]) -> tuple[Grid, np.ndarray, dict[int, str]]:
    """Return the grid, values of shape (n_vertices, n_maps), and the names of the labels."""
    parts, names = [], dict[int, str]()
    for path in paths.values():
        image = load_gifti(path)
        if len({len(array.data) for array in image.darrays}) != 1:
            raise InputError(f"{path}: must hold data arrays with one value per vertex.")
        parts.append(np.column_stack([array.data for array in image.darrays]))
        names |= {label.key: getattr(label, "label", "") for label in image.labeltable.labels}
        if parts[-1].shape[1] != parts[0].shape[1]:
            raise InputError(
                f"{path}: has {parts[-1].shape[1]:,} maps, but the other hemisphere has "
                f"{parts[0].shape[1]:,}."
            )
    return Grid(shape=[*map(len, parts)], hemispheres=list(paths)), np.vstack(parts), names


def load_gifti(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    try:
        return nib.GiftiImage.from_filename(path)
    except Exception as error:  # the XML parser and the decoders share no exception type
        raise InputError(f"{path}: cannot be read as NIfTI or GIFTI ({error}).") from None


def read_mesh(path: Path, vertex_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the coordinates and the triangles of a GIFTI surface."""
    coordinates, triangles = load_gifti(path).agg_data(("pointset", "triangle"))
    if len(coordinates) != vertex_count or not len(triangles):
        raise InputError(f"{path}: must be a surface with the betas' {vertex_count:,} vertices.")
    return coordinates, triangles


def save_map(stem: Path, grid: Grid, values: np.ndarray) -> None:
    """Write `values`, of shape (grid.size,), as `<stem>.nii.gz` or as a GIFTI per hemisphere."""
    values = values.astype(np.float32)
    if grid.affine:
        image = nib.Nifti1Image(values.reshape(grid.shape, order="F"), np.array(grid.affine))
        image.to_filename(f"{stem}.nii.gz")
    for name, part in grid.split_hemispheres(values).items() if grid.hemispheres else []:
        metadata = nib.gifti.GiftiMetaData(AnatomicalStructurePrimary=f"Cortex{name.title()}")
        surface = nib.GiftiImage(meta=metadata, darrays=[nib.gifti.GiftiDataArray(part)])
        surface.to_filename(f"{stem}_{name}.func.gii")


def load_map(stem: Path, grid: Grid) -> np.ndarray:
    """Read the files that `save_map` wrote."""
    if grid.hemispheres:
        paths = {name: Path(f"{stem}_{name}.func.gii") for name in grid.hemispheres}
        return _read_surfaces(paths)[1][:, 0]
    path = Path(f"{stem}.nii.gz")
    return read_volume(open_volume(path, 3), path).ravel("F")
