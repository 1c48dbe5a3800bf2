"""The opening figure: the layers of the final model beside the published MEG components."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from brainlike.figures.layout import PanelLayout
from brainlike.figures.step import FigureStep
from brainlike.fits.profiles import PROFILES, match_profile
from brainlike.recordings.published import CONDITIONS, MEANS

_GROUP_WIDTH = len(CONDITIONS) + 1.6  # in bar widths
_PANEL_HEIGHT = 1.55  # inches
_MEG_WINDOWS = dict(zip(PROFILES, ("64–115", "140–200", "300–400"), strict=True))  # ms
_SEED_MARKER: dict[str, Any] = {"marker": "o", "mfc": "w", "mec": "k", "mew": 0.35, "ls": ""}


def draw_overview(
    table: pd.DataFrame,
    subtitle: str,
    condition_colours: Sequence[str],
    component_colours: Sequence[str],
) -> Figure:
    """Draw the condition means of each layer (panel A) and of each MEG component (panel B).

    Parameters
    ----------
    table
        Columns `source` (`ours` or `MEG`), `model`, `layer`, `condition` and `mean`. The first
        model of a source is drawn as bars, and all of its models as dots.
    subtitle
        The line under the title of panel A.
    condition_colours, component_colours
        Colours in the order of `CONDITIONS` and `PROFILES`.
    """
    colours = list(np.resize(condition_colours, len(CONDITIONS)))
    palette = dict(zip(PROFILES, np.resize(component_colours, len(PROFILES)), strict=True))
    sheet = PanelLayout()
    sheet.skip(0.35)
    model_axes = sheet.axes(0.45, 4.45, _PANEL_HEIGHT)
    meg_axes = sheet.axes(5.45, 1.67, _PANEL_HEIGHT)
    for axes, source, titles, unit in (
        (model_axes, "ours", ("A  Network layers", subtitle), "Activity (z)"),
        (meg_axes, "MEG", ("B  Human MEG", "Vartiainen et al. 2011"), "Amplitude (z)"),
    ):
        rows = table[table["source"] == source]
        layers = rows.groupby("layer", sort=False)
        for index, (layer, group) in enumerate(layers):
            means = group.pivot_table("mean", "model", "condition", sort=False, dropna=False)
            label = _MEG_WINDOWS[str(layer)] if source == "MEG" else str(layer)
            _draw_group(axes, index, label, means[list(CONDITIONS)], colours, palette)
        limit = 1.12 * np.nanmax(rows["mean"].abs().to_numpy(), initial=0.1)
        axes.set(xlim=(0, len(layers) * _GROUP_WIDTH), ylim=(-limit, limit), xticks=[])
        axes.locator_params(axis="y", nbins=5, steps=[1, 5, 10])
        axes.set_ylabel(unit, labelpad=1)
        axes.spines["bottom"].set_visible(False)
        axes.text(0, 1.24, titles[0], size=8.5, weight="bold", transform=axes.transAxes)
        axes.text(0, 1.155, titles[1], color="0.3", transform=axes.transAxes)
    meg_axes.set_xlabel("Time after word onset (ms)", labelpad=13)

    handles: list[Patch | Line2D] = [
        Patch(color=colour, label=name) for name, colour in zip(CONDITIONS, colours, strict=True)
    ]
    if has_seeds := table.loc[table["source"] == "ours", "model"].nunique() > 1:
        handles.append(Line2D([], [], label="seed", ms=2.5, **_SEED_MARKER))
    model_axes.legend(
        handles=handles,
        ncols=len(handles),
        loc="upper center",
        bbox_to_anchor=(0.5, -0.16 if has_seeds else -0.09),
        handlelength=0.9,
        handletextpad=0.4,
        columnspacing=1,
    )
    return sheet.figure


def _draw_group(
    axes: Axes,
    index: int,
    label: str,
    means: pd.DataFrame,
    colours: list[str],
    palette: dict[str, str],
) -> None:
    """Draw one layer or component. `means` has shape (n_seeds, n_conditions)."""
    centre, width = (index + 0.5) * _GROUP_WIDTH, _GROUP_WIDTH - 0.5
    left, x = centre - width / 2, centre + np.arange(len(CONDITIONS)) - (len(CONDITIONS) - 1) / 2
    transform = axes.get_xaxis_transform()

    def draw_text(y: float, text: str, colour: str = "black", size: float = 7) -> None:
        axes.text(
            centre, y, text, ha="center", va="center", color=colour, size=size, transform=transform
        )

    profiles = [match_profile(seed) for seed in means.to_dict("records")]
    colour = palette.get(profiles[0] or "", "0.65")
    for bottom, height, alpha in ((0, 1, 0.09), (1, 0.105, 1 if profiles[0] else 0.3)):
        box = Rectangle((left, bottom), width, height, color=colour, alpha=alpha, lw=0, zorder=0)
        axes.add_artist(box).set(transform=transform, clip_on=False)
    draw_text(1.048, profiles[0] or "none", "white" if profiles[0] else "0.4")
    draw_text(-0.06, label)
    axes.bar(x, means.iloc[0], 0.9, color=colours, linewidth=0)
    axes.plot([left, left + width], [0, 0], color="0.2", linewidth=0.5, solid_capstyle="butt")
    if len(means) > 1:
        jitter = np.linspace(-0.26, 0.26, len(means))[:, None]
        axes.plot((x + jitter).ravel(), means.to_numpy().ravel(), ms=1.6, **_SEED_MARKER)
        if profiles[0]:
            draw_text(-0.14, f"{profiles.count(profiles[0])}/{len(means)} seeds", colour, 6)


class DrawOverview(FigureStep):
    """Draw the opening figure of the report and the README."""

    def run(self) -> None:
        final, style = self.models["final"], self.style
        means = {("ours", name): model.means for name, model in self.models.items()}
        means["MEG", "grand average"] = pd.DataFrame(MEANS, CONDITIONS).T
        wide = pd.concat(means, names=["source", "model", "layer"])
        table = wide.rename_axis(columns="condition").stack().rename("mean").reset_index()
        subtitle = "Not trained on words"
        if final.accuracy is not None:
            subtitle = (
                f"Trained on images of {final.metrics['vocabulary']:,} words; "
                f"test accuracy {final.accuracy:.1%}"
            )
        figure = draw_overview(table, subtitle, style.condition_colours, style.component_colours)
        self.save(figure, table)
