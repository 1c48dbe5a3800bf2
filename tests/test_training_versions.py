"""Regression values for each training version, and the cache keys of the first release.

If a pinned value changes, stored networks no longer match their settings. Increment that training's
version and pin the new values under it. The legacy keys must never change.
"""

import re
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from PIL import Image

from brainlike.core import legacy_keys
from brainlike.core.files import hash_json
from brainlike.core.schema import select_fields, serialize
from brainlike.core.store import CacheKey, get_cache_path
from brainlike.locations import ROOT
from brainlike.networks.external import ExternalNetwork
from brainlike.networks.settings import NetworkConfig
from brainlike.planning.training import build_pretraining_config, build_training_config
from brainlike.registry import load_config, make_plan
from brainlike.studies.colour import classification, hand_built
from brainlike.studies.colour.settings import FineTuningRecipe, Transformation
from brainlike.studies.story import training as story
from brainlike.studies.story.settings import LanguageModelConfig
from brainlike.studies.trace import sweeps
from brainlike.studies.trace.prepare import read_public_dataset
from brainlike.studies.trace.settings import AutoencoderRecipe
from brainlike.training.builders import build_patch_task, build_word_task, initialize_network
from brainlike.training.loop import Trainer
from brainlike.training.steps import TRAINING_VERSION

CPU = torch.device("cpu")
TOKEN_IDS = torch.arange(600) % 7
PINNED = {
    ("faithful", 1): [1.36751, 1.32179, 1.2408, 3.6177, 1.36624],
    ("fast", 1): [1.38629, 1.16454, 1.43984, 4.76694, 1.66408],
    ("paper", 1): [1.3628, 1.35011, 1.25267, 1.60943, 1.41432],
    ("pictures", 1): [2.07944, 2.32815, 2.30742, 2.37293, 2.39492],
    ("story", 1): [4.49849],
    ("trace", 1): [0.12574, 0.13264, 0.12125, 0.81726],
    ("colour", 1): [0.00446, 0.00341, 0.00614, 0.0035],
}


def get_expected(name, version):
    return pytest.approx(PINNED[name, version], rel=3e-3)


@pytest.mark.parametrize("recipe", ["faithful", "fast", "paper", "pictures"])
def test_reader_and_pretraining_losses(recipe):
    training = {"recipes": {recipe: {"images": 80, "batch": 16}}}
    training["text"] = {"antialias": recipe == "faithful"}
    config = load_config({"scale": "tiny", "model": {"recipe": recipe}, "training": training})
    if recipe == "pictures":
        setup = build_pretraining_config(config)
        images = np.random.default_rng(0).integers(256, size=(3, 64, 64), dtype=np.uint8)
        task = build_patch_task(setup, images, CPU)
    else:
        setup = build_training_config(config, config.model)
        fonts = [Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")]
        task = build_word_task(setup, {"KISSA": 8, "TALO": 2, "YSTÄVÄ": 1, "MAA": 1}, fonts, CPU)
    network = initialize_network(setup, len(task.class_weights), start=None)
    assert Trainer(network, task, torch.float32).advance(5) == get_expected(
        recipe, TRAINING_VERSION
    )


def test_story_network_perplexity(tmp_path):
    recipe = LanguageModelConfig(
        size=6, sequence=8, batch=8, learning_rate=0.02, dropout=0, epochs=2
    )
    model, _ = story.train_language_model("LSTM", TOKEN_IDS, recipe, 0, tmp_path / "kept.pt")
    assert [story.compute_perplexity(model, TOKEN_IDS, 8)] == get_expected(
        "story", story.TRAINING_VERSION
    )


def test_trace_latent_codes():
    digits, _ = read_public_dataset("digits", {}, 4, 0)
    recipe = AutoencoderRecipe(hidden=8, epochs=5, max_steps=10, batch_size=64, learning_rate=0.01)
    sweep = sweeps.TraceSweep(digits, recipe, 0.01, 1.0, 2000, 0)
    fits = [sweeps.FitSpec(method, 2, 0.0, 0) for method in sweeps.METHODS]
    models = {fit: sweep.fit_model(fit, CPU) for fit in fits}
    deviations = [float(models[fit].transform(digits.values).std()) for fit in fits]
    assert deviations == get_expected("trace", sweeps.FITTING_VERSION)


def test_colour_fine_tuning_weight_changes(tmp_path):
    names = [f"{index}.png" for index in range(8)]
    for name, pixels in zip(names, np.random.default_rng(0).random((8, 16, 16, 3)), strict=True):
        Image.fromarray(np.uint8(255 * pixels)).save(tmp_path / name)
    images = pd.DataFrame({"image": names, "split": "train", "condition": list("ab") * 4})

    def build_network():
        torch.manual_seed(0)
        spec = NetworkConfig(
            source="own.py:net", layers=["filters"], size=16, mean=[0.5] * 3, sd=[0.25] * 3
        )
        return ExternalNetwork(hand_built.build(), spec).eval()

    tuned = classification.Classifier(build_network(), tmp_path, images, torch.float32)
    recipe = FineTuningRecipe(steps=5, batch_size=4, learning_rate=0.05)
    tuned.fine_tune(Transformation(brightness=1.5), recipe, 0, tmp_path / "kept.pt")
    changes = classification.compute_weight_changes(build_network(), tuned.network)[
        "change"
    ].tolist()
    assert changes == get_expected("colour", classification.TRAINING_VERSION)


def plan_changelog_config(block, scale):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "CHANGELOG.md").read_text(), re.S)
    return make_plan(yaml.safe_load(blocks[block]) | {"scale": scale})


@pytest.mark.parametrize(
    ("block", "scale", "readers", "pretraining"),
    [
        (0, "laptop", "5d838e8752188d97", "d63713bed3097555"),
        (1, "paper", "43ace1ef75135c2a", "39481df3973f6dc0"),
    ],
)
def test_changelog_config_reproduces_second_release_keys(block, scale, readers, pretraining):
    """The expected keys were computed with the code and the defaults of 21afd60."""
    plan = plan_changelog_config(block, scale)

    def get_key(kind, setup):
        return CacheKey(kind, 1, setup.cache_settings, {}).key

    setups = [build_training_config(plan.config, model) for model in plan.registry.models.values()]
    assert hash_json(sorted(get_key("reader", setup) for setup in setups)) == readers
    assert get_key("pretraining", build_pretraining_config(plan.config)) == pretraining


@pytest.mark.parametrize(
    ("block", "scale", "readers", "pretraining"),
    [
        (2, "laptop", "2626dcdc95302ac0", "643a02e8f5a282d4"),
        (3, "paper", "c19e76dc26d644ff", "072e683a43e68d15"),
    ],
)
def test_changelog_config_reproduces_legacy_keys(block, scale, readers, pretraining):
    """The expected keys were computed with the code of the first release."""
    plan = plan_changelog_config(block, scale)

    def get_legacy_key(kind, setup, **data):
        cache_key = CacheKey(kind, 1, setup.cache_settings, data)
        return legacy_keys.get_legacy_network_keys(cache_key)[0]

    setups = [build_training_config(plan.config, model) for model in plan.registry.models.values()]
    assert (
        hash_json(sorted(get_legacy_key("reader", setup, start="a") for setup in setups)) == readers
    )
    assert (
        get_legacy_key("pretraining", build_pretraining_config(plan.config), pictures="a")
        == pretraining
    )


def test_companion_study_legacy_keys():
    config = load_config({"scale": "tiny"})
    book = {"network": "LSTM", "recipe": serialize(config.story.network, defaults=False), "seed": 0}
    trace = {"recipe": serialize(config.trace.recipe, defaults=False), "seed": 0, "kl_weight": 1.0}
    tuning = select_fields(FineTuningRecipe, load_config({"scale": "paper"}).colour.fine_tuning)
    colour = {"transformation": {}, "recipe": serialize(tuning) | {"seed": 0}, "precision": "auto"}
    colour |= {"input": [16], "network": "vgg16"}
    assert [
        legacy_keys.get_legacy_story_keys(CacheKey("story", 1, book, None), [1, 2])[0],
        legacy_keys.get_legacy_trace_keys(CacheKey("trace", 1, trace, "a"))[0],
        legacy_keys.get_legacy_colour_keys(
            CacheKey("colour", 1, colour, {"network": []}), "a", ["b"]
        )[0],
    ] == ["story-b629a8772da5faa0", "ba7eaa43dea9dbac", "870dc43f12b29038"]


def test_legacy_file_is_found_only_for_version_1(tmp_path):
    def look_up(version):
        cache_key = CacheKey("reader", version, {"seed": 0}, {"start": None})
        return get_cache_path(
            tmp_path, cache_key, legacy_keys.get_legacy_network_keys(cache_key)
        ), cache_key

    path, cache_key = look_up(1)
    assert path.name == cache_key.key
    for name in legacy_keys.get_legacy_network_keys(cache_key)[::-1]:
        (tmp_path / f"{name}.pt").touch()
        assert look_up(1)[0].name == name
        assert look_up(2)[0].name == look_up(2)[1].key
