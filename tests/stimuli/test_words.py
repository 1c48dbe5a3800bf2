"""The lexicon and the generated conditions."""

from collections import Counter
from dataclasses import replace
from itertools import islice

import pytest

from brainlike.core.errors import InputError
from brainlike.stimuli.frequencies import load_wordfreq_frequencies, read_frequency_table
from brainlike.stimuli.generate import generate_conditions
from brainlike.stimuli.lexicon import select_lexicon
from brainlike.stimuli.settings import LexiconConfig
from brainlike.stimuli.shapes import EXPERIMENT_SYMBOLS
from brainlike.stimuli.writing import apply_letter_case, count_letters, to_display_set
from helpers import build_partial_config

LEXICON_CONFIG = build_partial_config(
    LexiconConfig,
    {"size": 5000, "shortest": 3, "longest": 9, "letter_case": "upper", "alphabet": None},
)


def generate_texts(language, seed=0, count=20, fits=lambda text: True):
    frequencies = load_wordfreq_frequencies(language, "small")
    lexicon = select_lexicon(
        dict(islice(frequencies.items(), 8000)), language, LEXICON_CONFIG
    ).frequencies
    known = to_display_set(frequencies, language, "upper")
    texts = generate_conditions(lexicon, known, (), fits, count=count, lengths=[7, 8], seed=seed)
    return texts, lexicon, known


@pytest.mark.parametrize(
    ("typed", "language", "expected", "letter_count"),
    [
        ("Straße", "de", "STRASSE", 7),
        ("ilık", "tr", "İLIK", 4),
        ("ilk", "fi", "ILK", 3),
        ("ka\u0308si", "fi", "KÄSI", 4),
        ("λόγος", "el", "ΛΟΓΟΣ", 5),
        ("שָׁלוֹם", "he", "שָׁלוֹם", 4),
    ],
)
def test_length_is_measured_on_the_displayed_text(typed, language, expected, letter_count):
    assert apply_letter_case(typed, language, "upper") == expected
    assert count_letters(expected) == letter_count


def test_every_dropped_word_has_a_reason():
    frequencies = {
        "haus": 90,
        "maße": 8,
        "masse": 7,
        "zu": 6,
        "großstraße": 5,
        "дом": 4,
        "nan": 3,
        "tor": 2,
        "ohr": 0,
    }
    selected, dropped = select_lexicon(
        frequencies, "de", LEXICON_CONFIG, required={"ZU", "NEU"}, excluded={"NAN"}
    )
    assert list(selected.items()) == [
        ("HAUS", 90),
        ("MASSE", 15),
        ("ZU", 6),
        ("NEU", 2),
        ("TOR", 2),
    ]
    assert dict(dropped) == {
        "masse": "looks like another word; counted as MASSE",
        "großstraße": "over 9 letters",
        "дом": "outside the alphabet: 'Д' 'М' 'О'",
        "nan": "a stimulus outside stimuli.word_conditions",
        "ohr": "frequency 0",
    }


def test_size_alphabet_and_case_can_be_set():
    config = replace(LEXICON_CONFIG, size=2, alphabet="abc", letter_case="as_typed")
    frequencies = {"abd": 5, "abc": 4, "cab": 3, "bac": 2}
    assert list(select_lexicon(frequencies, "en", config).frequencies) == ["abc", "cab"]


def test_frequency_table_sums_repeats_in_any_row_order(tmp_path):
    path = tmp_path / "words.csv"
    rows = ["null;1", "ball;2,5", "nan;4", "ball;1,5", "auto;1"]
    for order in (rows, rows[::-1]):
        path.write_text("\n".join(["Lemma;Count", *order]))
        actual = list(read_frequency_table(path, "lemma", "count").items())
        assert actual == [("ball", 0.4), ("nan", 0.4), ("auto", 0.1), ("null", 0.1)]
    path.write_text("\n".join(["Lemma;Count", *rows, "log;-1", "Total;9"]))
    with pytest.raises(InputError, match=r"(?s)row 7: count is negative.*row 8: is the total"):
        read_frequency_table(path, "lemma", "count")


@pytest.mark.parametrize(
    ("language", "vowels", "special"),
    [
        ("fi", "AEIOUYÄÖ", "Ä"),
        ("de", "AEIOUYÄÖÜ", "Ü"),
        ("tr", "AEIİOÖUÜ", "İ"),
        ("ru", "АЕЁИОУЫЭЮЯ", "Ж"),
        ("he", "אהוי", "ש"),
    ],
)
def test_five_conditions_are_generated_in_each_language(language, vowels, special):
    texts, lexicon, known = generate_texts(language)
    alphabet = set("".join(lexicon))
    assert special in alphabet
    assert ("E" in alphabet) == (language not in ("ru", "he"))
    assert all(Counter(map(len, group)) == {7: 10, 8: 10} for group in texts.values())
    assert len({text for group in texts.values() for text in group}) == 100
    assert {*texts["word"], *texts["noisy word"]} <= lexicon.keys()
    assert not known & {*texts["pseudoword"], *texts["consonants"]}
    assert set("".join(texts["consonants"])) <= alphabet - set(vowels)
    assert set("".join(texts["symbols"])) == set(EXPERIMENT_SYMBOLS)
    corpus = f" {' '.join(lexicon)} "
    for text in texts["pseudoword"]:
        assert all(f" {text} "[i : i + 3] in corpus for i in range(len(text)))


def test_finnish_consonants_are_as_frequent_as_in_the_experiment():
    experiment = dict(zip("TSRKNLMHVPJ", [18, 14, 11, 11, 10, 8, 7, 6, 6, 4, 3], strict=True))
    letters = "".join(generate_texts("fi", count=112)[0]["consonants"])
    percent = {letter: 100 * letters.count(letter) / len(letters) for letter in experiment}
    assert percent == pytest.approx(experiment, abs=6.5)
    assert sum(percent.values()) > 93


def test_generation_is_seeded_and_uses_only_texts_that_fit():
    assert generate_texts("fi")[0] == generate_texts("fi")[0] != generate_texts("fi", seed=1)[0]
    texts = generate_texts("fi", fits=lambda text: "M" not in text)[0]
    assert "M" not in "".join(text for group in texts.values() for text in group)
    with pytest.raises(InputError, match="needs 4000 words of 7 letters"):
        generate_texts("fi", count=4000)
