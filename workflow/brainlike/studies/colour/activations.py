"""Compute the feature maps of an external network for colour images."""

from collections.abc import Callable, Collection

import numpy as np
import torch
from torch import Tensor

from brainlike.networks.external import ExternalNetwork
from brainlike.networks.hooks import has_trailing_channels, run_with_hooks


def to_image_tensor(pixels: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """Convert uint8 (n_images, height, width, 3) to channels-first floats in [0, 1]."""
    return torch.as_tensor(pixels, device=device).permute(0, 3, 1, 2) / 255


def normalize_images(network: ExternalNetwork, images: Tensor) -> Tensor:
    inputs = (images - network.mean) / network.sd
    inputs = inputs.flip(1) if network.preprocessing.is_bgr else inputs
    return inputs.contiguous(memory_format=network.memory_format)


@torch.no_grad()
def stream_feature_maps(
    network: ExternalNetwork,
    images: Tensor,
    layers: Collection[str],
    callback: Callable[[str, Tensor], None],
) -> None:
    """Call `callback(layer, maps)` before any in-place operation can overwrite `maps`.

    `maps` has shape (n_images, n_units, n_rows, n_columns).
    """

    def call_with_maps(layer: str, output: Tensor) -> None:
        callback(layer, _as_maps(output))

    modules = {layer: network.layers[layer] for layer in layers}
    inputs = normalize_images(network, images)
    run_with_hooks(network.network, inputs, modules, call_with_maps, stop_early=True)


def compute_feature_maps(network: ExternalNetwork, images: Tensor, layer: str) -> Tensor:
    outputs: list[Tensor] = []
    stream_feature_maps(network, images, [layer], lambda _, maps: outputs.append(maps))
    return outputs[0]


def _as_maps(output: Tensor) -> Tensor:
    """Convert dense, token and channels-last outputs to (n_images, n_units, n_rows, n_columns)."""
    if output.ndim == 4 and not has_trailing_channels(output):
        return output
    maps = output.movedim(-1, 1)
    return maps if maps.ndim == 4 else maps.reshape(*maps.shape[:2], -1, 1)
