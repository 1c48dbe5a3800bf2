"""Figure 5: the best layers' fit to the components as one setting is varied."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from brainlike.figures.style import PAGE_WIDTH, WARNING_COLOUR
from brainlike.fits.results import ModelResults
from brainlike.studies.reading.figures.fit import (
    CEILING_STYLE,
    PUBLISHED_TITLE,
    ComponentStyle,
    FitFigureStep,
    create_fit_legend,
    draw_fit,
)
from brainlike.training.models import LabelledModel

TITLES = {
    "hidden_width": "Hidden layer width",
    "unit_noise": "Unit noise σ",
    "vocabulary": "Vocabulary size",
    "frequency_power": "Frequency balancing s",
}
FINAL_BAND = "0.91"
SEED_MARKER: dict[str, Any] = {"marker": "|", "ms": 3, "mew": 0.5, "linestyle": ""}


ACCENT, GREY = "#d55e00", "0.6"


def _draw_network(axes: Axes, counts: tuple[int, ...], marked: tuple[int, ...]) -> None:
    layers = [
        [(x, 0.55 + 0.1 * (unit - (count - 1) / 2)) for unit in range(count)]
        for x, count in zip(np.linspace(0.12, 0.88, len(counts)), counts, strict=True)
    ]
    links = [(a, b) for left, right in pairwise(layers) for a in left for b in right]
    axes.add_collection(LineCollection(links, colors="0.8", linewidths=0.3, zorder=0))
    for index, units in enumerate(layers):
        x, y = np.transpose(units)
        axes.scatter(x, y, s=16, color=ACCENT if index in marked else GREY, lw=0)


def _draw_caption(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.1, text, ha="center", va="top", size=6, color=ACCENT)


def _draw_bottleneck(axes: Axes) -> None:
    _draw_network(axes, (6, 3, 3, 8), marked=(1, 2))
    _draw_caption(axes, "units per hidden layer")


def _draw_vocabulary(axes: Axes) -> None:
    _draw_network(axes, (6, 3, 3, 8), marked=(3,))
    _draw_caption(axes, "one output unit per word")


def _draw_unit_noise(axes: Axes) -> None:
    offsets = np.linspace(-3, 3, 40)
    for x, height in ((0.15, 0.45), (0.43, 0.72), (0.71, 0.56)):
        axes.bar(x, height - 0.2, 0.11, bottom=0.2, color=GREY)
        density = 0.12 * np.exp(-(offsets**2) / 2)
        axes.fill_betweenx(
            height + 0.06 * offsets, x + 0.06, x + 0.06 + density, color=ACCENT, lw=0
        )
    _draw_caption(axes, "noise on each unit")


def _draw_frequency_power(axes: Axes) -> None:
    rank = np.linspace(1, 20, 60)
    for power, colour in ((0, GREY), (0.2, ACCENT), (1, GREY)):
        weight = 0.25 + 0.62 * rank**-power
        axes.plot(0.1 + 0.55 * rank / 20, weight, color=colour)
        axes.text(0.68, weight[-1], f"s = {power}", size=5.5, va="center", color=colour)
    axes.plot([0.1, 0.1, 0.66], [0.93, 0.22, 0.22], color="black", linewidth=0.5)
    axes.text(0.07, 0.57, "images", size=5.5, rotation=90, ha="right", va="center")
    axes.text(0.38, 0.2, "word rank", size=5.5, ha="center", va="top")
    _draw_caption(axes, "share ∝ frequencyˢ")


# Schematic drawings of what each setting changes. They show no data.
ILLUSTRATIONS: dict[str, Callable[[Axes], None]] = {
    "hidden_width": _draw_bottleneck,
    "unit_noise": _draw_unit_noise,
    "vocabulary": _draw_vocabulary,
    "frequency_power": _draw_frequency_power,
}


def collect_best_fits(
    sweeps: Mapping[str, Sequence[LabelledModel]], models: Mapping[str, ModelResults]
) -> pd.DataFrame:
    """Return the saved best layers of the sweeps' members as one table."""
    tables = [
        best.reset_index()[["component", "layer", "r", "matches"]].assign(
            sweep=sweep,
            position=position,
            model=model.name,
            accuracy=model.accuracy,
            flagged=model.flagged,
            against=target,
        )
        for sweep, rows in sweeps.items()
        for position, row in enumerate(rows)
        for model in [models[row.model]]
        for target, best in (
            ("recordings", model.best_on_recordings),
            ("published", model.best_on_published),
        )
        if len(best)
    ]
    return pd.concat(tables, ignore_index=True)


def draw_hyperparameters(
    sweeps: Mapping[str, Sequence[LabelledModel]],
    models: Mapping[str, ModelResults],
    fits: pd.DataFrame,
    components: ComponentStyle,
) -> Figure:
    panels = {name: rows for name, rows in sweeps.items() if name in TITLES}
    targets = list(fits["against"].unique())
    heights = [max(len(rows), 5) for rows in panels.values()]
    figure = Figure(
        (PAGE_WIDTH, 0.8 + 0.2 * sum(heights) + 0.4 * len(panels)), layout="constrained"
    )
    grid = figure.subplots(
        len(panels),
        1 + len(targets),
        squeeze=False,
        height_ratios=heights,
        width_ratios=[1.3, *[4.4 / len(targets)] * len(targets)],
    )
    r = fits["r"].fillna(1)
    seed_fits = fits[(fits["sweep"] == "shuffle") & ~fits["flagged"]]
    for letter, (sweep, rows), (sketch, *plots) in zip(
        ascii_uppercase, panels.items(), grid, strict=False
    ):
        ILLUSTRATIONS[sweep](sketch)
        sketch.set(xlim=(0, 1), ylim=(0, 1))
        sketch.set_axis_off()
        sketch.set_title(f"{letter}  {TITLES[sweep]}", loc="left", weight="bold")
        for axes, target in zip(plots, targets, strict=True):
            sweep_fits = fits[(fits["sweep"] == sweep) & (fits["against"] == target)]
            _draw_sweep(axes, sweep_fits, seed_fits[seed_fits["against"] == target], components)
            lowest = min(0.6, *components.ceilings.values(), *r[fits["against"] == target])
            axes.set(xlim=(lowest - 0.1, 1.02), ylim=(len(rows) - 0.5, -0.5))
            axes.set_yticks(range(len(rows)), [row.label for row in rows])
            axes.tick_params(labelleft=axes is plots[0])
        for name, ceiling in components.ceilings.items():
            plots[0].axvline(ceiling, color=components.get_colour(name), **CEILING_STYLE)
        for position, row in enumerate(rows):
            model, transform = models[row.model], plots[-1].get_yaxis_transform()
            style: dict[str, Any] = {"color": WARNING_COLOUR if model.flagged else "0.3", "size": 6}
            plots[-1].text(1.02, position, model.reading, transform=transform, va="center", **style)
    for axes, title in zip(grid[0, 1:], [components.title, PUBLISHED_TITLE], strict=False):
        axes.set_title(title.replace("\n", " "))
    for axes in grid[-1, 1:]:
        axes.set_xlabel("r of the best layer")

    handles: list[Any] = create_fit_legend(
        components, list(fits["component"].unique()), mark_matches="published" in targets
    )
    handles.append(Patch(color=FINAL_BAND, label="final model"))
    if (count := seed_fits["model"].nunique()) > 1:
        handles.append(Line2D([], [], color="0.2", label=f"its {count} seeds", **SEED_MARKER))
    figure.legend(handles=handles, loc="outside upper center", ncols=7, fontsize=6)
    return figure


def _draw_sweep(
    axes: Axes, fits: pd.DataFrame, seed_fits: pd.DataFrame, components: ComponentStyle
) -> None:
    final = fits.loc[fits["model"] == "final", "position"].unique()
    for position in final:
        axes.axhspan(position - 0.5, position + 0.5, color=FINAL_BAND, lw=0, zorder=0)
    for index, (name, rows) in enumerate(fits.groupby("component", sort=False)):
        colour = components.get_colour(name)
        draw_fit(axes, rows["r"], rows["position"], rows["matches"].astype(bool), colour)
        r = seed_fits.loc[seed_fits["component"] == name, "r"]
        if len(r) > 1 and len(final):
            y = final[0] + (-0.38, 0.36, -0.22)[index % 3]
            axes.plot(r, [y] * len(r), color=colour, **SEED_MARKER)


class DrawFigure5(FitFigureStep):
    sweeps: dict[str, list[LabelledModel]]

    def run(self) -> None:
        models, components, sweeps = self.models, self.components, self.sweeps
        fits = collect_best_fits(sweeps, models)
        figure = draw_hyperparameters(sweeps, models, fits, components)
        starts = sorted({model.metrics["start"] for model in models.values()})
        notes = [f"The models started from {' or '.join(starts)}."]
        numbers = fits.assign(data=fits["against"].replace("recordings", components.data))
        numbers = numbers.drop(columns=["position", "against"])
        self.save(figure, numbers, data=components.data, notes=notes)
