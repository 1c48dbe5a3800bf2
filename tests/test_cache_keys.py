"""The cache keys that each training step computes. If one changes, existing stores retrain.

Every hashed setting is written out here, so the keys do not depend on the config's defaults.
"""

from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from brainlike.core.store import CacheKey
from brainlike.planning.training import build_pretraining_config, build_training_config
from brainlike.registry import load_config
from brainlike.studies.colour.fine_tuning import FineTuneColour
from brainlike.studies.story.settings import LanguageModelConfig
from brainlike.studies.story.training import get_checkpoint_path
from brainlike.studies.trace.fit import FitTraceMethods
from brainlike.training.steps import PretrainNetwork, TrainModel
from helpers import run_step

CONFIG = """
scale: tiny
seed: 0
canvas: {width: 96, height: 24, zoom: 0.5, background: 105, ink: 0}
model: {kind: vgg, channels: 1, blocks: 5, widths: [4, 8, 16, 16, 32, 32],
  convolutions: [1, 1, 2, 2, 2, 2], hidden_layers: 2, hidden_width: 64, dropout: 0.5,
  batch_norm: true, unit_noise: 0.1, shrink: 1, resting: 0, steps: 4, feedforward: 0.4,
  feedback: 0.1, correction: 0.1, factory: null, layers: [], reads: true, pretrained: true,
  vocabulary: 3, vocabulary_choice: sample, frequency_power: 0.2, pixel_noise: 20, recipe: pinned,
  shuffle: 0, vary_start: true, mixed_case: false, sizes: null, rotation: null, shift: 0}
training:
  precision: auto
  text: {sizes: [26, 36], rotation: 5, antialias: false}
  pretraining: {source: pictures, spots: 10, recipe: pinned_pretraining}
  recipes:
    pinned: {method: fast, images: 1600, batch: 64, rate: 0.06, share_without_norm: 0.3,
      weight_decay: 0.12, momentum: 0.83, output_rate: 3.3, output_decay: 0.23,
      grow_vocabulary: 0.14, grow_variety: 0.05, grow_dropout: 0.75, freeze: [0.3, 0.7, 0.85]}
    pinned_sgd: {method: sgd, images: 64, images_per_word: 31, least_images_if_uneven: 1600,
      batch: 128, rate: 0.03, output_boost: 4, momentum: 0.9, nesterov: true, cool_down: 0.6}
    pinned_pretraining: {method: fast, images: 256, batch: 64, rate: 0.02, momentum: 0.85}
"""
CUSTOM_MODEL = '''"""A module docstring, which is not hashed."""
from torch import nn

class Options:
    width: int = 4
    """A field docstring, which is hashed."""

def build(outputs=2, *arguments, **options):
    name = f"{'hidden'}{Options.width}"  # a comment
    layers = nn.Conv2d(3, Options.width, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(Options.width, outputs))
'''
RUNTIME = {"name": "a", "device": "cpu", "compile": False, "store": "store"}
RUNTIME |= {"checkpoint_seconds": 1, "test_images": 1}


class KeyComputed(Exception):
    """Stops a step at its cache lookup, before it trains."""


@pytest.fixture
def compute_key(tmp_path, monkeypatch):
    """Return a function that calls a function and returns the first cache key that it computes."""

    get_key = CacheKey.key.fget

    def raise_key(cache_key):
        raise KeyComputed(get_key(cache_key))

    def compute(function, *arguments):
        with pytest.raises(KeyComputed) as raised:
            function(*arguments)
        return str(raised.value)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(CacheKey, "key", property(raise_key))
    return compute


def load_pinned_config(**model):
    values = yaml.safe_load(CONFIG)
    return load_config(values | {"model": values["model"] | model})


def write_files(contents):
    for name, text in contents.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "768b09c2e78c32d5"),
        ({"reads": False}, "49d64192eb86b2b8"),
        (
            {"recipe": "pinned_sgd", "shuffle": 1, "sizes": [20, 30], "resting": 2},
            "9641865672affbc8",
        ),
        ({"kind": "recurrent", "steps": 3, "shrink": 2, "mixed_case": True}, "19beeba55c14597b"),
        ({"kind": "own", "factory": "custom.py:build", "layers": ["0"]}, "22823364816b275c"),
    ],
)
def test_reader_key(compute_key, changes, expected):
    lexicon = "word\tfrequency\nTALO\t3\nKISSA\t2\nMAA\t1\n"
    write_files({"lexicon.tsv": lexicon, "words.txt": "TALO\n", "fonts/a.ttf": "a font"})
    write_files({"custom.py": CUSTOM_MODEL})
    config = load_pinned_config(**changes)
    settings = RUNTIME | {"setup": build_training_config(config, config.model)}
    inputs = {"lexicon": "lexicon.tsv", "words": "words.txt", "fonts": "fonts"}
    assert compute_key(run_step, TrainModel, settings, inputs, {"model": "model.pt"}) == expected


@pytest.mark.parametrize(("start", "expected"), [(0, "0603d5b6cf9c9ef7"), (1, "1c924f51145af352")])
def test_pretraining_key(compute_key, start, expected):
    write_files({"images.npy": "images"})
    settings = RUNTIME | {"setup": build_pretraining_config(load_pinned_config(), start)}
    files = {"pictures": "images.npy"}, {"model": "model.pt"}
    assert compute_key(run_step, PretrainNetwork, settings, *files) == expected


def test_story_key(compute_key):
    recipe = LanguageModelConfig(
        size=6, sequence=8, batch=8, learning_rate=0.02, dropout=0, epochs=2
    )
    assert (
        compute_key(get_checkpoint_path, Path("store"), "LSTM", np.arange(9), recipe, 0)
        == "55ab6b57e0c6946d"
    )


@pytest.mark.parametrize(
    ("readout_samples", "expected"), [(200, "915d5e9bf98c4514"), (10, "b3a91997316708a8")]
)
def test_trace_key(compute_key, readout_samples, expected):
    index = np.arange(40)
    arrays = {"values": np.eye(40, 4, dtype="f4"), "labels": index % 2, "folds": index // 20}
    np.savez("a.npz", **arrays, classes=["a", "b"], layout=[[0, 1], [2, 3]], shown=[0, 1])
    recipe = {"hidden": 8, "epochs": 5, "max_steps": 9, "batch_size": 8, "learning_rate": 0.01}
    design = {"bottlenecks": [2], "truncations": [0.5], "truncation_bottleneck": 2}
    design |= {"resamplings": 2, "classifier_weight": 0.01, "kl_weight": 1.0}
    design |= {"readout_samples": readout_samples, "recipe": recipe}
    settings = RUNTIME | {"design": design, "seed": 0}
    assert compute_key(run_step, FitTraceMethods, settings, {"samples": "a.npz"}, {}) == expected


def test_colour_key(compute_key):
    rows = "".join(f"{n}.bmp\ttrain\t{'ab'[n % 2]}\n" for n in range(4))
    write_files({"custom.py": CUSTOM_MODEL, "images.tsv": f"image\tsplit\tcondition\n{rows}"})
    for n in range(4):
        Image.new("RGB", (16, 16), (n, 0, 0)).save(f"{n}.bmp")
    network = {"source": "custom.py:build", "layers": ["0"], "size": 16}
    settings = RUNTIME | {
        "network": network | {"mean": [0.5] * 3, "sd": [0.25] * 3},
        "conditions": {"brighter": {"brightness": 1.5}},
        "recipe": {"steps": 1, "batch_size": 4, "learning_rate": 0.05},
        "search": {"side": None, "top": 2, "units": None},
        "precision": "auto",
        "seed": 0,
        "early_layers": 1,
        "pictures": None,
    }
    inputs = {"images": "images.tsv", "source": ".", "code": "custom.py"}
    assert compute_key(run_step, FineTuneColour, settings, inputs, {}) == "7f174ca6f1dc8082"
