"""Expand `models` and `sweeps` into distinct models, deduplicated by their settings."""

from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any

from brainlike.core.errors import InputError, collect_errors
from brainlike.core.validation import apply_overrides
from brainlike.networks.settings import NetworkConfig
from brainlike.planning.config import Config
from brainlike.predictors.settings import Predictor
from brainlike.training.models import ModelConfig, SweepMember

MAX_MODELS = 500
# These settings have no effect on a network that is not trained on words.
_READER_FIELDS = {"vocabulary_choice", "frequency_power", "pixel_noise", "recipe", "dropout"}
_READER_FIELDS |= {"mixed_case", "sizes", "rotation", "shift", "resting"}


@dataclass
class ModelRegistry:
    reference: ModelConfig
    """The settings of `final`, or of the config's `model` in a study without a reader."""
    models: dict[str, ModelConfig] = field(default_factory=dict)
    """Every distinct model, by the name of its directory in `models/`."""
    named: dict[str, SweepMember] = field(default_factory=dict)
    """The entries of the config's `models`, in order: the rows of Figure 3."""
    sweeps: dict[str, list[SweepMember]] = field(default_factory=dict)
    external: dict[str, NetworkConfig] = field(default_factory=dict)
    """External pretrained networks."""
    predictors: dict[str, Predictor] = field(default_factory=dict)
    backbones: dict[str, str] = field(default_factory=dict)
    """The feedforward backbone of each predictive model, which is trained only once."""
    _name_by_key: dict[str, str] = field(default_factory=dict)

    @property
    def has_reader(self) -> bool:
        return "final" in self.models

    @property
    def untrained(self) -> list[str]:
        """The names of all models that are compared but not trained by the workflow."""
        return [*self.external, *self.predictors]

    def drop_too_small(self, word_count: int) -> dict[str, str]:
        """Remove models with a vocabulary below `word_count`. Return the reasons by model name."""
        dropped = {
            name: f"Its {model.vocabulary:,} words cannot hold the experiment's {word_count:,}."
            for name, model in self.models.items()
            if model.reads and model.vocabulary < word_count
        }
        if "final" in dropped:
            raise InputError(
                f"model.vocabulary: too small for `final`. {dropped['final']} Raise it."
            )
        self.models = {name: model for name, model in self.models.items() if name not in dropped}
        self.named = {name: row for name, row in self.named.items() if row.model not in dropped}
        for rows in self.sweeps.values():
            rows[:] = [row for row in rows if row.model not in dropped]
        return dropped

    def add(self, name: str, model: ModelConfig) -> str:
        """Register `model` as `name`, unless an equal model exists. Return its registered name."""
        key = repr([v for k, v in vars(model).items() if model.reads or k not in _READER_FIELDS])
        if key not in self._name_by_key:
            if name in self.models:
                raise InputError(
                    f"models.{name}: a sweep generates a model with this name. Rename it."
                )
            self.models[name], self._name_by_key[key] = model, name
        return self._name_by_key[key]


def build_model_registry(config: Config) -> ModelRegistry:
    if config.models.get("final") is None:
        _require_no_readers(config)
    config = _apply_only_filter(config)
    named = {name: changes for name, changes in config.models.items() if changes is not None}
    sizes = {
        name: prod(map(len, sweep.vary.values())) for name, sweep in config.sweeps.items() if sweep
    }
    if (count := len(named) + sum(sizes.values())) > MAX_MODELS:
        key = f"sweeps.{max(sizes, key=sizes.__getitem__)}" if sizes else "models"
        raise InputError(
            f"{key}: the study has {count:,} models; the limit is {MAX_MODELS}. Vary fewer values."
        )
    registry = ModelRegistry(config.model)
    errors: list[str] = []

    def add_row(
        name: str, changes: dict[str, Any], varied: dict[str, Any], key: str
    ) -> SweepMember:
        with collect_errors(errors):
            name = registry.add(name, apply_overrides(config.model, changes, key))
        return SweepMember(name, varied)

    # Register `final` first, so that it keeps its name if another model equals it.
    if "final" in named:
        add_row("final", named["final"], {}, "models.final")
        registry.reference = registry.models.get("final", config.model)
    for name, changes in named.items():
        registry.named[name] = add_row(name, changes, changes, f"models.{name}")
    for name, sweep in config.sweeps.items():
        if sweep is None:
            continue
        if sweep.base not in named:
            errors.append(
                f"sweeps.{name}.base: {sweep.base!r} is not in models. Use one of "
                f"{', '.join(named)}, or drop the sweep with `{name}: null`."
            )
            continue
        registry.sweeps[name] = [
            add_row(
                _format_model_name(sweep.base, varied),
                named[sweep.base] | varied,
                varied,
                f"sweeps.{name}.vary",
            )
            for values in product(*sweep.vary.values())
            for varied in [dict(zip(sweep.vary, values, strict=True))]
        ]
    for name, model in list(registry.models.items()):
        if model.kind == "predictive" and model.reads:
            registry.backbones[name] = registry.add(f"{name}-feedforward", model.to_feedforward())
    registry.external = {name: network for name, network in config.networks.items() if network}
    duplicates = registry.external.keys() & (registry.models.keys() | named.keys())
    errors += [f"networks.{name}: a model has this name. Rename it." for name in sorted(duplicates)]
    baselines = {"length", "frequency"} & {*registry.models, *config.networks, *config.predictors}
    errors += [f"{name}: a baseline has this name. Rename the model." for name in baselines]
    registry.predictors = {
        name: predictor for name, predictor in config.predictors.items() if predictor
    }
    duplicates = registry.predictors.keys() & {*registry.models, *named, *registry.external}
    errors += [
        f"predictors.{name}: a model has this name. Rename it." for name in sorted(duplicates)
    ]
    if errors:
        raise InputError(*dict.fromkeys(errors))
    return registry


def _require_no_readers(config: Config) -> None:
    keys = [f"models.{name}" for name, changes in config.models.items() if changes is not None]
    keys += [f"sweeps.{name}" for name, sweep in config.sweeps.items() if sweep]
    if keys := keys + ["only"] * bool(config.only):
        raise InputError(
            f"{keys[0]}: it requests a reader, but `models.final: null` disables all readers. "
            "Remove one of the two."
        )


def _apply_only_filter(config: Config) -> Config:
    if config.only is None:
        return config
    available = [
        name for name, value in (config.models | config.sweeps).items() if value is not None
    ]
    if unknown := sorted(set(config.only) - set(available)):
        raise InputError(f"only: there is no {unknown[0]!r}. Use any of {', '.join(available)}.")
    sweeps = {name: sweep for name, sweep in config.sweeps.items() if name in config.only}
    required = {"final", *config.only, *(sweep.base for sweep in sweeps.values() if sweep)}
    return replace(
        config, models={n: m for n, m in config.models.items() if n in required}, sweeps=sweeps
    )


def _format_model_name(base: str, varied: dict[str, Any]) -> str:
    def format_value(value: Any) -> str:
        return "x".join(map(str, value)) if isinstance(value, list) else str(value).lower()

    return "-".join([base, *(f"{key}_{format_value(value)}" for key, value in varied.items())])
