"""Bootstrap resampling of items."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from brainlike.stats.correlation import zscore

_TOLERANCE = 1e-9


def draw_bootstrap_indices(
    rng: np.random.Generator,
    row_count: int,
    units: np.ndarray | None = None,
    strata: np.ndarray | None = None,
) -> np.ndarray:
    """Draw the row indices of one bootstrap resample.

    Parameters
    ----------
    rng : numpy.random.Generator
    row_count : int
    units : ndarray of shape (row_count, n_factors), optional
        Codes from 0 of the units to resample instead of the rows. A row is repeated by the
        product of its units' counts, so a pair is drawn as often as both of its members.
    strata : ndarray of shape (n_units,), optional
        The sorted stratum of each unit, or of each row. Resampling is then within strata.
    """
    unit_count = row_count if units is None else units.max() + 1
    if strata is None:
        indices = rng.integers(unit_count, size=unit_count)
    else:
        _, starts, codes, sizes = np.unique(strata, True, True, True)
        indices = starts[codes] + rng.integers(sizes[codes])
    if units is None:
        return indices
    counts = np.bincount(indices, minlength=unit_count)
    return np.arange(row_count).repeat(counts[units].prod(axis=1))


def draw_bootstrap_counts(rng: np.random.Generator, count: int, resample_count: int) -> np.ndarray:
    """Draw multinomial weights, of shape (1 + resample_count, count). Row 0 is all ones."""
    weights = rng.multinomial(count, np.full(count, 1 / count), resample_count)
    return np.vstack([np.ones(count), weights])


class Bootstrap:
    """Bootstrapped correlations and regressions, computed from a table's covariance matrices.

    Each method returns an array of shape (1 + resample_count,): the statistic of the table, and
    then of each resample. All columns share the resamples, so differences are paired. A constant
    column gives NaN. For `units`, see `draw_bootstrap_indices`.
    """

    def __init__(
        self, table: pd.DataFrame, resample_count: int, seed: int, units: np.ndarray | None = None
    ) -> None:
        self._indices = {name: index for index, name in enumerate(table.columns)}
        values, rng = np.nan_to_num(zscore(table.to_numpy(float))), np.random.default_rng(seed)
        self._covariances = np.empty((1 + resample_count, values.shape[1], values.shape[1]))
        rows = values
        for resample, covariance in enumerate(self._covariances):
            if resample:
                rows = values.take(draw_bootstrap_indices(rng, len(values), units), axis=0)
            mean = np.ones(len(rows)) @ rows / max(1, len(rows))
            covariance[:] = rows.T @ rows / max(1, len(rows)) - np.outer(mean, mean)

    def correlate(self, x: str, y: str, covariates: Sequence[str] = ()) -> np.ndarray:
        """Return the (partial) Pearson r of the columns `x` and `y`."""
        partial = self._partial_out([x, y], covariates)
        return partial[:, 0, 1] / _to_sd(partial[:, 0, 0]) / _to_sd(partial[:, 1, 1])

    def compute_r2(self, y: str, predictors: Sequence[str]) -> np.ndarray:
        return 1 - self._partial_out([y], predictors)[:, 0, 0] / self._get_sd(y) ** 2

    def compute_slope(self, y: str, x: str, covariates: Sequence[str]) -> np.ndarray:
        """Return the standardized coefficient of `x` in a regression of `y` with `covariates`."""
        partial = self._partial_out([x, y], covariates)
        return partial[:, 0, 1] / _to_sd(partial[:, 0, 0]) ** 2 * self._get_sd(x) / self._get_sd(y)

    def _get_sd(self, name: str) -> np.ndarray:
        return _to_sd(self._get_block([name], [name])[:, 0, 0])

    def _partial_out(self, names: Sequence[str], covariates: Sequence[str]) -> np.ndarray:
        """Return the covariances of the residuals of `names` after regression on `covariates`."""
        cross = self._get_block(covariates, names)
        gram = self._get_block(covariates, covariates)
        inverse = np.linalg.pinv(gram, rtol=_TOLERANCE, hermitian=True)
        return self._get_block(names, names) - cross.mT @ inverse @ cross

    def _get_block(self, rows: Sequence[str], columns: Sequence[str]) -> np.ndarray:
        first, second = ([self._indices[name] for name in names] for names in (rows, columns))
        return self._covariances[:, first][:, :, second]


def _to_sd(variance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.where(variance > _TOLERANCE, variance, np.nan))
