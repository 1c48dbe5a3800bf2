"""Align word features to scan times, and high-pass filter and standardize time series."""

from dataclasses import dataclass
from math import factorial

import numpy as np
import pandas as pd
from scipy import sparse

_HRF_SECONDS = 32


@dataclass(frozen=True)
class ScanTiming:
    times: np.ndarray
    """Acquisition time of each scan, in seconds on the same time axis as the words."""
    runs: np.ndarray

    @property
    def repetition_time(self) -> float:
        return float(np.median(np.diff(self.times)))

    def __getitem__(self, scan_indices: np.ndarray) -> ScanTiming:
        return ScanTiming(self.times[scan_indices], self.runs[scan_indices])


def select_story_scans(timing: ScanTiming, words: pd.DataFrame, settle: float) -> np.ndarray:
    """Return a mask of the scans from `settle` seconds after a run's first word to its last."""
    scan_mask = np.zeros(len(timing.times), bool)
    for run in np.unique(timing.runs):
        run_mask = timing.runs == run
        first, last = timing.times[run_mask][[0, -1]]
        # Only the first run includes words that precede its first scan.
        run_words = words[words["onset"].between(-np.inf if run_mask[0] else first, last)]
        start, end = run_words["onset"].min() + settle, run_words["offset"].max()
        scan_mask |= run_mask & (timing.times >= start) & (timing.times <= end)
    return scan_mask


def compute_hrf(seconds: np.ndarray) -> np.ndarray:
    """Evaluate SPM's canonical HRF, a difference of two gamma densities."""
    return np.exp(-seconds) * (seconds**5 / factorial(5) - seconds**15 / factorial(15) / 6)


def compute_hrf_weights(offsets: np.ndarray, times: np.ndarray) -> sparse.csr_array:
    """Return the HRF to each word offset at each scan time, of shape (n_scans, n_words)."""
    first, last = np.searchsorted(times, [offsets, offsets + _HRF_SECONDS])
    scans = np.concatenate([np.arange(a, b) for a, b in zip(first, last, strict=True)])
    words = np.repeat(np.arange(len(offsets)), last - first)
    weights = compute_hrf(times[scans] - offsets[words])
    return sparse.csr_array((weights, (scans, words)), shape=(len(times), len(offsets)))


def compute_last_word_weights(
    offsets: np.ndarray, times: np.ndarray, delay: float
) -> sparse.csr_array:
    """Return (n_scans, n_words) weights that select the last word ended `delay` s before a scan."""
    order = np.argsort(offsets, kind="stable")
    ended = np.searchsorted(offsets[order], times - delay, side="right")
    (scans,) = np.nonzero(ended)
    coordinates = (scans, order[ended[scans] - 1])
    return sparse.csr_array((np.ones(len(scans)), coordinates), shape=(len(times), len(offsets)))


def filter_time_series(
    values: np.ndarray, timing: ScanTiming, high_pass: float | None, centre: bool
) -> np.ndarray:
    """High-pass filter and standardize time series, separately for each run.

    Parameters
    ----------
    values : ndarray of shape (n_scans, ...)
    timing : ScanTiming
    high_pass : float or None
        Cutoff period in seconds. Discrete cosines with a longer period are regressed out.
    centre : bool
        Whether to subtract each run's mean and scale each column to a standard deviation of 1.
        Constant columns become 0.

    Returns
    -------
    ndarray of shape (n_scans, ...)
    """
    cleaned = values.reshape(len(values), -1).astype(float)
    magnitude = np.abs(cleaned).max(axis=0)
    for run in np.unique(timing.runs):
        run_values = cleaned[timing.runs == run]
        if high_pass:
            n = len(run_values)
            orders = np.arange(1, min(n, int(2 * n * timing.repetition_time / high_pass) + 1))
            cosines = np.sqrt(2 / n) * np.cos(np.pi / n * np.outer(np.arange(n) + 0.5, orders))
            run_values -= cosines @ (cosines.T @ run_values)
        cleaned[timing.runs == run] = run_values - run_values.mean(axis=0) if centre else run_values
    if centre:
        standard_deviation = cleaned.std(axis=0)
        cleaned /= np.where(standard_deviation > 1e-10 * magnitude, standard_deviation, np.inf)
    return cleaned.reshape(values.shape)
