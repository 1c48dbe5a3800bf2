"""Responses by participant, stimulus and item, from which the interval of a fit is computed."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from brainlike.stats.crossed import CorrelationFit, CrossedEstimates, fit_responses
from brainlike.stats.units import encode_units
from brainlike.stimuli.conditions import Design

_GROUP_PREFIX = "group "


class Observations:
    def __init__(
        self, responses: pd.DataFrame, amplitudes: pd.DataFrame | None, alpha: float
    ) -> None:
        """Without the participants' `amplitudes`, intervals cover items only."""
        self.alpha = alpha
        self.stimuli = responses.assign(item=get_items(responses)).groupby("id").first()
        self._units = encode_units(get_units(responses, self.stimuli.index))
        trials = responses.assign(participant="average") if amplitudes is None else amplitudes
        self._wide = trials.pivot(
            index="participant", columns=["component", "id"], values="amplitude"
        )

    def get_responses(self, component: str, ids: pd.Index) -> np.ndarray:
        """Return an array of shape (n_participants, n_ids), with NaN for missing values."""
        return self._wide[component].reindex(columns=ids).to_numpy()

    def fit(
        self,
        component: str,
        ids: pd.Index,
        predicted: ArrayLike,
        *,
        within: bool = False,
        covariates: pd.DataFrame | None = None,
    ) -> CorrelationFit:
        """`predicted` has shape (2, n_models, n_ids): held-out, then in-sample predictions."""
        stimuli, predicted = self.stimuli, np.swapaxes(predicted, 1, 2)
        aligned = np.full((2, len(stimuli), predicted.shape[2]), np.nan)
        aligned[:, stimuli.index.get_indexer(ids)] = predicted
        responses = self.get_responses(component, stimuli.index)
        conditions = stimuli["condition"].to_numpy()
        design = None if covariates is None else covariates.loc[stimuli.index].to_numpy()
        return fit_responses(
            aligned[0],
            aligned[1],
            responses,
            conditions,
            self._units,
            within=within,
            covariates=design,
        )

    def compute_interval(
        self,
        component: str,
        ids: pd.Index,
        held_out: ArrayLike,
        in_sample: ArrayLike,
        layer_count: float,
    ) -> tuple[float, float]:
        fit = self.fit(component, ids, np.array([[held_out], [in_sample]]))
        estimates = CrossedEstimates([fit], [[0]], [False], layer_counts=layer_count)
        result = estimates.test(np.ones((1, 1)), self.alpha)
        return result["low"][0], result["high"][0]


def get_items(responses: pd.DataFrame) -> pd.Series:
    return responses["item" if "item" in responses else "id"]


def build_units(design: Design, ids: Iterable[str]) -> pd.DataFrame:
    """Return the sampled units of `ids`: the column `item`, and `group NAME` for each group."""
    ids = list(ids)
    groups = {
        _GROUP_PREFIX + name: [labels[id_] for id_ in ids] for name, labels in design.groups.items()
    }
    return pd.DataFrame({"item": design.items(ids), **groups}, ids)


def add_units(responses: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Add the columns of `build_units` to a table with the column `id`."""
    return responses.assign(**build_units(design, responses["id"]).set_axis(responses.index))


def get_units(responses: pd.DataFrame, ids: Iterable[str]) -> pd.DataFrame:
    """Return the columns that `add_units` added to `responses`, with a row for each of `ids`."""
    groups = responses.filter(regex=f"^{_GROUP_PREFIX}")
    units = pd.DataFrame({"item": get_items(responses), **groups})
    return units.groupby(responses["id"].to_numpy()).first().loc[list(ids)]
