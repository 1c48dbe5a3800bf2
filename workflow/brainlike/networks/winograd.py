"""3 x 3 convolution with up to a quarter of the multiplications (Lavin & Gray 2016).

PyTorch's CPU backend has only the direct algorithm, which is compute-bound in float32. Winograd's
algorithm transforms overlapping tiles so that the convolution becomes one matrix product per
position in the tile. The result equals the direct one to about 1e-6 of its largest value.
"""

from functools import cache, lru_cache
from math import ceil

import numpy as np
import torch
from numpy.polynomial.polynomial import polyvander
from torch import Tensor
from torch.nn import functional as F

# Interpolation points with a low rounding error. The last is at infinity.
_POINTS = (0, 1, -1, 0.5, -2)
_TILE_SIZES = (2, 3, 4)


def convolve_winograd(x: Tensor, weight: Tensor) -> Tensor:
    """Return `conv2d(x, weight, padding=1)` in channels-last format, for 3 x 3 kernels."""
    batch_size, channels, height, width = x.shape
    tile_shape = _select_tile_size(height), _select_tile_size(width)
    input_transform, kernel_transform, output_transform = _make_transforms(*tile_shape)
    input_indices, output_indices = _make_indices(batch_size, height, width, *tile_shape)
    point_count = len(input_transform)

    pixels = F.pad(x.movedim(1, -1).flatten(0, 2), (0, 0, 0, 1))  # the last row is the zero padding
    tiles = input_transform @ pixels.index_select(0, input_indices).view(point_count, -1)
    kernels = kernel_transform @ weight.permute(2, 3, 0, 1).reshape(9, -1)
    products = tiles.view(point_count, -1, channels) @ kernels.view(point_count, -1, channels).mT
    pixels = (output_transform @ products.flatten(1)).view(-1, len(weight))
    return pixels.index_select(0, output_indices).view(batch_size, height, width, -1).movedim(-1, 1)


def _select_tile_size(length: int) -> int:
    """Return the number of outputs per tile that needs the fewest multiplications."""
    return min(_TILE_SIZES, key=lambda size: ceil(length / size) * (size + 2))


@cache
def _make_transforms(tile_height: int, tile_width: int) -> list[Tensor]:
    """Return the input, kernel and output transforms of a flattened tile."""
    pairs = zip(_make_axis_transforms(tile_height), _make_axis_transforms(tile_width), strict=True)
    return [torch.tensor(np.kron(*pair), dtype=torch.float32) for pair in pairs]


def _make_axis_transforms(tile_size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Transpose Toom-Cook multiplication: evaluate two polynomials, and interpolate the product."""

    def make_evaluation(length: int) -> np.ndarray:
        return np.vstack([polyvander(_POINTS[: tile_size + 1], length - 1), np.eye(length)[-1]])

    interpolation = np.linalg.inv(make_evaluation(tile_size + 2))
    return interpolation.T, make_evaluation(3), make_evaluation(tile_size).T


@lru_cache(maxsize=16)
def _make_indices(
    batch_size: int, height: int, width: int, tile_height: int, tile_width: int
) -> tuple[Tensor, Tensor]:
    """Return the pixel of each (position, tile) of the input, and the reverse for the output."""
    pixel_count = batch_size * height * width
    padding = 1, 1 + -width % tile_width, 1, 1 + -height % tile_height
    grid = F.pad(torch.arange(pixel_count).view(-1, height, width), padding, value=pixel_count)
    tiles = grid.unfold(1, tile_height + 2, tile_height).unfold(2, tile_width + 2, tile_width)
    tiles = tiles.permute(3, 4, 0, 1, 2)
    return tiles.flatten(), tiles[1:-1, 1:-1].flatten().argsort()[:pixel_count]
