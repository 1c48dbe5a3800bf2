"""Letter case, length and script of words as they are displayed."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache

_DOTTED_I_LANGUAGES = ("tr", "az")
_SENTENCE_PUNCTUATION = ".,;:!?'\"…¡¿·。、，！？：；،؛؟۔।॥"
# Without their accents. Hebrew and Arabic have only the letters that may stand for a vowel.
_VOWELS = set("AEIOUYÆØŒƏ" + "АЕИОУЫЭЮЯІЄЪЬ" + "ΑΕΗΙΟΥΩ" + "אהויע" + "اويىیةءے")


def apply_letter_case(text: str, language: str, letter_case: str) -> str:
    """Apply `letter_case`: in upper case, "Straße" is "STRASSE" and Turkish "ilk" is "İLK"."""
    if letter_case == "lower":
        text = _map_dotted_i(text, language).lower()
    elif letter_case != "as_typed":  # in `mixed` case, words are keyed by their upper case
        if language in _DOTTED_I_LANGUAGES:
            text = text.replace("i", "İ")
        text = text.upper()
        if language == "el":  # Greek capitals carry no stress accent
            text = unicodedata.normalize("NFD", text).replace("\N{COMBINING ACUTE ACCENT}", "")
    return unicodedata.normalize("NFC", text)


def to_display_set(words: Iterable[str], language: str, letter_case: str) -> set[str]:
    return set(apply_letter_case("\n".join(words), language, letter_case).split("\n"))


def normalize_word(text: str, language: str) -> str:
    """Return the caseless lookup key: `Haus` is `haus`, and Turkish `KIR` is `kır`."""
    return unicodedata.normalize("NFC", _map_dotted_i(text, language).casefold())


def _map_dotted_i(text: str, language: str) -> str:
    text = unicodedata.normalize("NFC", text)
    return text.replace("İ", "i").replace("I", "ı") if language in _DOTTED_I_LANGUAGES else text


def restore_final_sigma(word: str) -> str:
    """Restore the Greek final sigma, which case folding replaces with the medial form."""
    return f"{word[:-1]}ς" if len(word) > 1 and word.endswith("σ") else word


@cache
def is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


def count_letters(word: str) -> int:
    """Count the characters of `word`, excluding combining marks and invisible characters."""
    if word.isalpha():
        return len(word)
    return sum(not is_mark(c) and unicodedata.category(c) != "Cf" for c in word)


def strip_punctuation(text: str) -> str:
    """Remove surrounding spaces, sentence punctuation, quotes, brackets and dashes."""
    if text.isalpha():
        return text
    marks = (c for c in text if unicodedata.category(c) in ("Ps", "Pe", "Pi", "Pf", "Pd", "Zs"))
    return text.strip(_SENTENCE_PUNCTUATION + "".join(marks))


def is_vowel(letter: str) -> bool:
    return is_mark(letter) or unicodedata.normalize("NFD", letter.upper())[0] in _VOWELS


@cache
def _is_shaped(character: str) -> bool:
    return is_mark(character) or unicodedata.bidirectional(character) in ("R", "AL")


def is_shaping_required(text: str) -> bool:
    """Return whether `text` has combining marks or right-to-left characters."""
    return not text.isascii() and any(map(_is_shaped, text))


def compute_letter_frequencies(words: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Return each letter's relative frequency in running text, from (word, frequency) pairs."""
    counts: dict[str, float] = {}
    for word, frequency in words:
        for letter in word:
            counts[letter] = counts.get(letter, 0) + frequency
    total = sum(counts.values())
    return {letter: counts[letter] / (total or 1) for letter in sorted(counts)}


def find_alphabet(words: Iterable[tuple[str, float]], min_frequency: float) -> set[str]:
    """Return the letters of the main scripts with a frequency of at least `min_frequency`."""
    all_frequencies = compute_letter_frequencies(words)
    frequencies = {c: f for c, f in all_frequencies.items() if c.isalpha() or is_mark(c)}
    script = {c: unicodedata.name(c, "?").split()[0] for c in frequencies}
    scripts: Counter[str] = Counter()
    for letter, frequency in frequencies.items():
        scripts[script[letter]] += round(frequency * 1e6)
    # A tenth of the text: Japanese has three main scripts, while Latin in Russian is foreign.
    main_scripts = {name for name, count in scripts.items() if count >= scripts.total() / 10}
    letters = (c for c in frequencies if script[c] in main_scripts or is_mark(c))
    return {letter for letter in letters if frequencies[letter] >= min_frequency}
