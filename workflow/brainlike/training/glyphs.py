"""Glyphs rendered once per font, from which words are assembled on the training device."""

import unicodedata
from collections.abc import Sequence
from math import ceil
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

_SUPERSAMPLING = 4


def split_glyphs(word: str) -> list[str]:
    """Return the letters, or the whole word if they join, combine or run from right to left."""
    is_separable = all(
        unicodedata.bidirectional(letter) not in ("R", "AL")
        and not unicodedata.category(letter).startswith("M")
        for letter in word
    )
    return list(word) if is_separable else [word]


class GlyphAtlas:
    """The glyphs of a vocabulary in several fonts, packed into one tensor of pixel columns."""

    def __init__(
        self, words: Sequence[str], fonts: Sequence[tuple[Path, float]], device: torch.device
    ) -> None:
        """`fonts` are (path, size) pairs. A size runs from ascent to descent, in pixels."""
        spellings = [split_glyphs(word) for word in words]
        glyphs = sorted({glyph for spelling in spellings for glyph in spelling})
        glyph_indices = {glyph: index + 1 for index, glyph in enumerate(glyphs)}
        # Glyph 0 has zero width. It pads each spelling, at least once.
        padded = np.zeros((len(words), max(map(len, spellings)) + 1), dtype=np.int64)
        for row, spelling in zip(padded, spellings, strict=True):
            row[: len(spelling)] = [glyph_indices[glyph] for glyph in spelling]

        font_tiles = [_render_glyphs(glyphs, font, size) for font, size in fonts]
        self.sizes = np.array([size for _, size in fonts])
        self.height = max(tiles[0].shape[1] for tiles in font_tiles)
        widths = np.array([[0, *map(len, tiles)] for tiles in font_tiles])
        columns = [np.zeros((1, self.height), np.uint8)]  # column 0 is blank
        for tiles in font_tiles:
            margin = (self.height - tiles[0].shape[1]) // 2
            columns.append(np.pad(np.concatenate(tiles), [(0, 0), (margin, margin)]))

        self.word_widths = np.stack([font[padded].sum(axis=1) for font in widths])
        self.font_heights = np.array([tiles[0].shape[1] for tiles in font_tiles])
        self._spellings = torch.from_numpy(padded).to(device)
        self._widths = torch.from_numpy(widths).to(device)
        self._ends = 1 + self._widths.flatten().cumsum(0).view_as(self._widths)
        self._columns = torch.from_numpy(np.concatenate(columns)).to(device)

    def render_strips(self, words: Tensor, fonts: Tensor, length: int) -> Tensor:
        """Return ink in 0..255, of shape (batch_size, length, height), starting in column 0."""
        glyphs = self._spellings[words]
        ends = self._widths[fonts[:, None], glyphs].cumsum(1)
        x = torch.arange(length, device=words.device).repeat(len(words), 1)
        position = torch.searchsorted(ends, x, right=True).clamp_(max=glyphs.shape[1] - 1)
        columns = x + (self._ends[fonts[:, None], glyphs] - ends).gather(1, position)
        columns *= x < ends[:, -1:]
        return self._columns.index_select(0, columns.flatten()).view(len(words), length, -1)


def _render_glyphs(glyphs: Sequence[str], path: Path, size: float) -> list[np.ndarray]:
    """Return a (width, height) tile per glyph, of even height and centred on the median ink."""
    height_per_em = sum(ImageFont.truetype(path, 1000).getmetrics()) / 1000
    font = ImageFont.truetype(path, size * _SUPERSAMPLING / height_per_em)
    boxes = np.array([font.getbbox(glyph, anchor="ls") for glyph in glyphs])
    middle = float(np.median(boxes[:, 1]) + np.median(boxes[:, 3])) / 2
    half = ceil(np.abs(boxes[:, [1, 3]] - middle).max() / _SUPERSAMPLING) * _SUPERSAMPLING
    tiles = []
    for glyph, (left, _, right, _) in zip(glyphs, boxes, strict=True):
        width = max(1, round((right - left) / _SUPERSAMPLING)) * _SUPERSAMPLING
        tile = Image.new("L", (width, 2 * half))
        origin = ((width - right - left) / 2, half - middle)
        ImageDraw.Draw(tile).text(origin, glyph, fill=255, font=font, anchor="ls")
        tiles.append(np.asarray(tile.reduce(_SUPERSAMPLING)).T)
    return tiles
