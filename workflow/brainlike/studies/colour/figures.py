"""Figures of colour selectivity by layer and unit, under transformations and after fine-tuning."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from brainlike.core.step import Arrays
from brainlike.core.tables import read_table
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH, format_signed
from brainlike.studies.colour.settings import SelectivityThresholds

_GREY_STYLES = {"luminance": ("Luminance grey", "#0072b2"), "pca": ("PCA grey", "#e69f00")}
_MIN_PLOTTED_INDEX = -0.5
_MEAN_PATCH_COUNT = 20
_EXAMPLE_COUNT, _EXAMPLE_PATCH_COUNT = 2, 20


def draw_layers(
    patches: Mapping[str, np.ndarray],
    thresholds: SelectivityThresholds,
    units: pd.DataFrame,
    layers: pd.DataFrame,
) -> tuple[Figure, pd.DataFrame]:
    names, active = list(units["layer"].unique()), units[~units["silent"]]
    heights = [2.3, 0.3 + 0.46 * len(names)]
    figure = Figure((PAGE_WIDTH, sum(heights)), layout="constrained")
    grid_spec = figure.add_gridspec(2, height_ratios=heights)
    upper, lower = figure.add_subfigure(grid_spec[0]), figure.add_subfigure(grid_spec[1])
    index_axes, proportion_axes = upper.subplots(1, 2, width_ratios=[3, 2])
    jitter = np.random.default_rng(0).uniform(-0.12, 0.12, len(active))
    for offset, (grey, (label, colour)) in zip((-0.18, 0.18), _GREY_STYLES.items(), strict=True):
        x = active["layer"].map(names.index) + offset + jitter
        index_axes.scatter(
            x, active[grey].clip(lower=_MIN_PLOTTED_INDEX), 3, colour, alpha=0.6, linewidths=0
        )
        rows, x = layers[layers["grey"] == grey], np.arange(len(names)) + offset
        index_axes.hlines(rows["median"], x - 0.16, x + 0.16, "black")
        proportion_axes.vlines(x - offset / 2, rows["low"], rows["high"], colour)
        proportion_axes.plot(
            x - offset / 2, rows["share"], "o-", color=colour, markersize=3, label=label
        )
    for threshold in vars(thresholds).values():
        index_axes.axhline(threshold, color="0.5", linewidth=0.5, linestyle=":", zorder=0)
    index_axes.set(ylabel="Colour selectivity index", ylim=(_MIN_PLOTTED_INDEX - 0.04, 1.04))
    proportion_axes.set(
        ylabel=f"Units with an index above {thresholds.highly_selective:g}", ylim=(0, None)
    )
    proportion_axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    proportion_axes.legend()
    for axes, title in (
        (index_axes, "A  Every unit"),
        (proportion_axes, "B  Highly selective units"),
    ):
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
        axes.set_title(title, loc="left")

    strips = lower.subplots(len(names), squeeze=False)[:, 0]
    for axes, name in zip(strips, names, strict=True):
        ranked = active[active["layer"] == name].sort_values("luminance")
        selected = ranked.iloc[
            np.linspace(0, len(ranked) - 1, min(len(ranked), _MEAN_PATCH_COUNT), dtype=int)
        ]
        means = patches[f"{name}/mean"]
        selected_means = means[np.searchsorted(patches[f"{name}/units"], selected["unit"])]
        draw_patches(axes, selected_means, _MEAN_PATCH_COUNT)
        for position, index in enumerate(selected["luminance"]):
            axes.text(position + 0.5, 1, format_signed(index), ha="center", va="top", fontsize=5.5)
        label = f"{name}\n{means.shape[1]} × {means.shape[2]} px"
        axes.set_ylabel(label, rotation=0, ha="right", va="center")
    strips[0].set_title("C  Mean patches, from the lowest index to the highest", loc="left")
    return figure, pd.concat([layers.assign(panel="B"), units.assign(panel="A, C")])


def draw_examples(
    patches: Mapping[str, np.ndarray], early_layers: int, units: pd.DataFrame, curves: pd.DataFrame
) -> tuple[Figure, pd.DataFrame]:
    names = units["layer"].unique()[:early_layers]
    figure = Figure((PAGE_WIDTH, 0.2 + 2.2 * len(names)), layout="constrained")
    grid = figure.subplots(
        2 * len(names), 2 * _EXAMPLE_COUNT, height_ratios=[0.65, 1] * len(names), squeeze=False
    )
    plotted_curves = [curves.iloc[:0]]
    for name, patch_row, curve_row in zip(names, grid[::2], grid[1::2], strict=True):
        active = units[(units["layer"] == name) & ~units["silent"]]
        lowest = active.sort_values("luminance", key=abs).head(_EXAMPLE_COUNT)
        selected = pd.concat(
            [lowest, active.drop(lowest.index).nlargest(_EXAMPLE_COUNT, "luminance")]
        )
        top_patches, means = patches[f"{name}/patches"], patches[f"{name}/mean"]
        for patch_axes, axes, unit in zip(
            patch_row, curve_row, selected.itertuples(), strict=False
        ):
            position = np.searchsorted(patches[f"{name}/units"], unit.unit)
            draw_patches(
                patch_axes,
                top_patches[position, :_EXAMPLE_PATCH_COUNT],
                7,
                mean_patch=means[position],
            )
            indices = f"{format_signed(unit.luminance)} (PCA {format_signed(unit.pca)})"
            patch_axes.set_title(f"{name}, unit {unit.unit}\nindex {indices}")
            plotted_curves.append(
                curve := curves[(curves["layer"] == name) & (curves["unit"] == unit.unit)]
            )
            axes.plot(curve["rank"], curve["colour"], color="black", linewidth=2, label="Colour")
            for grey, (label, colour) in _GREY_STYLES.items():
                axes.plot(curve["rank"], curve[grey], color=colour, label=label)
            axes.update_datalim([(1, 0)])
            axes.set_xlabel("Rank of the patch")
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        for unused in (*patch_row[len(selected) :], *curve_row[len(selected) :]):
            unused.set_axis_off()
        curve_row[0].set_ylabel("Activation")
    figure.legend(*grid[1, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure, pd.concat(plotted_curves)


def draw_patches(
    axes: Axes, patches: np.ndarray, columns: int, mean_patch: np.ndarray | None = None
) -> None:
    """Draw each patch in a unit square, uninterpolated. `mean_patch` is drawn first, framed."""
    tiles = [*([] if mean_patch is None else [mean_patch]), *patches]
    for position, tile in enumerate(tiles):
        y, x = divmod(position, columns)
        axes.imshow(tile, extent=(x + 0.06, x + 0.94, y + 0.94, y + 0.06), interpolation="none")
    if mean_patch is not None:
        axes.plot([0, 1, 1, 0, 0], [0, 0, 1, 1, 0], color="black", clip_on=False)
    rows = max(1, -(-len(tiles) // columns))
    axes.set(xlim=(0, columns), ylim=(rows, 0), xticks=[], yticks=[], frame_on=False)


_GROUPS = {"high": ("High units", "#cc3311"), "low": ("Low units", "#4d4d4d")}
_MODEL_COLOURS = ("#4d4d4d", "#e69f00", "#009e73", "#0072b2", "#cc79a7", "#56b4e9")
_DASHES = dict(zip(_GREY_STYLES, ("-", ":"), strict=True))


def draw_transformations(
    group_curves: pd.DataFrame, group_indices: pd.DataFrame
) -> tuple[Figure, pd.DataFrame]:
    rows = list(product(group_curves["layer"].unique(), ("brightness", "contrast")))
    figure = Figure((PAGE_WIDTH, 0.6 + 1.45 * len(rows)), layout="constrained")
    if not rows:
        figure.text(0.5, 0.5, "The early layers have neither high nor low units.", ha="center")
        return figure, group_indices
    factors = sorted(group_curves["factor"].unique())
    shades = dict(
        zip(factors, colormaps["viridis"](np.linspace(0, 0.9, len(factors))), strict=True)
    )
    for (*panels, indices), (layer, name) in zip(figure.subplots(len(rows), 3), rows, strict=True):
        for axes, (group, (label, colour)) in zip(panels, _GROUPS.items(), strict=True):
            query = "layer == @layer and transformation == @name and group == @group"
            variables = {"layer": layer, "name": name, "group": group}
            for factor, curve in group_curves.query(query, local_dict=variables).groupby("factor"):
                axes.plot(curve["rank"], curve["colour"], color=shades[factor])
                axes.plot(curve["rank"], curve["luminance"], "--", color=shades[factor], lw=0.7)
            for grey, subset in group_indices.query(query, local_dict=variables).groupby("grey"):
                indices.plot(subset["factor"], subset["median"], _DASHES[str(grey)], color=colour)
                if grey == "luminance":
                    band = (subset["factor"], subset["low"], subset["high"])
                    indices.fill_between(*band, color=colour, alpha=0.15, linewidth=0)
            axes.set(title=f"{layer}, {name}: {label.lower()}", xlabel="Rank of the patch")
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        panels[1].sharey(panels[0])
        panels[0].autoscale()
        panels[0].set(ylabel="Relative activation", ylim=(0, None))
        indices.set(title=f"{layer}, {name}: index", xlabel="Factor", ylabel="Median index")
        indices.set_xticks(factors, [f"{factor:g}" for factor in factors], fontsize=6)
    curves = [
        Line2D([], [], color=shade, label=f"× {factor:g}") for factor, shade in shades.items()
    ]
    curves.append(Line2D([], [], color="0.5", linestyle="--", label="In luminance grey"))
    medians = [Line2D([], [], color=colour, label=label) for label, colour in _GROUPS.values()]
    medians.append(Line2D([], [], color="0.5", linestyle=":", label="With PCA grey"))
    figure.legend(handles=curves, loc="outside lower left", ncols=3)
    figure.legend(handles=medians, loc="outside lower right", ncols=2)
    return figure, pd.concat(
        [group_curves.assign(panel="curves"), group_indices.assign(panel="index")]
    )


def draw_fine_tuning(
    index_changes: pd.DataFrame, weight_changes: pd.DataFrame, accuracy: pd.DataFrame
) -> tuple[Figure, pd.DataFrame]:
    figure = Figure((PAGE_WIDTH, 4.8), layout="constrained")
    grid_spec = figure.add_gridspec(2, height_ratios=[4, 5])
    upper, lower = figure.add_subfigure(grid_spec[0]), figure.add_subfigure(grid_spec[1])
    panels, (weights, scores) = (
        upper.subplot_mosaic([[*_GREY_STYLES]], sharey=True),
        lower.subplots(1, 2),
    )
    colours = dict(zip(weight_changes["model"].unique(), cycle(_MODEL_COLOURS), strict=False))
    for model, colour in colours.items():
        for grey in _GREY_STYLES:
            units = index_changes[
                (index_changes["model"] == model) & (index_changes["grey"] == grey)
            ]
            panels[grey].scatter(
                units["before"], units["change"], 8, colour, alpha=0.7, linewidths=0
            )
        subset = weight_changes[weight_changes["model"] == model]
        weights.plot(
            subset["layer"], subset["change"], "o-", color=colour, markersize=2.5, label=model
        )
    for letter, (grey, (label, _)) in zip("AB", _GREY_STYLES.items(), strict=True):
        panels[grey].axhline(0, color="0.5", linewidth=0.5, zorder=0)
        panels[grey].set(xlabel="Index before fine-tuning", ylabel="Change of index")
        panels[grey].set_title(f"{letter}  {label}", loc="left")
    weights.set(ylabel="Change relative to the weights", ylim=(0, None))
    weights.xaxis.set_major_locator(MaxNLocator(20, integer=True))
    weights.yaxis.set_major_formatter(PercentFormatter(1))
    weights.tick_params("x", labelrotation=90)
    weights.set_title("C  Weights", loc="left")
    panels["luminance"].legend(*weights.get_legend_handles_labels())

    for offset, metric, marker in ((-0.15, "top-1", "o"), (0.15, "top-5", "s")):
        rows = accuracy[accuracy["metric"] == metric]
        y = np.arange(len(rows)) + offset
        shades = [colours.get(m, "#b2182b") for m in rows["model"]]
        scores.hlines(y, rows["low"], rows["high"], shades)
        scores.scatter(rows["share"], y, 12, shades, marker=marker, clip_on=False)
    scores.set_yticks(range(len(rows)), rows["model"] + ", on " + rows["condition"])
    scores.set(xlabel="Accuracy: top-1 (circles), top-5 (squares)", xlim=(0, 1))
    scores.xaxis.set_major_formatter(PercentFormatter(1))
    scores.invert_yaxis()
    scores.set_title("D  Validation images", loc="left")
    parts = {"A, B": index_changes, "C": weight_changes, "D": accuracy}
    return figure, pd.concat(table.assign(panel=panel) for panel, table in parts.items())


class DrawColourFigure(FigureStep):
    tables: list[Path]
    patches: Arrays | None
    figure: str
    thresholds: SelectivityThresholds
    early_layers: int
    note: str

    def run(self) -> None:
        tables, patches = {path.stem: read_table(path) for path in self.tables}, self.patches or {}
        draw: dict[str, Callable[..., tuple[Figure, pd.DataFrame]]] = {
            "colour_selectivity": partial(draw_layers, patches, self.thresholds),
            "colour_units": partial(draw_examples, patches, self.early_layers),
            "colour_transformations": draw_transformations,
            "colour_fine_tuning": draw_fine_tuning,
        }
        self.save(*draw[self.figure](**tables), notes=[self.note])
