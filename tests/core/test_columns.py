"""Every cell of a user's table is used or refused, and limits precede allocations."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brainlike.core import spreadsheets
from brainlike.core.columns import (
    encode_categories,
    read_feature_columns,
    read_numeric_column,
    read_variable,
)
from brainlike.core.errors import InputError
from brainlike.core.user_tables import join_id_columns, read_user_table

PATH = "table.csv"
RATINGS = ["3", "1", "4", "2", "5", "7", "2", "6", "4"]


def make_table(**columns):
    table = pd.DataFrame(columns, dtype=object)
    return table.set_axis(table.index + 2)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["7%", "12,5 %"], [0.07, 0.125]),
        (["10 200", "9", "1\u202f000\u202f000", "2'500"], [10200, 9, 1e6, 2500]),
        (["1,234.5", "2,000", "0.25"], [1234.5, 2000, 0.25]),
        (["1.234.567", "2.000", "0,25"], [1234567, 2000, 0.25]),
        (["1.250.000", "48.211", "77"], [1250000, 48211, 77]),
        (["\uff0d\uff19\uff0e\uff13", "2"], [-9.3, 2]),
        (["TRUE", "False"], [1, 0]),
        (["\u20131.5", "\u22122"], [-1.5, -2]),
    ],
)
def test_unambiguous_notations_are_parsed(cells, expected):
    assert read_variable(make_table(x=cells), "x", PATH).tolist() == expected


@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(
    st.lists(st.integers(-(10**9), 10**9), max_size=5), st.sampled_from([",.", ".,", " ,", "'."])
)
def test_grouped_numbers_round_trip(cents, marks):
    expected = [value / 100 for value in [*cents, 123456]]
    cells = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in expected]
    assert read_numeric_column(make_table(x=cells), "x", PATH).tolist() == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["NA", "", "NA"], "the column x is empty or NA in every row"),
        (["7%", "0.5"], "row 2: x '7%' is not a plain number"),
        (["12 ms", "30 ms"], "row 2: x '12 ms' is not a plain number"),
        (["$5", "$7"], "row 2"),
        (["high", "low", "3"], "row 2: x 'high'"),
        (["1,234.5", "0,5"], "row 2"),
        (["noun", "verb", "Noun"], "row 4: x 'Noun' is 'noun' in row 2"),
        (["high freq", "low freq", "high_freq"], "row 4"),
        (["noun", "verb", "noun."], "row 4"),
        (["noun", "NA", "verb"], "row 3: x is NA"),
        ([*RATINGS, "-999"], "row 11: x is -999"),
        ([*RATINGS, "99"], "row 11: x is 99"),
        ([*RATINGS, "4500"], "row 11: x is 4500"),
        ([*RATINGS, "-1"], "row 11: x is -1"),
        ([*RATINGS, *["-999"] * 12], "row 11: x is -999"),
        (["0"] * 9 + ["0.4", "-999"], "row 12: x is -999"),
        (["0"] * 20 + RATINGS + ["45000"], "row 31: x is 45000"),
        (["0", "1", "1", "99"], "row 5: x is 99"),
    ],
)
def test_invalid_variable_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        read_variable(make_table(x=cells), "x", PATH)


def test_word_counts_are_not_outliers():
    rng = np.random.default_rng(0)
    for _ in range(30):
        counts = np.ceil(rng.lognormal(3, 2, 60))
        assert read_variable(make_table(x=counts.astype(str)), "x", PATH).tolist() == list(counts)


def test_ordinal_labels_are_categories():
    labels = read_variable(make_table(x=["2nd", "1st", "none"]), "x", PATH)
    assert encode_categories(labels, PATH).tolist() == [[1, 0], [0, 0], [0, 1]]


def test_category_limit_precedes_dummy_coding():
    labels = pd.Series([f"c{index}" for index in range(20_000)], name="cue")
    with pytest.raises(InputError, match="cue has 20,000 categories"):
        encode_categories(labels, PATH)


@pytest.mark.parametrize(
    ("name", "values"), [("Unnamed: 0", [5, 3, 8, 0, 1, 2, 9, 11, 4]), ("row", range(1, 10))]
)
def test_row_index_is_refused_unless_named(name, values):
    table = make_table(**{name: list(map(str, values))}, rating=RATINGS)
    with pytest.raises(InputError, match=f"{name!r} numbers the rows"):
        read_feature_columns(table, PATH)
    assert read_feature_columns(table, PATH, [name])[name].tolist() == list(values)


@pytest.mark.parametrize("cells", [["high", "low"], ["tensor(0.5)", "tensor(0.7)"]])
def test_text_column_is_refused_unless_others_are_selected(cells):
    table = make_table(score=cells, cloze=["5%", "50%"])
    with pytest.raises(InputError, match="row 2: the column 'score' holds text"):
        read_feature_columns(table, PATH)
    assert read_feature_columns(table, PATH, ["cloze"]).to_dict("list") == {"cloze": [0.05, 0.5]}


def test_row_index_is_refused_among_the_rows_of_a_larger_table():
    table = make_table(trial=list(map(str, range(101, 119))), rating=RATINGS * 2)
    with pytest.raises(InputError, match="'trial' numbers the rows"):
        read_feature_columns(table[::-2], PATH)


@pytest.mark.parametrize(
    "values",
    [
        [0] * 30 + [1] * 3,
        [0] * 30 + [5, 12, 40, 99, 100],
        [-1, 0, 1, 2, 3, 4, 5],
        [-1, 1, -1, 1],
        [95, 99, 99, 99, 99, 99, 99, 99, 97, 100],
        [0] * 30 + [1, 1, 2, 1, 3, 7, 25, 2, 140, 900],
    ],
)
def test_sparse_and_coded_predictors_are_valid(values):
    assert read_variable(make_table(x=list(map(str, values))), "x", PATH).tolist() == values


def test_three_decimals_after_a_comma_are_valid_among_semicolons(tmp_path):
    (path := tmp_path / PATH).write_text("id;zipf\n1;4,125\n2;3,500\n")
    assert read_variable(read_user_table(path, ["zipf"]), "zipf", path).tolist() == [4.125, 3.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,x,correct\n1,1\n2,5,1\n", "row 2: 2 cells under 3 column names"),
        ("id,x,correct,\n1,1,\n2,5,1,\n", "row 2: 2 cells under"),
        ("id,x\n1,a\n2,#NAME?\n", "row 3: x '#NAME.' is a spreadsheet error"),
        ("id,x\n1,a\0\n", "row 2: x .* control character"),
        ("id,,x\n1,,1\n2,5,1\n", "row 3: has a cell in a column without a name"),
        ("id,x,\n1,1,4\n2,5,3\n", "row 2: has a cell in a column without a name"),
    ],
)
def test_unassigned_or_corrupt_cells_are_refused(tmp_path, content, message):
    (path := tmp_path / PATH).write_text(content)
    with pytest.raises(InputError, match=message):
        read_user_table(path, ["id", "x"], all_columns=True)


@pytest.mark.parametrize("words", [['"Go', "on", 'now,"'], ['"No,"', '"he', "'em"], ['"a"!', "b"]])
def test_tsv_keeps_unescaped_quotes(tmp_path, words):
    (path := tmp_path / "corpus.tsv").write_text(
        "word\tzone\n" + "".join(f"{word}\t{zone}\n" for zone, word in enumerate(words))
    )
    assert read_user_table(path, ["word", "zone"])["word"].tolist() == words


def test_workbook_extent_is_not_allocated(tmp_path, monkeypatch):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for row in (["Title"], ["id", "text"], [1, "a"]):
        sheet.append(row)
    sheet.merge_cells("A1:B1")
    sheet.cell(200_000, 16_384).number_format = "0.00"
    workbook.save(path := tmp_path / "table.xlsx")
    assert read_user_table(path, ["id", "text"]).T.to_dict("list") == {3: ["1", "a"]}
    monkeypatch.setattr(spreadsheets, "MAX_SHEET_CELLS", 5)
    with pytest.raises(InputError, match="row 3: the sheet 'Sheet' has over 5 cells"):
        read_user_table(path, ["id", "text"])


def test_ids_written_as_floats_match_integers():
    table = make_table(first=["1.0", "", "10.0"], second=["1.0", "1.1", "1.10"])
    assert join_id_columns(table, ["first"]).tolist() == ["1", "", "10"]
    assert join_id_columns(table, ["second"]).tolist() == ["1.0", "1.1", "1.10"]
