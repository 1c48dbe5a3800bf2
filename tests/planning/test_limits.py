import pytest
import torch

from brainlike.core.errors import InputError
from brainlike.networks.vgg import VGG
from brainlike.planning.training import _count_weights
from brainlike.registry import load_config, make_plan


@pytest.mark.parametrize("scale", ["tiny", "laptop", "paper"])
def test_weight_count_equals_that_of_the_network(scale):
    config = load_config({"scale": scale})
    with torch.device("meta"):
        network = VGG.from_config(config.model, config.canvas, config.model.vocabulary)
    expected = sum(weight.numel() for weight in network.parameters() if weight.ndim > 1)
    assert _count_weights(config.model, config.canvas) == expected


@pytest.mark.parametrize(
    "overrides",
    [
        {"model": {"widths": [10**5] * 5}},
        {"canvas": {"width": 1024, "height": 1024}, "model": {"hidden_width": 32768, "blocks": 1}},
    ],
)
def test_oversized_network_is_refused_before_any_job(overrides):
    with pytest.raises(InputError, match=r"final: the network has at least [\d,]+ weights"):
        make_plan({"scale": "paper", "only": "final"} | overrides)
