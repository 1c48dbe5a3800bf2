"""Read and tokenize the story's timed words and the book that the networks are trained on."""

import re
import unicodedata
from collections import Counter
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.number_parsing import parse_numbers
from brainlike.core.outliers import detect_outliers, format_outlier_errors
from brainlike.core.user_tables import format_row_errors, read_user_table
from brainlike.stimuli.writing import normalize_word
from brainlike.studies.story.settings import WordColumns

MAX_STORY_WORDS = 100_000
MAX_UNTIMED_FRACTION = 0.2  # clitics lack an onset, but more than this indicates an invalid table
# Pauses, breaths and noises: anything in an aligner's notation, and the phone sets' silence labels.
_ALIGNER_LABEL_PATTERN = (
    r"(?i)<.*>|\{.*\}|\[.*\]|\(\(.*\)\)|[!%&][^\W\d].*|\+.+\+|h#|__.*__"
    r"|[\W_]*(?:sp|sil|spn|nsn|pau|epi|brth)[\W\d_]*|[*_(]+(?:silence|pause|noise|breath)[*_)]+"
    r"|(?:sil|sp|spn|nsn)_[a-z]|sent(?:ence)?[_-](?:start|end)"
)
_SUSPECT_TOKEN_FRACTION = 0.01
_MAX_UNKNOWN_TOKEN_FRACTION = 0.05  # as frequent as "the", which no name or rare word is
_PAUSE_WORDS = ("silence", "silent", "pause", "noise", "breath", "laughter")
MAX_BOOK_BYTES = 20 * 2**20
MIN_BOOK_WORDS = 1000
_NGRAM_LENGTH = 8  # consecutive tokens that identify a passage of the story
_MAX_MATCH_GAP = 50  # tokens between two matches that are also removed, as transcripts have errors
_HEADING = re.compile(r"^[ \t]*chapter\b.{0,80}$", re.IGNORECASE | re.MULTILINE)
_GUTENBERG_START = re.compile(r"^\*\*\* ?START OF TH.*$", re.MULTILINE)
_GUTENBERG_END = re.compile(
    r"^(?:\*\*\* ?END OF TH|End of (?:the )?Project Gutenberg)", re.MULTILINE
)


@cache
def _is_separator(character: str) -> bool:
    return unicodedata.category(character)[0] in "PSC"


def tokenize(text: str, language: str = "en") -> list[str]:
    """Split text into lower-case tokens without punctuation. "Didn't" gives "did" and "nt"."""
    text = normalize_word(text, language).replace("’", "'").replace("n't", " nt")
    return text.translate({ord(c): " " for c in set(text) if _is_separator(c)}).split()


def read_words(path: Path, columns: WordColumns) -> tuple[pd.DataFrame, list[str]]:
    """Read a table of timed words.

    Parameters
    ----------
    path : Path
    columns : WordColumns
        The names of the table's columns.

    Returns
    -------
    words : DataFrame
        Columns `word, onset, offset`, sorted by onset.
    notes : list of str
        A message for each kind of row that was dropped or corrected.
    """
    word, onset, offset = columns.word, columns.onset, columns.offset
    table = read_user_table(path, [word, onset], [offset, "duration"])
    if len(table) > MAX_STORY_WORDS:
        raise InputError(f"{path}: has {len(table):,} words; the limit is {MAX_STORY_WORDS:,}.")
    times = {}
    errors: list[str] = []
    for name in [onset, *[name for name in (offset, "duration") if name in table][:1]]:
        try:
            times[name] = parse_numbers(table, name, path, allow_missing=True)
        except InputError as error:
            errors += error.errors
    if errors:
        raise InputError(*errors)
    offsets = times.get(offset, times[onset] + times.get("duration", 0))
    words, notes = clean_word_table(
        pd.DataFrame({"word": table[word], "onset": times[onset], "offset": offsets}), path
    )
    if len(times) == 1:
        notes.append(f"{path.name} has no column {offset!r} or 'duration': onsets are used.")
    return words, notes


def clean_word_table(words: pd.DataFrame, path: Path) -> tuple[pd.DataFrame, list[str]]:
    """Drop invalid rows and sort by onset. The index of `words` is the row number in `path`."""
    notes = []

    def add_note(rows: pd.Series, description: str) -> None:
        if rows.any():
            row_numbers = ", ".join(map(str, rows.index[rows][:5])) + ", ..." * int(rows.sum() > 5)
            notes.append(f"{path.name}: {description}: {rows.sum():,} (row {row_numbers}).")

    is_aligner_label = words["word"].str.fullmatch(_ALIGNER_LABEL_PATTERN)
    labels = ", ".join(words["word"][is_aligner_label].value_counts().index[:8])
    add_note(is_aligner_label, f"an aligner's marks for silence or noise ({labels}), left out")
    words = words[~is_aligner_label]
    has_no_token = words["word"].map(lambda text: not tokenize(text))
    add_note(has_no_token, "rows left out as they hold no word")
    words = words[~has_no_token]
    untimed = words["onset"].isna()
    if words.empty or untimed.mean() > MAX_UNTIMED_FRACTION:
        raise InputError(
            f"{path}: only {(~untimed).sum():,} of {len(has_no_token):,} rows have a word and an "
            f"onset. At least {1 - MAX_UNTIMED_FRACTION:.0%} of the words need one, in seconds."
        )
    add_note(untimed, "words left out as they have no onset")
    words = words[~untimed]
    onsets = words["onset"]
    if outlier_errors := format_outlier_errors(path, "the onset", onsets[detect_outliers(onsets)]):
        raise InputError(*outlier_errors)
    if len(duplicates := words[words.duplicated(["word", "onset"])]):
        rows = duplicates[["word", "onset"]].itertuples()
        errors = ((row, f"repeats {word!r} at {time:g} s. Remove it.") for row, word, time in rows)
        raise InputError(*format_row_errors(path, errors))
    is_invalid = ~(words["offset"] >= words["onset"])
    add_note(is_invalid, "words placed at their onset, as their offset is missing or earlier")
    words = words.assign(offset=np.fmax(words["onset"], words["offset"]))
    return words.sort_values(["onset", "offset", "word"], ignore_index=True), notes


def read_book(path: Path) -> str:
    """Read a UTF-8 text, and strip Project Gutenberg's header and licence if present."""
    if path.stat().st_size > MAX_BOOK_BYTES:
        raise InputError(
            f"{path}: has {path.stat().st_size:,} bytes; the limit is {MAX_BOOK_BYTES // 2**20} MB."
        )
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as plain text in UTF-8.") from None
    return _GUTENBERG_END.split(_GUTENBERG_START.split(text)[-1])[0]


def remove_story_tokens(book: str, story: list[str], language: str = "en") -> tuple[list[str], int]:
    """Return the book's tokens without the story, and the number of tokens removed.

    Passages that match the story are removed, and so is any chapter that is at least half story.
    """
    story_ngrams = set(_list_ngrams(story))
    remaining: list[str] = []
    token_count = 0
    for chapter in (tokenize(text, language) for text in _HEADING.split(book)):
        story_mask = np.zeros(len(chapter), bool)
        last_match = -np.inf
        for start, ngram in enumerate(_list_ngrams(chapter)):
            if ngram in story_ngrams:
                is_continuation = start - last_match <= _NGRAM_LENGTH + _MAX_MATCH_GAP
                first = int(last_match) if is_continuation else start
                story_mask[first : start + _NGRAM_LENGTH] = True
                last_match = start
        token_count += len(chapter)
        if 2 * story_mask.sum() < len(chapter):
            remaining += compress(chapter, ~story_mask)
    return remaining, token_count - len(remaining)


def load_training_tokens(
    path: Path, story: list[str], language: str = "en"
) -> tuple[list[str], int]:
    """Load the training tokens with `remove_story_tokens`, and check that enough remain."""
    words, removed_count = remove_story_tokens(read_book(path), story, language)
    if len(words) < MIN_BOOK_WORDS:
        raise InputError(
            f"{path}: has {len(words):,} words after removing the {removed_count:,} of the story; "
            f"training needs at least {MIN_BOOK_WORDS:,}. Set story.book to the full text, with "
            "spaces between words."
        )
    return words, removed_count


def describe_unknown_tokens(story: list[str], book: list[str]) -> list[str]:
    """Return a note for each frequent token of `story` that `book` lacks, such as a pause mark."""
    known = set(book)
    min_count = max(10, _SUSPECT_TOKEN_FRACTION * len(story))
    return [
        f"Story: {token!r} occurs {count:,} times, but never in the book. If it is an aligner's "
        "mark, remove its rows from story.words."
        for token, count in Counter(story).most_common()
        if count >= min_count and token not in known
    ]


def check_unknown_tokens(path: Path, story: list[str], book: list[str]) -> list[str]:
    """Return an error for each token that is too frequent in `story` to be a word of `book`."""
    known = set(book).difference(_PAUSE_WORDS)
    counts = Counter(token for token in story if token not in known)
    if 2 * counts.total() > len(story):
        return []  # the book has another vocabulary, and so gives no evidence
    return [
        f"{path}: {token!r} is {count:,} of the {len(story):,} words, too many for a word that the "
        "book hardly has. If it is an aligner's mark, remove its rows or write it in <brackets>."
        for token, count in counts.most_common()
        if count >= max(10, _MAX_UNKNOWN_TOKEN_FRACTION * len(story))
    ]


def encode_tokens(
    book: list[str], story: list[str], vocabulary_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the token ids of both texts. Rare and out-of-vocabulary tokens share the id 0."""
    counts = Counter(book).most_common(vocabulary_size - 1)
    ids = {token: index for index, (token, count) in enumerate(counts, 1) if count > 1}
    return np.array([ids.get(t, 0) for t in book]), np.array([ids.get(t, 0) for t in story])


def _list_ngrams(words: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(words[offset:] for offset in range(_NGRAM_LENGTH)), strict=False))
