"""Tokenize texts into the inputs of a language model, and merge inputs that share a prefix."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from brainlike.core.errors import InputError
from brainlike.networks.hub import MissingFilesError, find_model_directory, load_from_hub


class Window(NamedTuple):
    """A sequence that fits the model, of which the last `len(rows)` tokens are scored."""

    token_ids: list[int]
    rows: np.ndarray
    """The index of the text that each scored token belongs to."""
    is_last: np.ndarray
    """Whether each scored token is the last of its text."""


class Readouts(NamedTuple):
    """Locations in the model's output. Each field has the shape (n_readouts,)."""

    sequences: np.ndarray
    positions: np.ndarray
    rows: np.ndarray
    token_ids: np.ndarray
    """The token whose surprisal is read, or -1 where the hidden states are read."""


class WindowTokenizer:
    """The tokenizer of the model `name`, which has `vocabulary_size` tokens."""

    def __init__(self, name: str, vocabulary_size: int, window_length: int) -> None:
        self.name, self.vocabulary_size = name, vocabulary_size
        self.tokenizer = tokenizer = load_from_hub("AutoTokenizer", name)
        # Without its files, transformers silently builds a tokenizer with a placeholder vocabulary.
        directory = find_model_directory(name)
        file_names = {"tokenizer.json", *tokenizer.vocab_files_names.values()}
        if not (directory and any((directory / file).is_file() for file in file_names)):
            raise MissingFilesError(
                f"{name} has no tokenizer files. Add them with `tokenizer.save_pretrained`."
            )
        if not tokenizer.is_fast:
            raise InputError(f"the tokenizer of {name} gives no character offsets.")
        self.start_ids = self._select_start_ids()
        self.max_token_count = window_length - len(self.start_ids)
        self._stride = min(window_length // 2, self.max_token_count)
        backend = tokenizer.backend_tokenizer
        self._unknown_token = getattr(backend.model, "unk_token", None) or tokenizer.unk_token
        # Pre-tokenizers add a prefix space only if there is none, but a normalizer always does.
        normalized = backend.normalizer.normalize_str("a") if backend.normalizer else "a"
        self._adds_prefix_space = len(normalized) > 1

    def make_context_windows(self, contexts: list[str], texts: list[str]) -> Iterator[Window]:
        for row, (context, text) in enumerate(zip(contexts, texts, strict=True)):
            if not isinstance(context, str):
                raise InputError(f"contexts[{row}] must be a str, got {context!r:.60}.")
            parts = (
                [text] if self._adds_prefix_space and not context.strip(" ") else [context, text]
            )
            token_ids, indices = self._tokenize(parts, len(parts) - 1)
            if (count := int((indices == len(parts) - 1).sum())) > self.max_token_count:
                raise InputError(
                    f"stimuli[{row}] has {count:,} tokens, but {self.name} takes at most "
                    f"{self.max_token_count:,}."
                )
            token_ids = [*self.start_ids, *token_ids[-self.max_token_count :]]
            yield Window(token_ids, np.full(count, row), np.arange(count) == count - 1)

    def make_sliding_windows(self, groups: list[Hashable], texts: list[str]) -> Iterator[Window]:
        rows_by_group = defaultdict(list)
        for row, group in enumerate(groups):
            if group is None or (isinstance(group, float | np.floating) and np.isnan(group)):
                raise InputError(f"groups[{row}] must be a label, got {group!r}.")
            rows_by_group[group].append(row)
        for rows in rows_by_group.values():
            token_ids, indices = self._tokenize([texts[row] for row in rows])
            token_rows, is_last = np.array(rows)[indices], np.diff(indices, append=-1) != 0
            start = scored_count = 0
            while scored_count < len(token_ids):
                end = start + self.max_token_count
                scored = slice(scored_count, end)
                yield Window(
                    [*self.start_ids, *token_ids[start:end]], token_rows[scored], is_last[scored]
                )
                start, scored_count = start + self._stride, end

    def _tokenize(
        self, texts: Sequence[str], first_scored: int = 0
    ) -> tuple[list[int], np.ndarray]:
        """Return the token ids of `texts` joined by one space, and each token's text index."""
        texts = [text.strip(" ") for text in texts]
        try:
            encoding = self.tokenizer(
                " ".join(texts), add_special_tokens=False, return_offsets_mapping=True
            )
        except Exception as error:  # the tokenizers library raises the base class
            raise InputError(f"{self.name} cannot tokenize {texts[-1]!r:.60}: {error}") from None
        text_ends = np.cumsum([len(text) + 1 for text in texts]) - 1
        indices = np.searchsorted(text_ends, [end for _, end in encoding["offset_mapping"]])
        for index in np.setdiff1d(np.arange(first_scored, len(texts)), indices):
            raise InputError(f"{self.name} has no separate token for {texts[index]!r:.60}.")
        unknown = self._unknown_token
        unknown_id = unknown and self.tokenizer.convert_tokens_to_ids(unknown)
        for token_id, index in zip(encoding["input_ids"], indices, strict=True):
            if token_id >= self.vocabulary_size:
                raise InputError(
                    f"the tokenizer of {self.name} gives {texts[index]!r:.60} the id {token_id}, "
                    f"but the model's vocabulary has {self.vocabulary_size:,} tokens."
                )
            if token_id == unknown_id and index >= first_scored and unknown not in texts[index]:
                raise InputError(
                    f"{texts[index]!r:.60} is not in the vocabulary of {self.name}, so it would "
                    f"get the values of {unknown}."
                )
        return encoding["input_ids"], indices

    def _select_start_ids(self) -> list[int]:
        """Return the special tokens that the tokenizer prepends, or else its BOS or EOS token."""
        word = min(filter(str.isalpha, self.tokenizer.get_vocab()), default="")
        encoding = self.tokenizer(word, return_special_tokens_mask=True)
        prefix_length = len(list(takewhile(bool, encoding["special_tokens_mask"])))
        ids = {key: getattr(self.tokenizer, f"{key}_id") for key in ("bos_token", "eos_token")}
        candidates = [[token_id] for token_id in ids.values() if token_id is not None]
        if 0 < prefix_length < len(encoding["input_ids"]):
            candidates = [encoding["input_ids"][:prefix_length]]
        for start_ids in candidates:
            if max(start_ids) < self.vocabulary_size:
                return start_ids
        raise InputError(
            f"the tokenizer of {self.name} has no start token to precede the first word. The id "
            f"of its bos_token or eos_token must be below the model's vocabulary size, "
            f"{self.vocabulary_size:,}, got {ids}."
        )


def merge_windows(
    windows: Sequence[Window], *, with_logits: bool, with_states: bool
) -> tuple[list[list[int]], Readouts]:
    """Return the sequences to run, and where to read each window's values.

    A causal model's output depends only on the prefix. A window that is a prefix of another thus
    needs no sequence of its own, and a shared prefix is read from one sequence only.
    """
    sequences: list[list[int]] = []
    owners, parts = np.empty(0, int), []  # the sequence from which each position is read
    end = None if with_states else -1  # the last token predicts nothing
    for token_ids, rows, is_last in sorted(windows, key=lambda w: w.token_ids[:end], reverse=True):
        inputs = token_ids[:end]
        previous = sequences[-1] if sequences else []
        pairs = zip(inputs, previous, strict=False)
        shared_count = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        if shared_count < len(inputs):
            new_owners = np.full(len(inputs) - shared_count, len(sequences))
            owners = np.concatenate([owners[:shared_count], new_owners])
            sequences.append(inputs)
        positions = np.arange(len(token_ids) - len(rows), len(token_ids))
        if with_logits:
            parts.append([owners[positions - 1], positions - 1, rows, token_ids[-len(rows) :]])
        if with_states:
            ends = positions[is_last]
            parts.append([owners[ends], ends, rows[is_last], np.full(len(ends), -1)])
    return sequences, Readouts(*map(np.concatenate, zip(*parts, strict=True)))
