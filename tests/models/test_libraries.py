"""Pretrained vision networks give exactly their libraries' activations, or are rejected."""

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import nn
from torchvision import models

from brainlike.core.errors import InputError
from brainlike.models import load_model_spec
from brainlike.networks.settings import InferenceConfig, NetworkConfig
from brainlike.networks.steps import ListNetworkImages, MeasureKernels
from brainlike.stimuli.settings import PAPER_CANVAS, RenderingConfig, StimulusColumns, StimulusTable
from helpers import run_step

IMAGE = Image.fromarray(np.random.default_rng(0).integers(256, size=(30, 45, 3), dtype=np.uint8))
IMAGE = IMAGE.resize((450, 300))
VIT = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "num_hidden_layers": 2}
VIT |= {"image_size": 32, "patch_size": 8}
SQUARE = {"height": 32, "width": 32}
CROP = {"size": {"shortest_edge": 40}, "crop_size": SQUARE}
STAGES = {"hidden_sizes": [4, 8], "depths": [1, 1]}


def assert_matches(actual, expected):
    expected = expected.detach().flatten(1).numpy()
    assert np.ptp(expected) > 0
    np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


def record_layer(network, layer, inputs):
    outputs = []
    network.get_submodule(layer).register_forward_hook(lambda *a: outputs.append(a[2].clone()))
    with torch.no_grad():
        network.eval()(inputs[None])
    return outputs[0]


@pytest.mark.parametrize(
    "name", ["test_resnet", "test_vit", "test_convnext", "test_efficientnet", "test_nfnet"]
)
def test_timm_activations_match_the_library(tmp_path, name):
    network = timm.create_model(name)
    torch.save(network.state_dict(), tmp_path / "w.pt")
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    layer = network.feature_info[-1]["module"]
    for model in (
        load_model_spec(f"timm/{name}", layer, weights=tmp_path / "w.pt"),
        load_model_spec(network, layer),
        load_model_spec(nn.DataParallel(network), {layer: f"module.{layer}"}),
    ):
        actual = model.compute_activations([IMAGE])[layer]
        assert_matches(actual, record_layer(network, layer, transform(IMAGE)))


@pytest.mark.parametrize(
    ("name", "layer"),
    [("googlenet", "maxpool2"), ("mnasnet0_5", "layers.3"), ("shufflenet_v2_x0_5", "stage2")],
)
def test_torchvision_activations_match_the_pretrained_build(tmp_path, monkeypatch, name, layer):
    weights = models.get_model_weights(name).DEFAULT
    options = {"init_weights": False} if name == "googlenet" else {}
    state = models.get_model(name, **options).state_dict()
    with monkeypatch.context() as patch:
        patch.setattr(type(weights), "get_state_dict", lambda *_, **__: state)
        network = models.get_model(name, weights=weights)
    wrapped = {f"module.{key}": value for key, value in network.state_dict().items()}
    torch.save(wrapped, tmp_path / "w.pt")
    model = load_model_spec(f"torchvision/{name}", layer, weights=tmp_path / "w.pt")
    expected = record_layer(network, layer, weights.transforms()(IMAGE))
    assert_matches(model.compute_activations([IMAGE])[layer], expected)


def save_vision_model(directory, class_name, options, processor_name, processor_options):
    model_class = getattr(transformers, class_name)
    model = model_class(model_class.config_class(**options)).eval()
    processor = getattr(transformers, f"{processor_name}ImageProcessor")(**processor_options)
    model.save_pretrained(directory)
    processor.save_pretrained(directory)
    return model, processor(IMAGE, return_tensors="pt")


@pytest.mark.parametrize(
    "architecture",
    [
        ("ViTForImageClassification", VIT, "ViT", {"size": SQUARE, "do_normalize": False}),
        ("CLIPVisionModel", VIT, "CLIP", CROP),
        ("Dinov2Model", VIT, "Bit", CROP),
        ("ResNetForImageClassification", STAGES, "ConvNext", {"size": {"shortest_edge": 32}}),
        ("MobileViTModel", {"hidden_sizes": [8] * 3, "initializer_range": 0.2}, "MobileViT", CROP),
    ],
    ids=lambda architecture: architecture[0],
)
def test_hugging_face_activations_match_the_library(tmp_path, architecture):
    model, inputs = save_vision_model(tmp_path, *architecture)
    actual = load_model_spec(f"huggingface/{tmp_path}").compute_activations([IMAGE])
    states = model(**inputs, output_hidden_states=True).hidden_states
    assert list(actual) == [f"layer{index}" for index in range(len(states))]
    for values, expected in zip(actual.values(), states, strict=True):
        assert_matches(values, expected)


def test_masked_autoencoder_sees_all_patches_in_order(tmp_path):
    model, inputs = save_vision_model(tmp_path, "ViTMAEModel", VIT, "ViT", {"size": SQUARE})
    actual = load_model_spec(f"huggingface/{tmp_path}").compute_activations([IMAGE, IMAGE])
    model.config.mask_ratio = 0.0
    output = model(**inputs, output_hidden_states=True)
    tokens = output.hidden_states[-1][:, [0, *(output.ids_restore[0] + 1).tolist()]]
    assert_matches(actual["layer2"], tokens.expand(2, 17, 8))


def test_hugging_face_weights_that_affect_a_layer_must_be_loaded(tmp_path):
    save_vision_model(tmp_path, "ViTModel", VIT, "ViT", {"size": SQUARE})
    weights = {k: v.clone() for k, v in load_file(tmp_path / "model.safetensors").items()}
    del weights["embeddings.cls_token"]
    save_file(weights, tmp_path / "model.safetensors", metadata={"format": "pt"})
    with pytest.raises(InputError, match=r"would be random: embeddings\.cls_token"):
        load_model_spec(f"huggingface/{tmp_path}")


@pytest.mark.parametrize(
    ("processor_name", "processor_options", "overrides"),
    [
        ("MobileViT", CROP, {"size": 32}),
        ("MobileViT", CROP, {"mean": [0.1, 0.2, 0.3], "sd": [1, 2, 4]}),
        ("EfficientNet", {"size": SQUARE}, {"size": 32}),
    ],
)
def test_overrides_keep_the_rest_of_the_image_processor(
    tmp_path, processor_name, processor_options, overrides
):
    save_vision_model(tmp_path, "ViTModel", VIT, processor_name, processor_options)
    image = Image.new("RGB", (50, 50), (200, 100, 30))
    processor = transformers.AutoImageProcessor.from_pretrained(tmp_path)
    expected = processor(image, return_tensors="pt")["pixel_values"]
    if "mean" in overrides:  # MobileViT takes BGR, without normalization
        mean, sd = (torch.tensor(values[::-1]).view(3, 1, 1) for values in overrides.values())
        expected = (expected - mean) / sd
    network = load_model_spec(f"huggingface/{tmp_path}", **overrides).network
    torch.testing.assert_close(network.preprocess([image]), expected)


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


class ResettingAccumulator(nn.Sequential):
    total = 0

    def forward(self, x):
        self.total = self.total + x
        output, self.total = super().forward(self.total), 0
        return output


@pytest.mark.parametrize(
    ("container", "function"),
    [
        (nn.Sequential, lambda x: x.mean((2, 3)).squeeze()),
        (nn.Sequential, lambda x: x.view(len(x), -1)),
        (nn.Sequential, lambda x: x.as_strided((len(x), 9), (x.stride(0), 1))),
        (ResettingAccumulator, torch.relu),
    ],
    ids=["squeeze", "view", "strides", "state"],
)
def test_user_module_matches_a_plain_forward_pass(container, function):
    network = container(nn.Conv2d(3, 2, 3), Function(function))
    model = load_model_spec(network, "1", size=8, mean=[0] * 3, sd=[1] * 3)
    images = np.random.default_rng(0).integers(256, size=(6, 8, 8, 3), dtype=np.uint8)
    expected = network(torch.tensor(images).movedim(-1, 1).contiguous() / 255)
    assert_matches(model.compute_activations(images)["1"], expected)
    assert_matches(model.compute_activations(images[:1])["1"], expected[:1])


def test_modules_after_the_last_layer_do_not_run():
    calls = []
    model = load_model_spec(nn.Sequential(nn.Conv2d(3, 2, 3), Function(calls.append)), "0", size=8)
    calls.clear()
    assert model.compute_activations([IMAGE])["0"].shape == (1, 72)
    assert calls == []


def test_two_names_for_one_module_are_rejected():
    with pytest.raises(InputError, match="the module 0 has two names"):
        load_model_spec(nn.Sequential(nn.ReLU()), {"a": "0", "b": "0"})


class PermanentDropout(nn.Module):
    def forward(self, x):
        return nn.functional.dropout(x)


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (PermanentDropout(), "1 is not deterministic"),
        (nn.BatchNorm2d(2, track_running_stats=False), "1 depends on the other images"),
        (Function(lambda x: -x if torch.rand(()) < 0.15 else x), "1 is not deterministic"),
        (Function(lambda x: x / x.max()), "1 depends on the other images"),
        (Function(lambda x: x / len(x)), "1 depends on the other images"),
        (nn.Threshold(0, torch.nan), "1 is NaN"),
    ],
)
def test_irreproducible_module_is_rejected(module, message):
    torch.manual_seed(0)
    with pytest.raises(InputError, match=message):
        load_model_spec(nn.Sequential(nn.Conv2d(3, 2, 3), module), ["0", "1"], size=32)


def test_centre_crop_does_not_cut_a_wide_text():
    network = nn.Sequential(nn.Identity())
    network.pretrained_cfg = {"input_size": (3, 224, 224), "crop_pct": 0.875}
    model, text = load_model_spec(network, "0"), "ELEFANTTINENA"
    assert np.ptp(model.pictures(text)[0, :, :14]) > 0
    image = model.compute_activations(text)["0"].reshape(3, 224, 224)[0]
    assert (image[:, [0, -1]] == image[0, 0]).all()


def test_workflow_passes_colour_images_at_full_size(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    IMAGE.save("a.png")
    IMAGE.rotate(90, expand=True).save("b.png")
    (tmp_path / "table.csv").write_text("id,text,image\n3,,a.png\n2,talo,\n1,,b.png\n")
    columns = StimulusColumns(id=["id"], text="text", condition="condition", image="image")
    source = StimulusTable(
        path=tmp_path / "table.csv", columns=columns, language="fi", letter_case="upper"
    )
    settings = {"source": source, "canvas": PAPER_CANVAS, "rendering": RenderingConfig(), "seed": 0}
    run_step(ListNetworkImages, settings, {}, {"images": "images.npz"})
    network = NetworkConfig(source="timm/test_resnet", layers=["layer4"])
    settings = {"network": network, "inference": InferenceConfig(seed=0), "device": "cpu"}
    settings["max_features"] = 10**6
    run_step(MeasureKernels, settings, {"images": "images.npz"}, {"kernels": "kernels.npz"})
    model = load_model_spec(network.source, "layer4", pretrained=False)
    features = model.compute_activations([tmp_path / "b.png", "TALO", np.array(IMAGE)])["layer4"]
    features -= features.mean(axis=0)
    assert_matches(np.load("kernels.npz")["kernels"][0], torch.tensor(features @ features.T))


def test_maps_with_trailing_channels_are_pooled_over_space():
    network = nn.Sequential(nn.Conv2d(3, 4, 3), Function(lambda x: x.movedim(1, -1)))
    model = load_model_spec(network, ["0", "1"], size=8, max_features=16)
    layers = model.compute_activations(IMAGE)
    assert layers["0"].shape[1] == 16
    np.testing.assert_allclose(layers["1"], layers["0"], atol=1e-6)
