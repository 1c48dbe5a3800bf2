"""External vision networks: from timm, torchvision, Hugging Face or a user's factory function."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from brainlike.core.errors import InputError
from brainlike.networks.base import ActivationCallback, AddNoise, ObservableNetwork
from brainlike.networks.hooks import (
    ForwardHooks,
    find_mismatch,
    find_nondeterministic_output,
    get_batch_tensor,
    has_trailing_channels,
    require_equal_shapes,
)
from brainlike.networks.libraries import (
    HubVisionNetwork,
    build_network,
    build_preprocessing,
    load_weights,
)
from brainlike.networks.settings import NetworkConfig
from brainlike.stimuli.drawing import to_grey_levels
from brainlike.stimuli.images import load_colour_image
from brainlike.stimuli.settings import PAPER_CANVAS

_MAX_DEFAULT_LAYERS = 8
_PROBE_LEVELS = (64, 192), (0, 128), (128, 256)  # distinct, so that batch statistics differ


class ExternalNetwork(ObservableNetwork):
    """An image network with its preprocessing, in the calling convention of `ObservableNetwork`.

    The constructor runs the network, and rejects it if its layers use unloaded weights, are not
    deterministic, or depend on the other images of a batch. It selects the channels-last format,
    and ends the forward pass at the last layer, only if the outputs stay the same.
    """

    mean: Tensor
    sd: Tensor

    def __init__(self, network: nn.Module, config: NetworkConfig) -> None:
        super().__init__()
        self.network, self.source = network.eval(), config.source
        self.memory_format, self._stop_early = torch.contiguous_format, False
        self._needs_two_images = False
        self.preprocessing = build_preprocessing(network, config)
        for name in ("mean", "sd"):
            values = getattr(self.preprocessing, name)
            self.register_buffer(name, torch.tensor(values).float().view(-1, 1, 1))
        rng, shape = np.random.default_rng(0), (PAPER_CANVAS.height, PAPER_CANVAS.width, 3)
        probes = self.preprocess(rng.integers(*levels, shape, np.uint8) for levels in _PROBE_LEVELS)
        self.size, example = probes.shape[-1], probes[:2]
        layers = config.layers or _find_default_layers(network, example.clone())
        modules = layers if isinstance(layers, dict) else {name: name for name in layers}
        self._hooks = ForwardHooks(network, modules, example.clone())
        self.layers = self._hooks.layers
        expected = self._record_probe(probes, [0, 1])
        self.trailing_channel_layers = {k for k, x in expected.items() if has_trailing_channels(x)}
        self._select_memory_format(probes, expected)
        self._stop_early = True
        try:
            self._verify_layers(probes, expected)
        except InputError:  # a network may reset its state at the end of a complete pass
            self._stop_early = False
            self._record_probe(probes, [0, 1])
            self._verify_layers(probes, expected)

    def forward(
        self,
        images: Tensor | np.ndarray,
        add_noise: AddNoise,
        observe: ActivationCallback | None = None,
    ) -> None:
        """Run on a batch of grey levels, or on an object array of whatever `preprocess` takes."""
        if isinstance(images, Tensor):
            images = images.round().clamp(0, 255).byte().cpu().numpy()
        self._run_network(self.preprocess(images), observe or (lambda *_: None))

    def preprocess(self, images: Iterable[Path | Image.Image | np.ndarray]) -> Tensor:
        """Return the network's input (n_images, n_channels, height, width)."""
        inputs, mode = [], "RGB" if len(self.mean) == 3 else "L"
        for item in images:
            image = Image.fromarray(to_grey_levels(item)) if isinstance(item, np.ndarray) else item
            image = load_colour_image(image, PAPER_CANVAS.background)
            inputs.append(self.preprocessing.transform(image.convert(mode)))
        require_equal_shapes(f"the input of {self.source}", {x.shape for x in inputs})
        return torch.stack(inputs).to(self.mean.device)

    def _run_network(self, inputs: Tensor, observe: ActivationCallback) -> None:
        image_count = len(inputs)
        if image_count == 1 and self._needs_two_images:
            inputs = torch.cat([inputs, inputs])
        self._hooks(
            inputs.contiguous(memory_format=self.memory_format),
            lambda layer, x: observe(layer, x[:image_count]),
            stop_early=self._stop_early,
        )

    @torch.no_grad()
    def _record_probe(self, probes: Tensor, indices: list[int]) -> dict[str, Tensor]:
        """Return each layer's output for `probes[0]`, in the batch `probes[indices]`."""
        outputs, row = dict[str, Tensor](), [indices.index(0)]
        self._run_network(probes[indices], lambda layer, x: outputs.update({layer: x[row]}))
        return outputs

    def _select_memory_format(self, probes: Tensor, expected: dict[str, Tensor]) -> None:
        self.memory_format = torch.channels_last
        with suppress(Exception):  # such as from `x.view`, which needs the contiguous format
            if not find_mismatch(expected, self._record_probe(probes, [0, 1])):
                return
        self.memory_format = torch.contiguous_format

    def _verify_layers(self, probes: Tensor, expected: dict[str, Tensor]) -> None:
        record = partial(self._record_probe, probes)
        for layer, values in expected.items():
            if not values.isfinite().all():
                message = getattr(self.network, "unloaded_error", None)
                raise InputError(f"source: {message or f'{layer} is NaN or infinite.'}")
        if name := find_nondeterministic_output(partial(record, [0, 1]), expected):
            raise InputError(
                f"source: {name} is not deterministic: one image gave two results. Disable "
                "dropout, masking and noise in evaluation mode."
            )
        try:
            alone = record([0])
        except Exception:  # `x.squeeze()` also removes the batch axis of a single image
            self._needs_two_images, alone = True, expected
        if name := find_mismatch(expected, record([2, 0])) or find_mismatch(expected, alone):
            raise InputError(
                f"source: {name} depends on the other images of the batch, as with a batch norm "
                "that has no running statistics."
            )


def load_network(config: NetworkConfig, weights: Path | None) -> ExternalNetwork:
    """Build the network of `config` offline, with the `state_dict` file `weights` if given."""
    network = build_network(config.source)
    if weights:
        load_weights(network, weights, config.source)
    return ExternalNetwork(network, config).eval()


@contextmanager
def convert_network_errors(source: str) -> Iterator[None]:
    """Report any exception of a library or of user code as an `InputError` about `source`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"source: {source} could not be built, or failed on a test image. "
            f"{type(error).__name__}: {error}"
        ) from error


def _find_default_layers(network: nn.Module, example: Tensor) -> list[str]:
    """Return timm's feature stages and classifier, or else the top-level modules."""
    if isinstance(network, HubVisionNetwork):
        return network.layers
    modules = dict(network.named_modules())
    names = [stage["module"] for stage in getattr(network, "feature_info", [])]
    if names and hasattr(network, "get_classifier"):
        classifier = network.get_classifier()  # type: ignore[operator]
        names += [name for name, module in modules.items() if module is classifier]
    else:
        auxiliary = nn.Dropout | nn.Identity | nn.Flatten | nn.BatchNorm2d | nn.ModuleList
        for depth in (1, 2, 3):  # VGG, for one, has all of its convolutions in a single child
            names = [
                name
                for name, module in modules.items()
                if name and name.count(".") < depth and not isinstance(module, auxiliary)
                if name.count(".") == depth - 1 or not any(module.children())
            ]
            if len(names) > 4:
                break
    if len(names) > _MAX_DEFAULT_LAYERS:
        indices = np.linspace(0, len(names) - 1, _MAX_DEFAULT_LAYERS).round().astype(int)
        names = [names[index] for index in indices]
    returns_batch: dict[str, bool] = {}

    def record_output(name: str, _: nn.Module, inputs: Any, output: Any) -> None:
        is_batch = get_batch_tensor(output, len(example)) is not None
        returns_batch[name] = is_batch and returns_batch.get(name, True)

    try:
        with torch.no_grad(), ExitStack() as handles:
            for name in names:
                hook = partial(record_output, name)
                handles.enter_context(network.get_submodule(name).register_forward_hook(hook))
            network(example)
    except RuntimeError as error:
        raise InputError(
            f"source failed on an input of shape {tuple(example.shape)}. Set size, and give mean "
            f"and sd one number per input channel. {error}"
        ) from error
    if not (observable := [name for name in names if returns_batch.get(name)]):
        raise InputError("layers must name at least one submodule, and source has no default one.")
    return observable
