import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brainlike.core.errors import InputError
from brainlike.core.volumes import read_labels
from brainlike.studies.story.settings import WordColumns
from brainlike.studies.story.text import (
    check_unknown_tokens,
    describe_unknown_tokens,
    encode_tokens,
    load_training_tokens,
    read_book,
    read_words,
    remove_story_tokens,
    tokenize,
)
from helpers import build_partial_config

COLUMNS = build_partial_config(WordColumns, {"word": "word", "onset": "onset", "offset": "offset"})


def parse_word_table(directory, text):
    (directory / "words.csv").write_text(text, "utf-8")
    return read_words(directory / "words.csv", COLUMNS)


def make_tokens(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def test_book_and_transcript_tokenize_identically():
    assert tokenize("‘Didn’t Alice's—CAT?’") == tokenize("did nt alice ’s @cat")
    assert tokenize("किताब, null") == ["किताब", "null"]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["NA", "null", "007", "é"]), min_size=1, max_size=8), st.data())
def test_words_are_read_as_strings_in_any_row_order(tmp_path_factory, texts, data):
    rows = [f"{text},{onset},{onset + 0.25}" for onset, text in enumerate(texts)]
    table = "\n".join(["word,onset,offset", *data.draw(st.permutations(rows))])
    words, notes = parse_word_table(tmp_path_factory.mktemp("words"), table)
    assert words.to_numpy().tolist() == [
        [text, onset, onset + 0.25] for onset, text in enumerate(texts)
    ]
    assert notes == []


def test_missing_onsets_and_invalid_offsets_are_reported(tmp_path):
    rows = "word,onset,offset\na,1,2\nnt,,\nb,3,2.5\nc,4,5\n+,5,6\nd,6,7\ne,7,8"
    words, notes = parse_word_table(tmp_path, rows)
    assert ("".join(words["word"]), words["offset"].tolist()) == ("abcde", [2, 3, 5, 7, 8])
    assert [note.rpartition(": ")[2] for note in notes] == [
        "1 (row 6).",
        "1 (row 3).",
        "1 (row 4).",
    ]


def test_offset_falls_back_to_duration_or_onset(tmp_path):
    assert parse_word_table(tmp_path, "onset\tduration\tword\n1\t0.5\ta")[0]["offset"].item() == 1.5
    assert "onsets are used" in parse_word_table(tmp_path, "word,onset\na,1")[1][0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,2\nb,,\nc,,", "only 1 of 3 rows"),
        ("".join(f"a,{n},{n}\n" for n in range(9)) + "b,9500,9600", "row 11: the onset is 9500"),
        ("a,1,2\na,1,2", "row 3: repeats 'a'"),
        ("a,0:01,2\nb,2,x", "(?s)row 2: onset '0:01'.*row 3: offset 'x'"),
    ],
)
def test_invalid_word_table_raises(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        parse_word_table(tmp_path, f"word,onset,offset\n{rows}")


def test_story_chapter_is_removed_despite_transcript_errors():
    first, story, last = make_tokens("a", 30), make_tokens("b", 100), make_tokens("c", 30)
    book = "".join(f"Chapter {n}\n{' '.join(c)}\n" for n, c in enumerate([first, story, last]))
    assert remove_story_tokens(book, [*story[:40], "er", *story[45:90]]) == (first + last, 100)


def test_only_matching_passage_is_removed_without_chapters():
    book = make_tokens("a", 300)
    assert (
        remove_story_tokens(" ".join(book), book[100:120] + book[125:150])[0]
        == book[:100] + book[150:]
    )
    assert remove_story_tokens(" ".join(book), make_tokens("b", 50)) == (book, 0)


def test_licence_is_stripped_and_short_book_raises(tmp_path):
    path = tmp_path / "book.txt"
    path.write_bytes(
        b"Title\r\n*** START OF THE EBOOK ***\r\nOnce\r\n*** END OF THE EBOOK ***\r\nTerms"
    )
    assert read_book(path).split() == ["Once"]
    with pytest.raises(InputError, match="needs at least 1,000"):
        load_training_tokens(path, [])


def test_rare_and_unknown_tokens_map_to_zero():
    book, story = encode_tokens(list("aaabbc"), list("bcz"), vocabulary_size=10)
    assert (book.tolist(), story.tolist()) == ([1, 1, 1, 2, 2, 0], [2, 0, 0])


def test_turkish_dotted_and_dotless_i_stay_distinct():
    assert tokenize("İlk KIR kir", "tr") == ["ilk", "kır", "kir"]


def test_aligner_labels_are_dropped_and_counted(tmp_path):
    rows = "".join(f"{word},{n},{n}\n" for n, word in enumerate(["sp", "cat", "<sil>", "{BR}"]))
    (tmp_path / "words.csv").write_text(f"word,onset,offset\n{rows}")
    words, notes = read_words(tmp_path / "words.csv", COLUMNS)
    assert words["word"].tolist() == ["cat"] and "left out: 3" in notes[0]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1 Left Angular Gyrus\n2 Left Pole\n", ["Left Angular Gyrus", "Left Pole"]),
        ("# R G B\n1 one 9 9 9\n2 two 8 8 8\n", ["one", "two"]),
        ("1 Area 4 2001\n2 Area 6 2002\n", ["Area 4", "Area 6"]),
    ],
)
def test_atlas_labels_keep_multiword_names(tmp_path, text, names):
    (tmp_path / "atlas.txt").write_text(text)
    assert read_labels(tmp_path / "atlas.txt") == dict(enumerate(names, 1))


def test_aligner_notations_are_dropped_but_similar_words_are_not(tmp_path):
    marks = ["!SIL", "pau", "h#", "_SIL_", "sil1", "++NOISE++", "%HESITATION", "*pause*", "<p:>"]
    expected = ["silence", "Paul", "spa", "(purple)", "_very_", "pause.", "#1", "C#", "@very"]
    rows = "".join(f"{word},{n},{n}\n" for n, word in enumerate(marks + expected))
    (tmp_path / "words.csv").write_text(f"word,onset,offset\n{rows}")
    assert read_words(tmp_path / "words.csv", COLUMNS)[0]["word"].tolist() == expected


@pytest.mark.parametrize("mark", ["zzz", "silence"])
def test_mark_in_an_unknown_notation_is_refused_by_its_frequency(mark):
    book = ["the", "cat", "silence"]
    (error,) = check_unknown_tokens("words.csv", ["the", "cat", "cat", mark] * 20, book)
    assert f"{mark!r} is 20 of the 80 words" in error
    assert check_unknown_tokens("words.csv", ["the", "cat"] * 300 + [mark] * 20, book) == []


def test_frequent_token_that_the_book_lacks_is_reported():
    (note,) = describe_unknown_tokens(["cat", "zzz"] * 20 + ["rare"], ["cat"])
    assert "'zzz' occurs 20 times" in note
