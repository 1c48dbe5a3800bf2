"""Collect photographs without text from scikit-image and scikit-learn, as greyscale squares."""

from importlib.resources import files

import numpy as np
from PIL import Image, ImageOps

from brainlike.core.step import Step

_SIDE = 256
_PHOTOGRAPHS = {
    ("skimage", "data"): (
        "brick.png",
        "camera.png",
        "chelsea.png",
        "coffee.png",
        "grass.png",
        "gravel.png",
        "hubble_deep_field.jpg",
        "ihc.png",
        "retina.jpg",
        "rocket.jpg",
    ),
    ("sklearn", "datasets/images"): ("china.jpg", "flower.jpg"),
}


class CollectPhotographs(Step):
    def run(self) -> None:
        squares = []
        for (package, directory), names in _PHOTOGRAPHS.items():
            for name in names:
                with (files(package) / directory / name).open("rb") as file:
                    squares.append(ImageOps.fit(Image.open(file).convert("L"), (_SIDE, _SIDE)))
        np.save(self.output("pictures"), np.stack([np.asarray(square) for square in squares]))
