import numpy as np
import pytest
import skimage.data
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageEnhance
from torch import nn

from brainlike.core.errors import InputError
from brainlike.studies.colour import hand_built, patches
from brainlike.studies.colour.activations import compute_feature_maps, to_image_tensor
from brainlike.studies.colour.receptive_fields import (
    FieldAxis,
    ReceptiveField,
    measure_receptive_fields,
)
from brainlike.studies.colour.selectivity import compute_selectivity_index, measure_selectivity
from brainlike.studies.colour.transformations import (
    to_luminance_grey,
    to_pca_grey,
    transform_images,
)

CPU = torch.device("cpu")
DETERMINISTIC = settings(derandomize=True, max_examples=25, deadline=None)


def make_noise_images(count, side=16):
    return np.random.default_rng(0).integers(0, 256, (count, side, side, 3), dtype=np.uint8)


def test_opponent_filters_score_1_and_luminance_filters_0(wrap_network, search_patches):
    tiles = skimage.data.astronaut()[::4, ::4].reshape(8, 16, 8, 16, 3).swapaxes(1, 2)
    network = wrap_network(hand_built.build(), ["filters"])
    (top_patches,) = search_patches(network, tiles.reshape(-1, 16, 16, 3), top=10)
    units = measure_selectivity(network, top_patches)[0].set_index("unit")
    np.testing.assert_allclose(units.loc[[0, 2, 3], ["luminance", "pca"]], 1, atol=1e-4)
    np.testing.assert_allclose(units.loc[4:, "luminance"], 0, atol=1e-4)
    np.testing.assert_allclose(units.loc[4:, "pca"], 0, atol=0.05)
    red, green, _ = top_patches.compute_mean_patches()[0].mean((0, 1))
    assert red > green + 80


def test_index_matches_manual_calculation():
    colour, grey = np.array([[3.0, 1], [1, 1], [0, 0]]), np.array([[1.0, 0], [2, 1], [5, 0]])
    assert compute_selectivity_index(colour, grey).tolist() == [0.75, -0.5, 0]


def test_silent_unit_is_flagged(wrap_network, search_patches):
    network = wrap_network(hand_built.build(), ["filters"])
    (top_patches,) = search_patches(network, np.full((3, 16, 16, 3), (200, 0, 0), np.uint8))
    unit = measure_selectivity(network, top_patches)[0].iloc[1]
    assert (unit["silent"], unit["luminance"], unit["pca"]) == (True, 0, 0)
    assert (
        top_patches.image.tolist() == [[0, 1, 2]] * 8
    )  # no more patches than images; ties in order


def test_receptive_fields_match_vgg16(wrap_network):
    blocks = [
        [part for _ in range(count) for part in (nn.Conv2d(3, 3, 3, padding=1), nn.ReLU(True))]
        + [nn.MaxPool2d(2)]
        for count in (2, 2, 3, 3, 3)
    ]
    layers = ["1", "3", "8", "15", "22", "29"]
    network = wrap_network(nn.Sequential(*(part for block in blocks for part in block)), layers, 32)
    fields = measure_receptive_fields(network, layers, 112)
    assert [field.rows.size for field in fields] == [3, 5, 14, 40, 92, 112]
    assert [field.rows.window for field in fields] == [3, 5, 14, 44, 104, 112]


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.branch = nn.Sequential(nn.Conv2d(3, 3, 3, padding=2, dilation=2), nn.BatchNorm2d(3))

    def forward(self, x):
        return x + self.branch(x)


class FixedSize(nn.Module):
    def forward(self, x):
        return x + torch.zeros(16, 16)


class Rearranged(nn.Module):
    def __init__(self, tokens):
        super().__init__()
        self.tokens = tokens

    def forward(self, x):
        return x.flatten(2).mT if self.tokens else x.permute(0, 2, 3, 1)


@pytest.mark.parametrize(
    ("parts", "field"),
    [
        (lambda: [nn.Conv2d(3, 5, 5, 2), nn.MaxPool2d(3, 2, 1)], (9, 9)),
        (lambda: [nn.Conv2d(3, 5, (1, 7), padding=(0, 3))], (1, 7)),
        (lambda: [Residual(), nn.Conv2d(3, 5, 3, 2, 1)], (7, 7)),
        (lambda: [FixedSize(), nn.Conv2d(3, 5, 4, 4)], (4, 4)),
        (lambda: [nn.Conv2d(3, 5, 4, 4), Rearranged(tokens=False)], (4, 4)),
        (lambda: [nn.Conv2d(3, 5, 4, 4), Rearranged(tokens=True)], (16, 16)),
        (lambda: [nn.Conv2d(3, 5, 21, 4, 10)], (16, 16)),
        (lambda: [nn.Flatten(), nn.Linear(768, 5)], (16, 16)),
    ],
)
def test_isolated_patches_match_full_image_activations(wrap_network, search_patches, parts, field):
    modules = parts()
    layer = str(len(modules) - 1)
    network, pixels = wrap_network(nn.Sequential(*modules), [layer]), make_noise_images(9)
    (top_patches,) = search_patches(network, pixels)
    assert top_patches.patches.shape == (5, 4, *field, 3)
    np.testing.assert_allclose(
        top_patches.compute_activations(network, lambda x: x), top_patches.activation, atol=1e-4
    )
    grey = top_patches.field.select_valid_positions(
        compute_feature_maps(network, to_luminance_grey(to_image_tensor(pixels, CPU)), layer)
    )
    expected = grey[
        top_patches.image, top_patches.units[:, None], top_patches.row, top_patches.column
    ].relu()
    np.testing.assert_allclose(
        top_patches.compute_activations(network, to_luminance_grey), expected, atol=1e-4
    )


@DETERMINISTIC
@given(st.integers(1, 40), st.integers(1, 6), st.integers(0, 99))
def test_streaming_matches_full_sort_for_any_batch_size(batch, top, seed):
    rng = torch.Generator().manual_seed(seed)
    pixels = torch.randint(256, (30, 6, 6, 3), generator=rng, dtype=torch.uint8)
    maps = torch.randint(-40, 9, (30, 3, 4, 4), generator=rng).float()  # with many ties
    axis = FieldAxis(torch.arange(4), torch.arange(4), 3, 3, torch.zeros(4))
    top_patches = patches.TopPatches(ReceptiveField("layer", axis, axis), torch.arange(3), top)
    for part in zip(pixels.split(batch), maps.split(batch), strict=True):
        top_patches.add(*part)
    for unit in range(3):
        peaks = maps[:, unit].amax((1, 2)).relu()
        expected_images = sorted(range(30), key=lambda image: -peaks[image])[:top]
        assert top_patches.image[unit].tolist() == expected_images
        for patch, image in zip(top_patches.patches[unit], expected_images, strict=True):
            y, x = divmod(int(maps[image, unit].argmax()), 4)
            assert torch.equal(patch, pixels[image, y : y + 3, x : x + 3])
    assert len(top_patches._pixels) == 3 * top


def test_errors_name_the_config_key(wrap_network, search_patches, monkeypatch):
    network = wrap_network(nn.Sequential(FixedSize()), ["0"])
    with pytest.raises(InputError, match=r"colour\.side.*null to use its input size, 16"):
        search_patches(network, make_noise_images(2), side=8)
    monkeypatch.setattr(patches, "MAX_BYTES", 10)
    with pytest.raises(InputError, match=r"Lower colour\.units"):
        search_patches(network, make_noise_images(2))


def test_transformations_agree_with_pillow():
    image = Image.fromarray(make_noise_images(1)[0] // np.uint8([1, 2, 3]))
    images = to_image_tensor(np.array(image)[None], CPU)
    for actual, expected in [
        (to_luminance_grey(images), image.convert("L").convert("RGB")),
        (transform_images(images, brightness=1.7), ImageEnhance.Brightness(image).enhance(1.7)),
        (transform_images(images, contrast=1.7), ImageEnhance.Contrast(image).enhance(1.7)),
    ]:
        np.testing.assert_allclose(255 * actual[0].permute(1, 2, 0), np.array(expected), atol=1.5)


def test_pca_grey_preserves_isoluminant_edge():
    edge = torch.tensor([[0.7, 0.3], [0.3, 0.7], [0.5, 0.5]]).view(1, 3, 1, 2)
    # Red-green is +0.4 and -0.4, and an opponent axis spans twice what a pixel does.
    np.testing.assert_allclose(to_pca_grey(edge)[0, :, 0], [[0.7, 0.3]] * 3, atol=1e-6)


@DETERMINISTIC
@given(arrays(np.uint8, (2, 3, 3, 3)))
def test_pca_grey_is_achromatic_and_idempotent(pixels):
    grey = to_pca_grey(to_image_tensor(pixels, CPU))
    assert torch.equal(grey[:, 0], grey[:, 2]) and grey.min() >= 0 and grey.max() <= 1
    np.testing.assert_allclose(to_pca_grey(grey), grey, atol=1e-6)
