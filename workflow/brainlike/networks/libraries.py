"""Build vision networks with their own library's loader and preprocessing."""

import re
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from brainlike.core.errors import InputError
from brainlike.networks.factories import import_factory
from brainlike.networks.hub import load_from_hub, load_hub_model, load_offline_first
from brainlike.networks.settings import HUGGINGFACE_PREFIX, NetworkConfig
from brainlike.networks.storage import load_tensors

_IMAGENET_MEAN, _IMAGENET_SD, _IMAGENET_SIZE = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), 224
_WRAPPER_PREFIX = re.compile(r"^((module|_orig_mod)(\.|$))+")  # of DataParallel and torch.compile


class Preprocessing(NamedTuple):
    transform: Callable[[Image.Image], Tensor]
    """Converts an image to the network's input, of shape (n_channels, height, width)."""
    mean: Sequence[float]
    sd: Sequence[float]
    may_crop: bool = True
    is_bgr: bool = False
    """Whether the channels are reversed after normalization."""


class HubVisionNetwork(nn.Module):
    """A Hugging Face vision model whose hidden states pass through the modules `layer0`, ...

    Weights that its files lack are set to NaN. An unused one, such as the pooler of a classifier,
    is then harmless, and any other is detected in the output.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        has_decoder = load_from_hub("AutoConfig", name).model_type == "vision-encoder-decoder"
        class_name = "VisionEncoderDecoderModel" if has_decoder else "AutoModel"
        model, unloaded_keys, message = load_hub_model(class_name, name)
        self.unloaded_error = message if unloaded_keys else None
        for key, value in model.state_dict().items():
            if key in unloaded_keys and value.is_floating_point():
                value.fill_(torch.nan)
        self.model = model.encoder if has_decoder else getattr(model, "vision_model", model)
        self.processor = load_from_hub("AutoImageProcessor", name)
        example = self.process_image(Image.new("RGB", (_IMAGENET_SIZE, _IMAGENET_SIZE)))
        with torch.no_grad():
            state_count = len(self._compute_hidden_states(example[None]))
        self.layers = [f"layer{index}" for index in range(state_count)]
        for layer in self.layers:
            self.add_module(layer, nn.Identity())

    def process_image(self, image: Image.Image) -> Tensor:
        return self.processor(image, return_tensors="pt")["pixel_values"][0]

    def measure_preprocessing(self) -> Preprocessing:
        """Infer the normalization from uniform images, as each processor has its own options."""
        images = (Image.new("RGB", (_IMAGENET_SIZE,) * 2, c) for c in ("black", "white", "blue"))
        black, white, blue = (
            x[:, x.shape[1] // 2, x.shape[2] // 2].double() for x in map(self.process_image, images)
        )
        is_bgr = bool((blue - black).abs().argmax() == 0)
        order = slice(None, None, -1 if is_bgr else 1)
        mean, sd = ((x / (white - black)).tolist()[order] for x in (-black, 1))
        return Preprocessing(self.process_image, mean, sd, is_bgr=is_bgr)

    def _compute_hidden_states(self, x: Tensor) -> Sequence[Tensor]:
        options = {}
        if self.model.config.model_type == "vit_mae":  # it masks and shuffles in evaluation too
            self.model.embeddings.config.mask_ratio = 0.0
            patch_count = self.model.embeddings.patch_embeddings.num_patches
            options["noise"] = torch.arange(patch_count, device=x.device).expand(len(x), -1).float()
        return self.model(pixel_values=x, output_hidden_states=True, **options).hidden_states

    def forward(self, x: Tensor) -> None:
        for layer, state in zip(self.layers, self._compute_hidden_states(x), strict=True):
            self.get_submodule(layer)(state)


def build_network(source: str, *, download: bool = False) -> nn.Module:
    """Build `source`, and use the network only if `download` is set and its files are not cached.

    Without `download`, a timm or torchvision network has random weights.
    """
    library, _, name = source.partition("/")
    torch.manual_seed(0)
    network: Any
    if ":" in source:
        network = import_factory(source)()
    elif source.startswith(HUGGINGFACE_PREFIX):
        network = load_offline_first(name, partial(HubVisionNetwork, name), download=download)
    elif library == "timm":
        import timm

        if not timm.is_model(name):
            raise _make_unknown_source_error(source, timm.list_models())
        if "." in name and name not in (tagged := timm.list_pretrained(f"{name.split('.')[0]}.*")):
            raise _make_unknown_source_error(source, tagged)
        create = partial(timm.create_model, name, pretrained=download)
        network = load_offline_first(source, create, download=download)
    else:
        from torchvision import models

        if name not in (available := models.list_models(models)):
            raise _make_unknown_source_error(source, available)
        weights = models.get_model_weights(name).DEFAULT
        with ExitStack() as patches:
            if not download:  # `weights` also selects constructor options, so skip only the file
                patches.enter_context(patch.object(type(weights), "get_state_dict"))
                patches.enter_context(patch.object(nn.Module, "load_state_dict"))
            network = models.get_model(name, weights=weights)
    if not isinstance(network, nn.Module):
        raise InputError(f"source: {source} must return a torch.nn.Module.")
    return network


def build_preprocessing(network: nn.Module, config: NetworkConfig) -> Preprocessing:
    """Return the preprocessing of the network's library, with the overrides of `config`.

    With `size`, or without a library, the whole image is resized to a square.
    """
    library, _, name = config.source.partition("/")
    transform: Any = None
    mean: Sequence[float]
    sd: Sequence[float]
    is_bgr, network = False, network.module if isinstance(network, nn.DataParallel) else network
    if isinstance(network, HubVisionNetwork):
        default = network.measure_preprocessing()
        transform, mean, sd, _, is_bgr = default
        if config.mean and config.sd:
            mean, sd = (np.broadcast_to(values, 3).tolist() for values in (config.mean, config.sd))
            transform = partial(_renormalize, default=default, mean=mean, sd=sd)
    elif library == "torchvision" and ":" not in config.source:
        from torchvision import models

        create_transform = models.get_model_weights(name).DEFAULT.transforms
        mean, sd = config.mean or create_transform().mean, config.sd or create_transform().std
        transform = create_transform(mean=mean, std=sd)
    elif hasattr(network, "pretrained_cfg"):  # a timm network, also if a factory built it
        from timm import data

        options = data.resolve_model_data_config(network)
        mean, sd = config.mean or options["mean"], config.sd or options["std"]
        options.update(mean=mean, std=sd)
        transform = data.create_transform(**options)
    else:
        mean, sd = config.mean or _IMAGENET_MEAN, config.sd or _IMAGENET_SD
    if transform and not config.size:
        return Preprocessing(transform, mean, sd, is_bgr=is_bgr)
    size = config.size or _IMAGENET_SIZE
    resize = partial(_resize_and_normalize, size=size, mean=mean, sd=sd, is_bgr=is_bgr)
    return Preprocessing(resize, mean, sd, may_crop=False, is_bgr=is_bgr)


def _resize_and_normalize(image: Image.Image, size: int, **normalization: Any) -> Tensor:
    x = torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1) / 255
    x = F.interpolate(x[None], size, mode="bilinear", antialias=True)[0]
    return _normalize(x, **normalization)


def _renormalize(image: Image.Image, default: Preprocessing, **normalization: Any) -> Tensor:
    x = default.transform(image)
    mean, sd = torch.tensor([default.mean, default.sd]).view(2, -1, 1, 1)
    x = (x.flip(0) if default.is_bgr else x) * sd + mean
    return _normalize(x, is_bgr=default.is_bgr, **normalization)


def _normalize(x: Tensor, mean: Sequence[float], sd: Sequence[float], is_bgr: bool) -> Tensor:
    x = (x - torch.tensor(mean).view(-1, 1, 1)) / torch.tensor(sd).view(-1, 1, 1)
    return x.flip(0) if is_bgr else x


def load_weights(network: nn.Module, path: Path, source: str) -> None:
    """Load a `state_dict` strictly, ignoring wrapper prefixes and disabled auxiliary heads."""
    if not path.is_file():
        raise InputError(f"weights: there is no file {path}.")
    content, expected = load_tensors(path), network.state_dict()
    if not isinstance(content, dict):
        raise InputError(f"weights: {path} must hold a state_dict, got {type(content).__name__}.")
    content = content.get("state_dict", content)
    unused = () if getattr(network, "aux_logits", True) else ("aux1.", "aux2.", "AuxLogits.")
    # Older files lack this counter, which only training uses.
    state: Any = OrderedDict(item for item in expected.items() if "num_batches_tracked" in item[0])
    for key, value in content.items():
        if not (name := key if key in expected else _WRAPPER_PREFIX.sub("", key)).startswith(
            unused
        ):
            state[name] = value
    # Modules such as MNASNet need the version under which they were saved.
    state._metadata = getattr(expected, "_metadata", {}) | {
        _WRAPPER_PREFIX.sub("", key): value
        for key, value in getattr(content, "_metadata", {}).items()
    }
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        cause = " ".join(" ".join(line.split())[:200] for line in str(error).splitlines()[1:4])
        raise InputError(f"weights: {path} does not fit {source}. {cause}") from None


def _make_unknown_source_error(source: str, available: list[str]) -> InputError:
    matches = get_close_matches(source.partition("/")[2], available, n=5, cutoff=0.3)
    return InputError(f"source: there is no {source}. The nearest names: {', '.join(matches)}.")
