"""Select the lexicon from a list of word frequencies."""

import math
from collections.abc import Collection, Mapping
from itertools import islice
from typing import NamedTuple

from brainlike.stimuli.settings import LexiconConfig
from brainlike.stimuli.writing import (
    apply_letter_case,
    count_letters,
    find_alphabet,
    normalize_word,
)

# Finnish X and Z and French Ë are above this frequency; letters of loanwords, such as É, are below.
_MIN_LETTER_FREQUENCY = 3e-5
_SAMPLE_SIZE = 20_000  # the alphabet is inferred from this many words


class DroppedWord(NamedTuple):
    word: str
    reason: str


class LexiconSelection(NamedTuple):
    frequencies: dict[str, float]
    """By word as displayed, most frequent first."""
    dropped: list[DroppedWord]


def sort_by_frequency(frequencies: Mapping[str, float]) -> dict[str, float]:
    """Sort by descending frequency, then alphabetically, so that input order is irrelevant."""
    return {w: frequencies[w] for w in sorted(sorted(frequencies), key=lambda w: -frequencies[w])}


def select_lexicon(
    frequencies: Mapping[str, float],
    language: str,
    config: LexiconConfig,
    required: Collection[str] = (),
    excluded: Collection[str] = (),
) -> LexiconSelection:
    """Select the `config.size` most frequent valid words, plus the required ones.

    Parameters
    ----------
    frequencies : mapping of str to float
        Frequencies by word as typed, most frequent first.
    language : str
        The language code, which determines the case mapping.
    config : Lexicon
        The size, length range, letter case and alphabet.
    required, excluded : collection of str
        Words, as displayed, that are always and never selected.

    Returns
    -------
    LexiconSelection
        The selected words with their frequencies, and the dropped words with the reason.
    """

    def to_display(word: str) -> str:
        return apply_letter_case(word, language, config.letter_case)

    if config.alphabet:
        alphabet = set(to_display(config.alphabet))
    else:
        most_frequent = [(to_display(w), f) for w, f in islice(frequencies.items(), _SAMPLE_SIZE)]
        alphabet = find_alphabet(most_frequent, _MIN_LETTER_FREQUENCY)

    def to_key(word: str) -> str:
        return normalize_word(word, language)

    excluded = set(map(to_key, excluded)) - set(map(to_key, required)) | set(excluded)
    selected: dict[str, float] = {}
    dropped = []
    for typed, frequency in frequencies.items():
        if len(selected) == config.size:
            break
        word = to_display(typed)
        if word in excluded or (excluded and to_key(word) in excluded):
            dropped.append(DroppedWord(typed, "a stimulus outside stimuli.word_conditions"))
        elif frequency == 0:
            dropped.append(DroppedWord(typed, "frequency 0"))
        elif not alphabet.issuperset(word):
            foreign = " ".join(map(repr, sorted(set(word) - alphabet)))
            dropped.append(DroppedWord(typed, f"outside the alphabet: {foreign}"))
        elif count_letters(word) < config.shortest:
            dropped.append(DroppedWord(typed, f"under {config.shortest} letters"))
        elif count_letters(word) > config.longest:
            dropped.append(DroppedWord(typed, f"over {config.longest} letters"))
        elif word in selected:
            selected[word] += frequency
            dropped.append(DroppedWord(typed, f"looks like another word; counted as {word}"))
        else:
            selected[word] = frequency

    if missing := set(required) - selected.keys():
        from brainlike.stimuli.frequency_lookup import FrequencyLookup  # numpy is slow to import

        min_frequency = min(selected.values(), default=1.0)
        # Every training word needs a sampling weight. Analyses use `FrequencyLookup` instead.
        lookup = FrequencyLookup(frequencies, language, config.letter_case)
        listed = {word: lookup.get_frequency(word) for word in missing}
        selected |= {w: min_frequency if math.isnan(f) else f for w, f in listed.items()}
        dropped = [entry for entry in dropped if to_display(entry.word) not in missing]
    return LexiconSelection(sort_by_frequency(selected), dropped)
