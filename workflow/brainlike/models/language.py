"""Causal language models from Hugging Face."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from brainlike.core.errors import InputError
from brainlike.models.base import StimulusBatch, select_layers, validate_texts
from brainlike.models.windows import Readouts, Window, WindowTokenizer, merge_windows
from brainlike.networks.hooks import find_nondeterministic_output, outputs_match
from brainlike.networks.hub import (
    import_transformers,
    load_from_hub,
    load_hub_model,
    load_offline_first,
)

_TOKENS_PER_BATCH = 512
_MAX_PADDING_FRACTION = 0.1
_LOGIT_CHUNK_SIZE = 16  # rows, whose exponentials then stay in the CPU cache
_MAX_WINDOW_LENGTH = 2048  # the logits of a longer window take several gigabytes
_PROBE_LENGTH = 12


def is_language_model(name: str, *, download: bool = False) -> bool:
    """Return whether transformers has a language modelling head for the text model `name`."""
    config = load_offline_first(name, lambda: load_from_hub("AutoConfig", name), download=download)
    has_head = type(config) in import_transformers().MODEL_FOR_CAUSAL_LM_MAPPING
    is_causal = any(item.endswith("ForCausalLM") for item in config.architectures or [])
    if has_head and config.is_encoder_decoder:
        raise InputError(
            f"{name} is an encoder-decoder model, whose predictions need an input to the encoder. "
            "Name a model like GPT-2."
        )
    return has_head and (is_causal or not hasattr(config, "vision_config"))


class LanguageModel:
    """A causal language model, with the layers `surprisal`, `layer0`, `layer1` and so on.

    The constructor runs the model, and rejects it if it has unloaded weights, is not
    deterministic, or lets a token depend on later ones.

    Parameters
    ----------
    name : str
        A Hugging Face model name, or a directory.
    device : torch.device
        Where the model runs.
    layers : sequence of str, optional
        The layers that `compute_activations` returns. By default all.
    download : bool
        Whether to download a model that is not in the cache.
    """

    def __init__(
        self,
        name: str,
        device: torch.device,
        layers: Iterable[str] | None = None,
        *,
        download: bool = False,
    ) -> None:
        if not is_language_model(name, download=download):
            raise InputError(f"{name} does not predict the next word. Name a model like GPT-2.")
        self.name, self.device = name, device
        model, unloaded_keys, message = load_offline_first(
            name, lambda: load_hub_model("AutoModelForCausalLM", name), download=download
        )
        if unloaded_keys:
            raise InputError(message)
        self.model, self.vocabulary_size = (
            model.to(device),
            len(model.get_input_embeddings().weight),
        )
        _fuse_activations(model)
        length = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 0
        self.window_length = min(length, _MAX_WINDOW_LENGTH) if length > 1 else _MAX_WINDOW_LENGTH
        load_tokenizer = partial(WindowTokenizer, name, self.vocabulary_size, self.window_length)
        self.tokenizer = load_offline_first(name, load_tokenizer, download=download)
        self._head: nn.Module | None = None
        self.layers = select_layers(self._verify_model(), layers)

    def compute_activations(
        self,
        stimuli: StimulusBatch,
        contexts: Iterable[str] | None = None,
        *,
        groups: Iterable[Hashable] | None = None,
    ) -> dict[str, np.ndarray]:
        """Compute each text's surprisal, and the hidden states at its last token.

        Parameters
        ----------
        stimuli : sequence of str, length n_stimuli
            The texts.
        contexts : sequence of str, length n_stimuli, optional
            The prime or sentence that precedes each text.
        groups : sequence of hashable, length n_stimuli, optional
            For running text: a label such as the story. The texts of a group are joined by spaces,
            in the order of `stimuli`. Beyond the model's length, windows overlap by half.

        Returns
        -------
        activations : dict of str to ndarray of shape (n_stimuli, n_features)
            `surprisal` has one feature, in bits.
        """
        texts = validate_texts(stimuli)
        if groups is None:
            contexts = [""] * len(texts) if contexts is None else contexts
            windows = self.tokenizer.make_context_windows(
                _to_list("contexts", contexts, texts), texts
            )
        elif contexts is None:
            windows = self.tokenizer.make_sliding_windows(_to_list("groups", groups, texts), texts)
        else:
            raise InputError("contexts and groups cannot be combined. Pass only one of them.")
        return self._score_windows(list(windows), len(texts))

    def _score_windows(self, windows: list[Window], row_count: int) -> dict[str, np.ndarray]:
        state_layers = [layer for layer in self.layers if layer != "surprisal"]
        sequences, readouts = merge_windows(
            windows, with_logits="surprisal" in self.layers, with_states=bool(state_layers)
        )
        activations = {"surprisal": np.zeros((row_count, 1))}
        for token_ids, (indices, positions, rows, targets) in _make_batches(sequences, readouts):
            is_state, length = targets < 0, token_ids.shape[1]
            locations = indices * length + positions
            unique, inverse = np.unique(locations[~is_state], return_inverse=True)
            logits, states = self._run_model(token_ids, unique, with_states=bool(state_layers))
            normalizers = torch.cat([x.logsumexp(1) for x in logits.split(_LOGIT_CHUNK_SIZE)])
            nats = normalizers[inverse] - logits[inverse, targets[~is_state]]
            bits = nats.cpu().double().numpy() / np.log(2)
            np.add.at(activations["surprisal"][:, 0], rows[~is_state], bits)
            for layer in state_layers:
                values = states[layer][indices[is_state], positions[is_state]].cpu().numpy()
                if layer not in activations:
                    activations[layer] = np.empty((row_count, values.shape[1]), np.float32)
                activations[layer][rows[is_state]] = values
            del logits, states  # before the next batch allocates its own
        return {layer: activations[layer] for layer in self.layers}

    @torch.no_grad()
    def _run_model(
        self, token_ids: Tensor, locations: np.ndarray, *, with_states: bool = False
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the logits at `locations` of the flattened `token_ids`, and the hidden states.

        The rows are selected inside the model's forward pass, which may scale or cap the logits.
        """

        def select_rows(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
            return inputs[0].flatten(0, 1)[None, locations]

        with self._head.register_forward_pre_hook(select_rows) if self._head else nullcontext():
            output = self.model(
                token_ids.to(self.device), output_hidden_states=with_states, use_cache=False
            )
        states = {
            f"layer{index}": state
            for index, state in enumerate(output.hidden_states if with_states else [])
            if state.shape[:-1] == token_ids.shape
        }
        return output.logits[0] if self._head else output.logits.flatten(0, 1)[locations], states

    def _verify_model(self) -> list[str]:
        """Test on random tokens all that `_score_windows` assumes, and return the layer names."""
        length, generator = min(_PROBE_LENGTH, self.window_length), torch.Generator().manual_seed(0)
        token_ids = torch.randint(self.vocabulary_size, (1, length), generator=generator)
        changed_ids, prefix = token_ids.clone(), np.arange(max(1, length // 3))
        changed_ids[:, len(prefix) :] = (token_ids[:, len(prefix) :] + 1) % self.vocabulary_size
        batch = torch.cat([changed_ids.flip(1), token_ids])
        try:
            logits, states = self._run_model(token_ids, prefix, with_states=True)
            changed, truncated = (
                self._run_model(ids, prefix)[0]
                for ids in (changed_ids, token_ids[:, : len(prefix)])
            )
            batched = self._run_model(batch, length + prefix)[0]
        except Exception as error:  # each architecture raises its own exceptions
            raise InputError(f"{self.name} failed on a test text. {error!r:.400}") from error
        if not logits.isfinite().all():
            raise InputError(f"{self.name} gives logits that are NaN or infinite.")
        if find_nondeterministic_output(
            lambda: {"logits": self._run_model(token_ids, prefix)[0]}, {"logits": logits}
        ):
            raise InputError(f"{self.name} is not deterministic: one text gave two results.")
        if not (outputs_match(logits, changed) and outputs_match(logits, truncated)):
            raise InputError(
                f"{self.name} is not causal: its predictions depend on later tokens, so it gives "
                "no surprisal. Name a model like GPT-2."
            )
        if not outputs_match(logits, batched):
            raise InputError(f"{self.name} gives logits that depend on the other texts of a batch.")
        self._head, can_select_rows = self.model.get_output_embeddings(), False
        with suppress(Exception):  # the model bypasses its head, or reshapes the head's output
            can_select_rows = outputs_match(logits, self._run_model(batch, length + prefix)[0])
        if not can_select_rows:
            self._head = None
        return ["surprisal", *states]


def _make_batches(
    sequences: list[list[int]], readouts: Readouts
) -> Iterator[tuple[Tensor, Readouts]]:
    """Yield token ids (batch_size, length) of similar lengths, with the readouts of each batch.

    Padding follows the tokens, so a causal model needs no attention mask.
    """
    order = np.argsort([-len(sequence) for sequence in sequences], kind="stable")
    ranks = np.argsort(order)[readouts.sequences]
    table = np.array(readouts._replace(sequences=ranks))[:, np.argsort(ranks, kind="stable")]
    start = 0
    while start < len(order):
        length = len(sequences[order[start]])
        candidates = (sequences[i] for i in order[start:][: max(1, _TOKENS_PER_BATCH // length)])
        batch = [ids for ids in candidates if len(ids) >= (1 - _MAX_PADDING_FRACTION) * length]
        first, last = np.searchsorted(table[0], [start, start + len(batch)])
        indices, *columns = table[:, first:last]
        padded = [ids + ids[-1:] * (length - len(ids)) for ids in batch]
        yield torch.tensor(padded), Readouts(indices - start, *columns)
        start += len(batch)


def _fuse_activations(model: nn.Module) -> None:
    """Replace GPT-2's GELU of eight tensor operations by PyTorch's kernel for the same formula."""
    from transformers.activations import NewGELUActivation

    for name, module in list(model.named_modules()):
        if type(module) is NewGELUActivation:
            model.set_submodule(name, nn.GELU("tanh"))


def _to_list(name: str, values: Any, texts: Sequence[str]) -> list[Any]:
    is_sequence = isinstance(values, Iterable) and not isinstance(values, str)
    if not is_sequence or len(values := list(values)) != len(texts):
        raise InputError(f"{name} must be a sequence of length {len(texts)}, got {values!r:.60}.")
    return values
