"""External networks give the same outputs as their libraries, and report invalid settings."""

import numpy as np
import pytest
import torch

from brainlike.core.schema import deserialize
from brainlike.networks.activity import compute_layer_activity
from brainlike.networks.external import ExternalNetwork, load_network
from brainlike.networks.settings import InferenceConfig, NetworkConfig
from brainlike.planning.networks import check_networks, list_code_files

FACTORY = """
from torch import nn

def build():
    relu = nn.ReLU(inplace=True)
    return nn.Sequential(nn.Conv2d(1, 2, 3), relu, nn.Conv2d(2, 2, 3), relu)
"""


@pytest.fixture
def make_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my net.py").write_text(FACTORY)
    defaults = {"source": f"{tmp_path}/my net.py:build", "layers": ["0"], "mean": [0], "sd": [1]}
    return lambda **changes: deserialize(NetworkConfig, defaults | changes)


def test_a_layer_is_read_before_an_in_place_relu_overwrites_it(make_config):
    network = load_network(make_config(layers={"first": "0"}, size=8), None)
    images = np.random.default_rng(0).integers(0, 256, (3, 8, 8), dtype=np.uint8)
    expected = network.network[0](torch.tensor(images)[:, None] / 255).detach()
    assert expected.min() < 0
    norms = compute_layer_activity(
        network, "abc", images, inference=InferenceConfig(seed=0, batch_norm="running")
    )
    np.testing.assert_allclose(norms["first"], expected.flatten(1).norm(dim=1), rtol=1e-5)


def test_custom_weights_are_loaded_strictly(make_config, tmp_path):
    state = load_network(make_config(), None).network.state_dict()
    torch.save(state | {"0.bias": torch.tensor([3.0, 4.0])}, tmp_path / "w.pt")
    assert load_network(make_config(), tmp_path / "w.pt").network[0].bias.tolist() == [3, 4]
    torch.save({"0.bias": state["0.bias"]}, tmp_path / "w.pt")
    assert "Missing key" in check_networks({"a": make_config(weights=tmp_path / "w.pt")})[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mean": [0, 0, 0], "sd": [1, 1, 1]}, "failed on a test image"),
        ({"weights": "absent.pt"}, "no file absent.pt"),
        ({"source": "absent.py:build"}, "no file absent.py"),
        ({"source": "torchvision/resnet81"}, "resnet18"),
        ({"source": "timm/resnet81"}, "resnet18"),
        ({"source": "timm/resnet18.a1_in2k"}, "resnet18.a1_in1k"),
        (
            {"source": "torchvision/resnet18", "layers": ["layr1"]},
            "layer1 for layr1? Its layers are: conv1, bn1",
        ),
    ],
)
def test_errors_name_their_cause(make_config, changes, message):
    assert message in check_networks({"a": make_config(**changes)})[0]


def test_input_size_defaults_to_timm_config():
    config = NetworkConfig(source="timm/test_vit", layers=["blocks.0", "head"])
    network, images = load_network(config, None), np.full((2, 224, 224), 105, np.uint8)
    norms = compute_layer_activity(
        network, "ab", images, inference=InferenceConfig(seed=0, batch_norm="running")
    )
    assert network.size == 160
    assert {layer: values.shape for layer, values in norms.items()} == {
        "blocks.0": (2,),
        "head": (2,),
    }


MODULE_WITH_IMPORT = """
from torch import nn
from helper import WIDTH

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, WIDTH, 3)

    def forward(self, x):
        return self.conv(x).view(len(x), -1)
"""


def test_repeated_module_gives_one_layer_per_step():
    cell, outputs = torch.nn.Conv2d(3, 3, 1), {}
    network = ExternalNetwork(
        torch.nn.Sequential(cell, cell), NetworkConfig(source="a.py:b", layers={"V1": "0"}, size=8)
    )
    network(torch.rand(2, 8, 8), lambda x, _: x, outputs.__setitem__)
    assert list(outputs) == list(network.layers) == ["V1 step 1", "V1 step 2"]
    torch.testing.assert_close(cell(outputs["V1 step 1"]), outputs["V1 step 2"])


def test_factory_supports_view_sibling_imports_and_wrapped_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.py").write_text(MODULE_WITH_IMPORT)
    (tmp_path / "helper.py").write_text("WIDTH = 2")
    state = {"module.conv.weight": torch.ones(2, 3, 3, 3), "module.conv.bias": torch.ones(2)}
    torch.save(state, tmp_path / "w.pt")
    config = NetworkConfig(source="net.py:Net", layers=["conv"], weights=tmp_path / "w.pt")
    assert check_networks({"mine": config}) == []
    assert list_code_files(config.source) == ["net.py", "helper.py"]
    (tmp_path / "helper.py").write_text("WIDTH = 30")
    assert "size mismatch for conv.weight" in check_networks({"mine": config})[0]
