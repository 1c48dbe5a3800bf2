"""Correlate each layer's activity with the manipulated property of Figure 7's contrasts."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from skimage.feature import canny

from brainlike.core.files import write_json
from brainlike.core.tables import Table
from brainlike.networks.activity import compute_layer_activity
from brainlike.networks.settings import InferenceConfig
from brainlike.networks.steps import NetworkStep
from brainlike.probes.contrasts import ProbeContrast, ProbeSet, ProbeStimulus
from brainlike.stats.correlation import (
    compute_correlation_p_value,
    compute_partial_correlation,
    zscore,
)
from brainlike.stimuli.settings import Canvas, ProbesConfig

_EDGE_MARGIN = 6  # background pixels around the text, more than the blur radius
log = logging.getLogger(__name__)

_CHUNK_PIXELS = 3_000_000
_EXAMPLE_COUNT = 4
COLUMNS = ["contrast", "layer", "r", "p", "n", "covariates"]

ActivityFunction = Callable[[list[str], np.ndarray], dict[str, np.ndarray]]


def count_edge_pixels(images: np.ndarray, canvas: Canvas) -> np.ndarray:
    """Count the Canny edge pixels in each of (n_images, height, width) images of text."""
    foreground = (images != canvas.background).any(axis=0)
    rows, columns = np.flatnonzero(foreground.any(axis=1)), np.flatnonzero(foreground.any(axis=0))
    if not len(rows):
        return np.zeros(len(images))
    cropped = images[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    margin = round(_EDGE_MARGIN * canvas.zoom)
    padded = np.pad(
        cropped, [(0, 0), (margin,) * 2, (margin,) * 2], constant_values=canvas.background
    )
    # One call on a stack of all images is many times faster than one call for each.
    stack = padded.reshape(-1, padded.shape[2]).astype(np.float32) / 255
    return canny(stack, sigma=canvas.zoom, mode="nearest").reshape(len(images), -1).sum(axis=1)


def correlate_contrasts(
    contrasts: dict[str, ProbeContrast], probes: ProbeSet, measure: ActivityFunction
) -> pd.DataFrame:
    """Compute the partial correlation of each layer's activity with each contrast's property.

    Parameters
    ----------
    contrasts : dict
        From `probes.build_contrasts`.
    probes : ProbeSet
        Renders the stimuli, in chunks to limit memory.
    measure : callable
        Maps ids and (n_images, height, width) images to each layer's (n_images,) activity.

    Returns
    -------
    DataFrame
        Columns `contrast, layer, r, p, n, covariates`.
    """
    canvas = probes.canvas
    edge_items = {item for c in contrasts.values() if c.control_edges for item in c.items}
    items = list(dict.fromkeys(item for c in contrasts.values() for item in c.items))
    chunk_size = max(1, _CHUNK_PIXELS // (canvas.width * canvas.height))
    chunks = []
    edge_counts: dict[str, float] = {}
    for start in range(0, len(items), chunk_size):
        chunk = items[start : start + chunk_size]
        images = np.stack([probes.draw(item) for item in chunk])
        ids = [item.id for item in chunk]
        chunks.append(pd.DataFrame(measure(ids, images), index=ids))
        if edge_indices := [i for i, item in enumerate(chunk) if item in edge_items]:
            counts = count_edge_pixels(images[edge_indices], canvas)
            edge_counts.update(zip((ids[i] for i in edge_indices), counts, strict=True))
        if 10 * (start + chunk_size) // len(items) > 10 * start // len(items):
            log.info("%d of %d probes measured", start + len(chunk), len(items))
    activity = pd.concat(chunks)

    rows = []
    for name, contrast in contrasts.items():
        ids = [item.id for item in contrast.items]
        covariates = dict(contrast.covariates)
        if contrast.control_edges:
            covariates["edges"] = np.array([edge_counts[i] for i in ids])
        design = _build_quadratic_design(list(covariates.values()), len(ids))
        r = compute_partial_correlation(contrast.values, activity.loc[ids].to_numpy(), design)
        p = compute_correlation_p_value(r, len(ids), design.shape[1])
        rows += [
            (name, layer, r[i], p[i], len(ids), ", ".join(covariates))
            for i, layer in enumerate(activity.columns)
        ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _build_quadratic_design(covariates: Sequence[np.ndarray], stimulus_count: int) -> np.ndarray:
    """Return the non-constant covariates, z-scored, and their squares as columns."""
    scores = [zscore(values) for values in covariates if np.ptp(values) > 0]
    return np.reshape([*scores, *np.square(scores)], (-1, stimulus_count)).T


def select_example_stimuli(contrast: ProbeContrast) -> list[ProbeStimulus]:
    """Select four stimuli, evenly spaced from the property's lowest value to its highest."""
    values = contrast.values.astype(float)
    indices = []
    for target in np.linspace(values.min(), values.max(), _EXAMPLE_COUNT):
        indices.append(int(np.abs(values - target).argmin()))
        values[indices[-1]] = np.inf
    return [contrast.items[i] for i in sorted(indices, key=lambda i: contrast.values[i])]


class ProbeModel(NetworkStep):
    """Correlate each layer's activity with the eleven manipulations of Figure 7."""

    lexicon: Table
    fonts: Path
    canvas: Canvas
    probes: ProbesConfig
    pixel_noise: float
    trained_sizes: list[float]
    seed: int
    inference: InferenceConfig

    def run(self) -> None:
        torch.set_num_threads(self.threads)
        reader, canvas = self.reader, self.canvas
        frequencies = self.lexicon.set_index("word")["frequency"]
        fonts = sorted(self.fonts.glob("*.[ot]tf"))
        vocabulary = frequencies[list(reader.words)].to_dict()
        options: dict = {"pixel_noise": self.pixel_noise, "trained_sizes": self.trained_sizes}
        probes = ProbeSet(vocabulary, canvas, fonts, seed=self.seed, **vars(self.probes) | options)
        contrasts, skipped = probes.build_contrasts()
        for name, reason in skipped.items():
            log.info("%s is skipped: %s", name, reason)

        measure = partial(compute_layer_activity, reader.network, inference=self.inference)
        self.write(probes=correlate_contrasts(contrasts, probes, measure))
        write_json(self.output("left_out"), skipped)
        examples = [
            [probes.draw(item)[canvas.get_bitmap_slices()] for item in select_example_stimuli(c)]
            for c in contrasts.values()
        ]
        np.savez_compressed(self.output("examples"), contrasts=list(contrasts), images=examples)
