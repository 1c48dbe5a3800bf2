"""Point estimates with confidence intervals."""

from typing import NamedTuple

import numpy as np
import scipy  # loads each submodule at its first use
from numpy.typing import ArrayLike

_Z_95 = 1.959963984540054


class Interval(NamedTuple):
    """A point estimate and the bounds of its confidence interval."""

    value: float
    low: float
    high: float


def compute_t_interval(samples: ArrayLike, alpha: float = 0.05) -> Interval:
    """Return the mean of `samples` with its t interval. NaN is ignored. One sample has none."""
    values = np.asarray(samples, float)
    values = values[~np.isnan(values)]
    mean, count = float(values.mean()) if len(values) else np.nan, len(values)
    if count < 2:
        return Interval(mean, np.nan, np.nan)
    margin = float(scipy.special.stdtrit(count - 1, 1 - alpha / 2) * _compute_sem(values))
    return Interval(mean, mean - margin, mean + margin)


def compute_percentile_interval(samples: np.ndarray) -> Interval:
    """Return the 95% percentile interval. `samples[0]` is the estimate; the rest are resamples."""
    if np.isnan(samples[0]):
        return Interval(np.nan, np.nan, np.nan)
    return Interval(float(samples[0]), *np.nanpercentile(samples[1:], [2.5, 97.5]).tolist())


def compute_auc(positives: np.ndarray, negatives: np.ndarray) -> Interval:
    """Return the area under the ROC curve with DeLong's 95% interval. A tie counts as 0.5."""

    def compute_placements(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
        ordered = np.sort(others)
        ranks = ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")
        return ranks / (2 * len(others))

    wins = compute_placements(positives, negatives)
    losses = compute_placements(negatives, positives)
    area, margin = wins.mean(), _Z_95 * np.hypot(_compute_sem(wins), _compute_sem(losses))
    return Interval(area, max(0.0, area - margin), min(1.0, area + margin))


def compute_auc_from_error_rates(miss_rates: np.ndarray, false_alarm_rates: np.ndarray) -> Interval:
    """Return the AUC that per-item error rates imply under an equal-variance Gaussian model.

    The 95% interval is from the delta method for d'. A mean rate of 0 or 1 gives NaN.
    """
    means = np.array([miss_rates.mean(), false_alarm_rates.mean()])
    z = scipy.special.ndtri(np.where((means > 0) & (means < 1), means, np.nan))
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    errors = np.array([_compute_sem(miss_rates), _compute_sem(false_alarm_rates)])
    margin = _Z_95 * np.hypot(*errors / density)
    return Interval(*scipy.special.ndtr((-z.sum() + np.array([0, -margin, margin])) / np.sqrt(2)))


def _compute_sem(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))
