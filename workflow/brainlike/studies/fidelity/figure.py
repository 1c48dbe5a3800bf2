"""The stage of every layer, for each seed of each ablation, with its accuracy."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from brainlike.core.tables import Table
from brainlike.figures.layout import PanelLayout
from brainlike.figures.step import FigureStep
from brainlike.figures.style import WARNING_COLOUR
from brainlike.fits.profiles import PROFILES, has_three_stages

_SEED_HEIGHT, _GRID_LEFT, _GRID_WIDTH = 0.125, 1.75, 4.0  # inches
_ROW_GAP = 0.6  # in seed heights
_NO_STAGE_COLOUR = "0.92"
_ABBREVIATIONS = dict(zip(PROFILES, ("I", "II", "N"), strict=True))
_SEED_X, _ORDER_X, _ACCURACY_X = -0.035, 1.09, 1.24  # as fractions of the grid's width


def draw_fidelity(profiles: pd.DataFrame, colours: Sequence[str]) -> Figure:
    """Draw the table of `build_profile_table`: a block per row, and in it a line per seed."""
    palette = dict(zip(PROFILES, np.resize(colours, len(PROFILES)), strict=True))
    layers = list(profiles["layer"].unique())
    if all(re.fullmatch(r"conv\d+|fc\d+|output", layer) for layer in layers):
        layers.sort(key=lambda layer: (layer[0], len(layer), layer))  # rows may differ in depth
    rows = profiles.drop_duplicates(["method", "seed", "layer"]).groupby("method", sort=False)
    height = rows["seed"].nunique().sum() + _ROW_GAP * len(rows)

    sheet = PanelLayout()
    sheet.skip(0.15)
    axes = sheet.axes(_GRID_LEFT, _GRID_WIDTH, _SEED_HEIGHT * height)
    axes.set(xlim=(0, 1), ylim=(height - _ROW_GAP, -_ROW_GAP))
    axes.set_axis_off()
    headers = {(index + 0.5) / len(layers): layer for index, layer in enumerate(layers)}
    headers |= {_SEED_X: "seed", _ORDER_X: "all three\nin order", _ACCURACY_X: "accuracy"}
    for x, header in headers.items():
        axes.text(x, -0.35, header, ha="center", va="bottom")
    top = 0.0
    for label, table in rows:
        seeds = table.groupby("seed")
        weight = "normal" if top else "bold"
        axes.text(-0.08, top + len(seeds) / 2, str(label), ha="right", va="center", weight=weight)
        for index, (_, run) in enumerate(seeds):
            _draw_seed(axes, top + index, run, layers, palette)
        top += len(seeds) + _ROW_GAP

    handles = [Patch(color=colour, label=stage) for stage, colour in palette.items()]
    handles.append(Patch(color=_NO_STAGE_COLOUR, label="no profile matches"))
    axes.legend(handles=handles, ncols=4, loc="upper center", bbox_to_anchor=(0.5, 0))
    return sheet.figure


def _draw_seed(
    axes: Axes, top: float, run: pd.DataFrame, layers: list[str], palette: dict[str, str]
) -> None:
    """`run` has one row per layer."""

    def draw_text(x: float, text: str, colour: str) -> None:
        axes.text(x, top + 0.55, text, ha="center", va="center", size=6, color=colour)

    width = 1 / len(layers)
    for layer, stage in zip(run["layer"], run["profile"], strict=True):
        left, colour = layers.index(layer) * width, palette.get(stage, _NO_STAGE_COLOUR)
        axes.add_artist(Rectangle((left, top), width, 1, fc=colour, ec="white", lw=0.8))
        if stage in palette:
            draw_text(left + width / 2, _ABBREVIATIONS[stage], "white")
    seed, accuracy, flagged = (run[column].iloc[0] for column in ("seed", "accuracy", "flagged"))
    colour = WARNING_COLOUR if flagged else "black"
    in_order = has_three_stages(run["profile"].dropna())
    draw_text(_SEED_X, str(seed), "0.4")
    draw_text(_ORDER_X, "yes" if in_order else "–", colour)
    draw_text(_ACCURACY_X, "–" if pd.isna(accuracy) else f"{accuracy:.1%}", colour)


class DrawFidelity(FigureStep):
    profiles: Table

    def run(self) -> None:
        self.save(draw_fidelity(self.profiles, self.style.component_colours), self.profiles)
