"""A VGG with configurable blocks, widths and dense layers, batch norm and unit noise."""

from collections.abc import Mapping
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from brainlike.networks.base import ActivationCallback, AddNoise, Architecture, TrainableNetwork
from brainlike.networks.layers import BatchNorm, Conv3x3, max_pool


class ConvLayer(nn.Module):
    """A convolution and its batch norm. The caller adds unit noise between them, and the ReLU."""

    def __init__(self, inputs: int, outputs: int, batch_norm: bool) -> None:
        super().__init__()
        self.conv = Conv3x3(inputs, outputs, bias=not batch_norm)
        self.norm = BatchNorm(outputs) if batch_norm else nn.Identity()


class VGG(TrainableNetwork):
    kind = "vgg"

    def __init__(self, config: Architecture) -> None:
        super().__init__(config)
        self.noisy_layer_count = sum(config.convolutions) + len(config.hidden)
        map_sizes = [width * config.get_area(block) for block, width in enumerate(config.widths)]
        self.max_layer_size = max(*map_sizes, *config.hidden)

        self.blocks = nn.ModuleDict()
        inputs = config.channels
        for block, (width, count) in enumerate(
            zip(config.widths, config.convolutions, strict=True)
        ):
            sizes = [inputs] + [width] * (count - 1)
            self.blocks[f"conv{block + 1}"] = nn.ModuleList(
                ConvLayer(size, width, config.batch_norm) for size in sizes
            )
            inputs = width

        self.hidden = nn.ModuleDict()
        inputs *= config.get_area(len(config.widths))
        for layer, width in enumerate(config.hidden):
            self.hidden[f"fc{layer + 1}"] = nn.Linear(inputs, width)
            inputs = width
        self.output = nn.Linear(inputs, config.outputs)

        for module in self.modules():
            if not isinstance(module, nn.Conv2d | nn.Linear):
                continue
            if config.initialization == "fan_in":
                nn.init.kaiming_normal_(module.weight, nonlinearity="relu")
            elif isinstance(module, nn.Conv2d):  # `fan_out` is torchvision's VGG initialization
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
            else:
                nn.init.normal_(module.weight, std=0.01)
            if module.bias is not None:
                nn.init.zeros_(module.bias)
        nn.init.normal_(self.output.weight, std=0.01)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward_convolutions(
        self, images: Tensor, add_noise: AddNoise, observe: ActivationCallback | None
    ) -> Tensor:
        """Return the last block's pooled feature maps."""
        x = self.normalize_input(images)
        for name, block in self.blocks.items():
            layers = cast(list[ConvLayer], list(block.children()))
            for index, layer in enumerate(layers):
                x = add_noise(layer.conv(x), f"{name}.{index}")
                if index + 1 < len(layers):
                    x = F.relu_(layer.norm(x))
            if isinstance(layer.norm, BatchNorm) and not observe:
                x = layer.norm.forward_pooled(x)
            else:
                x = layer.norm(x)
                if observe:
                    observe(name, x.relu_())
                x = max_pool(x)
            # Pooling and the ReLU commute, and pooling first leaves a quarter of the units.
            x = F.relu_(x)
        return x

    def extract_features(
        self, images: Tensor, add_noise: AddNoise, observe: ActivationCallback | None = None
    ) -> Tensor:
        x = self.forward_convolutions(images, add_noise, observe).flatten(1)
        for name, dense in self.hidden.items():
            x = F.relu_(add_noise(dense(x), name))
            if observe:
                observe(name, x)
            x = F.dropout(x, self.dropout, self.training)
        return x

    @torch.no_grad()
    def copy_weights_from(self, source: TrainableNetwork, *, with_output: bool) -> list[str]:
        source_modules = dict(source.named_modules())
        copied = []
        for name, module in self.named_modules():
            source_module = source_modules.get(name)
            if isinstance(module, ConvLayer) and isinstance(source_module, ConvLayer):
                if module.conv.weight.shape == source_module.conv.weight.shape:
                    has_same_norm = type(module.norm) is type(source_module.norm)
                    module.load_state_dict(
                        source_module.state_dict()
                        if has_same_norm
                        else _fuse_batch_norm(source_module)
                    )
                    copied.append(name)
            elif isinstance(module, nn.Linear) and isinstance(source_module, nn.Linear):
                is_included = with_output or module is not self.output
                if is_included and module.weight.shape == source_module.weight.shape:
                    module.load_state_dict(source_module.state_dict())
                    copied.append(name)
        return copied


def _fuse_batch_norm(layer: ConvLayer) -> dict[str, Tensor]:
    """Return the `state_dict` of one convolution that equals `layer` with its batch norm."""
    assert isinstance(layer.norm, nn.BatchNorm2d)
    fused = nn.utils.fuse_conv_bn_eval(layer.conv.eval(), layer.norm.eval())
    return {f"conv.{name}": value for name, value in fused.state_dict().items()}


@torch.no_grad()
def from_vgg11_bn(weights: Mapping[str, Tensor], unit_noise: float) -> VGG:
    """Build a VGG from torchvision's parameter names, `features.N.*` and `classifier.N.*`.

    Layers are ordered by `N`, so layers without parameters may lie between them.
    """

    def find_layers(prefix: str, ndim: int) -> list[str]:
        names = [
            name.removesuffix(".weight")
            for name, value in weights.items()
            if name.startswith(prefix) and name.endswith(".weight") and value.ndim == ndim
        ]
        return sorted(names, key=lambda name: int(name.rpartition(".")[2]))

    convs, norms, dense = (
        find_layers("features.", 4),
        find_layers("features.", 1),
        find_layers("classifier.", 2),
    )
    if (len(convs), len(norms), len(dense)) != (8, 8, 3):
        raise ValueError(
            f"it has {len(convs)} convolutions, {len(norms)} batch norms and {len(dense)} dense "
            "layers, where VGG-11 with batch norm has 8, 8 and 3"
        )
    widths = [len(weights[f"{convs[last]}.weight"]) for last in (0, 1, 3, 5, 7)]
    *hidden, output_count = [len(weights[f"{name}.weight"]) for name in dense]
    network = VGG(
        Architecture(
            224, 224, 3, widths, [1, 1, 2, 2, 2], hidden, output_count, True, unit_noise, 0.5
        )
    )
    conv_layers = [module for module in network.modules() if isinstance(module, ConvLayer)]
    for layer, conv, norm in zip(conv_layers, convs, norms, strict=True):
        layer.conv.load_state_dict({"weight": weights[f"{conv}.weight"]})
        state = {key: weights[f"{norm}.{key}"] for key in ("weight", "bias", "running_var")}
        # `ConvLayer` has no bias before a batch norm, so it is folded into the running mean.
        state["running_mean"] = weights[f"{norm}.running_mean"] - weights[f"{conv}.bias"]
        layer.norm.load_state_dict(layer.norm.state_dict() | state)
    for linear, name in zip([*network.hidden.values(), network.output], dense, strict=True):
        linear.load_state_dict({key: weights[f"{name}.{key}"] for key in ("weight", "bias")})
    return network.eval()
