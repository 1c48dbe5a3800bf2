"""Configuration of the canvas, the lexicon and the stimuli."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from brainlike.core.schema import Constraint, Frozen, Label, Labels, PositiveInt

BITMAP_SIZE = (200, 100)  # the size of the experiment's bitmaps, and so of its pixel noise


class Canvas(Frozen):
    width: Annotated[int, Constraint(ge=16, le=1024)]
    """Width of the network's input, in pixels."""
    height: Annotated[int, Constraint(ge=16, le=1024)]
    """Height of the network's input, in pixels."""
    zoom: Annotated[float, Constraint(gt=0, le=4)]
    """Canvas pixels per pixel of the paper. All text sizes are in the paper's pixels."""
    background: Annotated[int, Constraint(ge=0, le=255)]
    """Grey level behind the text."""
    ink: Annotated[int, Constraint(ge=0, le=255)] = 0
    """Grey level of the text, from 0 for black to 255 for white."""

    def __post_init__(self) -> None:
        if self.ink == self.background:
            raise ValueError(f"ink and background are the same grey level, {self.ink}.")

    def downsample(self, factor: int) -> Canvas:
        """Return this canvas downsampled by `factor`."""
        height, width = (math.ceil(extent / factor) for extent in (self.height, self.width))
        return replace(self, height=height, width=width, zoom=self.zoom / factor)

    def to_bitmap_canvas(self) -> Canvas:
        """Return the experiment's bitmap at zoom 1, enlarged if this canvas shows more."""
        width, height = (
            max(size, 2 * math.ceil(extent / self.zoom / 2))
            for size, extent in zip(BITMAP_SIZE, (self.width, self.height), strict=True)
        )
        return replace(self, width=width, height=height, zoom=1)

    def get_bitmap_slices(self) -> tuple[slice, slice]:
        """Return the rows and columns that the experiment's bitmap covers."""

        def center_slice(extent: int, size: int) -> slice:
            covered = min(extent, round(size * self.zoom))
            return slice((extent - covered) // 2, (extent + covered) // 2)

        return center_slice(self.height, BITMAP_SIZE[1]), center_slice(self.width, BITMAP_SIZE[0])


PAPER_CANVAS = Canvas(width=224, height=224, zoom=1, background=105)


class LexiconColumns(Frozen):
    word: Label
    """The column with the words."""
    frequency: Label
    """The column with their counts or rates, on a linear scale."""


class LexiconConfig(Frozen):
    table: Path | None
    """Custom word frequencies as CSV, TSV or xlsx, which replace wordfreq's."""
    columns: LexiconColumns
    size: Annotated[int, Constraint(ge=2, le=1_000_000)]
    """How many of the most frequent usable words vocabularies are drawn from."""
    shortest: PositiveInt
    """Minimum number of letters in a word, as displayed."""
    longest: Annotated[int, Constraint(ge=1, le=40)]
    """Maximum number of letters in a word, as displayed."""
    letter_case: Literal["upper", "lower", "mixed", "as_typed"]
    """`mixed` shows stimuli as typed, and trains on upper case, lower case and title case."""
    alphabet: str | None
    """The letters that words may contain; `null` infers them from the word list."""
    fonts: list[Path]
    """Custom .ttf or .otf training fonts, which replace the bundled ones."""

    def __post_init__(self) -> None:
        if self.shortest > self.longest:
            raise ValueError(f"shortest is {self.shortest} but longest is {self.longest}")


class StimulusColumns(Frozen):
    id: Annotated[Labels, Constraint(min_length=1)]
    """The column with each stimulus's id, or several columns, whose cells are joined by `_`."""
    text: Label
    """The column with the text that was shown. Images need none."""
    condition: Label
    """The column with the condition. Without one, all stimuli are in the condition `all`."""
    image: Label
    """The optional column with the path of an image to show, relative to the table."""


class StimuliConfig(Frozen):
    table: Path | None
    """Custom stimuli as CSV, TSV or xlsx, or MNE epochs whose metadata lists them."""
    columns: StimulusColumns
    conditions: Labels | None
    """All conditions in display order; `null` is the paper's order, or else alphabetical."""
    contrasts: list[tuple[Label, Label]] | None
    """Pairs of conditions to test; `null` compares neighbours in the display order."""
    word_conditions: Labels | None
    """The conditions of real words, which are in every vocabulary; `null` infers them."""
    noisy_conditions: Labels
    """The conditions whose text is drawn under pixel noise."""
    pixel_noise: Annotated[float, Constraint(ge=0, le=255)]
    """SD of that noise in grey levels, before it is clipped."""
    font: Path | None
    """The stimuli's .ttf or .otf font; `null` is Arimo, or another where it lacks a letter."""
    capital_height: Annotated[float, Constraint(ge=4, le=200)]
    """Height of the stimuli's capitals, in the paper's pixels."""
    adapt_pictures: bool
    """Map images of text to the canvas's grey levels, and rescale very large or small text."""
    per_condition: Annotated[int, Constraint(ge=2, le=4000)]
    """Generated stimuli in each condition."""
    lengths: Annotated[list[PositiveInt], Constraint(min_length=1)]
    """Numbers of letters in a generated stimulus; each is used equally often."""


class ProbesConfig(Frozen):
    most_stimuli: Annotated[int, Constraint(ge=20, le=100_000)]
    """Maximum number of stimuli in one list of Figure 7; words against symbols uses two lists."""
    length: Annotated[int, Constraint(ge=2, le=40)]
    """Letters in the words and strings of the contrasts that hold length constant."""


class RenderingConfig(Frozen):
    """The rendering options of `stimuli`, and the custom training `fonts`."""

    font: Path | None = None
    capital_height: float = 18
    pixel_noise: float = 0
    noisy_conditions: Sequence[str] = ()
    fonts: Sequence[str] = ()
    adapt_pictures: bool = True


class StimulusTable(Frozen):
    path: Path
    columns: StimulusColumns
    language: str
    letter_case: str
