"""Correlations of layers with responses at each time, and their cluster permutation tests."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads each submodule at its first use
from numpy.typing import ArrayLike

from brainlike.stats.correlation import zscore
from brainlike.stats.hypothesis_tests import compute_cluster_p_values
from brainlike.stats.units import assign_blocks

STIMULUS_GROUP_COUNT = 20
_MIN_STIMULUS_COUNT = 4
_MIN_GROUP_COUNT = 6  # the sign flips of fewer cannot give a two-sided p < 0.05
_CLUSTER_FORMING_P = 0.01  # two-sided


class ParticipantData(NamedTuple):
    """The responses of one participant, or a grand average."""

    ids: np.ndarray
    values: np.ndarray
    """Of shape (n_ids, n_times) or (n_ids, n_channels, n_times)."""


class TimeMap(NamedTuple):
    """Correlations, split in two ways into the observations of a cluster test."""

    by_participant: np.ndarray
    """Of shape (n_participants, n_layers, n_times)."""
    by_stimuli: np.ndarray
    """Of shape (n_stimulus_groups, n_layers, n_times)."""


class TimeMapAccumulator:
    """Builds a `TimeMap` from one participant at a time. See `correlate_over_time`."""

    def __init__(self, layers: pd.DataFrame, units: ArrayLike | None = None) -> None:
        self._layers, self._ids = layers.to_numpy(), layers.index.get_level_values("id")
        codes = assign_blocks(self._ids if units is None else units, zscore(self._layers))
        self._group_count = min(STIMULUS_GROUP_COUNT, codes.max() + 1)
        self._groups = codes % self._group_count
        self._correlations: list[np.ndarray] = []
        self._sums = self._counts = np.zeros(())

    def add(self, participant: ParticipantData) -> None:
        rows = self._ids.get_indexer(participant.ids)
        if (is_matched := rows >= 0).sum() < _MIN_STIMULUS_COUNT:
            return
        # Sorted by group, each group is a slice, and the data are copied only once.
        order = np.flatnonzero(is_matched)[self._groups[rows[is_matched]].argsort(kind="stable")]
        starts = np.searchsorted(self._groups[rows[order]], np.arange(self._group_count + 1))
        dtype = np.result_type(participant.values, np.float32)
        y = participant.values[order].astype(dtype, copy=False)
        x = zscore(self._layers[rows[order]]).astype(dtype)
        y -= y[0].copy()  # leaves a constant column at exactly 0
        y -= np.ones(len(y), dtype) @ y / len(y)
        norms = np.sqrt(len(y) * np.einsum("ij,ij->j", y, y).astype(float))
        terms = np.array([x[start:stop].T @ y[start:stop] for start, stop in pairwise(starts)])
        terms = terms / np.where(norms > 0, norms, np.nan)
        self._correlations.append(terms.sum(axis=0))
        self._sums = self._sums + np.nan_to_num(terms)
        self._counts = self._counts + np.isfinite(terms)

    @property
    def time_map(self) -> TimeMap:
        means = self._sums / np.where(self._counts, self._counts, np.nan)
        return TimeMap(np.array(self._correlations), means)


def correlate_over_time(
    layers: pd.DataFrame,
    participants: Iterable[ParticipantData],
    units: ArrayLike | None = None,
) -> TimeMap:
    """Compute the Pearson r over stimuli of each layer with each participant at each time.

    Parameters
    ----------
    layers : DataFrame of shape (n_stimuli, n_layers)
        With the index level `id`. Rows sorted by condition give stratified stimulus groups.
    participants : iterable of ParticipantData
        With values of shape (n_ids, n_times).
    units : array-like of shape (n_stimuli,) or (n_stimuli, n_factors), optional
        Labels of the sampled units. Stimuli in one of their blocks share a stimulus group.

    Returns
    -------
    TimeMap
    """
    accumulator = TimeMapAccumulator(layers, units)
    for participant in participants:
        accumulator.add(participant)
    return accumulator.time_map


def compute_nanmean(values: np.ndarray) -> np.ndarray:
    """Return `numpy.nanmean` along axis 0, without its warning where all values are NaN."""
    counts = np.isfinite(values).sum(axis=0)
    return np.nansum(values, axis=0) / np.where(counts, counts, np.nan)


def build_cluster_table(
    time_map: TimeMap,
    layers: Sequence[str],
    times: np.ndarray,
    permutations: int,
    seed: int,
    adjacency: scipy.sparse.sparray | None = None,
) -> pd.DataFrame:
    """Run two-sided cluster permutation tests over time and adjacent layers.

    All participants saw the same stimuli, so they share any chance correlation. A point therefore
    gets the larger of its p-values over stimulus groups and, if there are several, participants.

    Parameters
    ----------
    time_map : TimeMap
    layers : sequence of str
    times : ndarray of shape (n_times,)
    permutations, seed : int
    adjacency : sparse array of shape (n_layers, n_layers), optional
        By default, consecutive layers are adjacent.

    Returns
    -------
    DataFrame
        With the columns `layer`, `time`, `r`, `p`, `p_participants` and `p_stimuli`. With too
        few stimulus groups, `p` is NaN and a column `note` says so.
    """
    if adjacency is None:
        adjacency = scipy.sparse.coo_array(np.eye(len(layers), k=1) + np.eye(len(layers), k=-1))

    def compute_p_values(observations: np.ndarray) -> np.ndarray:
        observations = observations[np.isfinite(observations).any(axis=(1, 2))]
        if len(observations) < 2:
            return np.full(len(layers) * len(times), np.nan)
        threshold = scipy.stats.t.isf(_CLUSTER_FORMING_P / 2, len(observations) - 1)
        tails = [
            compute_cluster_p_values(
                tail, adjacency, threshold=threshold, permutations=permutations, seed=seed
            )
            for tail in (observations, -observations)
        ]
        return np.minimum(2 * np.minimum(*tails), 1).ravel()

    p_participants, p_stimuli = map(compute_p_values, time_map)
    columns: dict[str, object] = {
        "r": compute_nanmean(time_map.by_participant).ravel(),
        "p": np.maximum(p_stimuli, np.nan_to_num(p_participants)),
        "p_participants": p_participants,
        "p_stimuli": p_stimuli,
    }
    if (group_count := len(time_map.by_stimuli)) < _MIN_GROUP_COUNT:
        note = (
            f"A p-value needs {_MIN_GROUP_COUNT} independent blocks of stimuli, got {group_count}."
        )
        columns |= {"p": np.nan, "p_stimuli": np.nan, "note": note}
    points = pd.MultiIndex.from_product([layers, times.round(9)], names=["layer", "time"])
    return pd.DataFrame(columns, points).reset_index()
