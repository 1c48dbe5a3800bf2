"""The responses over sensors and time, and where each contrast and model follows them."""

from itertools import cycle
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from brainlike.core.tables import Table
from brainlike.figures.layout import (
    COLUMN_WIDTH,
    LEFT_MARGIN,
    PANEL_WIDTH,
    PanelLayout,
    split_into_rows,
)
from brainlike.figures.step import FigureStep
from brainlike.figures.style import draw_mask_outline
from brainlike.fits.sensor_maps import has_sensor_positions
from brainlike.recordings.metadata import RecordingMetadata
from brainlike.stimuli.conditions import Design
from brainlike.studies.reading.figures import panels

_TOPOMAP_SIZE, _MAP_HEIGHT, _COURSE_HEIGHT = 0.8, 1.35, 1.0


class DrawSensors(FigureStep):
    about: RecordingMetadata
    design: Design
    maps: Table
    evoked: Table
    time_courses: Table
    info: Path
    alpha: float

    def run(self) -> None:
        info, sheet = mne.io.read_info(self.info, verbose="error"), PanelLayout()
        self._draw_waveforms(sheet)
        # MNE would join each pair of gradiometers, and lose their signs.
        has_positions = has_sensor_positions(info) and "grad" not in info
        if has_positions:
            self._draw_conditions(sheet, info)
        sheet.add_heading(
            "Correlation over stimuli with the recorded signal; "
            f"{'outlined' if info['nchan'] > 1 else 'thick'} where a cluster has p < {self.alpha:g}"
        )
        limit = self.maps["r"].abs().max() or 1
        for row in split_into_rows(
            list(self.maps.groupby("model", sort=False)), 2 if has_positions else 3
        ):
            sheet.skip(0.15)
            for column, (name, rows) in enumerate(row):
                if info["nchan"] == 1:
                    axes = self._draw_course(sheet.panel(column, _COURSE_HEIGHT), rows, limit)
                else:
                    left = LEFT_MARGIN + column * (1.5 if has_positions else 1) * COLUMN_WIDTH
                    axes = self._draw_map(sheet.axes(left, PANEL_WIDTH, _MAP_HEIGHT), rows, limit)
                    if has_positions:
                        topomap_axes = sheet.axes(
                            left + PANEL_WIDTH + 0.1, _TOPOMAP_SIZE, _TOPOMAP_SIZE, down=0.15
                        )
                        self._draw_topomap(topomap_axes, rows, "r", info, limit)
                axes.set(title=name, xlabel="Time (ms)")
            sheet.skip((_COURSE_HEIGHT if info["nchan"] == 1 else _MAP_HEIGHT) + 0.45)
        if info["nchan"] > 1:
            bar = sheet.axes(LEFT_MARGIN, PANEL_WIDTH, 0.06)
            sheet.figure.colorbar(axes.collections[0], bar, orientation="horizontal", label="r")
        notes = self.maps["note"].dropna().unique().tolist() if "note" in self.maps else []
        self.save(sheet.figure, self.maps, data=self.about.data, notes=notes)

    def _draw_waveforms(self, sheet: PanelLayout) -> None:
        colours = dict(zip(self.design.conditions, cycle(self.style.condition_colours)))
        sampling_unit = "participants" if (self.about.participants or 1) > 1 else "stimuli"
        sheet.add_heading(f"Mean waveforms, with their standard error over {sampling_unit}")
        for row in split_into_rows(self.about.primary):
            sheet.skip(0.15)
            for column, name in enumerate(row):
                axes, component = (
                    sheet.panel(column, _COURSE_HEIGHT),
                    self.about.components_by_name[name],
                )
                courses = self.time_courses[self.time_courses["component"] == name]
                panels.draw_time_courses(axes, courses, component.window, colours)
                axes.set_title(component.title)
            sheet.skip(_COURSE_HEIGHT + 0.45)
        if len(colours) > 1:
            axes.legend(axes.lines, colours, loc="upper left", bbox_to_anchor=(1, 1))

    def _draw_conditions(self, sheet: PanelLayout, info: mne.Info) -> None:
        sheet.add_heading("Mean response of each condition")
        limit = (
            self._select_window(self.evoked)
            .groupby(["condition", "channel"])["amplitude"]
            .mean()
            .abs()
            .max()
        )
        conditions = [
            name for name in self.design.conditions if name in set(self.evoked["condition"])
        ]
        for row in split_into_rows(conditions, 5):
            sheet.skip(0.15)
            for column, name in enumerate(row):
                topomap_axes = sheet.axes(
                    LEFT_MARGIN + column * (_TOPOMAP_SIZE + 0.3), _TOPOMAP_SIZE, _TOPOMAP_SIZE
                )
                image = self._draw_topomap(
                    topomap_axes,
                    self.evoked[self.evoked["condition"] == name],
                    "amplitude",
                    info,
                    limit,
                )
                topomap_axes.set_title(name)
            bar = sheet.axes(LEFT_MARGIN + len(row) * (_TOPOMAP_SIZE + 0.3), 0.06, _TOPOMAP_SIZE)
            sheet.figure.colorbar(image, bar, label=self.evoked["unit"].iloc[0])
            sheet.skip(_TOPOMAP_SIZE + 0.3)

    def _select_window(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows in the first component's window, or in the time bin nearest to it."""
        start, end = self.about.components_by_name[self.about.primary[0]].window or (0, 0)
        distance = np.maximum(start - rows["time"], rows["time"] - end).clip(0)
        return rows[distance == distance.min()]

    def _draw_topomap(
        self, axes: Axes, rows: pd.DataFrame, value: str, info: mne.Info, limit: float
    ) -> Any:
        means = self._select_window(rows).groupby("channel")[value].mean()[info.ch_names].fillna(0)
        image, _ = mne.viz.plot_topomap(
            means.to_numpy(),
            info,
            axes=axes,
            cmap="RdBu_r",
            vlim=(-limit, limit),
            contours=0,
            show=False,
        )
        axes.set_xlabel(
            self.about.components_by_name[self.about.primary[0]].title.rpartition(", ")[2],
            labelpad=1,
        )
        return image

    def _draw_map(self, axes: Axes, rows: pd.DataFrame, limit: float) -> Axes:
        channels, times = rows["channel"].unique(), 1000 * rows["time"].unique()
        r, p = (rows[key].to_numpy().reshape(len(channels), -1) for key in ("r", "p"))
        half_step = np.diff(times).max(initial=2) / 2
        x, y = (
            np.append(times - half_step, times[-1] + half_step),
            np.arange(len(channels) + 1) - 0.5,
        )
        axes.pcolormesh(x, y, r, cmap="RdBu_r", vmin=-limit, vmax=limit, rasterized=True)
        draw_mask_outline(axes, x, y, p < self.alpha)
        tick_indices = np.unique(np.linspace(0, len(channels) - 1, 8).round().astype(int))
        axes.set(
            yticks=tick_indices,
            yticklabels=channels[tick_indices],
            ylim=y[[-1, 0]],
            xlim=x[[0, -1]],
        )
        return axes

    def _draw_course(self, axes: Axes, rows: pd.DataFrame, limit: float) -> Axes:
        axes.axhline(0, color="0.7", linewidth=0.5)
        axes.plot(1000 * rows["time"], rows["r"], color="0.35", linewidth=0.7)
        axes.plot(
            1000 * rows["time"],
            rows["r"].where(rows["p"] < self.alpha),
            color="#1f4e96",
            linewidth=2,
        )
        axes.set(ylim=(-1.1 * limit, 1.1 * limit), ylabel="r")
        axes.margins(x=0)
        return axes
