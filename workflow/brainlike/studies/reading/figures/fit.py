"""The style in which all figures show a model's fit to the components."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from brainlike.core.tables import Table
from brainlike.figures.step import FigureStep
from brainlike.fits.profiles import PROFILES
from brainlike.recordings.metadata import RecordingMetadata

CEILING_STYLE: dict[str, Any] = {"linestyle": (0, (3, 2)), "linewidth": 0.5, "zorder": 1}


@dataclass(frozen=True)
class ComponentStyle:
    data: str | None
    """Where the recordings come from; None if there are none."""
    names: Sequence[str]
    ceilings: dict[str, float]
    palette: Sequence[str]

    def get_colour(self, name: str) -> str:
        """Profiles that the recordings lack take the colours after theirs."""
        known = list(dict.fromkeys([*self.names, *PROFILES]))
        return self.palette[known.index(name) % len(self.palette)]

    @property
    def title(self) -> str:
        return f"r over stimuli\n({'simulated' if self.data == 'simulated' else 'recordings'})"


PUBLISHED_TITLE = "r over five means\n(real, published)"


def draw_fit(axes: Axes, x: pd.Series, y: pd.Series, matches: pd.Series, colour: str) -> None:
    """Draw a curve, with a filled square where the layer's profile is that of the component."""
    axes.plot(x, y, color=colour, linewidth=0.7, marker="o", ms=2, mfc="white", mew=0.5)
    axes.plot(x[matches], y[matches], "s", color=colour, ms=3.2, mew=0, zorder=3)


def create_fit_legend(
    components: ComponentStyle, names: Sequence[str], *, mark_matches: bool
) -> list[Line2D]:
    handles = [Line2D([], [], color=components.get_colour(name), label=name) for name in names]
    if mark_matches:
        square: dict[str, Any] = {"marker": "s", "ms": 3.2, "mew": 0, "linestyle": ""}
        handles.append(Line2D([], [], color="0.2", label="profile matches", **square))
    if components.ceilings:
        handles.append(Line2D([], [], color="0.2", label="noise ceiling", **CEILING_STYLE))
    return handles


class FitFigureStep(FigureStep):
    """A figure of fits. Without recordings, `about` and `ceilings` are None."""

    about: RecordingMetadata | None
    ceilings: Table | None

    @property
    def components(self) -> ComponentStyle:
        palette = self.style.component_colours
        if self.about is None or self.ceilings is None:
            return ComponentStyle(None, [], {}, palette)
        known = self.ceilings.set_index("component")["ceiling"].reindex(self.about.primary)
        return ComponentStyle(
            self.about.data, self.about.primary, known.dropna().to_dict(), palette
        )
