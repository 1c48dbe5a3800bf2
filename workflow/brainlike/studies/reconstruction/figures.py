"""Figures that compare stimuli with their reconstructions."""

from collections import defaultdict
from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from brainlike.core.step import Arrays, Json
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH

_SIMULATION_LABELS = defaultdict(
    lambda: "Simulated responses: a test of the method, not a finding about a brain.",
    spikes="The second cell of each pair is simulated from the first.",
    population="The cell in A and B was recorded. The population in C and D is simulated from it.",
)
_BLUE, _ORANGE, _GREY = "#0072b2", "#d55e00", "0.6"
_MAX_EXAMPLES = 10


def draw_spikes(scores: pd.DataFrame, arrays: Arrays) -> Figure:
    figure = Figure((PAGE_WIDTH, 5.2), layout="constrained")
    upper, lower = _split_rows(figure, 1.6, 1)
    bin_ms = 1000 * float(arrays["bin_seconds"])
    times = bin_ms * np.arange(len(arrays["stimulus"]))
    raster, *traces = upper.subplots(4, sharex=True, height_ratios=[0.55, 1, 1, 1])
    spikes = [times[cell > 0] for cell in arrays["counts"].T]
    raster.eventplot(spikes, lineoffsets=[1, 0], linelengths=0.8, linewidths=0.5, colors="0.15")
    raster.set_yticks([1, 0], ["cell", "opposite"])
    _set_title(raster, "A  Held-out spikes, the stimulus (grey) and its reconstructions")
    methods = ("spike-triggered average", "optimal filter", "opposite pair")
    for axes, method in zip(traces, methods, strict=True):
        axes.plot(times, arrays["stimulus"], color="0.75", linewidth=0.7)
        axes.plot(times, arrays[method], color=_BLUE)
        axes.set_ylabel(method.replace(" ", "\n"))
    traces[-1].set(xlabel="Time (ms)", xlim=(0, times[-1]))

    average, rates, directions = lower.subplots(1, 3, width_ratios=[1, 1, 1.2])
    _draw_time_course(average, arrays["average"], bin_ms, "B  Spike-triggered average")
    rate = _select_metric(scores, "spikes per second")
    r = _select_metric(scores, "r").loc[rate.index]
    rates.errorbar(
        rate["value"], r["value"], _get_error_margins(r), marker="o", markersize=3, color=_BLUE
    )
    rates.set(xscale="log", xlabel="Spikes per second", ylabel="r", ylim=(0, None))
    rates.xaxis.set_major_formatter("{x:g}")
    rates.tick_params(which="minor", labelbottom=False)
    _set_title(rates, "C  By firing rate")
    _draw_scores(directions, scores, ["r preferred", "r opposite"], "D  By direction")
    return figure


def draw_population(scores: pd.DataFrame, arrays: Arrays) -> Figure:
    figure = Figure((PAGE_WIDTH, 4.8), layout="constrained")
    field, middle, frames = _split_rows(figure, 1.25, 1.6, 2.1)
    bin_ms, maps = 1000 * float(arrays["bin_seconds"]), arrays["field"][:8]
    limit = np.abs(maps).max()
    labels = [f"{lag * bin_ms:.0f} ms" for lag in range(len(maps))]
    title = "A  Receptive field, by time before a spike"
    image = _draw_image_grid(
        field, {"mean stimulus": maps}, labels, title, (-limit, limit), "RdBu_r"
    )
    field.colorbar(image, ax=field.axes, shrink=0.8, pad=0.01)
    time_course, cells = middle.subplots(1, 2)
    _draw_time_course(time_course, arrays["course"], bin_ms, "B  Its strongest pixel")
    _draw_scores(cells, scores, ["r without background"], "C  Decoding the simulated population")
    rows = {name: arrays[name] for name in ("seen", "decoded")}
    labels = [f"{second:.0f} s" for second in arrays["seconds"]]
    _draw_image_grid(frames, rows, labels, "D  Held-out frames, by the optimal filter", (0, 255))
    return figure


def draw_images(scores: pd.DataFrame, arrays: Arrays) -> Figure:
    rows = {name: values[:_MAX_EXAMPLES] for name, values in arrays.items()}
    limits = (arrays["seen"].min(), arrays["seen"].max())
    return _draw_fmri_figure(
        rows, [], "A  Held-out images, each from one trial", limits, scores, ["r"]
    )


def draw_movies(scores: pd.DataFrame, arrays: Arrays) -> Figure:
    labels = [f"{second:.1f} s" for second in arrays.pop("seconds")]
    title = "A  The middle frames of held-out clips"
    return _draw_fmri_figure(arrays, labels, title, (0, 255), scores, ["r", "r without background"])


_DRAW_FUNCTIONS = {
    "spikes": draw_spikes,
    "population": draw_population,
    "images": draw_images,
    "movies": draw_movies,
}


def _draw_fmri_figure(
    rows: Arrays,
    labels: Sequence[str],
    title: str,
    limits: tuple[float, float],
    scores: pd.DataFrame,
    metrics: Sequence[str],
) -> Figure:
    height = 0.3 + len(rows) * 6.8 / max(8, len(rows["seen"]))
    figure = Figure((PAGE_WIDTH, height + 1.7), layout="constrained")
    upper, lower = _split_rows(figure, height, 1.7)
    _draw_image_grid(upper, rows, labels, title, limits)
    reconstruction, identification = lower.subplots(1, 2, width_ratios=[1.6, 1])
    _draw_scores(reconstruction, scores, metrics, "B  Reconstruction")
    _draw_scores(identification, scores, ["accuracy"], "C  Identification")
    identification.set_xlim(0, 1.02)
    return figure


def _split_rows(figure: Figure, *heights: float) -> list[SubFigure]:
    return list(figure.subfigures(len(heights), squeeze=False, height_ratios=heights).flat)


def _draw_image_grid(
    subfigure: SubFigure,
    rows: Arrays,
    labels: Sequence[str],
    title: str,
    limits: tuple[float, float],
    colormap: str = "gray",
) -> Any:
    grid = subfigure.subplots(len(rows), len(next(iter(rows.values()))), squeeze=False)
    for axes_row, (name, row_images) in zip(grid, rows.items(), strict=True):
        for axes, pixels in zip(axes_row, row_images, strict=True):
            image = axes.imshow(pixels, colormap, clim=limits, interpolation="nearest")
            axes.set(xticks=[], yticks=[], frame_on=False)
        axes_row[0].set_ylabel(fill(name.replace("top ", "top\N{NO-BREAK SPACE}"), 13))
    for axes, label in zip(grid[-1], labels, strict=False):
        axes.set_xlabel(label)
    subfigure.suptitle(title, x=0.01, ha="left", fontsize=7.5, fontweight="bold")
    return image


def _draw_time_course(axes: Axes, values: np.ndarray, bin_ms: float, title: str) -> None:
    axes.axhline(0, color=_GREY, linewidth=0.5)
    axes.plot(-bin_ms * np.arange(len(values)), values, color=_BLUE)
    axes.set(xlabel="Time from the spike (ms)", ylabel="Mean stimulus")
    _set_title(axes, title)


def _draw_scores(axes: Axes, scores: pd.DataFrame, metrics: Sequence[str], title: str) -> None:
    has_multiple_metrics = len(metrics) > 1
    for index, (metric, colour) in enumerate(zip(metrics, (_BLUE, _ORANGE), strict=False)):
        rows = _select_metric(scores, metric)
        positions = np.arange(len(rows)) + 0.25 * (index - 0.5) * has_multiple_metrics
        style: Any = {"fmt": "os"[index], "markersize": 3, "color": colour, "label": metric}
        axes.errorbar(rows["value"], positions, xerr=_get_error_margins(rows), **style)
    names = [
        method.removeprefix("identification of ").replace(", ", ",\n") for method in rows.index
    ]
    axes.set_yticks(range(len(rows)), names)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="" if has_multiple_metrics else metrics[0])
    axes.axvline(0, color=_GREY, linewidth=0.5)
    if has_multiple_metrics:
        legend_position: Any = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, -0.16),
            "borderpad": 0,
        }
        axes.legend(ncols=2, columnspacing=0.8, handletextpad=0.3, **legend_position)
    _set_title(axes, title)


def _select_metric(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    return scores[scores["metric"] == metric].set_index("method")


def _get_error_margins(rows: pd.DataFrame) -> np.ndarray:
    return (rows["high"] - rows["value"]).to_numpy()


def _set_title(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", fontweight="bold")


class DrawReconstruction(FigureStep):
    """Draw the figure of one part of the reconstruction study."""

    findings: Json
    arrays: Arrays

    def run(self) -> None:
        part, context = self.findings["part"], self.findings["context"]
        scores = pd.DataFrame(self.findings["scores"]).astype(
            dict.fromkeys(["value", "low", "high"], float)
        )
        figure = _DRAW_FUNCTIONS[part](scores, self.arrays)
        self.save(
            figure,
            scores,
            data="simulated" if "simulated" in scores["data"].array else context["data"],
            simulation=_SIMULATION_LABELS["all" if context["data"] == "simulated" else part],
            notes=[f"Data: {context['dataset']}. Error bars: 95% intervals."],
        )
