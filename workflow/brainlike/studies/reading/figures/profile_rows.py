"""The parts of one model's row in a profile figure."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from textwrap import wrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from brainlike.figures.style import format_signed
from brainlike.studies.reading.figures.distributions import draw_distributions
from brainlike.studies.reading.figures.fit import CEILING_STYLE, ComponentStyle, draw_fit

GAP = 1.0  # between two layers' cells, in the width of one condition
FONT_SIZE = 5.5  # points


@dataclass(frozen=True)
class CellStyle:
    """The settings that all cells of a figure share. A cell shows one layer of one model."""

    conditions: list[str]
    colours: Sequence[str]
    limits: tuple[float, float]
    alpha: float
    components: ComponentStyle
    max_r: float = 1

    @property
    def pitch(self) -> float:
        return len(self.conditions) + GAP

    def configure_axes(self, axes: Axes, columns: int) -> None:
        axes.set_xlim(-0.5 - GAP / 2, columns * self.pitch - 0.5 - GAP / 2)
        axes.set_xticks([])
        axes.spines["bottom"].set_visible(False)
        step = max(1, int(np.ptp(self.limits) // 2.2))
        ticks = [tick for tick in (-step, 0, step) if self.limits[0] <= tick <= self.limits[1]]
        axes.set_yticks(ticks)
        axes.tick_params(labelsize=FONT_SIZE, pad=1)
        axes.spines["left"].set_bounds(*self.limits)
        axes.set_ylabel("activity (z)", fontsize=FONT_SIZE, labelpad=1)
        axes.axhline(0, color="0.85", linewidth=0.4, zorder=0)

    def draw(
        self, axes: Axes, column: int, activity: pd.DataFrame, contrasts: pd.DataFrame
    ) -> None:
        """Draw the distributions of one layer."""
        values, names = activity["activity"].to_numpy(float), activity["condition"].to_numpy()
        if np.isnan(values).all():
            self._draw_text(axes, column, 0.5, "flat", "0.4")
        draw_distributions(
            axes,
            {name: values[names == name] for name in self.conditions},
            self.colours,
            contrasts,
            alpha=self.alpha,
            limits=self.limits,
            left=column * self.pitch,
            fontsize=5,
            format_difference=_format_difference,
        )

    def draw_label(self, axes: Axes, column: int, label: str, profile: str | None) -> None:
        """Draw the layer's label below its cell, and a box if it matches a profile."""
        colour = self.components.get_colour(profile) if profile else "black"
        self._draw_text(axes, column, -0.03, label, colour)
        if profile:
            corner, width = (column * self.pitch - 0.8, 0), len(self.conditions) + 0.6
            box = Rectangle(corner, width, 1, fill=False, color=colour, lw=0.6, clip_on=False)
            box.set_transform(axes.get_xaxis_transform())
            axes.add_artist(box)

    def draw_divider(self, axes: Axes, column: int) -> None:
        """Draw the line before the first dense layer."""
        axes.axvline(column * self.pitch - 0.5 - GAP / 2, color="black", linewidth=0.5)

    def _draw_text(self, axes: Axes, column: int, y: float, text: str, colour: str) -> None:
        x, transform = (
            column * self.pitch + (len(self.conditions) - 1) / 2,
            axes.get_xaxis_transform(),
        )
        axes.text(
            x, y, text, transform=transform, ha="center", va="top", size=FONT_SIZE, color=colour
        )


def _format_difference(difference: float) -> str:
    """Format in four characters, so that adjacent labels never overlap: +2.3, −0.4, +.08."""
    if abs(difference) < 0.095:
        return format_signed(difference).replace("0.", ".")
    return format_signed(difference, 1)


def has_standard_layer_names(layers: Iterable[str]) -> bool:
    """Return whether the layers are named conv1, ..., fc1, ..., output."""
    return re.fullmatch(r"(conv\d+ )+(fc\d+ )+output", " ".join(layers)) is not None


def format_layer_labels(profiles: dict[str, str | None], inches: float) -> dict[str, str]:
    """Return names with their profiles, wrapped to a cell. Non-standard layers are numbered."""
    labels, is_standard = {}, has_standard_layer_names(profiles)
    for number, (layer, profile) in enumerate(profiles.items(), 1):
        if is_standard:
            labels[layer] = f"{layer}: {profile}" if profile else layer
        else:
            parts = re.sub(r"([._])", r"\1 ", layer)  # lines may break after these
            lines = wrap(f"{number}) {parts}", int(inches * 24))
            lines = [re.sub(r"([._]) ", r"\1", line) for line in lines]
            labels[layer] = "\n".join(filter(None, [*lines, profile]))
    return labels


def configure_curve_axes(
    axes: Axes, layers: Sequence[str], ceilings: ComponentStyle | None, limit: float
) -> None:
    """Configure axes for r against layer. Non-standard layers are numbered from 1."""
    is_standard = has_standard_layer_names(layers)
    ticks = range(0, len(layers), 1 if is_standard and len(layers) <= 10 else -(-len(layers) // 6))
    abbreviations = [re.sub(r"onv|(?<=f)c|utput", "", layer) for layer in layers]
    axes.set_xticks(
        ticks, [abbreviations[tick] if is_standard else str(tick + 1) for tick in ticks]
    )
    axes.set_yticks([-limit, 0, limit], [f"−{limit:g}", "0", f"{limit:g}"])
    axes.set(xlim=(-0.5, len(layers) - 0.5), ylim=(-1.1 * limit, 1.1 * limit))
    axes.tick_params(labelsize=5, pad=1, length=1.5)
    axes.axhline(0, color="0.85", linewidth=0.4, zorder=0)
    if ceilings:
        for name, ceiling in ceilings.ceilings.items():
            axes.axhline(ceiling, color=ceilings.get_colour(name), **CEILING_STYLE)


def draw_curves(
    axes: Axes, fit: pd.DataFrame, profiles: dict[str, str | None], components: ComponentStyle
) -> None:
    """`fit` has the columns `layer, component, r`."""
    positions = {layer: index for index, layer in enumerate(profiles)}
    for name, rows in fit.groupby("component", sort=False):
        matches = rows["layer"].map(profiles) == name
        draw_fit(
            axes, rows["layer"].map(positions), rows["r"], matches, components.get_colour(name)
        )
