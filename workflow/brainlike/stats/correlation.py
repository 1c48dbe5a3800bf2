"""Correlation and residualization along axis 0. Constant data, and data with a NaN, give NaN."""

from typing import Any

import numpy as np
import pandas as pd
import scipy  # loads each submodule at its first use
from numpy.typing import ArrayLike

_RELATIVE_TOLERANCE = 1e-10  # relative, because MEG amplitudes are near 1e-12


def is_constant(values: np.ndarray) -> np.ndarray:
    """Return whether `values` are constant along axis 0, up to rounding error."""
    value_range = values.max(axis=0, initial=-np.inf) - values.min(axis=0, initial=np.inf)
    return value_range <= _RELATIVE_TOLERANCE * np.abs(values).max(axis=0, initial=0)


def zscore(values: ArrayLike) -> np.ndarray:
    """Standardize `values`, of shape (n, ...), to mean 0 and population SD 1."""
    values = np.asarray(values, float)
    if not len(values):
        return values
    return (values - values.mean(axis=0)) / np.where(
        is_constant(values), np.nan, values.std(axis=0)
    )


def compute_pearson_r(
    y_true: ArrayLike, y_pred: ArrayLike, *, constant_score: float = np.nan
) -> np.ndarray:
    """Return the Pearson r of each column of `y_true` with the same column of `y_pred`.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples, ...)
        Both have the same number of dimensions, and the trailing ones broadcast.
    constant_score : float
        The result for a constant column of `y_pred`. A constant column of `y_true`, or a NaN in
        either, always gives NaN.

    Returns
    -------
    ndarray of shape (...)
    """
    y_true, y_pred = zscore(y_true), np.asarray(y_pred, float)
    r = np.einsum("i...,i...->...", y_true, zscore(y_pred)) / (len(y_true) or np.nan)
    is_scored = is_constant(y_pred) & np.isfinite(y_true).all(axis=0) & (len(y_true) > 1)
    return np.where(is_scored, constant_score, np.clip(r, -1, 1))[()]


def correlate(x: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Return the Pearson r of all pairs of columns: (n, *a), (n, *b) -> (*a, *b)."""
    x, y = zscore(x), zscore(y)
    return np.clip(np.tensordot(x, y, axes=(0, 0)) / (len(x) or np.nan), -1, 1)


def residualize(values: np.ndarray, covariates: ArrayLike) -> np.ndarray:
    """Return the residuals of a least-squares regression with an intercept.

    Parameters
    ----------
    values : ndarray of shape (n_samples, ...)
    covariates : array-like of shape (n_samples,) or (n_samples, n_covariates)
        They may be constant or collinear, and n_covariates may be 0.

    Returns
    -------
    ndarray of shape (n_samples, ...)
        A column that the covariates explain completely is exactly 0, not rounding error.
    """
    design = np.column_stack([np.ones(len(values)), np.nan_to_num(zscore(covariates))])
    basis = scipy.linalg.orth(design)
    residuals = values - np.tensordot(basis, np.tensordot(basis.T, values, 1), 1)
    return residuals * (residuals.std(axis=0) > 1e-6 * values.std(axis=0))


def subtract_group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Like `residualize`, for one categorical covariate `groups`, of shape (n_samples,)."""
    table = pd.DataFrame(values.reshape(len(values), -1))
    residuals = table - table.groupby(groups).transform("mean")
    return (residuals * (residuals.std() > 1e-7 * table.std())).to_numpy().reshape(values.shape)


def compute_partial_correlation(x: ArrayLike, y: ArrayLike, covariates: ArrayLike) -> np.ndarray:
    """Apply `correlate` after regressing `covariates`, of shape (n,) or (n, k), out of both."""
    if np.isnan(np.asarray(covariates, float)).any():
        raise ValueError("covariates must not contain NaN.")
    return correlate(residualize(zscore(x), covariates), residualize(zscore(y), covariates))


def compute_correlation_p_value(r: ArrayLike, n: int, covariates: int = 0) -> np.ndarray:
    """Return the two-sided p-value of `r` over `n` samples, given a number of `covariates`."""
    df = n - 2 - covariates
    return scipy.special.betainc(df / 2 if df > 0 else np.nan, 0.5, 1 - np.asarray(r) ** 2)


def compute_noise_ceiling(responses: np.ndarray) -> Any:
    """Return the highest expected r with the grand average (Lage-Castellanos et al. 2019).

    Parameters
    ----------
    responses : ndarray of shape (n_participants, n_stimuli, ...)
        NaN marks a missing value.

    Returns
    -------
    float or ndarray of shape (...)
        0 if noise explains all variance, and NaN if no stimulus has two participants.
    """
    is_present = np.isfinite(responses)
    with np.errstate(divide="ignore", invalid="ignore"):
        if min(responses.shape[:2]) > 1 and is_present.all():  # several times faster without masks
            (count, stimulus_count), means = responses.shape[:2], responses.mean(axis=0)
            total, deviations = means.var(axis=0, ddof=1, dtype=float), responses - means
            squares = np.einsum("i...,i...->...", deviations, deviations).sum(axis=0, dtype=float)
            noise = squares / (stimulus_count * (count - 1) * count)
        else:
            total, noise = _compute_masked_variances(responses, is_present)
        ceiling = np.where(total > noise, np.sqrt(1 - noise / total), 0)
    return np.where(np.isnan(total + noise), np.nan, ceiling)[()]


def _compute_masked_variances(
    responses: np.ndarray, is_present: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the variance of the grand average over stimuli, and the part that is noise."""
    counts, values = is_present.sum(axis=0), np.where(is_present, responses, 0)
    is_observed, inverse_counts = counts > 0, (counts > 0) / counts.clip(min=1)
    stimulus_count, means = is_observed.sum(axis=0), values.sum(axis=0) * inverse_counts
    values = (values - means.astype(np.result_type(values, np.float32))) * is_present
    variances = np.einsum("i...,i...->...", values, values) / (counts - 1).clip(min=1)
    deviations = (means - means.sum(axis=0) / stimulus_count) * is_observed
    total = np.square(deviations).sum(axis=0) / (stimulus_count - 1)
    noise = variances.sum(axis=0) / (counts > 1).sum(axis=0)
    return total, noise * inverse_counts.sum(axis=0) / stimulus_count
