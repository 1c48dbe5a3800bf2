"""The optimizers of the `fast` recipe, for which PyTorch has no adequate equivalent."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_HARD_NEGATIVE_COUNT = 3
_DAMPING = 0.6
_REFRESH_STEPS = 8
_EXTRA_INTERVAL_STEPS = 4
_MAX_DECAY_INTERVALS = 2
_STATE_ATTRIBUTES = {
    "last_seen": "last_step",
    "moment": "moment",
    "preconditioner": "preconditioner",
}


def orthogonalize(matrix: Tensor) -> Tensor:
    """Push all singular values towards 1 with three Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    for step in range(3):
        gram = x @ x.T
        if step == 0:
            # Row sums bound the singular values far better than the norm, which saves two steps.
            scale = (gram.abs().sum(1, keepdim=True) + 1e-12).rsqrt()
            x, gram = x * scale, gram * scale * scale.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    """Muon (Jordan et al. 2024): momentum with an orthogonalized update per layer.

    `torch.optim.Muon` rejects convolutions and requires bfloat16, which most CPUs emulate.
    """

    def __init__(
        self,
        groups: Iterable[dict[str, Any]],
        momentum: float,
        weight_decay: float,
        dtype: torch.dtype,
    ) -> None:
        super().__init__(groups, {"momentum": momentum, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group, weight in ((g, weight) for g in self.param_groups for weight in g["params"]):
            if weight.grad is None:
                continue
            if weight not in self.state:
                self.state[weight]["velocity"] = torch.zeros_like(weight)
            momentum_buffer = self.state[weight]["velocity"].lerp_(
                weight.grad, 1 - group["momentum"]
            )
            nesterov_update = weight.grad.lerp_(momentum_buffer, group["momentum"]).movedim(1, -1)
            update = orthogonalize(nesterov_update.flatten(1).to(self.dtype)).reshape(
                nesterov_update.shape
            )
            aspect_scale = max(1, len(weight) / weight[0].numel()) ** 0.5
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.add_(update.movedim(-1, 1), alpha=-group["lr"] * aspect_scale)


class ReadoutOptimizer:
    """Trains an output layer with thousands of classes from about twenty examples per class.

    The update is preconditioned with the inverse second moment of the layer's input, which makes it
    close to a least-squares fit. The softmax runs over sampled classes (the batch's labels and each
    image's hard negatives), so that only those rows of the weights are updated.

    A row decays because the features that it was fitted to keep changing. The decay is per step and
    not per example, which would penalize frequent words, and it is capped between two examples, so
    that rare words are retained.
    """

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        self.weight = layer.weight.detach()
        self.compute_weight = self.weight.to(dtype)  # the same tensor in float32
        self.steps = 0
        self.last_step = self.weight.new_zeros(layer.out_features)
        self.moment = self.weight.new_zeros(layer.in_features, layer.in_features)
        self.preconditioner = torch.zeros_like(self.moment, dtype=dtype)

    def train_step(
        self,
        features: Tensor,
        labels: Tensor,
        active_class_count: int,
        learning_rate: float,
        decay: float = 0,
    ) -> Tensor:
        """Update the weights, backpropagate through `features`, and return the loss.

        A step raises the logit of a misclassified label by about `learning_rate`.
        """
        inputs = features.detach()
        rows = self._sample_classes(inputs, labels, active_class_count)
        logits = features @ self.compute_weight[rows].T
        logits.retain_grad()
        # Repeats are masked, not removed: constant shapes let the kernels be reused.
        repeated = F.pad(rows[1:] == rows[:-1], (1, 0))
        targets = torch.searchsorted(rows, labels)
        loss = F.cross_entropy(logits.float().masked_fill(repeated, -torch.inf), targets)
        loss.backward()

        assert logits.grad is not None
        self._update_preconditioner(inputs)
        step = logits.grad.T @ (inputs @ self.preconditioner)
        self._apply_decay(labels, active_class_count, decay)
        self.weight.index_add_(0, rows, step.float(), alpha=-learning_rate * len(labels))
        self.compute_weight[rows] = self.weight[rows].to(self.compute_weight.dtype)
        return loss.detach()

    def _sample_classes(self, features: Tensor, labels: Tensor, active_class_count: int) -> Tensor:
        """Return the labels and each image's top class in each of several chunks, sorted."""
        scores = features @ self.compute_weight[:active_class_count].T
        hard_negatives, offset = [], 0
        for chunk in scores.chunk(_HARD_NEGATIVE_COUNT, dim=1):
            hard_negatives.append(offset + chunk.max(dim=1).indices)
            offset += chunk.shape[1]
        return torch.cat([labels, *hard_negatives]).sort().values

    def _apply_decay(self, labels: Tensor, active_class_count: int, decay: float) -> None:
        mean_interval = active_class_count / len(labels) + _EXTRA_INTERVAL_STEPS
        intervals = (self.steps - self.last_step[labels]) / mean_interval
        self.weight[labels] *= (1 - decay) ** intervals.clamp_(max=_MAX_DECAY_INTERVALS)[:, None]
        self.last_step[labels] = self.steps

    def _update_preconditioner(self, inputs: Tensor) -> None:
        self.moment.lerp_((inputs.T @ inputs).float() / len(inputs), max(0.1, 1 / (self.steps + 1)))
        if self.steps < _REFRESH_STEPS or self.steps % _REFRESH_STEPS == 0:
            damped = self.moment.clone()
            damped.diagonal().add_(_DAMPING * self.moment.diagonal().mean() + 1e-8)
            inverse = torch.cholesky_inverse(torch.linalg.cholesky_ex(damped).L)
            self.preconditioner.copy_(inverse / ((inverse * self.moment).sum() + 1e-8))
        self.steps += 1

    def state_dict(self) -> dict[str, Tensor | int]:
        return {"steps": self.steps} | {
            key: getattr(self, name) for key, name in _STATE_ATTRIBUTES.items()
        }

    def load_state_dict(self, state: dict) -> None:
        self.steps = state["steps"]
        for key, name in _STATE_ATTRIBUTES.items():
            getattr(self, name).copy_(state[key])
        self.compute_weight.copy_(self.weight)
