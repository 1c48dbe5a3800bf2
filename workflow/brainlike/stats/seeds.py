"""Tests of differences between networks against the variance between training seeds."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from brainlike.stats.intervals import Interval

MIN_SEED_COUNT = 3


def compute_variance_ratio_p_value(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return, per column, the one-sided F test's p that `values` vary more than `others`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = values.var(axis=0, ddof=1) / others.var(axis=0, ddof=1)
    return np.nan_to_num(special.fdtrc(len(values) - 1, len(others) - 1, ratio), nan=1)


def compute_max_sd_bounds(values: np.ndarray, alpha: float) -> tuple[float, float]:
    """Return confidence bounds on the largest column SD, each with an error rate <= `alpha`."""
    df, largest = len(values) - 1, np.nanmax(values.std(axis=0, ddof=1))
    low, high = largest * np.sqrt(df / special.chdtri(df, [alpha / values[0].size, 1 - alpha]))
    return float(low), float(high)


def compute_contrast_interval(
    groups: Sequence[np.ndarray], weights: Sequence[float], alpha: float
) -> Interval:
    """Return the weighted sum of the groups' means over their seeds, with its t interval.

    The variance between seeds is pooled, so some of the groups may have only one seed.
    """
    sizes = np.array([len(group) for group in groups])
    df = (sizes - 1).sum()
    variance = sizes @ [group.var() for group in groups] / (df or np.nan)
    margin = special.stdtrit(df, 1 - alpha / 2) * np.sqrt(
        variance * (np.square(weights) / sizes).sum()
    )
    value = np.dot(weights, [group.mean() for group in groups])
    return Interval(float(value), float(value - margin), float(value + margin))
