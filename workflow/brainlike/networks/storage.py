"""Model files, which hold the architecture, the weights and the vocabulary, and no code."""

import pickle
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from brainlike.core.errors import InputError
from brainlike.core.files import open_atomic
from brainlike.core.store import has_valid_checksum, validate_cache_file
from brainlike.lexical.detector import LetterDetector
from brainlike.lexical.reader import LexicalReader
from brainlike.networks.base import StorableNetwork, TrainableNetwork
from brainlike.networks.custom import CustomNetwork
from brainlike.networks.factories import allow_factory
from brainlike.networks.temporal import PredictiveCodingVGG, RecurrentVGG
from brainlike.networks.vgg import VGG

FORMAT = 2  # format 1 names no kind, as it had only VGG


@dataclass(frozen=True)
class StoredModel:
    network: Any
    """A `StorableNetwork` of any kind."""
    words: list[str]
    """The word of each output unit. Empty if the network was not trained on words."""
    facts: dict[str, Any]


def save_model(reader: StoredModel, path: Path) -> None:
    content = {
        "format": FORMAT,
        "kind": reader.network.kind,
        "architecture": asdict(reader.network.architecture),
        "weights": {name: value.cpu() for name, value in reader.network.state_dict().items()},
        "words": reader.words,
        "facts": reader.facts,
    }
    save_tensors(content, path)


def load_model(
    path: Path | str, device: torch.device | str = "cpu", factory: str | None = None
) -> StoredModel:
    """Load a model file.

    Parameters
    ----------
    path : str or Path
        A `model.pt`.
    device : str or torch.device
    factory : str, optional
        `FILE.py:FUNCTION`, which a custom architecture requires. The file is executed.

    Returns
    -------
    model : StoredModel
        Has `network` (in evaluation mode), `words` and `facts` (the training's metadata).
    """
    content = load_tensors(path := Path(path))
    if (
        content.get("format") not in (1, FORMAT)
        or content.get("kind", "vgg") not in _STORABLE_CLASSES
    ):
        raise InputError(
            f"{path}: model format {content.get('format')}, but this brainlike reads formats 1 to "
            f"{FORMAT}. It is not a brainlike model, or a later release wrote it."
        )
    if not has_valid_checksum(path):
        raise InputError(
            f"{path}: is damaged, as it fails its checksum. Delete it, and the next run takes the "
            "model from the store or trains it again."
        )
    if factory and content.get("kind") == "own":
        allow_factory(factory)
        content["architecture"]["factory"] = factory
    network = _STORABLE_CLASSES[content.get("kind", "vgg")].from_dict(content["architecture"])
    network.load_state_dict(content["weights"], strict=True)
    return StoredModel(network.to(device).eval(), content["words"], content["facts"])


def load_or_train(
    path: Path, train: Callable[[dict[str, Any] | None], Iterable[dict[str, Any]]]
) -> dict[str, Any] | None:
    """Load a training state, and let `train` complete it.

    Parameters
    ----------
    path : Path
        The file of the state. A corrupt file is moved away and counts as missing.
    train : generator function
        Receives the stored state, or None if there is none. It yields each state to save, a
        dictionary of tensors and plain values, and yields nothing if the training is complete.

    Returns
    -------
    state : dict or None
        The last state that was saved or loaded.
    """
    state = load_tensors(path) if validate_cache_file(path) else None
    for state in train(state):  # noqa: B020
        save_tensors(state, path)
    return state


def save_tensors(content: dict[str, Any], path: Path) -> None:
    with open_atomic(path) as file:
        torch.save(content, file)


def load_tensors(path: Path) -> dict[str, Any]:
    """Read a PyTorch file that holds only tensors and built-in values."""
    try:
        content: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise InputError(
            f"{path}: not a PyTorch file of plain weights. It is damaged, or it holds Python "
            "objects, which are rejected because they could run code. Save a `state_dict()`."
        ) from error
    return content


NETWORK_CLASSES: dict[str, type[TrainableNetwork]] = {
    kind.kind: kind for kind in (VGG, RecurrentVGG, PredictiveCodingVGG, CustomNetwork)
}
_STORABLE_CLASSES: dict[str, type[StorableNetwork]] = {
    **NETWORK_CLASSES,
    LetterDetector.kind: LetterDetector,
    LexicalReader.kind: LexicalReader,
}
