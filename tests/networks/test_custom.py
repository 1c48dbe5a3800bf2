import re
from pathlib import Path

import pytest
import torch

import brainlike
from brainlike.core.errors import InputError
from brainlike.locations import ROOT
from brainlike.networks.storage import StoredModel, save_model
from brainlike.planning.training import build_training_config
from brainlike.registry import make_plan
from brainlike.training.builders import initialize_network
from helpers import get_config_errors

(EXAMPLE,) = re.findall(
    r"```python\n(from torch.*?)```", (ROOT / "docs/readers.md").read_text(), re.S
)
CUSTOM_MODEL = {"kind": "own", "factory": "net.py:build", "pretrained": False}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BRAINLIKE_FACTORIES", "[]")
    Path("net.py").write_text(EXAMPLE)


def make_config(**changes):
    plan = make_plan({"scale": "tiny", "models": {"mine": CUSTOM_MODEL | changes}})
    return build_training_config(plan.config, plan.registry.models["mine"])


def test_custom_layers_receive_noise_and_are_recorded():
    network, outputs = initialize_network(make_config(), 5, None).eval(), {}
    logits = network(torch.zeros(3, 24, 96), lambda x, _: x.fill_(7), outputs.__setitem__)
    assert list(outputs) == ["letters", "word", "output"]
    assert logits.shape == (3, 5)
    assert (outputs["word"] == 7).all()


def test_loading_executes_no_code_without_factory_argument(monkeypatch):
    network = initialize_network(make_config(), 2, None)
    save_model(StoredModel(network, ["A", "B"], {}), Path("model.pt"))
    monkeypatch.setenv("BRAINLIKE_FACTORIES", "[]")
    Path("net.py").rename("moved.py")
    Path("net.py").write_text("open('ran', 'w')")
    with pytest.raises(InputError, match="opening a file runs no code"):
        brainlike.load("model.pt")
    reloaded = brainlike.load("model.pt", factory="moved.py:build").stored.network
    torch.testing.assert_close(reloaded.state_dict(), network.state_dict())
    assert not Path("ran").exists()


def test_cache_key_depends_on_code_and_imports_but_not_comments():
    Path("part.py").write_text("SIZE = 1\n")
    Path("net.py").write_text(f"import part\n{EXAMPLE}")
    first = make_config().cache_settings
    Path("part.py").write_text("# why\nSIZE = 1\n")
    assert make_config().cache_settings == first
    Path("part.py").write_text("SIZE = 22\n")
    assert make_config().cache_settings != first


def test_rewording_a_field_docstring_keeps_the_cache_key():
    keys = set()
    for docstring in ('"""The width."""', '"""The number of channels."""', ""):
        Path("net.py").write_text(f"{EXAMPLE}\nclass Options:\n    width = 4\n    {docstring}\n")
        keys.add(make_config().code)
    assert len(keys) == 1


def test_float32_features_are_cast_under_autocast():
    network = initialize_network(make_config(), 5, None)
    network.body.register_forward_hook(lambda _, __, output: output.float())
    with torch.autocast("cpu", torch.bfloat16):
        features = network.extract_features(torch.zeros(3, 24, 96), lambda x, _: x)
    assert features.dtype == torch.bfloat16


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"factory": "net.py:biuld"}, "net.py defines no biuld"),
        ({"layers": ["leters"]}, "Did you mean letters"),
        ({"pretrained": True}, "Set `pretrained: false`"),
        ({"kind": "vgg"}, "`kind: own` and `factory` go together"),
    ],
)
def test_invalid_config_is_reported_before_any_job(changes, message):
    assert message in "".join(
        get_config_errors({"scale": "tiny", "models": {"mine": CUSTOM_MODEL | changes}})
    )
