"""Cache keys of the first release, whose trainings are version 1.

That release hashed all settings, including defaults, with a fingerprint of the code. Each function
reproduces one such hash and must never change.
"""

from typing import Any

from brainlike.core.files import hash_json
from brainlike.core.store import CacheKey

# The fingerprints under Python 3.11 and under later versions.
_FINGERPRINTS = {
    "reader": ("499db22d6d7e07aa", "c5b92e8d602fe262"),
    "pretraining": ("90a6acdef7250885", "3df2ecd60f9c0dfb"),
    "story": ("f74d993c6f5651b7", "e209a01970ee65e8"),
    "trace": ("7cc7cf4bb648cfcc",),
    "colour": ("769f369d2911ed3b", "34476504356a4582"),
}
_RECIPE_DEFAULTS = {
    "images_per_word": 0,
    "weight_decay": 0.0,
    "share_without_norm": 1.0,
    "output_rate": 4.0,
    "output_decay": 0.0,
    "grow_vocabulary": 0.0,
    "grow_variety": 0.0,
    "freeze": [],
}


def _get_fingerprints(cache_key: CacheKey) -> tuple[str, ...]:
    return _FINGERPRINTS[cache_key.kind] if cache_key.version == 1 else ()


def get_legacy_network_keys(cache_key: CacheKey) -> list[str]:
    setup = dict(cache_key.settings)
    if "recipe" in setup:
        setup["recipe"] = _RECIPE_DEFAULTS | setup["recipe"]
    return [
        hash_json({"setup": setup, "code": code} | cache_key.data)
        for code in _get_fingerprints(cache_key)
    ]


def get_legacy_story_keys(cache_key: CacheKey, token_ids: list[int]) -> list[str]:
    name, recipe, seed = (cache_key.settings[key] for key in ("network", "recipe", "seed"))
    return [
        f"story-{hash_json([1, name, token_ids, recipe, seed, code])}"
        for code in _get_fingerprints(cache_key)
    ]


def get_legacy_trace_keys(cache_key: CacheKey) -> list[str]:
    options = dict(cache_key.settings)
    recipe, seed = options.pop("recipe"), options.pop("seed")
    return [
        hash_json([[cache_key.data, recipe, options, seed], code])
        for code in _get_fingerprints(cache_key)
    ]


def get_legacy_colour_keys(
    cache_key: CacheKey, directory_state: Any, images: list[str]
) -> list[str]:
    settings, data = cache_key.settings, cache_key.data
    transformation = {"brightness": 1.0, "contrast": 1.0} | settings["transformation"]
    tuning = [transformation, settings["recipe"], settings["precision"]]
    inputs = [settings["input"], settings["network"], data["network"], images]
    return [
        hash_json([[*tuning, code, directory_state], *inputs])
        for code in _get_fingerprints(cache_key)
    ]
