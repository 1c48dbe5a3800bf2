"""The difference between two conditions, with participants and items both random.

It is lmerTest's `amplitude ~ second + (second | participant) + (second | item)`, fitted by REML,
with Satterthwaite's degrees of freedom. A factor whose levels each lie in one condition gets an
intercept alone, with a variance for each condition if their numbers of levels differ, as in Welch's
test. statsmodels fits crossed factors far too slowly, and gives no such test.
"""

from collections.abc import Mapping
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from brainlike.stats.correlation import is_constant
from brainlike.stats.hypothesis_tests import MIN_WELCH_COUNT
from brainlike.stats.regression import fit_regression
from brainlike.stats.units import encode_units, intersect_factors

MIN_PARTICIPANT_COUNT, MIN_ITEM_COUNT = 3, 2  # in each condition
_STEP_SIZE = 1e-3  # of the finite differences


class ContrastResult(NamedTuple):
    difference: float
    """The second condition minus the first."""
    t: float = np.nan
    df: float = np.nan
    p: float = np.nan
    converged: bool = False
    note: str | None = None
    """Why there is no p-value."""


def mixed_contrast(
    amplitude: ArrayLike,
    is_second: ArrayLike,
    participant: ArrayLike,
    item: ArrayLike | None = None,
    groups: Mapping[str, ArrayLike] | None = None,
) -> ContrastResult:
    """Test the difference between two conditions with a linear mixed model.

    Parameters
    ----------
    amplitude : array-like of shape (n_trials,)
        Must be finite.
    is_second : array-like of shape (n_trials,)
        True or 1 for a trial of the second condition, and False or 0 for one of the first.
    participant : array-like of shape (n_trials,)
    item : array-like of shape (n_trials,), optional
        If omitted, only participants are random.
    groups : mapping of str to array-like of shape (n_trials,), optional
        The labels of further sampled units, such as sentences. The test is then that of
        `fit_regression`, which takes any number of factors.

    Returns
    -------
    ContrastResult
        With too few participants or items, or with constant data, only `difference` and `note`
        are set.
    """
    amplitude, is_second = np.asarray(amplitude, float), np.asarray(is_second)
    groups = groups or {}
    columns = {"amplitude": amplitude, "is_second": is_second, "participant": participant}
    for name, column in [*columns.items(), ("item", item), *groups.items()]:
        if column is not None and np.shape(column) != (amplitude.size,):
            raise ValueError(f"{name} must have shape ({amplitude.size},), got {np.shape(column)}.")
    if invalid := [value for value in set(is_second.tolist()) if value not in (0, 1)]:
        raise ValueError(f"is_second must be boolean or contain only 0 and 1, got {invalid[0]!r}.")
    if not np.isfinite(amplitude).all():
        raise ValueError("amplitude must be finite. Drop the trials with a missing value.")
    is_second, participant = is_second.astype(bool), np.asarray(participant)
    item = None if item is None else np.asarray(item)
    if is_second.all() or not is_second.any():
        return ContrastResult(np.nan, note="A condition has no trials.")
    difference = float(amplitude[is_second].mean() - amplitude[~is_second].mean())

    factors = [_Factor(levels, is_second) for levels in (participant, item) if levels is not None]
    minima = {"participants": MIN_PARTICIPANT_COUNT, "items": MIN_ITEM_COUNT}
    for factor, (name, minimum) in zip(factors, minima.items(), strict=False):
        minimum = MIN_WELCH_COUNT if factor.has_two_variances else minimum
        if (count := factor.level_counts.min()) < minimum:
            note = f"A p-value needs {minimum} {name} in each condition, got {count}."
            return ContrastResult(difference, note=note)
    if factors[0].counts.max() < 2:
        return ContrastResult(difference, note="No participant has two trials in a condition.")
    if is_constant(amplitude):
        return ContrastResult(difference, note="The amplitudes are constant.")
    if groups:
        labels = [*groups.values(), *([] if item is None else [item])]
        units = np.hstack([encode_units(column) for column in labels])
        return _test_with_groups(amplitude, is_second, participant, units)

    scale = amplitude.std()  # the optimizer's tolerances are absolute, and MEG values are tiny
    model = _RemlModel((amplitude - amplitude.mean()) / scale, factors)
    start = np.concatenate([factor.start for factor in model.factors])
    result = scipy.optimize.minimize(
        model.compute_deviance, start, method="L-BFGS-B", jac="3-point", tol=1e-12
    )
    fit = model.solve(result.x)
    variance, df, slope = _estimate_satterthwaite(
        model, np.append(result.x, np.log(fit.squares / model.df))
    )
    t = fit.difference / np.sqrt(variance)
    p = float(2 * scipy.stats.t.sf(abs(t), df))
    converged = bool(np.isfinite(p) and slope < 0.01)
    reason = None if converged else "The mixed model did not converge."
    return ContrastResult(float(fit.difference * scale), float(t), df, p, converged, reason)


def _test_with_groups(
    amplitude: np.ndarray, is_second: np.ndarray, participant: np.ndarray, units: np.ndarray
) -> ContrastResult:
    stimuli = intersect_factors(np.column_stack([units, is_second]))
    first_rows = np.unique(stimuli, return_index=True)[1]
    responses = pd.Series(amplitude).groupby([participant, stimuli]).mean().unstack()
    predictors = pd.DataFrame({"is_second": is_second[first_rows]})
    fit = fit_regression(predictors, responses, units[first_rows]).iloc[0]
    t = fit["coefficient"] / fit["standard_error"]
    return ContrastResult(fit["slope"], t, fit["df"], fit["p"], bool(fit["p"] >= 0), fit["note"])


class _Factor:
    """A random factor with one effect per level and condition. `cells` is (n, levels * 2)."""

    def __init__(self, levels: np.ndarray, is_second: np.ndarray) -> None:
        codes = np.unique(levels, return_inverse=True)[1]
        self.levels, n = int(codes.max()) + 1, len(codes)
        self.cells = scipy.sparse.csr_array(
            (np.ones(n), (np.arange(n), 2 * codes + is_second)), (n, 2 * self.levels)
        )
        self.counts = self.cells.sum(axis=0).reshape(-1, 2)
        self.level_counts, is_crossed = (self.counts > 0).sum(axis=0), self.counts.all(axis=1).any()
        self.has_two_variances = bool(not is_crossed and np.ptp(self.level_counts))
        self.start = [0.5, 0.3, 0.3] if is_crossed else [0.5] * (1 + self.has_two_variances)

    def build_cholesky(self, entries: np.ndarray) -> np.ndarray:
        """Return the Cholesky factor of the two effects' covariance, relative to the residual."""
        if self.has_two_variances:
            return np.diag(entries)
        first, *rest = entries
        return np.array([[first, 0], rest or [first, 0]])


class _Solution(NamedTuple):
    difference: float
    relative_variance: float
    """The variance of the difference, relative to the residual variance."""
    squares: float
    log_determinants: float


class _RemlModel:
    """The factor with more levels is solved level by level, so the other determines the cost."""

    def __init__(self, y: np.ndarray, factors: list[_Factor]) -> None:
        self.factors, self.df = sorted(factors, key=lambda f: f.levels), len(y) - 2
        columns = scipy.sparse.hstack([self.factors[0].cells, y[:, None]], format="csr")
        self.products = (columns.T @ columns).toarray()
        # Maps `columns` to both conditions' indicators and y.
        self.fixed = scipy.linalg.block_diag(np.tile(np.eye(2), (self.factors[0].levels, 1)), 1)
        for large in self.factors[1:]:
            # Levels with equal counts have equal weights, so their products are summed only once.
            self.counts, count_codes, self.multiplicities = np.unique(
                large.counts, axis=0, return_inverse=True, return_counts=True
            )
            sums = (large.cells.T @ columns).toarray().reshape(large.levels, 2, -1)
            grouped_sums = (sums[count_codes == k] for k in range(len(self.counts)))
            self.blocks = np.array(
                [np.tensordot(s, s, (0, 0)).swapaxes(1, 2) for s in grouped_sums]
            )

    def solve(self, entries: np.ndarray) -> _Solution:
        small, products, determinants = self.factors[0], self.products, 0.0
        for large in self.factors[1:]:
            root = large.build_cholesky(entries[len(small.start) :])
            inner = np.eye(2) + root.T @ (self.counts[:, :, None] * root)
            products = products - np.tensordot(root @ np.linalg.inv(inner) @ root.T, self.blocks, 3)
            determinants += self.multiplicities @ np.linalg.slogdet(inner)[1]
        # The Cholesky factor of all levels is block-diagonal, so it multiplies pairs of rows.
        root, size = small.build_cholesky(entries[: len(small.start)]).T, 2 * small.levels
        rows = (root @ products[:-1].reshape(small.levels, 2, -1)).reshape(size, -1)
        system = (root @ rows[:, :-1].T.reshape(small.levels, 2, -1)).reshape(size, size)
        lower = np.linalg.cholesky(np.eye(size) + system)
        projected = scipy.linalg.solve_triangular(
            lower, rows @ self.fixed, lower=True, check_finite=False
        )
        reduced = self.fixed.T @ products @ self.fixed - projected.T @ projected
        inverse, contrast = np.linalg.inv(reduced[:2, :2]), np.array([-1, 1])
        means = inverse @ reduced[:2, 2]
        determinants += 2 * np.log(lower.diagonal()).sum() - np.linalg.slogdet(inverse)[1]
        squares = max(reduced[2, 2] - means @ reduced[:2, 2], 1e-12)
        return _Solution(contrast @ means, contrast @ inverse @ contrast, squares, determinants)

    def compute_deviance(self, entries: np.ndarray) -> float:
        fit = self.solve(entries)
        return float(fit.log_determinants + self.df * np.log(fit.squares / self.df))


def _estimate_satterthwaite(model: _RemlModel, optimum: np.ndarray) -> tuple[float, float, float]:
    """Return the difference's variance, its df, and the estimated remaining drop in deviance.

    `optimum` ends with the logarithm of the residual variance.
    """

    def evaluate(parameters: np.ndarray) -> np.ndarray:
        fit, residual = model.solve(parameters[:-1]), np.exp(parameters[-1])
        deviance = fit.log_determinants + fit.squares / residual + model.df * parameters[-1]
        return np.array([deviance, residual * fit.relative_variance])

    steps, curvature = _STEP_SIZE * np.eye(len(optimum)), np.empty((len(optimum),) * 2)
    slope, gradient = np.transpose(
        [evaluate(optimum + h) - evaluate(optimum - h) for h in steps]
    ) / (2 * _STEP_SIZE)
    signs = list(product((1, -1), repeat=2))
    for i, j in combinations_with_replacement(range(len(optimum)), 2):
        corners = (a * b * evaluate(optimum + a * steps[i] + b * steps[j])[0] for a, b in signs)
        curvature[i, j] = curvature[j, i] = sum(corners) / (2 * _STEP_SIZE) ** 2
    values, vectors = np.linalg.eigh(curvature)
    is_identified = values > 1e-3  # on a singular fit, some directions change nothing
    inverse = vectors[:, is_identified] / values[is_identified] @ vectors[:, is_identified].T
    variance = evaluate(optimum)[1]
    return (
        variance,
        float(variance**2 / (gradient @ inverse @ gradient)),
        slope @ inverse @ slope / 2,
    )
