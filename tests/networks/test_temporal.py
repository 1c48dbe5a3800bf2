"""Temporal readers against their update equations, and decision times computed by hand."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression
from torch.nn import functional as F

from brainlike.networks import temporal
from brainlike.networks.activity import (
    ActivationExtractor,
    compute_l2_norm,
)
from brainlike.networks.base import DECISION_THRESHOLD, compute_decision_times
from brainlike.networks.settings import InferenceConfig
from brainlike.networks.storage import NETWORK_CLASSES, StoredModel, load_model, save_model
from brainlike.registry import load_config, make_plan
from helpers import get_config_errors

CONFIG = load_config({"scale": "tiny"})
IMAGES = np.random.default_rng(0).integers(256, size=(6, 24, 96), dtype=np.uint8)
IDS = list("abcdef")


def add_no_noise(x, _):
    return x


def build_network(kind, **changes):
    torch.manual_seed(0)
    shape = replace(CONFIG.model, kind=kind, **changes)
    network = NETWORK_CLASSES[kind].from_config(shape, CONFIG.canvas, 7).eval()
    for name, weight in network.named_parameters():
        if name.startswith(("lateral", "top_down", "predictions", "output")):
            torch.nn.init.normal_(weight, std=0.1)
    return network


@torch.no_grad()
def test_recurrent_steps_follow_the_equation():
    network, images = build_network("recurrent", feedforward=0.25), torch.tensor(IMAGES).float()
    step_input = network.forward_convolutions(images, add_no_noise, None)
    maps, fc1, fc2 = torch.zeros_like(step_input), torch.zeros(6, 64), torch.zeros(6, 64)
    for layers in network.compute_time_course(images, add_no_noise):
        net_input = (
            step_input
            + network.lateral[0](maps)
            + (fc1 @ network.top_down[0].weight.T).view(maps.shape)
        )
        maps = 0.75 * maps + 0.25 * net_input.relu()
        net_input = network.hidden["fc1"](maps.flatten(1)) + fc1 @ network.lateral[1].weight.T
        fc1 = 0.75 * fc1 + 0.25 * (net_input + fc2 @ network.top_down[1].weight.T).relu()
        fc2 = (
            0.75 * fc2
            + 0.25 * (network.hidden["fc2"](fc1) + fc2 @ network.lateral[2].weight.T).relu()
        )
        torch.testing.assert_close(list(layers.values()), [maps, fc1, fc2])


def test_predictive_steps_follow_the_equation():
    network = build_network("predictive", feedforward=0.3, feedback=0.2, correction=0.5)
    images = torch.tensor(IMAGES).float()
    first, second, *_ = network.compute_time_course(images, add_no_noise)
    torch.testing.assert_close(
        first["fc2"], NETWORK_CLASSES["vgg"].extract_features(network, images, add_no_noise)
    )
    below, state = (
        network.forward_convolutions(images, add_no_noise, None).flatten(1),
        first["fc1"].detach().requires_grad_(),
    )
    (gradient,) = torch.autograd.grad(
        (below - network.predictions[0](state)).square().sum() / 2, state
    )
    mixed = 0.3 * network.hidden["fc1"](below).relu() + 0.2 * network.predictions[1](first["fc2"])
    torch.testing.assert_close(second["fc1"], (mixed + 0.5 * state - 0.5 * gradient).relu())


def test_predictions_are_least_squares_and_change_no_other_weight(monkeypatch):
    monkeypatch.setattr(temporal, "_RIDGE_PENALTY", 1e-7)
    network, outputs = build_network("predictive", hidden_width=8), {}
    images, words = 255 * torch.rand(300, 24, 96), torch.arange(300) % 7
    before = {
        k: v.clone() for k, v in network.state_dict().items() if k[:4] not in ("pred", "gain")
    }
    network.fit_predictions(
        [(images[:100], words[:100], add_no_noise), (images[100:], words[100:], add_no_noise)]
    )
    with torch.no_grad():
        NETWORK_CLASSES["vgg"].extract_features(network, images, add_no_noise, outputs.__setitem__)
        expected = LinearRegression().fit(outputs["fc2"], outputs["fc1"]).predict(outputs["fc2"])
        np.testing.assert_allclose(network.predictions[1](outputs["fc2"]), expected, atol=0.02)
    torch.testing.assert_close({name: network.state_dict()[name] for name in before}, before)


@pytest.mark.parametrize("kind", ["recurrent", "predictive"])
def test_temporal_reader_has_vgg_layers_and_batch_invariant_steps(kind, tmp_path):
    def compute_norms(network, size, **inference):
        extractor = ActivationExtractor(
            network, IDS, IMAGES, InferenceConfig(seed=0, **inference), size
        )
        return extractor.record(lambda _, x: compute_l2_norm(x))

    network = build_network(kind, resting=2)
    network.set_class_prior(torch.arange(1.0, 8))
    assert list(compute_norms(network, 6)) == list(compute_norms(build_network("vgg"), 6))
    save_model(StoredModel(network, [], {}), tmp_path / "model.pt")
    reloaded = load_model(tmp_path / "model.pt").network
    np.testing.assert_allclose(reloaded.resting.exp(), np.arange(1, 8) ** 2 / 140, rtol=1e-5)
    single_batch, batches_of_one = (
        compute_norms(network, 6, each_step=True),
        compute_norms(reloaded, 1, each_step=True),
    )
    np.testing.assert_allclose([*single_batch.values()], [*batches_of_one.values()], rtol=1e-3)
    assert not np.allclose(single_batch["fc1 step 1"], single_batch["fc1 step 4"], rtol=1e-3)
    assert "output step 4" in single_batch


@torch.no_grad()
@pytest.mark.parametrize("kind", ["recurrent", "predictive"])
def test_priming_effect_decays_over_time_steps(kind):
    network, images = build_network(kind), torch.tensor(IMAGES).float()
    related, unrelated = (
        network.compute_evidence(images, add_no_noise, prime) for prime in (images, 0 * images)
    )
    distances = (related - unrelated).square().sum((1, 2))
    assert len(distances) == 5
    assert distances[1] > 0
    assert (
        kind == "recurrent" or distances[4] < distances[1]
    )  # random recurrent weights need not settle


def test_decision_times_by_hand():
    resting = torch.tensor([DECISION_THRESHOLD - 10, DECISION_THRESHOLD - 4])
    # Two steps, so each adds half of its logits.
    evidence = torch.tensor(
        [[[40, 0], [8, 2], [4, -9], [-1, -1]], [[0, 0], [24, 2], [4, -9], [-1, -1]]]
    ).float()
    assert compute_decision_times(evidence, resting).tolist() == [0.25, 0.75, 2.5, np.inf]
    prime = torch.tensor([[[10.0, 0]] * 4])
    after = compute_decision_times(torch.cat([prime, evidence]), resting, primed=True)
    assert after[:3].tolist() == pytest.approx([0.125, 13 / 24, 1.25])


def test_shrink_average_pools_the_input():
    network, images = build_network("vgg", shrink=2), torch.tensor(IMAGES).float()
    torch.testing.assert_close(
        network(images, add_no_noise), network(F.avg_pool2d(images, 2), add_no_noise)
    )


def test_setting_of_another_kind_is_rejected():
    (problem,) = get_config_errors({"scale": "tiny", "models": {"mine": {"steps": 8}}})
    assert "models.mine: steps does nothing unless kind is recurrent or predictive" in problem


def test_predictive_readers_share_their_backbone():
    sweep = {"base": "mine", "vary": {"steps": [3, 6]}}
    user_config = {"models": {"mine": {"kind": "predictive"}}, "sweeps": {"time": sweep}}
    backbones = make_plan({"scale": "tiny"} | user_config).registry.backbones
    assert backbones == dict.fromkeys(["mine", "mine-steps_3", "mine-steps_6"], "final")
