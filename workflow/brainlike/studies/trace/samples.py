"""Labelled samples with their folds: the common representation of all datasets."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

NEVER_HELD_OUT = -1


@dataclass(frozen=True)
class LabelledSamples:
    values: np.ndarray
    """Shape (n_samples, n_features), float32."""
    labels: np.ndarray
    """Each sample's index into `classes`."""
    classes: np.ndarray
    folds: np.ndarray
    """The fold in which each sample is held out, or `NEVER_HELD_OUT`."""
    layout: np.ndarray
    """The feature index at each pixel of a sample's image, or -1."""
    shown: np.ndarray
    """Indices of the two classes whose reconstructions are plotted."""

    @property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    def split(self, repeat: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the training and test row indices. Successive repeats cycle through the folds."""
        held_out = self.folds == repeat % self.fold_count
        return np.flatnonzero(~held_out), np.flatnonzero(held_out)

    def subsample(self, rows: np.ndarray, fraction: float, seed: int) -> np.ndarray:
        """Draw `fraction` of each class's `rows`, but at least two, without replacement."""
        rng, selected = np.random.default_rng(seed), []
        for label in range(len(self.classes)):
            class_rows = rng.permutation(rows[self.labels[rows] == label])
            selected.append(class_rows[: max(2, round(fraction * len(class_rows)))])
        return np.concatenate(selected)

    def to_images(self, values: np.ndarray) -> np.ndarray:
        """Reshape (n_samples, n_features) to (n_samples, height, width), padded with NaN."""
        return np.where(self.layout >= 0, values[:, self.layout], np.nan)


def save_samples(samples: LabelledSamples, path: Path) -> None:
    np.savez(path, version=1, **vars(samples))


def load_samples(path: Path) -> LabelledSamples:
    with np.load(path) as stored:
        return LabelledSamples(**{name: stored[name] for name in stored if name != "version"})
