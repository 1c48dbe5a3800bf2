"""Lexical statistics: word and n-gram frequencies, neighbourhood size and edit distance."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from brainlike.stimuli.frequency_lookup import FrequencyLookup
from brainlike.stimuli.lexicon import select_lexicon
from brainlike.stimuli.settings import LexiconConfig
from brainlike.stimuli.writing import apply_letter_case, count_letters, normalize_word


def list_ngrams(text: str, size: int) -> list[str]:
    return [text[i : i + size] for i in range(len(text) - size + 1)]


def compute_ngram_frequencies(words: Iterable[str], size: int) -> dict[str, float]:
    """Return the relative frequency of each n-gram of length `size` in `words`."""
    counts = Counter(ngram for word in words for ngram in list_ngrams(word, size))
    return {ngram: counts[ngram] / counts.total() for ngram in sorted(counts)}


def compute_mean_ngram_frequency(
    texts: Sequence[str], frequencies: dict[str, float], size: int
) -> np.ndarray:
    """Return the mean n-gram frequency of each text, of shape (n_texts,)."""
    per_text = ([frequencies.get(ngram, 0) for ngram in list_ngrams(text, size)] for text in texts)
    return np.array([sum(values) / len(values) for values in per_text])


def select_contrasting_bigrams(
    bigrams: dict[str, float], letters: dict[str, float], count: int
) -> tuple[list[str], list[str]]:
    """Return up to `count` common bigrams of rare letters, and rare bigrams of common letters."""
    ranked = sorted(bigrams, key=lambda pair: -bigrams[pair])
    half = len(ranked) // 2
    count = min(count, half // 2)

    def compute_expected(pair: str) -> float:
        return letters[pair[0]] * letters[pair[1]]

    common = sorted(ranked[:half], key=lambda pair: -bigrams[pair] / compute_expected(pair))
    rare = sorted(ranked[half:], key=lambda pair: bigrams[pair] / compute_expected(pair))
    return common[:count], rare[:count]


def count_neighbours(words: Sequence[str], vocabulary: Iterable[str]) -> np.ndarray:
    """Count, for each word, the `vocabulary` words one substitution, insertion or deletion away."""
    known = set(vocabulary)
    # Index each word by the prefix and suffix around each of its letters.
    words_by_context = defaultdict(set)
    for word in known:
        for i in range(len(word)):
            words_by_context[word[:i], word[i + 1 :]].add(word)

    def find_neighbours(word: str) -> set[str]:
        neighbours: set[str] = set()
        for i in range(len(word) + 1):
            before, after = word[:i], word[i + 1 :]
            neighbours.update(words_by_context.get((before, after), ()))
            neighbours.update(words_by_context.get((before, word[i:]), ()))
            neighbours.update(known & {before + after})
        return neighbours - {word}

    return np.array([len(find_neighbours(word)) for word in words])


def compute_edit_distance(a: str, b: str, *, swaps: bool = False) -> int:
    """Return the Levenshtein distance. With `swaps`, an adjacent transposition costs 1."""
    rows = [list(range(len(b) + 1))]
    for i, source_letter in enumerate(a):
        previous, row = rows[-1], [i + 1]
        for j, target_letter in enumerate(b):
            swapped = swaps and i and j and source_letter == b[j - 1] and target_letter == a[i - 1]
            changed = 1 + min(previous[j + 1], row[j], rows[-2][j - 1] if swapped else previous[j])
            row.append(min(changed, previous[j] + (source_letter != target_letter)))
        rows.append(row)
    return rows[-1][-1]


class WordList:
    """The words of a language as displayed, with their frequencies, most frequent first."""

    def __init__(self, frequencies: Mapping[str, float], language: str, config: LexiconConfig):
        self.language, self.rules = language, config
        # The shortest and the longest items have neighbours outside the range of lengths too.
        extended_config = replace(
            config, shortest=config.shortest - 1, longest=config.longest + 1, size=len(frequencies)
        )
        self.frequencies = select_lexicon(frequencies, language, extended_config).frequencies
        self.lookup = FrequencyLookup(frequencies, language, config.letter_case)
        self._letters = set(normalize_word("\n".join(self.frequencies), language)) - {"\n"}

    def get_frequency(self, text: str) -> float:
        """Return the frequency of `text` in the whole word list, or NaN."""
        return self.lookup.get_frequency(text)

    def can_spell(self, text: str) -> bool:
        return self._letters.issuperset(normalize_word(text, self.language))

    def to_display(self, item: str) -> str:
        return apply_letter_case(item, self.language, self.rules.letter_case)

    def has_valid_length(self, text: str) -> bool:
        return bool(self.rules.shortest <= count_letters(text) <= self.rules.longest)

    def select_most_frequent(self, excluded: Iterable[str] = ()) -> dict[str, float]:
        """Return the most frequent words in the length range, up to the lexicon size."""
        excluded = set(excluded)
        candidates = (w for w in self.frequencies if w not in excluded and self.has_valid_length(w))
        return {word: self.frequencies[word] for word in islice(candidates, self.rules.size)}

    def count_neighbours(self, texts: list[str], excluded: Iterable[str] = ()) -> np.ndarray:
        """Count each text's neighbours at edit distance 1 that are as frequent as the lexicon."""
        min_frequency = min(self.select_most_frequent(excluded).values())
        known = {word for word, frequency in self.frequencies.items() if frequency >= min_frequency}
        return count_neighbours(texts, known - set(excluded))
