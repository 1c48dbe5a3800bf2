"""The validation and test split of a benchmark's items, layer selection and resampling."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.files import derive_seed
from brainlike.stats.bootstrap import Bootstrap, draw_bootstrap_counts
from brainlike.stats.correlation import correlate, zscore
from brainlike.stats.selection import select_layer

DECISION_TIME, PRIMING_EFFECT = "decision time", "time saved by the prime"
NEGATION_PREFIX = "−"
_MIN_SPLIT_SIZE = 3


class LayerValues(NamedTuple):
    """A model's activations, reduced to one value per item and layer."""

    values: pd.DataFrame
    """Shape (n_items, n_layers): the activity or, for pairs, the similarity of the two texts."""
    combine_layers: bool = False
    """Whether a linear regression combines the columns. Otherwise one column is selected."""


def hash_to_quarter(text: str) -> int:
    """Return a quarter from 0 to 3 that depends on `text` alone. 0 and 2 are the design half."""
    return derive_seed("half", text.casefold()) % 4


def assign_quarters(items: pd.DataFrame, *, primed: bool) -> np.ndarray:
    """Return each item's quarter, which no other item affects.

    A primed pair has the quarter of its target. Any other pair needs both texts in one half.
    Otherwise it gets -1 and is excluded, because a shared text would leak the layer selection into
    the test split.
    """
    first = items["text"].map(hash_to_quarter).to_numpy()
    if primed or "other" not in items:
        return first
    second = items["other"].map(hash_to_quarter).to_numpy()
    return np.where(first % 2 == second % 2, first % 2 + 2 * (first != second), -1)


@dataclass(frozen=True)
class Split:
    validation_mask: np.ndarray
    """The items on which layers and signs are selected."""
    test_mask: np.ndarray
    """The items on which the score is computed."""
    design_only: bool
    """Whether both masks lie in the design half."""
    n_resamples: int
    seed: int

    @classmethod
    def from_quarters(cls, quarters: pd.Series, half: str, n_resamples: int, seed: int) -> Self:
        design_only = half == "design"
        validation, test = ([0], [2]) if design_only else ([0, 2], [1, 3])
        masks = np.isin(quarters, validation), np.isin(quarters, test)
        if (count := min(mask.sum() for mask in masks)) < _MIN_SPLIT_SIZE:
            raise InputError(
                f"too few distinct items for half={half!r}. The validation and the test split each "
                f"need at least {_MIN_SPLIT_SIZE} items, got {count}."
            )
        return cls(*masks, design_only, n_resamples, seed)

    def draw_counts(self, n: int, seed_key: str) -> np.ndarray:
        """Return bootstrap counts of `n` units, shape (1 + n_resamples, n). Row 0 is all ones."""
        rng = np.random.default_rng(derive_seed(self.seed, seed_key))
        return draw_bootstrap_counts(rng, n, self.n_resamples)

    def bootstrap_items(self, items: pd.DataFrame, columns: pd.DataFrame) -> Bootstrap:
        """Resample the test items' texts. A pair's count is the product of its texts' counts."""
        texts = items[self.test_mask].filter(["text", "other"]).map(str.casefold).to_numpy()
        units = pd.factorize(texts.ravel())[0].reshape(texts.shape)
        return Bootstrap(columns[self.test_mask], self.n_resamples, self.seed, units)


def predict_from_best_layer(
    responses: LayerValues, y_true: np.ndarray, validation_mask: np.ndarray
) -> tuple[np.ndarray, str]:
    """Return the prediction for all items, and the layer that fits the validation items best.

    The sign is selected with the layer, for every model. The name of a negated layer starts with
    "−". Constant layers are skipped.

    Parameters
    ----------
    responses : LayerValues
    y_true, validation_mask : ndarray of shape (n_items,)

    Returns
    -------
    y_pred : ndarray of shape (n_items,)
    layer : str
    """
    layers = pd.DataFrame(zscore(responses.values), columns=responses.values.columns)
    if (layers := layers.dropna(axis=1)).empty:
        return np.full(len(y_true), np.nan), ""
    x, y = layers.to_numpy()[validation_mask], y_true[validation_mask]
    if responses.combine_layers:
        weights = np.linalg.lstsq(x - x.mean(axis=0), y - y.mean())[0]
        return layers.to_numpy() @ weights, " and ".join(layers)
    best, sign, name = select_signed_layer(correlate(x, y), layers.columns)
    return sign * layers.to_numpy()[:, best], name


def select_signed_layer(correlations: np.ndarray, names: pd.Index) -> tuple[int, int, str]:
    """Return the index, sign and signed name of the layer with the largest absolute correlation."""
    best = select_layer(correlations, either_sign=True)
    is_negated = bool(correlations[best] < 0)
    return best, -1 if is_negated else 1, f"{NEGATION_PREFIX * is_negated}{names[best]}"
