"""Plot each model's and baseline's score, or its paired difference from the best model."""

from collections.abc import Iterator
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from brainlike.core.tables import Table
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH, WARNING_COLOUR, format_signed
from brainlike.fits.ranks import BEYOND, OVERALL, PATTERN, WITHIN

_COLOURS = {OVERALL: "#1f4e96", WITHIN: "#d98c21", BEYOND: "#2a9d6f"}
_MARKERS = {"pattern (encoding)": "s", "negative r": "v"}
_VALUE_COLUMNS = {"r": "r", "magnitude_r": "Magnitude r", "rsa": "RSA"}


def draw_ranking(ranks: pd.DataFrame, alpha: float) -> Figure:
    """Plot the score of each model in `ranks`, with its `1 - alpha` interval and its signed r."""
    scores = ranks.pivot(index=["component", "model"], columns="fit", values="score")
    if np.allclose(scores[WITHIN], scores[OVERALL], equal_nan=True, atol=1e-6):
        ranks = ranks[ranks["fit"] != WITHIN]  # there is one condition
    fits = [fit for fit in _COLOURS if fit in set(ranks["fit"])]
    has_patterns = (ranks["method"] == PATTERN).any()
    columns = list(_VALUE_COLUMNS) if has_patterns else ["r"]
    is_negative = (ranks["r"] < 0) & (ranks["score"] > 0)
    markers = np.select([is_negative, ranks["method"] == PATTERN], ["v", "s"], "o")
    figure, ceiling_line = Figure(layout="constrained"), None
    label = f"Score (correlation), with its {1 - alpha:.0%} interval"
    ranks = ranks.assign(marker=markers)
    for axes, rows in _add_panels(figure, ranks, label, len(fits), 1 if has_patterns else 2):
        for (fit, marker), points in rows.groupby(["fit", "marker"]):
            y = points["row"] + 0.27 * (fits.index(fit) - (len(fits) - 1) / 2)
            axes.hlines(y, points["score_low"], points["score_high"], _COLOURS[fit], lw=0.8)
            axes.plot(
                points["score"], y, marker, ms=3 + (marker == "v"), color=_COLOURS[fit], mew=0
            )
        overall = rows[rows["fit"] == OVERALL]
        for ceiling in overall.get("noise_ceiling", pd.Series()).dropna()[:1]:
            ceiling_line = axes.axvline(
                ceiling, color="0.3", lw=0.7, ls="--", label="noise ceiling"
            )
        _add_value_columns(axes, overall, columns)
    handles = [_make_handle(fit, _COLOURS[fit]) for fit in fits if len(fits) > 1]
    handles += [
        _make_handle(name, "0.3", marker=marker, ls="")
        for name, marker in _MARKERS.items()
        if marker in markers
    ]
    _add_legend(figure, handles + ([ceiling_line] if ceiling_line else []))
    return figure


def list_footnotes(ranks: pd.DataFrame) -> list[str]:
    """Explain the columns of `draw_ranking` that only patterns have."""
    text = (
        "A pattern is scored by ridge regression on held-out stimuli. Magnitude r is the held-out "
        "correlation of a layer's L2 norm. RSA is the rank correlation of the distances between "
        "stimuli with those in each participant's responses."
    )
    return [fill(text, 120)] if (ranks["method"] == PATTERN).any() else []


def draw_differences(ranks: pd.DataFrame, alpha: float) -> Figure:
    """Plot each model's paired difference from the best, with its `1 - alpha` interval."""
    figure, colour = Figure(layout="constrained"), _COLOURS[OVERALL]
    label = f"Score minus the best model's, with its {1 - alpha:.0%} interval"
    for axes, rows in _add_panels(figure, ranks[ranks["fit"] == OVERALL], label, 1, 2):
        x, y = rows["difference"], rows["row"]
        axes.hlines(y, rows["difference_low"], rows["difference_high"], colour, lw=0.8)
        face_colours = [colour if p < alpha else "white" for p in rows["p_fdr"]]
        axes.scatter(x, y, 9, face_colours, edgecolors=colour, lw=0.7, zorder=3)
        axes.plot([0] * (is_best := rows["model"] == rows["best"]).sum(), y[is_best], "k*", ms=6)
    handles = [
        _make_handle(f"differs (FDR {alpha:g})", colour),
        _make_handle("not shown to differ", colour, mfc="white"),
        _make_handle("best model", "k", marker="*", ms=5, ls=""),
    ]
    _add_legend(figure, handles)
    return figure


def _add_panels(
    figure: Figure, ranks: pd.DataFrame, label: str, fit_count: int, max_columns: int
) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """Yield a panel per component, and its rows with their position `row` in its own order."""
    components, overall = ranks["component"].unique(), ranks[ranks["fit"] == OVERALL]
    if overall["score"].notna().any():
        overall = overall.dropna(subset="score")
    columns = min(len(components), max_columns)
    row_count = -(-len(components) // columns)
    model_count = overall["component"].value_counts().max()
    height = 0.55 + max(0.125, 0.085 * fit_count, min(0.2, 1 / model_count)) * model_count
    figure.set_size_inches(PAGE_WIDTH * (1 if columns > 1 else 0.8), 0.35 + height * row_count)
    for index, name in enumerate(components):
        axes = figure.add_subplot(row_count, columns, index + 1)
        order = overall[overall["component"] == name].sort_values("rank", kind="stable")
        for row in np.flatnonzero(order["baseline"]):
            axes.axhspan(row - 0.5, row + 0.5, color="0.92", lw=0, zorder=0)
        axes.axvline(0, color="0.4", lw=0.5)
        axes.set(title=fill(name, 30), ylim=(max(len(order), 1) - 0.5, -0.5))
        if index >= len(components) - columns:
            axes.set_xlabel(fill(label, 60 // columns))
        axes.xaxis.set_major_locator(MaxNLocator(8 // columns, steps=[1, 2, 4, 5, 10]))
        axes.grid(axis="y", color="0.88", lw=0.3)
        axes.set_axisbelow(True)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        labels = [_format_model_label(row) for _, row in order.iterrows()]
        axes.set_yticks(range(len(order)), labels, fontsize=6.5 if columns == 1 else 6)
        for text, (_, row) in zip(axes.get_yticklabels(), order.iterrows(), strict=True):
            text.set_color(WARNING_COLOUR if row["flagged"] else "black")
            text.set_fontstyle("italic" if row["baseline"] else "normal")
        rows = ranks[(ranks["component"] == name) & ranks["model"].isin(order["model"])]
        yield axes, rows.assign(row=pd.Index(order["model"]).get_indexer(rows["model"]))


def _add_value_columns(axes: Axes, rows: pd.DataFrame, columns: list[str]) -> None:
    """Print `columns` of `rows` as a table to the right of the panel."""
    for index, name in enumerate(columns):
        style: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "fontsize": 6}
        offset = 15 + 36 * index
        axes.annotate(_VALUE_COLUMNS[name], (1, 1), (offset, 3), "axes fraction", **style)
        for y, value in rows.set_index("row")[name].dropna().items():
            text, coordinates = format_signed(round(value, 2) + 0), ("axes fraction", "data")
            axes.annotate(text, (1, y), (offset, 0), coordinates, va="center", **style)


def _format_model_label(row: pd.Series) -> str:
    details = [f"{row['seeds']} seeds"] if row["seeds"] > 1 else []
    accuracies = row[["stimuli_read", "accuracy"]].dropna()
    details += [f"reads {accuracies.min():.0%}"] if len(accuracies) else []
    details += ["failed"] if row["flagged"] else []
    return f"{row['model']} ({', '.join(details)})" if details else str(row["model"])


def _make_handle(label: str, colour: str, **style: Any) -> Line2D:
    style = {"marker": "o", "ms": 3, "lw": 0.8, **style}
    return Line2D([], [], color=colour, label=label, **style)


def _add_legend(figure: Figure, handles: list[Line2D]) -> None:
    baseline = Line2D([], [], color="0.92", lw=7, solid_capstyle="butt", label="baseline")
    figure.legend(handles=[*handles, baseline], loc="outside upper center", ncols=4, fontsize=6.5)


class DrawRanking(FigureStep):
    ranks: Table
    alpha: float

    def run(self) -> None:
        figure, data = draw_ranking(self.ranks, self.alpha), self.ranks["data"].iloc[0]
        self.save(figure, self.ranks, data=data, notes=list_footnotes(self.ranks))
