"""Maps over the cortex within a component's window."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.recordings.metadata import RecordingMetadata
from brainlike.recordings.sources import (
    MAP_COLUMNS,
    SourceEstimates,
    load_sources,
    make_source_table,
)
from brainlike.recordings.time_courses import compute_window_mask, contains_window
from brainlike.stats.correlation import correlate
from brainlike.stimuli.conditions import Design


def select_window_bins(times: np.ndarray, window: Sequence[float] | None) -> np.ndarray:
    """Return the time indices in `window`: the nearest if it has none, none if out of range."""
    if window is None or not contains_window(times, window, tolerance_samples=1.5):
        return np.array([], int)
    inside = np.flatnonzero(compute_window_mask(times, window))
    return inside if len(inside) else np.abs(times - np.mean(window)).argmin(keepdims=True)


def find_peak_correlation(
    sources: SourceEstimates, activity: pd.Series, bins: np.ndarray, hemisphere: str | None
) -> tuple[float, np.ndarray]:
    """Return the time of a layer's highest correlation in `hemisphere`, and the map at that time.

    `activity` is indexed by stimulus id. Constant sources get NaN.
    """
    shared = np.isin(sources.ids, activity.index)
    r = correlate(activity[sources.ids[shared]], sources.data[:, :, bins][shared])
    left_count = len(sources.left)
    hemisphere_r = {"left": r[:left_count], "right": r[left_count:], None: r}[hemisphere]
    peak = np.nan_to_num(hemisphere_r, nan=-1).max(axis=0).argmax()
    return float(sources.times[bins[peak]]), r[:, peak]


class MapActivity(Step):
    """Average the source estimates of words over each component's window, for Figure 1."""

    about: RecordingMetadata
    sources: Path
    stimuli: Table
    design: Design

    def run(self) -> None:
        sources, stimuli = load_sources(self.sources), self.stimuli
        words = stimuli.loc[stimuli["condition"].isin(self.design.word_conditions), "id"]
        is_word = np.isin(sources.ids, words)
        evoked = sources.data[is_word if is_word.any() else slice(None)].mean(axis=0)
        maps = [
            make_source_table(
                sources.left, sources.right, component.name, evoked[:, bins].mean(axis=1)
            )
            for component in self.about.components
            if len(bins := select_window_bins(sources.times, component.window))
        ]
        table = pd.concat(maps) if maps else pd.DataFrame(columns=MAP_COLUMNS)
        description = "words" if is_word.any() else "all stimuli"
        self.write(maps=table.assign(stimuli=description, data=self.about.data))


class MapCorrelations(Step):
    """Correlate each component's layer with the grand average at every source, for Figure 6."""

    about: RecordingMetadata
    sources: Path
    activity: Table
    best_layers: Table

    def run(self) -> None:
        sources = load_sources(self.sources)
        activity = self.activity.pivot(index="id", columns="layer")["activity"]
        maps = []
        for best in self.best_layers.dropna(subset="layer").itertuples():
            component = self.about.components_by_name[best.component]
            if len(bins := select_window_bins(sources.times, component.window)):
                time, r = find_peak_correlation(
                    sources, activity[best.layer], bins, component.hemisphere
                )
                maps.append(
                    make_source_table(sources.left, sources.right, best.component, r).assign(
                        layer=best.layer, time=time
                    )
                )
        table = pd.concat(maps) if maps else pd.DataFrame(columns=[*MAP_COLUMNS, "layer", "time"])
        self.write(maps=table.assign(data=self.about.data))
