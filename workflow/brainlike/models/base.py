"""The `Model` protocol, validation and rendering of stimuli, and the models without a network."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from PIL import Image, ImageOps

from brainlike.core.errors import InputError
from brainlike.networks.settings import select_layers as select_layers
from brainlike.stimuli.display import Stimulus, StimulusRenderer, select_stimulus_font
from brainlike.stimuli.drawing import to_grey_levels
from brainlike.stimuli.images import (
    find_ink,
    fit_screen_transforms,
    load_canvas_image,
    load_greyscale_image,
)
from brainlike.stimuli.settings import PAPER_CANVAS, Canvas, RenderingConfig

StimulusLike = str | Path | Image.Image | np.ndarray
"""A text, or an image: a `Path` to a file, a Pillow image, or an array of levels in 0..255."""
StimulusBatch = Iterable[StimulusLike] | StimulusLike


@runtime_checkable
class Model(Protocol):
    """Anything that maps stimuli to activations. Implementing the one method is sufficient."""

    def compute_activations(self, stimuli: StimulusBatch) -> Mapping[str, np.ndarray]:
        """Return a mapping from layer name to an array of shape (n_stimuli, n_features)."""


def compute_activations(model: Model, stimuli: StimulusBatch) -> dict[str, np.ndarray]:
    """Compute the activations of every layer of a model.

    Parameters
    ----------
    model : Model
        The result of `load_model_spec` or `load`, or any object with `compute_activations`.
    stimuli : sequence of str, Path, PIL.Image.Image or ndarray, length n_stimuli
        A `str` is always a text. An array is an image of shape (height, width) or
        (height, width, 3), in 0..255.

    Returns
    -------
    activations : dict of str to ndarray of shape (n_stimuli, n_features)
        One entry per layer, with rows in the order of `stimuli`.
    """
    if not isinstance(model, Model):
        raise InputError(
            f"model must have a compute_activations method, got {type(model).__name__}. "
            "Pass a source or a torch module to load_model_spec first."
        )
    stimuli = validate_stimuli(stimuli)
    activations = model.compute_activations(stimuli)
    return validate_layers("model.compute_activations(stimuli)", activations, len(stimuli))


def validate_stimuli(stimuli: Any, name: str = "stimuli") -> list[StimulusLike]:
    """Return `stimuli` as a non-empty list. Errors refer to the parameter as `name`."""
    is_array = isinstance(stimuli, np.ndarray)
    if isinstance(stimuli, str | Path | Image.Image) or (is_array and stimuli.ndim == 2):
        stimuli = [stimuli]
    is_unordered = isinstance(stimuli, set | frozenset | Mapping) or hasattr(stimuli, "columns")
    if is_unordered or not isinstance(stimuli, Iterable):
        raise InputError(
            f"{name} must be a sequence of texts or images, got {type(stimuli).__name__}."
        )
    if not (stimuli := list(stimuli)):
        raise InputError(f"{name} must contain at least one text or image, got none.")
    for index, stimulus in enumerate(stimuli):
        if isinstance(stimulus, np.ndarray):
            _validate_image_array(f"{name}[{index}]", stimulus)
        elif not isinstance(stimulus, str | Path | Image.Image):
            raise InputError(
                f"{name}[{index}] must be a str, Path, Pillow image or array, got {stimulus!r:.60}."
            )
    return stimuli


def validate_texts(stimuli: Any) -> list[str]:
    """Return `stimuli` as a list of non-blank texts, for a model that takes no images."""
    stimuli = validate_stimuli(stimuli)
    for index, stimulus in enumerate(stimuli):
        if not isinstance(stimulus, str) or not stimulus.strip():
            raise InputError(
                f"stimuli[{index}] must be a non-blank text, because this model takes no images, "
                f"got {stimulus!r:.60}."
            )
    return list(map(str, stimuli))


def render_stimuli(
    stimuli: Sequence[StimulusLike],
    canvas: Canvas,
    seed: int = 0,
    *,
    capital_heights: Sequence[float] = (RenderingConfig.capital_height,),
    adapt_text: bool = False,
) -> np.ndarray:
    """Return greyscale images of shape (n_stimuli, canvas.height, canvas.width), as uint8.

    A text gets the first font that covers it and the first of `capital_heights` at which it fits,
    so no stimulus affects another. An image is resized to fit the canvas. With `adapt_text`, it is
    instead treated as a screenshot, whose text gets the first height and the canvas's polarity.
    """

    def render_stimulus(stimulus: StimulusLike) -> np.ndarray:
        if isinstance(stimulus, str):
            font = select_stimulus_font([stimulus] if any(map(str.isalpha, stimulus)) else [])
            for height in capital_heights:
                if (renderer := _get_renderer(font, height, canvas, seed)).fits(stimulus):
                    break
            return renderer.draw(Stimulus(stimulus, stimulus, "", stimulus))
        if isinstance(stimulus, np.ndarray):
            stimulus = Image.fromarray(to_grey_levels(stimulus))
        image = load_greyscale_image(stimulus, canvas.background)
        if not adapt_text:
            size = canvas.width, canvas.height
            return np.asarray(ImageOps.pad(image, size, color=canvas.background))
        ink = find_ink(image)
        screen = fit_screen_transforms([ink], capital_heights[:1], canvas)[0] if ink else None
        return load_canvas_image(stimulus, canvas, screen)

    return np.array([render_stimulus(stimulus) for stimulus in stimuli])


@lru_cache(maxsize=64)
def _get_renderer(font: Path, height: float, canvas: Canvas, seed: int) -> StimulusRenderer:
    return StimulusRenderer([], canvas, RenderingConfig(font=font, capital_height=height), seed)


@dataclass(frozen=True)
class PixelModel:
    """A baseline with one layer, `pixels`: the rendered image minus the `canvas` background."""

    canvas: Canvas = PAPER_CANVAS

    def compute_activations(self, stimuli: StimulusBatch) -> dict[str, np.ndarray]:
        """Return `pixels`, of shape (n_stimuli, height * width)."""
        images = render_stimuli(validate_stimuli(stimuli), self.canvas)
        pixels = np.subtract(images, self.canvas.background, dtype=np.float32)
        return {"pixels": pixels.reshape(len(images), -1)}


class TableModel:
    """Precomputed features, such as word embeddings or ratings, looked up by text.

    Parameters
    ----------
    texts : sequence of str, length n_texts
        The distinct texts that have features.
    features : array-like of shape (n_texts,) or (n_texts, n_features), or a mapping of these
        A mapping has one entry per layer. A single array is the layer `features`.
    """

    def __init__(self, texts: Iterable[str], features: Any) -> None:
        texts = list(texts)
        self._row_indices = {str(text): index for index, text in enumerate(texts)}
        if duplicate_count := len(texts) - len(self._row_indices):
            raise InputError(f"texts must be distinct, got {duplicate_count} duplicate(s).")
        layers = features if isinstance(features, Mapping) else {"features": features}
        self.features = validate_layers("features", layers, len(texts))

    def compute_activations(self, stimuli: StimulusBatch) -> dict[str, np.ndarray]:
        """Return the rows of the texts `stimuli` in each layer, as (n_stimuli, n_features)."""
        texts = validate_texts(stimuli)
        if missing := [text for text in texts if text not in self._row_indices]:
            raise InputError(
                f"stimuli: the table has no row for {len(missing):,} texts, such as {missing[0]!r}."
            )
        indices = [self._row_indices[text] for text in texts]
        return {layer: values[indices] for layer, values in self.features.items()}


def _validate_image_array(name: str, image: np.ndarray) -> None:
    is_colour = image.ndim == 3 and image.shape[2] in (3, 4)
    if not (image.ndim == 2 or is_colour) or not image.size or image.dtype.kind not in "iuf":
        raise InputError(
            f"{name} must be a numeric array of shape (height, width) or (height, width, 3), got "
            f"{image.dtype} of shape {image.shape}."
        )
    if not np.isfinite(image).all():
        raise InputError(f"{name} must be finite, got NaN or infinity.")
    if image.dtype.kind == "f" and 0 < image.max() <= 1:
        raise InputError(
            f"{name} must hold grey levels from 0 to 255, got a maximum of {image.max():g}. "
            "Multiply it by 255."
        )


def validate_layers(name: str, layers: Any, row_count: int) -> dict[str, np.ndarray]:
    """Return each layer as a finite array of shape (row_count, n_features)."""
    if not isinstance(layers, Mapping) or not layers:
        raise InputError(f"{name} must be a non-empty mapping of layers, got {layers!r:.60}.")
    arrays = {layer: np.asarray(values) for layer, values in layers.items()}
    for layer, values in arrays.items():
        if values.shape[:1] != (row_count,) or not values.size or values.dtype.kind not in "biuf":
            raise InputError(
                f"{name}: layer {layer!r} must be numeric with shape ({row_count}, n_features), "
                f"got {values.dtype} of shape {values.shape}."
            )
        if not np.isfinite(values).all():
            raise InputError(f"{name}: layer {layer!r} must be finite, got NaN or infinity.")
    return {layer: values.reshape(row_count, -1) for layer, values in arrays.items()}
