"""Train the letter detector on random letter strings, with the CTC loss (Graves et al. 2006)."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from brainlike.core.errors import InputError
from brainlike.core.files import derive_seed
from brainlike.lexical.detector import DetectorArchitecture, LetterDetector, encode_texts
from brainlike.lexical.settings import DetectorConfig
from brainlike.stimuli.settings import Canvas
from brainlike.training.images import WordImages
from brainlike.training.optimizers import Muon
from brainlike.training.settings import TextConfig

log = logging.getLogger(__name__)

# Increment when the same settings and fonts would give different weights, beyond rounding.
# Version 1 denotes the trainings of the first release, which also have legacy keys.
TRAINING_VERSION = 2

PUNCTUATION = "#%&*+-.,:<=>?@"
"""Characters that occur in the training strings without a label."""
_PUNCTUATION_PROBABILITY = 0.04
_ACCENTED_LETTER_WEIGHT = 0.3  # sampling weight, relative to the letters a to z
_MAX_STRING_LENGTH, _MAX_STRING_COUNT = 10, 20_000
_IMAGE_WIDTH, _HORIZONTAL_SHIFT, _VERTICAL_SHIFT = 126, 8, 3  # in the paper's pixels
_ROTATION = 2  # degrees
_MAX_MASK_SD = 100  # grey levels, in the one image of each batch that has no text
_WARMUP_FRACTION, _DECAY_FRACTION = 0.03, 0.7
_ADAM_RATE_FACTOR = 0.3
_REPORT_STEPS = 200


def generate_strings(alphabet: str, count: int, rng: np.random.Generator) -> list[str]:
    """Return `count` random strings in upper, lower and title case. Long ones are more frequent."""
    weights = np.array([1 if c.isascii() else _ACCENTED_LETTER_WEIGHT for c in alphabet])
    shape = count, _MAX_STRING_LENGTH
    characters = np.where(
        rng.random(shape) < _PUNCTUATION_PROBABILITY,
        rng.choice(list(PUNCTUATION), shape),
        rng.choice(list(alphabet), shape, p=weights / weights.sum()),
    )
    lengths = np.ceil(_MAX_STRING_LENGTH * np.sqrt(1 - rng.random(count))).astype(int)
    cases = str.upper, str.lower, str.capitalize, str.upper, str.lower
    return [
        cases[index % len(cases)]("".join(row[:length]))
        for index, (row, length) in enumerate(zip(characters.tolist(), lengths, strict=True))
    ]


def make_image_generator(
    texts: Sequence[str],
    fonts: Sequence[Path],
    canvas: Canvas,
    config: DetectorConfig,
    device: torch.device,
    *,
    mixed_case: bool = False,
) -> WordImages:
    """Return a renderer of `texts` with the fonts, sizes, angles and pixel noise of training."""
    text = TextConfig(sizes=config.sizes, rotation=_ROTATION, antialias=True)
    return WordImages(
        texts, fonts, canvas, text, config.pixel_noise, device, mixed_case, _HORIZONTAL_SHIFT
    )


def train_detector(
    config: DetectorConfig, canvas: Canvas, fonts: Sequence[Path], seed: int, device: torch.device
) -> LetterDetector:
    """Train a letter detector.

    Parameters
    ----------
    config : DetectorConfig
    canvas : Canvas
        Only its zoom and grey levels are used, because the detector takes images of any size.
    fonts : sequence of Path
        Each must cover both cases of `config.alphabet`, and `PUNCTUATION`.
    seed : int
        Seed of the initial weights and of the images.
    device : torch.device

    Returns
    -------
    detector : LetterDetector
        In evaluation mode.
    """
    architecture = DetectorArchitecture(
        config.letters, list(config.widths), canvas.zoom, canvas.background, canvas.ink
    )
    rng = np.random.default_rng(derive_seed(seed, "letter detector"))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(rng.integers(2**62))
        detector = LetterDetector(architecture).to(device)
    strings = generate_strings(config.alphabet, min(config.images, _MAX_STRING_COUNT), rng)
    labels = encode_texts(strings, config.letters).to(device)
    height, margin = architecture.band_height, 2 * round(_VERTICAL_SHIFT * canvas.zoom)
    strip = replace(canvas, height=height + margin, width=ceil(_IMAGE_WIDTH * canvas.zoom))
    generator = make_image_generator(strings, fonts, strip, config, device)

    rate, step_count = config.learning_rate, ceil(config.images / config.batch_size)
    kernels = [weight for weight in detector.parameters() if weight.ndim == 4]
    others = [weight for weight in detector.parameters() if weight.ndim != 4]
    muon = Muon([{"params": kernels}], momentum=0.9, weight_decay=0.05, dtype=torch.float32)
    adam = torch.optim.Adam(others, betas=(0.9, 0.99))
    for step in range(step_count):
        progress = (step + 0.5) / step_count
        factor = min(1, progress / _WARMUP_FRACTION, (1 - progress) / _DECAY_FRACTION)
        muon.param_groups[0]["lr"] = factor * rate
        adam.param_groups[0]["lr"] = factor * rate * _ADAM_RATE_FACTOR
        rows, top = rng.integers(len(strings), size=config.batch_size), rng.integers(margin + 1)
        images, targets = generator.draw(rows, rng)[:, top : top + height], labels[rows.tolist()]
        # Without images of noise alone, the detector reports confident letters in any texture.
        noise = generator.noise.sample_like(images[:1], rng)[0] * rng.uniform(0, _MAX_MASK_SD)
        images[0], targets[0] = (canvas.background + noise).clamp(0, 255), 0
        loss = _compute_ctc_loss(detector(images), targets)
        if not loss.isfinite():
            raise InputError(
                f"The letter detector's loss became {loss.item()} at step {step + 1} of "
                f"{step_count}. Lower its learning_rate, which is {rate}."
            )
        detector.zero_grad()
        loss.backward()
        muon.step()
        adam.step()
        if (step + 1) % _REPORT_STEPS == 0:
            log.info("letter detector: %3.0f%%, loss %.3f", 100 * progress, loss.item())
    return detector.eval()


def _compute_ctc_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the loss per letter. `labels` has shape (batch_size, max_length), padded with 0."""
    lengths = labels.count_nonzero(1)
    log_probabilities = logits.log_softmax(2).transpose(0, 1)
    frame_counts = torch.full_like(lengths, logits.shape[1])
    loss = F.ctc_loss(
        log_probabilities, labels, frame_counts, lengths, reduction="sum", zero_infinity=True
    )
    return loss / lengths.sum().clamp(min=1)
