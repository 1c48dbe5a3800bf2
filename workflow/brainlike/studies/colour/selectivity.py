"""The colour selectivity index, and the step that measures it for every layer."""

import logging
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from brainlike.core.tables import Table
from brainlike.networks.device import select_device
from brainlike.networks.external import ExternalNetwork
from brainlike.networks.settings import NetworkConfig
from brainlike.networks.steps import NetworkStep
from brainlike.studies.colour.patches import TopPatches, find_top_patches
from brainlike.studies.colour.settings import PatchSearchConfig
from brainlike.studies.colour.transformations import GREY_CONVERSIONS, transform_images

log = logging.getLogger(__name__)


def compute_selectivity_index(colour: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Return 1 - sum(grey) / sum(colour) per unit.

    Parameters
    ----------
    colour, grey : ndarray, shape (n_units, n_patches)
        Rectified activations to the original patches and to their grey versions.

    Returns
    -------
    ndarray, shape (n_units,)
        The index, which can be negative. It is 0 for a silent unit.
    """
    total = colour.sum(1)
    return 1 - np.divide(grey.sum(1), total, out=np.ones(len(total)), where=total > 0)


def measure_selectivity(
    network: ExternalNetwork, patches: TopPatches, **transformation: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Measure the index and the activation curves of a layer's units.

    Parameters
    ----------
    network : Outside
        The network in which the patches were found.
    patches : TopPatches
        The layer's patches.
    **transformation : float
        `brightness` and `contrast` factors, applied before the conversion to grey.

    Returns
    -------
    units : DataFrame
        One row per unit, with one index column per grey conversion.
    curves : DataFrame
        One row per unit and patch, with the activation in colour and in each grey.
    """
    log.info("Evaluating the patches of %s %s", patches.field.layer, transformation or "in grey")

    def transform(images: Tensor) -> Tensor:
        return transform_images(images, **transformation)

    def compute_grey_activations(grey: Callable[[Tensor], Tensor]) -> np.ndarray:
        return patches.compute_activations(network, lambda images: grey(transform(images)))

    colour = patches.activation.double().numpy()
    if transformation:
        colour = patches.compute_activations(network, transform)
    greys = {name: compute_grey_activations(grey) for name, grey in GREY_CONVERSIONS.items()}
    units = pd.DataFrame(
        {
            "layer": patches.field.layer,
            "unit": patches.units.numpy(),
            "silent": colour.sum(1) == 0,
        }
        | {name: compute_selectivity_index(colour, grey) for name, grey in greys.items()}
    )
    ranks = pd.DataFrame({"rank": 1 + np.arange(colour.shape[1])})
    activations = {name: values.ravel() for name, values in {"colour": colour, **greys}.items()}
    return units, units[["layer", "unit"]].merge(ranks, how="cross").assign(**activations)


FORMAT = 1


class ColourStep(NetworkStep):
    network: NetworkConfig
    images: Table
    source: Path


class MeasureColour(ColourStep):
    """Find each unit's top patches, and measure its responses in colour, grey and transformed."""

    search: PatchSearchConfig
    seed: int
    early_layers: int
    factors: list[float]

    def run(self) -> None:
        network = self.load_external_network()
        names = self.images.query("searched")["image"].to_numpy()
        source, device = self.source, select_device(self.device)
        layers = find_top_patches(
            network, [*network.layers], source, [*names], self.search, self.seed, device
        )

        side = self.search.side or network.size
        tables: dict[str, list[pd.DataFrame]] = {}
        arrays: dict[str, Any] = {"format": FORMAT}

        def append_tables(**new_tables: pd.DataFrame) -> None:
            for name, table in new_tables.items():
                tables.setdefault(name, []).append(table)

        for patches in layers:
            units, curves = measure_selectivity(network, patches)
            y, x = (corner.flatten().numpy() for corner in patches.corners)
            field = max(patches.field.rows.size, patches.field.columns.size)
            append_tables(
                units=units.assign(field=field, whole_image=field == side),
                curves=curves.assign(image=names[patches.image.flatten().numpy()], y=y, x=x),
            )
            arrays[f"{patches.field.layer}/units"] = patches.units.numpy()
            arrays[f"{patches.field.layer}/patches"] = patches.patches.numpy()
            arrays[f"{patches.field.layer}/mean"] = (
                patches.compute_mean_patches().round().byte().numpy()
            )
        early, factors = layers[: self.early_layers], sorted({1, *self.factors})
        for patches, name, factor in product(early, ("brightness", "contrast"), factors):
            units, curves = measure_selectivity(network, patches, **{name: factor})
            append_tables(
                transformed_units=units.assign(transformation=name, factor=factor),
                transformed_curves=curves.assign(transformation=name, factor=factor),
            )
        for name, parts in tables.items():
            self.write(**{name: pd.concat(parts)})
        np.savez(self.output("patches"), **arrays)
