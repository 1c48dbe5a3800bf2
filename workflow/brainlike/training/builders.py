"""Build a network, its task and its trainer from a training configuration."""

import logging
from pathlib import Path

import numpy as np
import torch

from brainlike.core.files import derive_seed
from brainlike.networks.base import TrainableNetwork
from brainlike.networks.device import select_dtype
from brainlike.networks.storage import NETWORK_CLASSES, StoredModel
from brainlike.training.configs import PatchTrainingConfig, TrainingConfig, WordTrainingConfig
from brainlike.training.images import PatchImages, WordImages
from brainlike.training.loop import Trainer, TrainingTask
from brainlike.training.models import ModelConfig

log = logging.getLogger(__name__)


def initialize_network(
    setup: TrainingConfig, outputs: int, start: StoredModel | None
) -> TrainableNetwork:
    model = setup.model
    initialization_seeds = [model.start] if isinstance(model, ModelConfig) and model.start else []
    torch.manual_seed(derive_seed(setup.seed, "weights", *initialization_seeds))
    network = NETWORK_CLASSES[model.kind].from_config(model, setup.canvas, outputs)
    if start and isinstance(model, ModelConfig):
        copied = network.copy_weights_from(start.network, with_output=not model.reads)
        log.info("copied from the network pretrained on %s: %s", start.facts["learned"], copied)
    return network


def build_word_task(
    setup: WordTrainingConfig,
    frequencies: dict[str, float],
    fonts: list[Path],
    device: torch.device,
) -> TrainingTask:
    model, recipe, words = setup.model, setup.recipe, list(frequencies)
    # Rendered at the downsampled resolution, where averaging has reduced the noise SD.
    images = WordImages(
        words,
        fonts,
        setup.canvas.downsample(model.shrink),
        setup.text_config,
        model.pixel_noise / model.shrink,
        device,
        setup.mixed_case or model.mixed_case,
        model.shift,
    )
    return TrainingTask(
        images,
        np.array(list(frequencies.values())) ** model.frequency_power,
        recipe.images + recipe.images_per_word * len(words),
        recipe,
        derive_seed(setup.seed, "words", model.shuffle),
    )


def build_patch_task(
    setup: PatchTrainingConfig, photographs: np.ndarray, device: torch.device
) -> TrainingTask:
    images, seed = (
        PatchImages(photographs, setup.spots, setup.canvas, device),
        derive_seed(setup.seed, "pictures"),
    )
    return TrainingTask(images, np.ones(setup.spots), setup.recipe.images, setup.recipe, seed)


def build_trainer(
    network: TrainableNetwork,
    task: TrainingTask,
    precision: str,
    device: torch.device,
    compile_on_gpu: bool,
) -> Trainer:
    dtype, compiled = select_dtype(precision, device), compile_on_gpu and device.type == "cuda"
    return Trainer(network.to(device), task, dtype, compiled=compiled)
