"""Uncertainty of correlations with a grand average, over participants, stimuli and seeds.

An item is a distinct display, which several stimuli may share. Each variance component contains
the trial noise, so a joint bootstrap of participants and items counts that noise three times.
Here it is counted once. A further unit, such as the sentence, adds what its jackknife variance has
beyond that of the units within it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads each submodule at its first use
from numpy.typing import ArrayLike

from brainlike.stats.correlation import correlate, residualize, subtract_group_means, zscore
from brainlike.stats.units import (
    MIN_GROUP_DF,
    assign_blocks,
    assign_sole_participants,
    build_indicators,
    combine_df,
    compute_participant_deviations,
    compute_participant_df,
    encode_units,
    intersect_factors,
    is_nested,
)


class CorrelationFit(NamedTuple):
    """The correlations of m predictions, and their linearized errors."""

    r: np.ndarray
    selection_bias: np.ndarray
    """(m,): the increase of r if the layer were selected on the scored stimuli."""
    units: np.ndarray
    """(n_factors, n_stimuli): the codes of each factor. The first is nested in all others."""
    by_unit: np.ndarray
    """(n_factors, m, n_stimuli): summed within a level, its contribution to the error of r."""
    unit_df: np.ndarray
    """(n_factors, m)"""
    gradient: np.ndarray
    """(m, n_stimuli): the derivative of r with respect to the grand average."""
    deviations: np.ndarray
    """(n_participants, n_stimuli): each trial's contribution to the grand average's error."""


def fit_responses(
    held_out: np.ndarray,
    in_sample: np.ndarray,
    responses: np.ndarray,
    conditions: np.ndarray,
    units: ArrayLike | None = None,
    *,
    within: bool = False,
    covariates: np.ndarray | None = None,
) -> CorrelationFit:
    """Correlate predictions with the grand average, and linearize the errors of the correlations.

    Parameters
    ----------
    held_out, in_sample : ndarray of shape (n_stimuli, m)
        Predictions by the layer selected on other stimuli, and on all stimuli.
    responses : ndarray of shape (n_participants, n_stimuli)
        NaN marks a missing value.
    conditions : ndarray of shape (n_stimuli,)
        Conditions are fixed effects, so stimuli count as sampled within them.
    units : array-like of shape (n_stimuli,) or (n_stimuli, n_factors), optional
        Labels of the sampled units: the items, and any groups. They may nest or cross.
    within : bool
        Subtract the condition means from the grand average. The predictions must lack them too.
    covariates : ndarray of shape (n_stimuli, n_covariates), optional
        Regressed out of the grand average. The predictions must be residuals too.

    Returns
    -------
    CorrelationFit
    """
    is_observed = np.isfinite(responses).any(axis=0)
    conditions, n = conditions[is_observed], is_observed.sum()
    average = np.nanmean(responses[:, is_observed], axis=0)
    target = subtract_group_means(average, conditions) if within else average
    target = target if covariates is None else residualize(average, covariates[is_observed])
    x, y = zscore(held_out[is_observed]), zscore(target)[:, None]
    r = (x * y).mean(axis=0)

    codes = encode_units(np.arange(len(is_observed)) if units is None else units)
    codes = np.column_stack([codes, assign_sole_participants(responses, codes[:, 0])])
    factors = np.vstack([intersect_factors(codes), codes.T])
    by_unit = np.zeros((len(factors), len(r), len(is_observed)))
    unit_df = np.zeros((len(factors), len(r)))
    for index, factor in enumerate(factors):
        if (first := (factors == factor).all(axis=1).argmax()) < index:
            by_unit[index], unit_df[index] = by_unit[first], unit_df[first]
            continue
        errors, df, welch_df = _compute_jackknife_errors(x, y, factor[is_observed], conditions)
        # As if the covariates were fitted again without each level.
        used_df = (
            0
            if covariates is None
            else _count_between_df(covariates[is_observed], factor[is_observed])
        )
        residual_df = max(1, df - used_df)
        by_unit[index][:, is_observed] = errors.T * max(df, 1) / residual_df
        unit_df[index] = np.fmin(welch_df, min(df, residual_df))
    gradient = np.zeros((len(r), len(is_observed)))
    gradient[:, is_observed] = (x - r * y).T / (n * target.std() or np.nan)
    selection_bias = (zscore(in_sample[is_observed]) * y).mean(axis=0) - r
    deviations = compute_participant_deviations(responses)
    return CorrelationFit(r, selection_bias, factors, by_unit, unit_df, gradient, deviations)


def count_effective_layers(layers: ArrayLike) -> float:
    """Return the participation ratio of the correlations of `layers`, (n_stimuli, n_layers).

    It is 1 for identical layers, and near n_layers for uncorrelated ones. Constants are ignored.
    """
    r = np.nan_to_num(correlate(layers, layers))
    return float(np.trace(r) ** 2 / np.square(r).sum()) if r.any() else 1


def _count_between_df(covariates: np.ndarray, codes: np.ndarray) -> int:
    """Return the number of `covariates`, each weighted by its variance between the levels."""
    scores = np.nan_to_num(zscore(covariates))
    sums = build_indicators(codes) @ scores
    return round(np.square(sums).sum(axis=1) @ (1 / np.bincount(codes).clip(min=1)) / len(codes))


def _compute_jackknife_errors(
    x: np.ndarray, y: np.ndarray, levels: np.ndarray, conditions: np.ndarray
) -> tuple[np.ndarray, int, np.ndarray]:
    """Return each level's jackknife error, divided among its stimuli, the df and Welch's df."""
    present, first, codes, sizes = np.unique(levels, True, True, True)
    terms = np.stack(np.broadcast_arrays(1.0, x, y, x * x, y * y, x * y), axis=1)
    level_sums = np.zeros((len(present), *terms.shape[1:]))
    np.add.at(level_sums, codes, terms)
    n, sx, sy, xx, yy, xy = np.moveaxis(terms.sum(axis=0) - level_sums, 1, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        leave_one_out_r = (n * xy - sx * sy) / np.sqrt((n * xx - sx**2) * (n * yy - sy**2))
    strata = conditions[first] if is_nested(codes, conditions) else np.zeros(len(present))
    count, df = len(present), len(present) - len(np.unique(strata))
    errors = -subtract_group_means(np.nan_to_num(leave_one_out_r, posinf=0, neginf=0), strata)
    indicators = build_indicators(pd.factorize(strata)[0])
    squares, stratum_df = indicators @ np.square(errors), (indicators.sum(axis=1) - 1).clip(min=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        welch_df = np.square(squares.sum(axis=0)) / (1 / stratum_df @ np.square(squares))
    errors = errors / sizes[:, None] * (count - 1) / np.sqrt(count * df or np.nan)
    return errors[codes], df - 1, welch_df


class CrossedEstimates:
    """The mean r over `fits`, which have the same axes, for `groups` of predictions.

    A group indexes the training seeds of one model. The variance between seeds is pooled over the
    groups and applies to every `trained` group, even if it has one seed. If a sampled unit has too
    few levels, there are no intervals or p-values, and `note` says so.

    Folds that agree on a layer give its in-sample r, so cross-validation alone does not remove the
    effect of selection on the tails. A test against 0 is therefore Bonferroni-corrected for the
    group's `layer_counts` (see `count_effective_layers`). `sign_selected` marks the groups whose
    sign was selected on the responses. That bias adds up over `fits`, so a test in which it does
    not cancel is also corrected for the number of sign patterns.
    """

    def __init__(
        self,
        fits: Sequence[CorrelationFit],
        groups: Sequence[Sequence[int]],
        trained: Sequence[bool],
        sign_selected: ArrayLike = False,
        layer_counts: ArrayLike = 1,
    ) -> None:
        self._sign_selected = np.broadcast_to(sign_selected, len(groups))
        # With a fixed sign, selection inflates only one of the two tails.
        self._layer_counts = (layer_counts * np.where(self._sign_selected, 1, 0.5)).clip(min=1)
        self._sign_pattern_count = 2.0 ** (len(fits) - 1)
        r = np.mean([fit.r for fit in fits], axis=0)
        participants, factors, correction = _compute_covariances(fits)
        members = np.array([np.isin(range(len(r)), group) for group in groups])
        sizes = members.sum(axis=1)
        means = members / sizes[:, None]
        self.r = np.array([r[list(group)].mean() for group in groups])

        # Part of the variance between seeds is sampling variance, which is already counted.
        from_mean = (np.eye(len(r)) - members.T @ means)[np.isfinite(self.r) @ members]
        sampling = participants + factors[0] + correction
        sampling_variance = np.trace(from_mean @ sampling @ from_mean.T)
        seed_df = (sizes - 1)[np.isfinite(self.r)].sum()
        seeds = (np.square(from_mean @ np.nan_to_num(r)).sum() - sampling_variance) / max(
            seed_df, 1
        )
        self._covariances = np.array(
            [
                np.diag(max(seeds, 0) * np.asarray(trained) / sizes),
                *(means @ c @ means.T for c in (participants, correction, *factors)),
            ]
        )
        codes = _merge_factors(fits)
        self._inner_factors = [
            [
                j
                for j, inner in enumerate(codes)
                if is_nested(inner, outer) and (j < i or inner.max() > outer.max())
            ]
            for i, outer in enumerate(codes)
        ]
        participant_df = np.min(
            [compute_participant_df(fit.deviations, fit.gradient.T) for fit in fits], axis=0
        )
        unit_df = np.min([fit.unit_df for fit in fits], axis=0)
        df = np.array([participant_df, unit_df.min(axis=0), np.full(len(r), seed_df)])
        self._df = np.transpose([df[:, list(group)].min(axis=1) for group in groups])
        unit_df = unit_df.max(axis=1)
        self.note: str | None = None
        if unit_df.min() < min(MIN_GROUP_DF, unit_df[0]):
            self.note = (
                f"A sampled unit has {codes[unit_df.argmin()].max() + 1} levels, too few for a "
                "p-value beside the conditions and covariates."
            )

    def test(self, weights: np.ndarray, alpha: float) -> pd.DataFrame:
        """Run a two-sided t-test on Fisher's z for each row of `weights`, (n_tests, n_groups).

        The result has the columns `value`, `low`, `high`, `df` and `p`.
        """
        r = self.r.clip(-1 + 1e-9, 1 - 1e-9)
        value, z = (
            np.where(weights != 0, weights * v, 0).sum(axis=1) for v in (self.r, np.arctanh(r))
        )
        slopes, is_single = weights / (1 - np.nan_to_num(r) ** 2), (weights != 0).sum(axis=1) == 1
        # A difference is transformed back to r by the secant between its two correlations.
        tangent = np.abs(weights).sum(axis=1) / np.abs(slopes).sum(axis=1)
        slope = np.divide(value, z, out=tangent, where=np.abs(z) > 1e-9)
        # For two large correlations the variance on z can be too small, so the larger is used.
        on_z, on_r = (
            self._compute_variances(slopes),
            self._compute_variances(weights / slope[:, None]),
        )
        parts = np.where(~is_single & (on_r.sum(axis=0) > on_z.sum(axis=0)), on_r, on_z)
        variance = parts.sum(axis=0)
        variance[np.isnan(value) | (variance < 1e-14)] = np.nan  # as between two equal models
        if self.note:
            variance[:] = np.nan
        part_df = np.where(weights != 0, self._df[:, None], np.inf).min(axis=2)
        df = combine_df(parts / variance, list(part_df))
        tails = 2 * np.where(is_single, (weights != 0) @ self._layer_counts, 1)
        tails *= np.where(weights @ self._sign_selected != 0, self._sign_pattern_count, 1)
        bounds = z + np.outer([-1, 1], scipy.stats.t.isf(alpha / tails, df) * np.sqrt(variance))
        low, high = np.where(is_single, np.tanh(bounds), bounds * slope)
        p = np.minimum(tails * scipy.stats.t.sf(np.abs(z) / np.sqrt(variance), df), 1)
        return pd.DataFrame({"value": value, "low": low, "high": high, "df": df, "p": p})

    def _compute_variances(self, slopes: np.ndarray) -> np.ndarray:
        """Return the variances over participants, stimuli and seeds, of shape (3, n_tests)."""
        variances = (slopes @ self._covariances * slopes).sum(axis=2)
        (seeds, participants, correction), factors = variances[:3], variances[3:]
        stimuli = correction + sum(
            (variance - factors[inner].max(axis=0, initial=0)).clip(0)
            for variance, inner in zip(factors, self._inner_factors, strict=True)
        )
        return np.array([participants, stimuli, seeds]).clip(0)


def _compute_covariances(
    fits: Sequence[CorrelationFit],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (m, m) covariances of the mean r.

    They are that over participants, that over each factor, and a correction to add to the latter.
    """
    parts = ("selection_bias", "by_unit", "gradient", "deviations")
    fits = [fit._replace(**{k: np.nan_to_num(getattr(fit, k)) for k in parts}) for fit in fits]
    by_participant = np.mean([fit.gradient @ fit.deviations.T for fit in fits], axis=0)
    by_unit = np.mean([fit.by_unit for fit in fits], axis=0)
    by_level = [
        build_indicators(codes) @ errors.T
        for codes, errors in zip(_merge_factors(fits), by_unit, strict=True)
    ]
    trials = np.mean(
        [
            a.gradient * (a.deviations * b.deviations).sum(axis=0) @ b.gradient.T
            for a in fits
            for b in fits
        ],
        axis=0,
    )
    # The true r lies between the held-out r and that of the best layer, which differ if layers tie.
    # That difference has the same sign in all fits, so averaging them does not shrink it.
    selection_bias = np.square(np.mean([fit.selection_bias for fit in fits], axis=0))
    factors = np.array([errors.T @ errors for errors in by_level])
    return by_participant @ by_participant.T, factors, np.diag(selection_bias) - trials


def _merge_factors(fits: Sequence[CorrelationFit]) -> list[np.ndarray]:
    """Return factors that hold for all `fits`, whose missing trials may differ."""
    if len(fits) == 1:
        return list(fits[0].units)
    return [assign_blocks(codes) for codes in np.stack([fit.units for fit in fits], axis=2)]
