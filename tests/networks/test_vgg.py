import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torchvision.models import vgg

from brainlike.core.errors import InputError
from brainlike.networks.base import Architecture
from brainlike.networks.device import select_device
from brainlike.networks.noise import NoisePool
from brainlike.networks.storage import StoredModel, load_model, save_model
from brainlike.networks.vgg import VGG, from_vgg11_bn

CPU = torch.device("cpu")
SMALL = Architecture(24, 48, 1, [4, 8], [1, 2], [16, 16], 5, True, 0.4, 0)


def add_no_noise(x, layer):
    return x


def randomize_statistics(network):
    """Replace the initial batch norm statistics, gains and biases by random values."""
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            for value in (module.running_mean, module.weight.data, module.bias.data):
                value.normal_(0, 0.7)
            module.running_var.uniform_(0.5, 2)
        if isinstance(module, torch.nn.Conv2d) and module.bias is not None:
            module.bias.data.normal_()
    return network.eval()


def test_converted_vgg_matches_torchvision():
    torch.manual_seed(0)
    narrow = [4, "M", 6, "M", 8, 8, "M", 8, 8, "M", 8, 8, "M"]
    reference = vgg.VGG(vgg.make_layers(narrow, batch_norm=True), 7, init_weights=False)
    for index, sizes in {0: (8 * 49, 12), 3: (12, 12), 6: (12, 7)}.items():
        reference.classifier[index] = torch.nn.Linear(*sizes)
    converted = from_vgg11_bn(randomize_statistics(reference).state_dict(), unit_noise=0)
    images = torch.rand(2, 224, 224) * 255
    mean, sd = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    torch.testing.assert_close(
        converted(images, add_no_noise), reference((images[:, None] / 255 - mean) / sd)
    )


@pytest.mark.parametrize("initialization", ["fan_in", "fan_out"])
def test_only_fan_out_has_the_weight_statistics_of_torchvision(initialization, monkeypatch):
    torch.manual_seed(0)
    changes = {"channels": 3, "widths": [32, 64], "hidden": [64, 64], "outputs": 50}
    network = VGG(replace(SMALL, batch_norm=False, initialization=initialization, **changes))
    with monkeypatch.context() as patch:  # torchvision's 4,096 units would take seconds
        initialize = torch.nn.Linear.__init__
        patch.setattr(torch.nn.Linear, "__init__", lambda self, *_: initialize(self, 64, 64))
        reference = vgg.VGG(vgg.make_layers([32, "M", 64, 64, "M"]), 50)

    def compute_weight_sds(module):
        return [weight.std().item() for weight in module.parameters() if weight.ndim > 1]

    matches = compute_weight_sds(network) == pytest.approx(compute_weight_sds(reference), rel=0.1)
    assert matches == (initialization == "fan_out")
    assert not any(bias.any() for bias in network.parameters() if bias.ndim == 1)


def test_noise_reaches_every_layer_but_the_output():
    noisy_layers = []
    VGG(SMALL)(torch.zeros(2, 24, 48), lambda x, layer: noisy_layers.append(layer) or x)
    assert noisy_layers == ["conv1.0", "conv2.0", "conv2.1", "fc1", "fc2"]


def test_pooled_noise_is_gaussian_and_independent():
    x = torch.zeros(64, 8, 12, 12).contiguous(memory_format=torch.channels_last)
    noise = NoisePool(8 * 144, 0, CPU).make_batch_noise(0.4, np.random.default_rng(0))(x, "conv1.0")
    assert noise.mean().abs() < 0.02
    assert noise.std() == pytest.approx(0.4, rel=0.03)
    assert (torch.corrcoef(noise.flatten(1)) - torch.eye(64)).abs().max() < 0.15


def test_output_activity_ignores_a_drift_of_all_logits():
    network, images, outputs = VGG(SMALL).eval(), torch.rand(2, 24, 48) * 255, []
    for drift in (0, -50):
        network.output.bias.data.fill_(drift)
        network(images, add_no_noise, lambda layer, x: layer == "output" and outputs.append(x))
    assert outputs[0].max() > 0
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=0)


def test_fusing_batch_norm_preserves_outputs():
    source, unnormalized = (
        randomize_statistics(VGG(SMALL)),
        VGG(replace(SMALL, batch_norm=False)).eval(),
    )
    unnormalized.copy_weights_from(source, with_output=True)
    images = torch.rand(3, 24, 48) * 255
    torch.testing.assert_close(unnormalized(images, add_no_noise), source(images, add_no_noise))


def test_only_layers_of_equal_shape_are_copied():
    copied = VGG(replace(SMALL, hidden=[16, 9])).copy_weights_from(VGG(SMALL), with_output=False)
    assert copied == ["blocks.conv1.0", "blocks.conv2.0", "blocks.conv2.1", "hidden.fc1"]


def test_model_file_round_trip(tmp_path):
    network, words = randomize_statistics(VGG(SMALL)), ["NULL", "NA", "ÄITI", "007", "NAN"]
    save_model(StoredModel(network, words, {"accuracy": 0.5}), tmp_path / "model.pt")
    loaded = load_model(tmp_path / "model.pt", CPU)
    assert (loaded.network.architecture, loaded.words, loaded.facts) == (
        SMALL,
        words,
        {"accuracy": 0.5},
    )
    torch.testing.assert_close(loaded.network.state_dict(), network.state_dict(), rtol=0, atol=0)


def test_a_file_of_format_1_still_opens():
    reader = load_model(Path(__file__).with_name("format1.pt"), CPU)
    images = torch.linspace(0, 255, 16 * 16).view(1, 16, 16)
    assert reader.words == ["YKSI", "KAKSI"]
    assert reader.network(images, add_no_noise)[0].tolist() == pytest.approx(
        reader.facts["logits"], 1e-4
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [({"format": 99}, "later release"), ({"x": argparse.Namespace()}, "could run code")],
)
def test_unsupported_files_are_rejected(tmp_path, content, cause):
    torch.save(content, tmp_path / "model.pt")
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "model.pt", CPU)


def test_a_missing_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert select_device("auto") == CPU
    with pytest.raises(InputError, match="no CUDA GPU"):
        select_device("cuda")
