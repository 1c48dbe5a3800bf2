import numpy as np
import pytest
import torch
from PIL import Image

from brainlike.core.schema import deserialize
from brainlike.networks.external import ExternalNetwork
from brainlike.networks.settings import NetworkConfig
from brainlike.studies.colour.patches import find_top_patches
from brainlike.studies.colour.settings import PatchSearchConfig


@pytest.fixture
def wrap_network():
    def wrap(network, layers, size=16):
        spec = deserialize(
            NetworkConfig,
            {"source": "own.py:net"}
            | {"layers": layers, "size": size, "mean": [0.5] * 3, "sd": [0.25] * 3},
        )
        return ExternalNetwork(network, spec).eval()

    torch.manual_seed(0)
    return wrap


@pytest.fixture
def search_patches(tmp_path):
    """Return a function that saves images (n_images, side, side, 3) and finds their top patches."""

    def search(network, pixels, **overrides):
        names = [f"{index:03}.png" for index in range(len(pixels))]
        for name, image in zip(names, pixels, strict=True):
            Image.fromarray(image).save(tmp_path / name)
        config = PatchSearchConfig(**{"side": None, "top": 4, "units": None} | overrides)
        cpu = torch.device("cpu")
        return find_top_patches(network, [*network.layers], tmp_path, names, config, 0, cpu)

    return search


@pytest.fixture
def labelled_directory(tmp_path):
    """Reddish and greenish noise in Tiny ImageNet's layout, with one grey image per class."""
    root, rng, rows = tmp_path / "my set", np.random.default_rng(0), []
    (root / "val/images").mkdir(parents=True)
    for label, tint in {"n02123045": (90, 0, 0), "n07920052": (0, 90, 0)}.items():
        (root / "train" / label / "images").mkdir(parents=True)
        (root / "train" / label / f"{label}_boxes.txt").write_text("")
        for index in range(18):
            name = f"train/{label}/images/{label}_{index}.JPEG"
            if index >= 12:
                name = f"val/images/val_{len(rows)}.JPEG"
                rows.append(f"val_{len(rows)}.JPEG\t{label}\t0\t0\t15\t15\n")
            image = Image.fromarray((rng.integers(0, 160, (16, 16, 3)) + tint).astype("uint8"))
            (image if index else image.convert("L")).save(root / name)
    (root / "val/val_annotations.txt").write_text("".join(rows))
    return root
