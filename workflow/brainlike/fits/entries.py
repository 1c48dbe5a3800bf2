"""The models and baselines of a ranking, and their predictions of held-out stimuli."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from brainlike.fits.layers import compare_model, correlate_layers, find_matching_layers
from brainlike.fits.observations import Observations, get_units
from brainlike.stats.correlation import correlate, residualize, subtract_group_means
from brainlike.stats.crossed import count_effective_layers
from brainlike.stats.selection import (
    FOLD_COUNT,
    MIN_ITEM_COUNT,
    assign_folds,
    cross_validate_selection,
    select_layer,
)
from brainlike.stats.units import assign_fold_groups
from brainlike.stimuli.frequency_lookup import FrequencyLookup, add_missing_indicator
from brainlike.stimuli.writing import count_letters

CONDITION, UNTRAINED = "condition alone", "untrained network"
_FIT_COLUMNS = ["baseline", "against", "component", "layer", "r", "matches", "data"]


class Prediction(NamedTuple):
    layer: str | None
    held_out: np.ndarray
    in_sample: np.ndarray
    sign: int = 1
    """The direction in which `layer` predicts. The predictions are not multiplied by it."""
    sign_selected: bool = False
    """Whether `sign` was selected on the responses."""
    layer_count: float = 1
    """The effective number of layers among which the responses selected `layer`."""


@dataclass
class LayerPredictor:
    """A predictor that selects a column of `activity`, a stimuli x layers table."""

    activity: pd.DataFrame
    conditions: Sequence[str]
    responses: pd.DataFrame
    observations: Observations | None = None
    either_sign: bool = True
    """If false, as in the paper, only higher activity may predict a stronger response."""

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        return compare_model(self.activity, self.conditions, self.responses, self.observations)

    def predict(
        self,
        component: str,
        amplitude: pd.Series,
        items: np.ndarray,
        *,
        within: bool,
        covariates: pd.DataFrame | None = None,
    ) -> Prediction:
        """`amplitude` is indexed by sorted `(condition, id)`."""
        layers = self.activity.loc[amplitude.index]
        if within:
            conditions = amplitude.index.get_level_values("condition").to_numpy()
            residuals = subtract_group_means(np.column_stack([amplitude, layers]), conditions)
            amplitude = pd.Series(residuals[:, 0], layers.index)
            layers = pd.DataFrame(residuals[:, 1:], layers.index, layers.columns)
        if covariates is not None:
            amplitude, layers = regress_out(covariates, amplitude), regress_out(covariates, layers)
        is_simulated = (
            self.responses["data"].iloc[0] == "simulated"
            and not (published := self.get_published_fit(component)).empty
        )
        r = published if is_simulated else correlate_layers(layers, amplitude)
        layer = self.select_layer(r)
        signs = np.where(self.either_sign & (r < 0), -1, 1)
        sign, in_sample = int(signs[r.index.get_loc(layer)]), layers[layer].to_numpy()
        if is_simulated:
            return Prediction(layer, in_sample, in_sample, sign)
        # A fold may select a layer of the opposite sign, so all are oriented like `layer`.
        held_out = cross_validate_selection(
            layers * signs * sign, amplitude, items, either_sign=self.either_sign
        )
        layer_count = count_effective_layers(layers)
        return Prediction(layer, held_out, in_sample, sign, self.either_sign, layer_count)

    def get_published_fit(self, component: str) -> pd.Series:
        """Return each layer's r with the published means, or nothing if there are none."""
        fit = self.tables["published_fit"]
        return fit[fit["component"] == component].set_index("layer")["r"]

    def select_layer(self, r: pd.Series) -> str:
        return str(r.index[select_layer(r, either_sign=self.either_sign)])


class ConditionMeanPredictor:
    """Predicts a stimulus by its condition's mean minus the overall mean, in the other folds."""

    def predict(
        self,
        component: str,
        amplitude: pd.Series,
        items: np.ndarray,
        *,
        within: bool,
        covariates: pd.DataFrame | None = None,
    ) -> Prediction:
        conditions, folds = amplitude.index.get_level_values("condition"), assign_folds(items)
        held_out = np.zeros(len(amplitude))
        if within or conditions.nunique() < 2 or len(set(items)) < MIN_ITEM_COUNT:
            return Prediction(None, held_out, held_out)
        amplitude = amplitude if covariates is None else regress_out(covariates, amplitude)
        for fold in range(FOLD_COUNT):
            train = amplitude[folds != fold]
            means = train.groupby("condition").mean() - train.mean()
            held_out[folds == fold] = means.reindex(conditions[folds == fold], fill_value=0)
        in_sample = amplitude.groupby("condition").transform("mean")
        predictions = pd.DataFrame({"held out": held_out, "in sample": in_sample})
        predictions = predictions if covariates is None else regress_out(covariates, predictions)
        return Prediction(None, *predictions.to_numpy().T)


def regress_out(covariates: pd.DataFrame, table: Any) -> Any:
    """Return the residuals of a series or table that is indexed by `(condition, id)`."""
    rows = covariates.loc[table.index.get_level_values("id")].to_numpy()
    return 0 * table + residualize(table.to_numpy(float), rows)


@dataclass(frozen=True)
class RankingEntry:
    """One row of a ranking."""

    name: str
    runs: Sequence[LayerPredictor | ConditionMeanPredictor]
    """One for each training seed."""
    baseline: bool = False
    trained: bool = False
    """Trained on words here, so that another seed would give another network."""
    accuracy: float | None = None
    flagged: bool = False
    stimuli_read: float | None = None
    has_pattern: bool = False
    """It has more than one value per stimulus."""
    note: str | None = None


def get_grand_averages(responses: pd.DataFrame) -> dict[str, pd.Series]:
    """Return each component's amplitudes, indexed by sorted `(condition, id)`."""
    return {
        name: rows.set_index(["condition", "id"])["amplitude"].dropna().sort_index()
        for name, rows in responses.groupby("component", sort=False)
    }


def get_row_items(responses: pd.DataFrame, amplitude: pd.Series) -> np.ndarray:
    """Return the group that folds hold out as a whole, for each row of a grand average."""
    return assign_fold_groups(get_units(responses, amplitude.index.get_level_values("id")))


def compute_stimulus_properties(
    texts: Sequence[str], images: np.ndarray | None, lookup: FrequencyLookup | None
) -> dict[str, np.ndarray]:
    """Return the properties that some stimulus has, with NaN for the stimuli that lack them."""
    properties = {"length": np.array([count_letters(text) or np.nan for text in texts], float)}
    if images is not None:
        properties = {"pixel contrast": np.array([image.std() for image in images])} | properties
    if lookup:
        properties["frequency"] = lookup.get_log_frequencies(texts)
    return {name: values for name, values in properties.items() if np.isfinite(values).any()}


def build_baseline_entries(
    properties: pd.DataFrame,
    untrained: LayerPredictor | None,
    conditions: Sequence[str],
    responses: pd.DataFrame,
) -> list[RankingEntry]:
    """If enough stimuli lack a property, the indicator of those is its second layer."""
    entries = [RankingEntry(CONDITION, [ConditionMeanPredictor()], baseline=True)]
    for name, values in properties.set_index(["condition", "id"]).sort_index().items():
        count = values.isna().sum()
        names = [name, f"no {name}"] if count >= MIN_ITEM_COUNT else [name]
        columns = add_missing_indicator(values.to_numpy(float))[:, : len(names)]
        layers = pd.DataFrame(columns, values.index, names)
        note = f"{count:,} of {len(values):,} stimuli have no {name}." if count else None
        run = LayerPredictor(layers, conditions, responses)
        entries.append(RankingEntry(str(name), [run], baseline=True, note=note))
    if untrained:
        entries.append(RankingEntry(UNTRAINED, [untrained], baseline=True, has_pattern=True))
    return entries


def compute_baseline_fits(entries: Sequence[RankingEntry], responses: pd.DataFrame) -> pd.DataFrame:
    """Return each baseline's signed r against the `published` means and the `recordings`."""
    rows: list[tuple[object, ...]] = []
    for entry in entries:
        (run,) = entry.runs
        fits: list[tuple[str, str, str | None, float, str]] = []
        if isinstance(run, LayerPredictor):
            for name in run.tables["published_fit"]["component"].unique():
                best = run.select_layer(r := run.get_published_fit(name))
                fits.append(("published", name, best, r[best], "published"))
        for name, amplitude in get_grand_averages(responses).items():
            items = get_row_items(responses, amplitude)
            prediction = run.predict(name, amplitude, items, within=False)
            value = float(correlate(prediction.held_out, amplitude))
            fits.append(("recordings", name, prediction.layer, value, responses["data"].iloc[0]))
        for against, name, layer, value, data in fits:
            matches = isinstance(run, LayerPredictor) and layer in find_matching_layers(
                run.tables["profiles"], name
            )
            rows.append((entry.name, against, name, layer, value, matches, data))
    return pd.DataFrame(rows, columns=_FIT_COLUMNS)
