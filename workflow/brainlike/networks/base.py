"""Base classes of all networks. A new kind of reader subclasses `TrainableNetwork`."""

from collections.abc import Callable, Container
from dataclasses import dataclass, fields
from itertools import accumulate
from math import ceil
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from brainlike.networks.settings import ArchitectureConfig
from brainlike.stimuli.settings import Canvas

AddNoise = Callable[[Tensor, str], Tensor]
"""Receives a noisy layer's input and the layer's name, and returns the input plus noise."""
ActivationCallback = Callable[[str, Tensor], None]
"""Receives each layer's name and its activations, of shape (batch_size, ...)."""

DECISION_THRESHOLD = 6.0  # in logits; set on the design half of the French lexical decisions
# ImageNet's pixel mean and SD, by number of input channels.
_PIXEL_STATISTICS = {1: ([0.449], [0.226]), 3: ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])}


@dataclass(frozen=True)
class Architecture:
    """The parameters from which a network is rebuilt. They are stored with its weights."""

    height: int
    width: int
    channels: int
    widths: list[int]
    convolutions: list[int]
    hidden: list[int]
    outputs: int
    batch_norm: bool
    unit_noise: float
    dropout: float
    shrink: int = 1
    resting: float = 0
    initialization: str = "fan_in"

    def get_size(self, pooling_count: int = 0) -> tuple[int, int]:
        factor = self.shrink * 2**pooling_count
        return ceil(self.height / factor), ceil(self.width / factor)

    def get_area(self, pooling_count: int) -> int:
        height, width = self.get_size(pooling_count)
        return height * width


class ObservableNetwork(nn.Module):
    """A network whose layers can be recorded.

    `forward(images, add_noise, observe)` takes images (batch_size, height, width) in 0..255.
    """

    unit_noise = 0.0
    max_layer_size = 0
    """The largest number of units per image that receive noise in one call."""
    trailing_channel_layers: Container[str] = ()
    """The layers whose maps have shape (batch_size, height, width, channels), as in Swin."""

    def forward_steps(
        self, images: Tensor, add_noise: AddNoise, observe: ActivationCallback
    ) -> None:
        """Like `forward`, but report a time-varying layer separately for each step."""
        self(images, add_noise, observe)


class StorableNetwork(ObservableNetwork):
    """A network that a model file rebuilds from its `kind` and its `architecture` dataclass."""

    kind: ClassVar[str]
    architecture_class: ClassVar[type]
    architecture: Any

    @classmethod
    def from_dict(cls, architecture: dict[str, Any]) -> Self:
        return cls(cls.architecture_class(**architecture))


class ReaderNetwork(StorableNetwork):
    """A network with one unit per word."""

    def compute_decisions(
        self, images: Tensor, add_noise: AddNoise, primes: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the decision times and the predicted word indices, each of shape (batch_size,).

        `primes` has the shape of `images`. Each prime is presented before its image.
        """
        raise NotImplementedError


class TrainableNetwork(ReaderNetwork):
    """A word classifier that is built from an `Architecture`."""

    architecture_class: ClassVar[type[Architecture]] = Architecture
    noisy_layer_count: int
    blocks: nn.ModuleDict
    """The early stages, in order, which a recipe may freeze."""
    output: nn.Linear
    """One unit per word."""
    dropout: float
    """The current dropout probability, which a curriculum may raise to `max_dropout`."""
    resting: Tensor
    """Each word's log prior. Only decision times depend on it."""
    pixel_mean: Tensor
    pixel_sd: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.dropout = self.max_dropout = architecture.dropout
        self.unit_noise, self.batch_norm = architecture.unit_noise, architecture.batch_norm
        for name, values in zip(
            ("pixel_mean", "pixel_sd"), _PIXEL_STATISTICS[architecture.channels], strict=True
        ):
            self.register_buffer(name, 255 * torch.tensor(values), persistent=False)
        uniform_prior = torch.zeros(architecture.outputs).log_softmax(0)
        self.register_buffer("resting", uniform_prior, persistent=architecture.resting > 0)

    @classmethod
    def from_config(cls, config: ArchitectureConfig, canvas: Canvas, outputs: int) -> Self:
        values: dict[str, Any] = vars(config) | vars(canvas) | {"outputs": outputs}
        values |= {key: values[key][: config.blocks] for key in ("widths", "convolutions")}
        values["hidden"] = [config.hidden_width] * config.hidden_layers
        return cls.from_dict(
            {field.name: values[field.name] for field in fields(cls.architecture_class)}
        )

    def normalize_input(self, images: Tensor) -> Tensor:
        """Return standardized input (batch_size, channels, height, width), downsampled once."""
        shrink = self.architecture.shrink
        if shrink > 1 and images.shape[1:] != self.architecture.get_size():
            images = F.avg_pool2d(images, shrink, ceil_mode=True)
        return ((images.unsqueeze(-1) - self.pixel_mean) / self.pixel_sd).permute(0, 3, 1, 2)

    def extract_features(
        self, images: Tensor, add_noise: AddNoise, observe: ActivationCallback | None = None
    ) -> Tensor:
        """Return the output layer's input, of shape (batch_size, n_features)."""
        raise NotImplementedError

    def copy_weights_from(self, source: TrainableNetwork, *, with_output: bool) -> list[str]:
        """Copy the layers of `source` that have matching shapes, and return their names."""
        raise NotImplementedError

    def forward(
        self, images: Tensor, add_noise: AddNoise, observe: ActivationCallback | None = None
    ) -> Tensor:
        """Return logits of shape (batch_size, n_words)."""
        logits: Tensor = self.output(self.extract_features(images, add_noise, observe))
        if observe:
            observe("output", center_logits(logits).relu_())
        return logits

    def compute_evidence(
        self, images: Tensor, add_noise: AddNoise, primes: Tensor | None = None
    ) -> Tensor:
        """Return centred logits (n_steps, batch_size, n_words). A prime adds a first step."""
        prime_logits = [] if primes is None else [self(primes, make_prime_noise(add_noise))]
        return center_logits(torch.stack([*prime_logits, self(images, add_noise)]))

    def compute_decisions(
        self, images: Tensor, add_noise: AddNoise, primes: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        evidence = self.compute_evidence(images, add_noise, primes)
        times = compute_decision_times(evidence, self.resting, primed=primes is not None)
        return times, evidence.sum(0).argmax(1)

    def set_class_prior(self, class_weights: Tensor) -> None:
        """Set the log prior from the words' sampling weights in training, of shape (n_words,)."""
        self.resting.copy_((self.architecture.resting * class_weights.log()).log_softmax(0))


def make_prime_noise(add_noise: AddNoise) -> AddNoise:
    return lambda x, layer: add_noise(x, f"{layer} prime")


def center_logits(logits: Tensor) -> Tensor:
    """Subtract the mean logit. The loss ignores it, so it can drift until the ReLU zeroes all."""
    return logits - logits.mean(dim=-1, keepdim=True)


def compute_decision_times(evidence: Tensor, log_prior: Tensor, *, primed: bool = False) -> Tensor:
    """Compute when the first word unit reaches the threshold, as in Morton's logogen model.

    Each unit starts at its prior and integrates its logits, at a constant rate within a step and
    at the last step's rate afterwards.

    Parameters
    ----------
    evidence : Tensor of shape (n_steps, batch_size, n_words)
        Centred logits.
    log_prior : Tensor of shape (n_words,)
    primed : bool
        If True, the first step belongs to a prime.

    Returns
    -------
    times : Tensor of shape (batch_size,)
        From target onset, in units of one complete presentation.
    """
    step_count = len(evidence) - primed
    rates = evidence / step_count
    levels = log_prior + torch.stack([*accumulate(rates)])  # cumsum(0) is several times slower
    reached = levels.amax(2) >= DECISION_THRESHOLD
    reached[-1] = True
    step, rows = reached.byte().argmax(0), torch.arange(rates.shape[1])
    remaining = ((DECISION_THRESHOLD - levels[step, rows]) / rates[step, rows].clamp(min=0)).amin(1)
    return (step + 1 + remaining - int(primed)) / step_count
