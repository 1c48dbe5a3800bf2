"""TRACE's fits, against a loop over torch modules."""

from collections.abc import Iterator
from math import ceil

import numpy as np
import torch
from performance.timing import Measurement, time_interleaved
from torch import nn

from brainlike.studies.trace.samples import NEVER_HELD_OUT, LabelledSamples
from brainlike.studies.trace.settings import AutoencoderRecipe
from brainlike.studies.trace.sweeps import FitSpec, TraceSweep

FIT_COUNT, CLASS_COUNT = 8, 10
RECIPE = AutoencoderRecipe(hidden=256, epochs=100, max_steps=50, batch_size=64, learning_rate=0.003)
# (n_samples, n_features) after 98% truncation.
SHAPES = {"digits": (20, 64), "Haxby": (20, 530), "Fashion-MNIST": (1200, 784)}


def fit_baseline(values: torch.Tensor, labels: torch.Tensor) -> None:
    feature_count, hidden = values.shape[1], RECIPE.hidden
    encoder = nn.Sequential(nn.Linear(feature_count, hidden), nn.Tanh(), nn.Linear(hidden, 2))
    decoder = nn.Sequential(nn.Linear(2, hidden), nn.Tanh(), nn.Linear(hidden, feature_count))
    classifier = nn.Linear(2, CLASS_COUNT)
    weights = nn.ModuleList([encoder, decoder, classifier]).parameters()
    optimizer = torch.optim.Adam(weights, RECIPE.learning_rate, fused=True)
    batch_count, batches = ceil(len(values) / RECIPE.batch_size), []
    for _ in range(RECIPE.max_steps):
        batches = batches or list(torch.randperm(len(values)).tensor_split(batch_count))
        rows = batches.pop()
        codes = encoder(batch := values[rows])
        entropy = nn.functional.cross_entropy(classifier(codes), labels[rows])
        optimizer.zero_grad()
        (nn.functional.mse_loss(decoder(codes), batch) + 0.01 * entropy).backward()
        optimizer.step()


def measure() -> Iterator[Measurement]:
    torch.set_num_threads(1)
    for name, shape in SHAPES.items():
        seconds, baseline = _time_fits(*shape)
        label = f"{FIT_COUNT} TRACE fits, sized as {name} (plain PyTorch)"
        yield Measurement(label, seconds, baseline, "s", baseline / seconds)


def _time_fits(sample_count: int, feature_count: int) -> list[float]:
    values = np.random.default_rng(0).random((sample_count + 1, feature_count), np.float32)
    labels = np.arange(sample_count + 1) % CLASS_COUNT
    folds = np.array([NEVER_HELD_OUT] * sample_count + [0])
    samples = LabelledSamples(
        values, labels, np.arange(CLASS_COUNT), folds, np.empty(0), np.empty(0)
    )
    sweep = TraceSweep(samples, RECIPE, 0.01, kl_weight=1, readout_samples=sample_count, seed=0)
    fits = [FitSpec("TRACE", 2, 0.0, repeat) for repeat in range(FIT_COUNT)]
    tensors = torch.tensor(values[:sample_count]), torch.tensor(labels[:sample_count])
    return time_interleaved(
        lambda: [sweep.fit_model(fit, torch.device("cpu")) for fit in fits],
        lambda: [fit_baseline(*tensors) for _ in fits],
    )
