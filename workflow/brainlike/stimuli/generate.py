"""Generate the texts of the paper's five conditions in any alphabet."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from itertools import islice
from random import Random

from brainlike.core.errors import InputError
from brainlike.core.files import derive_seed
from brainlike.stimuli.shapes import EXPERIMENT_SYMBOLS
from brainlike.stimuli.writing import count_letters, find_alphabet, is_vowel

_MODEL_WORD_COUNT = 20_000  # rarer words are more often foreign or misspelt
_POOL_FACTOR = 10  # words are drawn from this many times their number, most frequent first
_MIN_LETTER_FREQUENCY = 1e-3
_MAX_ATTEMPTS = 20_000


def generate_conditions(
    lexicon: Mapping[str, float],
    known_words: Container[str],
    foreign: Container[str],
    fits: Callable[[str], bool],
    *,
    count: int,
    lengths: Sequence[int],
    seed: int,
) -> dict[str, list[str]]:
    """Generate texts for the five conditions, with the same lengths in each.

    Parameters
    ----------
    lexicon : mapping of str to float
        Frequencies by displayed word, most frequent first.
    known_words : container of str
        Every known word as displayed. No generated nonword is one of them.
    foreign : container of str
        Words of the lexicon that are not used.
    fits : callable
        Returns whether a text fits on the canvas. Other texts are not used.
    count : int
        The number of texts per condition.
    lengths : sequence of int
        The text lengths, which are used equally often.
    seed : int
        The random seed.

    Returns
    -------
    dict of str to list of str
        The texts by condition.
    """
    common = dict(islice(lexicon.items(), _MODEL_WORD_COUNT))
    letters = find_alphabet(common.items(), _MIN_LETTER_FREQUENCY)
    native = [word for word in lexicon if letters.issuperset(word) and word not in foreign]
    counts_by_length = Counter(lengths[i % len(lengths)] for i in range(count))

    def make_rng(purpose: str) -> Random:
        return Random(derive_seed(seed, "stimuli", purpose))

    clean, noisy = [], []
    for n_letters, n_words in sorted(counts_by_length.items()):
        candidates = (w for w in native if count_letters(w) == n_letters and fits(w))
        pool = list(islice(candidates, _POOL_FACTOR * 2 * n_words))
        if len(pool) < 2 * n_words:
            raise InputError(
                f"stimuli.per_condition: {count} needs {2 * n_words} words of {n_letters} "
                f"letters, but the lexicon has {len(pool)} that fit on the canvas. Lower it, or "
                "change stimuli.lengths."
            )
        words = make_rng(f"words {n_letters}").sample(pool, 2 * n_words)
        clean += words[:n_words]
        noisy += words[n_words:]

    def generate_nonwords(name: str, propose: Callable[[Random, int], str | None]) -> list[str]:
        rng = make_rng(name)
        texts: list[str] = []
        for n_letters in map(count_letters, clean):
            proposals = (propose(rng, n_letters) for _ in range(_MAX_ATTEMPTS))
            new_texts = (t for t in proposals if t and t not in known_words and t not in texts)
            if (text := next(filter(fits, new_texts), None)) is None:
                raise InputError(
                    f"stimuli.per_condition: the lexicon gives only {len(texts)} {name} of these "
                    "lengths. Lower it, use a longer word list, or set stimuli.table."
                )
            texts.append(text)
        return texts

    # Hebrew's final forms cannot stand inside a string.
    consonants = {
        letter: count
        for letter, count in sorted(Counter("".join(native[:_MODEL_WORD_COUNT])).items())
        if not (is_vowel(letter) or "FINAL" in unicodedata.name(letter, ""))
    }
    spelling = TrigramModel(native[:_MODEL_WORD_COUNT])
    return {
        "noisy word": noisy,
        "symbols": generate_nonwords("symbols", _sample_symbols),
        "consonants": generate_nonwords("consonants", partial(_sample_letters, consonants)),
        "word": clean,
        "pseudoword": generate_nonwords("pseudowords", spelling.sample),
    }


def _sample_symbols(rng: Random, n_letters: int) -> str:
    return "".join(rng.choices(EXPERIMENT_SYMBOLS, k=n_letters))


def _sample_letters(counts: Mapping[str, int], rng: Random, n_letters: int) -> str | None:
    """Sample letters in proportion to `counts`. Return None if one occurs twice in a row."""
    text = rng.choices(list(counts), list(counts.values()), k=n_letters) if counts else []
    return None if any(map(str.__eq__, text, text[1:], strict=False)) else "".join(text)


class TrigramModel:
    """A letter trigram model that generates pseudowords.

    A pseudoword's set of vowels must be common in `words`, which preserves vowel harmony in Finnish
    and Turkish.
    """

    def __init__(self, words: Sequence[str]) -> None:
        min_count = 1 + len(words) // 2000
        padded = [f"  {word} " for word in words]
        trigrams = Counter(word[i : i + 3] for word in padded for i in range(len(word) - 2))
        self._transitions: dict[str, dict[str, int]] = defaultdict(dict)
        for trigram, count in sorted(trigrams.items()):
            if count >= min_count:
                self._transitions[trigram[:2]][trigram[2]] = count
        self._vowels = {letter for letter in set("".join(words)) if is_vowel(letter)}
        vowel_sets = Counter(frozenset(self._vowels.intersection(word)) for word in words)
        self._vowel_sets = {vowels for vowels, n in vowel_sets.items() if n >= 10 * min_count - 9}

    def sample(self, rng: Random, n_letters: int) -> str | None:
        text = "  "
        while counts := self._transitions.get(text[-2:]):
            text += rng.choices(list(counts), list(counts.values()))[0]
            if text[-1] == " ":
                word = text.strip()
                has_common_vowels = frozenset(self._vowels.intersection(word)) in self._vowel_sets
                return word if has_common_vowels and count_letters(word) == n_letters else None
            if count_letters(text) > n_letters + 2:
                break
        return None
