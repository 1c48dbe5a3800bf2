"""Read the release's stimulus list and word lists. `#` marks a compound boundary in a word."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.user_tables import format_row_errors, read_user_table
from brainlike.stimuli.conditions import PAPER_CONDITIONS, PAPER_WORD_CONDITIONS


def read_stimulus_list(
    path: Path, word_conditions: Sequence[str] = PAPER_WORD_CONDITIONS
) -> pd.DataFrame:
    """Return `id, text, condition` in file order, which is the order of the release's arrays.

    The id is the image's file name. Only stimuli in `word_conditions` need a text.
    """
    names = {"tif_file": "id", "text": "text", "type": "condition"}
    table = read_user_table(path, list(names)).rename(columns=names)
    is_word = table["condition"].isin(word_conditions)
    is_known_type = table["condition"].isin(PAPER_CONDITIONS)
    invalid_masks = {
        "tif_file is not a plain file name.": ~table["id"].str.fullmatch(r"[^/\\]+").astype(bool),
        "tif_file is repeated.": table["id"].duplicated(),
        f"type is none of {', '.join(PAPER_CONDITIONS)}.": ~is_known_type,
        "the word's text is empty.": is_word & (table["text"] == ""),
    }
    row_errors = [(row, text) for text, mask in invalid_masks.items() for row in table.index[mask]]
    missing = [name for name in PAPER_CONDITIONS if name not in set(table["condition"])]
    errors = format_row_errors(path, sorted(row_errors))
    errors += [f"{path}: no stimulus is of type {name}." for name in missing]
    if errors:
        raise InputError(*errors)
    return table


def read_lemmas(path: Path, count: int) -> pd.DataFrame:
    """Return `word, frequency` of the `count` most frequent lemmas, without names and non-words."""
    try:
        frequencies = pd.read_csv(path, sep=" ", index_col=0, dtype=str, na_filter=False)["freq"]
        most_frequent = frequencies.astype(float).nlargest(count)
    except (KeyError, ValueError) as error:
        raise InputError(f"{path}: expected `lemma freq` and such rows ({error}).") from error
    words = most_frequent.index.astype(str).str.replace("#", "")
    table = pd.DataFrame({"word": words, "frequency": most_frequent.to_numpy()})
    return table[table["word"].str.fullmatch("[a-zäö]+")]


def read_output_words(path: Path) -> list[str]:
    """Return the displayed word of each output unit, from the table of training images."""
    try:
        dtypes = {"text": str, "label": int}
        images = pd.read_csv(path, usecols=list(dtypes), dtype=dtypes, na_filter=False)
    except ValueError as error:
        raise InputError(f"{path}: expected the columns text and label ({error}).") from error
    units = images.drop_duplicates().sort_values("label")
    if units["label"].tolist() != list(range(len(units))):
        raise InputError(f"{path}: the labels should be 0, 1, 2 and so on, with one text each.")
    return [text.replace("#", "").upper() for text in units["text"]]
