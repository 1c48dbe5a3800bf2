"""Training images, rendered in batches on the training device."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from brainlike.networks.device import to_device
from brainlike.networks.noise import NoisePool
from brainlike.stimuli.settings import Canvas
from brainlike.stimuli.writing import apply_letter_case
from brainlike.training.glyphs import GlyphAtlas
from brainlike.training.settings import TextConfig

# Size ratio of successive mipmap levels. Stronger downsampling would alias thin strokes.
_LEVEL_RATIO = 1.25


class WordImages:
    """Words in a random font, size and angle, on a random amount of pixel noise."""

    def __init__(
        self,
        words: Sequence[str],
        fonts: Sequence[Path],
        canvas: Canvas,
        text: TextConfig,
        pixel_noise: float,
        device: torch.device,
        mixed_case: bool = False,
        shift: float = 0,
    ) -> None:
        self.height, self.width = canvas.height, canvas.width
        self.background, self.ink = canvas.background, canvas.ink
        self.word_count, self.mixed_case = len(words), mixed_case
        words = _expand_letter_cases(words) if mixed_case else words
        self.sizes = np.array(text.sizes) * canvas.zoom
        self.rotation = np.radians(text.rotation)
        self.pixel_noise, self.shift = pixel_noise, shift * canvas.zoom
        self.device = device
        self.font_count = len(fonts)
        self.level_count = 1 + int(self._compute_level(self.sizes[0])) if text.antialias else 1
        # Slightly above the largest size, which compensates for the blur of resampling.
        level_sizes = 1.25 * self.sizes[1] / _LEVEL_RATIO ** np.arange(self.level_count)
        self.atlas = GlyphAtlas(words, [(f, size) for size in level_sizes for f in fonts], device)
        widths = self.atlas.word_widths[: self.font_count].sum(axis=1)
        self.default_font = np.argsort(widths)[self.font_count // 2]
        self.noise = NoisePool(self.height * self.width, seed=0, device=device)
        self.pixels = make_pixel_grid(self.height, self.width, device)

    def draw(
        self, words: np.ndarray, rng: np.random.Generator, augmentation_strength: float = 1.0
    ) -> Tensor:
        """Render word indices as (batch_size, height, width) in 0..255; strength 0 is fixed."""
        atlas, batch_size = self.atlas, len(words)
        if self.mixed_case:
            words = words + self.word_count * rng.integers(3, size=batch_size)
        random_fonts = rng.integers(self.font_count, size=batch_size)
        fonts = np.where(
            rng.random(batch_size) < augmentation_strength, random_fonts, self.default_font
        )
        mean_size = self.sizes.mean()
        size = mean_size + augmentation_strength * (
            rng.uniform(self.sizes[0], self.sizes[1], batch_size) - mean_size
        )
        angle = augmentation_strength * rng.uniform(-self.rotation, self.rotation, batch_size)
        noise_sd = augmentation_strength * rng.uniform(0, self.pixel_noise, batch_size)
        fonts += self.font_count * self._compute_level(size).astype(int).clip(
            0, self.level_count - 1
        )

        # A word that would touch the edge is drawn smaller, never cropped.
        widths, heights = atlas.word_widths[fonts, words], atlas.font_heights[fonts]
        cos, sin = np.cos(angle), np.sin(angle)
        scale = np.minimum.reduce(
            [
                size / atlas.sizes[fonts],
                (self.width - 2) / (widths * cos + heights * abs(sin)),
                (self.height - 2) / (widths * abs(sin) + heights * cos),
            ]
        )
        length = int(widths.max())
        across = np.stack([-sin, cos, 0 * sin], axis=1) * (2 / atlas.height / scale)[:, None]
        along = np.stack([cos / scale, sin / scale, (widths - length) / 2], axis=1) * 2 / length
        if self.shift:
            max_shift = (self.width - 2 - scale * (widths * cos + heights * abs(sin))) / 2
            shifts = (
                augmentation_strength
                * rng.uniform(-1, 1, batch_size)
                * np.minimum(self.shift, max_shift)
            )
            for axis in (across, along):
                axis[:, 2] -= shifts * axis[:, 0]

        strips = atlas.render_strips(
            to_device(words, self.device), to_device(fonts, self.device), length
        )
        ink = warp(strips[:, None].float(), np.stack([across, along], axis=2), self.pixels)
        images = (
            self.noise.sample_like(ink, rng)
            * to_device(noise_sd, self.device).float()[:, None, None]
        )
        images.add_(self.background).clamp_(0, 255)
        images.addcmul_(images, ink, value=-1 / 255)
        return images.add_(ink, alpha=self.ink / 255) if self.ink else images

    def _compute_level(self, size: np.ndarray) -> np.ndarray:
        return np.log(self.sizes[1] / size) / np.log(_LEVEL_RATIO)


def _expand_letter_cases(capitals: Sequence[str]) -> list[str]:
    language = "tr" if any("İ" in word for word in capitals) else ""
    lower_case = [apply_letter_case(word, language, "lower") for word in capitals]
    return [
        *capitals,
        *lower_case,
        *(a[0] + b[1:] for a, b in zip(capitals, lower_case, strict=True)),
    ]


def make_pixel_grid(height: int, width: int, device: torch.device) -> Tensor:
    """Return each pixel's (x, y, 1) relative to the centre, of shape (height, width, 3)."""
    y, x = torch.meshgrid(
        torch.arange(height) - (height - 1) / 2,
        torch.arange(width) - (width - 1) / 2,
        indexing="ij",
    )
    return torch.stack([x, y, torch.ones_like(x)], dim=-1).to(device)


def warp(sources: Tensor, transforms: np.ndarray, pixels: Tensor) -> Tensor:
    """Sample `sources` (batch, 1, rows, columns) at `pixels`, after `transforms` (batch, 3, 2)."""
    height, width, _ = pixels.shape
    # Planar x and y coordinates are several times faster than interleaved ones.
    planes = to_device(transforms, pixels.device).float().mT.reshape(-1, 3) @ pixels.view(-1, 3).T
    grid = planes.view(-1, 2, height, width).permute(0, 2, 3, 1)
    return F.grid_sample(sources, grid, align_corners=False)[:, 0]


class PatchImages:
    """The pretraining task: classify patches of photographs, under rotation, zoom and lighting."""

    def __init__(
        self, photographs: np.ndarray, class_count: int, canvas: Canvas, device: torch.device
    ) -> None:
        """`photographs` has shape (n, side, side). Each class is one location in them."""
        self.side = side = photographs.shape[1]
        self.mosaic = torch.from_numpy(np.hstack(list(photographs))).to(device).float()
        self.pixels = make_pixel_grid(canvas.height, canvas.width, device)
        self.scale = side / 3 / max(canvas.height, canvas.width)
        self.centres = np.random.default_rng(0).uniform(0.25, 0.75, (class_count, 2)) * side
        self.centres[:, 0] += side * (np.arange(class_count) % len(photographs))

    def draw(
        self, labels: np.ndarray, rng: np.random.Generator, augmentation_strength: float = 1.0
    ) -> Tensor:
        def sample_jitter(limit: float) -> np.ndarray:
            return augmentation_strength * rng.uniform(-limit, limit, len(labels))

        angle, scale = sample_jitter(0.35), self.scale * np.exp(sample_jitter(0.25))
        cos, sin = scale * np.cos(angle), scale * np.sin(angle)
        x, y = (
            self.centres[labels].T
            + np.stack([sample_jitter(0.03), sample_jitter(0.03)]) * self.side
        )
        transforms = np.array([[cos, sin, x], [-sin, cos, y]]).T * 2 / self.mosaic.shape[::-1]
        transforms[:, 2] -= 1
        images = warp(self.mosaic.expand(len(labels), 1, -1, -1), transforms, self.pixels)
        gain, brightness = torch.from_numpy(
            np.stack([np.exp(sample_jitter(0.4)), sample_jitter(30)])
        ).to(images)
        return ((images - 128) * gain[:, None, None] + 128 + brightness[:, None, None]).clamp_(
            0, 255
        )
