"""Configuration of a trainable model, and of sweeps over its settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from brainlike.core.schema import Constraint, Frozen, Name, PositiveFloat
from brainlike.networks.settings import ArchitectureConfig


class ModelConfig(ArchitectureConfig):
    reads: bool
    """Train on words. If false, the network keeps its initial weights."""
    pretrained: bool
    """Start from the pretrained network, rather than from random weights."""
    vocabulary: Annotated[int, Constraint(ge=2, le=100_000)]
    """Vocabulary size, including the experiment's words."""
    vocabulary_choice: Literal["sample", "frequent"]
    """Fill the vocabulary with a seeded sample of the lexicon, or with its most frequent words."""
    frequency_power: Annotated[float, Constraint(ge=0, le=1)]
    """A word's sampling probability is proportional to its frequency to this power."""
    pixel_noise: Annotated[float, Constraint(ge=0, le=255)]
    """Largest SD, in grey levels, of the pixel noise behind training words. 0 is plain grey."""
    recipe: Name
    """The entry of `training.recipes` to train with."""
    shuffle: Annotated[int, Constraint(ge=0)]
    """The training seed. It changes the images and their order, but not the vocabulary."""
    vary_start: bool = False
    """Give each `shuffle` its own initial weights, and so its own pretraining."""
    mixed_case: bool = False
    """Train on each word in upper, lower and title case, whatever the stimuli's case."""
    sizes: tuple[PositiveFloat, PositiveFloat] | None = None
    """This model's range of font sizes, overriding `training.text.sizes`."""
    rotation: Annotated[float, Constraint(ge=0, le=45)] | None = None
    """This model's largest rotation, overriding `training.text.rotation`."""
    shift: Annotated[float, Constraint(ge=0, le=500)] = 0
    """Largest horizontal offset of a training word from the centre, in the paper's pixels."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sizes and self.sizes[0] > self.sizes[1]:
            raise ValueError(f"sizes is {list(self.sizes)}; put the smaller one first")

    @property
    def start(self) -> int:
        """The seed of the initial weights."""
        return self.shuffle if self.vary_start else 0


class SweepConfig(Frozen):
    base: Name = "final"
    """The entry of `models` that is varied."""
    vary: Annotated[
        dict[str, Annotated[list[Any], Constraint(min_length=1)]], Constraint(min_length=1)
    ]
    """Keys of `model`, each with a list of values. Every combination is one model."""


@dataclass(frozen=True)
class SweepMember:
    """A model of a sweep, with the values of the varied settings."""

    model: str
    varied: dict[str, Any]


def get_seed_group(model: str, sweeps: Mapping[str, Sequence[SweepMember]]) -> list[str]:
    """Return `model`, followed by the models that differ from it only in their seed."""
    group = [model]
    for rows in sweeps.values():
        seeded = [(r.model, r.varied | {"shuffle": 0}) for r in rows if "shuffle" in r.varied]
        reference_settings = [varied for name, varied in seeded if name == model]
        group += [name for name, varied in seeded if varied in reference_settings]
    return list(dict.fromkeys(group))


@dataclass(frozen=True)
class LabelledModel:
    """A model's name and its label in a figure."""

    model: str
    label: str
