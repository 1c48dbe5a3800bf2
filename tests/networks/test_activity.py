from dataclasses import replace

import numpy as np
import pytest
import torch

from brainlike.networks.activity import (
    ActivationExtractor,
    compute_kernels,
    compute_l2_norm,
    compute_layer_activity,
    describe_responses,
)
from brainlike.networks.base import Architecture
from brainlike.networks.settings import InferenceConfig
from brainlike.networks.vgg import VGG

SMALL = Architecture(24, 48, 1, [4, 8], [1, 2], [16, 16], 5, True, 0.3, 0.5)
IDS = np.array([str(number) for number in range(1, 12)])
IMAGES = np.random.default_rng(0).integers(0, 256, (11, 24, 48), dtype=np.uint8)
IMAGES[::2] //= 4


def build_network(**changes):
    torch.manual_seed(0)
    return VGG(replace(SMALL, **changes))


def compute_norms(network, rows=slice(None), **options):
    options = {"seed": 0, "batch_norm": "whole_set"} | options
    size = options.pop("batch_size", None)
    return ActivationExtractor(
        network, IDS[rows], IMAGES[rows], InferenceConfig(**options), size
    ).record(lambda _, x: compute_l2_norm(x))


@pytest.mark.parametrize("mode", ["whole_set", "running"])
def test_norms_are_invariant_to_batch_size_and_row_order(mode):
    network, order = build_network(), np.random.default_rng(1).permutation(11)
    single_batch = compute_norms(network, batch_norm=mode, batch_size=11)
    batches_of_three = compute_norms(network, batch_norm=mode, batch_size=3)
    shuffled = compute_norms(network, order, batch_norm=mode, batch_size=3)
    assert list(single_batch) == ["conv1", "conv2", "fc1", "fc2", "output"]
    for layer in single_batch:
        np.testing.assert_allclose(batches_of_three[layer], single_batch[layer], rtol=1e-4)
        np.testing.assert_array_equal(shuffled[layer], batches_of_three[layer][order])


def test_streamed_whole_set_equals_pytorch_on_one_batch():
    network, expected = build_network(unit_noise=0, dropout=0), {}
    streamed = compute_norms(network, batch_size=2)
    with torch.no_grad():
        network.train()(torch.tensor(IMAGES).float(), lambda x, _: x, expected.__setitem__)
    for layer, x in expected.items():
        np.testing.assert_allclose(streamed[layer], x.flatten(1).norm(dim=1), rtol=1e-4)


def test_only_whole_set_depends_on_the_other_stimuli():
    network, subset = build_network(), slice(0, None, 2)
    before = compute_norms(network, batch_norm="running")["fc2"]
    assert not np.allclose(
        compute_norms(network, subset)["fc2"], compute_norms(network)["fc2"][subset], rtol=0.01
    )
    np.testing.assert_allclose(
        compute_norms(network, subset, batch_norm="running")["fc2"], before[subset], 1e-4
    )


def test_seed_affects_norms_only_with_unit_noise():
    def compare_seeds(network):
        first, second = (
            compute_layer_activity(
                network, IDS, IMAGES, inference=InferenceConfig(seed=s, batch_norm="running")
            )
            for s in (1, 2)
        )
        return [not np.array_equal(first[layer], second[layer]) for layer in first]

    assert all(compare_seeds(build_network()))
    assert not any(compare_seeds(build_network(unit_noise=0)))


def test_signal_is_the_sd_before_the_noise():
    network = build_network()
    *_, statistics = describe_responses(
        ActivationExtractor(
            network, IDS, IMAGES, inference=InferenceConfig(seed=0, batch_norm="running")
        )
    )
    pixels = (torch.tensor(IMAGES)[:, None] / 255 - 0.449) / 0.226
    expected = network.blocks["conv1"][0].conv(pixels).var((0, 2, 3), correction=0).mean().sqrt()
    assert statistics["conv1"] == {
        "units": 4 * 24 * 48,
        "signal": pytest.approx(expected.item(), 1e-4),
    }


def test_kernels_are_centred_gram_matrices():
    extractor = ActivationExtractor(
        build_network(),
        IDS,
        IMAGES,
        inference=InferenceConfig(seed=0, batch_norm="whole_set"),
        batch_size=4,
    )
    features = extractor.record(lambda _, x: x.flatten(1))["conv2"]
    centred = features - features.mean(0)
    np.testing.assert_allclose(
        compute_kernels(extractor, 10**6)["conv2"], centred @ centred.T, atol=0.01
    )
    assert np.linalg.matrix_rank(compute_kernels(extractor, 8)["conv2"], rtol=1e-5) <= 8
