"""Regress each component on the continuous predictors and the covariates together."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.core.columns import encode_categories, read_categorical_column, read_variable
from brainlike.core.errors import InputError
from brainlike.core.number_parsing import parse_numbers
from brainlike.core.tables import Table
from brainlike.core.user_tables import format_row_errors
from brainlike.fits.observations import build_units
from brainlike.fits.settings import Spillover
from brainlike.fits.steps import FitStep
from brainlike.predictors.settings import Predictor
from brainlike.predictors.values import PROPERTIES, read_stimulus_columns, read_values
from brainlike.stats.hypothesis_tests import correct_fdr
from brainlike.stats.regression import fit_regression, lag_within_groups
from brainlike.stimuli.frequency_lookup import add_missing_indicator
from brainlike.stimuli.settings import StimulusTable

log = logging.getLogger(__name__)

PREDICTOR, COVARIATE = "predictor", "covariate"
# Terms that are fitted but not reported. Categories are not lagged either.
_MISSING_INDICATOR, _CATEGORY = "missing indicator", "category"


def read_positions(
    spillover: Spillover, source: StimulusTable | None, ids: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the group of each of `ids`, and its position in that group."""
    within, position = spillover.within, spillover.position
    cells = read_stimulus_columns(source, ids, [within, *filter(None, [position])])
    assert source
    groups = read_categorical_column(cells, within, source.path).to_numpy()
    if position:
        positions = parse_numbers(cells, position, source.path)
    else:
        positions = cells.index.to_series().groupby(groups).rank()
    is_repeated = pd.MultiIndex.from_arrays([groups, positions]).duplicated()
    errors = [(row, f"{position} is repeated in its {within}.") for row in cells.index[is_repeated]]
    errors += [
        (row, f"{position} is not a whole number.") for row in cells.index[positions % 1 > 0]
    ]
    if errors:
        raise InputError(*format_row_errors(source.path, sorted(errors)))
    if (
        add_lags(pd.DataFrame({(PREDICTOR, "", 0): positions}), groups, positions, spillover.lags)
        .dropna()
        .empty
    ):
        raise InputError(
            f"{source.path}: no {within} has {spillover.lags + 1} stimuli at consecutive "
            f"positions, which lags={spillover.lags} needs."
        )
    return groups, positions.to_numpy()


def add_lags(
    terms: pd.DataFrame, groups: np.ndarray, positions: np.ndarray | pd.Series, lag_count: int
) -> pd.DataFrame:
    """Append the earlier stimuli's values to `terms`, whose columns are `(role, term, lag)`."""
    numeric = terms.loc[:, terms.columns.get_level_values(0) != _CATEGORY]
    lagged = [
        lag_within_groups(numeric, groups, positions, lag).rename(columns={0: lag}, level=2)
        for lag in range(1, lag_count + 1)
    ]
    return pd.concat([terms, *lagged], axis=1)


class FitRegression(FitStep):
    stimuli: Table
    properties: Table | None
    patterns: dict[str, Path]
    """The outputs of the language models."""
    predictors: dict[str, Predictor]
    covariates: list[str]
    source: StimulusTable | None

    def run(self) -> None:
        assert self.observations and self.about
        ids = self.stimuli["id"].tolist()
        terms = pd.DataFrame(self._read_predictors(ids) | self._read_covariates(ids), ids)
        if spillover := self.statistics.spillover:
            terms = add_lags(terms, *read_positions(spillover, self.source, ids), spillover.lags)
        terms.columns.names = ["role", "term", "lag"]
        units, tables, points = build_units(self.design, ids), [], []
        for name in self.about.primary:
            responses = self.observations.get_responses(name, terms.index)
            fit = fit_regression(terms, responses, units, self.statistics.alpha)
            fit = terms.columns.to_frame(index=False).join(fit.drop(columns="term"))
            log.info("%s: %d of %d stimuli fitted", name, fit["n"].iloc[0], len(ids))
            tables.append(fit[fit["role"].isin([PREDICTOR, COVARIATE])].assign(component=name))
            points.append(_build_points(terms, responses, fit).assign(component=name))
        table = pd.concat(tables, ignore_index=True)
        is_predictor = table["role"] == PREDICTOR
        adjusted = table["p"].groupby(is_predictor).transform(correct_fdr)
        table.insert(table.columns.get_loc("p") + 1, "p_fdr", adjusted)
        table.insert(0, "component", table.pop("component"))
        self.write(coefficients=table.assign(data=self.about.data), points=pd.concat(points))

    def _read_predictors(self, ids: list[str]) -> dict[tuple[str, str, int], np.ndarray]:
        terms = {}
        for name, predictor in self.predictors.items():
            if predictor.language_model:
                with np.load(self.patterns[name]) as saved:
                    values = pd.DataFrame(saved["surprisal"], saved["ids"], ["surprisal"]).loc[ids]
            else:
                values = read_values(predictor, self.source, ids)
            for column in values:
                term = f"{name}: {column}" if values.shape[1] > 1 else name
                terms[PREDICTOR, term, 0] = values[column].to_numpy(float)
        return terms

    def _read_covariates(self, ids: list[str]) -> dict[tuple[str, str, int], np.ndarray]:
        required = [name for name in self.covariates if name not in PROPERTIES]
        cells = read_stimulus_columns(self.source, ids, required, self.covariates)
        terms: dict[tuple[str, str, int], np.ndarray] = {}
        for name in self.covariates:
            if self.source and name in cells:
                values = read_variable(cells, name, self.source.path)
                if isinstance(values.dtype, pd.CategoricalDtype):
                    indicators = encode_categories(values, self.source.path).T
                    terms |= {(_CATEGORY, f"{name} {i}", 0): v for i, v in enumerate(indicators)}
                    continue
            else:
                assert self.properties is not None
                values = self.properties.set_index("id").loc[ids, name]
            terms[COVARIATE, name, 0], *missing = add_missing_indicator(values.to_numpy(float)).T
            if missing:
                terms[_MISSING_INDICATOR, name, 0] = missing[0]
        return terms


def _build_points(terms: pd.DataFrame, responses: np.ndarray, fit: pd.DataFrame) -> pd.DataFrame:
    """Return the grand average by the best predictor: that with the largest absolute coefficient.

    In the column `adjusted`, the fitted effects of all other terms are subtracted.
    """
    best = fit["coefficient"].abs().fillna(0)[fit["role"] == PREDICTOR].idxmax()
    average = pd.DataFrame(responses, columns=terms.index).mean()
    terms = terms[average.notna()].dropna()
    slopes = fit["slope"].fillna(0).mask(fit.index == best, 0).to_numpy()
    points = {
        "term": fit["term"][best],
        "lag": fit["lag"][best],
        "value": terms.iloc[:, best],
        "amplitude": average[terms.index],
        "adjusted": average[terms.index] - (terms - terms.mean()).to_numpy() @ slopes,
    }
    return pd.DataFrame(points).reset_index(names="id")
