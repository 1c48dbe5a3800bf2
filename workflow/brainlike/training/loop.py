"""The training loop. Each step has its own seed, so a resumed run equals an uninterrupted one."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from math import ceil, isfinite
from pathlib import Path
from time import perf_counter
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from brainlike.core.errors import InputError
from brainlike.core.files import derive_seed
from brainlike.networks.base import AddNoise, TrainableNetwork
from brainlike.networks.device import to_device
from brainlike.networks.noise import NoisePool
from brainlike.networks.storage import load_or_train
from brainlike.training.settings import Recipe
from brainlike.training.strategies import make_strategy

log = logging.getLogger(__name__)

_GPU_STEPS_PER_SYNC = 16
_REPORT_SECONDS = 20


class ImageGenerator(Protocol):
    def draw(
        self, classes: np.ndarray, rng: np.random.Generator, augmentation_strength: float, /
    ) -> Tensor: ...


@dataclass(frozen=True)
class TrainingTask:
    """A classification task. Classes become active in order, and are sampled by their weights."""

    images: ImageGenerator
    class_weights: np.ndarray
    image_count: int
    recipe: Recipe
    seed: int


class Trainer:
    """Trains a network on a task, with resumable state.

    Parameters
    ----------
    network : TrainableNetwork
        Already on the training device.
    task : TrainingTask
    dtype : torch.dtype
        float32, or bfloat16 for mixed precision.
    compiled : bool
        Whether to run the forward pass through `torch.compile`.
    """

    def __init__(
        self,
        network: TrainableNetwork,
        task: TrainingTask,
        dtype: torch.dtype,
        *,
        compiled: bool = False,
    ) -> None:
        self.network, self.task, self.dtype = network, task, dtype
        self.device = network.output.weight.device
        self.batch = task.recipe.batch
        self.steps = ceil(task.image_count / self.batch)
        self.steps_per_sync = 1 if self.device.type == "cpu" else _GPU_STEPS_PER_SYNC
        self.global_step, self.seconds = 0, 0.0
        self.strategy = make_strategy(network, task.recipe, dtype)
        self._cumulative_weights = np.cumsum(task.class_weights)
        self._noise = NoisePool(network.max_layer_size, task.seed, self.device, dtype)
        self._compiled = _compile_network(network) if compiled else None
        torch.backends.cudnn.benchmark = True

    def step(self) -> Tensor:
        """Train on one batch, and return its loss."""
        progress = self.global_step / self.steps
        rng = np.random.default_rng([self.task.seed, self.global_step])
        if self.network.max_dropout:
            torch.manual_seed(rng.integers(2**62))
        active_class_count, augmentation_strength = self.strategy.prepare(progress)
        uniform_samples = rng.random(self.batch) * self._cumulative_weights[active_class_count - 1]
        classes = np.searchsorted(self._cumulative_weights, uniform_samples)
        images = self.task.images.draw(classes, rng, augmentation_strength)
        with self._get_autocast():
            features = (self._compiled or self.network.extract_features)(
                images, self._make_unit_noise(rng)
            )
        loss = self.strategy.train_step(
            features, to_device(classes, self.device), active_class_count
        )
        self.global_step += 1
        return loss

    def advance(self, steps: int) -> list[float]:
        """Run and time `steps` steps, and return their losses. A GPU is synchronized only once."""
        start_time = perf_counter()
        losses = torch.stack([self.step() for _ in range(steps)]).tolist()
        self.seconds += perf_counter() - start_time
        return losses

    def run(self, name: str, checkpoint: Path, checkpoint_seconds: float) -> None:
        """Train to the last step, resuming from `checkpoint` if it exists."""
        load_or_train(checkpoint, partial(self._train, name, checkpoint_seconds))

    def _train(
        self, name: str, checkpoint_seconds: float, state: dict[str, Any] | None
    ) -> Iterator[dict[str, Any]]:
        if state:
            self.load_state_dict(state)
            log.info("%s: going on from step %d of %d", name, self.global_step, self.steps)
        save_time = report_time = perf_counter()
        while self.global_step < self.steps:
            losses = self.advance(min(self.steps_per_sync, self.steps - self.global_step))
            for step, loss in enumerate(losses, self.global_step - len(losses) + 1):
                self._require_finite(name, step, loss)
            if perf_counter() - report_time > _REPORT_SECONDS:
                report_time = perf_counter()
                remaining_minutes = self.seconds * (self.steps / self.global_step - 1) / 60
                percent = 100 * self.global_step / self.steps
                log.info(
                    "%s: %3.0f%%, loss %.2f, %.1f min left", name, percent, loss, remaining_minutes
                )
            if perf_counter() - save_time >= checkpoint_seconds:
                yield self.state_dict()
                save_time = perf_counter()

    @torch.no_grad()
    def compute_accuracy(self, count: int) -> float:
        """Return the accuracy on `count` new images from `generate_batches`."""
        self.network.eval()
        correct_count = 0
        for images, classes, add_noise in self.generate_batches(count, "test"):
            with self._get_autocast():
                correct_count += int((self.network(images, add_noise).argmax(1) == classes).sum())
        return correct_count / count

    def generate_batches(
        self, count: int, purpose: str
    ) -> Iterator[tuple[Tensor, Tensor, AddNoise]]:
        """Yield (images, labels, add_noise), with balanced classes and full augmentation."""
        rng = np.random.default_rng(derive_seed(self.task.seed, purpose))
        labels = np.resize(rng.permutation(len(self.task.class_weights)), count)
        for classes in np.split(labels, range(self.batch, count, self.batch)):
            images = self.task.images.draw(classes, rng, 1.0)
            yield images, to_device(classes, self.device), self._make_unit_noise(rng)

    def state_dict(self) -> dict[str, Any]:
        state = {"network": self.network.state_dict(), "learner": self.strategy.state_dict()}
        return state | {"done": self.global_step, "seconds": self.seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self.strategy.load_state_dict(state["learner"])
        self.global_step, self.seconds = state["done"], state["seconds"]

    def _make_unit_noise(self, rng: np.random.Generator) -> AddNoise:
        return self._noise.make_batch_noise(
            self.network.unit_noise, rng, self.network.noisy_layer_count
        )

    def _get_autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def _require_finite(self, name: str, step: int, loss: float) -> None:
        if not isfinite(loss):
            raise InputError(
                f"{name} diverged: the loss became {loss} at step {step} of {self.steps}, "
                "because the weights grew without bound. Lower the `rate` of its recipe in "
                "training.recipes, or give the model batch norm."
            )


def _compile_network(network: TrainableNetwork) -> Callable[..., Tensor]:
    # Without a C compiler, or on a GPU too old for Triton, PyTorch then warns and runs uncompiled.
    torch._dynamo.config.suppress_errors = True
    return torch.compile(network.extract_features, dynamic=False)
