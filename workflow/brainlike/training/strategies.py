"""The two optimization strategies. Both use only images and their labels."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from brainlike.networks.base import TrainableNetwork
from brainlike.training.optimizers import Muon, ReadoutOptimizer
from brainlike.training.settings import Recipe

_INITIAL_CLASS_COUNT = 128
_WARMUP_FRACTION = 0.015


class SgdStrategy:
    """The paper's: SGD with momentum on every weight, and a softmax over all active classes."""

    def __init__(self, network: TrainableNetwork, recipe: Recipe, dtype: torch.dtype) -> None:
        self.network, self.recipe, self.dtype = network, recipe, dtype
        self.sgd = torch.optim.SGD(
            _group_parameters(network, recipe),
            recipe.rate,
            momentum=recipe.momentum,
            weight_decay=recipe.weight_decay,
            nesterov=recipe.nesterov and recipe.momentum > 0,
            fused=True,
        )

    def prepare(self, progress: float) -> tuple[int, float]:
        """Set the learning rates, and return the active class count and augmentation strength."""
        self.network.train()
        decay_fraction = self.recipe.cool_down
        rate_factor = (
            _compute_learning_rate_factor(progress, decay_fraction)
            if decay_fraction
            else (1 if progress < 0.5 else 0.1)
        )
        for group in self.sgd.param_groups:
            group["lr"] = self.recipe.rate * group.get("share", 1) * rate_factor
        return _apply_curriculum(self.network, self.recipe, progress)

    def train_step(self, features: Tensor, labels: Tensor, active_class_count: int) -> Tensor:
        with torch.autocast(labels.device.type, torch.bfloat16, self.dtype == torch.bfloat16):
            loss = F.cross_entropy(self.network.output(features)[:, :active_class_count], labels)
        loss.backward()
        self.sgd.step()
        self.network.zero_grad()
        return loss.detach()

    def state_dict(self) -> dict[str, Any]:
        return self.sgd.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.sgd.load_state_dict(state)


def _group_parameters(network: TrainableNetwork, recipe: Recipe) -> list[dict[str, Any]]:
    """Group the parameters by learning rate factor (`share`). The paper's recipe has one group."""
    unnormalized_factor, boost = recipe.share_without_norm, recipe.output_boost
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, weight in network.named_parameters():
        is_normalized = weight.ndim == 4 and network.batch_norm
        key = (
            1 if is_normalized else unnormalized_factor,
            boost if name.startswith("output") else 1,
        )
        groups.setdefault(key, []).append(weight)
    # `output_boost` scales the output's learning rate, but not its effective weight decay.
    return [
        {"params": weights, "share": factor * boost, "weight_decay": recipe.weight_decay / boost}
        for (factor, boost), weights in groups.items()
    ]


class FastStrategy:
    """Muon on the weights, Adam on gains and biases, and `ReadoutOptimizer` on the output."""

    DECAY_FRACTION = 0.5
    BIAS_LEARNING_RATE = 0.008

    def __init__(self, network: TrainableNetwork, recipe: Recipe, dtype: torch.dtype) -> None:
        self.network, self.recipe = network, recipe
        parameters = [p for name, p in network.named_parameters() if not name.startswith("output")]
        kernels, matrices, biases = (
            [p for p in parameters if max(1, min(p.ndim, 3)) == axes] for axes in (3, 2, 1)
        )
        unnormalized_factor = recipe.share_without_norm
        groups: list[dict[str, Any]] = [
            {"params": kernels, "share": 1 if network.batch_norm else unnormalized_factor},
            {"params": matrices, "share": unnormalized_factor},
        ]
        torch.nn.init.zeros_(network.output.weight)
        self.optimizers: dict[str, Any] = {
            "muon": Muon(groups, recipe.momentum, recipe.weight_decay, dtype),
            "adam": torch.optim.Adam(
                biases, self.BIAS_LEARNING_RATE, betas=(0.9, 0.99), fused=True
            ),
            "readout": ReadoutOptimizer(network.output, dtype),
        }
        self.rate_factor = 0.0

    def prepare(self, progress: float) -> tuple[int, float]:
        self.network.train()
        for block, freeze_progress in zip(
            self.network.blocks.values(), self.recipe.freeze, strict=False
        ):
            if progress >= freeze_progress:
                block.eval().requires_grad_(False)

        self.rate_factor = _compute_learning_rate_factor(progress, self.DECAY_FRACTION)
        for group in self.optimizers["muon"].param_groups:
            group["lr"] = self.recipe.rate * group["share"] * self.rate_factor
        self.optimizers["adam"].param_groups[0]["lr"] = self.BIAS_LEARNING_RATE * self.rate_factor
        return _apply_curriculum(self.network, self.recipe, progress)

    def train_step(self, features: Tensor, labels: Tensor, active_class_count: int) -> Tensor:
        # The output's learning rate decays last, so that it adapts to the final features.
        rate = self.recipe.output_rate * self.rate_factor**0.5
        decay = self.recipe.output_decay * self.rate_factor
        loss: Tensor = self.optimizers["readout"].train_step(
            features, labels, active_class_count, rate, decay
        )
        self.optimizers["muon"].step()
        self.optimizers["adam"].step()
        self.network.zero_grad()
        return loss

    def state_dict(self) -> dict[str, Any]:
        return {name: optimizer.state_dict() for name, optimizer in self.optimizers.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, optimizer in self.optimizers.items():
            optimizer.load_state_dict(state[name])


def _compute_learning_rate_factor(progress: float, decay_fraction: float) -> float:
    return min(1, 0.1 + progress / _WARMUP_FRACTION, (1 - progress) / decay_fraction)


def _apply_curriculum(
    network: TrainableNetwork, recipe: Recipe, progress: float
) -> tuple[int, float]:
    """Set the dropout, and return the active class count and the augmentation strength."""

    def quantize_ramp(until: float, stage_count: int) -> float:
        return round(_compute_ramp(progress, until) * stage_count) / stage_count

    # Quantized, as each new matrix size, or dropout probability on a GPU, triggers a compilation.
    network.dropout = network.max_dropout * quantize_ramp(recipe.grow_dropout, 5)
    class_count = network.output.out_features
    initial_count = min(_INITIAL_CLASS_COUNT, class_count)
    active_class_count = round(
        initial_count * (class_count / initial_count) ** quantize_ramp(recipe.grow_vocabulary, 40)
    )
    return active_class_count, _compute_ramp(progress, recipe.grow_variety)


def _compute_ramp(progress: float, until: float) -> float:
    return 1.0 if progress >= until else progress / until


def make_strategy(
    network: TrainableNetwork, recipe: Recipe, dtype: torch.dtype
) -> SgdStrategy | FastStrategy:
    return (SgdStrategy if recipe.method == "sgd" else FastStrategy)(network, recipe, dtype)
