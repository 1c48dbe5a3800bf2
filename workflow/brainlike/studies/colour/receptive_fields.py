"""Empirical receptive fields, and a layer's response to patches of that size."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from brainlike.networks.external import ExternalNetwork
from brainlike.studies.colour.activations import compute_feature_maps, stream_feature_maps
from brainlike.studies.colour.images import get_batch_size


@dataclass(frozen=True)
class FieldAxis:
    """The geometry of a layer's receptive fields along the rows or the columns of the image."""

    positions: Tensor
    """Feature map positions whose field is complete. The others include padding."""
    starts: Tensor
    """The index of the first pixel of each position's field."""
    size: int
    window: int
    """The side length of the blank image in which a patch is embedded, at offset `starts[0]`."""
    readout_positions: Tensor
    """For each of `positions`, the position whose field covers the embedded patch."""


@dataclass(frozen=True)
class ReceptiveField:
    layer: str
    rows: FieldAxis
    columns: FieldAxis

    def select_valid_positions(self, maps: Tensor) -> Tensor:
        """Crop maps (n_images, n_units, n_rows, n_columns) to positions with complete fields."""
        y, x = self.rows.positions, self.columns.positions
        return maps[:, :, int(y[0]) : int(y[-1]) + 1, int(x[0]) : int(x[-1]) + 1]

    def extract_patches(self, pixels: Tensor, image: Tensor, row: Tensor, column: Tensor) -> Tensor:
        """Return patches (n_patches, height, width, 3) of `pixels` (n_images, side, side, 3)."""
        y = self.rows.starts[row, None] + torch.arange(self.rows.size)
        x = self.columns.starts[column, None] + torch.arange(self.columns.size)
        return pixels[image[:, None, None], y[:, :, None], x[:, None, :]]

    def compute_patch_maps(self, network: ExternalNetwork, patches: Tensor) -> Tensor:
        """Return the layer's feature maps for `patches` (n_patches, 3, height, width)."""
        canvas = patches.new_zeros(len(patches), 3, self.rows.window, self.columns.window)
        y, x = int(self.rows.starts[0]), int(self.columns.starts[0])
        canvas[:, :, y : y + self.rows.size, x : x + self.columns.size] = patches
        return compute_feature_maps(network, canvas, self.layer)


def measure_receptive_fields(
    network: ExternalNetwork, layers: list[str], side: int
) -> list[ReceptiveField]:
    """Measure receptive fields by propagating a NaN pixel, which works for any architecture.

    Parameters
    ----------
    network : Outside
        Must be on the CPU, because GPU convolutions may propagate NaN beyond the field.
    layers : list of str
        Layer names.
    side : int
        Side length of the input images, in pixels.

    Returns
    -------
    list of ReceptiveField
        One per layer.
    """
    rows: dict[str, list[Tensor]] = {layer: [] for layer in layers}
    columns: dict[str, list[Tensor]] = {layer: [] for layer in layers}

    def record(layer: str, maps: Tensor) -> None:
        is_affected = maps.sum(1).isnan()
        rows[layer].append(is_affected.any(2))
        columns[layer].append(is_affected.any(1))

    for diagonal in torch.arange(side).split(get_batch_size(side, side)):
        images = torch.full((len(diagonal), 3, side, side), 0.5)
        images[torch.arange(len(diagonal)), :, diagonal, diagonal] = torch.nan
        stream_feature_maps(network, images, layers, record)
    fields = [
        ReceptiveField(name, _infer_axis(rows[name]), _infer_axis(columns[name])) for name in layers
    ]
    return [_select_smallest_window(network, field, side) for field in fields]


def _infer_axis(batches: list[Tensor]) -> FieldAxis:
    """Each of `batches` is (n_pixels, n_positions), and true where a pixel affects a position."""
    is_affected = torch.cat(batches)
    side, count = is_affected.shape
    starts = is_affected.int().argmax(0)
    sizes = side - is_affected.flip(0).int().argmax(0) - starts
    size = int(sizes.max())
    complete = (sizes == size).nonzero()[:, 0]
    if not is_affected.any(0).all() or (complete.diff() > 1).any():  # no regular grid, e.g. tokens
        all_positions = torch.arange(count)
        return _expand_to_image(FieldAxis(all_positions, starts, size, side, all_positions), side)
    starts = starts[complete]
    stride = max(1, int(starts[-1] - starts[0]) // max(1, len(starts) - 1))
    window = min(side, -(-(int(starts[0]) + size) // stride) * stride)
    readout_positions = complete if size == side else complete[:1].expand_as(complete)
    return FieldAxis(complete, starts, size, window, readout_positions)


def _expand_to_image(axis: FieldAxis, side: int) -> FieldAxis:
    return FieldAxis(axis.positions, torch.zeros_like(axis.positions), side, side, axis.positions)


def _select_smallest_window(
    network: ExternalNetwork, field: ReceptiveField, side: int
) -> ReceptiveField:
    """Try a minimal window, then an image-sized window, and fall back to uncropped images."""
    layer, rows, columns = field.layer, field.rows, field.columns
    full_window = ReceptiveField(layer, replace(rows, window=side), replace(columns, window=side))
    for candidate in (field, full_window):
        if _is_equivalent_to_full_image(network, candidate, side):
            return candidate
    return ReceptiveField(layer, _expand_to_image(rows, side), _expand_to_image(columns, side))


def _is_equivalent_to_full_image(
    network: ExternalNetwork, field: ReceptiveField, side: int
) -> bool:
    """Return whether isolated patches give the same activations as within the full image."""
    pixels = torch.rand(1, side, side, 3, generator=torch.Generator().manual_seed(0))
    maps = compute_feature_maps(network, pixels.permute(0, 3, 1, 2), field.layer)
    maps = field.select_valid_positions(maps)
    row, column = (torch.tensor([0, min(1, n - 1), n // 2, n - 1]) for n in maps.shape[2:])
    patches = field.extract_patches(pixels, torch.zeros_like(row), row, column).permute(0, 3, 1, 2)
    y, x = field.rows.readout_positions[row], field.columns.readout_positions[column]
    try:
        actual = field.compute_patch_maps(network, patches)[range(4), :, y, x]
        return torch.allclose(actual, maps[0, :, row, column].T, 0, 1e-4 * float(maps.abs().max()))
    except Exception:  # a custom network may raise any exception for a small input
        return False
