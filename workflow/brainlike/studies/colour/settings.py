"""Settings of `snakemake colour`."""

from pathlib import Path
from typing import Annotated, Literal

from brainlike.core.schema import Constraint, Frozen, Name, PositiveFloat, PositiveInt
from brainlike.networks.settings import NetworkEntry
from brainlike.studies.colour.layout import CONTROL, PRETRAINED, UNCHANGED


class Transformation(Frozen):
    brightness: PositiveFloat = 1
    """Factor applied to every pixel."""
    contrast: PositiveFloat = 1
    """Factor then applied to every pixel's difference from the image's mean luminance."""


class FineTuningRecipe(Frozen):
    steps: PositiveInt
    """Number of SGD steps with momentum, on all weights."""
    batch_size: PositiveInt
    """Number of images per step."""
    learning_rate: PositiveFloat
    """Initial learning rate. It decays linearly to zero."""


class FineTuningConfig(FineTuningRecipe):
    conditions: dict[Name, Transformation | None]
    """One fine-tuning each, plus a control on unchanged images. `null` removes a condition."""


class PatchSearchConfig(Frozen):
    side: Annotated[int, Constraint(ge=8, le=2048)] | None
    """Image side in pixels for the patch search. `null` uses the network's input size."""
    top: Annotated[int, Constraint(ge=2, le=1000)]
    """Number of patches per unit: the N of the index."""
    units: PositiveInt | None
    """Maximum number of units per layer, sampled at random. `null` uses all."""


class SelectivityThresholds(Frozen):
    not_selective: Annotated[float, Constraint(gt=0, lt=1)]
    """A unit whose index is below this counts as not selective."""
    highly_selective: Annotated[float, Constraint(gt=0, lt=1)]
    """A unit whose index is above this counts as highly selective."""


class ColourConfig(SelectivityThresholds, PatchSearchConfig):
    network: Name
    """The network to study, by its name in `colour.networks` or else in `networks`."""
    networks: dict[Name, NetworkEntry]
    """As `networks`, but for this study only. `PACKAGE/` is brainlike's package directory."""
    dataset: Literal["photographs", "tiny_imagenet"]
    """Tiles of the bundled photographs, or Tiny ImageNet, which is downloaded."""
    folder: Path | None
    """A directory of images that replaces `dataset`. Tiny ImageNet's layout provides labels."""
    images: PositiveInt | None
    """Maximum number of images to search for patches, sampled at random. `null` uses all."""
    early_layers: PositiveInt
    """Number of initial layers analysed under transformations and after fine-tuning."""
    factors: Annotated[list[PositiveFloat], Constraint(min_length=1)]
    """Brightness and contrast factors at which patches are evaluated, in addition to 1."""
    validation_images: PositiveInt | None
    """Maximum number of validation images, sampled at random. `null` uses all."""
    fine_tuning: FineTuningConfig

    def __post_init__(self) -> None:
        if self.not_selective > self.highly_selective:
            raise ValueError(
                f"not_selective must not exceed highly_selective, got {self.not_selective} and "
                f"{self.highly_selective}."
            )
        if reserved := {CONTROL, PRETRAINED, UNCHANGED} & self.fine_tuning.conditions.keys():
            raise ValueError(f"fine_tuning.conditions: the name {min(reserved)} is reserved.")
