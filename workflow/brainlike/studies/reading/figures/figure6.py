"""Figure 6: each component against the layer that stands for it, and where that layer fits."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.mlab import GaussianKDE

from brainlike.core.tables import Table
from brainlike.figures.layout import (
    COLUMN_WIDTH,
    LEFT_MARGIN,
    PANEL_WIDTH,
    PanelLayout,
    split_into_rows,
)
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH, format_signed
from brainlike.recordings.metadata import ComponentMetadata, RecordingMetadata
from brainlike.stimuli.conditions import Design
from brainlike.studies.reading.figures.distributions import MIN_DENSITY_SAMPLES
from brainlike.studies.reading.figures.panels import MAP_HEIGHT, describe_missing_map, draw_map


def draw_joint(
    axes: Axes, points: pd.DataFrame, x: str, y: str, colours: Mapping[str, str]
) -> None:
    """`points` has the columns `condition`, x and y."""
    top = axes.inset_axes((0, 1.02, 1, 0.16), sharex=axes)
    right = axes.inset_axes((1.02, 0, 0.16, 1), sharey=axes)
    shuffled = points.sample(frac=1, random_state=0)  # or the last condition would hide the others
    point_colours = shuffled["condition"].map(colours).tolist()
    axes.scatter(shuffled[x], shuffled[y], c=point_colours, s=5, alpha=0.7, linewidths=0)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # the densities must not widen them
    for name, colour in colours.items():
        subset = points[points["condition"] == name]
        for column, limits, fill in (
            (x, axes.get_xlim(), top.fill_between),
            (y, axes.get_ylim(), right.fill_betweenx),
        ):
            if len(subset) >= MIN_DENSITY_SAMPLES and subset[column].nunique() > 1:
                grid = np.linspace(*limits, 200)
                density = GaussianKDE(subset[column].to_numpy())(grid)
                height = density / (density.max() or 1)
                fill(grid, height, facecolor=(colour, 0.2), edgecolor=colour, linewidth=0.6)
    top.set_axis_off()
    right.set_axis_off()


JOINT_PLOT_SIZE = PANEL_WIDTH - 0.3


class DrawFigure6(FigureStep):
    about: RecordingMetadata
    design: Design
    responses: Table
    activity: Table
    best_layers: Table
    maps: Table | None

    def run(self) -> None:
        components, conditions = self.about.components_by_name, self.design.conditions
        colours = dict(zip(conditions, cycle(self.style.condition_colours)))
        best = self.best_layers.dropna(subset="layer")
        activity = self.activity[["id", "layer", "activity"]]
        points = self.responses.merge(best[["component", "layer", "r"]])
        points = points.merge(activity).dropna(subset="activity").sort_values(["component", "id"])

        sheet = PanelLayout()
        sheet.add_heading("Each point is one stimulus")
        for row in split_into_rows(best.to_dict("records")):
            sheet.skip(0.5)
            for column, pair in enumerate(row):
                name = pair["component"]
                subset = points[points["component"] == name]
                axes = sheet.axes(
                    LEFT_MARGIN + column * COLUMN_WIDTH, JOINT_PLOT_SIZE, JOINT_PLOT_SIZE
                )
                draw_joint(axes, subset, "activity", "amplitude", colours)
                axes.set_xlabel(f"{pair['layer']} activity (z)")
                axes.set_ylabel(f"Amplitude {components[name].unit}")
                title = components[name].title
                axes.set_title(
                    f"{title}\nr = {format_signed(pair['r'])}, {len(subset)} stimuli", y=1.17
                )
            sheet.skip(JOINT_PLOT_SIZE + 0.4)
        _draw_legend(sheet, colours)

        numbers = [points.assign(panel="A")]
        notes: list[str] = []
        if (maps := self.maps) is not None:
            _draw_maps(sheet, maps, components)
            numbers.append(maps.assign(panel="B"))
            notes = [
                describe_missing_map(n)
                for n in best["component"]
                if n not in set(maps["component"])
            ]
        if missing := [name for name in self.about.primary if name not in set(best["component"])]:
            notes.append(
                f"No layer can be correlated with {', '.join(missing)}: one of them is flat."
            )
        self.save(sheet.figure, pd.concat(numbers), data=self.about.data, notes=notes)


def _draw_legend(sheet: PanelLayout, colours: dict[str, str]) -> None:
    height = 0.15 * len(split_into_rows(list(colours), 5))
    axes = sheet.axes(LEFT_MARGIN, PAGE_WIDTH - 2 * LEFT_MARGIN, height)
    axes.set_axis_off()
    dots = [
        Line2D([], [], color=c, marker="o", markersize=4, linewidth=0) for c in colours.values()
    ]
    axes.legend(dots, list(colours), loc="center", ncols=5, handletextpad=0)
    sheet.skip(height + 0.1)


def _draw_maps(
    sheet: PanelLayout, maps: pd.DataFrame, components: dict[str, ComponentMetadata]
) -> None:
    if len(maps):
        sheet.add_heading("Positive correlations with the source estimates, at their peak")
    for row in split_into_rows(list(maps.groupby("component", sort=False))):
        sheet.skip(0.15)
        for column, (name, rows) in enumerate(row):
            axes, _ = draw_map(sheet, column, rows, components[name].hemisphere, low=0, label="r")
            layer, time = rows[["layer", "time"]].iloc[0]
            axes.set_title(f"{layer} at {time * 1000:.0f} ms ({name})", pad=3)
        sheet.skip(MAP_HEIGHT + 0.1)
