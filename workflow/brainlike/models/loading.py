"""Load any supported model from a short specification."""

import re
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from brainlike.core.errors import InputError
from brainlike.models.base import Model, PixelModel
from brainlike.networks.settings import (
    HUGGINGFACE_PREFIX,
    RELEASED_SOURCE,
    SOURCE_PATTERN,
    NetworkConfig,
)

_MODULE_SOURCE = "<module>.py:forward"  # a torch module is treated like a user's factory


def load_model_spec(
    source: Any,
    layers: Sequence[str] | Mapping[str, str] | None = None,
    *,
    weights: Path | str | None = None,
    pretrained: bool = True,
    size: int | None = None,
    mean: Sequence[float] | None = None,
    sd: Sequence[float] | None = None,
    max_features: int | None = None,
    device: str = "cpu",
    seed: int = 0,
    factory: str | None = None,
) -> Model:
    """Load a pretrained network, a language model, a trained reader or a baseline.

    An external model is downloaded only if it is not cached. It is run once, and rejected if it
    has unloaded weights or is not deterministic, or if it is a language model that is not causal.

    Parameters
    ----------
    source : str, Path, torch.nn.Module or Model
        `timm/NAME`, `torchvision/NAME`, `huggingface/NAME` (a vision or a causal language model),
        `FILE.py:FUNCTION` (which is executed), `pixels`, or the path of a reader's `model.pt` or
        its directory. A torch module takes images of shape (batch, channels, size, size), and is
        put in evaluation mode on `device`. A `Model` is returned unchanged.
    layers : sequence of str, or mapping from layer name to module name, optional
        The layers to return. By default, all layers of a reader or a Hugging Face model, and the
        main stages of any other network.
    weights : str or Path, optional
        A `state_dict` file for a vision network, instead of its pretrained weights.
    pretrained : bool
        If False, a timm or torchvision network keeps random weights and nothing is downloaded.
    size : int, optional
        Resize whole images to this side in pixels. By default a vision network gets its library's
        resizing and crop, or else 224.
    mean, sd : sequence of float, length n_channels, optional
        Normalization of a vision network's input in 0..1. By default the library's, or ImageNet's.
    max_features : int, optional
        Larger feature maps are average-pooled to at most this many features, to save memory.
    device : {"cpu", "cuda", "auto"}
        Where the model runs.
    seed : int
        Seed of a reader's unit noise.
    factory : str, optional
        `FILE.py:FUNCTION`, for a stored reader with a custom architecture.

    Returns
    -------
    model : Model
        `model.compute_activations(stimuli)` maps each layer to an array (n_stimuli, n_features).
    """
    layers = [layers] if isinstance(layers, str) else layers
    if layers is not None and not (len(layers) and all(isinstance(name, str) for name in layers)):
        raise InputError(f"layers must contain at least one layer name, got {layers!r}.")
    for name, value, minimum in (("size", size, 8), ("max_features", max_features, 1)):
        if value is not None and not (isinstance(value, Integral) and value >= minimum):
            raise InputError(f"{name} must be an integer of at least {minimum}, got {value!r}.")
    if device not in ("cpu", "cuda", "auto"):
        raise InputError(f"device must be 'cpu', 'cuda' or 'auto', got {device!r}.")
    options: dict[str, Any] = {"weights": weights, "size": size, "mean": mean, "sd": sd}
    options |= {"pretrained": None if pretrained else False, "factory": factory}
    options |= {"layers": layers, "max_features": max_features}

    def reject_options_except(*supported: str) -> None:
        if unused := [k for k, v in options.items() if v is not None and k not in supported]:
            raise InputError(f"{unused[0]} does not apply to source={source!r:.80}.")

    if isinstance(source, Model) or (isinstance(source, str) and source == "pixels"):
        reject_options_except()
        return PixelModel() if isinstance(source, str) else source

    import torch

    from brainlike.models.language import LanguageModel, is_language_model
    from brainlike.models.vision import LoadedModel, PretrainedModel
    from brainlike.networks.device import select_device
    from brainlike.networks.external import ExternalNetwork, convert_network_errors
    from brainlike.networks.libraries import build_network, load_weights
    from brainlike.networks.storage import load_model

    torch_device, is_module = select_device(device), isinstance(source, torch.nn.Module)
    if not is_module and not (isinstance(source, str) and re.fullmatch(SOURCE_PATTERN, source)):
        reject_options_except("layers", "max_features", "factory")
        stored = load_model(_resolve_model_path(source), torch_device, factory)
        return LoadedModel(stored, seed, layers, max_features)
    is_hub = not is_module and source.startswith(HUGGINGFACE_PREFIX) and ":" not in source
    if is_hub and is_language_model(name := source.removeprefix(HUGGINGFACE_PREFIX), download=True):
        reject_options_except("layers")
        return LanguageModel(name, torch_device, layers, download=True)

    is_library = not (is_module or is_hub or ":" in source)
    supported = ["layers", "max_features", "weights", "size", "mean", "sd"]
    reject_options_except(*supported, *(["pretrained"] if is_library else []))
    if sd is not None and min(sd, default=0) <= 0:
        raise InputError(f"sd must contain one positive number per input channel, got {sd!r}.")
    try:
        config = NetworkConfig(
            source=_MODULE_SOURCE if is_module else source,
            layers=dict(layers) if isinstance(layers, Mapping) else list(layers or []),
            size=size,
            mean=None if mean is None else list(mean),
            sd=None if sd is None else list(sd),
        )
    except ValueError as error:
        raise InputError(str(error)) from None
    # `build_network` seeds the global generator.
    with torch.random.fork_rng(devices=[]), convert_network_errors(config.source):
        download = is_hub or (pretrained and not weights)
        network = source.cpu() if is_module else build_network(source, download=download)
        if weights:
            load_weights(network, Path(weights).expanduser(), config.source)
        external_network = ExternalNetwork(network, config)
    return PretrainedModel(external_network.to(torch_device), max_features=max_features)


def _resolve_model_path(source: Any) -> Path:
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        if (path := path / "model.pt" if path.is_dir() else path).is_file():
            return path
    if str(source) == RELEASED_SOURCE:
        raise InputError(
            f"source: {RELEASED_SOURCE} is downloaded and converted by the workflow. List it under "
            "`networks` in the config, and pass the path of the resulting model.pt."
        )
    raise InputError(
        f"source must be timm/NAME, torchvision/NAME, {HUGGINGFACE_PREFIX}NAME, "
        "FILE.py:FUNCTION, pixels, the path of "
        f"an existing model.pt or a torch module, got {source!r:.200}."
    )
