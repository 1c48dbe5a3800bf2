"""Render the experiment's stimuli as images."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np
from PIL import Image

from brainlike.core.errors import InputError
from brainlike.core.files import derive_seed
from brainlike.stimuli.drawing import TextRenderer, add_pixel_noise
from brainlike.stimuli.fonts import find_bundled_fonts, read_font_characters
from brainlike.stimuli.images import (
    InkRegion,
    ScreenTransform,
    center_on_canvas,
    compute_shape_similarity,
    find_background,
    find_cropped_ink,
    find_ink,
    find_noisy_background,
    fit_screen_transforms,
    group_by_screen,
    load_canvas_image,
    load_greyscale_image,
)
from brainlike.stimuli.settings import Canvas, RenderingConfig
from brainlike.stimuli.shapes import SYMBOLS


class Stimulus(NamedTuple):
    id: str
    text: str
    condition: str
    display_text: str
    """The text after the letter case is applied."""
    image_path: Path | None = None
    row: int | None = None
    """The row number in the user's table."""
    mixed_case_text: str | None = None
    """The text as typed, if the letter case is `mixed`. `display_text` is then in capitals."""

    @property
    def rendered_text(self) -> str:
        return self.mixed_case_text or self.display_text


def list_rendered_texts(stimuli: Iterable[Stimulus]) -> list[str]:
    return [stimulus.rendered_text for stimulus in stimuli if not stimulus.image_path]


def select_stimulus_font(texts: Iterable[str], custom_fonts: Iterable[Path] = ()) -> Path:
    """Return the first font that covers the most `texts`, trying bundled fonts first."""
    character_sets = [set(text) - set(SYMBOLS) for text in texts]
    fonts = [*find_bundled_fonts().values(), *custom_fonts]
    scores = []
    for font in fonts:
        scores.append(sum(required <= read_font_characters(font) for required in character_sets))
        if scores[-1] == len(character_sets):
            break
    return fonts[scores.index(max(scores))]


class StimulusRenderer:
    """Renders stimuli in one font, `font`, because a change of font would be a confound.

    Texts that the default font cannot draw, such as Arabic ones, share a second font, and do not
    change the others. With a custom font, only a string without letters may use another.

    Parameters
    ----------
    texts : iterable of str
        The texts that the font must cover.
    canvas : Canvas
        The size, zoom and grey levels of the images.
    rendering : RenderingConfig
        The font, text size and pixel noise.
    seed : int
        The seed of the pixel noise.
    """

    def __init__(
        self, texts: Iterable[str], canvas: Canvas, rendering: RenderingConfig, seed: int
    ) -> None:
        self._canvas, self._rendering, self._seed = canvas, rendering, seed
        self.font = rendering.font or select_stimulus_font([])
        self._custom_fonts = list(map(Path, rendering.fonts))
        letter_texts = set(filter(_has_letters, texts))
        uncovered = sorted(text for text in letter_texts if not _can_draw(self.font, text))
        self._second_font = rendering.font or select_stimulus_font(uncovered, self._custom_fonts)
        self._second_font_texts = uncovered if len(uncovered) < len(letter_texts) else []
        self._renderers: dict[tuple[Path, Canvas], TextRenderer] = {}
        self._transforms: dict[str, ScreenTransform] = {}
        self._lowercase_ids: set[str] = set()

    def fit_image_transforms(self, stimuli: Sequence[Stimulus]) -> None:
        """Estimate the grey levels and text size of image stimuli, which `draw` then adapts.

        Images of similar background and height are one screen, whatever their polarity. An image
        without text, or under noise, gets the transform of its screen, or else that of its size.
        """
        background = self._canvas.background
        sizes, levels, inks, text_heights = {}, {}, {}, {}
        cropped_paths: dict[tuple[int, int], Path] = {}
        for stimulus in stimuli if self._rendering.adapt_pictures else []:
            if not stimulus.image_path:
                continue
            with suppress(InputError):  # `draw` reports it
                image = load_greyscale_image(stimulus.image_path, background)
                rendered = self._render_ink(stimulus.rendered_text)
                if rendered and (ink := find_cropped_ink(image, rendered)):
                    cropped_paths[ink.level, ink.farthest] = stimulus.image_path
                else:
                    ink = find_ink(image)
                level = ink.level if ink else find_background(image)
                sizes[stimulus.id] = image.size
                levels[stimulus.id] = find_noisy_background(image) if level is None else level
                if ink and rendered:
                    inks[stimulus.id], text_heights[stimulus.id] = ink, rendered.height
                    if self._is_lowercase(stimulus, ink, rendered):
                        self._lowercase_ids.add(stimulus.id)
        _check_cropped_polarities(cropped_paths)
        transforms_by_size: dict[tuple[int, int], list[ScreenTransform]] = {}
        for screen_ids in sorted(group_by_screen(levels, sizes), key=len):
            if not (text_ids := [name for name in screen_ids if name in inks]):
                continue
            transforms = fit_screen_transforms(
                [inks[name] for name in text_ids],
                [text_heights[name] for name in text_ids],
                self._canvas,
            )
            by_size = defaultdict(list)
            for name, transform in zip(text_ids, transforms, strict=True):
                self._transforms[name] = transform
                by_size[sizes[name]].append(transform)
            for name in screen_ids:
                self._transforms.setdefault(name, mode(by_size.get(sizes[name], transforms)))
            transforms_by_size |= by_size
        for name, size in sizes.items():
            if size in transforms_by_size:
                self._transforms.setdefault(name, mode(transforms_by_size[size]))

    @property
    def notes(self) -> list[str]:
        transforms, levels = self._transforms.values(), (self._canvas.background, self._canvas.ink)
        counts = {
            "mapped to the grey levels of the canvas": sum(t[:2] != levels for t in transforms),
            "scaled to the size of the training text": sum(t.scale != 1 for t in transforms),
        }
        notes = [f"Images {action}: {count:,}." for action, count in counts.items() if count]
        if texts := self._second_font_texts:
            notes.append(
                f"Texts in {self._second_font.name}, because {self.font.name} lacks their "
                f"letters: {len(texts):,}, such as {texts[0]!r}. Set stimuli.font to use one font."
            )
        return notes

    def _is_lowercase(self, stimulus: Stimulus, ink: InkRegion, rendered: InkRegion) -> bool:
        """Return whether the image shows lower case although the text is in capitals."""
        text = stimulus.display_text
        variants = filter(None, map(self._render_ink, {text.lower(), text.title()}))
        similarity = max((compute_shape_similarity(ink, other) for other in variants), default=0)
        threshold = max(0.5, compute_shape_similarity(ink, rendered) + 0.2)
        return not stimulus.mixed_case_text and text.isupper() and similarity > threshold

    def _render_ink(self, text: str) -> InkRegion | None:
        if not _has_letters(text):
            return None
        canvas = replace(
            self._canvas, width=60 * len(text), height=200, zoom=1, background=255, ink=0
        )
        return find_ink(Image.fromarray(self._get_renderer(text, canvas).draw(text)))

    def fits(self, text: str) -> bool:
        return self._get_renderer(text, self._canvas).fits(text)

    def draw(self, stimulus: Stimulus) -> np.ndarray:
        """Return the image of `stimulus` as uint8 grey levels of shape (height, width)."""
        if stimulus.image_path:
            if stimulus.id in self._lowercase_ids:
                raise InputError(
                    f"the image {stimulus.image_path} shows lower case, but the readers "
                    "are trained "
                    "on capitals. Set lexicon.letter_case to lower or mixed."
                )
            return load_canvas_image(
                stimulus.image_path, self._canvas, self._transforms.get(stimulus.id)
            )
        text = stimulus.rendered_text
        self._get_renderer(text, self._canvas).require_fit(text)
        # Render at the bitmap's size first, so that zooming averages noise as in a real bitmap.
        bitmap = self._canvas.to_bitmap_canvas()
        image = self._get_renderer(text, bitmap).draw(text)
        if stimulus.condition.casefold() in map(str.casefold, self._rendering.noisy_conditions):
            seed = derive_seed(self._seed, "pixel noise", stimulus.id)
            image = add_pixel_noise(image, bitmap, self._rendering.pixel_noise, seed)
        return center_on_canvas(Image.fromarray(image), self._canvas)

    def select_font(self, text: str) -> Path:
        """Return the font in which `text` is drawn."""
        if _can_draw(self.font, text) or (self._rendering.font and _has_letters(text)):
            return self.font
        if _can_draw(self._second_font, text):
            return self._second_font
        return select_stimulus_font([text], self._custom_fonts)

    def _get_renderer(self, text: str, canvas: Canvas) -> TextRenderer:
        font = self.select_font(text)
        if (font, canvas) not in self._renderers:
            height = self._rendering.capital_height
            self._renderers[font, canvas] = TextRenderer.from_capital_height(font, height, canvas)
        return self._renderers[font, canvas]


def _check_cropped_polarities(paths: dict[tuple[int, int], Path]) -> None:
    """Raise if images without a margin, keyed by (background, ink), have swapped grey levels."""
    for (background, ink), path in paths.items():
        if other_path := paths.get((ink, background)):
            raise InputError(
                f"The images {path} and {other_path} have no margin, so the polarity of their text "
                "is unclear. Add a margin of background, or set stimuli.adapt_pictures to false."
            )


def _can_draw(font: Path, text: str) -> bool:
    return read_font_characters(font).issuperset(set(text).difference(SYMBOLS))


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
