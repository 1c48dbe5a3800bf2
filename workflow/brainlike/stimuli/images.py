"""Place images on the canvas, and adapt screenshots to the training size and polarity."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from brainlike.core.errors import InputError
from brainlike.stats.correlation import correlate
from brainlike.stimuli.drawing import to_grey_levels
from brainlike.stimuli.settings import Canvas

_READABLE_SCALES = 0.6, 1.2  # relative to the stimulus text size; about the training range
_GREY_TOLERANCE = 3
_MAX_HEIGHT_RATIO = 3  # between the heights of crops of one screen
_COMPARISON_SIZE = 96, 16
_AREA_WEIGHT = 0.3  # if the shapes are inconclusive, the level with more pixels is the background


class InkRegion(NamedTuple):
    """The part of an image that differs from its uniform background `level`."""

    level: int
    farthest: int
    """The grey level that differs most from `level`."""
    is_bipolar: bool
    """Whether there is contrast in both directions, as under pixel noise."""
    box: tuple[int, int, int, int]
    shape: np.ndarray
    """The content of `box`, resized to `_COMPARISON_SIZE` and flattened."""

    @property
    def height(self) -> int:
        return self.box[3] - self.box[1]


class ScreenTransform(NamedTuple):
    """The background and ink grey levels of a screenshot, and the factor to resize it by."""

    level: int
    ink: int
    scale: float


def find_background(image: Image.Image) -> int | None:
    """Return the grey level of at least half of the pixels, or None if there is no such level."""
    counts = np.array(image.histogram())
    level = int(counts.argmax())
    similar_count = counts[max(0, level - _GREY_TOLERANCE) : level + _GREY_TOLERANCE + 1].sum()
    return level if 2 * similar_count >= counts.sum() else None


def find_noisy_background(image: Image.Image) -> int | None:
    """Return the median grey level under pixel noise, or None for an image without such noise."""
    border = _get_border(image)
    is_noisy = np.diff(border).std() > border.std()  # neighbours in a photograph are correlated
    return round(np.median(border)) if is_noisy else None


def _get_border(image: Image.Image) -> np.ndarray:
    grey = np.asarray(image, int)
    return np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])


def group_by_screen(
    levels: Mapping[str, int | None], sizes: Mapping[str, tuple[int, int]]
) -> list[list[str]]:
    """Group the ids of images that may be crops of one screen, by background level and height."""

    def split_at_gaps(values: dict[str, float], max_gap: float) -> list[list[str]]:
        names = sorted(values, key=values.__getitem__)
        gaps = np.flatnonzero(np.diff([values[name] for name in names]) > max_gap) + 1
        return [names[start:stop] for start, stop in pairwise([0, *gaps, len(names)])]

    uniform = {name: float(level) for name, level in levels.items() if level is not None}
    return [
        screen
        for names in split_at_gaps(uniform, _GREY_TOLERANCE)
        for screen in split_at_gaps(
            {name: math.log(sizes[name][1]) for name in names}, math.log(_MAX_HEIGHT_RATIO)
        )
    ]


def find_cropped_ink(image: Image.Image, rendered: InkRegion) -> InkRegion | None:
    """Locate text that is cropped to its ink, or return None if `image` has a margin.

    Bold ink may cover most of such an image, so the shape of the `rendered` text sets the polarity.
    """
    border, grey = _get_border(image), np.asarray(image)
    levels = int(grey.min()), int(grey.max())
    fractions = np.array(image.histogram())[list(levels)] / grey.size
    is_two_level = fractions.min() > 0.03 and fractions.sum() > 0.3 and fractions.max() < 0.8
    has_margin = 2 * np.ptp(border) <= np.ptp(levels)
    if has_margin or not is_two_level or find_noisy_background(image) is not None:
        return None
    scores = [
        (compute_shape_similarity(ink, rendered) + _AREA_WEIGHT * fraction, ink)
        for level, fraction in zip(levels, fractions, strict=True)
        if (ink := find_ink(image, level))
    ]
    return max(scores, key=lambda entry: entry[0])[1] if scores else None


def find_ink(image: Image.Image, level: int | None = None) -> InkRegion | None:
    """Locate the ink. Return None if `image` is blank or has no uniform background `level`."""
    if level is None and (level := find_background(image)) is None:
        return None
    grey = np.asarray(image, int)
    contrast = np.abs(grey - level)
    if contrast.max() < 4 * _GREY_TOLERANCE:
        return None
    box = Image.fromarray(contrast > contrast.max() / 4).getbbox()
    assert box
    contrast_image = Image.fromarray(contrast.astype(np.uint8))
    shape = contrast_image.resize(_COMPARISON_SIZE, Image.Resampling.BILINEAR, box)
    is_bipolar = bool(2 * min(grey.max() - level, level - grey.min()) > contrast.max())
    farthest = int(grey.flat[contrast.argmax()])
    return InkRegion(level, farthest, is_bipolar, box, np.asarray(shape).ravel())


def compute_shape_similarity(first: InkRegion, second: InkRegion) -> float:
    return float(np.nan_to_num(correlate(first.shape, second.shape)))


def fit_screen_transforms(
    inks: Sequence[InkRegion], heights: Sequence[float], canvas: Canvas
) -> list[ScreenTransform]:
    """Fit a transform to each image of one screen, given the rendered `heights` of the texts.

    The images share one scale and contrast, which preserves experimental differences. An image that
    would still be too large or too small to read gets an individual scale.
    """
    sizes = np.divide([ink.height for ink in inks], heights)
    common_scale = 1 if _is_readable(median_size := float(np.median(sizes))) else 1 / median_size
    level, ink_level = _fit_grey_levels(inks, canvas)
    scales = [common_scale if _is_readable(common_scale * size) else 1 / size for size in sizes]
    return [ScreenTransform(level, ink_level, scale) for scale in scales]


def _fit_grey_levels(inks: Sequence[InkRegion], canvas: Canvas) -> tuple[int, int]:
    """Return the levels of a screen that are mapped to the background and the ink of `canvas`.

    A screen is inverted only if all of its text has the opposite polarity to the canvas.
    """
    level = mode(ink.level for ink in inks)
    sign = 1 if canvas.ink > canvas.background else -1
    unipolar = [ink for ink in inks if not ink.is_bipolar]
    contrasts = [sign * (ink.farthest - level) for ink in unipolar or inks]
    same_contrast, opposite_contrast = max(contrasts), -min(contrasts)
    if same_contrast < 0:
        return level, level - sign * opposite_contrast
    if abs(level - canvas.background) <= _GREY_TOLERANCE:
        return canvas.background, canvas.ink
    if opposite_contrast > 0:
        opposite_range = canvas.background if sign > 0 else 255 - canvas.background
        if opposite_range < 4 * _GREY_TOLERANCE:
            raise InputError(
                f"The images with the background {level} have text of both polarities, which "
                f"canvas.background {canvas.background} cannot show. Set it to {level}."
            )
        ink_range = abs(canvas.ink - canvas.background)
        same_contrast = max(
            same_contrast, math.ceil(opposite_contrast * ink_range / opposite_range)
        )
    return level, level + sign * same_contrast


def adapt_image(image: Image.Image, transform: ScreenTransform, canvas: Canvas) -> Image.Image:
    """Crop `image` to its ink, map it to the grey levels of `canvas`, and resize it."""
    if (ink := find_ink(image)) and abs(ink.level - transform.level) <= 2 * _GREY_TOLERANCE:
        image = ImageOps.expand(image.crop(ink.box), round(4 / transform.scale), transform.level)
    coverage = (np.asarray(image, float) - transform.level) / (transform.ink - transform.level)
    size = [max(1, round(side * transform.scale)) for side in image.size]
    resampling = Image.Resampling.BOX if transform.scale < 1 else Image.Resampling.BICUBIC
    grey = to_grey_levels(canvas.background * (1 - coverage) + canvas.ink * coverage)
    return Image.fromarray(grey).resize((size[0], size[1]), resampling)


def _is_readable(size: float) -> bool:
    return _READABLE_SCALES[0] <= size <= _READABLE_SCALES[1]


_FORMATS = ["PNG", "TIFF", "JPEG", "BMP", "GIF"]
MAX_PIXELS = 4096 * 4096
_BLOCK_SIZE = 3  # side of the blocks that are averaged to separate ink from pixel noise
_MIN_INK_CONTRAST = 12  # grey levels


def load_canvas_image(
    path: Path | Image.Image, canvas: Canvas, transform: ScreenTransform | None = None
) -> np.ndarray:
    """Read an image and place it on the canvas. Cropping anything but empty margins is an error.

    Parameters
    ----------
    path : Path or PIL.Image.Image
        An 8-bit PNG, TIFF, JPEG, BMP or GIF file, or an open image.
    canvas : Canvas
        The size, zoom and grey levels of the output.
    transform : ScreenTransform, optional
        The grey levels and scale of a screenshot, which is then adapted to the canvas.

    Returns
    -------
    ndarray of shape (height, width)
        Grey levels as uint8.
    """
    source_image = load_greyscale_image(path, canvas.background)
    if transform and transform != (canvas.background, canvas.ink, 1):
        source_image = adapt_image(source_image, transform, canvas)
    _check_cropped_margins(path, np.asarray(source_image, dtype=np.float32), canvas)
    return center_on_canvas(source_image, canvas)


def center_on_canvas(source_image: Image.Image, canvas: Canvas) -> np.ndarray:
    """Scale a greyscale image by `canvas.zoom` and center it on the canvas."""
    width, height = (max(1, round(side * canvas.zoom)) for side in source_image.size)
    scaled = source_image.resize((width, height), Image.Resampling.BOX)
    image = Image.new("L", (canvas.width, canvas.height), canvas.background)
    image.paste(scaled, ((canvas.width - width) // 2, (canvas.height - height) // 2))
    return np.asarray(image)


def load_greyscale_image(path: Path | Image.Image, background: int) -> Image.Image:
    return load_colour_image(path, background).convert("L")


def load_colour_image(path: Path | Image.Image, background: int) -> Image.Image:
    """Return an upright RGB image, with the grey level `background` behind transparent pixels."""
    if isinstance(path, Path) and not path.is_file():
        raise InputError(f"the image {path} does not exist.")
    try:
        with (
            Image.open(path, formats=_FORMATS) if isinstance(path, Path) else path.copy() as opened
        ):
            if opened.width * opened.height > MAX_PIXELS:
                raise InputError(f"the image {path} has over {MAX_PIXELS:,} pixels. Crop it.")
            if opened.mode.startswith(("I", "F")):
                raise InputError(f"the image {path} has over 8 bits a pixel. Save it with 8.")
            upright = ImageOps.exif_transpose(opened)
            if not upright.has_transparency_data:
                return upright if upright.mode == "RGB" else upright.convert("RGB")
            source_image = upright.convert("RGBA")
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{path} cannot be read as PNG, TIFF, JPEG, BMP or GIF ({error})."
        ) from None
    backdrop = Image.new("RGBA", source_image.size, (background, background, background, 255))
    return Image.alpha_composite(backdrop, source_image).convert("RGB")


def _check_cropped_margins(path: Path | Image.Image, grey: np.ndarray, canvas: Canvas) -> None:
    """Raise if the cropped margins contain anything but a uniform level and pixel noise."""
    height, width = grey.shape
    top = max(0, int(height - canvas.height / canvas.zoom) // 2)
    left = max(0, int(width - canvas.width / canvas.zoom) // 2)
    if not (top or left) or min(height, width) < _BLOCK_SIZE:
        return
    is_cropped = np.ones(grey.shape, dtype=bool)
    is_cropped[top : height - top, left : width - left] = False
    # Neighbours differ by about one SD in noise, and not at all in most of a clean image.
    noise = float(np.median(np.abs(np.diff(grey))[is_cropped[:, 1:] | is_cropped[:, :-1]]))
    background = grey[is_cropped].mean() if noise else np.median(grey)
    excess = np.where(is_cropped, grey - background, 0)
    size = (_BLOCK_SIZE, _BLOCK_SIZE)
    blocks = np.lib.stride_tricks.sliding_window_view(excess, size).mean(axis=(2, 3))
    if np.abs(blocks).max() > max(_MIN_INK_CONTRAST, 7 * noise / _BLOCK_SIZE):
        raise InputError(
            f"the image {path} ({width} x {height}) has content outside the middle "
            f"{canvas.width / canvas.zoom:.0f} x {canvas.height / canvas.zoom:.0f} pixels that "
            "the canvas shows. Enlarge the canvas, or shrink the image."
        )
