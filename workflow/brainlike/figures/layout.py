"""Manual panel layout in inches from the top left, which is much faster than a layout engine."""

from itertools import cycle
from string import ascii_uppercase

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from brainlike.figures.style import PAGE_WIDTH

PANELS_PER_ROW = 3
LEFT_MARGIN = 0.6
COLUMN_WIDTH = (PAGE_WIDTH - LEFT_MARGIN) / PANELS_PER_ROW
PANEL_WIDTH = COLUMN_WIDTH - 0.5  # the rest of a column is for the next panel's axis


class PanelLayout:
    """A figure that grows downwards. Add a row of panels, then `skip` its height."""

    def __init__(self) -> None:
        self.figure = Figure()
        self._top, self._letters = 0.1, cycle(ascii_uppercase)
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}
        self._letter_texts: list[Text] = []
        self._update_positions()

    def axes(self, left: float, width: float, height: float, *, down: float = 0) -> Axes:
        axes = self.figure.add_subplot()
        self._boxes[axes] = (left, self._top + down, width, height)
        self._update_positions()
        return axes

    def panel(self, column: int, height: float) -> Axes:
        return self.axes(LEFT_MARGIN + column * COLUMN_WIDTH, PANEL_WIDTH, height)

    def add_heading(self, text: str) -> None:
        """Add a heading, labelled with the next panel letter. A figure's only panel has none."""
        letter = next(self._letters)
        axes = self.axes(0.05, 1, 0.15)
        axes.set_axis_off()
        self._letter_texts.append(axes.text(0, 0, letter, fontsize=10, fontweight="bold"))
        self._letter_texts[0].set_visible(len(self._letter_texts) > 1)
        axes.text(0.2, 0, text, fontsize=7.5)
        self.skip(0.25)

    def skip(self, inches: float) -> None:
        self._top += inches
        self._update_positions()

    def _update_positions(self) -> None:
        page_height = max(
            [self._top, *(top + height for _, top, _, height in self._boxes.values())]
        )
        self.figure.set_size_inches(PAGE_WIDTH, page_height)
        for axes, (left, top, width, height) in self._boxes.items():
            bottom = 1 - (top + height) / page_height
            axes.set_position((left / PAGE_WIDTH, bottom, width / PAGE_WIDTH, height / page_height))


def split_into_rows(items: list, length: int = PANELS_PER_ROW) -> list[list]:
    return [items[start : start + length] for start in range(0, len(items), length)]
