"""Linear filters between a stimulus (n_bins, n_pixels) and spike counts (n_bins, n_cells).

Filters have shape (n_lags, n_pixels, n_cells). Lag 0 is the spike's bin, and lag 1 the bin before.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import solve

_CHUNK_VALUES = 2**23
_PENALTIES = (1e-6, 0.1, 1, 10)  # as multiples of the counts' variance


def compute_spike_triggered_average(
    stimulus: np.ndarray, counts: np.ndarray, lag_count: int
) -> np.ndarray:
    """Return the mean stimulus before a spike. Spikes without a complete window are ignored."""
    valid_counts = counts[lag_count - 1 :]
    windows = (stimulus[lag_count - 1 - lag : len(stimulus) - lag] for lag in range(lag_count))
    sums = [window.T @ valid_counts for window in windows]
    return np.array(sums) / valid_counts.sum(axis=0)


def filter_stimulus(stimulus: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Return the causally filtered, zero-padded stimulus, shape (n_bins, n_cells)."""
    total = np.zeros((len(stimulus), filters.shape[2]), np.result_type(stimulus, filters))
    for lag, weights in enumerate(filters):
        total[lag:] += stimulus[: len(stimulus) - lag] @ weights
    return total


def reconstruct_stimulus(counts: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Sum one copy of the filter per spike. The result is (n_bins - n_lags + 1, n_pixels)."""
    bin_count = len(counts) - len(filters) + 1
    total = np.zeros((bin_count, filters.shape[1]), np.result_type(counts, filters))
    for lag, weights in enumerate(filters):
        total += counts[lag : lag + bin_count] @ weights.T
    return total


def fit_optimal_filters(stimulus: np.ndarray, counts: np.ndarray, lag_count: int) -> np.ndarray:
    """Fit the filters that minimize the squared error of `reconstruct_stimulus` on centred data.

    The ridge penalty is selected on the last fifth of the bins. The normal equations are
    accumulated in chunks, so the lagged design matrix is never held in memory.

    Parameters
    ----------
    stimulus : ndarray, shape (n_bins, n_pixels)
        The stimulus to reconstruct.
    counts : ndarray, shape (n_bins, n_cells)
        Spike counts.
    lag_count : int
        Filter length in bins.

    Returns
    -------
    ndarray, shape (lag_count, n_pixels, n_cells)
        The filters.
    """
    windows = sliding_window_view(counts - counts.mean(axis=0), lag_count, axis=0)
    targets = stimulus[: len(windows)] - stimulus.mean(axis=0)
    split = len(windows) * 4 // 5
    gram, cross = _compute_normal_equations(windows[:split], targets[:split])
    validation_gram, validation_cross = _compute_normal_equations(windows[split:], targets[split:])

    def fit(gram: np.ndarray, cross: np.ndarray, penalty: float) -> np.ndarray:
        ridge = penalty * (gram.diagonal().mean() or 1) * np.eye(len(gram))
        return solve(gram + ridge, cross, assume_a="pos")

    def compute_validation_error(penalty: float) -> float:
        weights = fit(gram, cross, penalty)
        return np.sum(weights * (validation_gram @ weights - 2 * validation_cross))

    penalty = min(_PENALTIES, key=compute_validation_error)
    weights = fit(gram + validation_gram, cross + validation_cross, penalty)
    return weights.reshape(counts.shape[1], lag_count, -1).transpose(1, 2, 0)


def _compute_normal_equations(
    windows: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    width = windows[0].size
    gram, cross = np.zeros((width, width)), np.zeros((width, targets.shape[1]))
    for start in range(0, len(windows), step := max(1, _CHUNK_VALUES // width)):
        rows = np.ascontiguousarray(windows[start : start + step]).reshape(-1, width)
        gram += rows.T @ rows
        cross += rows.T @ targets[start : start + step]
    return gram, cross


def fit_nonlinearity(drives: np.ndarray, counts: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return the mean count as a function of the drive, interpolated between 25 quantile bins."""
    groups = np.array_split(np.argsort(drives, kind="stable"), 25)
    points = np.array([(drives[group].mean(), counts[group].mean()) for group in groups])
    return lambda new_drives: np.interp(new_drives, *points.T)
