"""Unoptimized implementations of the paper's method: Pillow, PNGs, a DataLoader and float32."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cache
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from performance.setups import CPU, FONTS
from performance.timing import time_call
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor, nn
from torch.utils.data import DataLoader, default_collate
from torchvision import datasets, models, transforms

from brainlike.networks.vgg import VGG
from brainlike.training.loop import Trainer

SIDE, GREY = 224, 105
_load_font = cache(ImageFont.truetype)
_to_grey_input = transforms.Compose([transforms.ToTensor(), transforms.Normalize([0.449], [0.226])])


def write_pngs(directory: Path, words: list[str], count: int) -> None:
    rng = np.random.default_rng(0)
    for index in range(count):
        label = index % len(words)
        font = _load_font(FONTS[rng.integers(len(FONTS))], int(rng.integers(14, 33)))
        text_mask = Image.new("L", (SIDE, SIDE))
        ImageDraw.Draw(text_mask).text((SIDE / 2, SIDE / 2), words[label], 255, font, anchor="mm")
        noise = rng.standard_normal((SIDE, SIDE), np.float32) * rng.uniform(0, 100)
        image = Image.fromarray((GREY + noise).clip(0, 255).astype(np.uint8))
        image.paste(0, mask=text_mask.rotate(rng.uniform(-20, 20), Image.Resampling.BILINEAR))
        (directory / str(label)).mkdir(exist_ok=True)
        image.save(directory / str(label) / f"{index}.png")


def make_loader(directory: Path, batch_size: int, **options: Any) -> DataLoader:
    normalise = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    images = datasets.ImageFolder(directory, transforms.Compose([transforms.ToTensor(), normalise]))
    return DataLoader(images, batch_size, **options)


class UnitNoise(nn.Module):
    def __init__(self, sd: float = 0.1) -> None:
        super().__init__()
        self.sd = sd

    def forward(self, x: Tensor) -> Tensor:
        return x + self.sd * torch.randn_like(x)


def build_noisy_vgg11(output_count: int) -> nn.Module:
    def insert_noise(layers: nn.Sequential, after: type) -> list[nn.Module]:
        pairs = ([layer, UnitNoise()] if isinstance(layer, after) else [layer] for layer in layers)
        return [layer for pair in pairs for layer in pair]

    network = models.vgg11_bn(num_classes=output_count)
    network.features = nn.Sequential(*insert_noise(network.features, nn.Conv2d))
    network.classifier = nn.Sequential(*insert_noise(network.classifier, nn.Linear)[:-1])
    return network


def make_trainer(
    network: nn.Module, batches: DataLoader, device: torch.device
) -> Callable[[], None]:
    """Return a function that trains for one pass over `batches`."""
    sgd = torch.optim.SGD(network.to(device).parameters(), 0.01, momentum=0.9, weight_decay=1e-4)

    def train() -> None:
        for images, labels in batches:
            logits = network(images.to(device, non_blocking=True))
            loss = nn.functional.cross_entropy(logits, labels.to(device))
            sgd.zero_grad()
            loss.backward()
            sgd.step()
            loss.item()

    return train


@torch.no_grad()
def compute_layer_norms(network: nn.Module, batches: DataLoader) -> list[Tensor]:
    norms = []
    for x, _ in batches:
        for layer in network.eval().features:
            if isinstance(layer, nn.MaxPool2d):
                norms.append(x.flatten(1).norm(dim=1))
            x = layer(x)
        x = x.flatten(1)
        for layer in network.classifier:
            x = layer(x)
            if isinstance(layer, nn.ReLU):
                norms.append(x.norm(dim=1))
        norms.append(x.relu().norm(dim=1))
    return norms


def to_standard_layers(network: VGG) -> nn.Sequential:
    """Copy `network` into standard PyTorch layers, in the default memory format."""
    network = deepcopy(network).to(memory_format=torch.contiguous_format)
    noise = UnitNoise(network.unit_noise)
    layers: list[nn.Module] = []
    for block in network.blocks.values():
        for layer in block:
            conv = nn.Conv2d(layer.conv.in_channels, layer.conv.out_channels, 3, padding=1)
            conv.weight, conv.bias = layer.conv.weight, layer.conv.bias
            layers += [conv, noise, layer.norm, nn.ReLU(inplace=True)]
        layers.append(nn.MaxPool2d(2, ceil_mode=True))
    layers.append(nn.Flatten())
    for dense in network.hidden.values():
        layers += [dense, noise, nn.ReLU(), nn.Dropout(network.architecture.dropout)]
    return nn.Sequential(*layers, network.output)


@torch.no_grad()
def read_words(network: nn.Module, words: list[str], size: tuple[int, int]) -> list[int]:
    """Draw each word on a canvas of `size` (width, height), and return the predicted indices."""
    font, predictions = _load_font(FONTS[0], 28), []
    for batch in batched(words, 128, strict=False):
        images = [Image.new("L", size, GREY) for _ in batch]
        for image, word in zip(images, batch, strict=True):
            ImageDraw.Draw(image).text((size[0] / 2, size[1] / 2), word, 0, font, anchor="mm")
        inputs = torch.stack([_to_grey_input(image.reduce(2)) for image in images])
        predictions += network(inputs).argmax(1).tolist()
    return predictions


def time_baseline_training(training: Trainer, steps: int) -> Iterator[float]:
    """Train on new PNG files, `steps` batches at a time, and yield the cumulative seconds.

    The time to write the files is excluded.
    """
    network, task, rng = training.network, training.task, np.random.default_rng(0)

    def decode(batch: list[tuple[Path, int]]) -> list[torch.Tensor]:
        return default_collate([(_to_grey_input(Image.open(file)), label) for file, label in batch])

    examples: list[tuple[Path, int]] = []
    batches = DataLoader(examples, training.batch, collate_fn=decode)
    train, elapsed = make_trainer(to_standard_layers(network).train(), batches, CPU), 0.0
    while True:
        labels = rng.integers(len(task.class_weights), size=steps * training.batch)
        images = task.images.draw(labels, rng, 1.0).round().byte().numpy()
        with TemporaryDirectory() as directory:
            examples[:] = [(Path(directory, f"{n}.png"), label) for n, label in enumerate(labels)]
            for image, (file, _) in zip(images, examples, strict=True):
                Image.fromarray(image).save(file)
            elapsed += time_call(train)
        yield elapsed
