"""The result type of every metric and benchmark."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from brainlike.stats.intervals import compute_percentile_interval


@dataclass(frozen=True, eq=False)
class Score:
    """The value of a metric, with its uncertainty and its noise ceiling.

    Attributes
    ----------
    value : float
        The point estimate. NaN if the metric is undefined for the data.
    interval : tuple of float
        The 95% confidence interval `(low, high)`. Both are NaN if it cannot be estimated.
    p_value : float or None
        The p-value against chance, or None if there is no valid test.
    noise_ceiling : float or None
        The highest `value` that the noise in the responses allows, or None if it is unknown.
    selected_layer : str or None
        The selected layer, if the features had several.
    per_target : ndarray of shape (n_targets,) or None
        The value for each target, such as a sensor, a voxel or a time point.
    per_target_ceiling : ndarray of shape (n_targets,) or None
        The noise ceiling of each target.
    per_layer : dict of str to float, or None
        The held-out value of each layer, if the features had several.
    note : str or None
        Why `p_value` or `interval` is missing, or what they do not generalize to.
    samples : ndarray of shape (1 + n_resamples,) or None
        For a bootstrapped score, `value` followed by its value in each resample. Scores that
        share their resamples can be subtracted or averaged sample by sample.
    """

    value: float
    interval: tuple[float, float] = (np.nan, np.nan)
    p_value: float | None = None
    noise_ceiling: float | None = None
    selected_layer: str | None = None
    per_target: np.ndarray | None = field(default=None, repr=False)
    note: str | None = None
    samples: np.ndarray | None = field(default=None, repr=False)
    per_target_ceiling: np.ndarray | None = field(default=None, repr=False)
    per_layer: dict[str, float] | None = field(default=None, repr=False)

    @classmethod
    def from_samples(cls, samples: np.ndarray, **fields: Any) -> Self:
        """Build a score with a percentile interval from `samples`, of shape (1 + n_resamples,)."""
        value, low, high = compute_percentile_interval(samples)
        return cls(value, (low, high), samples=samples, **fields)

    def __float__(self) -> float:
        return float(self.value)
