"""OLD20: a text's mean edit distance to its 20 nearest words (Yarkoni, Balota and Yap 2008)."""

from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np

_NEAREST_COUNT = 20
_MAX_WORD_LENGTH = 64


def compute_old20(texts: Sequence[str], vocabulary: Iterable[str]) -> np.ndarray:
    """Compute each text's mean Levenshtein distance to the 20 nearest other words.

    Myers' (1999) bit-parallel algorithm runs on all words at once, with one bit per letter.

    Parameters
    ----------
    texts : sequence of str, length n_texts
    vocabulary : iterable of str
        If it has fewer than 20 other words, the mean is over all of them.

    Returns
    -------
    ndarray of shape (n_texts,)
    """
    words = {word for word in vocabulary if 0 < len(word) <= _MAX_WORD_LENGTH}
    letters = np.array([*words])[:, None].view(np.uint32)
    dtype = np.min_scalar_type(2 ** letters.shape[1] - 1)
    bits = (np.uint64(1) << np.arange(letters.shape[1], dtype=np.uint64)).astype(dtype)
    word_masks = (letters > 0) @ bits
    match_masks = {letter: (letters == ord(letter)) @ bits for letter in set("".join(texts))}

    def compute_mean_distance(text: str) -> float:
        # Bit i marks where the distance matrix's column rises or falls from row i to row i + 1.
        rises, falls = word_masks, np.zeros_like(word_masks)
        for letter in text:
            matches = match_masks[letter]
            diagonal = (((matches & rises) + rises) ^ rises) | matches | falls
            row_rises, row_falls = (falls | ~(diagonal | rises)) * 2 + 1, (rises & diagonal) * 2
            rises, falls = row_falls | ~(diagonal | row_rises), row_rises & diagonal
        distances = np.bitwise_count(rises & word_masks).astype(np.int16) + len(text)
        distances -= np.bitwise_count(falls & word_masks)
        # The sum of the smallest distances is the sum over k of how many of them exceed k.
        is_word, total = text in words, 0
        nearest_count = min(_NEAREST_COUNT, len(words) - is_word)
        for k in count():
            if (farther_count := nearest_count + is_word - np.count_nonzero(distances <= k)) <= 0:
                break
            total += int(farther_count)
        return total / max(1, nearest_count)

    means = {text: compute_mean_distance(text) for text in set(texts)}
    return np.array([means[text] for text in texts])
