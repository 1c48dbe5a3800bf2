"""A stored training is found by its settings, its data and its version, and by nothing else."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from brainlike.core.errors import InputError
from brainlike.core.files import open_atomic
from brainlike.core.store import CacheKey
from brainlike.networks.storage import StoredModel, load_model
from brainlike.planning.training import build_training_config
from brainlike.registry import load_config
from brainlike.training.steps import copy_or_train_model


@pytest.fixture
def fetch(make_trainer, tmp_path):
    """Returns whether it had to train."""

    def fetch_model(version=1, settings=0.1, data="abc"):
        trained = []

        def train(checkpoint):
            trained.append(checkpoint)
            return StoredModel(make_trainer(1).network, [], {})

        origin = CacheKey("reader", version, {"unit_noise": settings}, {"vocabulary": data})
        copy_or_train_model(tmp_path / "store", origin, train, tmp_path / "model.pt")
        return bool(trained)

    return fetch_model


@pytest.mark.parametrize("change", [{"version": 2}, {"settings": 0.2}, {"data": "abd"}])
def test_each_cache_key_is_trained_once(fetch, change):
    assert [fetch(), fetch(**change), fetch(), fetch(**change)] == [True, True, False, False]


def test_only_checkpoints_and_partial_writes_are_removed(fetch, tmp_path):
    fetch()
    (model_path,) = (tmp_path / "store").iterdir()
    user_suffixes = [".pt.bak", ".old.pt", ".pt.notes.partial"]
    for suffix in [*user_suffixes, ".checkpoint.pt", ".checkpoint.pt.12.partial", ".pt.7.partial"]:
        model_path.with_suffix(suffix).touch()
    assert not fetch()
    expected = {model_path.with_suffix(suffix) for suffix in [".pt", *user_suffixes]}
    assert set(model_path.parent.iterdir()) == expected


def test_concurrent_write_of_the_same_model_is_kept(fetch, tmp_path):
    fetch()
    (model_path,) = (tmp_path / "store").iterdir()
    with open_atomic(model_path) as file:
        assert not fetch()
        file.write(b"second writer")
    assert model_path.read_bytes() == b"second writer"


@pytest.mark.parametrize("damage", ["a flipped bit", "cut short"])
def test_corrupt_model_is_rejected_renamed_and_retrained(fetch, tmp_path, damage):
    fetch()
    (model_path,) = (tmp_path / "store").iterdir()
    content = bytearray(model_path.read_bytes())
    weights = load_model(model_path, torch.device("cpu")).network.output.weight.detach().numpy()
    offset = content.index(np.ascontiguousarray(weights).tobytes())
    content[offset] ^= 1
    model_path.write_bytes(content[:offset] if damage == "cut short" else content)

    with pytest.raises(InputError, match=model_path.name):
        load_model(model_path, torch.device("cpu"))
    assert [fetch(), fetch()] == [True, False]
    assert model_path.with_name(f"damaged-{model_path.name}").exists()


def test_a_new_setting_at_its_default_changes_no_key():
    config = load_config({"model": {"recipe": "faithful"}})
    recipe = config.training.recipes["faithful"]

    class ExtendedRecipe(type(recipe)):
        smoothing: float = 0.0

    def get_cache_settings(recipe):
        training = replace(config.training, recipes={"faithful": recipe})
        changed = replace(config, training=training)
        return build_training_config(changed, config.model).cache_settings

    assert get_cache_settings(ExtendedRecipe(**vars(recipe))) == get_cache_settings(recipe)
    assert get_cache_settings(ExtendedRecipe(**vars(recipe), smoothing=0.1)) != get_cache_settings(
        recipe
    )


def test_only_a_small_uneven_vocabulary_gets_more_images_and_another_key():
    with_minimum = load_config({})
    without_minimum = load_config(
        {"training": {"recipes": {"faithful": {"least_images_if_uneven": 0}}}}
    )
    cases = {(1000, 0.2): 160_000, (1000, 0.0): 95_000, (10_000, 0.2): 374_000}
    for (words, power), images in cases.items():
        model = replace(
            with_minimum.model, recipe="faithful", vocabulary=words, frequency_power=power
        )
        assert build_training_config(with_minimum, model).images == images
        first, second = (
            build_training_config(config, model).cache_settings
            for config in (with_minimum, without_minimum)
        )
        assert (first == second) == (images != 160_000)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, 2),
        ({"canvas": {"zoom": 0.5}}, 1),
        ({"stimuli": {"capital_height": 12}}, 1),
        ({"stimuli": {"capital_height": 12}, "model": {"shrink": 2}}, 2),
    ],
)
def test_default_downsampling_keeps_small_text_legible(config, expected):
    assert load_config(config).model.shrink == expected
