"""Fit every method over bottleneck sizes and truncations, and compute the paper's metrics."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import silhouette_samples
from sklearn.preprocessing import normalize

from brainlike.core.errors import InputError
from brainlike.core.files import derive_seed
from brainlike.studies.trace.networks import train_autoencoder
from brainlike.studies.trace.samples import LabelledSamples
from brainlike.studies.trace.settings import TEST_BLOCK_COUNT, AutoencoderRecipe, TraceSweepConfig

# Increment when the same settings and samples give different scores, beyond rounding error.
FITTING_VERSION = 1
METHODS = ("TRACE", "AE", "VAE", "PCA")
INPUT = "input"
_MAX_EXAMPLE_POINTS = 600  # test samples for the silhouette and the scatter plots
_IMAGES_PER_CLASS = 3


class FitSpec(NamedTuple):
    method: str
    bottleneck: int
    truncation: float
    repeat: int


def plan_fits(samples: LabelledSamples, design: TraceSweepConfig) -> list[FitSpec]:
    """List the fits of the bottleneck sweep and the truncation sweep."""
    feature_count, truncation_size = samples.values.shape[1], design.truncation_bottleneck
    if truncation_size > feature_count:
        raise InputError(
            f"trace.truncation_bottleneck must be at most the {feature_count} features, "
            f"got {truncation_size}."
        )
    sizes = sorted(
        {size for size in (truncation_size, *design.bottlenecks) if size <= feature_count}
    )
    fits, levels = [], sorted({0.0, *design.truncations})
    for level in levels:
        for repeat in range(design.resamplings if level == levels[-1] else samples.fold_count):
            fits.append(FitSpec(INPUT, 0, level, repeat))
            for size in [truncation_size] if level else sizes:
                fits += [FitSpec(method, size, level, repeat) for method in METHODS]
    return fits


@dataclass(frozen=True)
class TraceSweep:
    """The data and settings that determine a fit. In one repeat, all methods get the same rows."""

    samples: LabelledSamples
    recipe: AutoencoderRecipe
    classifier_weight: float
    kl_weight: float
    readout_samples: int
    seed: int

    def get_train_rows(self, fit: FitSpec) -> np.ndarray:
        seed = derive_seed(self.seed, "truncation", fit.truncation, fit.repeat)
        rows = self.samples.subsample(self.samples.split(fit.repeat)[0], 1 - fit.truncation, seed)
        if len(rows) > self.readout_samples:  # TRACE and the readouts get the same labels
            rows = self.samples.subsample(rows, self.readout_samples / len(rows), seed)
        return rows

    def fit_model(self, fit: FitSpec, device: torch.device) -> Any:
        """Return a model with `transform` and `inverse_transform`, or None for the input itself."""
        if fit.method == INPUT:
            return None
        rows, values, labels = self.get_train_rows(fit), self.samples.values, self.samples.labels
        if fit.method == "PCA":
            pca = PCA(min(fit.bottleneck, len(rows)), copy=False, random_state=self.seed)
            return pca.fit(values[rows])
        return train_autoencoder(
            torch.as_tensor(values[rows], device=device),
            torch.as_tensor(labels[rows], device=device),
            self.recipe,
            bottleneck=fit.bottleneck,
            class_count=int(labels.max()) + 1,
            classifier_weight=self.classifier_weight * (fit.method == "TRACE"),
            # TRACE and its matched autoencoder share their initial weights and batches.
            seed=derive_seed(self.seed, "network", *fit[1:]),
            kl_weight=self.kl_weight if fit.method == "VAE" else None,
        )

    def score(self, fit: FitSpec, model: Any) -> dict[str, Any]:
        """Score a model on the held-out samples.

        Parameters
        ----------
        fit : FitSpec
        model : Autoencoder, PCA or None
            None scores the input itself.

        Returns
        -------
        dict
            Each metric on the full test set and, as `metric/block`, on each test block. Also
            example codes and reconstructions for the figures.
        """
        samples, labels = self.samples, self.samples.labels
        train_rows, test_rows = self.get_train_rows(fit), samples.split(fit.repeat)[1]
        train, test = samples.values[train_rows], samples.values[test_rows]
        y_train, y_test, variance = labels[train_rows], labels[test_rows], train.var(axis=0).sum()

        def fit_readout(x_train: np.ndarray, x_test: np.ndarray) -> Callable[[Any], float]:
            is_correct = evaluate_readout(x_train, y_train, x_test, y_test, variance)
            return lambda rows: is_correct[rows].mean()

        example_rows = samples.subsample(test_rows, _MAX_EXAMPLE_POINTS / len(test), self.seed)
        examples = np.searchsorted(test_rows, example_rows)
        result: dict[str, Any] = {"training_samples": len(train), "labels": y_test[examples]}
        train_output, test_output = train, test
        # Each metric is a function of indices into the test set, so that it can score a block.
        metrics: dict[str, Callable[[Any], float]] = {}
        if model is not None:
            train_codes, test_codes = model.transform(train), model.transform(test)
            train_output, test_output = map(model.inverse_transform, (train_codes, test_codes))
            silhouettes = np.full(len(test), np.nan)
            silhouettes[examples] = silhouette_samples(test_codes[examples], y_test[examples])
            metrics = {
                "fidelity": lambda rows: compute_fidelity(test[rows], test_output[rows]),
                "bottleneck_accuracy": fit_readout(train_codes, test_codes),
                "silhouette": lambda rows: np.nanmean(silhouettes[rows]),
            }
            result["codes"] = test_codes[examples, :2]
        metrics["specificity"] = lambda rows: compute_specificity(test_output[rows], y_test[rows])
        metrics["reconstruction_accuracy"] = fit_readout(train_output, test_output)
        blocks = _split_test_blocks(y_test)
        for name, metric in metrics.items():
            result[name] = metric(slice(None))
            result |= {f"{name}/{block}": metric(rows) for block, rows in enumerate(blocks)}
        by_class = [examples[y_test[examples] == c][:_IMAGES_PER_CLASS] for c in samples.shown]
        image_indices = np.concatenate(by_class)
        return result | {
            "blocks": len(blocks),
            "pictures": samples.to_images(test_output[image_indices]),
            "picture_labels": y_test[image_indices],
        }


def _split_test_blocks(labels: np.ndarray) -> list[np.ndarray]:
    """Split into stratified blocks with at least two samples per class, or return no blocks."""
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    if min(map(len, classes)) < 2 * TEST_BLOCK_COUNT:
        return []
    blocks = zip(*(np.array_split(rows, TEST_BLOCK_COUNT) for rows in classes), strict=True)
    return list(map(np.concatenate, blocks))


def compute_fidelity(samples: np.ndarray, reconstructions: np.ndarray) -> float:
    """Return the mean Pearson r between each sample (row) and its reconstruction."""
    r = np.einsum("ij,ij->i", _normalize_rows(samples), _normalize_rows(reconstructions))
    return float(r.mean())


def compute_specificity(patterns: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean r between rows of the same class minus that between different classes."""
    normalized = _normalize_rows(patterns)
    classes, counts = np.unique(labels, return_counts=True)
    # The squared length of a sum of unit vectors is the sum of all their correlations.
    sums = np.array([normalized[labels == label].sum(axis=0, dtype=float) for label in classes])
    all_pairs, within_class_pairs = np.square(sums.sum(axis=0)).sum(), np.square(sums).sum()
    within = (within_class_pairs - normalized.any(axis=1).sum()) / (counts @ (counts - 1))
    between = (all_pairs - within_class_pairs) / (len(labels) ** 2 - counts @ counts)
    return float(within - between)


def evaluate_readout(
    train: np.ndarray, y_train: np.ndarray, test: np.ndarray, y_test: np.ndarray, variance: float
) -> np.ndarray:
    """Fit a logistic regression, and return a mask of the correctly classified test samples.

    The features are scaled to a total of `variance`, so that a method cannot weaken the
    regularization by producing larger features.
    """
    mean = train.mean(axis=0)
    scale = np.sqrt(variance / (train.var(axis=0).sum() or variance))
    readout = LogisticRegression(max_iter=1000, tol=1e-3).fit((train - mean) * scale, y_train)
    return readout.predict((test - mean) * scale) == y_test


def _normalize_rows(patterns: np.ndarray) -> np.ndarray:
    """Centre each row and scale it to unit norm. A constant row becomes 0, and so has r = 0."""
    centred = patterns - patterns[:, :1]  # makes a constant row exactly zero
    centred -= centred.mean(axis=1, keepdims=True)
    return normalize(centred, copy=False)
