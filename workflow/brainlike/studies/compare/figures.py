"""Draw the figures of `snakemake compare`."""

from collections.abc import Mapping, Sequence
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from brainlike.core.tables import Table
from brainlike.figures.ranking import draw_differences, draw_ranking, list_footnotes
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH, draw_mask_outline
from brainlike.recordings.metadata import RecordingMetadata

_HEADINGS = {
    "verdict": "Usual",
    "batch_norm": "Other\nbatch norm",
    "mean": "Mean,\nnot L2",
    "noise_seed": "Other\nnoise seed",
    "survives": "Survives",
}
_FILLS = {"holds": "#dcf2e3", "fails": "#fbe0dd", "inconclusive": "#fdf0cf"}


class DrawComparison(FigureStep):
    table: Table
    about: RecordingMetadata | None
    view: str
    alpha: float

    def run(self) -> None:
        table, alpha = self.table, self.alpha
        about = self.about or RecordingMetadata(data="", participants=None, components=[])
        data = about.data or None
        match self.view:
            case "ranking":
                figure = draw_ranking(table, alpha)
            case "differences":
                figure = draw_differences(table, alpha)
            case "time":
                windows = {component.name: component.window for component in about.components}
                figure = draw_time_maps(table, windows, alpha, "Correlation over stimuli")
            case "rsa":
                name = "Patterns of sensors" if about.participants else "Patterns of sources"
                figure = draw_time_maps(table.assign(component=name), {}, alpha, "Spearman's ρ")
            case _:
                figure = draw_robustness(table)
                data = None if data == "simulated" else data  # no verdict uses simulated data
        notes = list_footnotes(table) if self.view == "ranking" else []
        if self.view in ("time", "rsa") and "note" in table:
            notes = [fill(note, 120) for note in table["note"].dropna().unique()]
        self.save(figure, table, data=data, notes=notes)


def draw_time_maps(
    table: pd.DataFrame, windows: Mapping[str, Sequence[float] | None], alpha: float, label: str
) -> Figure:
    """Draw layer x time maps, models by components, with significant clusters outlined."""
    models, components = table["model"].unique(), table["component"].unique()
    width = max(0.55 * PAGE_WIDTH, 1.2 + 2 * len(components))
    heights = (0.115 * table.groupby("model", sort=False)["layer"].nunique()).clip(lower=1.5)
    figure = Figure((width, 0.5 + heights.sum()), layout="constrained")
    grid = figure.subplots(
        len(models),
        len(components),
        sharex=True,
        sharey="row",
        squeeze=False,
        height_ratios=heights.tolist(),
    )
    limit = table["r"].abs().fillna(0).max() or 1
    for row, model in zip(grid, models, strict=True):
        for axes, name in zip(row, components, strict=True):
            panel = table[(table["model"] == model) & (table["component"] == name)]
            layers, times = panel["layer"].unique(), 1000 * panel["time"].unique()
            r, p = (panel[key].to_numpy().reshape(len(layers), -1) for key in ("r", "p"))
            half_step = (times[1] - times[0]) / 2 if len(times) > 1 else 1
            x, y = (
                np.append(times - half_step, times[-1] + half_step),
                np.arange(len(layers) + 1) - 0.5,
            )
            mesh = axes.pcolormesh(x, y, r, cmap="RdBu_r", vmin=-limit, vmax=limit)
            draw_mask_outline(axes, x, y, p < alpha)
            if window := windows.get(name):
                axes.plot(np.multiply(window, 1000), [y[-1] + 0.2] * 2, "0.3", lw=2, clip_on=False)
            axes.set(
                yticks=range(len(layers)), yticklabels=layers, ylim=y[[0, -1]], xlim=x[[0, -1]]
            )
        row[0].set_ylabel(model)
    for top, bottom, name in zip(grid[0], grid[-1], components, strict=True):
        top.set_title(name, pad=8)
        bottom.set_xlabel("Time (ms)")
    figure.colorbar(mesh, ax=grid, label=label, shrink=1 / len(models), aspect=15, pad=0.02)
    return figure


def draw_robustness(table: pd.DataFrame) -> Figure:
    """Draw the table of verdicts under the default settings and under each variant."""
    tested = table[table["survives"] != "not testable"]
    columns = [name for name in _HEADINGS if name in table]
    figure = Figure((PAGE_WIDTH, 0.7 + 0.21 * len(tested)), layout="constrained")
    axes = figure.subplots()
    labels = []
    for y, row in enumerate(tested.to_dict("records")):
        source = row["figure"].replace("figure", "Fig. ").replace("_s", " s")
        labels.append(fill(row["claim"] + (f" ({source})" if "Fig" in source else ""), 80))
        for x, name in enumerate(columns):
            value = row[name]
            axes.barh(y, 0.94, 0.88, x - 0.47, color=_FILLS.get(value, "none"))
            changed = value == "no" or (value in _FILLS and value != row["verdict"])
            text = "–" if value.startswith("not ") else value.replace("inconclusive", "inconcl.")
            axes.text(x, y, text, ha="center", va="center", weight="bold" if changed else "normal")
    axes.set_xticks(range(len(columns)), [_HEADINGS[name] for name in columns])
    axes.set_yticks(range(len(tested)), labels, fontsize=6.5)
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(max(len(tested), 1) - 0.5, -0.5))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    survivor_count = (tested["survives"] == "yes").sum()
    axes.set_xlabel(
        f"{survivor_count} of {len(tested)} verdicts survive. {len(table) - len(tested)} more "
        "claims are not testable or not run.",
        loc="right",
    )
    return figure
