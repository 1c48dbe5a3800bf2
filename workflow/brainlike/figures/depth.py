"""Plot each model's encoding score against the depth of its layers."""

from itertools import cycle
from math import ceil

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from brainlike.core.tables import Table
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "0.5")
_MAX_COLUMNS, _MAX_TICKS = 3, 14


def draw_depth(layers: pd.DataFrame) -> Figure:
    """Plot the rows of `encoding.tsv`, with one panel per model and one line per component."""
    models = layers["model"].unique()
    if not len(models):
        figure = Figure((0.5 * PAGE_WIDTH, 0.5))
        figure.text(0.5, 0.5, "No model has a score for several layers.", ha="center")
        return figure
    columns = 2 if len(models) == 4 else min(len(models), _MAX_COLUMNS)
    rows = ceil(len(models) / columns)
    figure = Figure((min(PAGE_WIDTH, 1 + 2.6 * columns), 0.3 + 2.1 * rows), layout="constrained")
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False)
    colours = dict(zip(layers["component"].unique(), cycle(_COLOURS), strict=False))
    for axes, model in zip(grid.flat, models, strict=False):
        panel = layers[layers["model"] == model].sort_values("depth", kind="stable")
        for name, line in panel.groupby("component", sort=False):
            colour = colours[name]
            axes.plot(line["depth"], line["r"], "o-", ms=2.5, color=colour)
            axes.fill_between(line["depth"], line["low"], line["high"], fc=colour, alpha=0.15)
            for ceiling in line["noise_ceiling"].dropna()[:1]:
                axes.axhline(ceiling, color=colour, lw=0.7, ls="--")
        axes.axhline(0, color="0.4", lw=0.5)
        ticks = panel.drop_duplicates("layer")
        ticks = ticks[:: ceil(len(ticks) / _MAX_TICKS)]
        axes.set_xticks(
            ticks["depth"], ticks["layer"], rotation=45, ha="right", rotation_mode="anchor"
        )
        axes.set_title(model)
    for axes in grid.flat[len(models) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel("Encoding score (held-out r)")
    handles = [Line2D([], [], marker="o", ms=2.5, c=c, label=name) for name, c in colours.items()]
    if layers["noise_ceiling"].notna().any():
        handles.append(Line2D([], [], color="0.3", lw=0.7, ls="--", label="noise ceiling"))
    figure.legend(handles=handles, loc="outside upper center", ncols=1 + columns)
    return figure


class DrawDepth(FigureStep):
    encoding: Table
    data: str | None

    def run(self) -> None:
        table = self.encoding.dropna(subset="r")
        table = table[table.groupby(["component", "model"])["layer"].transform("size") > 1]
        self.save(draw_depth(table), table, data=self.data)
