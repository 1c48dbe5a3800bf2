"""Run stimuli through a network in batches, and reduce each layer's activations as they appear.

No result depends on the batch size or on the order of the stimuli.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from itertools import chain
from math import isqrt
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from brainlike.core.files import derive_seed
from brainlike.networks.base import (
    ActivationCallback,
    AddNoise,
    ObservableNetwork,
    ReaderNetwork,
)
from brainlike.networks.hooks import StopForward, require_equal_shapes
from brainlike.networks.noise import NoisePool
from brainlike.networks.settings import InferenceConfig

_PIXELS_PER_BATCH = 600_000
_ORIGINAL_IMAGES_PER_BATCH = 5

_get_noise_pool = lru_cache(maxsize=1)(NoisePool)


class RunningMoments:
    """Running mean and variance of each channel (axis 1)."""

    def __init__(self) -> None:
        self.count = 0
        self.mean = self.sum_of_squares = torch.zeros(())

    def update(self, x: Tensor) -> None:
        values = x.movedim(1, -1).flatten(0, -2)
        mean = values.mean(0)
        sum_of_squares = self.sum_of_squares + (values - mean).square_().sum(0).double()
        delta, total = mean.double() - self.mean, self.count + len(values)
        self.sum_of_squares = sum_of_squares + delta**2 * (self.count * len(values) / total)
        self.mean = self.mean + delta * (len(values) / total)
        self.count = total

    @property
    def variance(self) -> Tensor:
        return self.sum_of_squares / self.count


class ActivationExtractor:
    """Extracts a network's responses to a set of images.

    Parameters
    ----------
    network : ObservableNetwork
    ids : sequence of str, length n_stimuli
        They seed each stimulus's unit noise. Batches are formed in the order of the sorted ids.
    images : ndarray of shape (n_stimuli, height, width)
        Grey levels in 0..255. An external network also takes the result of `to_object_array`.
    inference : InferenceConfig
    batch_size : int, optional
        By default it follows from the image size.
    """

    def __init__(
        self,
        network: ObservableNetwork,
        ids: Sequence[str],
        images: np.ndarray,
        inference: InferenceConfig,
        batch_size: int | None = None,
    ) -> None:
        self.network, self.images, self.ids = network.eval(), images, [str(id_) for id_ in ids]
        self.seed, self.batch_norm, self.each_step = (
            inference.seed,
            inference.batch_norm,
            inference.each_step,
        )
        self.device = next(chain(network.parameters(), network.buffers())).device
        if images.dtype == object:
            batch_size = batch_size or _ORIGINAL_IMAGES_PER_BATCH
        size = batch_size or max(1, _PIXELS_PER_BATCH // images[0].size)
        self.batches = np.split(np.argsort(self.ids), range(size, len(self.ids), size))

    def record(
        self,
        reduce: Callable[[str, Tensor], Tensor],
        before_noise: ActivationCallback | None = None,
    ) -> dict[str, np.ndarray]:
        """Return `reduce(layer, activations)` for each layer, with one row per stimulus.

        `before_noise` receives every tensor to which unit noise is about to be added.
        """
        recorded: dict[str, np.ndarray] = {}
        shapes: dict[str, torch.Size] = {}

        def store_batch(layer: str, x: Tensor) -> None:
            require_equal_shapes(layer, {x.shape[1:], shapes.setdefault(layer, x.shape[1:])})
            values = reduce(layer, x).cpu().numpy()
            if layer not in recorded:
                recorded[layer] = np.empty((len(self.ids), *values.shape[1:]), values.dtype)
            recorded[layer][rows] = values

        with torch.no_grad(), self._set_batch_norm_statistics():
            for rows in self.batches:
                self._run_batch(rows, store_batch, before_noise)
        return recorded

    def compute_norms(self) -> dict[str, np.ndarray]:
        """Return each layer's L2 norm, of shape (n_stimuli,)."""
        return self.record(lambda _, x: compute_l2_norm(x))

    def compute_features(self, max_features: int | None = None) -> dict[str, np.ndarray]:
        """Return each layer as (n_stimuli, n_features), with maps pooled to `max_features`."""

        def flatten_activations(layer: str, x: Tensor) -> Tensor:
            if max_features and x.ndim == 4 and x[0].numel() > max_features:
                if layer in self.network.trailing_channel_layers:
                    x = x.movedim(-1, 1)
                side = max(1, isqrt(max_features // x.shape[1]))
                x = F.adaptive_avg_pool2d(x, (min(side, x.shape[2]), min(side, x.shape[3])))
            return x.flatten(1)

        return self.record(flatten_activations)

    def compute_decisions(self, primes: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return a reader's decision times and predicted word indices, each (n_stimuli,)."""
        reader = self.network
        assert isinstance(reader, ReaderNetwork)
        times, words = np.empty(len(self.ids), np.float32), np.empty(len(self.ids), int)
        with torch.no_grad(), self._set_batch_norm_statistics():
            for rows in self.batches:
                decisions = reader.compute_decisions(
                    self._to_tensor(self.images[rows]),
                    self._make_noise(rows),
                    None if primes is None else self._to_tensor(primes[rows]),
                )
                times[rows], words[rows] = (values.cpu() for values in decisions)
        return times, words

    def _run_batch(
        self,
        rows: np.ndarray,
        observe: ActivationCallback | None = None,
        before_noise: ActivationCallback | None = None,
    ) -> None:
        add_noise = self._make_noise(rows)

        def report_and_add_noise(x: Tensor, layer: str) -> Tensor:
            if before_noise:
                before_noise(layer, x)
            return add_noise(x, layer)

        images: Any = self.images[rows]
        if images.dtype != object:
            images = self._to_tensor(images)
        if self.each_step and observe:
            self.network.forward_steps(images, report_and_add_noise, observe)
        else:
            self.network(images, report_and_add_noise, observe)

    def _to_tensor(self, images: np.ndarray) -> Tensor:
        return torch.from_numpy(images).to(self.device).float()

    def _make_noise(self, rows: np.ndarray) -> AddNoise:
        if not self.network.unit_noise:
            return lambda x, _: x
        seed = derive_seed(self.seed, "unit noise")
        pool = _get_noise_pool(self.network.max_layer_size, seed, self.device)
        return pool.make_stimulus_noise(self.network.unit_noise, [self.ids[row] for row in rows])

    @contextmanager
    def _set_batch_norm_statistics(self) -> Iterator[None]:
        """In `whole_set` mode, replace each batch norm's running statistics by those of this set.

        A layer's statistics depend on those of the preceding layers, so each needs its own pass.
        """
        original = {}
        try:
            for norm in self._list_batch_norms() if self.batch_norm == "whole_set" else []:
                moments = self._compute_input_moments(norm)
                original[norm] = norm.running_mean, norm.running_var
                norm.running_mean, norm.running_var = moments.mean.float(), moments.variance.float()
            yield
        finally:
            for norm, statistics in original.items():
                norm.running_mean, norm.running_var = statistics

    def _list_batch_norms(self) -> list[nn.BatchNorm2d]:
        """Return the batch norms in the order of their first call."""
        called: list[nn.BatchNorm2d] = []
        with ExitStack() as handles:
            for module in self.network.modules():
                if isinstance(module, nn.BatchNorm2d):
                    handle = module.register_forward_pre_hook(lambda norm, _: called.append(norm))
                    handles.enter_context(handle)
            self._run_batch(self.batches[0][:1])
        return list(dict.fromkeys(called))

    def _compute_input_moments(self, norm: nn.Module) -> RunningMoments:
        moments = RunningMoments()

        def update_and_stop(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            moments.update(inputs[0])
            raise StopForward

        with norm.register_forward_pre_hook(update_and_stop):
            for rows in self.batches:
                with suppress(StopForward):
                    self._run_batch(rows)
        return moments


def to_object_array(images: Sequence[object]) -> np.ndarray:
    """Return paths, Pillow images or arrays of any sizes as an array of shape (n_images,)."""
    return np.fromiter(images, object, len(images))


def compute_l2_norm(x: Tensor) -> Tensor:
    """Return the L2 norm over all axes but the first."""
    return x.square().sum(tuple(range(1, x.ndim))).sqrt()


def compute_layer_activity(
    network: ObservableNetwork, ids: Sequence[str], images: np.ndarray, inference: InferenceConfig
) -> dict[str, np.ndarray]:
    """Return each layer's L2 norm or mean (`summary`) for images (n_stimuli, height, width)."""
    extractor = ActivationExtractor(network, ids, images, inference)
    if inference.summary == "mean":
        return extractor.record(lambda _, x: x.mean(tuple(range(1, x.ndim))))
    return extractor.compute_norms()


def compute_kernels(extractor: ActivationExtractor, max_features: int) -> dict[str, np.ndarray]:
    """Return each layer's Gram matrix (n_stimuli, n_stimuli) of features centred over stimuli."""
    kernels = {}
    for layer, values in extractor.compute_features(max_features).items():
        values -= values.mean(axis=0, dtype=np.float64).astype(values.dtype)
        kernels[layer] = values @ values.T
    return kernels


def describe_responses(
    extractor: ActivationExtractor,
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray], dict[str, dict[str, float]]]:
    """Return, per layer, the L2 norms, the most active units' indices, and `units` and `signal`.

    `signal` is the SD of a unit's input at the point where noise is added, pooled over units.
    """
    signals: dict[str, RunningMoments] = defaultdict(RunningMoments)
    statistics: dict[str, dict[str, float]] = {}

    def reduce(layer: str, x: Tensor) -> Tensor:
        statistics[layer] = {"units": x[0].numel()}
        top_unit = x.argmax(1) if x.ndim == 2 else x.new_zeros(len(x))
        return torch.stack([compute_l2_norm(x), top_unit], dim=1)

    recorded = extractor.record(reduce, lambda name, x: signals[name].update(x))
    for name, moments in signals.items():  # a block is represented by its last convolution
        layer = name if name in statistics else name.partition(".")[0]
        statistics[layer]["signal"] = moments.variance.mean().sqrt().item()
    norms = {layer: values[:, 0] for layer, values in recorded.items()}
    top_units = {layer: values[:, 1].astype(int) for layer, values in recorded.items()}
    return norms, top_units, statistics
