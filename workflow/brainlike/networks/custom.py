"""A reader built by a user's factory. brainlike adds the output layer, unit noise and dropout."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from brainlike.core.errors import InputError
from brainlike.networks.base import ActivationCallback, AddNoise, Architecture, TrainableNetwork
from brainlike.networks.factories import get_allowed_factories, import_factory
from brainlike.networks.hooks import ForwardHooks
from brainlike.networks.settings import ArchitectureConfig
from brainlike.stimuli.settings import Canvas


@dataclass(frozen=True, kw_only=True)
class CustomArchitecture(Architecture):
    factory: str
    layers: tuple[str, ...]


class CustomNetwork(TrainableNetwork):
    kind = "own"
    architecture_class = CustomArchitecture

    def __init__(self, config: CustomArchitecture) -> None:
        super().__init__(config)
        if config.factory not in get_allowed_factories():
            raise InputError(
                f"This model was built by {config.factory}, and opening a file runs no "
                "code. If you trust that function, pass it: `brainlike.load(path, factory=...)`."
            )
        height, width = config.get_size()
        self.body = import_factory(config.factory)(
            replace(config, height=height, width=width, shrink=1)
        )
        if not isinstance(self.body, nn.Module):
            raise InputError(f"{config.factory} must return a torch.nn.Module.")
        containers = nn.ModuleList | nn.ModuleDict
        children = [
            n for n, module in self.body.named_children() if not isinstance(module, containers)
        ]
        if "output" in (layers := config.layers or children) or not layers:
            raise InputError("layers: name at least one module, and none that is called `output`.")
        example, sizes = torch.zeros(2, config.channels, height, width), list[int]()
        self._hooks = ForwardHooks(self.body.eval(), {name: name for name in layers}, example)
        features = self._hooks(example, lambda _, x: sizes.append(x[0].numel()))
        if not isinstance(features, Tensor) or features.ndim != 2 or len(features) != len(example):
            raise InputError(f"{config.factory}: the output must have shape (batch, n_features).")
        self.noisy_layer_count, self.max_layer_size = len(sizes), max(sizes)
        self.blocks, self.output = nn.ModuleDict(), nn.Linear(features.shape[1], config.outputs)
        nn.init.normal_(self.output.weight, std=0.01)
        nn.init.zeros_(self.output.bias)

    def extract_features(
        self, images: Tensor, add_noise: AddNoise, observe: ActivationCallback | None = None
    ) -> Tensor:
        def add_noise_and_record(name: str, x: Tensor) -> Tensor:
            x = add_noise(x.clone(), name)
            if observe:
                observe(name, x)
            return x

        # User code may need the contiguous format, as `x.view` does.
        x = self.normalize_input(images).clone(memory_format=torch.contiguous_format)
        features = F.dropout(self._hooks(x, add_noise_and_record), self.dropout, self.training)
        if torch.is_autocast_enabled(x.device.type):  # operations such as LayerNorm keep float32
            return features.to(torch.get_autocast_dtype(x.device.type))
        return features

    def copy_weights_from(self, source: TrainableNetwork, *, with_output: bool) -> list[str]:
        state = self.state_dict()
        shared = {
            name: value
            for name, value in source.state_dict().items()
            if name in state and value.shape == state[name].shape
            if with_output or not name.startswith("output.")
        }
        self.load_state_dict(shared, strict=False)
        return list(shared)


def check_custom_network(shape: ArchitectureConfig, canvas: Canvas) -> list[str]:
    """Build the network, backpropagate from two images, and return the error messages."""
    try:
        network = CustomNetwork.from_config(shape, canvas, 2).train()
        network(torch.rand(2, canvas.height, canvas.width), lambda x, _: x).sum().backward()
    except InputError as error:
        return list(error.errors)
    except Exception as error:  # user code may raise any exception
        return [f"{shape.factory} failed on a test image. {type(error).__name__}: {error}"]
    return []
