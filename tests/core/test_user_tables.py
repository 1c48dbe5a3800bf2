import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brainlike.core import spreadsheets
from brainlike.core.errors import InputError
from brainlike.core.number_parsing import parse_numbers
from brainlike.core.tables import read_table, write_table
from brainlike.core.user_tables import join_id_columns, read_user_table

CELLS = [["007", "null"], ["008", "Straße"], ["009", "NA"]]


def write_file(directory, content, name="table.csv"):
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def parse_cells(directory, cells, separator="\t", **options):
    path = write_file(directory, "".join(f"x{separator}{cell}\n" for cell in ["value", *cells]))
    return parse_numbers(read_user_table(path, ["x", "value"]), "value", path, **options).tolist()


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("id,text\n007,null\n008,Straße\n009,NA\n", [2, 3, 4]),
        ("\ufeffID;Text\r\n007;null\r\n;\r\n008;Straße\r\n009;NA\r\n;\r\n", [2, 4, 5]),
        (
            "My id and text list\n\n Text \tnote\tId\nnull\t\t007\nStraße\ta,b\t008\n NA\t\t009",
            [4, 5, 6],
        ),
        ('"id", "text",\r"007", "null",\rid,text,\r008,Straße,\r009,NA,', [2, 4, 5]),
    ],
)
def test_csv_dialects_give_same_cells_and_source_row_numbers(tmp_path, content, rows):
    table = read_user_table(write_file(tmp_path, content), ["id", "text"], ["image"])
    assert table.to_numpy().tolist() == CELLS
    assert list(table.index) == rows


def test_workbook_cells_use_display_format(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes only"])
    sheet = workbook.create_sheet("data")
    for row in (["Title"], ["ID", "Text"], [7, "null"], [], [8.0, True], [1.5, None]):
        sheet.append(row)
    sheet["A3"].number_format = "000"
    workbook.save(tmp_path / "a.xlsx")
    table = read_user_table(tmp_path / "a.xlsx", ["id", "text"])
    assert table.T.to_dict("list") == {3: ["007", "null"], 5: ["8", "TRUE"], 6: ["1.5", ""]}

    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="sheets 'data', 'data Copy'"):
        read_user_table(tmp_path / "a.xlsx", ["id", "text"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;word\n1;a\n", "no column called 'text'. It has 'id', 'word'"),
        ("id,text,Text\n1,a,b\n", "row 1: two columns are called 'text'"),
        ("id,text\n1,a\n2,0,5\n", "row 3: 3 cells under 2 column names"),
        ('id,text\n1,a\n2,"b\n3,c\n', "row 3: has a stray or unclosed quote"),
        ('id,text\n1,"a\n2,b"\n', "row 2: text runs over several lines"),
        ("id,text\n1,a\n2,ä\n".encode("cp1252"), "row 3: is not UTF-8"),
        ("id,text\n,\n", "has no rows"),
    ],
)
def test_invalid_file_error_names_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read_user_table(write_file(tmp_path, content), ["id", "text"])


def test_corrupt_or_oversized_file_is_rejected(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Excel workbook"):
        read_user_table(write_file(tmp_path, "id,text\n1,a\n", "a.xlsx"), ["id"])
    monkeypatch.setattr(spreadsheets, "MAX_BYTES", 5)
    with pytest.raises(InputError, match="the limit is"):
        read_user_table(write_file(tmp_path, "id,text\n1,a\n"), ["id"])


def test_numbers_with_decimal_commas_or_points(tmp_path):
    assert parse_cells(tmp_path, ["1,234", "−0,5", "2", "1,5E-12"]) == [1.234, -0.5, 2, 1.5e-12]
    assert parse_cells(tmp_path, ["1.234", "2"]) == [1.234, 2]
    assert np.isnan(parse_cells(tmp_path, ["", "NA", "1"], allow_missing=True)).tolist() == [
        1,
        1,
        0,
    ]


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (["12", "1,234"], "\t", "row 3.*thousands"),
        (["12", "1.234"], ";", "row 3.*thousands"),
        (["0.5", "1.5", "0,5"], "\t", "row 4.*both decimal commas and decimal points"),
        (["inf", "1", "", "1e999"], "\t", "(?s)row 2.*row 4: value is empty.*row 5"),
        (["?"] * 30, "\t", "and 10 more rows"),
    ],
)
def test_ambiguous_numbers_are_rejected(tmp_path, cells, separator, message):
    with pytest.raises(InputError, match=message):
        parse_cells(tmp_path, cells, separator)


def test_composite_id_is_empty_if_any_part_is(tmp_path):
    table = read_user_table(write_file(tmp_path, "cue,target\na,b\nc,\n"), ["cue", "target"])
    assert join_id_columns(table, ["cue", "target"]).tolist() == ["a_b", ""]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.text("aÄя07 ,;|\"'#", min_size=1).map(str.strip).filter(bool),
            st.floats(allow_nan=False, allow_infinity=False),
        ),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(".,"),
)
def test_csv_writer_output_round_trips(tmp_path_factory, rows, separator, decimal):
    content = io.StringIO()
    written = [(text, f"{value:.17e}".replace(".", decimal)) for text, value in rows]
    csv.writer(content, delimiter=separator).writerows([("text", "value"), *written])
    path = write_file(tmp_path_factory.getbasetemp(), content.getvalue())
    table = read_user_table(path, ["text", "value"])
    assert list(zip(table["text"], parse_numbers(table, "value", path), strict=True)) == rows


def test_merged_cells_fill_their_range(tmp_path):
    table = pd.DataFrame({"id": list("aabb"), "who": list("xyxy"), "rt": [1, 2, 3, 4]})
    table.set_index(["id", "who"]).to_excel(tmp_path / "t.xlsx")
    assert read_user_table(tmp_path / "t.xlsx", ["id", "rt"])["id"].tolist() == list("aabb")


def test_unevaluated_formula_is_rejected(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["id", "rt"], ["a", "=1+1"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="row 2: rt is a formula"):
        read_user_table(tmp_path / "t.xlsx", ["id", "rt"])


def test_r_row_names_and_missing_value_markers(tmp_path):
    (path := tmp_path / "t.txt").write_text('"id" "rt"\n"1" "a" 5\n"2" "b" NULL\n"3" "c" .\n')
    table = read_user_table(path, ["id", "rt"])
    assert table["id"].tolist() == list("abc")
    assert parse_numbers(table, "rt", path, allow_missing=True).tolist() == pytest.approx(
        [5, float("nan"), float("nan")], nan_ok=True
    )


def test_ambiguous_thousands_separator_is_rejected(tmp_path):
    (path := tmp_path / "t.tsv").write_text("id\trt\na\t601\nb\t1.173\nc\t750\n")
    with pytest.raises(InputError, match=r"row 3: rt '1\.173'"):
        parse_numbers(read_user_table(path, ["rt"]), "rt", path)


def test_formula_like_text_round_trips(tmp_path):
    write_table(pd.DataFrame({"condition": ["=1+1", "@a", "b"]}), tmp_path / "t.tsv")
    assert not any(line[0] in "=@" for line in (tmp_path / "t.tsv").read_text().splitlines())
    assert read_table(tmp_path / "t.tsv")["condition"].tolist() == ["=1+1", "@a", "b"]
