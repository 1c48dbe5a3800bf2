"""The config schema, its defaults at each scale, and checks of the user's YAML file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml

from brainlike.core.downloads.settings import DatasetManifest
from brainlike.core.paths import expand_path
from brainlike.core.schema import Constraint, Frozen, Labels, Name, PositiveInt
from brainlike.figures.settings import FigureConfig
from brainlike.fits.settings import Statistics
from brainlike.locations import ROOT
from brainlike.networks.settings import ActivityConfig, NetworkEntry
from brainlike.predictors.settings import PredictorEntry
from brainlike.recordings.settings import RecordingsConfig
from brainlike.release.settings import ReleaseConfig
from brainlike.stimuli.settings import (
    Canvas,
    LexiconConfig,
    ProbesConfig,
    RenderingConfig,
    StimuliConfig,
)
from brainlike.training.models import ModelConfig, SweepConfig
from brainlike.training.settings import TrainingOptions

Scale = Literal["tiny", "laptop", "paper"]
_CAPITAL_HEIGHT_RATIO = 0.65  # as a fraction of the font size
_MIN_CAPITAL_PIXELS = 8  # the smallest capital height at the first layer that readers learn


class JobResources(Frozen):
    memory_gb: PositiveInt
    """Memory for one job, in gigabytes."""
    minutes: PositiveInt
    """Time limit for one job."""


class Resources(Frozen):
    training: JobResources
    """For one training. Each retry gets the same resources and resumes from the checkpoint."""
    measuring: JobResources
    """For extracting one network's activations. Attempt n gets n times these resources."""
    recordings: JobResources
    """For a step on epochs or source estimates. Attempt n gets n times these resources."""


class Config(Frozen):
    """The reading study's settings. Each other study adds a section under its name."""

    scale: Scale
    """`tiny` for tests, `laptop` for small networks that read, `paper` for the paper's own."""
    seed: Annotated[int, Constraint(ge=0, lt=2**32)]
    """Seeds the stimuli, vocabularies, training, unit noise and simulated recordings."""
    language: str
    """The language's code, such as `fi` or `de`."""
    data_dir: Path
    """The download directory. Existing files are used without network access."""
    datasets: dict[Name, DatasetManifest]
    """The download manifest. The defaults are in `config/datasets/`."""
    release: ReleaseConfig
    canvas: Canvas
    lexicon: LexiconConfig
    stimuli: StimuliConfig
    probes: ProbesConfig
    model: ModelConfig
    models: dict[Name, dict[str, Any] | None]
    """The rows of Figure 3, each with the keys of `model` that differ. `null` drops a row.

    `final: null` drops every reader. That is the default if you give recordings and `predictors`
    or `networks`, but none of `only`, `model`, `models` and `sweeps`.
    """
    sweeps: dict[Name, SweepConfig | None]
    """Named series of models. `null` drops a sweep."""
    networks: dict[Name, NetworkEntry | None]
    """External pretrained networks, which are included in every comparison."""
    predictors: dict[Name, PredictorEntry | None]
    """Columns, tables, features and language models, which are included in every comparison."""
    covariates: Labels
    """Columns of the stimuli, or `length`, `frequency` or `pixel contrast`, to control for."""
    only: Labels | None
    """Train only these models and sweeps, and `final`: `only: final`. `null` is all."""
    training: TrainingOptions
    activity: ActivityConfig
    recordings: RecordingsConfig
    statistics: Statistics
    figures: FigureConfig
    resources: Resources

    @property
    def results(self) -> str:
        return f"results/{self.scale}"


def load_defaults(scale: str) -> dict[str, Any]:
    """Merge each file's `load_defaults` (the laptop scale) with its overrides for `scale`."""
    values: dict[str, Any] = {"scale": scale, "datasets": {}}
    for manifest in _read_config_directory("datasets"):
        values["datasets"] |= manifest
    for scales in _read_config_directory("defaults"):
        values = merge_config(values, merge_config(scales["defaults"], scales.get(scale, {})))
    return values


def _read_config_directory(name: str) -> list[dict[str, Any]]:
    paths = sorted((ROOT / "config" / name).glob("*.yaml"))
    return [yaml.load(path.read_bytes(), yaml.CSafeLoader) for path in paths]


def merge_config(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Merge mappings recursively. Any other value, including a list, is replaced."""
    result = dict(base)
    for key, value in overrides.items():
        both_mappings = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merge_config(base[key], value) if both_mappings else value
    return result


def expand_paths(value: Any) -> Any:
    """Expand `~` and environment variables in every path of `value`."""
    if isinstance(value, dict):
        return {key: expand_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(expand_paths, value))
    return expand_path(value) if isinstance(value, str) else value


def scale_training_text(config: Config) -> Config:
    """Rescale the training font sizes if the stimuli's size is outside their range."""
    text, height = config.training.text, config.stimuli.capital_height
    if _CAPITAL_HEIGHT_RATIO * text.sizes[0] <= height <= _CAPITAL_HEIGHT_RATIO * text.sizes[1]:
        return config
    smallest, largest = (size * height / RenderingConfig().capital_height for size in text.sizes)
    text = replace(text, sizes=(smallest, largest))
    return replace(config, training=replace(config.training, text=text))


def limit_downsampling(config: Config) -> Config:
    """Set `model.shrink` to 1 if it would make the capitals too small to learn."""
    height = config.stimuli.capital_height * config.canvas.zoom / config.model.shrink
    if height >= _MIN_CAPITAL_PIXELS:
        return config
    return replace(config, model=replace(config.model, shrink=1))


_DECIMAL_COMMAS = re.compile(r"\[ *(-?\d+(,\d+)?, +)+-?\d+(,\d+)? *\]|.*\d,0\d.*")


def check_config_file(path: Path) -> list[str]:
    """Report duplicate keys and decimal commas, which YAML accepts silently."""
    text = path.read_text("utf-8-sig")
    root = yaml.compose(text, yaml.SafeLoader)
    return [
        f"{path}, line {node.start_mark.line + 1}: {message}"
        for node, message in _iter_yaml_errors(root, text)
    ]


def _iter_yaml_errors(node: yaml.Node | None, text: str) -> Iterator[tuple[yaml.Node, str]]:
    if isinstance(node, yaml.MappingNode):
        lines: dict[str, int] = {}
        for key, value in node.value:
            if (name := str(key.value)) in lines and name != "<<":
                yield key, f"`{name}` is also on line {lines[name]}. Merge the duplicates."
            lines[name] = key.start_mark.line + 1
            yield from _iter_yaml_errors(value, text)
    elif isinstance(node, yaml.SequenceNode):
        source = text[node.start_mark.index : node.end_mark.index]
        numbers = re.fullmatch(r"\[[-\d, ]*\]", source)
        if numbers and re.search(r"\d,\d", source) and _DECIMAL_COMMAS.fullmatch(source):
            yield (
                node,
                (
                    f"{source} would be read as {len(node.value)} numbers. Write decimals with a "
                    "point and no thousands separator, and put a space after each comma."
                ),
            )
        for item in node.value:
            yield from _iter_yaml_errors(item, text)
