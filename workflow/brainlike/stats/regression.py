"""Linear regression over stimuli, with participants, items and groups all random.

The grand average is fitted by generalized least squares with a random intercept for each factor,
whose variances REML estimates as lme4 does. The variance of a coefficient is the larger of that
model's and the cluster-robust one, which allows for random slopes and unequal variances, plus the
variance between participants. statsmodels fits crossed factors far too slowly.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads each submodule at its first use
from numpy.typing import ArrayLike

from brainlike.stats.correlation import is_constant, zscore
from brainlike.stats.units import (
    MIN_GROUP_DF,
    assign_sole_participants,
    build_indicators,
    combine_df,
    compute_participant_deviations,
    compute_participant_df,
    encode_units,
    intersect_factors,
    is_nested,
)

_CHUNK_SIZE = 2**22  # values


class _Fit(NamedTuple):
    weights: np.ndarray
    """(n_stimuli, n_terms): the coefficients are `y @ weights`."""
    variances: np.ndarray
    """(n_terms,): the variances of the coefficients if the model is correct."""
    variance_ratios: np.ndarray
    """(n_factors,): the variance of each random intercept, relative to the residual's."""


def fit_regression(
    predictors: pd.DataFrame,
    responses: ArrayLike,
    groups: ArrayLike | None = None,
    alpha: float = 0.05,
) -> pd.DataFrame:
    """Regress `responses` on all `predictors` together.

    Parameters
    ----------
    predictors : DataFrame of shape (n_stimuli, n_terms)
        A stimulus with a NaN is excluded.
    responses : array-like of shape (n_participants, n_stimuli) or (n_stimuli,)
        NaN marks a missing value. One row is taken for item means. Differences between the
        participants' means count as noise, so center each participant first if data are missing.
    groups : array-like of shape (n_stimuli,) or (n_stimuli, n_factors), optional
        Labels of sampled units, such as items and sentences, which may nest or cross.
    alpha : float
        The intervals have the level `1 - alpha`.

    Returns
    -------
    DataFrame
        One row per `term`. `coefficient` is in SDs of the responses per SD of the term, and so are
        `standard_error`, `low` and `high`. `slope` is in the input's units, `p` is two-sided with
        `df` degrees of freedom, and `n` counts stimuli. `note` says why a value is missing, or
        what the interval does not cover.
    """
    x, values = predictors.to_numpy(float), np.atleast_2d(np.asarray(responses, float))
    units = encode_units(np.arange(len(x)) if groups is None else groups)
    if values.shape[1:] != (len(x),) or len(units) != len(x):
        raise ValueError(
            f"predictors has {len(x)} stimuli, but responses has shape {values.shape} and groups "
            f"has {len(units)} rows."
        )
    if np.isinf(x).any() or np.isinf(values).any():
        raise ValueError("predictors and responses must not contain infinite values.")
    rows = ~np.isnan(x).any(axis=1) & ~np.isnan(values).all(axis=0)
    x, values = x[rows], values[:, rows]
    values = values[~np.isnan(values).all(axis=1)]
    columns = ["coefficient", "standard_error", "low", "high", "df", "p", "slope"]
    table = pd.DataFrame(np.nan, range(x.shape[1]), columns).assign(n=len(x), note=None)
    table.insert(0, "term", predictors.columns)
    if len(x) < x.shape[1] + 1 + MIN_GROUP_DF:
        return table.assign(note=f"{len(x)} stimuli are too few for {x.shape[1]} terms.")
    if is_constant(np.nanmean(values, axis=0)):
        return table.assign(note="The response is constant.")

    scores, scale = np.nan_to_num(zscore(x)), np.nanstd(values)
    is_fitted, is_identified = _find_independent_columns(scores)
    design = np.column_stack([scores[:, is_fitted], np.ones(len(x))])
    values = (values - np.nanmean(values)) / scale
    coefficients, errors, df, note = _estimate(design, values, encode_units(units[rows]))
    margins = scipy.special.stdtrit(df, 1 - alpha / 2) * errors
    p = 2 * scipy.special.stdtr(df, -np.abs(coefficients) / errors)
    estimates = [coefficients, errors, coefficients - margins, coefficients + margins, df, p]
    table.loc[is_fitted, columns[:-1]] = np.transpose(estimates)[:-1]
    table["note"] = note
    table.loc[~is_identified, columns] = np.nan
    table.loc[~is_identified, "note"] = "The term is constant, or collinear with other terms."
    return table.assign(slope=table["coefficient"] * scale / x.std(axis=0))


def _find_independent_columns(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of a basis of the columns, and of those that no others can replace."""
    eigenvalues, vectors = np.linalg.eigh(gram := scores.T @ scores / len(scores))
    null_space = vectors[:, eigenvalues < 1e-10]
    pivots = scipy.linalg.qr(gram, mode="r", pivoting=True)[1]
    is_fitted = np.isin(range(len(gram)), pivots[: len(gram) - null_space.shape[1]])
    return is_fitted, np.square(null_space).sum(axis=1) < 1e-8


def _estimate(
    design: np.ndarray, responses: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, str | None]:
    """Return the coefficients, their standard errors, their df and a note."""
    y, counts = np.nanmean(responses, axis=0), np.isfinite(responses).sum(axis=0)
    deviations = compute_participant_deviations(responses)
    factors = [*units.T, assign_sole_participants(responses, np.arange(len(y)))]
    factors = list({codes.tobytes(): codes for codes in factors}.values())
    factors = [codes for codes in factors if codes.max() + 1 < len(y)]

    # A mean of fewer participants is noisier. These weights affect the power, not the error rate.
    noise = np.square(deviations).sum(axis=0) @ counts / max(1, (counts > 1).sum()) / counts
    residual_variance = np.var(y - design @ np.linalg.lstsq(design, y)[0])
    row_variances = noise + max(residual_variance - noise.mean(), 1e-12)
    row_variances /= row_variances.mean()
    fit = _fit_random_intercepts(design, y, factors, row_variances)
    coefficients = y @ fit.weights
    variances, df, note = _compute_stimulus_variances(
        design, y - design @ coefficients, factors, fit, row_variances
    )
    if len(responses) == 1:
        note = note or "Without participants, the interval covers the sampling of stimuli only."
    elif deviations.any():
        # Both variances contain the trial noise, which must count once.
        trials = np.square(deviations).sum(axis=0) @ np.square(fit.weights)
        participants = np.maximum(np.square(deviations @ fit.weights).sum(axis=0), trials)
        parts = np.array([participants, (variances - trials).clip(0)])
        # Subtracting the noise does not make the variance over stimuli more precise.
        max_df = df * np.square(parts.sum(axis=0) / variances)
        participant_df = compute_participant_df(deviations, fit.weights)
        df = np.minimum(combine_df(parts, [participant_df, df]), max_df)
        variances = parts.sum(axis=0)
    return coefficients, np.where(np.isnan(df), np.nan, np.sqrt(variances)), df, note


def _fit_random_intercepts(
    design: np.ndarray, y: np.ndarray, factors: list[np.ndarray], row_variances: np.ndarray
) -> _Fit:
    scales, df = 1 / np.sqrt(row_variances), len(y) - design.shape[1]
    columns = np.column_stack([design, y]) * scales[:, None]
    whitened, sds = columns, np.zeros(0)
    if factors:
        z = (scipy.sparse.vstack([build_indicators(codes) for codes in factors]) * scales).tocsr()
        level_factors = np.repeat(range(len(factors)), [codes.max() + 1 for codes in factors])
        system, sums, products = (z @ z.T).tocsc(), z @ columns, columns.T @ columns
        entries = system.tocoo()
        gram, is_diagonal = entries.data.copy(), entries.row == entries.col

        def solve(sds: np.ndarray) -> tuple[np.ndarray, float]:
            """Return the random effects of each column, and the log determinant of the system."""
            roots = sds[level_factors]
            system.data = gram * roots[entries.row] * roots[entries.col] + is_diagonal
            lu = scipy.sparse.linalg.splu(
                system.copy(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}
            )
            effects = roots[:, None] * lu.solve(roots[:, None] * sums)
            return effects, np.log(np.abs(lu.U.diagonal())).sum()

        def compute_deviance(log_ratios: np.ndarray) -> float:
            effects, determinant = solve(np.sqrt(np.expm1(log_ratios)))
            reduced = products - sums.T @ effects
            fixed = np.linalg.slogdet(reduced[:-1, :-1])[1]
            squares = max(np.linalg.slogdet(reduced)[1] - fixed, -30)
            return float(determinant + fixed + df * squares)

        # Unlike an SD, log(1 + variance) has no stationary point at 0.
        start, bounds = np.full(len(factors), 0.2), [(0, 12)] * len(factors)
        optimum = scipy.optimize.minimize(
            compute_deviance, start, method="SLSQP", bounds=bounds, options={"eps": 1e-6}
        )
        sds = np.sqrt(np.expm1(optimum.x))
        whitened = columns - z.T @ solve(sds)[0]
    reduced = columns.T @ whitened
    inverse = np.linalg.inv(reduced[:-1, :-1])
    squares = max(reduced[-1, -1] - reduced[-1, :-1] @ inverse @ reduced[:-1, -1], 1e-20)
    weights = whitened[:, :-1] * scales[:, None] @ inverse
    return _Fit(weights, inverse.diagonal() * squares / df, np.square(sds))


def _compute_stimulus_variances(
    design: np.ndarray,
    residuals: np.ndarray,
    factors: list[np.ndarray],
    fit: _Fit,
    row_variances: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, str | None]:
    """Return the coefficients' variances over stimuli, their df, and the reason for NaN df."""
    outer = [
        (codes, ratio)
        for codes, ratio in zip(factors, fit.variance_ratios, strict=True)
        if not any(other is not codes and is_nested(codes, other) for other in factors)
    ] or [(np.arange(len(design)), 0)]
    robust, robust_df, model_df = np.zeros(design.shape[1]), np.inf, np.inf
    for codes, ratio in outer:
        indicators, first_rows = build_indicators(codes), np.unique(codes, return_index=True)[1]
        between_count = np.isclose(design, design[first_rows[codes]]).all(axis=0).sum()
        if (df := len(first_rows) - between_count) < MIN_GROUP_DF:
            note = (
                f"A sampled unit has {len(first_rows)} levels, and a p-value needs "
                f"{between_count + MIN_GROUP_DF}."
            )
            return fit.variances, np.full(design.shape[1], np.nan), note
        robust += _compute_robust_variances(design, residuals, fit.weights, codes)
        # Levels with a high leverage lower the df (Bell and McCaffrey 2002).
        shares = indicators @ (np.square(fit.weights) * row_variances[:, None])
        shares += ratio * np.square(indicators @ fit.weights)
        effective_count = np.square(shares.sum(axis=0)) / np.square(shares).sum(axis=0)
        robust_df = np.minimum(robust_df, np.clip(effective_count - 1, 1, df))
        model_df = min(model_df, df)
    if len(outer) > 1:  # Cameron, Gelbach and Miller (2011)
        cells = intersect_factors(np.column_stack([codes for codes, _ in outer]))
        overlap = _compute_robust_variances(design, residuals, fit.weights, cells)
        robust -= (len(outer) - 1) * overlap
    variances = np.maximum(robust, fit.variances)
    # These df give the wider of the two 95% intervals, which is valid if either of them is. The
    # model's df alone are too many where a robust variance with few df is small by chance.
    quantiles = np.maximum(
        scipy.special.stdtrit(model_df, 0.975) * np.sqrt(fit.variances / variances),
        scipy.special.stdtrit(robust_df, 0.975) * np.sqrt(robust.clip(0) / variances),
    )
    return variances, scipy.special.stdtridf(0.975, quantiles), None


def _compute_robust_variances(
    design: np.ndarray, residuals: np.ndarray, weights: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Multiply each level's plain and jackknife errors, which approximates the unbiased CR2."""
    indicators, term_count = build_indicators(codes), design.shape[1]
    variances, step = np.zeros(term_count), max(1, _CHUNK_SIZE // term_count**2)
    for start in range(0, indicators.shape[0], step):
        chunk = indicators[start : start + step]
        errors = chunk @ (weights * residuals[:, None])
        leverages = np.stack([chunk @ (weights * column[:, None]) for column in design.T], axis=2)
        jackknife = np.linalg.solve((1 + 1e-8) * np.eye(term_count) - leverages, errors[..., None])
        variances += (errors * jackknife[..., 0]).sum(axis=0)
    return variances


def lag_within_groups(
    values: pd.DataFrame, groups: ArrayLike, positions: ArrayLike, lag: int
) -> pd.DataFrame:
    """Return for each row the `values` at its position minus `lag` in its group, or NaN."""
    groups, positions = np.asarray(groups), np.asarray(positions)
    indexed = values.set_axis(pd.MultiIndex.from_arrays([groups, positions + lag]))
    return indexed.reindex(pd.MultiIndex.from_arrays([groups, positions])).set_axis(values.index)
