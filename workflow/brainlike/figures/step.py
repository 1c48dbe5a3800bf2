"""The base step of figures, which saves a figure with its data table and its warnings."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import field
from functools import cached_property
from pathlib import Path
from textwrap import fill

import pandas as pd
from anyascii import anyascii
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from brainlike.core.step import Step
from brainlike.core.verdicts import TINY_SCALE_NOTICE
from brainlike.figures.settings import FigureStyle
from brainlike.figures.style import WARNING_COLOUR
from brainlike.fits.results import ModelResults, load_models

_SIMULATION_WARNING = "Simulated recordings: their condition means were set, not measured."


class FigureStep(Step):
    style: FigureStyle
    metrics: list[Path] = field(default_factory=list)
    """The `metrics.json` of each plotted model. Models with too low an accuracy are flagged."""

    @cached_property
    def models(self) -> dict[str, ModelResults]:
        return load_models(self.metrics, self.style.min_accuracy)

    def save(
        self,
        figure: Figure,
        table: pd.DataFrame,
        data: str | None = None,
        notes: Sequence[str] = (),
        simulation: str = _SIMULATION_WARNING,
    ) -> None:
        """Write the figure as PNG and PDF, and its data as TSV.

        Parameters
        ----------
        figure : Figure
        table : DataFrame
            The plotted values.
        data : str or None
            The source of the plotted recordings, if there are any.
        notes : sequence of str
            Footnotes.
        simulation : str
            The warning that is printed on the figure if `data` is "simulated".
        """
        warnings = [TINY_SCALE_NOTICE] * self.style.tiny + [simulation] * (data == "simulated")
        if failed := [
            f"{m.name} ({m.lowest_accuracy:.0%})" for m in self.models.values() if m.flagged
        ]:
            text = f"Failed to learn to read, and so supports no claim: {', '.join(failed)}."
            warnings.append(fill(text, 115, break_on_hyphens=False))
        if warnings:
            figure.text(
                0.5, 1.0, "\n".join(warnings), ha="center", va="bottom", color=WARNING_COLOUR
            )
        if notes := [*notes, *apply_font_fallback(figure, self.style.fonts)]:
            figure.text(0.01, 0.0, "\n".join(notes), va="top", fontsize=6, color="0.3")
        if data is not None and "data" not in table:
            table = table.assign(data=data)
        self.write(tsv=table)
        # Lay out and crop once, not once per format. Text extents depend on the dpi.
        figure.set_dpi(self.style.dpi)
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        for legend in figure.legends:
            if legend.get_bbox_to_anchor() is figure.bbox:  # else cropping would move the legend
                legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
        bounding_box = figure.get_tightbbox().padded(0.08)
        figure.set_layout_engine("none")
        for extension in ("png", "pdf"):
            figure.savefig(self.output(extension), dpi=self.style.dpi, bbox_inches=bounding_box)


def apply_font_fallback(figure: Figure, custom_fonts: Sequence[Path]) -> list[str]:
    """Add fallback fonts for characters that the default font lacks, such as Japanese or Hindi.

    `custom_fonts` take precedence over system fonts. Characters that no font has are
    transliterated, and the returned list then contains a note for the figure.
    """
    axes = [axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)]
    ticks = {axis: [label.get_text() for label in axis.get_ticklabels()] for axis in axes}
    texts = figure.findobj(Text)
    default_font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    missing = {ord(c) for text in texts for c in text.get_text() if not c.isascii()}
    missing -= default_font.get_charmap().keys()
    if not missing:
        return []
    families = [default_font.family_name]
    for path in (*map(str, custom_fonts), *sorted(font_manager.findSystemFonts())):
        with suppress(RuntimeError, OSError):  # a font that Matplotlib cannot draw
            font = font_manager.get_font(path)
            if covered := missing & font.get_charmap().keys():
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= covered
    transliteration = {code: anyascii(chr(code)) for code in missing}
    for axis, labels in ticks.items():
        if (transliterated := [label.translate(transliteration) for label in labels]) != labels:
            axis.set_ticks(axis.get_ticklocs(), transliterated)
    for text in texts:
        text.set(text=text.get_text().translate(transliteration), fontfamily=families)
    note = "Some names are respelt in Latin letters. Install a font for their script to keep it."
    return [note] if missing else []
