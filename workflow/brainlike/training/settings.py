"""Configuration of the training recipes, the training images and the hardware."""

from pathlib import Path
from typing import Annotated, Literal

from brainlike.core.schema import Constraint, Frozen, Name, PositiveFloat

Fraction = Annotated[float, Constraint(ge=0, le=1)]


class Recipe(Frozen):
    method: Literal["fast", "sgd"]
    """The optimization strategy; see docs/training.md."""
    images: Annotated[int, Constraint(ge=1)]
    """Training images for any vocabulary."""
    images_per_word: Annotated[int, Constraint(ge=0)] = 0
    """Further training images for each word of the vocabulary."""
    least_images_if_uneven: Annotated[int, Constraint(ge=0)] = 0
    """Minimum total of images with a `frequency_power` above 0, where rare words get fewer."""
    batch: Annotated[int, Constraint(ge=2, le=16384)]
    """Batch size."""
    rate: PositiveFloat
    """Peak learning rate."""
    momentum: Annotated[float, Constraint(ge=0, lt=1)]
    """Momentum of the weights' updates."""
    weight_decay: Annotated[float, Constraint(ge=0)] = 0
    """Weight decay."""
    share_without_norm: PositiveFloat = 1
    """The factor on `rate` for layers without batch norm, such as the hidden ones."""
    output_boost: PositiveFloat = 1
    """`sgd` only: the output layer's learning rate, relative to that of the hidden layers."""
    output_rate: PositiveFloat = 4
    """`fast` only: approximate change in a misclassified word's logit from one image."""
    output_decay: Fraction = 0
    """`fast` only: approximate decay of a word's output weights per pass over the vocabulary."""
    grow_vocabulary: Fraction = 0
    """The fraction of training by which all words are active."""
    grow_variety: Fraction = 0
    """The fraction of training by which fonts, sizes, angles and noise vary fully."""
    grow_dropout: Fraction = 0
    """The fraction of training by which dropout has its full strength."""
    cool_down: Fraction = 0
    """`sgd` only: the last fraction of training, over which the rate falls to 0, after a short
    warm-up. With 0 the rate drops to a tenth halfway, as in the paper."""
    nesterov: bool = False
    """`sgd` only: use Nesterov's form of momentum."""
    freeze: tuple[Fraction, ...] = ()
    """`fast` only: for the first blocks, the fraction of training after which each is frozen."""


class TextConfig(Frozen):
    sizes: tuple[PositiveFloat, PositiveFloat]
    """Smallest and largest font size, from ascent to descent, in the paper's pixels."""
    rotation: Annotated[float, Constraint(ge=0, le=45)]
    """Largest rotation either way, in degrees."""
    antialias: bool = False
    """Render small text from small glyphs. Downsampling the largest aliases thin strokes."""

    def __post_init__(self) -> None:
        if self.sizes[0] > self.sizes[1]:
            raise ValueError(f"sizes is {list(self.sizes)}; put the smaller one first")


class PretrainingOptions(Frozen):
    source: Literal["pictures", "imagenet"]
    """Train on the bundled photographs, or take torchvision's VGG-11 with batch norm."""
    weights: Path | None
    """With `imagenet`: a local copy of that network's `state_dict`, instead of the download."""
    spots: Annotated[int, Constraint(ge=2, le=100_000)]
    """With `pictures`: the number of classes, each a location in the photographs."""
    recipe: Name
    """With `pictures`: the entry of `training.recipes` to train with."""


class TrainingOptions(Frozen):
    device: Literal["auto", "cpu", "cuda"]
    """`auto` takes a CUDA GPU if there is one. `cuda` stops if there is none."""
    precision: Literal["auto", "float32", "bfloat16"]
    """Precision of training. `auto` takes bfloat16 where the hardware has it."""
    compile: bool
    """On a GPU, compile the network before training. This pays only in long trainings."""
    threads: Annotated[int, Constraint(ge=1)]
    """CPU threads for one network. Small networks train fastest side by side, one core each."""
    checkpoint_seconds: Annotated[float, Constraint(ge=0)]
    """Time between checkpoints: the most that a killed training can lose."""
    test_images: Annotated[int, Constraint(ge=1)]
    """Number of new images that accuracy is measured on, balanced over the vocabulary."""
    text: TextConfig
    pretraining: PretrainingOptions
    recipes: dict[Name, Recipe]
    """The recipes that models can name."""
