import numpy as np
import torch
from performance.baselines import to_standard_layers

from brainlike.networks.base import Architecture
from brainlike.networks.vgg import VGG


def test_timing_baseline_computes_the_same_logits_with_standard_layers():
    torch.manual_seed(0)
    network = VGG(Architecture(32, 64, 1, [64, 64], [1, 2], [20, 20], 7, True, 0, 0)).eval()
    images = torch.from_numpy(np.random.default_rng(0).uniform(0, 255, (3, 32, 64))).float()
    baseline = to_standard_layers(network).eval()
    assert {type(layer) for layer in baseline if isinstance(layer, torch.nn.Conv2d)} == {
        torch.nn.Conv2d
    }
    torch.testing.assert_close(
        baseline(network.normalize_input(images)),
        network(images, lambda x, _: x),
        atol=1e-4,
        rtol=1e-4,
    )
