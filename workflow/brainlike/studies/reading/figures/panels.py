"""The panels of Figure 1 and its supplement. Each draws one component, or all stimuli."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from brainlike.figures.layout import (
    COLUMN_WIDTH,
    LEFT_MARGIN,
    PANEL_WIDTH,
    PanelLayout,
    split_into_rows,
)
from brainlike.figures.style import PAGE_WIDTH, draw_image_grid
from brainlike.studies.reading.figures.brain import (
    create_colour_scale,
    draw_brain,
    draw_colour_bar,
    mark_vertices,
    select_hemisphere,
)
from brainlike.studies.reading.figures.distributions import draw_distributions

MAP_HEIGHT = 1.25
_CONDITIONS_PER_ROW = 5
_MAX_TICK_CHARACTERS = 27  # that fit side by side under a panel


def draw_examples(
    sheet: PanelLayout, examples: Mapping[str, np.ndarray], colours: Mapping[str, str]
) -> None:
    step = (PAGE_WIDTH - LEFT_MARGIN - 0.35) / _CONDITIONS_PER_ROW
    for row in split_into_rows(list(examples), _CONDITIONS_PER_ROW):
        sheet.skip(0.15)
        count, height, width = max(examples[name].shape[:3] for name in row)
        grid_height = (step - 0.15) * count * height / width
        for column, name in enumerate(row):
            axes = sheet.axes(LEFT_MARGIN + column * step, step - 0.15, grid_height)
            draw_image_grid(axes, examples[name], columns=1)
            axes.set_title(name, color=colours[name], fontweight="bold", pad=3)
        sheet.skip(grid_height + 0.15)


def draw_map(
    sheet: PanelLayout, column: int, rows: pd.DataFrame, side: str | None, *, low: float, label: str
) -> tuple[Axes, str]:
    """Draw one hemisphere with its own colour bar, from `low` to the peak."""
    left = LEFT_MARGIN + column * COLUMN_WIDTH
    axes = sheet.axes(left - 0.1, PANEL_WIDTH, MAP_HEIGHT)
    side, vertices, values = select_hemisphere(rows, side)
    scale = create_colour_scale(low, np.nanmax(values, initial=low))
    draw_brain(axes, side, vertices, values, scale)
    draw_colour_bar(sheet.axes(left + PANEL_WIDTH - 0.05, 0.05, 0.6, down=0.5), scale, label)
    return axes, side


def draw_activity(
    sheet: PanelLayout, column: int, rows: pd.DataFrame, dipoles: pd.DataFrame, side: str | None
) -> Axes:
    # dSPM values are never zero, so values up to the noise floor are transparent.
    floor = rows["value"].median() + 0.2 * (rows["value"].max() - rows["value"].median())
    axes, side = draw_map(sheet, column, rows, side, low=floor, label="dSPM")
    mark_vertices(axes, side, dipoles.loc[dipoles["hemisphere"] == side, "vertex"].to_numpy(int))
    return axes


def draw_time_courses(
    axes: Axes, rows: pd.DataFrame, window: Sequence[float] | None, colours: Mapping[str, str]
) -> None:
    if window:
        axes.axvspan(window[0] * 1000, window[1] * 1000, color="0.9", linewidth=0)
    for name, colour in colours.items():
        curve = rows[rows["condition"] == name]
        axes.plot(curve["time"] * 1000, curve["amplitude"], color=colour, linewidth=0.8)
        if "error" in curve:
            band = (curve["amplitude"] + side * curve["error"] for side in (-1, 1))
            axes.fill_between(curve["time"] * 1000, *band, color=colour, alpha=0.25, linewidth=0)
    axes.margins(x=0)
    axes.set(xlabel="Time (ms)", ylabel=f"Amplitude ({rows['unit'].iloc[0]})")


def draw_responses(
    axes: Axes, rows: pd.DataFrame, colours: Mapping[str, str], **options: Any
) -> None:
    """`options` go to `draw_distributions`."""
    values = {name: rows.loc[rows["condition"] == name, "amplitude"].to_numpy() for name in colours}
    axes.axhline(0, color="0.8", linewidth=0.5, zorder=0)
    draw_distributions(axes, values, list(colours.values()), **options)
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    is_crowded = len(colours) * max(map(len, colours)) > _MAX_TICK_CHARACTERS
    axes.set_xticks(range(len(colours)), list(colours), **slant if is_crowded else {})
    axes.set_xlim(-0.6, len(colours) - 0.4)


def describe_missing_map(component: str) -> str:
    return f"There is no map of {component}: its window is outside recordings.sources.window."
