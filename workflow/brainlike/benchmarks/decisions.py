"""Human lexical decisions: readers, item selection and covariates.

A decision table has the columns `item, rt` and, where known, `err` and `is_word`. The
lexical decision benchmarks and the `behaviour` study both use this module.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.files import derive_seed
from brainlike.core.number_parsing import parse_numbers
from brainlike.core.user_tables import format_row_errors, read_user_table
from brainlike.stats.correlation import zscore
from brainlike.stimuli.lexicon import sort_by_frequency
from brainlike.stimuli.word_statistics import WordList
from brainlike.stimuli.writing import count_letters

# The item groups, which are always analysed separately.
IN_VOCABULARY, OUT_OF_VOCABULARY, PSEUDOWORDS = GROUPS = (
    "taught words",
    "untaught words",
    "pseudowords",
)
COVARIATES = ("frequency", "length", "neighbours")
MIN_GROUP_SIZE = 20  # a group's partial correlations regress out up to six covariates
MAX_ITEMS = 200_000
_IS_WORD = dict.fromkeys(["word", "words", "w", "1", "true", "yes"], True) | dict.fromkeys(
    ["pseudoword", "pseudowords", "nonword", "nonwords", "pw", "nw", "p", "n", "0", "false", "no"],
    False,
)


def read_r_table(path: Path) -> pd.DataFrame:
    """Read the only data frame of an R data file."""
    import rdata

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor|Unknown encoding")
        (table,) = rdata.read_rda(path).values()
    return table.rename(columns=str)


def read_flp(words: Path, pseudowords: Path) -> pd.DataFrame:
    """Read the French Lexicon Project's R files. `rt_error` is the standard error of `rt`."""
    tables = []
    for path, is_word in ((words, True), (pseudowords, False)):
        table = read_r_table(path)
        table = table.assign(is_word=is_word, rt_error=table["sd"] / np.sqrt(table["nused"]))
        tables.append(table[["item", "rt", "err", "is_word", "rt_error"]])
    return pd.concat(tables, ignore_index=True)


def read_user_decisions(path: Path, columns: Mapping[str, str]) -> pd.DataFrame:
    """Read the user's table. `columns` maps `item`, `rt`, `err` and `lexicality` to its names."""
    # An optional column is required once the user has configured a name for it.
    optional = [key for key in ("err", "lexicality") if columns[key] == key]
    cells = read_user_table(path, [n for n in columns.values() if n not in optional], optional)
    if len(cells) > MAX_ITEMS:
        raise InputError(f"{path}: has {len(cells):,} rows; the limit is {MAX_ITEMS:,} items.")
    errors: list[str] = []
    table = pd.DataFrame({"item": cells[columns["item"]]})
    for key in ("rt", "err"):
        if columns[key] in cells:
            if key == "err":
                cells[columns[key]], is_percentage = _strip_percent_sign(cells[columns[key]])
            try:
                table[key] = parse_numbers(cells, columns[key], path, allow_missing=True)
            except InputError as error:
                errors += error.errors
    row_errors = list(_find_row_errors(table, columns))
    if (name := columns["lexicality"]) in cells:
        labels = cells[name].str.casefold().str.replace(r"[\s_-]|[.,]0+$", "", regex=True)
        table["is_word"] = labels.map(_IS_WORD)
        unknown = cells[name][table["is_word"].isna()]
        row_errors += [
            (row, f"{name} is {cell!r}. Write word or pseudoword.") for row, cell in unknown.items()
        ]
    errors += format_row_errors(path, sorted(row_errors))
    if "err" in table:
        if is_percentage or table["err"].max() > 1:
            table["err"] /= 100
        if table["err"].median() > 0.5:
            errors.append(
                f"{path}: {columns['err']} is above one half for most items, so it looks like "
                "accuracy. Give the error rate."
            )
    if len(table) < MIN_GROUP_SIZE:
        errors.append(f"{path}: has {len(table)} items; at least {MIN_GROUP_SIZE} are needed.")
    if errors:
        raise InputError(*errors)
    if "err" in table and table["err"].isna().all():
        del table["err"]
    return table


def _strip_percent_sign(cells: pd.Series) -> tuple[pd.Series, bool]:
    """Strip `%` only if every number has it. Otherwise parsing reports those cells."""
    has_sign = cells.str.endswith("%")
    if has_sign.any() and has_sign.equals(cells.str.contains(r"\d")):
        return cells.str.removesuffix("%").str.strip(), True
    return cells, False


def _find_row_errors(table: pd.DataFrame, columns: Mapping[str, str]) -> Iterator[tuple[Any, str]]:
    first_rows: dict[str, Any] = {}
    for row, item in table["item"].items():
        if not item:
            yield row, f"{columns['item']} is empty."
        elif first_rows.setdefault(item, row) != row:
            hint = "Give each item one row, with its mean over correct trials."
            yield row, f"{item!r} is repeated from row {first_rows[item]}. {hint}"
    if "rt" in table:
        for row, rt in table["rt"][table["rt"] <= 0].items():
            yield row, f"{columns['rt']} is {rt:g}. Give a time above 0, or leave the cell empty."
        times = table["rt"][table["rt"] > 0]
        # A time that differs from the median by a factor of ten is probably in another unit.
        for row, rt in times[np.abs(np.log10(times / times.median())) > 1].items():
            hint = "Give all times in one unit, and leave a missing one empty."
            yield row, f"{columns['rt']} is {rt:g}, but most are near {times.median():g}. {hint}"
    if "err" in table:
        for row, err in table["err"][(table["err"] < 0) | (table["err"] > 100)].items():
            yield row, f"{columns['err']} is {err:g}. Give a proportion or a percentage."


class ItemSelection(NamedTuple):
    items: pd.DataFrame
    """`item, text, group, guessed, rt, err, frequency, length, neighbours`, sorted by text."""
    excluded: pd.DataFrame
    lexicon: dict[str, float]
    """The pool of vocabularies. It has every tested word and no pseudoword of the table."""


def filter_items(
    decisions: pd.DataFrame,
    words: WordList,
    make_fit_check: Callable[[list[str]], Callable[[str], bool]] | None = None,
    config_key: str = "behaviour",
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the usable rows, sorted by `text`, and the other rows with their `reason`.

    Both get the columns `text, frequency, guessed, is_word`. `make_fit_check` takes all texts,
    which determine the font, and returns a predicate that says whether a text fits on the canvas.
    Errors name the section `config_key`.
    """
    table = decisions.assign(text=decisions["item"].map(words.to_display))
    table = table.sort_values(["text", "item"], ignore_index=True)
    table["frequency"] = table["text"].map(words.get_frequency)
    table["guessed"] = guessed = "is_word" not in table
    if guessed:
        table["is_word"] = table["frequency"] >= min(words.select_most_frequent().values())
    table["is_word"] = table["is_word"].astype(bool)

    reasons = _find_exclusion_reasons(table, words)
    if make_fit_check:
        texts = table["text"][reasons == ""]
        fits = texts.map(make_fit_check(list(texts))).astype(bool)
        reasons[texts.index[~fits]] = "too large for the canvas"
    excluded = table.assign(reason=reasons)[reasons != ""]
    items = table[reasons == ""].reset_index(drop=True)
    _validate_word_count(table, int(items["is_word"].sum()), words, excluded["reason"], config_key)
    return items, excluded


def sample_texts(texts: Iterable[str], count: int, seed: int) -> set[str]:
    """Return the `count` texts with the lowest hashes. Removing a text moves at most one other."""
    return set(sorted(texts, key=lambda text: derive_seed(seed, "sample", text.casefold()))[:count])


def select_items(
    decisions: pd.DataFrame,
    words: WordList,
    make_fit_check: Callable[[list[str]], Callable[[str], bool]],
    *,
    vocabulary: int,
    seed: int,
) -> ItemSelection:
    """Apply `filter_items`, and sample `vocabulary` of the words for training."""
    items, excluded = filter_items(decisions, words, make_fit_check)
    pseudowords = set(pd.concat([items, excluded]).query("~is_word & ~guessed")["text"])
    tested = items["text"][items["is_word"]].tolist()
    vocabulary_words = sample_texts(tested, vocabulary, seed)
    items["group"] = np.select(
        [items["text"].isin(vocabulary_words), items["is_word"]],
        [IN_VOCABULARY, OUT_OF_VOCABULARY],
        PSEUDOWORDS,
    )

    common = words.select_most_frequent(pseudowords)
    lexicon = sort_by_frequency(common | {word: words.get_frequency(word) for word in tested})
    if len(lexicon) < vocabulary:
        raise InputError(
            f"behaviour.vocabulary: {vocabulary:,} is more than the lexicon's {len(lexicon):,} "
            "words. Lower it, or raise lexicon.size and give a longer word list."
        )
    items["neighbours"] = words.count_neighbours(items["text"].tolist(), pseudowords)
    items["length"] = items["text"].map(count_letters)
    items["frequency"] = items["frequency"].where(items["is_word"])
    columns = ["item", "text", "group", "guessed", "rt", "err", "frequency", "length", "neighbours"]
    return ItemSelection(items.reindex(columns=columns), excluded[["item", "reason"]], lexicon)


def _find_exclusion_reasons(table: pd.DataFrame, words: WordList) -> pd.Series:
    """Return the first reason that applies to each item, or an empty string."""
    texts, has_frequency, config = table["text"], table["frequency"].notna(), words.rules
    reasons = {
        f"not of {config.shortest} to {config.longest} letters": ~texts.map(words.has_valid_length),
        "a character outside the alphabet": ~texts.map(words.can_spell),
        "looks the same as another item": texts.duplicated(keep=False),
        "a word that the frequency list lacks": table["is_word"] & ~has_frequency,
        # The tail of a list that was made from the web mixes real words with misspellings.
        "too rare to tell whether it is a word": table["guessed"] & ~table["is_word"],
        "no reaction time or error rate": table.filter(["rt", "err"]).isna().any(axis=1),
    }
    return pd.Series(np.select(list(reasons.values()), list(reasons), ""), dtype=object)


def _validate_word_count(
    table: pd.DataFrame, word_count: int, words: WordList, reasons: pd.Series, key: str
) -> None:
    """Raise if too few words remain, which suggests a table in another language."""
    guessed = table["guessed"].all()
    candidates = (table["text"].map(words.has_valid_length) & (table["is_word"] | guessed)).sum()
    if guessed and (unlisted := table["frequency"].isna().sum()) > len(table) / 4:
        raise InputError(
            f"{key}.table: the word list of {words.language!r} lacks {unlisted:,} of its "
            f"{len(table):,} items. If they are pseudowords, add a column `lexicality` that says "
            f"word or pseudoword. If the table is in another language, set {key}.language."
        )
    if word_count < max(MIN_GROUP_SIZE, candidates / (4 if guessed else 2)):
        counts = "; ".join(f"{reason} ({n:,})" for reason, n in reasons.value_counts().items())
        raise InputError(
            f"{key}.table: only {word_count:,} of its {len(table):,} items are usable words "
            f"of the language {words.language!r}, which is too few. If the table is in another "
            f"language, set {key}.language. Excluded: {counts or 'none'}."
        )


def expand_covariates(covariates: pd.DataFrame) -> pd.DataFrame:
    """Add each column's square, so that a model gets no credit for a curved frequency effect."""
    return covariates.assign(**{f"{k} squared": zscore(covariates[k]) ** 2 for k in covariates})


def get_rt_sign(group: str) -> int:
    """Return the expected sign of word evidence's effect on reaction time: +1 for pseudowords."""
    return 1 if group == PSEUDOWORDS else -1
