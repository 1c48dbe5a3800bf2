"""Find the patches that activate each unit most, in one pass over the images."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from brainlike.core.errors import InputError
from brainlike.core.files import derive_seed
from brainlike.networks.external import ExternalNetwork
from brainlike.studies.colour.activations import stream_feature_maps, to_image_tensor
from brainlike.studies.colour.images import ImageLoader, get_batch_size
from brainlike.studies.colour.receptive_fields import ReceptiveField, measure_receptive_fields
from brainlike.studies.colour.settings import PatchSearchConfig

log = logging.getLogger(__name__)

MAX_BYTES = 4 * 2**30


class TopPatches:
    """The `top` patches with the highest activation for each unit of a layer.

    An image contributes one patch per unit: the receptive field at the unit's maximum. Ties favour
    the earlier image. `activation`, `image`, `row` and `column` have shape (n_units, top), in
    descending order of activation.
    """

    def __init__(self, field: ReceptiveField, units: Tensor, top: int) -> None:
        self.field, self.units, self._image_count = field, units, 0
        shape = (len(units), top)
        self.activation = torch.full(shape, -1.0)
        self.image, self.row, self.column = torch.zeros(3, *shape, dtype=torch.long)
        # A patch keeps its slot when ranks change, so only new patches are copied.
        self._slot = torch.arange(len(units) * top).view(shape)
        size = (field.rows.size, field.columns.size, 3)
        self._pixels = torch.empty(len(units) * top, *size, dtype=torch.uint8)

    def add(self, pixels: Tensor, maps: Tensor) -> None:
        maps, top = self.field.select_valid_positions(maps), self.activation.shape[1]
        # Unlike `max`, pooling is fast on channels-last tensors.
        pooled = torch.nn.functional.max_pool2d(maps, maps.shape[2:], return_indices=True)
        maxima, position = (part.cpu()[:, self.units, 0, 0].T for part in pooled)
        if not maxima.isfinite().all():
            raise InputError(
                f"Layer {self.field.layer} returns NaN or infinity. Check the weights."
            )
        candidates = torch.cat([self.activation, maxima.clamp(min=0)], 1)
        order = candidates.argsort(dim=1, descending=True, stable=True)[:, :top]

        def select_top(old: Tensor, new: Tensor) -> Tensor:
            return torch.cat([old, new.expand_as(position)], 1).gather(1, order)

        self.activation = candidates.gather(1, order)
        self.image = select_top(self.image, self._image_count + torch.arange(len(pixels)))
        self.row = select_top(self.row, position // maps.shape[3])
        self.column = select_top(self.column, position % maps.shape[3])
        is_new = order >= top
        free_slots = self._slot[torch.arange(top) >= (~is_new).sum(1, keepdim=True)]
        self._slot = select_top(self._slot, torch.tensor(0))
        self._slot[is_new] = free_slots
        locations = (self.image[is_new] - self._image_count, self.row[is_new], self.column[is_new])
        self._pixels[free_slots] = self.field.extract_patches(pixels, *locations)
        self._image_count += len(pixels)

    @property
    def patches(self) -> Tensor:
        """The patches as uint8 (n_units, top, height, width, 3)."""
        return self._pixels[self._slot]

    @property
    def corners(self) -> tuple[Tensor, Tensor]:
        """The top row and left column of each patch in its image."""
        return self.field.rows.starts[self.row], self.field.columns.starts[self.column]

    def compute_mean_patches(self) -> Tensor:
        """Return activation-weighted mean patches in [0, 255]; mid-grey for a silent unit."""
        weights = self.activation / self.activation.sum(1, keepdim=True)
        means = [
            torch.tensordot(weight, self._pixels[slots].float(), 1)
            for weight, slots in zip(weights, self._slot, strict=True)
        ]
        return torch.stack(means).nan_to_num(128)

    def compute_activations(
        self, network: ExternalNetwork, transform: Callable[[Tensor], Tensor]
    ) -> np.ndarray:
        """Return each unit's activation to its patches after `transform`, shape (n_units, top).

        A patch that several units have in common is evaluated once, which saves most of the work in
        deep layers.
        """
        rows, columns = self.field.rows, self.field.columns
        keys = torch.stack([self.image, *self.corners], 2).flatten(0, 1).numpy()
        unique = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        first, patch_index = map(torch.from_numpy, unique[1:])
        slots = self._slot.flatten()[first]
        unit = self.units[:, None].expand_as(self.row)
        y, x = rows.readout_positions[self.row], columns.readout_positions[self.column]
        readout, device = torch.stack([unit, y, x]).flatten(1), network.mean.device
        activations, batch_size = np.empty(len(keys)), get_batch_size(rows.window, columns.window)
        for start in range(0, len(slots), batch_size):
            images = to_image_tensor(self._pixels[slots[start : start + batch_size]], device)
            maps = self.field.compute_patch_maps(network, transform(images))
            in_batch = (patch_index >= start) & (patch_index < start + batch_size)
            values = maps[(patch_index[in_batch] - start, *readout[:, in_batch])]
            activations[in_batch.numpy()] = values.clamp(min=0).cpu().numpy()
        return activations.reshape(self.row.shape)


def find_top_patches(
    network: ExternalNetwork,
    layers: list[str],
    source: Path,
    names: Sequence[str],
    search: PatchSearchConfig,
    seed: int,
    device: torch.device,
) -> list[TopPatches]:
    """Find each unit's top patches. Memory use is independent of the number of images.

    Parameters
    ----------
    network : Outside
        The network, which is moved to `device`.
    layers : list of str
        Layer names.
    source : Path
        Directory or zip file.
    names : sequence of str
        Image paths relative to `source`.
    search : PatchSearchConfig
        Image size, patches per unit and units per layer.
    seed : int
        Determines which units are sampled.
    device : torch.device
        Device for the forward passes.

    Returns
    -------
    list of TopPatches
        One per layer.
    """
    side, top = search.side or network.size, min(search.top, len(names))
    units = _sample_units(network.cpu(), layers, side, search, seed)
    fields = measure_receptive_fields(network, layers, side)
    byte_count = sum(3 * top * len(units[f.layer]) * f.rows.size * f.columns.size for f in fields)
    if byte_count > MAX_BYTES:
        raise InputError(
            f"The patches would take {byte_count / 2**30:.1f} GB; the limit is "
            f"{MAX_BYTES // 2**30}. Lower colour.units, colour.top or colour.side, or select "
            "fewer layers."
        )
    sizes = (f"{f.layer} {f.rows.size}x{f.columns.size}" for f in fields)
    log.info("Receptive fields: %s", ", ".join(sizes))
    top_patches = {field.layer: TopPatches(field, units[field.layer], top) for field in fields}

    def add(batch: Tensor) -> None:
        images = to_image_tensor(batch, device)
        stream_feature_maps(network, images, layers, lambda key, x: top_patches[key].add(batch, x))

    network.to(device)
    for batch in ImageLoader(source, side).iter_batches(names):
        add(torch.from_numpy(batch))
    return list(top_patches.values())


def _sample_units(
    network: ExternalNetwork, layers: list[str], side: int, search: PatchSearchConfig, seed: int
) -> dict[str, Tensor]:
    units = {}

    def sample(layer: str, maps: Tensor) -> None:
        rng = np.random.default_rng(derive_seed(seed, "colour units", layer))
        units[layer] = torch.tensor(np.sort(rng.permutation(maps.shape[1])[: search.units]))

    try:
        stream_feature_maps(network, torch.zeros(2, 3, side, side), layers, sample)
    except Exception as error:  # a custom network may raise any exception
        raise InputError(
            f"colour.side: the network fails on images of {side} pixels ({error}). "
            f"Set it to null to use its input size, {network.size}."
        ) from None
    return units
