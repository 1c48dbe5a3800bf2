"""Match uncertain letter evidence against every word of a lexicon, with one sparse product.

A word is a set of features, one per letter: (word length, position, letter, occurrence), where
`occurrence` counts the earlier copies of that letter in the word. 60,000 words have about 2,500
distinct features. An image gives each feature a cost, and a word's mismatch is their sum.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from brainlike.lexical.detector import LetterEvidence


@dataclass(frozen=True)
class MatchParameters:
    """How a word's mismatch with the input is computed.

    Each letter of the word and of the input costs its weight, unless it is matched in the other.
    """

    letter_cost: float
    """The weight of the first letter."""
    position_decay: float = 0
    """The weight at 0-based position `i` is `letter_cost * exp(-position_decay * i)`."""
    shift_tolerance: float = 0
    """The fraction of a match that remains per position by which the letter is displaced."""
    longer_cost: float = 0
    """The additional cost of each letter by which the word is longer than the input."""
    shorter_cost: float = 0
    """The additional cost of each letter by which the word is shorter than the input."""

    def compute_weights(self, positions: Tensor) -> Tensor:
        return self.letter_cost * torch.exp(-self.position_decay * positions)


class Lexicon(nn.Module):
    """The spellings and frequencies of words, as buffers.

    Parameters
    ----------
    word_count, max_length, feature_count : int
        The sizes of the buffers, which `load_state_dict` fills from `encode_lexicon`.
    """

    features: Tensor
    """Shape (n_features, 4): word length, position, 1-based letter and occurrence. Row 0 pads."""
    feature_indices: Tensor
    """Shape (n_words, max_length): the rows of `features` that spell each word."""
    log_frequencies: Tensor
    """Shape (n_words,): the natural logarithm of the frequency per million."""

    def __init__(self, word_count: int, max_length: int, feature_count: int) -> None:
        super().__init__()
        self.register_buffer("features", torch.zeros(feature_count, 4, dtype=torch.long))
        self.register_buffer("feature_indices", torch.zeros(word_count, max_length).int())
        self.register_buffer("log_frequencies", torch.zeros(word_count))

    def get_spellings(self, word_indices: Tensor) -> Tensor:
        """Return 1-based letter indices, padded with 0 to a last axis of size `max_length`."""
        return self.features[self.feature_indices[word_indices], 2]

    def compute_mismatch(self, evidence: LetterEvidence, parameters: MatchParameters) -> Tensor:
        """Return each word's mismatch, of shape (batch_size, n_words). An exact match has 0."""
        lengths, positions, letters, occurrences = self.features[1:].T
        support = evidence.relative_probabilities.mT
        slots = torch.arange(support.shape[2], device=support.device)
        slot_weights, word_weights = map(parameters.compute_weights, (slots, positions))

        # Any offset between left alignment and right alignment is explained by the lengths alone.
        counts, count_indices = evidence.letter_counts.unique(return_inverse=True)
        excess = (counts[:, None] - lengths)[..., None]
        offsets = slots - positions[:, None]
        shifts = (offsets - offsets.clamp(excess.clamp(max=0), excess.clamp(min=0))).abs()
        gains = (parameters.shift_tolerance**slots)[shifts] * (slot_weights + word_weights[:, None])
        matches = (support[:, letters - 1] * gains[count_indices]).amax(2)
        # One input letter cannot match two copies of that letter in the word.
        matches = matches * (support.sum(2)[:, letters - 1] - occurrences).clamp(0, 1)

        # The costs of a whole word are divided equally among its features.
        input_weights = (slots < counts[:, None]).float() @ slot_weights
        length_costs = (parameters.shorter_cost * excess).maximum(-parameters.longer_cost * excess)
        word_costs = input_weights[:, None] + length_costs[..., 0]
        costs = (word_weights + word_costs / lengths)[count_indices] - matches
        table = F.pad(costs, (1, 0)).T.contiguous()
        return F.embedding_bag(self.feature_indices, table, mode="sum").T.contiguous()


def encode_lexicon(spellings: Tensor, frequencies: Tensor) -> dict[str, Tensor]:
    """Return the state dict of a `Lexicon`.

    Parameters
    ----------
    spellings : Tensor of shape (n_words, max_length)
        1-based letter indices, padded with 0.
    frequencies : Tensor of shape (n_words,)
        Positive relative frequencies, as fractions of running text.
    """
    is_letter, max_length = spellings > 0, spellings.shape[1]
    occurrences = (spellings[:, :, None] == spellings[:, None]).tril(-1).sum(2)
    columns = is_letter.sum(1, keepdim=True), torch.arange(max_length), spellings, occurrences
    shape = max_length + 1, max_length, int(spellings.max()) + 1, max_length
    codes = torch.zeros_like(spellings)
    for column, size in zip(columns, shape, strict=True):
        codes = codes * size + column
    # The extra column guarantees that code 0, the padding, is the first feature.
    unique_codes, indices = F.pad(codes * is_letter, (0, 1)).unique(return_inverse=True)
    return {
        "features": torch.stack(torch.unravel_index(unique_codes, shape), dim=1),
        "feature_indices": indices[:, :-1].int(),
        "log_frequencies": (1e6 * frequencies).log().float(),
    }
