"""Load images as RGB squares, and the steps that create and select the study's images."""

import logging
import time
from collections.abc import Iterator, Sequence
from importlib.resources import files
from io import BytesIO
from itertools import product
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from brainlike.core.errors import InputError, collect_errors
from brainlike.core.files import derive_seed, hash_file
from brainlike.core.step import Step
from brainlike.studies.colour.layout import list_images, raise_errors

log = logging.getLogger(__name__)

MAX_PIXELS = 80_000_000
_FORMATS = ["JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP"]
_BACKGROUND = (128, 128, 128, 255)
_LOG_SECONDS = 30
_TILE_SIDE = 64  # as in Tiny ImageNet
_PHOTOGRAPHS = {
    ("skimage", "data"): (
        "astronaut.png",
        "chelsea.png",
        "coffee.png",
        "motorcycle_left.png",
        "rocket.jpg",
    ),
    ("sklearn", "datasets/images"): ("china.jpg", "flower.jpg"),
}


class ImageLoader:
    """Load images from a directory or zip file, resized to `side` x `side` pixels."""

    def __init__(self, source: Path, side: int) -> None:
        self.source, self.side = source, side
        self._archive = None if source.is_dir() else ZipFile(source)

    def read(self, name: str) -> np.ndarray:
        """Return the centre crop as uint8 (side, side, 3). Transparent pixels become mid-grey."""
        path = self.source / name
        try:
            file = BytesIO(self._archive.read(name)) if self._archive else path
            with Image.open(file, formats=_FORMATS) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise InputError(f"{path}: size {image.size} exceeds {MAX_PIXELS:,} pixels.")
                if image.mode in ("I", "F"):
                    raise InputError(f"{path}: has 32 bits per pixel; expected 8 or 16.")
                image.draft(None, (2 * self.side, 2 * self.side))  # speeds up large JPEGs
                rgb = _as_rgb(ImageOps.exif_transpose(image))
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"{path}: cannot be read as an image ({error}).") from None
        return np.asarray(ImageOps.fit(rgb, (self.side, self.side), Image.Resampling.BILINEAR))

    def compute_checksum(self, name: str) -> str:
        return (
            str(self._archive.getinfo(name).CRC) if self._archive else hash_file(self.source / name)
        )

    def stack(self, names: Sequence[str]) -> np.ndarray:
        return np.stack([self.read(name) for name in names])

    def iter_batches(self, names: Sequence[str]) -> Iterator[np.ndarray]:
        size, last_log_time = get_batch_size(self.side, self.side), time.monotonic()
        for start in range(0, len(names), size):
            if time.monotonic() - last_log_time > _LOG_SECONDS:
                log.info("%d of %d images", start, len(names))
                last_log_time = time.monotonic()
            yield self.stack(names[start : start + size])


def get_batch_size(height: int, width: int) -> int:
    """Return a batch size at which a wide first layer's output roughly fits the CPU cache."""
    return max(4, 2**16 // (height * width))


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # Pillow would clip these at 255
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, _BACKGROUND)
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return image.convert("RGB")


class ListColourImages(Step):
    """Select the study's images, and report unreadable files before any long job starts."""

    source: Path
    images: int | None
    validation_images: int | None
    seed: int

    def run(self) -> None:
        source = self.source
        images = pd.DataFrame(list_images(source), columns=["image", "split", "condition"])
        sort_keys = images["image"].map(lambda name: derive_seed(self.seed, "colour images", name))
        rank = sort_keys.groupby(images["split"]).rank(method="first")
        for column, split, max_count in (
            ("searched", "train", self.images),
            ("validated", "val", self.validation_images),
        ):
            images[column] = (images["split"] == split) & (rank <= (max_count or len(images)))
        # Fine-tuning may sample any training image.
        is_trainable = (images["split"] == "train") & images["condition"].ne("")
        images = images[images["searched"] | images["validated"] | is_trainable]
        loader = ImageLoader(source, side=8)
        errors: list[str] = []
        for name in images["image"]:
            with collect_errors(errors):
                loader.read(name)
        raise_errors(errors)
        self.write(images=images)


class CutColourTiles(Step):
    """Split the colour photographs of scikit-image and scikit-learn into tiles."""

    def run(self) -> None:
        with ZipFile(self.output("tiles"), "w") as tiles:
            for (package, directory), names in _PHOTOGRAPHS.items():
                for name in names:
                    with (files(package) / directory / name).open("rb") as file:
                        photograph = Image.open(file).convert("RGB")
                    corners = (range(0, n - _TILE_SIDE + 1, _TILE_SIDE) for n in photograph.size)
                    for x, y in product(*corners):
                        tile = photograph.crop((x, y, x + _TILE_SIDE, y + _TILE_SIDE))
                        entry = ZipInfo(f"{name.partition('.')[0]}_y{y:03}_x{x:03}.png")
                        with tiles.open(entry, "w") as file:
                            tile.save(file, "PNG")
