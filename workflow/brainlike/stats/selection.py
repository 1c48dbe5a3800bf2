"""Cross-validation folds, layer selection and ranking."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from brainlike.stats.correlation import correlate, zscore

FOLD_COUNT = 5
MIN_ITEM_COUNT = 2 * FOLD_COUNT


def assign_folds(items: np.ndarray) -> np.ndarray:
    """Return the fold index of each stimulus. Stimuli with the same item share a fold.

    Items are assigned in rotation, so rows that are sorted by condition give stratified folds.
    """
    return pd.factorize(items)[0] % FOLD_COUNT


def select_layer(scores: ArrayLike, *, either_sign: bool = False) -> int:
    """Return the index of the highest of `scores`, of shape (n_layers,).

    NaN ranks last, and the first layer wins a tie. With `either_sign`, magnitudes are compared.
    """
    scores = np.asarray(scores, float)
    return int(np.nan_to_num(np.abs(scores) if either_sign else scores, nan=-np.inf).argmax())


def cross_validate_selection(
    layers: ArrayLike, target: ArrayLike, items: np.ndarray, *, either_sign: bool = False
) -> np.ndarray:
    """Predict each stimulus with the layer that correlates best with `target` in the other folds.

    Parameters
    ----------
    layers : array-like of shape (n_stimuli, n_layers)
    target : array-like of shape (n_stimuli,)
    items : ndarray of shape (n_stimuli,)
        Stimuli with the same item share a fold.
    either_sign : bool
        Select by the magnitude of the correlation. The selected layer is not negated.

    Returns
    -------
    ndarray of shape (n_stimuli,)
        The z-scored activity of the selected layers. All NaN below `MIN_ITEM_COUNT` items.
    """
    z_scores, target, folds = zscore(layers), np.asarray(target), assign_folds(items)
    predictions = np.full(len(target), np.nan)
    for fold in range(FOLD_COUNT if len(set(items)) >= MIN_ITEM_COUNT else 0):
        test = folds == fold
        r = correlate(z_scores[~test], target[~test])
        predictions[test] = z_scores[test, select_layer(r, either_sign=either_sign)]
    return predictions


def rank_scores(scores: ArrayLike, *, break_ties: bool = False) -> np.ndarray:
    """Rank `scores`, of shape (n_models,), from 1 for the highest.

    Scores that are equal to 6 decimals share the lowest rank, and NaN has the rank NaN. With
    `break_ties`, all ranks differ: ties keep their input order, and NaN ranks last.
    """
    rounded = pd.Series(np.asarray(scores, float)).round(6)
    if break_ties:
        return rounded.rank(method="first", ascending=False, na_option="bottom").to_numpy()
    return rounded.rank(method="min", ascending=False).to_numpy()
