"""Figure 7: for each contrast, four of its stimuli above each layer's correlation with it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brainlike.core.step import Arrays, Json
from brainlike.core.tables import Table
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH, draw_image_grid
from brainlike.studies.reading.figures.figure2 import (
    LAYER_COLOURS,
    create_layer_legend,
    get_layer_kind,
)

_COLUMNS = 4
_TITLES = {
    "pure noise": "Amount of pure noise",
    "noisy word": "Amount of noise on a word",
    "word against symbols": "Symbols (0) or word (1)",
    "font family": "Heavy (0) or comic (1) font",
    "neighbours": "Orthographic neighbours",
}
_FOOTNOTES = "¹²³⁴⁵⁶⁷⁸⁹"


def draw_probes(probes: pd.DataFrame, examples: Mapping[str, np.ndarray]) -> Figure:
    corrections = list(probes["covariates"].dropna().unique())
    rows = len(examples) // _COLUMNS + 1  # one cell is kept for the legend
    height, width = next(iter(examples.values())).shape[1:]
    image_height = 1.6 * height / width
    figure = Figure(figsize=(PAGE_WIDTH, rows * (1.7 + image_height)), layout="constrained")
    grid = figure.add_gridspec(2 * rows, _COLUMNS, height_ratios=[image_height, 1] * rows)
    for index, (name, images) in enumerate(examples.items()):
        row, column = divmod(index, _COLUMNS)
        contrast_rows = probes[probes["contrast"] == name]
        covariates = contrast_rows["covariates"].iloc[0]
        mark = _FOOTNOTES[corrections.index(covariates)] if covariates in corrections else ""
        image_axes = figure.add_subplot(grid[2 * row, column])
        draw_image_grid(image_axes, images, 2)
        gap = "\n" if row else ""
        image_axes.set_title(gap + _TITLES.get(name, name.capitalize()) + mark, pad=3)
        _draw_bars(
            figure.add_subplot(grid[2 * row + 1, column]), contrast_rows, labelled=column == 0
        )

    legend_axes = figure.add_subplot(grid[-2:, len(examples) % _COLUMNS])
    legend_axes.set_axis_off()
    legend_axes.legend(
        handles=create_layer_legend(), loc="upper left", borderaxespad=0, borderpad=0
    )
    lines = [
        f"{mark} {names.replace(', ', ' and ')}"
        for mark, names in zip(_FOOTNOTES, corrections, strict=False)
    ]
    if lines:
        text = "\n".join(["Partial correlation, removing", *lines, "(each with its square)"])
        legend_axes.text(0, 0.66, text, va="top", size=6.5, linespacing=1.5).set_in_layout(False)
    return figure


def _draw_bars(axes: Axes, contrast_rows: pd.DataFrame, labelled: bool) -> None:
    layers = list(contrast_rows["layer"])
    colours = [LAYER_COLOURS[get_layer_kind(layer)] for layer in layers]
    axes.bar(range(len(layers)), contrast_rows["r"].fillna(0), color=colours, width=0.78)
    for index in np.flatnonzero(contrast_rows["r"].isna()).tolist():
        axes.text(index, 0.05, "no variance", rotation=90, ha="center", size=5, color="0.4")
    axes.axhline(0, color="black", linewidth=0.5)
    axes.set_xticks(range(len(layers)), layers, rotation=90, size=6)
    axes.set(
        ylim=(-1, 1), yticks=[-1, -0.5, 0, 0.5, 1], ylabel="Correlation (r)" if labelled else ""
    )
    axes.tick_params(axis="y", labelleft=labelled, labelsize=6)
    axes.tick_params(axis="x", length=0)
    axes.spines["bottom"].set_visible(False)
    axes.grid(axis="y", color="0.92", linewidth=0.5)
    axes.set_axisbelow(True)
    axes.set_title(f"n = {contrast_rows['n'].iloc[0]:,}", size=5.5, color="0.35", pad=2.5)


class DrawFigure7(FigureStep):
    """Figure 7: the final model's response to eleven manipulations of its input."""

    probes: Table
    examples: Arrays
    left_out: Json

    def run(self) -> None:
        examples = dict(
            zip(self.examples["contrasts"].tolist(), self.examples["images"], strict=True)
        )
        metrics = self.models["final"].metrics
        if metrics["accuracy"] is None:
            notes = ["The model was not trained on words."]
        else:
            notes = [
                f"The model ({metrics['label']}) reads {metrics['accuracy']:.1%} of fresh images."
            ]
        notes += [f"Left out: {name}, as {reason}." for name, reason in self.left_out.items()]
        self.save(draw_probes(self.probes, examples), self.probes, notes=notes)
