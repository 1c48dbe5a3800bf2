"""A forest plot of the regression, and the response against the best predictor."""

from string import ascii_uppercase
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from brainlike.core.tables import Table
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH
from brainlike.fits.regression import COVARIATE, PREDICTOR

_COLOURS = {PREDICTOR: "#1f4e96", COVARIATE: "0.4"}
_MAX_BIN_COUNT, _MIN_BIN_SIZE = 10, 10


def draw_regression(coefficients: pd.DataFrame, points: pd.DataFrame, alpha: float) -> Figure:
    """Draw a row of two panels for each component."""
    components = coefficients["component"].unique()
    row_height = max(2.4, 0.8 + 0.16 * len(coefficients) / len(components))
    figure = Figure((PAGE_WIDTH, row_height * len(components)), layout="constrained")
    panels = figure.subplots(len(components), 2, squeeze=False)
    for (left, right), name in zip(panels, components, strict=True):
        _draw_forest(left, coefficients[coefficients["component"] == name], alpha)
        _draw_response(right, points[points["component"] == name])
        left.set_title(name)
        right.set_ylabel(f"{name} (z)")
    for axes, letter in zip(panels.flat, ascii_uppercase, strict=False):
        axes.set_title(letter, loc="left", fontsize=10, fontweight="bold")
    return figure


def format_term(term: str, lag: int) -> str:
    return f"{term}, {lag} back" if lag else term


def _draw_forest(axes: Axes, rows: pd.DataFrame, alpha: float) -> None:
    """Predictors precede covariates, each by their largest coefficient. Lags stay together."""
    size = rows["coefficient"].abs().groupby([rows["role"], rows["term"]]).transform("max")
    rows = rows.assign(is_covariate=rows["role"] == COVARIATE, size=-size)
    rows = rows.sort_values(["is_covariate", "size", "term", "lag"])
    y, colours = np.arange(len(rows)), rows["role"].map(_COLOURS).tolist()
    faces = np.where(rows["p_fdr"] < alpha, colours, "white")
    axes.axvline(0, color="0.4", lw=0.5)
    axes.hlines(y, rows["low"], rows["high"], colours, lw=1)
    axes.scatter(rows["coefficient"], y, 14, faces, edgecolors=colours, lw=0.8, zorder=3)
    axes.set_yticks(y, list(map(format_term, rows["term"], rows["lag"], strict=True)))
    for label, colour in zip(axes.get_yticklabels(), colours, strict=True):
        label.set_color(colour)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel(f"Standardized coefficient, with its {1 - alpha:.0%} interval")
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid(axis="y", color="0.88", lw=0.3)
    axes.set_axisbelow(True)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _draw_response(axes: Axes, points: pd.DataFrame) -> None:
    if points.empty:
        return
    x, size = points["value"], np.clip(1500 / len(points), 1, 9)
    axes.scatter(x, points["amplitude"], size, "0.75", lw=0, rasterized=True)
    axes.set_xlabel(format_term(points["term"].iloc[0], points["lag"].iloc[0]))
    bin_count = min(_MAX_BIN_COUNT, len(points) // _MIN_BIN_SIZE)
    if bin_count < 2:
        return
    bins = np.ceil(x.rank(pct=True) * bin_count)  # equal values share a bin
    means = points.groupby(bins)[["value", "amplitude", "adjusted"]].mean()
    axes.plot(means["value"], means["amplitude"], "o-", ms=2.5, color="k", label="mean")
    if not np.allclose(points["amplitude"], points["adjusted"]):
        colour, label = _COLOURS[PREDICTOR], "mean, other terms removed"
        axes.plot(means["value"], means["adjusted"], "s-", ms=2.5, color=colour, label=label)
    if len(points) >= 1000:  # a few extreme stimuli would flatten the means
        low, high = points["amplitude"].quantile([0.005, 0.995])
        axes.set(ylim=(low, high), xlim=(None, x.quantile(0.999)))
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)


class DrawRegression(FigureStep):
    coefficients: Table
    points: Table
    alpha: float

    def run(self) -> None:
        table = self.coefficients.astype({"term": str})
        notes = [
            fill(
                note if len(rows) == len(table) else f"{', '.join(rows['term'].unique())}: {note}",
                150,
            )
            for note, rows in table.groupby("note")
        ]
        figure = draw_regression(table, self.points, self.alpha)
        self.save(figure, table, data=table["data"].iloc[0], notes=notes)
