import numpy as np
import pytest

from brainlike.core.errors import InputError
from brainlike.stimuli.frequencies import read_frequency_table
from brainlike.stimuli.frequency_lookup import (
    FrequencyLookup,
    add_missing_indicator,
    describe_missing_frequencies,
)
from brainlike.stimuli.writing import count_letters

FREQUENCIES = {"house": 0.5, "don't": 0.25, "Essen": 0.125, "essen": 0.0625, "u.s.": 0.03, "nil": 0}


@pytest.mark.parametrize(
    ("text", "letter_case", "expected"),
    [
        ("HOUSE,", "upper", 0.5),
        ("(“House!”)", "as_typed", 0.5),
        ("hou\u00adse", "lower", 0.5),
        ("DON’T.", "upper", 0.25),
        ("U.S.", "upper", 0.03),
        ("ESSEN", "upper", 0.1875),
        ("Essen,", "as_typed", 0.125),
    ],
)
def test_lookup_ignores_typography(text, letter_case, expected):
    assert FrequencyLookup(FREQUENCIES, "en", letter_case).get_frequency(text) == expected


def test_failed_lookup_is_missing_and_counted():
    texts = ["house", "houze", "#house#", "nil", "..."]
    values = FrequencyLookup(FREQUENCIES, "en").get_log_frequencies(texts)
    assert np.isnan(values).tolist() == [False, True, True, True, True]
    assert describe_missing_frequencies(texts, values).startswith("4 of 5 texts")
    assert describe_missing_frequencies(texts[:1], values[:1]) == ""


def test_missing_values_do_not_change_the_slope():
    frequencies, responses = np.array([1, 2, 4, np.nan, np.nan]), [2, 4, 8, 50, -3]
    design = np.column_stack([add_missing_indicator(frequencies), np.ones(5)])
    assert np.linalg.lstsq(design, responses)[0][0] == pytest.approx(2)


def test_persian_half_space_is_no_letter():
    word = "می\u200cروم"
    assert count_letters(word) == 5
    assert FrequencyLookup({"میروم": 0.1}, "fa").get_frequency(word) == 0.1


@pytest.mark.parametrize("transform", [np.log, np.log2, np.log10, np.log1p])
def test_logarithms_are_refused_and_rates_are_not(tmp_path, transform):
    def read_values(values):
        rows = "".join(f"w{index},{value:.4f}\n" for index, value in enumerate(values))
        (tmp_path / "words.csv").write_text(f"word,value\n{rows}")
        return read_frequency_table(tmp_path / "words.csv", "word", "value")

    counts = 2000 // np.arange(1, 2001)  # half of the words occur once, as in a corpus
    with pytest.raises(InputError, match="looks like a logarithm"):
        read_values(transform(counts))
    assert read_values(counts / 100)["w0"] == pytest.approx(2000 / counts.sum())
