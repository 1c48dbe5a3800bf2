"""The networks and representations that are compared with the scans, and their files."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from brainlike.core.errors import InputError

# The ablated gate of each network.
NETWORKS = {
    "LSTM": None,
    "no input gate": "input",
    "no forget gate": "forget",
    "no output gate": "output",
    "RNN": None,
}
MEMORY, HIDDEN = "LSTM memory", "LSTM hidden state"
EMBEDDINGS, UNTRAINED, WORD_RATE = "mean embeddings", "untrained LSTM", "word rate"
ABLATIONS = tuple(name for name, gate in NETWORKS.items() if gate)
METHODS = (MEMORY, HIDDEN, *ABLATIONS, "RNN", EMBEDDINGS, UNTRAINED, WORD_RATE)
WINDOWED_METHODS = (MEMORY, HIDDEN, "RNN", EMBEDDINGS, UNTRAINED)
MAPPED_METHODS = (MEMORY, HIDDEN, UNTRAINED, WORD_RATE)
NETWORK_BY_METHOD = {MEMORY: "LSTM", HIDDEN: "LSTM", EMBEDDINGS: "LSTM"} | {n: n for n in NETWORKS}
STATES_FORMAT = 1


class RepresentationKey(NamedTuple):
    method: str
    window: int
    seed: int


def read_states(paths: list[Path]) -> Iterator[tuple[RepresentationKey, np.ndarray]]:
    """Yield each representation, of shape (n_words, n_units). `paths` has one file per seed."""
    for seed, path in enumerate(paths):
        with np.load(path) as stored:
            if stored["format"] != STATES_FORMAT:
                raise InputError(
                    f"{path}: has format {stored['format']}, but this release reads format "
                    f"{STATES_FORMAT}. Delete it and run again."
                )
            for key in stored.files:
                method, _, window = key.partition("@")
                if window:
                    yield RepresentationKey(method, int(window), seed), stored[key]


def order_methods(names: Iterable[str]) -> list[str]:
    """Return `METHODS`, followed by any other `names`, such as a pretrained model's."""
    return list(dict.fromkeys([*METHODS, *names]))


def get_map_name(kind: str, method: str = "") -> str:
    """Return the file name of a participant's NIfTI map."""
    return f"{kind} {method}".strip().replace(" ", "_") + ".nii.gz"
