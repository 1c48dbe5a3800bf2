"""Figures 3 and 4 and the supplements of 3 and 5: a row of response profiles per model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from brainlike.core.tables import Table
from brainlike.figures.style import WARNING_COLOUR
from brainlike.fits.results import ModelResults
from brainlike.recordings.published import CONDITIONS
from brainlike.stimuli.conditions import Design
from brainlike.studies.reading.figures.distributions import assign_bracket_levels
from brainlike.studies.reading.figures.fit import PUBLISHED_TITLE, FitFigureStep, create_fit_legend
from brainlike.studies.reading.figures.profile_rows import (
    CellStyle,
    configure_curve_axes,
    draw_curves,
    format_layer_labels,
    has_standard_layer_names,
)
from brainlike.training.models import LabelledModel

# Inches.
LEFT, CONDITION_WIDTH, MAX_STRIP_WIDTH = 0.3, 0.102, 6.2
PANEL_WIDTH, PANEL_GAP = 0.88, 0.22
HEADING_HEIGHT, VIOLIN_HEIGHT, BRACKET_HEIGHT, LINE_HEIGHT = 0.17, 0.58, 0.1, 0.088


@dataclass(frozen=True)
class ProfileLayout:
    """Positions axes in inches from the top left, which is much faster than a layout engine."""

    figure: Figure
    columns: int
    strip_width: float
    strip_height: float

    def add_axes(self, left: float, top: float, width: float) -> Axes:
        figure_width, figure_height = self.figure.get_size_inches()
        bottom = figure_height - top - self.strip_height
        return self.figure.add_axes(
            (
                left / figure_width,
                bottom / figure_height,
                width / figure_width,
                self.strip_height / figure_height,
            )
        )

    def get_panel_left(self, index: int) -> float:
        return LEFT + self.strip_width + PANEL_GAP + index * (PANEL_WIDTH + PANEL_GAP)

    def draw_text(self, left: float, top: float, text: str, **style: Any) -> None:
        figure_width, figure_height = self.figure.get_size_inches()
        self.figure.text(left / figure_width, 1 - top / figure_height, text, **style)

    def draw_heading(self, axes: Axes, label: str, detail: str, colour: str = "0.3") -> None:
        style: dict[str, Any] = {"textcoords": "offset points", "size": 6.5, "va": "bottom"}
        bold = axes.annotate(label, (0, 1), (0, 2.5), "axes fraction", weight="bold", **style)
        axes.annotate(detail, (1, 0), (5, 0), bold, color=colour, **style)


def draw_profiles(
    rows: Sequence[tuple[str, ModelResults]],
    activity: Mapping[str, pd.DataFrame],
    contrasts: pd.DataFrame,
    cells: CellStyle,
    *,
    overlay: bool,
) -> Figure:
    """Draw one row per model. `overlay` adds a row with the means of all models superimposed."""
    models = [model for _, model in rows]
    panels = {}
    if cells.components.data is not None:
        panels["correlations"] = cells.components.title
        if len(models[0].load_table("published_fit")):
            panels["published_fit"] = PUBLISHED_TITLE

    cell_width = max(cells.pitch * CONDITION_WIDTH, 0.6)
    layer_columns = _assign_columns(models)
    columns = min(
        max(max(s.values()) + 1 for s in layer_columns), max(1, int(MAX_STRIP_WIDTH / cell_width))
    )
    strips = [max(column_by_layer.values()) // columns + 1 for column_by_layer in layer_columns]
    pairs = contrasts[["first", "second"]].drop_duplicates().to_numpy()
    levels = assign_bracket_levels([sorted(map(cells.conditions.index, pair)) for pair in pairs])
    strip = VIOLIN_HEIGHT + BRACKET_HEIGHT * (max(levels, default=-1) + 1)
    labels = [format_layer_labels(model.profiles, cell_width) for model in models]
    steps = [
        strip + LINE_HEIGHT * (2 + max(text.count("\n") for text in row.values())) for row in labels
    ]
    heights = [HEADING_HEIGHT + count * step for count, step in zip(strips, steps, strict=True)]
    width = LEFT + columns * cell_width + len(panels) * (PANEL_WIDTH + PANEL_GAP)
    handles, per_line = _create_legend(cells, models[0], list(panels), width)
    legend = 0.2 + 0.13 * -(-len(handles) // per_line)
    tops = np.cumsum([legend, *heights, *heights[:overlay]])
    layout = ProfileLayout(Figure((width, tops[-1] + 0.02)), columns, columns * cell_width, strip)

    tests = dict(list(contrasts.groupby(["model", "layer"])))
    for index, (label, model) in enumerate(rows):
        positions = _add_strips(layout, cells, layer_columns[index], tops[index], steps[index])
        layers = dict(list(activity[model.name].groupby("layer")))
        for layer, (axes, column) in positions.items():
            cells.draw(axes, column, layers[layer], tests.get((model.name, layer)))
            cells.draw_label(axes, column, labels[index][layer], model.profiles[layer])
        detail = f"from {model.metrics['start']}; {model.reading}"
        first, _ = next(iter(positions.values()))
        layout.draw_heading(first, label, detail, WARNING_COLOUR if model.flagged else "0.3")
        _draw_panels(layout, cells, list(panels), [model], tops[index])
    if overlay:
        _draw_overlay(
            layout, cells, models, _add_strips(layout, cells, layer_columns[0], tops[-2], steps[0])
        )
        _draw_panels(layout, cells, list(panels), models, tops[-2])

    for index, title in enumerate(panels.values()):
        layout.draw_text(
            layout.get_panel_left(index) + PANEL_WIDTH / 2,
            legend + 0.11,
            title,
            ha="center",
            size=6,
        )
    if panels:
        layout.draw_text(0.02, legend + 0.11, "A", weight="bold", size=9)
        layout.draw_text(layout.get_panel_left(0) - 0.17, legend + 0.11, "B", weight="bold", size=9)
    layout.figure.legend(
        handles=handles,
        ncols=per_line,
        loc="upper center",
        fontsize=6,
        handlelength=1.3,
        handletextpad=0.4,
        columnspacing=1.1,
    )
    return layout.figure


def _assign_columns(models: Sequence[ModelResults]) -> list[dict[str, int]]:
    """Return each layer's column. Standard layer names align between models of different depth."""
    standard_layers = {
        layer
        for model in models
        if has_standard_layer_names(model.profiles)
        for layer in model.profiles
    }
    order = sorted(
        standard_layers, key=lambda layer: (layer[0], len(layer), layer)
    )  # conv, fc, output
    return [
        {
            layer: order.index(layer) if has_standard_layer_names(model.profiles) else index
            for index, layer in enumerate(model.profiles)
        }
        for model in models
    ]


def _add_strips(
    layout: ProfileLayout,
    cells: CellStyle,
    column_by_layer: dict[str, int],
    top: float,
    step: float,
) -> dict[str, tuple[Axes, int]]:
    """Return the axes and column of each layer. A long row wraps into further strips."""
    strips = []
    for index in range(max(column_by_layer.values()) // layout.columns + 1):
        below = top + HEADING_HEIGHT + index * step
        strips.append(layout.add_axes(LEFT, below, layout.strip_width))
        cells.configure_axes(strips[-1], layout.columns)
    positions = {
        name: (strips[n // layout.columns], n % layout.columns)
        for name, n in column_by_layer.items()
    }
    if "fc1" in positions:
        cells.draw_divider(*positions["fc1"])
    return positions


def _draw_panels(
    layout: ProfileLayout,
    cells: CellStyle,
    panels: list[str],
    models: list[ModelResults],
    top: float,
) -> None:
    for index, panel in enumerate(panels):
        axes = layout.add_axes(layout.get_panel_left(index), top + HEADING_HEIGHT, PANEL_WIDTH)
        ceilings = cells.components if panel == "correlations" else None
        configure_curve_axes(axes, list(models[0].profiles), ceilings, cells.max_r)
        for model in models:
            draw_curves(axes, model.load_table(panel), model.profiles, cells.components)


def _draw_overlay(
    layout: ProfileLayout,
    cells: CellStyle,
    models: list[ModelResults],
    positions: dict[str, tuple[Axes, int]],
) -> None:
    count = len(cells.conditions)
    colours = [cells.colours[index % len(cells.colours)] for index in range(count)] * len(models)
    jitter = np.linspace(-0.25, 0.25, len(models))[:, None] + np.arange(count)
    for layer, (axes, column) in positions.items():
        means = [model.means.loc[layer, cells.conditions] for model in models]
        axes.scatter(column * cells.pitch + jitter, means, s=3, c=colours, linewidths=0)
        axes.set_ylim(cells.limits)
        cells.draw_label(axes, column, layer, None)
    first, _ = next(iter(positions.values()))
    layout.draw_heading(first, f"all {len(models)} seeds", "one dot per seed and condition mean")


def _create_legend(
    cells: CellStyle, model: ModelResults, panels: list[str], width: float
) -> tuple[list[Any], int]:
    """Return the legend's handles, and the number that fit on a line."""
    handles: list[Any] = [
        Patch(color=colour, alpha=0.75, lw=0, label=name)
        for name, colour in zip(cells.conditions, cycle(cells.colours))
    ]
    if panels:
        included = dict.fromkeys(
            name for panel in panels for name in model.load_table(panel)["component"]
        )
        handles += create_fit_legend(
            cells.components, list(included), mark_matches="published_fit" in panels
        )
    inches = [0.24 + 0.047 * len(handle.get_label()) for handle in handles]
    return handles, len(handles) if sum(inches) <= width else max(1, int(width / max(inches)))


class DrawFigure3(FitFigureStep):
    """Draw one of the figures that have a row of response profiles per model."""

    contrasts: Table
    design: Design
    rows: list[LabelledModel]
    overlay: bool
    alpha: float

    def run(self) -> None:
        models, components, contrasts = self.models, self.components, self.contrasts
        activity = {name: model.load_table("activity") for name, model in models.items()}
        cells = CellStyle(
            self.design.conditions,
            self.style.condition_colours,
            _compute_limits(pd.concat(activity.values())["activity"], list(models.values())),
            self.alpha,
            components,
            self._compute_max_r(),
        )
        rows = [(row.label, models[row.model]) for row in self.rows]
        figure = draw_profiles(rows, activity, contrasts, cells, overlay=self.overlay)

        numbers = _build_figure_table(list(models.values()), contrasts)
        self.save(figure, numbers, data=components.data)

    def _compute_max_r(self) -> float:
        """Correlations over five published means reach 1, and share their axis."""
        tables = [model.load_table("correlations")["r"] for model in self.models.values()]
        largest = (
            pd.Series([*pd.concat(tables), *self.components.ceilings.values()], dtype=float)
            .abs()
            .max()
        )
        has_paper_conditions = set(self.design.conditions) == set(CONDITIONS)
        return float(np.ceil(10 * largest) / 10) if largest > 0 and not has_paper_conditions else 1


def _compute_limits(activity: pd.Series, models: list[ModelResults]) -> tuple[float, float]:
    """Return limits that include all means, but no outliers, which would compress the violins."""
    means = np.concatenate([model.means.to_numpy().ravel() for model in models])
    included = [-1, 1, *activity.quantile([0.002, 0.998]), *means]
    return np.nanmin(included), np.nanmax(included)


def _build_figure_table(models: list[ModelResults], contrasts: pd.DataFrame) -> pd.DataFrame:
    kinds = {"mean": "profiles", "correlation": "correlations", "published fit": "published_fit"}
    tables = [
        model.load_table(table).assign(kind=kind, model=model.name, accuracy=model.accuracy)
        for kind, table in kinds.items()
        for model in models
    ]
    numbers = pd.concat([*filter(len, tables), contrasts.assign(kind="contrast")])
    numbers["data"] = numbers["data"].fillna("model") if "data" in numbers else "model"
    return numbers.set_index(["kind", "model"]).reset_index()
