"""Render text at the center of the canvas. Sizes are in the paper's pixels."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from PIL import Image, ImageDraw, ImageFont, features

from brainlike.core.errors import InputError
from brainlike.stimuli.fonts import format_missing_characters, read_font_characters
from brainlike.stimuli.settings import Canvas
from brainlike.stimuli.shapes import SYMBOLS, draw_symbol
from brainlike.stimuli.writing import is_shaping_required

_MIN_RENDER_EM = 80  # text is rendered at least this large and downsampled, to hide hinting
_METRICS_EM = 2048


class Glyph(NamedTuple):
    """A coverage mask, and its top left corner relative to the origin of the baseline."""

    ink: Image.Image
    left: int
    top: int


class TextRenderer:
    """Renders text in one font and size.

    Parameters
    ----------
    font : Path
        A .ttf or .otf file.
    em : float
        The font size, in the paper's pixels.
    canvas : Canvas
        The size, zoom and grey levels of the images.
    """

    def __init__(self, font: Path, em: float, canvas: Canvas) -> None:
        self.font, self.canvas = font, canvas
        self._supersampling = math.ceil(_MIN_RENDER_EM / (em * canvas.zoom))
        supersampled_em = em * canvas.zoom * self._supersampling
        self._face = ImageFont.truetype(font, supersampled_em)
        self._capital_pixels = round(supersampled_em * _measure_capital_height(font))
        self._get_glyph = cache(self._draw_glyph)
        self._get_advance = cache(self._measure_advance)
        self._get_layout = lru_cache(maxsize=1)(self._compute_layout)

    @classmethod
    def from_capital_height(cls, font: Path, height: float, canvas: Canvas) -> Self:
        return cls(font, height / _measure_capital_height(font), canvas)

    @classmethod
    def from_line_height(cls, font: Path, size: float, canvas: Canvas) -> Self:
        """Create a renderer with `size` pixels from ascent to descent, as in training."""
        line_height = sum(ImageFont.truetype(font, _METRICS_EM).getmetrics())
        return cls(font, size * _METRICS_EM / line_height, canvas)

    def fits(self, text: str) -> bool:
        return self._get_layout(text) is not None

    def require_fit(self, text: str) -> list[Glyph]:
        """Return the positioned glyphs. Raise InputError if `text` does not fit on the canvas."""
        glyphs = self._get_layout(text)
        if glyphs is None:
            raise InputError(
                f"{text!r} is too long or tall for the canvas of {self.canvas.width} x "
                f"{self.canvas.height} pixels. Enlarge the canvas or lower stimuli.capital_height."
            )
        return glyphs

    def draw(self, text: str) -> np.ndarray:
        """Return `text` as uint8 grey levels of shape (height, width)."""
        glyphs = self.require_fit(text)
        factor = self._supersampling
        # Only the bounding box of the text is supersampled.
        left, top, right, bottom = _compute_bounds(glyphs)
        left, top = left // factor, top // factor
        right, bottom = math.ceil(right / factor), math.ceil(bottom / factor)
        ink = Image.new("L", ((right - left) * factor, (bottom - top) * factor))
        for glyph in glyphs:
            ink.paste(255, (glyph.left - left * factor, glyph.top - top * factor), glyph.ink)
        image = Image.new("L", (self.canvas.width, self.canvas.height), self.canvas.background)
        image.paste(self.canvas.ink, (left, top), ink.reduce(factor))
        return np.asarray(image)

    def _compute_layout(self, text: str) -> list[Glyph] | None:
        """Position the glyphs on the supersampled canvas; None if they overflow."""
        if not read_font_characters(self.font).issuperset(letters := set(text).difference(SYMBOLS)):
            raise InputError(
                f"{text!r} cannot be drawn: the font {self.font.name} has no "
                f"{format_missing_characters(self.font, letters)}. Set stimuli.font to another."
            )
        if is_shaping_required(text):
            if not features.check("raqm"):
                raise InputError(
                    f"{text!r} must be shaped, and this Pillow has no Raqm. Install FriBiDi "
                    "(libfribidi0 on Debian), or Pillow from conda-forge."
                )
            glyphs = [self._draw_glyph(text)]
        else:
            glyphs, x = [], 0.0
            for index, character in enumerate(text):
                ink, left, top = self._get_glyph(character)
                glyphs.append(Glyph(ink, round(x) + left, top))
                x += self._get_advance(text[index : index + 2])
        left, top, right, bottom = _compute_bounds(glyphs)
        width = self.canvas.width * self._supersampling
        height = self.canvas.height * self._supersampling
        shift, baseline = (width - left - right) // 2, (height + self._capital_pixels) // 2
        if right - left > width or top + baseline < 0 or bottom + baseline > height:
            return None
        return [Glyph(glyph.ink, glyph.left + shift, glyph.top + baseline) for glyph in glyphs]

    def _draw_glyph(self, text: str) -> Glyph:
        if len(text) == 1 and text in SYMBOLS:
            return Glyph(draw_symbol(text, self._capital_pixels), 0, -self._capital_pixels)
        left, top, right, bottom = map(int, self._face.getbbox(text, anchor="ls"))
        ink = Image.new("L", (max(1, right - left), max(1, bottom - top)))
        ImageDraw.Draw(ink).text((-left, -top), text, fill=255, font=self._face, anchor="ls")
        return Glyph(ink, left, top)

    def _measure_advance(self, pair: str) -> float:
        """Return the advance width of the first character of `pair`, including kerning."""
        if pair[0] in SYMBOLS:
            return self._get_glyph(pair[0]).ink.width
        no_ligatures = ["-liga"] if features.check("raqm") else None
        pair_length = self._face.getlength(pair, features=no_ligatures)
        return pair_length - self._face.getlength(pair[1:])


def _compute_bounds(glyphs: Sequence[Glyph]) -> tuple[int, int, int, int]:
    boxes = [(left, top, left + ink.width, top + ink.height) for ink, left, top in glyphs]
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


@cache
def _measure_capital_height(font: Path) -> float:
    """Return the capital height as a fraction of the em; 0.7 for a font without Latin capitals."""
    if "H" not in read_font_characters(font):
        return 0.7
    return -ImageFont.truetype(font, _METRICS_EM).getbbox("H", anchor="ls")[1] / _METRICS_EM


def add_pixel_noise(image: np.ndarray, canvas: Canvas, sd: float, seed: int) -> np.ndarray:
    """Add independent Gaussian noise with standard deviation `sd` to the bitmap's region."""
    noisy = image.astype(float)
    patch = noisy[canvas.get_bitmap_slices()]
    patch += np.random.default_rng(seed).normal(0, sd, patch.shape)
    return to_grey_levels(noisy)


def to_grey_levels(image: np.ndarray) -> np.ndarray:
    return image.round().clip(0, 255).astype(np.uint8)
