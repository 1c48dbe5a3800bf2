"""A model's `patterns.npz`: the `ids`, and each layer's features in the order of depth."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.scoring.encoding import compute_kernel

MAX_EXACT_STIMULI, MAX_COMPONENTS = 2000, 1024


def reduce_features(features: np.ndarray) -> np.ndarray:
    """Project wide `features`, (n_stimuli, n_features), onto their leading principal axes.

    Up to `MAX_EXACT_STIMULI` stimuli, all distances are kept up to a common factor, and ridge
    regression is unchanged. Beyond that, a randomized range finder keeps `MAX_COMPONENTS` axes.
    """
    count, width = features.shape
    if width <= (count if count <= MAX_EXACT_STIMULI else MAX_COMPONENTS):
        return features
    if not np.isfinite(features).all() or (features == features[0]).all():
        return features.sum(axis=1, keepdims=True)
    if count <= MAX_EXACT_STIMULI:
        values, vectors = np.linalg.eigh(compute_kernel(features))
        return (vectors * np.sqrt(values.clip(min=0))).astype(np.float32)
    centered = (features - features.mean(axis=0, dtype=float).astype(features.dtype)).astype("f4")
    probes = np.random.default_rng(0).standard_normal((width, MAX_COMPONENTS), np.float32)
    return centered @ np.linalg.qr(centered.T @ (centered @ probes)).Q


def load_patterns(path: Path, ids: Iterable[str]) -> dict[str, np.ndarray]:
    """Return each layer of a `patterns.npz` file for `ids`, of shape (n_ids, n_features)."""
    with np.load(path) as archive:
        count = len(archive["ids"])
        rows = pd.Series(range(count), archive["ids"])[list(ids)].to_numpy()
        return {
            name: reduce_features(archive[name].reshape(count, -1))[rows]
            for name in archive.files
            if name != "ids"
        }
