"""Hypothesis tests, and the correction for multiple comparisons."""

import warnings
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from brainlike.stats.correlation import is_constant

MIN_WELCH_COUNT = 4  # in each sample; with fewer, the test rejects too often


class TTestResult(NamedTuple):
    difference: np.ndarray
    """The second mean minus the first."""
    t: np.ndarray
    df: np.ndarray
    p: np.ndarray


def run_t_test(first: ArrayLike, second: ArrayLike, *, paired: bool = False) -> TTestResult:
    """Run a two-sided t-test along axis 0. Too few or constant data give NaN.

    Samples of different sizes get Welch's test, as Student's then depends on equal variances.
    """
    first, second = np.asarray(first, float), np.asarray(second, float)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # about the cases that become NaN
        if paired:
            result = scipy.stats.ttest_rel(second, first)
        else:
            result = scipy.stats.ttest_ind(second, first, equal_var=len(first) == len(second))
        difference = second.mean(axis=0) - first.mean(axis=0)
    is_degenerate = (
        is_constant(second - first) if paired else is_constant(first) & is_constant(second)
    )
    if len(first) != len(second) and min(len(first), len(second)) < MIN_WELCH_COUNT:
        is_degenerate = np.array(True)
    t, p = (
        np.where(is_degenerate, np.nan, value)[()] for value in (result.statistic, result.pvalue)
    )
    return TTestResult(difference, t, result.df, p)


def correct_fdr(p: ArrayLike) -> np.ndarray:
    """Return Benjamini-Hochberg adjusted p-values over all of `p`. NaN is kept, not counted."""
    adjusted = np.array(p, float)
    tested = ~np.isnan(adjusted)
    adjusted[tested] = scipy.stats.false_discovery_control(adjusted[tested])
    return adjusted


def compute_cluster_p_values(
    observations: np.ndarray,
    adjacency: scipy.sparse.sparray,
    *,
    threshold: float,
    permutations: int,
    seed: int,
) -> np.ndarray:
    """Run a one-sided cluster permutation test for a mean above zero.

    Parameters
    ----------
    observations : ndarray of shape (n_observations, n_sources, n_times)
    adjacency : sparse array of shape (n_sources, n_sources)
    threshold : float
        The cluster-forming t value.
    permutations, seed : int

    Returns
    -------
    ndarray of shape (n_sources, n_times)
        The p-value of each point's cluster, or 1. Constant points and NaN join no cluster.
    """
    import mne  # slow to import, and the other tests do not need it

    is_valid = np.ptp(observations, axis=0) > 0
    data = np.ascontiguousarray(np.where(is_valid, observations, 0).transpose(0, 2, 1), float)
    squares = np.square(data).mean(axis=0).ravel()  # invariant under sign flips

    def compute_t_values(flipped: np.ndarray) -> np.ndarray:
        mean = flipped.mean(axis=0)
        return mean / np.sqrt((squares - mean**2).clip(min=1e-300) / (len(flipped) - 1))

    p = np.ones(is_valid.shape)
    if compute_t_values(data.reshape(len(data), -1)).max() <= threshold:
        return p
    with mne.use_log_level("error"):
        _, clusters, p_values, _ = mne.stats.spatio_temporal_cluster_1samp_test(
            data,
            threshold=threshold,
            n_permutations=permutations,
            tail=1,
            stat_fun=compute_t_values,
            adjacency=adjacency,
            seed=seed,
            buffer_size=None,
        )
    for (times, sources), value in zip(clusters, p_values, strict=True):
        p[sources, times] = value
    return p
