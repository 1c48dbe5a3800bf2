"""Select and validate the config settings that determine each network's weights."""

from dataclasses import replace
from itertools import pairwise
from math import ceil
from typing import Any

from brainlike.core.files import derive_seed, find_matching_files, hash_json
from brainlike.core.schema import select_fields, serialize
from brainlike.networks.settings import ArchitectureConfig
from brainlike.planning.config import Config
from brainlike.planning.networks import check_factories, hash_factory_code
from brainlike.planning.stamps import hash_contents
from brainlike.stimuli.settings import Canvas
from brainlike.training.configs import PatchTrainingConfig, WordTrainingConfig
from brainlike.training.models import ModelConfig
from brainlike.training.settings import Recipe

MAX_WEIGHT_COUNT = 10**10  # 40 GB in float32, without gradients and optimizer state


def build_training_config(config: Config, model: ModelConfig) -> WordTrainingConfig:
    return select_fields(
        WordTrainingConfig,
        config.training,
        seed=config.seed,
        canvas=config.canvas,
        model=model,
        recipe=_resolve_recipe(config, model),
        mixed_case=config.lexicon.letter_case == "mixed",
        code=hash_factory_code(model, config),
    )


def _resolve_recipe(config: Config, model: ModelConfig) -> Recipe:
    """Reset recipe fields that do not affect `model`, so that they cannot change its cache key."""
    recipe = config.training.recipes[model.recipe]
    min_images = recipe.least_images_if_uneven if model.frequency_power else 0
    return replace(
        recipe,
        images=max(recipe.images, min_images - recipe.images_per_word * model.vocabulary),
        least_images_if_uneven=0,
        grow_dropout=recipe.grow_dropout if model.dropout else 0,
    )


def build_pretraining_config(config: Config, start: int = 0) -> PatchTrainingConfig:
    """Return the pretraining settings for models whose `start` index is `start`."""
    return PatchTrainingConfig(
        seed=derive_seed(config.seed, "start", start) if start else config.seed,
        canvas=config.canvas,
        spots=config.training.pretraining.spots,
        recipe=config.training.recipes[config.training.pretraining.recipe],
        precision=config.training.precision,
        model=select_fields(
            ArchitectureConfig, config.model, batch_norm=True, unit_noise=0, resting=0
        ).to_feedforward(),
        code=hash_factory_code(config.model, config),
    )


def hash_training_inputs(config: Config, model: ModelConfig) -> str:
    """Hash all settings and user files that can change the cache key of `model`."""
    lexicon, stimuli = config.lexicon, config.stimuli
    selection = [stimuli.columns, stimuli.word_conditions, stimuli.per_condition, stimuli.lengths]
    tables = find_matching_files(stimuli.table) if stimuli.table else []
    hashes = [hash_contents([path]) for path in (lexicon.table, *tables, *lexicon.fonts) if path]
    start = [
        config.training.pretraining,
        build_pretraining_config(config, model.start).cache_settings,
    ]
    other = [config.language, lexicon, config.release, stimuli.font, stimuli.capital_height]
    return hash_json(
        serialize(
            [build_training_config(config, model).cache_settings, start, selection, hashes, other]
        )
    )


def get_pretrained_file(config: Config, model: ModelConfig) -> list[str]:
    """Return the file of initial weights, if any. All ImageNet-initialized models share one."""
    source = config.training.pretraining.source
    suffix = f"-{model.start}" if model.start and source == "pictures" else ""
    return [f"{config.results}/pretraining/{source}{suffix}.pt"] if model.pretrained else []


def get_runtime_options(config: Config) -> dict[str, Any]:
    """Return the runtime options of a training, which are not part of its cache key."""
    keys = ("device", "compile", "checkpoint_seconds", "test_images")
    return {key: getattr(config.training, key) for key in keys} | {
        "store": f"{config.results}/store"
    }


def check_training(config: Config, models: dict[str, ModelConfig]) -> list[str]:
    training, pretraining = config.training, config.training.pretraining
    recipe_names = {f"{name}: recipe": model.recipe for name, model in models.items()}
    recipe_names["training.pretraining.recipe"] = pretraining.recipe
    unknown = {recipe: key for key, recipe in reversed(recipe_names.items())}
    errors = [
        f"{key} {recipe!r} is not in training.recipes. Use one of {', '.join(training.recipes)}."
        for recipe, key in unknown.items()
        if recipe not in training.recipes
    ]
    if pretraining.weights and pretraining.source != "imagenet":
        errors.append("training.pretraining.weights: set `source: imagenet` beside it.")
    if pretraining.weights and not pretraining.weights.is_file():
        errors.append(f"training.pretraining.weights: there is no file {pretraining.weights}.")

    errors += [
        f"{name}: the network has at least {count:,} weights; the limit is {MAX_WEIGHT_COUNT:,}. "
        "Lower widths, hidden_width, vocabulary or the canvas size, or raise blocks."
        for name, model in models.items()
        if not model.factory and (count := _count_weights(model, config.canvas)) > MAX_WEIGHT_COUNT
    ][:1]
    errors += check_factories(config, {"model": config.model} | models)
    factory = config.model.factory if pretraining.source == "pictures" else None
    if incompatible := [
        name for name, m in models.items() if m.pretrained and m.factory != factory
    ]:
        errors.append(
            f"{incompatible[0]}: the pretrained network is of another design, so its weights "
            "cannot be transferred. Set `pretrained: false` for this model."
        )

    # At least the first layer must be transferable from the pretrained network.
    shape = (3, 64) if pretraining.source == "imagenet" else _get_input_shape(config.model)
    mismatched = [
        name for name, m in models.items() if m.pretrained and _get_input_shape(m) != shape
    ]
    if mismatched:
        errors.append(
            f"{mismatched[0]}: the pretrained network has channels: {shape[0]} and "
            f"widths that begin with {shape[1]}. Use the same values, or set "
            "`pretrained: false`."
        )
    return errors


def _count_weights(model: ModelConfig, canvas: Canvas) -> int:
    """Return a lower bound on the weights of `model`, without importing torch to build it."""
    widths, stride = model.widths[: model.blocks], model.shrink * 2**model.blocks
    feature_count = widths[-1] * ceil(canvas.width / stride) * ceil(canvas.height / stride)
    dense_sizes = [feature_count, *[model.hidden_width] * model.hidden_layers, model.vocabulary]
    convolution_count = sum(
        9 * width * (input_width + (count - 1) * width)
        for (input_width, width), count in zip(
            pairwise([model.channels, *widths]), model.convolutions, strict=False
        )
    )
    return convolution_count + sum(inputs * outputs for inputs, outputs in pairwise(dense_sizes))


def _get_input_shape(model: ModelConfig) -> tuple[int, int]:
    return model.channels, model.widths[0]
