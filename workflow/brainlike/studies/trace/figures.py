"""The five figures of the TRACE study."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullLocator

from brainlike.core.step import Json
from brainlike.core.tables import Table
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH
from brainlike.studies.trace.settings import TraceSweepConfig

METHOD_STYLES = {
    "TRACE": ("#99000d", "o"),
    "AE": ("#0072b2", "s"),
    "VAE": ("#009e73", "^"),
    "PCA": ("#e69f00", "D"),
}
METRIC_TITLES = {
    "fidelity": "Reconstruction\nfidelity (r)",
    "bottleneck_accuracy": "Bottleneck\nclassifier accuracy",
    "specificity": "Reconstruction\nclass specificity",
    "reconstruction_accuracy": "Reconstruction\nclassifier accuracy",
}
_LAYERS = ("input", "encoder", "bottleneck", "decoder", "reconstruction")
_LAYER_HEIGHTS = (2.0, 1.4, 0.5, 1.4, 2.0)
_HALF_WIDTH = 0.17
_RED, _GREEN = METHOD_STYLES["TRACE"][0], "#1b7837"
# The layers that each metric uses, and its description.
_METRIC_DIAGRAMS = {
    "fidelity": ((0, 4), "r of each input with\nits reconstruction"),
    "bottleneck_accuracy": ((2,), "A new classifier\non the bottleneck"),
    "specificity": ((4,), "r within classes minus\nr between classes"),
    "reconstruction_accuracy": ((4,), "A new classifier\non the reconstruction"),
}
_MAX_LEGEND_CLASSES = 20


def draw_bottlenecks(curves: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    rows = curves[curves["truncation"] == 0]
    return _draw_metric_grid(rows, "bottleneck", "Bottleneck size"), rows


def draw_truncation(curves: pd.DataFrame, bottleneck: int) -> tuple[Figure, pd.DataFrame]:
    rows = curves[curves["bottleneck"].isin([0, bottleneck])]
    rows = rows.assign(percent_kept=100 * (1 - rows["truncation"]))
    figure = _draw_metric_grid(rows, "percent_kept", "Training samples kept (%)")
    for panel in figure.axes:
        panel.invert_xaxis()
    return figure, rows


def _draw_metric_grid(curves: pd.DataFrame, x: str, label: str) -> Figure:
    """Plot a row of panels per dataset and a column per metric."""
    datasets = curves.groupby("dataset", sort=False)
    figure = Figure((PAGE_WIDTH, 0.5 + 1.45 * len(datasets)), layout="constrained")
    panels = figure.subplots(len(datasets), len(METRIC_TITLES), squeeze=False)
    for row, (dataset, rows) in zip(panels, datasets, strict=True):
        ticks = _select_log_ticks(sorted(set(rows[x]) - {0}))
        for panel, metric in zip(row, METRIC_TITLES, strict=True):
            lines = rows[rows["metric"] == metric].sort_values(x)
            for method, (colour, marker) in METHOD_STYLES.items():
                line = lines[lines["method"] == method]
                series = (line[x], line["mean"], line["sd"].fillna(0))
                style = {"color": colour, "marker": marker, "markersize": 2.5, "elinewidth": 0.6}
                zorder = 3 if method == "TRACE" else 2
                panel.errorbar(*map(np.asarray, series), label=method, zorder=zorder, **style)
            input_scores = lines[lines["method"] == "input"]
            dashed = {"color": "0.35", "linestyle": "--", "linewidth": 0.8, "label": "input"}
            if len(input_scores) == 1:
                panel.axhline(input_scores["mean"].item(), **dashed)
            elif len(input_scores):
                panel.plot(input_scores[x], input_scores["mean"], **dashed)
            panel.set_xscale("log")
            panel.set_xticks(ticks, [f"{tick:.4g}" for tick in ticks], fontsize=6)
            panel.xaxis.set_minor_locator(NullLocator())
        row[0].set_ylabel(dataset, fontweight="bold")
    for top, bottom, title in zip(panels[0], panels[-1], METRIC_TITLES.values(), strict=True):
        top.set_title(title)
        bottom.set_xlabel(label)
    handles, names = panels[0, -1].get_legend_handles_labels()
    handles, names = handles[1:] + handles[:1], names[1:] + names[:1]  # the input goes last
    figure.legend(handles, names, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5)
    return figure


def _select_log_ticks(values: list[float]) -> list[float]:
    """Select ticks whose labels do not overlap on a log axis, starting from the largest."""
    ticks, min_ratio = values[-1:], (values[-1] / values[0]) ** (1 / 7)
    for value in reversed(values[:-1]):
        if ticks[-1] / value >= min_ratio:
            ticks.append(value)
    return ticks


def draw_architecture(design: TraceSweepConfig) -> tuple[Figure, pd.DataFrame]:
    figure = Figure((PAGE_WIDTH, 3.9), layout="constrained")
    panels = figure.subplot_mosaic([["a"] * 4, list("bcde")], height_ratios=[1.7, 1])
    hidden = f"{design.recipe.hidden:,} tanh"
    units = ["pixels or voxels", hidden, "d linear", hidden, "linear"]
    main = panels["a"]
    _draw_layers(main, highlighted=())
    main.set_title("a  TRACE", loc="left", fontweight="bold")
    main.set(xlim=(-0.8, 4.8), ylim=(-1.75, 1.6))
    for x, (name, height, size) in enumerate(zip(_LAYERS, _LAYER_HEIGHTS, units, strict=True)):
        main.text(x, height / 2 + 0.08, f"{name.capitalize()}\n{size}", ha="center", va="bottom")
    main.text(2, -1.15, "classifier", ha="center", va="center", color="white")
    loss = f"Loss = mean squared error + {design.classifier_weight:g} × cross-entropy"
    main.text(2, -1.65, loss, ha="center", va="center")
    for letter, metric in zip("bcde", _METRIC_DIAGRAMS, strict=True):
        panel, (layers, description) = panels[letter], _METRIC_DIAGRAMS[metric]
        _draw_layers(panel, highlighted=layers)
        if metric.endswith("accuracy"):
            _draw_classifier(panel, layers[0], 1.6, _RED)
        panel.set_title(letter, loc="left", fontweight="bold")
        panel.set_title(METRIC_TITLES[metric])
        panel.set(xlim=(-0.9, 4.9), ylim=(-2.4, 1.9))
        panel.text(2, -1.6, description, ha="center", va="top", fontsize=6.5)
    return figure, pd.DataFrame({"layer": _LAYERS, "units": units})


def _draw_layers(panel: Axes, highlighted: Collection[int]) -> None:
    for x, height in enumerate(_LAYER_HEIGHTS):
        edge, width = (_RED, 1.5) if x in highlighted else ("0.3", 0.5)
        corner, size = (x - _HALF_WIDTH, -height / 2), (2 * _HALF_WIDTH, height)
        panel.add_patch(Rectangle(corner, *size, fc="0.7", ec=edge, lw=width, zorder=2))
        if x:
            tops = pd.Series([_LAYER_HEIGHTS[x - 1], height]) / 2
            gap = [x - 1 + _HALF_WIDTH, x - _HALF_WIDTH]
            panel.fill_between(gap, -tops, tops, color="0.93", linewidth=0)
    _draw_classifier(panel, 2, -1.15, _GREEN)
    panel.set_axis_off()


def _draw_classifier(panel: Axes, layer: int, y: float, colour: str) -> None:
    panel.plot([layer, layer], [0, y], color=colour, zorder=1)
    panel.add_patch(Rectangle((layer - 0.35, y - 0.17), 0.7, 0.34, color=colour, zorder=2))


def draw_features(datasets: Sequence[Mapping[str, Any]]) -> tuple[Figure, pd.DataFrame]:
    """Plot codes and reconstructions of held-out samples.

    Each dataset is its metadata plus its examples, keyed by `{full,truncated}/method/name`.
    """
    figure = Figure((PAGE_WIDTH, 2.6 * len(datasets)), layout="constrained")
    subfigures = figure.subfigures(len(datasets), 2, width_ratios=[1.6, 1], squeeze=False)
    points = []
    for (left, right), dataset in zip(subfigures, datasets, strict=True):
        name = f"{dataset['dataset']} {dataset['participant']}".strip()
        left.suptitle(f"{name}: bottleneck", fontweight="bold", fontsize=7.5)
        right.suptitle("Reconstructions", fontweight="bold", fontsize=7.5)
        points += _draw_codes(left, dataset)
        _draw_reconstructions(right, dataset)
    return figure, pd.concat(points)


def _draw_codes(subfigure: SubFigure, dataset: Mapping[str, Any]) -> list[pd.DataFrame]:
    classes, points = np.array(dataset["classes"]), []
    palette = mpl.colormaps["tab10" if len(classes) <= 10 else "tab20"]
    colours = palette(np.arange(len(classes)) % palette.N)
    panels = subfigure.subplots(2, len(METHOD_STYLES))
    for row, training in zip(panels, ("full", "truncated"), strict=True):
        for panel, method in zip(row, METHOD_STYLES, strict=True):
            labels, codes = (dataset[f"{training}/{method}/{key}"] for key in ("labels", "codes"))
            order = np.random.default_rng(0).permutation(len(labels))  # avoids occlusion by class
            panel.scatter(*codes[order].T, s=2.5, c=colours[labels[order]], linewidths=0)
            panel.set(xticks=[], yticks=[], title=method if training == "full" else "")
            names = {"dataset": dataset["dataset"], "training": training, "method": method}
            points.append(
                pd.DataFrame(names | {"label": classes[labels], "x": codes[:, 0], "y": codes[:, 1]})
            )
        row[0].set_ylabel(f"Trained on {dataset[f'{training}/input/training_samples']:,}")
    if len(classes) <= _MAX_LEGEND_CLASSES:
        handles = [Line2D([], [], color=c, marker="o", markersize=3, linestyle="") for c in colours]
        spacing = {"handletextpad": 0.2, "handlelength": 0.8, "columnspacing": 0.7}
        subfigure.legend(
            handles, classes, loc="outside lower center", ncols=10, fontsize=5.5, **spacing
        )
    return points


def _draw_reconstructions(subfigure: SubFigure, dataset: Mapping[str, Any]) -> None:
    """Draw a mosaic with a row per method, on the colour scale of the input."""
    names, labels = ["input", *METHOD_STYLES], dataset["full/input/picture_labels"]
    images = np.stack([dataset[f"full/{name}/pictures"] for name in names])
    panel = subfigure.subplots()
    panel.set(xticks=[], yticks=[], frame_on=False)
    if not np.isfinite(images[0]).any():  # the held-out runs lack the two classes
        return
    low, high = np.nanpercentile(images[0], [1, 99])
    colour_options: dict[str, Any] = {"cmap": "gray_r", "vmin": low, "vmax": high}
    if low < 0:
        colour_options = {"cmap": "RdBu_r", "vmin": -max(-low, high), "vmax": max(-low, high)}
    padded = np.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=np.nan)
    mosaic = np.block([list(row) for row in padded])
    extent = (-0.5, len(labels) - 0.5, len(names) - 0.5, -0.5)
    shape = np.clip(padded.shape[2] / padded.shape[3], 0.4, 2.5)
    panel.imshow(mosaic, extent=extent, aspect=shape, interpolation="nearest", **colour_options)
    classes = np.unique(labels)
    positions = [np.flatnonzero(labels == label).mean() for label in classes]
    panel.set_xticks(positions, [dataset["classes"][label] for label in classes])
    panel.set_yticks(range(len(names)), names)
    panel.tick_params(length=0, labeltop=True, labelbottom=False)


class DrawTraceFigure(FigureStep):
    curves: Table
    examples: list[Path]
    metadata: list[Json]
    figure: str
    datasets: list[str]
    design: TraceSweepConfig

    def run(self) -> None:
        design, datasets = self.design, self.datasets
        curves = self.curves[self.curves["dataset"].isin(datasets)]
        simulated = ", ".join(name for name in datasets if "simulated" in name)
        match self.figure:
            case "trace_architecture":
                (figure, table), simulated = draw_architecture(design), ""
            case "trace_truncation":
                figure, table = draw_truncation(curves, design.truncation_bottleneck)
            case "trace_features":
                first_participants: dict[str, dict[str, Any]] = {}
                for entry, path in zip(self.metadata, self.examples, strict=True):
                    if entry["dataset"] not in first_participants:
                        with np.load(path) as examples:
                            first_participants[entry["dataset"]] = entry | dict(examples)
                figure, table = draw_features(list(first_participants.values()))
            case _:
                figure, table = draw_bottlenecks(curves)
        data = "simulated" if simulated else None
        self.save(figure, table, data=data, simulation=f"Simulated data: {simulated}.")
