"""The base step of figures that show example stimuli."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from brainlike.core.step import Arrays
from brainlike.core.tables import Table
from brainlike.figures.step import FigureStep
from brainlike.stimuli.conditions import Design
from brainlike.stimuli.settings import StimulusTable
from brainlike.stimuli.user_stimuli import read_stimuli

_THUMBNAIL_SIZE = (240, 180)


class StimulusFigureStep(FigureStep):
    stimuli: Table
    design: Design
    images: Arrays | None
    """The canvas images, or None if the stimuli are not rendered."""
    source: StimulusTable | None = None

    @cached_property
    def image_paths(self) -> dict[str, Path]:
        stimuli = read_stimuli(self.source) if self.source else []
        return {stimulus.id: stimulus.image_path for stimulus in stimuli if stimulus.image_path}

    def load_images(self, ids: Sequence[str]) -> np.ndarray | None:
        """Return the canvas images of `ids`, else thumbnails of their files, else None."""
        if self.images is not None:
            return self.images["images"][pd.Index(self.images["ids"]).get_indexer(ids)]
        if not self.image_paths.keys() >= set(ids):
            return None
        return np.stack([_load_thumbnail(self.image_paths[id_]) for id_ in ids])


def _load_thumbnail(path: Path) -> np.ndarray:
    """Return the image, padded with white, as uint8 of shape (height, width, 3)."""
    with Image.open(path) as file:
        image = ImageOps.exif_transpose(file).convert("RGBA")
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    return np.asarray(ImageOps.pad(image, _THUMBNAIL_SIZE, color="white"))
