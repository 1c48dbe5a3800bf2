"""Word frequencies, from wordfreq or from the user's table."""

import math
import re
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

from brainlike.core.errors import InputError
from brainlike.stimuli.lexicon import sort_by_frequency
from brainlike.stimuli.settings import LexiconConfig
from brainlike.stimuli.writing import restore_final_sigma


def read_frequencies(language: str, config: LexiconConfig) -> dict[str, float]:
    """Return relative frequencies by word as listed, most frequent first."""
    if config.table:
        return read_frequency_table(config.table, **vars(config.columns))
    return load_wordfreq_frequencies(language)


def list_wordfreq_languages() -> list[str]:
    """Return wordfreq's language codes without importing it, which is slow."""
    spec = find_spec("wordfreq")
    lists = Path(spec.origin).parent.glob("data/small_*.msgpack.gz") if spec and spec.origin else []
    return sorted(path.name.split(".")[0].removeprefix("small_") for path in lists)


def load_wordfreq_frequencies(language: str, wordlist: str = "best") -> dict[str, float]:
    import wordfreq

    # wordfreq groups words in bands of 0.01 log10 units.
    bands = wordfreq.get_frequency_list(language, wordlist)
    frequencies: dict[str, float] = {}
    for rank, band in enumerate(bands):
        words = map(restore_final_sigma, sorted(band)) if language == "el" else sorted(band)
        frequencies |= dict.fromkeys(words, 10 ** (-rank / 100))
    return frequencies


def read_frequency_table(path: Path, word: str, frequency: str) -> dict[str, float]:
    """Read relative frequencies from a table. Rows with the same word are summed."""
    from brainlike.core.number_parsing import parse_numbers
    from brainlike.core.user_tables import format_row_errors, read_user_table

    table = read_user_table(path, [word, frequency])
    empty_rows = table.index[table[word] == ""]
    errors = format_row_errors(path, ((row, f"{word} is empty.") for row in empty_rows))
    try:
        counts = parse_numbers(table, frequency, path)
    except InputError as error:
        raise InputError(*errors, *error.errors) from None
    message = f"{frequency} is negative. Give counts or rates, not their logarithms."
    errors += format_row_errors(path, ((row, message) for row in table.index[counts < 0]))
    # Frequencies follow a power law. The logarithms of n of them decay exponentially, so that
    # their maximum is about ln(n) times their mean, whatever the base.
    max_logarithm = min(30, max(10 * counts.median(), 2 * math.log(len(counts)) * counts.mean()))
    has_narrow_range = counts.nunique() > 10 and 1 < counts.max() < max_logarithm
    has_log_name = re.search(r"(?<![a-z])(lg|ln|log)(?![a-eg-z])|zipf", frequency.lower())
    if has_log_name or (has_narrow_range and (counts % 1).any()):
        errors.append(
            f"{path}, row {counts.idxmax()}: {frequency} is at most {counts.max():g}, and looks "
            "like a logarithm. Name a column of counts or rates. If it is one, rename it and "
            "multiply it by 1000."
        )
    if len(counts) > 3:
        totals = table.index[((2 * counts - counts.sum()).abs() < 1e-9 * counts)]
        message = "is the total of all other rows. Remove it."
        errors += format_row_errors(path, ((row, message) for row in totals))
    if not counts.any():
        errors.append(f"{path}: every {frequency} is 0.")
    if errors:
        raise InputError(*errors)
    rows = defaultdict(list)
    for text, count in zip(table[word].tolist(), counts.tolist(), strict=True):
        rows[text].append(count)
    total = math.fsum(counts)  # exact, so the same in any row order
    return sort_by_frequency({text: math.fsum(values) / total for text, values in rows.items()})
