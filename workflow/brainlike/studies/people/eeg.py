"""The documented import path of the base class for evoked responses."""

from brainlike.benchmarks.dataset import Waves

__all__ = ["Waves"]
