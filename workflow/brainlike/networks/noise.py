"""Gaussian noise read from a pool at random offsets, which is much faster than sampling it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from brainlike.core.files import derive_seed
from brainlike.networks.base import AddNoise

_OFFSET_COUNT = 2**22


class NoisePool:
    def __init__(
        self, max_size: int, seed: int, device: torch.device, dtype: torch.dtype = torch.float32
    ) -> None:
        """`max_size` is the largest number of values that one image needs in one call."""
        values = np.random.default_rng(seed).standard_normal(
            max_size + _OFFSET_COUNT, dtype=np.float32
        )
        self.values = torch.from_numpy(values).to(device, dtype)
        self.seed = seed

    def sample_like(self, x: Tensor, rng: np.random.Generator) -> Tensor:
        """Return a view of the pool with the shape of the contiguous batch `x`."""
        return _as_overlapping_rows(self._sample_window(rng), x)

    def make_batch_noise(
        self, sd: float, rng: np.random.Generator, layer_count: int = 1
    ) -> AddNoise:
        """Return noise for one forward pass. Offsets are sampled here, so the pass compiles."""
        windows = [self._sample_window(rng) for _ in range(layer_count)]

        def add(x: Tensor, _: str) -> Tensor:
            noise = _as_overlapping_rows(windows.pop(), x.movedim(1, -1)).movedim(-1, 1)
            return x.add_(noise, alpha=sd)

        return add if sd else lambda x, _: x

    def make_stimulus_noise(self, sd: float, ids: Sequence[str]) -> AddNoise:
        """Return noise that depends only on the stimulus id and the layer, not on the batch."""

        def add(x: Tensor, layer: str) -> Tensor:
            if sd:
                rows = x.movedim(1, -1)
                windows = self.values.unfold(0, rows[0].numel(), 1).unflatten(1, rows.shape[1:])
                for row, stimulus in zip(rows, ids, strict=True):
                    start = derive_seed(self.seed, stimulus, layer) % _OFFSET_COUNT
                    row.add_(windows[start], alpha=sd)
            return x

        return add

    def _sample_window(self, rng: np.random.Generator) -> Tensor:
        """Return a slice of the pool at a random offset, with constant size and alignment."""
        start = 8 * int(rng.integers(_OFFSET_COUNT // 16))
        return self.values[start : start - _OFFSET_COUNT // 2]


def _as_overlapping_rows(window: Tensor, batch: Tensor) -> Tensor:
    step = min(1000, _OFFSET_COUNT // 2 // len(batch))
    return window.unfold(0, batch[0].numel(), step)[: len(batch)].view(batch.shape)
