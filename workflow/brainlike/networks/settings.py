"""Configuration of trainable architectures, external networks and inference."""

import re
from collections.abc import Iterable
from dataclasses import field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from brainlike.core.errors import InputError
from brainlike.core.schema import Constraint, Frozen, PositiveFloat, PositiveInt

RELEASED_SOURCE = "osf/final"
HUGGINGFACE_PREFIX = "huggingface/"
SOURCE_PATTERN = rf"(timm|torchvision)/[\w.-]+|{HUGGINGFACE_PREFIX}[^:]+|.+\.py:\w+"
VISIBLE_FRACTION = 6 / 7
"""The central part of a square image's side that the libraries' centre crops keep."""
UNTRAINED_METRICS = {"accuracy": None, "vocabulary": 0, "images": 0, "seconds": 0}
"""The metrics of a model that was not trained on words here."""
TEMPORAL_KINDS = ("recurrent", "predictive")
KINDS_BY_SETTING = {
    "steps": TEMPORAL_KINDS,
    "feedforward": TEMPORAL_KINDS,
    "feedback": ("predictive",),
    "correction": ("predictive",),
    "layers": ("own",),
}
"""The settings that apply only to some kinds of network."""


class ArchitectureConfig(Frozen):
    kind: Literal["vgg", "recurrent", "predictive", "own"] = "vgg"
    """The kind of network; see docs/readers.md. `own` is built by your `factory`."""
    channels: Literal[1, 3]
    """Input channels. Images are greyscale; with 3 they are repeated, as ImageNet weights need."""
    blocks: Annotated[int, Constraint(ge=1)]
    """Convolution blocks; each ends in a pooling."""
    widths: list[PositiveInt]
    """Channels in each block. The first `blocks` entries are used."""
    convolutions: list[PositiveInt]
    """Convolutions in each block. The first `blocks` entries are used."""
    hidden_layers: Annotated[int, Constraint(ge=1, le=8)]
    """Dense layers before the output layer."""
    hidden_width: Annotated[int, Constraint(ge=1, le=32768)]
    """Units in each hidden layer."""
    dropout: Annotated[float, Constraint(ge=0, lt=1)]
    """Dropout probability of the hidden units in training."""
    batch_norm: bool
    """Batch norm after each convolution."""
    unit_noise: Annotated[float, Constraint(ge=0)]
    """SD of the Gaussian noise on every unit but the outputs, in training and in evaluation."""
    initialization: Literal["fan_in", "fan_out"] = "fan_in"
    """Initial weights. `fan_in` is Kaiming normal by fan-in. `fan_out` is torchvision's VGG, as in
    the paper: Kaiming normal by fan-out, and an SD of 0.01 in dense layers. `own` ignores it."""
    shrink: Literal[1, 2, 4] = 1
    """The factor by which the network downsamples its input, which saves time."""
    resting: Annotated[float, Constraint(ge=0, le=20)] = 0
    """Weight of a word's log training frequency in its initial evidence for a decision."""
    steps: Annotated[int, Constraint(ge=2, le=50)] = 4
    """`recurrent` and `predictive`: the number of time steps per image."""
    feedforward: Annotated[float, Constraint(gt=0, le=1)] = 0.4
    """`recurrent` and `predictive`: the weight of a layer's input in its update at each step."""
    feedback: Annotated[float, Constraint(ge=0, lt=1)] = 0.1
    """`predictive`: the weight of the prediction from the layer above in that update."""
    correction: Annotated[float, Constraint(ge=0, le=1)] = 0.1
    """`predictive`: the size of the gradient step on the prediction error of the layer below."""
    factory: Annotated[str, Constraint(pattern=r"^.+\.py:\w+$")] | None = None
    """`own`: the function that builds the network, as `FILE.py:FUNCTION`."""
    layers: tuple[str, ...] = ()
    """`own`: the modules whose outputs are compared, in order. By default its direct children."""

    def __post_init__(self) -> None:
        if (self.kind == "own") != bool(self.factory):
            raise ValueError("`kind: own` and `factory` go together. Give both or neither.")
        for key, kinds in KINDS_BY_SETTING.items():
            if self.kind not in kinds and getattr(self, key) != getattr(ArchitectureConfig, key):
                raise ValueError(f"{key} does nothing unless kind is {' or '.join(kinds)}.")
        if self.feedforward + self.feedback > 1 and self.kind == "predictive":
            raise ValueError("feedforward and feedback must add up to at most 1.")
        for key in ("widths", "convolutions"):
            if (count := len(getattr(self, key))) < self.blocks:
                raise ValueError(
                    f"blocks is {self.blocks} but {key} has {count} entries; add entries to "
                    f"model.{key} or lower blocks"
                )

    def to_feedforward(self) -> Self:
        """Return the same configuration without time steps."""
        if self.kind not in TEMPORAL_KINDS:
            return self
        return replace(
            self,
            kind="vgg",
            resting=0.0,
            **{key: getattr(ArchitectureConfig, key) for key in KINDS_BY_SETTING},
        )


class NetworkConfig(Frozen):
    source: str
    """`timm/NAME`, `torchvision/NAME`, `huggingface/NAME`, `FILE.py:FUNCTION` or `osf/final`."""
    weights: Path | None = None
    """A `state_dict` file. Without it: the library's pretrained weights, or the function's own."""
    layers: list[str] | dict[str, str] = field(default_factory=list)
    """The modules whose outputs are compared, in order: a list, or `name to show: module`."""
    batch_norm: Literal["whole_set", "running"] = "running"
    """As `activity.batch_norm`. `whole_set` costs one pass over the stimuli per batch norm."""
    size: Annotated[int, Constraint(ge=8, le=2048)] | None = None
    """Resize whole images to this side in pixels, instead of the library's resizing and crop."""
    mean: Annotated[list[float], Constraint(min_length=1)] | None = None
    """Mean of each input channel, for pixels in 0..1. By default the library's, or ImageNet's."""
    sd: Annotated[list[PositiveFloat], Constraint(min_length=1)] | None = None
    """SD of each input channel, likewise."""

    @property
    def released(self) -> bool:
        return self.source == RELEASED_SOURCE

    def __post_init__(self) -> None:
        if not (self.released or re.fullmatch(SOURCE_PATTERN, self.source)):
            raise ValueError(
                f"source {self.source!r} is not possible. Write timm/NAME, torchvision/NAME, "
                f"{HUGGINGFACE_PREFIX}NAME, FILE.py:FUNCTION or {RELEASED_SOURCE}."
            )
        if len(self.mean or []) != len(self.sd or []):
            raise ValueError("give both mean and sd, with one number for each input channel")


def select_layers(available: Iterable[str], layers: Iterable[str] | None) -> list[str]:
    """Return `layers`, which must all be `available`, or every available layer if none is given."""
    available, layers = list(available), list(layers or [])
    if unknown := [layer for layer in layers if layer not in available]:
        raise InputError(
            f"layers: it has no {unknown[0]!r}. Use any of {', '.join(available[:50])}."
        )
    return layers or available


def _require_layers(network: NetworkConfig) -> NetworkConfig:
    if not network.layers and not network.source.startswith(HUGGINGFACE_PREFIX):
        raise ValueError("add `layers`, with the modules whose outputs are compared.")
    return network


def _apply_released_defaults(value: Any) -> Any:
    """Fill in the fixed settings of the authors' released model, and reject overrides."""
    if not isinstance(value, dict) or value.get("source") != RELEASED_SOURCE:
        return value
    layers = ["conv1", "conv2", "conv3", "conv4", "conv5", "fc1", "fc2", "output"]
    fixed = {"layers": layers, "weights": None, "size": None, "mean": None, "sd": None}
    if overridden := [key for key in fixed if value.get(key, fixed[key]) != fixed[key]]:
        raise ValueError(
            f"{RELEASED_SOURCE} is used whole and as it is. Remove {', '.join(overridden)}."
        )
    return {"batch_norm": "whole_set"} | fixed | value


NetworkEntry = Annotated[
    NetworkConfig, Constraint(before=_apply_released_defaults, after=_require_layers)
]


class InferenceConfig(Frozen):
    """How a network is run on stimuli, and how a layer's activations are summarized."""

    seed: int
    batch_norm: str = "running"
    summary: str = "l2"
    each_step: bool = False
    """Report each time step of a temporal network as a separate layer."""


class ActivityConfig(Frozen):
    batch_norm: Literal["whole_set", "running"]
    """Normalize with the statistics of the whole stimulus set, or with those from training."""
    max_features: Annotated[int, Constraint(ge=1)]
    """For the brain score, a larger convolution layer is average-pooled to this many units."""
