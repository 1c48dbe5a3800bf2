"""Figure 6's supplement: each model's brain scores as maps and over time."""

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from brainlike.core.step import Arrays
from brainlike.core.tables import Table
from brainlike.figures.layout import (
    COLUMN_WIDTH,
    LEFT_MARGIN,
    PANEL_WIDTH,
    PANELS_PER_ROW,
    PanelLayout,
    split_into_rows,
)
from brainlike.figures.step import FigureStep
from brainlike.recordings.metadata import ComponentMetadata, RecordingMetadata
from brainlike.recordings.settings import BrainScoreConfig
from brainlike.recordings.sources import make_source_table
from brainlike.studies.reading.figures.brain import (
    create_colour_scale,
    draw_brain,
    draw_colour_bar,
    select_hemisphere,
)
from brainlike.studies.reading.figures.panels import MAP_HEIGHT

COURSE_HEIGHT = 1.5


class DrawFigure6S1(FigureStep):
    about: RecordingMetadata
    courses: list[Table]
    maps: list[Arrays]
    names: list[str]
    brain_score: BrainScoreConfig
    alpha: float

    def run(self) -> None:
        about, options, courses = self.about, self.brain_score, self.courses
        highest = float(np.nanmax(pd.concat(courses)["score"].to_numpy(), initial=0))
        scale = create_colour_scale(0.15 * highest, highest)
        sheet, numbers, unscored = PanelLayout(), [], []
        for index, model in enumerate(self.names):
            results = self.models[self.metrics[index].parent.name]
            label = results.metrics["label"]
            sheet.add_heading(model if label == model else f"{model}: {label}")
            if courses[index]["score"].isna().all():
                unscored = [
                    "Scores need two participants who share stimuli, and a layer that varies."
                ]
                numbers.append(courses[index].assign(model=model))
                continue
            best = results.load_table("best_layers").dropna(subset="layer")
            maps = _draw_maps(sheet, self.maps[index], best, about.components_by_name, scale)
            axes = sheet.axes(
                LEFT_MARGIN, (PANELS_PER_ROW - 1) * COLUMN_WIDTH + PANEL_WIDTH - 0.6, COURSE_HEIGHT
            )
            _draw_courses(axes, courses[index], highest, self.alpha)
            sheet.skip(COURSE_HEIGHT + 0.5)
            numbers += [table.assign(model=model) for table in (courses[index], *maps)]
        held_out, tested_over = (
            "one participant, but not the stimuli, so the scores flatter",
            f"participants (t > {options.threshold:g})",
        )
        if options.hold_out != "participant":
            held_out = f"one participant and {options.test_share:.0%} of the stimuli"
            tested_over += " and over stimuli"
        lowest, highest = pd.concat(courses)[["lowest_penalty", "highest_penalty"]].mean()
        notes = [
            *unscored,
            f"{lowest:.0%} of the ridge fits took the lowest of `penalties`, and {highest:.0%} the "
            "highest, as fits without signal do. If many take the lowest, add a lower one.",
            f"Held out: {held_out}. The maximum over sources is above zero even by chance.",
            f"Bars: clusters with p < {self.alpha:g} over {tested_over}, tested for each layer.",
        ]
        self.save(sheet.figure, pd.concat(numbers), data=about.data, notes=notes)


def _draw_maps(
    sheet: PanelLayout,
    arrays: dict[str, np.ndarray],
    best: pd.DataFrame,
    components: dict[str, ComponentMetadata],
    scale: ScalarMappable,
) -> list[pd.DataFrame]:
    """For each component, the map of its layer in the middle of its window."""
    tables = []
    for row in split_into_rows(best.to_dict("records")):
        sheet.skip(0.15)
        for column, pair in enumerate(row):
            component = components[pair["component"]]
            time_index = np.abs(arrays["times"] - np.mean(component.window or 0)).argmin()
            values = arrays["scores"][list(arrays["layers"]).index(pair["layer"]), :, time_index]
            rows = make_source_table(arrays["left"], arrays["right"], pair["component"], values)
            axes = sheet.axes(LEFT_MARGIN + column * COLUMN_WIDTH - 0.1, PANEL_WIDTH, MAP_HEIGHT)
            draw_brain(axes, *select_hemisphere(rows, component.hemisphere), scale)
            time = arrays["times"][time_index]
            axes.set_title(f"{pair['layer']} at {time * 1000:.0f} ms", pad=3)
            tables.append(rows.assign(layer=pair["layer"], time=time))
        left = LEFT_MARGIN + (len(row) - 1) * COLUMN_WIDTH + PANEL_WIDTH
        draw_colour_bar(sheet.axes(left, 0.05, 0.6, down=0.5), scale, "r")
        sheet.skip(MAP_HEIGHT + 0.1)
    return tables


def _draw_courses(axes: Axes, courses: pd.DataFrame, highest: float, alpha: float) -> None:
    layers = list(courses.groupby("layer", sort=False))
    colours = mpl.colormaps["turbo"](np.linspace(0.03, 0.97, len(layers)))
    gap = 0.32 * (highest or 1) / len(layers)
    for index, ((layer, rows), colour) in enumerate(zip(layers, colours, strict=True)):
        times = rows["time"].to_numpy() * 1000
        axes.plot(times, rows["score"], color=colour, label=layer)
        half_step, significant_times = np.diff(times).max(initial=0) / 2, times[rows["p"] < alpha]
        y = np.full(len(significant_times), -gap * (index + 1))
        axes.hlines(
            y,
            significant_times - half_step,
            significant_times + half_step,
            color=colour,
            linewidth=1.6,
        )
    axes.axhline(0, color="0.8", linewidth=0.5)
    axes.margins(x=0)
    axes.set_yticks([t for t in mpl.ticker.MaxNLocator(4).tick_values(0, highest) if t >= 0])
    axes.set_ylim(-gap * (len(layers) + 1), 1.05 * (highest or 1))
    axes.set(xlabel="Time (ms)", ylabel="Highest brain score (r)")
    axes.legend(loc="center left", bbox_to_anchor=(1.01, 0.5), labelspacing=0.3)
