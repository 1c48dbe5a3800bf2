"""The leaderboard: one panel per metric, and below them the time-resolved correlations."""

from itertools import cycle
from math import ceil
from string import ascii_lowercase

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from brainlike.core.tables import Table
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255")
_DASHES = ("--", ":", "-", "-.", (0, (8, 1.5, 1, 1.5, 1, 1.5)))
_PANELS_PER_ROW = 3


class DrawPeople(FigureStep):
    scores: Table
    curves: Table
    half: str

    def run(self) -> None:
        note = f"Scores on the {self.half} half of the items, with 95% intervals. Grey: baselines."
        low_accuracy = self.scores["reads"] < self.style.min_accuracy
        is_negated = self.scores["signed_value"] != self.scores["value"]
        note += " Triangles: the layer was negated." * bool(is_negated.any())
        note += " Open markers: the reader's accuracy is too low." * bool(low_accuracy.any())
        figure = plot_leaderboard(self.scores.assign(low_accuracy=low_accuracy), self.curves)
        self.save(figure, pd.concat([self.scores, self.curves]), notes=[note])


def plot_leaderboard(scores: pd.DataFrame, curves: pd.DataFrame) -> Figure:
    is_baseline = (
        scores.sort_values("place").drop_duplicates("method").set_index("method")["baseline"]
    )
    colours, dashes = cycle(_COLOURS), cycle(_DASHES)
    styles = {
        model: {"color": "0.45", "ls": next(dashes)} if baseline else {"color": next(colours)}
        for model, baseline in is_baseline.items()
    }
    panels = list(scores.sort_values("panel").groupby(["title", "label"], sort=False))
    time_courses = [rows for _, rows in curves.groupby("dataset", sort=False)]
    row_count = ceil(len(panels) / _PANELS_PER_ROW)
    column_count = ceil(len(panels) / row_count)
    heights = [0.65 + 0.135 * len(styles)] * row_count + [1.9] * len(time_courses)
    figure = Figure((PAGE_WIDTH, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(heights), column_count, height_ratios=heights)
    for index, ((title, label), rows) in enumerate(panels):
        axes = figure.add_subplot(grid[divmod(index, column_count)])
        _plot_scores(axes, rows, styles)
        axes.tick_params(labelleft=index % column_count == 0)
        is_symbol = label.split()[0] in ("r", "tau,")
        axes.set(title=title, xlabel=label if is_symbol else label[0].upper() + label[1:])
    for row, rows in enumerate(time_courses, len(heights) - len(time_courses)):
        _plot_time_course(figure.add_subplot(grid[row, :]), rows, styles)
    for letter, axes in zip(cycle(ascii_lowercase), figure.axes):
        title = axes.get_title()
        axes.set_title("")
        axes.set_title(letter, loc="left", weight="bold")
        axes.annotate(title, (0, 1), (10, 6), "axes fraction", "offset points", fontsize=7)
    return figure


def _plot_scores(axes: Axes, rows: pd.DataFrame, styles: dict) -> None:
    positions = {model: index for index, model in enumerate(styles)}
    for row in rows.itertuples():
        y, colour = positions[row.method], styles[row.method]["color"]
        axes.plot([row.low, row.high], [y, y], color=colour)
        marker = "o" if row.signed_value == row.value else "v"
        fill = "white" if row.low_accuracy else colour
        axes.plot(row.value, y, marker, ms=3.5, color=colour, mfc=fill)
    if pd.notna(ceiling := rows["ceiling"].iloc[0]):
        axes.axvline(ceiling, color="black", lw=0.6, ls="--")
        corner = (ceiling, len(styles) - 0.5)
        axes.annotate("ceiling", corner, (-8, 3), textcoords="offset points", rotation=90, size=6)
    axes.axvline(0, color="black", lw=0.5, zorder=1)
    axes.set_yticks(range(len(styles)), list(styles))
    axes.set_ylim(len(styles) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(
        MaxNLocator(4 if rows["high"].max() > 0.1 else 3, steps=[1, 2, 4, 5, 10])
    )
    if (rows[["value", "low", "high"]] % 1 == 0).all(axis=None):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    for row in range(0, len(styles), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.96", lw=0, zorder=0)


def _plot_time_course(axes: Axes, rows: pd.DataFrame, styles: dict) -> None:
    ceiling = rows.drop_duplicates("time")
    if ceiling["ceiling"].notna().any():
        times = 1000 * ceiling["time"]
        axes.fill_between(times, ceiling["ceiling"], color="0.92", lw=0, label="noise ceiling")
    for model, style in styles.items():
        if len(curve := rows[rows["method"] == model].dropna(subset="value")):
            width = 0.7 if "ls" in style else 1.2
            axes.plot(1000 * curve["time"], curve["value"], label=model, lw=width, **style)
    axes.axhline(0, color="black", lw=0.5)
    axes.margins(x=0)
    axes.set(
        title=f"{rows['title'].iloc[0]}, over time",
        xlabel="Time (ms)",
        ylabel="r of the prediction",
    )
    axes.legend(loc="center right", bbox_to_anchor=(-0.12, 0.5), fontsize=6, borderaxespad=0)
