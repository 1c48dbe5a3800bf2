"""The settings that determine a network's weights, and so its key in the store."""

from dataclasses import replace
from typing import Any

from brainlike.core.schema import Frozen, serialize
from brainlike.networks.settings import ArchitectureConfig
from brainlike.stimuli.settings import Canvas
from brainlike.training.models import ModelConfig
from brainlike.training.settings import Recipe, TextConfig


class TrainingConfig(Frozen):
    seed: int
    canvas: Canvas
    model: ArchitectureConfig
    recipe: Recipe
    precision: str
    code: str | None = None
    """A hash of the factory code, for a custom architecture."""

    @property
    def cache_settings(self) -> dict[str, Any]:
        settings, model = serialize(self, defaults=False), self.model
        used = {key: getattr(model, key)[: model.blocks] for key in ("widths", "convolutions")}
        return settings | {"model": settings["model"] | used}


class PatchTrainingConfig(TrainingConfig):
    spots: int


class WordTrainingConfig(TrainingConfig):
    model: ModelConfig
    text: TextConfig
    mixed_case: bool = False

    @property
    def cache_settings(self) -> dict[str, Any]:
        settings = super().cache_settings
        del settings["model"]["recipe"]
        if not self.model.start:
            settings["model"].pop("vary_start", None)
        included_keys = settings.keys() if self.model.reads else {"seed", "canvas", "model", "code"}
        return {key: value for key, value in settings.items() if key in included_keys}

    @property
    def text_config(self) -> TextConfig:
        """`text`, with the model's overrides of the font sizes and the rotation."""
        overrides = {key: getattr(self.model, key) for key in ("sizes", "rotation")}
        return replace(
            self.text, **{key: value for key, value in overrides.items() if value is not None}
        )

    @property
    def images(self) -> int:
        count = self.recipe.images + self.recipe.images_per_word * self.model.vocabulary
        return count if self.model.reads else 0

    @property
    def label(self) -> str:
        model = self.model
        if not model.reads:
            return "illiterate" if model.pretrained else "untrained"
        balance = f", s = {model.frequency_power:g}" if model.frequency_power else ""
        kind = f", {model.kind}" if model.kind != "vgg" else ""
        return f"{model.vocabulary:,} words{balance}{kind}"
