"""Compare one model's layers with the components, and select a layer for each."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.fits.observations import Observations, get_units
from brainlike.fits.profiles import match_profile
from brainlike.recordings.published import CONDITIONS, MEANS
from brainlike.stats.correlation import correlate, zscore
from brainlike.stats.crossed import count_effective_layers
from brainlike.stats.selection import cross_validate_selection, select_layer
from brainlike.stats.units import assign_fold_groups

_BEST_COLUMNS = ["component", "layer", "r", "matches", "data", "n", "held_out_r", "chosen_on"]
_BEST_COLUMNS += ["low", "high"]


def pivot_activity(activity: pd.DataFrame) -> pd.DataFrame:
    """Return stimuli x layers, with sorted `(condition, id)` rows and layers in input order."""
    wide = activity.pivot(index=["condition", "id"], columns="layer", values="activity")
    return wide[activity["layer"].unique()].sort_index()


def compare_model(
    layers: pd.DataFrame,
    conditions: Sequence[str],
    responses: pd.DataFrame,
    observations: Observations | None = None,
) -> dict[str, pd.DataFrame]:
    """Compare one model with the published means and with the recordings.

    Parameters
    ----------
    layers : DataFrame of shape (n_stimuli, n_layers)
        Indexed by sorted `(condition, id)`.
    conditions : sequence of str
    responses : DataFrame
        The grand averages, with the columns `component`, `id`, `amplitude` and `data`.
    observations : Observations, optional
        Needed for the intervals.

    Returns
    -------
    dict of DataFrame
        The tables, by the stem of their file name.
    """
    profiles = compute_layer_profiles(layers, conditions)
    fit = fit_published_means(profiles, pd.DataFrame(MEANS, CONDITIONS))
    correlations, best = compare_with_responses(layers, responses, profiles, fit, observations)
    return {
        "profiles": profiles,
        "published_fit": fit,
        "correlations": correlations,
        "best_layers": best,
    }


def compute_layer_profiles(layers: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """Return `layer, condition, mean, profile`. The profile is missing if none matches."""
    means = layers.groupby("condition").mean().reindex(conditions)
    rows = [
        (layer, condition, mean, match_profile(column.to_dict()))
        for layer, column in means.items()
        for condition, mean in column.items()
    ]
    return pd.DataFrame(rows, columns=["layer", "condition", "mean", "profile"])


def fit_published_means(profiles: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Correlate each layer with `published`, conditions x components, if the conditions match."""
    rows = []
    if set(profiles["condition"]) == set(CONDITIONS):
        means = profiles.pivot(index="condition", columns="layer", values="mean")
        means = means[profiles["layer"].unique()]
        for component, target in published.items():
            r = correlate_layers(means, target[means.index])
            matching = find_matching_layers(profiles, component)
            best = select_layer_name(r)
            rows += [(name, component, r[name], name in matching, name == best) for name in means]
    return pd.DataFrame(rows, columns=["layer", "component", "r", "matches", "best"])


def select_layer_name(r: pd.Series) -> str:
    return str(r.index[select_layer(r)])


def compare_with_responses(
    layers: pd.DataFrame,
    responses: pd.DataFrame,
    profiles: pd.DataFrame,
    fit: pd.DataFrame,
    observations: Observations | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the r over stimuli of each layer with each component, and the selected layers."""
    correlations, best = [], []
    for component, rows in responses.groupby("component", sort=False):
        amplitude = rows.dropna(subset="amplitude").set_index("id")["amplitude"]
        matched = layers.droplevel("condition")
        matched = matched[matched.index.isin(amplitude.index)]
        if matched.empty:
            raise InputError(f"{component}: none of its responses has the id of a stimulus.")
        amplitude, data = amplitude[matched.index], rows["data"].iloc[0]
        r = correlate_layers(matched, amplitude)
        correlations += [(layer, component, value, data) for layer, value in r.items()]

        published = fit[fit["component"] == component].set_index("layer")["r"]
        if data == "simulated" and len(published):
            layer, basis = select_layer_name(published), "published means"
            predicted, layer_count = matched[layer].to_numpy(), 1.0
        else:
            layer, basis = select_layer_name(r), "recordings"
            groups = assign_fold_groups(get_units(rows, matched.index), zscore(matched))
            predicted = cross_validate_selection(matched, amplitude, groups)
            layer_count = count_effective_layers(matched)
        held_out, bounds = float(correlate(predicted, amplitude)), (np.nan, np.nan)
        if observations:
            bounds = observations.compute_interval(
                component, matched.index, predicted, matched[layer], layer_count
            )
        matches = layer in find_matching_layers(profiles, component)
        best.append(
            (component, layer, r[layer], matches, data, len(matched), held_out, basis, *bounds)
        )
    return (
        pd.DataFrame(correlations, columns=["layer", "component", "r", "data"]),
        pd.DataFrame(best, columns=_BEST_COLUMNS),
    )


def find_matching_layers(profiles: pd.DataFrame, component: str) -> set[str]:
    return set(profiles.loc[profiles["profile"] == component, "layer"])


def correlate_layers(layers: pd.DataFrame, amplitude: pd.Series) -> pd.Series:
    return pd.Series(correlate(layers, amplitude), layers.columns)
