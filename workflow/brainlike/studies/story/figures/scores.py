"""The story study's scores: by representation, by window, by region, and of random walks."""

from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brainlike.core.tables import Table
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH, format_signed
from brainlike.studies.story import representations
from brainlike.studies.story.report_text import SIMULATION_WARNING, describe_score_inflation
from brainlike.studies.story.representations import MEMORY, WORD_RATE
from brainlike.studies.story.settings import StoryConfig

COLOURS = dict.fromkeys(representations.ABLATIONS, "#56b4e9") | {
    MEMORY: "#0072b2",
    representations.HIDDEN: "#d55e00",
    "RNN": "#009e73",
    representations.EMBEDDINGS: "#cc79a7",
    representations.UNTRAINED: "#e69f00",
    WORD_RATE: "#333333",
}
_NULL_COLOUR = "0.85"
_MAX_REGIONS = 15


def draw_scores(
    group: pd.DataFrame, regions: pd.DataFrame, walks: pd.DataFrame, window: int
) -> Figure:
    bottom_height = max(2.2, 0.25 * min(regions["region"].nunique(), _MAX_REGIONS))
    figure = Figure(figsize=(PAGE_WIDTH, 2.9 + bottom_height), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=[2.9, bottom_height], squeeze=False).flat
    left, right = top.subplots(1, 2)
    score_label = f"Held-out {group['metric'].iloc[0]}"
    _draw_method_panel(left, group[group["window"] == window].set_index("method"))
    left.set(xlabel=score_label)
    left.set_title(f"A  Representations, window of {window} words", loc="left")
    _draw_window_panel(right, group)
    right.set(xlabel="Window (words)", ylabel=score_label)
    right.set_title("B  Window size", loc="left")
    left, right = bottom.subplots(1, 2, width_ratios=[3, 2], gridspec_kw={"wspace": 0.08})
    _draw_region_panel(left, regions)
    _draw_random_walk_panel(right, walks)
    top.legend(loc="outside lower center", ncols=4)
    return figure


def _draw_intervals(
    axes: Axes, rows: pd.DataFrame, positions: np.ndarray, colour: str, size: float
) -> None:
    axes.hlines(positions, rows["low"], rows["high"], color=colour)
    axes.plot(rows["value"], positions, "o", color=colour, markersize=size)


def _label_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.locator_params(axis="x", nbins=5)
    axes.axvline(0, color="0.5", linewidth=0.5, zorder=1)


def _draw_method_panel(axes: Axes, group: pd.DataFrame) -> None:
    for position, method in enumerate(names := representations.order_methods(group.index)):
        row = group.loc[[method]]
        null_width = row["null_high"] - row["null_low"]
        axes.barh(position, null_width, 0.6, row["null_low"], color=_NULL_COLOUR)
        _draw_intervals(axes, row, np.array([position]), COLOURS.get(method, "black"), 4)
    axes.use_sticky_edges = False
    _label_rows(axes, names)


def _draw_window_panel(axes: Axes, group: pd.DataFrame) -> None:
    for index, method in enumerate(representations.WINDOWED_METHODS):
        rows = group[group["method"] == method].sort_values("window")
        positions = rows["window"] * 2 ** (0.07 * (index - 2))  # so that intervals do not overlap
        colour = COLOURS[method]
        axes.vlines(positions, rows["low"], rows["high"], color=colour, linewidth=0.5)
        axes.plot(positions, rows["value"], "o-", color=colour, markersize=2.5, label=method)
    word_rate_score = group.loc[group["method"] == WORD_RATE, "value"].item()
    axes.axhline(word_rate_score, color=COLOURS[WORD_RATE], linestyle="--", label=WORD_RATE)
    rows = group[group["method"] == MEMORY].sort_values("window")
    band = (rows["window"], rows["null_low"], rows["null_high"])
    axes.fill_between(
        *band, color=_NULL_COLOUR, linewidth=0, zorder=0, label="time-shifted null, 5 to 95%"
    )
    axes.set_xscale("log")
    axes.set_xticks(rows["window"], rows["window"])
    axes.minorticks_off()
    axes.ticklabel_format(axis="y", useOffset=False)


def _draw_region_panel(axes: Axes, regions: pd.DataFrame) -> None:
    if regions.empty:
        axes.text(0.5, 0.5, "No regions: there is no atlas.", ha="center", color="0.4")
        axes.set_axis_off()
        return
    memory = regions[regions["method"] == MEMORY]
    names = list(memory.nlargest(_MAX_REGIONS, "value")["region"])
    for index, method in enumerate(representations.MAPPED_METHODS):
        rows = regions[regions["method"] == method].set_index("region").loc[names]
        positions = np.arange(len(names)) + 0.17 * (index - 1.5)
        _draw_intervals(axes, rows, positions, COLOURS[method], 2.5)
    _label_rows(axes, [str(name) for name in names])
    axes.set(xlabel="Held-out r")
    suffix = f": memory's best {len(names)} of {len(memory)}" if len(names) < len(memory) else ""
    axes.set_title(f"C  Regions{suffix}", loc="left")


def _draw_random_walk_panel(axes: Axes, walks: pd.DataFrame) -> None:
    colours = ["0.6"] * (len(walks) - 1) + ["0.2"]
    bars = axes.barh(range(len(walks)), walks["value"], 0.6, color=colours)
    for bar, value in zip(bars, walks["value"], strict=True):
        position = (max(value, 0), bar.get_center()[1])
        axes.annotate(
            format_signed(value), position, (3, 0), textcoords="offset points", va="center"
        )
    _label_rows(axes, [fill(name.removeprefix("random walks, "), 22) for name in walks["method"]])
    axes.margins(x=0.2)
    axes.set(xlabel="Held-out r")
    axes.set_title("D  Random walks as features", loc="left")


class DrawStoryScores(FigureStep):
    """Draw each representation's score, over windows and regions, and the inflated scores."""

    group: Table
    regions: Table
    controls: Table
    story: StoryConfig
    data: str

    def run(self) -> None:
        group, regions, controls = self.group, self.regions, self.controls
        group = group[group["metric"] == self.story.metric]
        walks = controls[controls["method"].str.startswith("random walks")]
        figure = draw_scores(group, regions, walks, self.story.window)
        table = pd.concat([group, regions.assign(metric="r"), walks]).assign(data=self.data)
        notes = list(filter(None, [describe_score_inflation(self.story.mapping)]))
        self.save(figure, table, data=self.data, notes=notes, simulation=SIMULATION_WARNING)
