"""Train the language models, and extract their states and a pretrained model's on the story."""

import copy
import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from brainlike.core.files import derive_seed, hash_json
from brainlike.core.legacy_keys import get_legacy_story_keys
from brainlike.core.schema import serialize
from brainlike.core.step import Arrays, Step
from brainlike.core.store import CacheKey, get_cache_path
from brainlike.core.tables import Table
from brainlike.models.language import LanguageModel
from brainlike.networks.device import select_device
from brainlike.networks.storage import load_or_train
from brainlike.stats.correlation import zscore
from brainlike.studies.story import networks, representations
from brainlike.studies.story.networks import RecurrentLanguageModel
from brainlike.studies.story.representations import EMBEDDINGS, HIDDEN, MEMORY, STATES_FORMAT
from brainlike.studies.story.settings import LanguageModelConfig

log = logging.getLogger(__name__)
CHECKPOINT_FORMAT = 1
# Increment when the same settings and book give different weights, beyond rounding error.
TRAINING_VERSION = 1
_EARLY_STOPPING_EPOCHS = 2  # epochs without a better validation perplexity


def init_model(
    name: str, book: torch.Tensor, recipe: LanguageModelConfig, seed: int
) -> RecurrentLanguageModel:
    """Initialize a model. For one `seed`, the LSTM and its ablations share initial weights."""
    torch.manual_seed(seed)
    return RecurrentLanguageModel(name, int(book.max()) + 1, recipe.size, recipe.dropout).eval()


def get_checkpoint_path(
    store: Path, name: str, book: torch.Tensor, recipe: LanguageModelConfig, seed: int
) -> Path:
    settings = {"network": name, "recipe": serialize(recipe, defaults=False), "seed": seed}
    token_ids = book.tolist()
    origin = CacheKey("story", TRAINING_VERSION, settings, hash_json(token_ids))
    return get_cache_path(store, origin, get_legacy_story_keys(origin, token_ids)).with_suffix(
        ".pt"
    )


def train_language_model(
    name: str, book: torch.Tensor, recipe: LanguageModelConfig, seed: int, checkpoint_path: Path
) -> tuple[RecurrentLanguageModel, dict[str, Any]]:
    """Train a language model with early stopping, resuming from a checkpoint if there is one.

    Parameters
    ----------
    name : str
        A key of `NETWORKS`.
    book : Tensor of shape (n_tokens,)
        Token ids. The last tenth is the validation set.
    recipe : LanguageModelConfig
    seed : int
    checkpoint_path : Path
        Written after every epoch.

    Returns
    -------
    model : RecurrentLanguageModel
        With the weights of the best epoch, in evaluation mode.
    metrics : dict
        `epochs` (the best epoch) and `validation_perplexity`.
    """
    model = init_model(name, book, recipe, seed)
    optimiser = torch.optim.Adam(model.parameters(), recipe.learning_rate, fused=True)
    training, validation = book.tensor_split([len(book) * 9 // 10])
    state: dict[str, Any] = {"format": CHECKPOINT_FORMAT, "epoch": 0, "best_epoch": 0}
    state |= {"best": math.inf, "best_weights": copy.deepcopy(model.state_dict())}

    def train_epochs(stored: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
        if stored:
            state.update(stored)
            model.load_state_dict(state["weights"])
            optimiser.load_state_dict(state["optimiser"])
            log.info("%s: loaded epoch %d from %s", name, state["epoch"], checkpoint_path)
        while state["epoch"] < min(recipe.epochs, state["best_epoch"] + _EARLY_STOPPING_EPOCHS):
            state["epoch"] += 1
            torch.manual_seed(seed + state["epoch"])
            _train_epoch(model, optimiser, training, recipe)
            score = compute_perplexity(model, validation, recipe.sequence)
            log.info("%s, epoch %d: validation perplexity %.1f", name, state["epoch"], score)
            if score < state["best"]:
                weights = copy.deepcopy(model.state_dict())
                state.update(best=score, best_epoch=state["epoch"], best_weights=weights)
            yield state | {"weights": model.state_dict(), "optimiser": optimiser.state_dict()}

    load_or_train(checkpoint_path, train_epochs)
    model.load_state_dict(state["best_weights"])
    return model.eval(), {"epochs": state["best_epoch"], "validation_perplexity": state["best"]}


def _train_epoch(
    model: nn.Module,
    optimiser: torch.optim.Adam,
    token_ids: torch.Tensor,
    recipe: LanguageModelConfig,
) -> None:
    length = recipe.sequence
    sequences = token_ids[int(torch.randint(length, ())) :].unfold(0, length + 1, length)
    model.train()
    for batch in sequences[torch.randperm(len(sequences))].split(recipe.batch):
        optimiser.zero_grad()
        _compute_loss(model, batch).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()


def _compute_loss(model: nn.Module, sequences: torch.Tensor) -> torch.Tensor:
    return cross_entropy(model(sequences.T[:-1]).flatten(0, 1), sequences.T[1:].flatten())


@torch.no_grad()
def compute_perplexity(model: nn.Module, token_ids: torch.Tensor, sequence_length: int) -> float:
    sequence_length = min(sequence_length, len(token_ids) - 1)
    sequences = token_ids.unfold(0, sequence_length + 1, sequence_length)
    model.eval()
    total = sum(float(_compute_loss(model, batch)) * len(batch) for batch in sequences.split(32))
    return math.exp(total / len(sequences))


def compute_unigram_perplexity(book: torch.Tensor, token_ids: torch.Tensor) -> float:
    """Return the perplexity of the book's add-one smoothed unigram model on `token_ids`."""
    counts = book.bincount() + 1
    return math.exp(-(counts / counts.sum()).log()[token_ids].mean())


class TrainStoryNetworks(Step):
    """Train all language models from one seed, and extract their states on the story."""

    token_ids: Arrays
    network: LanguageModelConfig
    window: int
    windows: list[int]
    seed: int
    seed_index: int
    store: Path

    def run(self) -> None:
        torch.set_num_threads(self.threads)
        recipe = self.network
        seed = derive_seed("story", self.seed, self.seed_index)
        book, story, ends = (torch.from_numpy(self.token_ids[k]) for k in ("book", "story", "ends"))
        states: dict[str, Any] = {"format": STATES_FORMAT}

        def add_states(method: str, by_window: dict[int, list[torch.Tensor]], index: int) -> None:
            for window, tensors in by_window.items():
                states[f"{method}@{window}"] = tensors[index][ends].numpy()

        rows = []
        for name in representations.NETWORKS:
            checkpoint_path = get_checkpoint_path(self.store, name, book, recipe, seed)
            model, metrics = train_language_model(name, book, recipe, seed, checkpoint_path)
            metrics["story_perplexity"] = compute_perplexity(model, story, recipe.sequence)
            rows.append({"model": name, "seed": self.seed_index} | metrics)
            windows = [self.window] if name in representations.ABLATIONS else self.windows
            by_window = networks.compute_window_states(model, story, windows)
            add_states(MEMORY if name == "LSTM" else name, by_window, -1)
            if name == "LSTM":
                add_states(HIDDEN, by_window, 0)
                means = {w: [networks.compute_mean_embeddings(model, story, w)] for w in windows}
                add_states(EMBEDDINGS, means, 0)
                untrained = init_model(name, book, recipe, seed)
                by_window = networks.compute_window_states(untrained, story, windows)
                add_states(representations.UNTRAINED, by_window, -1)
        np.savez(self.output("states"), **states)
        baseline = compute_unigram_perplexity(book, story)
        self.write(networks=pd.DataFrame(rows).assign(frequency_perplexity=baseline))


class ExtractPretrainedStates(Step):
    """Extract a pretrained model's surprisal and middle layer, with the LSTM's context window.

    PCA reduces the layer to `size` dimensions.
    """

    words: Table
    name: str
    window: int
    size: int
    device: str

    def run(self) -> None:
        torch.set_num_threads(self.threads)
        words = self.words["word"].tolist()
        contexts = [" ".join(words[max(0, n + 1 - self.window) : n]) for n in range(len(words))]
        model = LanguageModel(self.name, select_device(self.device))
        surprisal, *states = model.compute_activations(words, contexts).values()
        middle_layer = np.nan_to_num(zscore(states[len(states) // 2]))
        left_vectors, singular_values, _ = np.linalg.svd(middle_layer, full_matrices=False)
        components = (left_vectors * singular_values)[:, : self.size]
        features = {"state": components, "surprisal": surprisal}
        name = self.name.rpartition("/")[2]
        arrays: dict[str, Any] = {f"{name} {k}@{self.window}": v for k, v in features.items()}
        np.savez(self.output("states"), format=STATES_FORMAT, **arrays)
