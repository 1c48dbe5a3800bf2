from itertools import product

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brainlike.benchmarks import decisions
from brainlike.benchmarks.decisions import select_items
from brainlike.core.errors import InputError
from brainlike.stimuli.settings import LexiconConfig
from brainlike.stimuli.word_statistics import WordList
from helpers import build_partial_config, build_study_plan, get_config_errors

COLUMNS = {key: key for key in ("item", "rt", "err", "lexicality")}
LEXICON_CONFIG = build_partial_config(
    LexiconConfig,
    {"letter_case": "upper", "alphabet": None, "size": 45, "shortest": 3, "longest": 5},
)
WORDS = ["".join(letters) for letters in product("bdklm", "aeiou", "nt")]
FREQUENCIES = {word: 1 / rank for rank, word in enumerate(["an", "bank", *WORDS], 1)}
FILLER = [f"{word},600,0.1,word" for word in WORDS[:20]]


def read_rows(directory, rows, header="item,rt,err,lexicality", **columns):
    path = directory / "times.csv"
    path.write_text("\n".join([header, *rows]), "utf-8")
    return decisions.read_user_decisions(path, COLUMNS | columns)


def select(words, pseudowords=(), vocabulary=30, labelled=True):
    table = pd.DataFrame({"item": [*words, *pseudowords], "rt": 600.0})
    if labelled:
        table["is_word"] = table.index < len(words)
    words = WordList(FREQUENCIES, "en", LEXICON_CONFIG)
    return select_items(table, words, lambda _: "MMMMM".__ne__, vocabulary=vocabulary, seed=0)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["null", "NA", "nan", "007", "été", "true"]),
            st.floats(100, 5000),
            st.integers(0, 50),
            st.booleans(),
        ),
        unique_by=lambda row: row[0],
    ),
    st.sampled_from([("word", "Non-word"), ("1", "0"), ("W", "NW")]),
)
def test_table_round_trips(tmp_path_factory, rows, labels):
    lines = [f"{item},{rt!r},{err / 100},{labels[not word]}" for item, rt, err, word in rows]
    table = read_rows(tmp_path_factory.mktemp("table"), FILLER + lines)
    assert table[20:].to_numpy().tolist() == [[i, rt, e / 100, w] for i, rt, e, w in rows]


@pytest.mark.parametrize("cell", ["0.04", "4", "4%", "4 %"])
def test_error_rates_accept_percentages(tmp_path, cell):
    table = read_rows(tmp_path, [f"{word},600,{cell}" for word in WORDS], "item,rt,err")
    assert set(table["err"]) == {0.04}


def test_all_invalid_rows_are_reported(tmp_path):
    rows = ["ban,600,0,word", ",600,0,word", "x,-999,0,word", "y,600,many,word", "z,600,0,filler"]
    with pytest.raises(InputError) as error:
        read_rows(tmp_path, FILLER + rows)
    assert [problem.partition("times.csv, ")[2][:24] for problem in error.value.errors] == [
        "row 25: err 'many' is no",
        "row 22: 'ban' is repeate",
        "row 23: item is empty.",
        "row 24: rt is -999. Give",
        "row 26: lexicality is 'f",
    ]


def test_accuracy_missing_column_and_invalid_row_count_are_rejected(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="looks like accuracy"):
        read_rows(tmp_path, [f"{word},600,0.9" for word in WORDS], "item,rt,err")
    with pytest.raises(InputError, match="no column called 'mistakes'"):
        read_rows(tmp_path, FILLER, err="mistakes")
    with pytest.raises(InputError, match="at least 20"):
        read_rows(tmp_path, FILLER[:5])
    monkeypatch.setattr(decisions, "MAX_ITEMS", 10)
    with pytest.raises(InputError, match="the limit is 10"):
        read_rows(tmp_path, FILLER)


def test_pseudowords_are_excluded_from_lexicon():
    items, _, lexicon = select(WORDS[1:], ["ban", "dank"])
    assert {"BAN", "DANK"}.isdisjoint(lexicon)
    assert items["group"].value_counts().to_dict() == {
        "taught words": 30,
        "untaught words": 19,
        "pseudowords": 2,
    }
    assert set(items["text"][items["group"] != "pseudowords"]) < lexicon.keys()


def test_neighbours_include_words_outside_length_range():
    items = select(WORDS[:25], ["dank"]).items.set_index("text")
    # BEN BIN BON BUN, DAN KAN LAN MAN, BAT, AN and BANK; then BANK and DAN.
    assert list(items["neighbours"][["BAN", "DANK"]]) == [11, 2]


def test_each_excluded_item_has_reason():
    selection = select([*WORDS, "an", "Ban", "tuba"], ["b-n", "mmmmm"])
    assert dict(selection.excluded.to_numpy().tolist()) == {
        "an": "not of 3 to 5 letters",
        "b-n": "a character outside the alphabet",
        "Ban": "looks the same as another item",
        "ban": "looks the same as another item",
        "tuba": "a word that the frequency list lacks",
        "mmmmm": "too large for the canvas",
    }


def test_unlabelled_items_are_never_pseudowords():
    items, excluded, _ = select(WORDS, ["dank"], vocabulary=44, labelled=False)
    assert "pseudowords" not in set(items["group"])
    assert set(excluded["item"]) == {"dank", *WORDS[44:]}
    with pytest.raises(InputError, match="add a column `lexicality`"):
        select(WORDS, [f"{word}k" for word in WORDS], labelled=False)


def test_mixed_time_units_are_rejected_and_numeric_lexicality_is_parsed(tmp_path):
    assert read_rows(tmp_path, [*FILLER, "x,700,0,0.0", "y,700,0,1.0"])["is_word"][
        -2:
    ].tolist() == [
        0,
        1,
    ]
    with pytest.raises(InputError, match=r"row 22: rt is 0\.7, but most are near 600"):
        read_rows(tmp_path, [*FILLER, "x,0.7,0,word"])


def test_vocabulary_is_independent_of_row_order():
    pd.testing.assert_frame_equal(select(WORDS).items, select(WORDS[::-1]).items)


def test_table_in_other_language_is_rejected():
    with pytest.raises(InputError, match=r"only 25 of its 75 .* set behaviour\.language"):
        select([*WORDS[:25], *(f"{word}a" for word in WORDS)])


def test_user_word_list_applies_only_to_study_language():
    study = {"language": "de", "lexicon": {"table": "words.csv"}}
    french, custom = (
        build_study_plan("behaviour", study | {"behaviour": b})
        for b in ({}, {"table": "times.csv"})
    )
    assert (french.language, french.lexicon_config.table) == ("fr", None)
    assert custom.language == "de"
    assert custom.lexicon_config.table.name == "words.csv"


def test_unknown_language_and_missing_table_are_reported():
    options = {"table": "nowhere.csv", "language": "klingon"}
    language, table = get_config_errors({"behaviour": options})
    assert "no 'klingon'" in language
    assert table == "nowhere.csv: no such file."
