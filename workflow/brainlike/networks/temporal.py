"""Readers with time steps: the convolutions run once, and the upper layers evolve over steps."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from brainlike.networks.base import (
    ActivationCallback,
    AddNoise,
    Architecture,
    center_logits,
    make_prime_noise,
)
from brainlike.networks.vgg import VGG

LayerActivations = dict[str, Tensor]

_RIDGE_PENALTY = 0.01  # relative to the units' mean variance


@dataclass(frozen=True, kw_only=True)
class TemporalArchitecture(Architecture):
    steps: int
    feedforward: float


class TemporalVGG(VGG):
    """The convolutions run once, and their output drives the upper layers for `steps` steps."""

    def __init__(self, config: TemporalArchitecture) -> None:
        super().__init__(config)
        self.steps = config.steps
        self.noisy_layer_count += len(config.hidden) * (config.steps - 1)
        self.top_layer = f"fc{len(config.hidden)}"

    def unroll(self, inputs: Sequence[Tensor], add_noise: AddNoise) -> Iterator[LayerActivations]:
        """Yield each step's activations from a zero state. `inputs` are convolutional maps."""
        raise NotImplementedError

    def compute_time_course(
        self,
        images: Tensor,
        add_noise: AddNoise,
        observe: ActivationCallback | None = None,
        primes: Tensor | None = None,
    ) -> list[LayerActivations]:
        """Return each step's activations. `primes` add one step before the target."""
        inputs = [self.forward_convolutions(images, add_noise, observe)] * self.steps
        if primes is not None:
            inputs.insert(0, self.forward_convolutions(primes, make_prime_noise(add_noise), None))
        return list(self.unroll(inputs, add_noise))

    def extract_features(
        self, images: Tensor, add_noise: AddNoise, observe: ActivationCallback | None = None
    ) -> Tensor:
        """Return the top layer's mean over steps, whose logits are the accumulated evidence."""
        time_course = self.compute_time_course(images, add_noise, observe)
        for name in self.hidden if observe else [self.top_layer]:
            x = torch.stack([layers[name] for layers in time_course]).mean(0)
            if observe:
                observe(name, x)
        return F.dropout(x, self.dropout, self.training)

    def compute_evidence(
        self, images: Tensor, add_noise: AddNoise, primes: Tensor | None = None
    ) -> Tensor:
        return self._compute_logits(self.compute_time_course(images, add_noise, primes=primes))

    def forward_steps(
        self, images: Tensor, add_noise: AddNoise, observe: ActivationCallback
    ) -> None:
        time_course = self.compute_time_course(images, add_noise, observe)
        for name in time_course[0]:
            for step, layers in enumerate(time_course, 1):
                observe(f"{name} step {step}", layers[name])
        for step, logits in enumerate(self._compute_logits(time_course), 1):
            observe(f"output step {step}", logits.relu_())

    def _compute_logits(self, time_course: Sequence[LayerActivations]) -> Tensor:
        features = torch.cat([layers[self.top_layer] for layers in time_course])
        return center_logits(self.output(features)).unflatten(0, (len(time_course), -1))


class RecurrentVGG(TemporalVGG):
    """Has lateral and top-down connections, like CORnet (Kubilius et al. 2018).

    It is trained by backpropagation through time, on the mean of its logits over steps.
    """

    kind = "recurrent"
    architecture_class = TemporalArchitecture

    def __init__(self, config: TemporalArchitecture) -> None:
        super().__init__(config)
        channels = config.widths[-1]
        sizes = [channels * config.get_area(len(config.widths)), *config.hidden]
        self.names = [f"conv{len(config.widths)}", *self.hidden]
        self.lateral = nn.ModuleList([nn.Conv2d(channels, channels, 3, padding=1, bias=False)])
        self.lateral.extend(nn.Linear(size, size, bias=False) for size in config.hidden)
        self.top_down = nn.ModuleList(
            nn.Linear(above, size, bias=False) for size, above in pairwise(sizes)
        )
        for weight in (*self.lateral.parameters(), *self.top_down.parameters()):
            nn.init.zeros_(weight)

    def unroll(self, inputs: Sequence[Tensor], add_noise: AddNoise) -> Iterator[LayerActivations]:
        previous: list[Tensor] = []
        update_rate = self.architecture.feedforward
        for step, step_input in enumerate(inputs):
            current: list[Tensor] = []
            for level, name in enumerate(self.names):
                x = step_input
                if level:
                    x = add_noise(self.hidden[name](current[-1].flatten(1)), f"{name}.{step}")
                if previous:
                    x = x + self.lateral[level](previous[level])
                if level + 1 < len(previous):
                    x = x + self.top_down[level](previous[level + 1]).view(x.shape)
                current.append(
                    previous[level].lerp(x.relu(), update_rate)
                    if previous
                    else update_rate * x.relu()
                )
            yield dict(zip(self.names, previous := current, strict=True))


@dataclass(frozen=True, kw_only=True)
class PredictiveArchitecture(TemporalArchitecture):
    feedback: float
    correction: float


class PredictiveCodingVGG(TemporalVGG):
    """Predictive coding in the dense layers, after You, Salmelin and van Vliet (2026).

    A trained VGG gains linear maps that predict each layer from the one above. At each step a layer
    mixes its input, the prediction from above and its previous state, and takes a gradient step on
    the prediction error of the layer below.
    """

    kind = "predictive"
    architecture_class = PredictiveArchitecture
    gains: Tensor
    """The squared largest singular value of each prediction's weights."""

    def __init__(self, config: PredictiveArchitecture) -> None:
        super().__init__(config)
        sizes = [
            config.widths[-1] * config.get_area(len(config.widths)),
            *config.hidden,
            config.hidden[-1],
        ]
        # The last map's input is the probability-weighted mean of the words' output weights.
        self.predictions = nn.ModuleList(nn.Linear(above, size) for size, above in pairwise(sizes))
        for weight in self.predictions.parameters():
            nn.init.zeros_(weight)
        self.register_buffer("gains", torch.ones(len(self.predictions)))

    def unroll(self, inputs: Sequence[Tensor], add_noise: AddNoise) -> Iterator[LayerActivations]:
        config = self.architecture
        previous, predicted, errors = (list[Tensor]() for _ in range(3))
        for step, step_input in enumerate(inputs):
            current = [step_input.flatten(1)]
            for level, (name, dense) in enumerate(self.hidden.items(), 1):
                x = add_noise(dense(current[-1]), f"{name}.{step}" if step else name).relu()
                if previous:
                    state = previous[level]
                    x = (
                        state
                        + config.feedforward * (x - state)
                        + config.feedback * (predicted[level] - state)
                    )
                    gradient = (
                        errors[level - 1] @ cast(nn.Linear, self.predictions[level - 1]).weight
                    )
                    x = (x + config.correction / self.gains[level - 1] * gradient).relu()
                current.append(x)
            expected = self.output(current[-1]).softmax(1) @ self.output.weight
            predicted = [
                predict(x)
                for predict, x in zip(self.predictions, [*current[1:], expected], strict=True)
            ]
            errors = [x - prediction for x, prediction in zip(current, predicted, strict=True)]
            previous, names = current, [[*self.blocks][-1], *self.hidden]
            yield dict(zip(self.hidden, current[1:], strict=True)) | {
                f"{name} error": error for name, error in zip(names, errors, strict=True)
            }

    @torch.no_grad()
    def fit_predictions(self, batches: Iterable[tuple[Tensor, Tensor, AddNoise]]) -> None:
        """Fit only the prediction maps, by ridge regression on (images, labels, add_noise)."""
        self.eval()
        moments = [[torch.zeros((), dtype=torch.float64)] * 2 for _ in self.predictions]
        for images, words, add_noise in batches:
            layers = [self.forward_convolutions(images, add_noise, None).flatten(1)]
            for name, dense in self.hidden.items():
                layers.append(add_noise(dense(layers[-1]), name).relu())
            layers.append(self.output.weight[words])
            for sums, below, above in zip(moments, layers, layers[1:], strict=False):
                above = F.pad(above, (0, 1), value=1)
                sums[:] = sums[0] + (above.T @ above).double(), sums[1] + (above.T @ below).double()
        for level, (gram, cross) in enumerate(moments):
            diagonal = gram.diagonal()[:-1]
            diagonal += (
                _RIDGE_PENALTY * (diagonal - gram[-1, :-1] ** 2 / gram[-1, -1]).mean() + 1e-9
            )
            solution = torch.linalg.solve(gram, cross).float()
            self.predictions[level].load_state_dict(
                {"weight": solution[:-1].T, "bias": solution[-1]}
            )
            self.gains[level] = torch.linalg.matrix_norm(solution[:-1], 2) ** 2 + 1e-12
