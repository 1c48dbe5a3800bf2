import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from brainlike.core.errors import InputError
from brainlike.studies.colour.images import ImageLoader, ListColourImages
from brainlike.studies.colour.layout import list_images
from helpers import get_config_errors, run_step

IMAGE_FORMATS = [
    ("RGB", (200, 10, 30), "a.png", (200, 10, 30)),
    ("RGB", (200, 10, 30), "a.gif", (200, 10, 30)),
    ("L", 77, "a.JPG", (77, 77, 77)),
    ("1", 1, "a.bmp", (255, 255, 255)),
    ("I;16", 100 * 257, "a.png", (100, 100, 100)),
    ("RGBA", (255, 0, 0, 0), "a.webp", (128, 128, 128)),
    ("LA", (0, 128), "a.png", (64, 64, 64)),
    ("CMYK", (255, 0, 0, 0), "a.tif", (0, 255, 255)),
]


@pytest.mark.parametrize(("mode", "colour", "name", "expected"), IMAGE_FORMATS)
@settings(derandomize=True, max_examples=5, deadline=None, suppress_health_check=list(HealthCheck))
@given(size=st.tuples(st.integers(1, 70), st.integers(1, 70)))
def test_colour_is_preserved_for_any_mode_and_size(tmp_path, mode, colour, name, expected, size):
    Image.new(mode, size, colour).save(tmp_path / name)
    actual = ImageLoader(tmp_path, 8).read(name)
    np.testing.assert_allclose(actual, np.full((8, 8, 3), expected), atol=1)


def test_zip_matches_directory(labelled_directory, tmp_path):
    (labelled_directory / "test/images").mkdir(parents=True)
    for unused in ("test/images/test_0.JPEG", "val/images/._val_0.JPEG"):
        (labelled_directory / unused).write_text("")
    archive = Path(shutil.make_archive(tmp_path / "set", "zip", tmp_path, labelled_directory.name))
    unzipped, zipped = list_images(labelled_directory), list_images(archive)
    assert len(unzipped) == 36
    assert ("val/images/val_6.JPEG", "val", "n07920052") in unzipped
    assert [(f"my set/{name}", *rest) for name, *rest in unzipped] == zipped
    assert (
        ImageLoader(labelled_directory, 8).read(unzipped[1][0])
        == ImageLoader(archive, 8).read(zipped[1][0])
    ).all()


def test_annotations_accept_any_order_crlf_and_bom(labelled_directory):
    before, file = list_images(labelled_directory), labelled_directory / "val/val_annotations.txt"
    file.write_text("\r\n".join(reversed(["", *file.read_text().splitlines()])), "utf-8-sig")
    assert list_images(labelled_directory) == before


def test_all_annotation_errors_are_reported(labelled_directory):
    file = labelled_directory / "val/val_annotations.txt"
    rows = ["val_0.JPEG,n02123045", "absent.JPEG\tn02123045", "val_2.JPEG\tdog"]
    file.write_text("\n".join(rows + file.read_text().splitlines()[3:]))
    errors = "\n".join(get_config_errors({"colour": {"folder": labelled_directory}}))
    for fragment in (
        "row 1: expected",
        "row 2: 'absent.JPEG'",
        "'dog' has no images",
        "for val_1.JPEG",
    ):
        assert fragment in errors


def test_all_corrupt_images_are_reported(labelled_directory, tmp_path):
    (labelled_directory / "val/images/val_1.JPEG").write_text("<html>")
    truncated = labelled_directory / "val/images/val_2.JPEG"
    truncated.write_bytes(truncated.read_bytes()[:-80])
    step_settings = {
        "source": labelled_directory,
        "seed": 0,
        "images": 5,
        "validation_images": None,
    }
    with pytest.raises(InputError, match=r"(?s)val_1.JPEG: cannot be read.*val_2.JPEG: cannot"):
        run_step(ListColourImages, step_settings, {}, {"images": [tmp_path / "images.tsv"]})


def make_network_config(**network):
    return {"network": "n", "networks": {"n": {"source": "timm/vgg16", "layers": ["a"]} | network}}


@pytest.mark.parametrize(
    ("colour", "message"),
    [
        ({"folder": "absent"}, "there is no directory absent"),
        ({"folder": "."}, "contains no images"),
        ({"network": "vgg"}, "Use one of vgg16, hand_built"),
        (make_network_config(mean=[0], sd=[1]), "grey images only"),
        (make_network_config(batch_norm="whole_set"), "`batch_norm: running`"),
        (
            {"network": "hand_built", "networks": {"hand_built": {"layers": ["dep"]}}},
            "deep for dep",
        ),
    ],
)
def test_invalid_config_is_rejected(tmp_path, monkeypatch, colour, message):
    monkeypatch.chdir(tmp_path)
    assert message in get_config_errors({"colour": colour})[0]
