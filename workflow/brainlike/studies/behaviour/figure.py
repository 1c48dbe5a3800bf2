"""Lexical decision: discrimination on top, and below it one column for each item group."""

from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from brainlike.benchmarks.decisions import COVARIATES
from brainlike.core.tables import Table
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH

_GROUP_COLOURS = {"taught words": "#0072b2", "untaught words": "#e69f00", "pseudowords": "#cc79a7"}
_METHOD_COLOURS = {
    "people": "black",
    "balanced": "#009e73",
    "uniform": "#99d8c7",
    "untrained": "0.75",
}
_SCORES = ["balanced", "uniform", "untrained", "pixel contrast", "length", "neighbours"]
_MEASURES = {"rt": "reaction time", "err": "error rate"}


def plot_decisions(estimates: pd.DataFrame, curves: pd.DataFrame) -> Figure:
    counts = estimates.groupby("group", sort=False)["n"].first()
    measures = [key for key in _MEASURES if f"r_{key}" in set(estimates["metric"])]
    rows = 2 + len(measures)
    figure = Figure(figsize=(PAGE_WIDTH, 1.85 * rows), layout="constrained")
    parts = figure.add_gridspec(2, 1, height_ratios=[1, rows - 1], hspace=0.03)
    top, below = figure.add_subfigure(parts[0]), figure.add_subfigure(parts[1])
    density_axes, rt_axes, auc_axes = top.subplots(1, 3)
    _plot_curves(density_axes, rt_axes, curves)
    _plot_aucs(auc_axes, estimates[estimates["metric"] == "auc"])

    grid = below.subplots(rows - 1, len(counts), sharex="row", sharey="row", squeeze=False)
    for column, (group, n) in zip(grid.T, counts.items(), strict=True):
        group_estimates, colour = estimates[estimates["group"] == group], _GROUP_COLOURS[str(group)]
        column[0].set_title(f"{str(group).capitalize()} (n = {n:,})", color=colour, weight="bold")
        for axes, key in zip(column, measures, strict=False):
            _plot_correlations(axes, group_estimates, key, colour)
        _plot_effects(column[-1], group_estimates)
    marker_handles = [
        Line2D([], [], color="0.3", marker="o", ms=3.5, ls="", mfc=face, label=label)
        for face, label in (("0.3", "r"), ("white", "r without frequency, length and neighbours"))
    ]
    method_handles = [Patch(color=colour, label=name) for name, colour in _METHOD_COLOURS.items()]
    below.legend(
        handles=marker_handles + method_handles, loc="outside lower center", ncols=6, handlelength=1
    )
    for letter, axes in zip(
        ascii_lowercase, [density_axes, rt_axes, auc_axes, *grid.flat], strict=False
    ):
        axes.set_title(letter, loc="left", weight="bold", x=-0.04)
    return figure


def _plot_curves(density_axes: Axes, rt_axes: Axes, curves: pd.DataFrame) -> None:
    for (group, metric), rows in curves.groupby(["group", "metric"], sort=False):
        x, y, colour = rows["evidence"], rows["value"], _GROUP_COLOURS[str(group)]
        if metric == "density":
            density_axes.plot(x, y, color=colour, label=group)
            density_axes.fill_between(x, y, color=colour, alpha=0.15, linewidth=0)
        else:
            rt_axes.plot(x, y, "o-", color=colour, ms=2.5)
            rt_axes.vlines(x, rows["low"], rows["high"], color=colour)
    evidence = "Balanced reader's evidence (logits)"
    density_axes.set(xlabel=evidence, ylabel="Density", ylim=(0, 1.45 * density_axes.get_ylim()[1]))
    density_axes.legend(loc="upper right", handlelength=1, borderaxespad=0, labelspacing=0.2)
    rt_axes.set(xlabel=evidence, ylabel="Human reaction time")


def _plot_aucs(axes: Axes, aucs: pd.DataFrame) -> None:
    if aucs.empty:
        axes.set_axis_off()
        axes.text(0.5, 0.5, "No pseudowords to tell words from", ha="center", color="0.4")
        return
    methods = [method for method in ["people", *_SCORES] if method in set(aucs["method"])]
    for shift, (group, rows) in zip((-0.16, 0.16), aucs.groupby("group"), strict=False):
        _plot_points(axes, rows, methods, shift, color=_GROUP_COLOURS[str(group)])
    _label_rows(axes, methods, reference=0.5)
    axes.set_xlabel("Words against pseudowords (AUC)")


def _plot_correlations(axes: Axes, group_estimates: pd.DataFrame, key: str, colour: str) -> None:
    methods = [*_SCORES, "frequency"]
    for metric, shift, face in ((f"r_{key}", -0.16, colour), (f"partial_r_{key}", 0.16, "white")):
        rows = group_estimates[group_estimates["metric"] == metric]
        _plot_points(axes, rows, methods, shift, color=colour, markerfacecolor=face)
    _label_rows(axes, methods, reference=0)
    axes.set_xlabel(f"Correlation with {_MEASURES[key]}")


def _plot_points(
    axes: Axes, rows: pd.DataFrame, methods: Sequence[str], shift: float, **line_style: Any
) -> None:
    rows, y = rows.set_index("method").reindex(methods), np.arange(len(methods)) + shift
    axes.hlines(y, rows["low"], rows["high"], color=line_style["color"])
    axes.plot(rows["value"], y, "o", ms=3.2, markeredgewidth=0.7, **line_style)


def _label_rows(axes: Axes, labels: Sequence[str], reference: float) -> None:
    axes.axvline(reference, color="black", linewidth=0.5, zorder=1)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    for row in range(0, len(labels), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.96", linewidth=0, zorder=0)


def _plot_effects(axes: Axes, group_estimates: pd.DataFrame) -> None:
    metrics = [f"effect_{key}" for key in COVARIATES]
    for index, (method, colour) in enumerate(_METHOD_COLOURS.items()):
        rows = (
            group_estimates[group_estimates["method"] == method]
            .set_index("metric")
            .reindex(metrics)
        )
        y = np.arange(len(metrics)) + 0.2 * (index - 1.5)
        axes.barh(y, rows["value"], height=0.18, color=colour)
        axes.hlines(y, rows["low"], rows["high"], color="0.45", linewidth=0.8)
    _label_rows(axes, COVARIATES, reference=0)
    axes.set_xlabel("Effect on difficulty (standardised slope)")


class DrawDecisions(FigureStep):
    """The figure of `snakemake behaviour`."""

    estimates: Table
    curves: Table
    dataset: str

    def run(self) -> None:
        estimates, curves = self.estimates, self.curves
        readers = self.models.values()
        note = " ".join(f"The {r.name} reader ({r.metrics['label']}) {r.reading}." for r in readers)
        self.save(
            plot_decisions(estimates, curves),
            pd.concat([estimates, curves]),
            data=self.dataset,
            notes=[f"{note} Lines are 95% intervals over items."],
            simulation="Simulated decisions: their effects were set, not measured.",
        )
