"""The `Model` protocol and `load_model_spec`, on small networks with random weights."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn

import brainlike
from brainlike.core.errors import InputError
from brainlike.models import Model, TableModel, compute_activations, load_model_spec
from brainlike.networks.base import Architecture
from brainlike.networks.hooks import run_with_hooks
from brainlike.networks.storage import StoredModel, load_or_train, save_model
from brainlike.networks.vgg import VGG

TEXTS = ["talo", "KTLSMRN", "auto"]


def build_module():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 2, 3), nn.ReLU(inplace=True), nn.Flatten(), nn.Linear(72, 5))


@pytest.fixture
def reader_directory(tmp_path):
    torch.manual_seed(0)
    network = VGG(Architecture(24, 96, 1, [4, 8], [1, 1], [16], 2, True, 0.1, 0))
    canvas = {"width": 96, "height": 24, "zoom": 0.5, "background": 105}
    metadata = {"origin": {"settings": {"canvas": canvas}}}
    save_model(StoredModel(network, ["TALO", "AUTO"], metadata), tmp_path / "model.pt")
    return tmp_path


def test_import_does_not_import_torch():
    code = "import sys, brainlike.models; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_module_activations_match_a_direct_forward_pass():
    module = build_module()
    model = load_model_spec(module, mean=[0.5] * 3, sd=[0.25] * 3, size=8)
    activations = compute_activations(model, [np.full((224, 224), 51), "talo"])
    assert list(activations) == ["0", "1", "3"]
    inputs = torch.full((1, 3, 8, 8), (0.2 - 0.5) / 0.25)
    for layer, expected in {"0": module[0](inputs), "3": module(inputs)}.items():
        np.testing.assert_allclose(activations[layer][0], expected.detach().ravel(), atol=1e-5)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("timm/test_resnet", ["act1", "layer1", "layer2", "layer3", "layer4", "fc"]),
        ("torchvision/squeezenet1_1", None),
    ],
)
def test_library_networks_have_default_layers(source, expected):
    model = load_model_spec(source, pretrained=False, size=32, max_features=2000)
    activations = model.compute_activations(TEXTS)
    assert 4 < len(activations) <= 8
    assert expected is None or list(activations) == expected
    assert all(len(values) == 3 and values.shape[1] <= 2000 for values in activations.values())


def test_all_image_types_give_equal_activations(tmp_path):
    array = np.random.default_rng(0).integers(256, size=(300, 500), dtype=np.uint8)
    Image.fromarray(array).save(tmp_path / "image.png")
    stimuli = [array, Image.fromarray(array), tmp_path / "image.png", np.dstack([array] * 3)]
    pixels = load_model_spec("pixels").compute_activations(stimuli)["pixels"]
    assert pixels.shape == (4, 224 * 224)
    assert (pixels == pixels[0]).all()


def test_reader_activations_have_the_norms_of_its_activity(reader_directory):
    reader = brainlike.load(reader_directory)
    assert isinstance(reader, Model)
    activations = compute_activations(reader, TEXTS)
    norms = np.transpose([np.linalg.norm(values, axis=1) for values in activations.values()])
    np.testing.assert_allclose(norms.ravel(), reader.activity(TEXTS)["activity"], rtol=1e-5)
    selected = load_model_spec(reader_directory, "fc1").compute_activations(TEXTS[1])
    assert list(selected) == ["fc1"]
    np.testing.assert_allclose(selected["fc1"][0], activations["fc1"][1], atol=1e-4)
    with pytest.raises(InputError, match="primes and stimuli must have the same length, got 1"):
        reader.decision_time(TEXTS, primes=["a"])


@pytest.mark.parametrize(
    ("origin", "expected_height"),
    [
        ({"settings": {"text": {"sizes": [14, 32]}}}, 18),
        ({"setup": {"text": {"sizes": [12, 20]}, "model": {}}}, 10),
        ({"settings": {"text": {"sizes": [14, 32]}, "model": {"sizes": [44, 54]}}}, 30),
    ],
)
def test_reader_sees_texts_at_a_training_size(origin, expected_height):
    (settings,) = origin.values()
    settings["canvas"] = {"width": 192, "height": 64, "zoom": 1, "background": 105}
    network = VGG(Architecture(64, 192, 1, [2], [1], [2], 1, True, 0, 0))
    reader = brainlike.LoadedModel(StoredModel(network, ["HE"], {"origin": origin}))
    assert (reader.pictures("he")[0] < 50).any(axis=1).sum() == expected_height


def test_font_of_a_text_does_not_depend_on_other_texts():
    model = load_model_spec("pixels")
    alone, mixed = (model.compute_activations(texts) for texts in (["talo"], ["talo", "كتاب"]))
    np.testing.assert_array_equal(alone["pixels"][0], mixed["pixels"][0])


def test_table_model_looks_up_rows_by_text():
    model = TableModel(TEXTS, {"length": [4, 7, 4], "code": np.eye(3)})
    activations = compute_activations(model, pd.Series(["auto", "KTLSMRN"]))
    assert activations["length"].tolist() == [[4], [7]]
    assert activations["code"].tolist() == [[0, 0, 1], [0, 1, 0]]
    with pytest.raises(InputError, match="stimuli: the table has no row for 1 texts"):
        model.compute_activations(["puku"])


@pytest.mark.parametrize(
    ("texts", "features", "message"),
    [
        (TEXTS, np.ones((2, 3)), r"features.*shape \(3, n_features\)"),
        (TEXTS, [1, np.nan, 2], "features.*finite"),
        (["a", "a"], [1, 2], "texts must be distinct"),
    ],
)
def test_invalid_table_is_rejected(texts, features, message):
    with pytest.raises(InputError, match=message):
        TableModel(texts, features)


@pytest.mark.parametrize(
    "stimuli",
    [[], 3, {"a"}, ["a", None], [np.ones(5)], [np.full((9, 9), np.nan)], [np.full((9, 9), 0.5)]],
)
def test_invalid_stimuli_are_rejected(stimuli):
    with pytest.raises(InputError, match=r"^stimuli"):
        load_model_spec("pixels").compute_activations(stimuli)


def test_invalid_model_is_rejected():
    transposed = SimpleNamespace(compute_activations=lambda _: {"a": np.ones((5, 3))})
    for model in ("timm/resnet18", transposed):
        with pytest.raises(InputError, match=r"^model"):
            compute_activations(model, TEXTS)


@pytest.mark.parametrize(
    "arguments",
    [
        {"source": "resnet18"},
        {"source": "osf/final"},
        {"layers": ["9"]},
        {"layers": []},
        {"size": 2.5},
        {"device": "gpu"},
        {"weights": "absent.pt"},
        {"factory": "a.py:b"},
        {"pretrained": False},
    ],
)
def test_invalid_argument_is_named(arguments):
    with pytest.raises(InputError, match=f"^{next(iter(arguments))}"):
        load_model_spec(
            **arguments
            if "source" in arguments
            else {"source": build_module(), "size": 8} | arguments
        )


def test_stop_early_skips_later_layers_and_removes_the_hooks():
    module, outputs = build_module(), {}
    inputs = torch.zeros(1, 3, 20, 20)  # too large for the final linear layer
    run_with_hooks(module, inputs, {"conv": "0"}, outputs.__setitem__, stop_early=True)
    assert outputs["conv"].shape == (1, 2, 18, 18)
    assert not module[0]._forward_hooks


def test_load_or_train_resumes_from_the_last_saved_state(tmp_path):
    def train(state):
        for epoch in range(state["epoch"] if state else 0, epoch_count):
            trained.append(epoch)
            yield {"epoch": epoch + 1}

    trained = []
    for epoch_count in (2, 3, 3):
        assert load_or_train(tmp_path / "state.pt", train) == {"epoch": epoch_count}
    assert trained == [0, 1, 2]
