"""Look up the frequencies of texts in the whole word list, independently of any lexicon."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from brainlike.stimuli.writing import apply_letter_case, normalize_word, strip_punctuation

_APOSTROPHES = re.compile("[\u2018\u2019\u02bc\u00b4`]")
# Soft hyphen, zero-width and direction characters, Arabic tatweel, and the optional vowel marks of
# Hebrew and Arabic, which word lists omit.
_OPTIONAL_CHARACTERS = re.compile(
    "[\u00ad\u200b-\u200f\u2060\u0640\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u0652\u0670]"
)
_MAX_EXAMPLES = 5


class FrequencyLookup:
    """Word frequencies by text. A text that the list lacks has NaN, never a substitute value.

    A text is matched as displayed or, failing that, regardless of letter case, surrounding
    punctuation, apostrophe style and invisible characters. Entries that match alike are summed.

    Parameters
    ----------
    frequencies : mapping of str to float
        The whole word list, from `read_frequencies`.
    language : str
        The language code, which determines the case mapping.
    letter_case : str
        The letter case in which texts are displayed, as in `lexicon.letter_case`.
    """

    def __init__(
        self, frequencies: Mapping[str, float], language: str, letter_case: str = "as_typed"
    ):
        self._frequencies, self._language, self._letter_case = frequencies, language, letter_case

    def get_frequency(self, text: str) -> float:
        """Return the relative frequency of `text`, or NaN."""
        displayed = self._to_display(text)
        if frequency := self._by_display.get(displayed):
            return frequency
        word = strip_punctuation(displayed)
        return (
            self._by_display.get(word)
            or self._by_key.get(self._to_key(displayed))
            or self._by_key.get(self._to_key(word))
            or np.nan
        )

    def get_log_frequencies(self, texts: Iterable[str]) -> np.ndarray:
        """Return the log10 relative frequencies, of shape (n_texts,), with NaN where missing."""
        return np.log10([self.get_frequency(text) for text in texts])

    @cached_property
    def _by_display(self) -> dict[str, float]:
        return self._build_index(self._to_display)

    @cached_property
    def _by_key(self) -> dict[str, float]:
        return self._build_index(lambda text: self._to_key(self._to_display(text)))

    def _build_index(self, convert: Callable[[str], str]) -> dict[str, float]:
        keys = convert("\n".join(self._frequencies)).split("\n")  # one call is much faster
        index: dict[str, float] = {}
        for key, frequency in zip(keys, self._frequencies.values(), strict=False):
            index[key] = index.get(key, 0) + frequency
        index.pop("", None)
        return index

    def _to_display(self, text: str) -> str:
        return apply_letter_case(text, self._language, self._letter_case)

    def _to_key(self, text: str) -> str:
        text = unicodedata.normalize("NFKC", _APOSTROPHES.sub("'", text))
        return normalize_word(_OPTIONAL_CHARACTERS.sub("", text), self._language)


def describe_missing_frequencies(texts: Sequence[str], frequencies: np.ndarray) -> str:
    """Return a sentence that counts the texts whose frequency is NaN, or "" if there are none."""
    missing = [text for text, value in zip(texts, frequencies, strict=True) if np.isnan(value)]
    if not missing:
        return ""
    examples = ", ".join(map(repr, list(dict.fromkeys(missing))[:_MAX_EXAMPLES]))
    return (
        f"{len(missing):,} of {len(texts):,} texts have no frequency, because the word list lacks "
        f"them: {examples}{', ...' if len(set(missing)) > _MAX_EXAMPLES else '.'}"
    )


def add_missing_indicator(values: np.ndarray) -> np.ndarray:
    """Return regressors for `values` (n_texts,), of shape (n_texts, 1), or (n_texts, 2) with NaN.

    The first column is centred and 0 where missing, and the second marks the missing rows. In a
    regression, the slope then depends on the observed values only.
    """
    is_missing = np.isnan(values)
    mean = 0 if is_missing.all() else values[~is_missing].mean()
    centred = np.where(is_missing, 0, values - mean)
    return np.column_stack([centred, is_missing] if is_missing.any() else [centred])
