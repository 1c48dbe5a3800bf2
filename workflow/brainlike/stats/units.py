"""Sampled units of the stimuli, such as items, sentences and cues, which may nest or cross."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy  # loads each submodule at its first use
from numpy.typing import ArrayLike

from brainlike.stats.selection import MIN_ITEM_COUNT

MIN_GROUP_DF = 2
_MIN_SATTERTHWAITE_DF = 5.5  # between whole numbers, so that rounding errors do not matter
_MIN_SOLE_FRACTION = 0.05
_MIN_DESIGN_EFFECT = 1.2  # a variance that is too small by this factor turns 5% into 7%
_CLUSTERING_ALPHA = 0.01


def encode_units(units: ArrayLike) -> np.ndarray:
    """Convert labels of shape (n,) or (n, n_factors) to codes from 0, of shape (n, n_factors)."""
    labels = np.asarray(units)
    codes = np.column_stack([pd.factorize(column)[0] for column in np.atleast_2d(labels.T)])
    if (codes < 0).any():
        raise ValueError("groups must not contain missing labels.")
    return codes


def build_indicators(codes: np.ndarray) -> scipy.sparse.csr_array:
    """Return the (n_levels, n) matrix that sums rows by their level in `codes`."""
    return scipy.sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def is_nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Return whether each level of the codes `inner` lies within one level of `outer`."""
    return bool((outer[np.unique(inner, return_index=True)[1][inner]] == outer).all())


def intersect_factors(codes: np.ndarray) -> np.ndarray:
    """Return a code for each distinct row of `codes`, of shape (n, n_factors)."""
    cells = codes[:, 0]
    for column in codes.T[1:]:
        cells = pd.factorize(cells * len(codes) + column)[0]
    return cells


def compute_participant_deviations(responses: np.ndarray) -> np.ndarray:
    """Return each trial's contribution to the error of the grand average, or 0 if it is missing.

    `responses` has the shape (n_participants, n_stimuli). The squares of a column sum to the
    variance of that stimulus's mean.
    """
    counts = np.isfinite(responses).sum(axis=0)
    average = np.nansum(responses, axis=0) / counts.clip(min=1)
    return np.nan_to_num(responses - average) / np.sqrt(np.maximum(counts * (counts - 1), 1))


def compute_participant_df(deviations: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the df of the variance between participants of each `grand_average @ weights`.

    `deviations` is (n_participants, n_stimuli) and `weights` is (n_stimuli, m). Complete data give
    n_participants - 1. If groups of participants have lists of their own, the df are Welch's, with
    the variances that random slopes would give each list.
    """
    is_present = deviations != 0
    counts, squares = is_present.sum(axis=0)[:, None], np.square(np.nan_to_num(weights))
    totals = is_present @ (squares / counts.clip(min=1))
    corrected_totals = is_present @ (squares / (counts - 1).clip(min=1))
    denominator = (totals**3 * corrected_totals).sum(axis=0)
    return np.square(np.square(totals).sum(axis=0)) / np.where(denominator > 0, denominator, np.inf)


def assign_sole_participants(responses: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return the codes `items`, with one level for the stimuli that only one participant has.

    Such a participant deviates from no grand average, and so must count as a unit of the stimuli.
    """
    is_present = np.isfinite(responses)
    is_sole = is_present.sum(axis=0) == 1
    if is_present.any(axis=1).sum() < 2 or is_sole.mean() < _MIN_SOLE_FRACTION:
        return items
    return pd.factorize(np.where(is_sole, -1 - is_present.argmax(axis=0), items))[0]


def combine_df(variances: np.ndarray, df: Sequence[ArrayLike]) -> np.ndarray:
    """Return the df of the sum of `variances`, (n_parts, n_tests), whose parts have `df`.

    This is Satterthwaite's approximation. It overstates the df where a part with few df is small
    by chance, so such a part is weighted by its fraction of the sum instead of the square.
    """
    fractions = variances / variances.sum(axis=0)
    dfs = np.array([np.broadcast_to(value, fractions.shape[1:]) for value in df]).clip(min=1)
    return 1 / (fractions ** np.where(dfs < _MIN_SATTERTHWAITE_DF, 1, 2) / dfs).sum(axis=0)


def is_clustered(values: ArrayLike, codes: np.ndarray) -> bool:
    """Return whether `values`, (n, ...), are more alike within the levels of `codes`, (n,).

    Only then can effects of these levels inflate a test that ignores them. The F ratio between
    levels is the factor by which they can increase the variance of a slope.
    """
    values = np.asarray(values, float).reshape(len(codes), -1)
    sizes = np.bincount(codes)
    between_df, within_df = len(sizes) - 1, len(codes) - len(sizes)
    if not between_df or not within_df:
        return False
    values = np.nan_to_num(values - values.mean(axis=0))
    between = np.square(build_indicators(codes) @ values).sum(axis=1) @ (1 / sizes)
    within = np.square(values).sum() - between
    threshold = scipy.special.fdtri(between_df, within_df, 1 - _CLUSTERING_ALPHA)
    return bool(between / between_df > max(threshold, _MIN_DESIGN_EFFECT) * within / within_df)


def assign_blocks(units: ArrayLike, features: ArrayLike | None = None) -> np.ndarray:
    """Partition the stimuli into independent blocks, for folds, sign flips and resampling.

    Parameters
    ----------
    units : array-like of shape (n_stimuli,) or (n_stimuli, n_factors)
        Labels. Stimuli that share a label of any factor share a block.
    features : array-like of shape (n_stimuli, ...), optional
        The predictor under test. If crossed factors leave fewer blocks than any of them has
        levels, those in which `features` are not clustered are ignored.

    Returns
    -------
    ndarray of shape (n_stimuli,)
        Codes from 0, in order of first occurrence. If `features` depend on two crossed factors,
        there may be a single block, and a test that needs blocks must give no p-value.
    """
    codes = encode_units(units)
    blocks = _find_connected_blocks(codes)
    if features is None or blocks.max() == codes.max(axis=0).min():
        return blocks
    relevant = [column for column in codes.T if is_clustered(features, column)]
    return _find_connected_blocks(np.column_stack(relevant or [codes[:, codes.max(0).argmin()]]))


def assign_fold_groups(units: ArrayLike, features: ArrayLike | None = None) -> np.ndarray:
    """Like `assign_blocks`, but with too few blocks, return the coarsest factor that has enough."""
    candidates = [assign_blocks(units, features), *sorted(encode_units(units).T, key=np.max)]
    return next(
        (codes for codes in candidates if codes.max() + 1 >= MIN_ITEM_COUNT), candidates[-1]
    )


def _find_connected_blocks(codes: np.ndarray) -> np.ndarray:
    if (codes == codes[:, :1]).all():
        return codes[:, 0]
    rows = np.arange(len(codes))
    first_rows = np.concatenate([np.unique(c, return_index=True)[1][c] for c in codes.T])
    edges = np.ones(codes.size), (np.tile(rows, codes.shape[1]), first_rows)
    graph = scipy.sparse.coo_array(edges, shape=(len(rows), len(rows)))
    return pd.factorize(scipy.sparse.csgraph.connected_components(graph, directed=False)[1])[0]
