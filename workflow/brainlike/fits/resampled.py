"""A model's results on a bootstrap resample of the stimuli, stratified by condition."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from brainlike.core.files import derive_seed
from brainlike.fits.observations import build_units
from brainlike.fits.profiles import match_profile
from brainlike.fits.results import ModelResults
from brainlike.recordings.published import CONDITIONS, MEANS
from brainlike.stats.bootstrap import draw_bootstrap_indices
from brainlike.stats.correlation import correlate
from brainlike.stats.units import assign_fold_groups
from brainlike.stimuli.conditions import Design


def resample_stimuli(
    values: pd.DataFrame | pd.Series, resample: int, repeats: Mapping[str, str] | None = None
) -> np.ndarray:
    """Draw row indices of `values`, which is sorted by `(condition, id)`, within conditions.

    The draw depends only on `resample`, so it is paired across models. Ids that `repeats` maps to
    one item are drawn together.
    """
    conditions, units = values.index.codes[0], None
    if repeats:
        units = pd.factorize(pd.Series([(c, repeats.get(i, i)) for c, i in values.index]))[0]
        conditions, units = conditions[np.unique(units, return_index=True)[1]], units[:, None]
    rng = np.random.default_rng(derive_seed("resample", resample))
    return draw_bootstrap_indices(rng, len(values), units, conditions)


def compute_condition_means(activity: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """Return the layers x conditions means over the resampled `rows`."""
    _, starts, counts = np.unique(activity.index.codes[0][rows], True, return_counts=True)
    means = np.add.reduceat(activity.to_numpy()[rows], starts).T / counts
    return pd.DataFrame(means, activity.columns, [activity.index[row][0] for row in rows[starts]])


class ResampledResults(ModelResults):
    """Recomputes the properties that criteria read. The tables are those of `model`."""

    def __init__(
        self, model: ModelResults, rows: np.ndarray, amplitudes: dict[str, pd.Series]
    ) -> None:
        super().__init__(model.directory, model.min_accuracy)
        self.metrics, self._model, self._amplitudes = model.metrics, model, amplitudes
        self._rows = rows

    def load_table(self, name: str) -> pd.DataFrame:
        return self._model.load_table(name)

    @cached_property
    def means(self) -> pd.DataFrame:
        return compute_condition_means(self._model.activity, self._rows)

    @cached_property
    def profiles(self) -> dict[str, str | None]:
        conditions = list(self.means.columns)
        return {
            layer: match_profile(dict(zip(conditions, values, strict=True)))
            for layer, values in zip(self.means.index, self.means.to_numpy(), strict=True)
        }

    @cached_property
    def best_on_published(self) -> pd.DataFrame:
        best, means = {}, self.means[list(CONDITIONS)].T
        for component, published in MEANS.items():
            r = pd.Series(correlate(means, published), means.columns)
            best[component] = r.max()
        return pd.DataFrame({"r": best})

    @cached_property
    def best_on_recordings(self) -> pd.DataFrame:
        """The selected layers are fixed, because selecting again would bias r upwards."""
        best, activity = self._model.best_on_recordings, self._model.activity
        changes = []
        for component, layer in best["layer"].items():
            amplitude = self._amplitudes[component].reindex(activity.index).to_numpy()
            pairs = np.column_stack([activity[layer], amplitude])
            r = [correlate(*p[np.isfinite(p[:, 1])].T) for p in (pairs[self._rows], pairs)]
            changes.append(r[0] - r[1])
        return best.assign(r=best["r"] + changes)


def resample_probes(probes: pd.DataFrame, resample: int) -> pd.DataFrame:
    """Draw each r from its sampling distribution, in which Fisher's z is normal."""
    rng = np.random.default_rng(derive_seed("probes", resample))
    error = rng.standard_normal(len(probes)) / np.sqrt(probes["n"].to_numpy() - 3)
    return probes.assign(r=np.tanh(np.arctanh(probes["r"].to_numpy() * (1 - 1e-9)) + error))


def get_resampling_units(design: Design) -> dict[str, str]:
    """Return the `repeats` of `resample_stimuli` under which a group is drawn as a whole."""
    if not design.groups:
        return design.repeats
    ids = list(next(iter(design.groups.values())))
    return dict(zip(ids, map(str, assign_fold_groups(build_units(design, ids))), strict=True))
